//go:build karpenter

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/test/lab"
)

// karpenterCluster returns once shop/web is Ready on the one node that Karpenter has made for it.
func karpenterCluster(t *testing.T, replicas int, more ...any) (c *lab.Cluster, node string) {
	t.Parallel()
	c = lab.New(t, lab.Dedicated(), fixWithFences)
	restart := c.StartKarpenter()
	c.Add(append(more, lab.Deployment("shop/web", replicas).OnlyOn(lab.KarpenterPool, "auto"))...)
	c.Until("Karpenter's first node", func() bool { return c.CountReady("shop/web") == replicas })
	c.Settle()
	node = c.Pods("shop/web")[0].Spec.NodeName
	c.Until("that node to be initialised", func() bool { return c.Get("nodes", node).GetLabels()["karpenter.sh/initialized"] == "true" })
	// Karpenter says only once in two minutes what keeps a node, and may have just said that this one was starting.
	restart()
	return c, node
}

// Karpenter deletes a cordoned node that it rates empty, after about 25 seconds.
func TestKarpenterKeepsANodeWhosePodIsHandedOver(t *testing.T) {
	c, node := karpenterCluster(t, 1)
	c.MachinesBootIn(45 * time.Second)
	history, start := c.RecordPodHistory(), time.Now()

	got := fixRun(c, "drain --surge-first --yes --timeout 3m "+node).Want(t, 0)

	if least := history.LeastReady("shop/web"); least != 1 || time.Since(start) < 45*time.Second {
		t.Errorf("shop/web was down to %d Ready, or did not wait for the new node: %s", least, got)
	}
}

func TestKarpenterReplacesADriftedNodeOnlyOnceWatchHasFixedItsPDBs(t *testing.T) {
	c, node := karpenterCluster(t, 2, lab.PDB("shop/web").MaxUnavailable("1"), fixGenerated("shop/web-pdb", "web").MinAvailable("1"))
	r := newWatchRig(t, c, "fix=true")
	history := c.RecordPodHistory()
	w := r.lead()
	w.until("Karpenter to report the node", func() bool {
		return strings.Contains(c.Kubectl("get", "events", "--field-selector=reason=DisruptionBlocked").Stdout, "multiple PDBs")
	})
	r.wantOnlyWritesTo()

	c.EditNodePool("{template: {metadata: {labels: {image: newer}}}}")

	w.until("the node to be gone", func() bool {
		return !slices.ContainsFunc(c.List("nodes"), func(n unstructured.Unstructured) bool { return n.GetName() == node })
	})
	w.awaitState(r.before)
	r.wantWithinItsRole()
	if least := history.LeastReady("shop/web"); least < 1 {
		t.Errorf("shop/web was down to %d Ready", least)
	}
}

// Each case edits the NodePool once Karpenter has put a pod of 3 CPUs on its first node, which has 4.
func TestThePlanKnowsWhetherKarpenterAddsANode(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Dedicated(), fixWithFences)
	c.StartKarpenter()
	c.EditNodePool(`{disruption: {consolidateAfter: Never, budgets: [{nodes: "0"}]}, template: {metadata: {labels: {team: a}}}}`)
	c.Add(lab.Node("old-1").Label("team", "a").Has("cpu", "4"), lab.Deployment("shop/web", 1).Needs("cpu", "3").OnlyOn("team", "a"))
	c.Settle()
	refusals := func() int {
		refused := "--field-selector=reason=FailedScheduling,source=karpenter"
		return strings.Count(c.Kubectl("get", "events", "--namespace=shop", "--output=name", refused).Stdout, "\n")
	}
	// A second pod stands for the replacement, so that Karpenter's refusal leaves the cluster as it was.
	scale := func(replicas int) {
		c.Patch("deployments", "shop/web", fmt.Sprintf("{spec: {replicas: %d}}", replicas))
	}
	wantBlocked := func(node, why string) {
		t.Helper()
		blocker("workload-outage").saying(why).check(t, c.Drainguard("plan", node, "-o", "json").Want(t, 1).Report(t))
	}
	wantRefused := func(node, why string) {
		t.Helper()
		wantBlocked(node, why)
		before, nodes := refusals(), len(c.List("nodes"))
		scale(2)
		c.Until("Karpenter to refuse", func() bool { return refusals() > before })
		if len(c.List("nodes")) != nodes {
			t.Fatalf("Karpenter added a node, although %s", why)
		}
		scale(1)
		c.Until("the second pod to go", func() bool { return len(c.Pods("shop/web")) == 1 })
	}
	wantAdded := func(node string) (next string) {
		t.Helper()
		report := c.Drainguard("drain", node, "-o", "json", "--timeout=2m").Want(t, 0).Report(t)
		if report.Verdict != "waits" || c.CountReady("shop/web") != 1 {
			t.Fatalf("the verdict was %s, and %d pods are Ready", report.Verdict, c.CountReady("shop/web"))
		}
		return c.Pods("shop/web")[0].Spec.NodeName
	}

	// The pool has no node yet.
	node := wantAdded("old-1")

	c.EditNodePool("{limits: {cpu: 5}}")
	wantRefused(node, "at its limit of cpu")

	c.EditNodePool("{limits: {cpu: 8}, template: {metadata: {labels: {team: b}}}}")
	wantRefused(node, "selector team=a")

	c.EditNodePool("{template: {metadata: {labels: {team: a}}, spec: {nodeClassRef: {name: missing}}}}")
	// Karpenter writes no Event for a pod when it has no pool to try.
	wantBlocked(node, "NodePool auto is not Ready")

	c.EditNodePool("{template: {spec: {nodeClassRef: {name: auto}, startupTaints: [{key: example.com/cni, effect: NoSchedule}]}}}")
	drain := c.Command("drain", node, "--timeout=2m").Start()
	var starting string
	c.Until("a node with the startup taint", func() bool {
		starting = c.Kubectl("get", "nodes", `--output=jsonpath={.items[?(@.spec.taints[0].key=="example.com/cni")].metadata.name}`).Stdout
		return starting != ""
	})
	// That node takes up the rest of the limit.
	if report := c.Drainguard("plan", node, "-o", "json").Want(t, 0).Report(t); report.Verdict != "waits" {
		t.Errorf("while the node starts, the verdict is %s", report.Verdict)
	}
	c.Kubectl("taint", "node", starting, "example.com/cni-").Want(t, 0)
	drain.Wait().Want(t, 0)
}

// Karpenter adds a node for the pod of shop/web while its batch is drained, and none for that of shop/api, which fits elsewhere.
func TestRollReplacesTheNodesThatKarpenterStillNeeds(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Dedicated(), fixWithFences)
	c.StartKarpenter()
	c.EditNodePool("{disruption: {consolidateAfter: Never}}")
	c.Add(lab.Deployment("shop/web", 1).Needs("cpu", "3").OnlyOn(lab.KarpenterPool, "auto"))
	c.Until("Karpenter's first node", func() bool { return c.CountReady("shop/web") == 1 })
	c.Add(lab.Deployment("shop/api", 1).Needs("cpu", "3"))
	c.Until("Karpenter's second node", func() bool { return c.CountReady("shop/api") == 1 })
	old := []string{c.Pods("shop/web")[0].Spec.NodeName, c.Pods("shop/api")[0].Spec.NodeName}
	c.Add(lab.Node("fixed-1").Has("cpu", "4"))
	c.Settle()
	history := c.RecordPodHistory()

	got := c.Drainguard("roll", "--pool=auto", "--node-timeout=90s", "-o=json", "--", "sh", "-c", `kubectl delete node "$NODE_NAME"`)

	result := rollReportOf(t, got.Want(t, 0)).Result
	if len(result.Roll.Done) != 2 || len(result.Caveats) > 0 {
		t.Errorf("want two nodes done, and no caveat: %s", got)
	}
	for _, node := range c.List("nodes") {
		if slices.Contains(old, node.GetName()) || node.GetAnnotations()["karpenter.sh/do-not-disrupt"] != "" {
			t.Errorf("node %s is old, or still marked: %v", node.GetName(), node.GetAnnotations())
		}
	}
	if history.LeastReady("shop/web") != 1 || history.LeastReady("shop/api") != 1 {
		t.Errorf("a workload was down: %s", got)
	}
}
