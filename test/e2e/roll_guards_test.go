package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// startScript starts a roll whose command is a script, and waits until that has written "asked".
func (r *rollRig) startScript(flags, script string) *lab.Running {
	running := r.Cluster.Command(slices.Concat(strings.Fields("roll "+flags), []string{"--", "sh", "-c", script, "sh"},
		r.Machines.Command())...).Start()
	r.Until("the command", func() bool { return strings.Contains(running.Stderr(), "| asked") || running.Exited() })
	return running
}

func TestRollDoesNotRepeatACommandThatMayStillWork(t *testing.T) {
	t.Parallel()
	t.Run("it outlives a kill", func(t *testing.T) {
		t.Parallel()
		c := lab.New(t)
		nodes := addApps(c, 2)
		r := newRollRig(t, c, quickReboot)
		r.startScript("--pool apps"+quickLapse, `echo asked; exec >/dev/null 2>&1; sleep 4; "$@"`).Kill()

		resumed := r.roll("--pool apps -o json").Want(t, 0)

		r.wantRolled(nodes...)
		recipeSays(t, fmt.Sprint(rollReportOf(t, resumed).Result.Caveats), "app-0 came back, but the command was not seen to exit 0")
	})
	t.Run("the reboot cuts its connection", func(t *testing.T) {
		t.Parallel()
		c := lab.New(t)
		nodes := addApps(c, 1)
		r := newRollRig(t, c, lab.MachineSpec{Takes: 6 * time.Second})
		r.startScript("--pool apps", `"$@"; exit 255`).Wait().Want(t, 3)

		r.roll("--pool apps").Want(t, 0)

		r.wantRolled(nodes...)
	})
}

func TestRollStopsAllThatItsCommandHasStarted(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	addApps(c, 1)
	r := newRollRig(t, c, quickReboot)
	const child = `trap "sleep 1; echo cleaned up; exit" TERM; echo asked; while :; do sleep 0.1; done`
	running := r.startScript("--pool apps", "sh -c '"+child+"'; :")

	running.Signal(syscall.SIGINT)

	recipeSays(t, running.Wait().Want(t, 3).Stderr, "| cleaned up")
}

func addControlPlane(c *lab.Cluster) {
	for i := range 3 {
		node := fmt.Sprint("cp-", i)
		c.Add(lab.Node(node).Pool("cp").Label("node-role.kubernetes.io/control-plane", ""))
		c.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {nodeName: %[1]s, containers: [{name: etcd, image: etcd}]},
metadata: {name: etcd-%[1]s, namespace: kube-system, labels: {app: etcd}, annotations: {kubernetes.io/config.mirror: x},
ownerReferences: [{apiVersion: v1, kind: Node, name: %[1]s, uid: %[2]s, controller: true}]}}`, node, c.Get("nodes", node).GetUID()))
	}
}

func TestRollKeepsTheMajorityOfTheControlPlane(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	addControlPlane(c)
	r := newRollRig(t, c, quickReboot)
	stop := c.Background(20*time.Millisecond, func(context.Context) {
		for _, node := range r.called() {
			c.SetHealth(c.PodsOn(node)[0], lab.NeverReady)
		}
	})

	stopped := r.roll("--pool cp --expect reboot --node-timeout 12s").Want(t, 3)
	stop()
	recipeSays(t, stopped.Stdout, "has a static pod that is not Ready, kube-system/etcd-cp-0")
	c.Drainguard("restore", "--all", "--yes").Want(t, 0)

	c.MarkUnreachable("cp-0")
	recipeSays(t, r.roll("--pool cp --expect reboot").Want(t, 1).Stdout, "control-plane-degraded", "cp-0")
	if called := r.called(); len(called) != 1 {
		t.Errorf("the command ran for %v", called)
	}
}

func TestRollStopsWhenANodeThatWasBackDies(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	addApps(c, 3)
	r := newRollRig(t, c, quickReboot)
	letBack := r.KeepDown(2)
	running := r.start("--pool apps --node-timeout 12s")
	c.Until("the second command", func() bool { return len(r.Calls()) == 2 })

	c.MarkUnreachable(r.called()[0])
	letBack()

	recipeSays(t, running.Wait().Want(t, 3).Stderr, "which was back and is no longer Ready")
	if called := r.called(); len(called) != 2 {
		t.Errorf("the command ran for %v", called)
	}
}

func TestRollChecksBeforeItResumes(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	nodes := addApps(c, 2)
	c.Add(lab.Deployment("shop/web", 2).On(nodes...).StopAfter(2 * time.Second))
	r := newRollRig(t, c, quickReboot)
	recipeSays(t, r.roll("--pool apps --pod-selector a=b").Want(t, 2).Stderr, "would leave pods on a node")
	running := r.start("--pool apps" + quickLapse)
	c.Until("a cordon", func() bool { return r.node("app-0").Spec.Unschedulable })
	running.Kill()

	recipeSays(t, r.roll("--pool apps --check false --node-timeout 5s").Want(t, 3).Stderr, "waits for --check")

	r.wantRolled()
}

func TestRollCountsOnlyTheNodesThatItRolled(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.Add(lab.Node("app-3").Pool("apps").Taint("node.kubernetes.io/role", "x"))
	addApps(c, 3)
	r := newRollRig(t, c, quickReboot)
	letBack := r.KeepDown(1)
	running := r.start("--pool apps --expect reboot")
	c.Until("the first command", func() bool { return len(r.Calls()) > 0 })

	c.Delete("nodes", "app-1")
	c.Delete("nodes", "app-2")
	c.Add(lab.Node("app-2").Pool("apps").With(func(node *corev1.Node) { node.Status.NodeInfo.BootID = "first" }))
	letBack()

	recipeSays(t, running.Wait().Want(t, 0).Stdout, "rolled 3 nodes", "not rolled: node app-1")
	if called := slices.Sorted(slices.Values(r.called())); !slices.Equal(called, []string{"app-0", "app-2", "app-3"}) {
		t.Errorf("the command ran for %v", called)
	}
}

func TestDrainThatOutlastsARollRemovesItsMarks(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	addApps(c, 3)
	c.Add(lab.Deployment("shop/web", 1).On("app-2").StopAfter(4 * time.Second))
	r := newRollRig(t, c, quickReboot)
	rolling := r.startScript("--pool apps", "echo asked; sleep 60")
	draining := c.Command("drain", "app-2").Start()
	c.Until("the cordon", func() bool { return r.node("app-2").Spec.Unschedulable || draining.Exited() })

	rolling.Signal(syscall.SIGINT)
	rolling.Wait().Want(t, 3)
	draining.Wait().Want(t, 0)

	if marks := r.nodeMarks()["app-2"]; strings.Contains(marks, "drainguard.io/roll") || strings.Contains(marks, "scale-down") {
		t.Errorf("the node has %s", marks)
	}
}

func TestRollKeepsNodesOutWhenItsProgressIsDeleted(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	addApps(c, 3)
	r := newRollRig(t, c, quickReboot)
	letBack := r.KeepDown(2)
	running := r.startScript("--pool apps --max-unavailable 2", `echo asked; [ $NODE_NAME != app-2 ] || sleep 60; "$@"`)
	c.Until("the second batch", func() bool { return len(r.Calls()) == 2 })

	c.Kubectl("delete", "configmaps", "--namespace=kube-system", "--selector=drainguard.io/state=roll").Want(t, 0)
	letBack()

	recipeSays(t, running.Wait().Want(t, 3).Stdout, "Stays cordoned: node app-2", "cannot be resumed")
	c.Drainguard("restore", "--all", "--yes").Want(t, 0)
	r.wantNoTrace()
}
