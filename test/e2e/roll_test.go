package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

func TestSmokeRollRebootsInBatches(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	nodes := addApps(c, 6, "zone-a")
	c.Patch("nodes", "app-0", `{spec: {providerID: "lab://$(reboot); x"}}`)
	c.Patch("nodes", "app-0", `{status: {addresses: [{type: Hostname, address: h}, {type: InternalIP, address: 198.18.0.9}]}}`, "status")
	c.Add(lab.DaemonSet("kube-system/cni"), lab.Deployment("shop/web", 6).On(nodes...), lab.PDB("shop/web").MaxUnavailable("1"),
		lab.Deployment("shop/lone", 1).On("app-3"), lab.Deployment("shop/api", 4).On(nodes[2:]...))
	r := newRollRig(t, c, quickReboot)

	mark := c.Mark()
	planned := rollReportOf(t, c.Drainguard("roll", "--pool", "apps", "--max-unavailable", "50%", "--dry-run", "-o", "json").Want(t, 0))
	if writes := c.Audit(mark).By(lab.DrainguardUser).Writes(); len(writes) > 0 || len(planned.Batches) != 3 {
		t.Fatalf("the dry run has the batches %v, and wrote %v", planned.Batches, writes)
	}

	letBack := r.KeepDown(4)
	running := r.start("--pool apps --max-unavailable 50% -o json")
	for calls := range len(nodes) {
		c.Until("the next command", func() bool { return len(r.Calls()) > calls || running.Exited() })
	}
	letBack()
	got := running.Wait().Want(t, 0)
	report := rollReportOf(t, got)
	if !slices.Equal(report.sizes(), []int{1, 2, 3}) || r.MostOut() != 3 || report.Result.SafeToDestroy || len(report.Result.Caveats) > 0 {
		t.Errorf("%d nodes were out at once: %s", r.MostOut(), got)
	}
	r.wantRolled(nodes...)
	r.wantLeastReady("shop/web", 5)
	r.wantLeastReady("shop/api", 3)
	r.wantLeastReady("shop/lone", 1)
	recipeSays(t, got.Stderr, "app-4 | asked for app-4")
	for _, call := range r.Calls() {
		if call.Node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] != "true" {
			t.Errorf("nothing kept the autoscaler from removing %s", call.Node.Name)
		}
		if want := []string{"198.18.0.9", "zone-a", "lab://$(reboot); x"}; call.Node.Name == "app-0" && !slices.Equal(call.Told, want) {
			t.Errorf("the command was told %q, want %q", call.Told, want)
		}
	}
	// The soft taint has steered the last batch's pods to the nodes that were done, and those before it too.
	for _, name := range report.Result.Roll.Batches[2].Nodes {
		if pods := c.PodsOn(name); len(pods) != 1 {
			t.Errorf("%s of the last batch ends with %d pods, want only its DaemonSet's", name, len(pods))
		}
	}
}

func TestRollReplacesNodes(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	nodes := addApps(c, 4, "zone-a", "zone-b")
	c.Add(lab.DaemonSet("kube-system/cni"), lab.Deployment("shop/web", 4).Apart(corev1.LabelHostname),
		lab.PDB("shop/web").MaxUnavailable("1"))
	r := newRollRig(t, c, lab.MachineSpec{Takes: 600 * time.Millisecond, Replace: true})
	c.ReadyAfter(500 * time.Millisecond)

	report := rollReportOf(t, r.roll("--pool apps --max-unavailable 100% -o json").Want(t, 0))
	r.wantRolled(nodes...)
	// Each node's pod can only go to its successor, so the PDB lets one node go at a time.
	r.wantLeastReady("shop/web", 3)
	if !slices.Equal(report.sizes(), []int{1, 1, 1, 1}) || len(report.Result.Caveats) > 0 || c.CountReady("shop/web") != 4 {
		t.Errorf("%+v, with %d Ready", report, c.CountReady("shop/web"))
	}
}

func TestRollRebootsAStatefulSetOnLocalDisks(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	nodes := addApps(c, 6, "zone-a", "zone-b", "zone-c")
	// The first set has a node in each zone. The second has two in zone-b, which then cannot go together.
	for i, node := range []string{"app-0", "app-1", "app-2"} {
		c.AddVolume(fmt.Sprint("db/data-pg-", i), corev1.LabelHostname, node)
	}
	for i, node := range []string{"app-1", "app-4", "app-5"} {
		c.AddVolume(fmt.Sprint("db/data-etcd-", i), corev1.LabelHostname, node)
	}
	c.Add(lab.StatefulSet("db/pg", 3).Claim("data"), lab.PDB("db/pg").MaxUnavailable("1"), lab.StatefulSet("db/etcd", 3).Claim("data"))
	r := newRollRig(t, c, quickReboot)
	c.ReadyAfter(300 * time.Millisecond)

	recipeSays(t, r.roll("--pool apps").Want(t, 1).Stdout, "volume-stranded")
	r.wantRolled()

	got := r.roll("--pool apps --expect reboot --max-unavailable 100% -o json").Want(t, 0)
	report := rollReportOf(t, got)
	r.wantRolled(nodes...)
	r.wantLeastReady("db/pg", 2)
	r.wantLeastReady("db/etcd", 2)
	if !slices.Equal(report.sizes(), []int{1, 1, 1, 1, 2}) || len(report.Result.Caveats) > 0 {
		t.Errorf("want only zone-c's nodes together, and no caveat: %s", got)
	}
	if pg, etcd := c.CountReady("db/pg"), c.CountReady("db/etcd"); pg+etcd != 6 {
		t.Errorf("the roll ended with %d and %d Ready", pg, etcd)
	}
}

func TestRollIsStoppedByItsLastBatch(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	addApps(c, 3, "zone-a", "zone-b", "zone-c")
	c.Add(lab.Deployment("shop/web", 1).On("app-2"), lab.PDB("shop/web").MinAvailable("1"))
	r := newRollRig(t, c, quickReboot)

	mark := c.Mark()
	recipeSays(t, r.roll("--pool apps").Want(t, 1).Stdout, "batch 3 of 3 (app-2)", "pdb-zero-budget", "--surge -- COMMAND")
	recipeSays(t, r.roll("--pool apps --surge").Want(t, 2).Stderr, "needs consent")
	if writes := c.Audit(mark).By(lab.DrainguardUser).Writes(); len(writes) > 0 {
		t.Errorf("want no writes, got %v", writes)
	}
	r.roll("--pool apps --surge --yes").Want(t, 0)
	r.wantRolled("app-0", "app-1", "app-2")
	r.wantLeastReady("shop/web", 1)
}

func TestRollMakesAndUndoesTheFixesOfEachBatch(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	lab.DaprKyverno(c)
	before := foundingState(c)
	r := newRollRig(t, c, quickReboot)

	letBack := r.KeepDown(1)
	running := r.start("--all-nodes --fix --surge --yes")
	c.Until("the first command", func() bool { return len(r.Calls()) > 0 || running.Exited() })
	if fences := c.List("validatingadmissionpolicies"); len(fences) > 0 {
		t.Errorf("%d fences stand while the command runs", len(fences))
	}
	letBack()
	running.Wait().Want(t, 0)
	r.wantRolled("old-1", "new-1", "new-2")
	(&recipeRig{Cluster: c, t: t}).wantState(before)
}

func TestRollWaitsForItsCheck(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	// The timeout bounds each batch too, so the nodes have no pods to wait for.
	nodes := addApps(c, 2)
	r := newRollRig(t, c, quickReboot)
	passes := filepath.Join(t.TempDir(), "passes")
	allow := func(times int) { c.Must(os.WriteFile(passes, []byte(strings.Repeat("x\n", times)), 0o600)) }
	roll := func() lab.Result {
		// Each pass uses up one line.
		check := `DRAINGUARD_CHECK=echo HEALTH_WARN; [ -s "$PASSES" ] && sed -i 1d "$PASSES"`
		return c.Command(r.args("--pool apps --node-timeout 10s")...).Env(check, "PASSES="+passes).Run()
	}

	recipeSays(t, roll().Want(t, 2).Stderr, "HEALTH_WARN", "Nothing was changed")
	r.wantRolled()
	allow(1)
	recipeSays(t, roll().Want(t, 3).Stderr, "timed out after 10s", "HEALTH_WARN")
	if got := r.called(); len(got) != 1 || r.node(got[0]).Spec.Unschedulable {
		t.Fatalf("the command ran for %v, and the check should have stopped the roll after one node, which is healthy", got)
	}
	// The check after the last batch counts too, and a rerun does only that.
	allow(1)
	roll().Want(t, 3)
	allow(1)
	roll().Want(t, 0)
	r.wantRolled(nodes...)
}

func TestEmptiedNodesLeaveTheLoadBalancers(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	nodes := addApps(c, 3)
	service := lab.Service("shop/web")
	service.Spec.Type = corev1.ServiceTypeLoadBalancer
	c.Add(lab.Deployment("shop/web", 3).On(nodes...), service)
	c.Patch("nodes", "app-2", fmt.Sprintf(`{metadata: {labels: {%s: theirs}}}`, corev1.LabelNodeExcludeBalancers))
	r := newRollRig(t, c, quickReboot)
	label := func(node string) string { return r.node(node).Labels[corev1.LabelNodeExcludeBalancers] }

	unlabelled := time.Now()
	running := r.start("--pool apps --balancer-wait 1s")
	c.Until("the label", func() bool {
		asked := time.Now()
		if label("app-0") != "" {
			return true
		}
		unlabelled = asked
		return running.Exited()
	})
	if pods := c.PodsOn("app-0"); len(pods) > 0 {
		t.Errorf("app-0 left the load balancers with %d pods", len(pods))
	}
	running.Wait().Want(t, 0)
	r.wantRolled(nodes...)
	for _, call := range r.Calls() {
		if waited := call.At.Sub(unlabelled); call.Node.Labels[corev1.LabelNodeExcludeBalancers] == "" || waited < time.Second {
			t.Errorf("the command for %s came at most %s after the label, and found %v", call.Node.Name, waited, call.Node.Labels)
		}
	}

	// A drain leaves the label, as it does the cordon. A script may then only uncordon.
	unlabel := "kubectl label node app-0 " + corev1.LabelNodeExcludeBalancers + "-"
	recipeSays(t, c.Drainguard("drain", "app-0", "--balancer-wait", "1ms", "-o", "json").Want(t, 0).Stdout, unlabel)
	c.Kubectl("uncordon", "app-0").Want(t, 0)
	recipeSays(t, c.Drainguard("audit", "-o", "json").Stdout, "changes-left-over", unlabel)
	c.Drainguard("drain", "app-1", "--balancer-wait", "1ms").Want(t, 0)
	if label("app-0") != "" || label("app-1") != "drainguard" || label("app-2") != "theirs" {
		t.Errorf("after the next drain the labels are %q, %q and %q", label("app-0"), label("app-1"), label("app-2"))
	}
	// The last node that takes traffic stays in.
	c.Drainguard("drain", "app-0").Want(t, 0)
	if label("app-0") != "" {
		t.Error("the load balancers have no node left")
	}
}
