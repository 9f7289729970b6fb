package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

const quickLapse = " --renew-every 300ms"

func TestRollStopsAtAFailedCommandAndResumes(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	nodes := addApps(c, 5)
	c.Add(lab.Deployment("shop/web", 5).On(nodes...), lab.PDB("shop/web").MaxUnavailable("2"))
	r := newRollRig(t, c, quickReboot)
	const flags = "--pool apps --max-unavailable 2 --unreachable-wait 1s -o json"

	for _, name := range nodes[1:] {
		r.Fail(name, true)
	}
	failed := r.roll(flags).Want(t, 3)
	stopped := rollReportOf(t, failed).Result
	if len(stopped.Roll.Done) != 1 || len(stopped.Roll.Out) != 2 || len(r.Calls()) != 3 {
		t.Fatalf("the command ran for %v: %s", r.called(), failed)
	}
	recipeSays(t, failed.Stderr, "exited with code 7", "node "+stopped.Roll.Out[0].Name+": its command failed")
	for name, marks := range r.nodeMarks() {
		isOut := slices.Contains(stopped.Cordoned, name)
		if isOut != r.node(name).Spec.Unschedulable || isOut == (marks == r.before[name]) {
			t.Errorf("%v are out, and %s has %s", stopped.Cordoned, name, marks)
		}
	}
	recipeSays(t, c.Drainguard("audit", "--details").Stdout, "1 of 5 nodes done, has stopped")
	recipeSays(t, r.roll(stopped.Roll.ToCome[0]).Want(t, 2).Stderr, "drainguard restore "+stopped.Run)

	// A drain that fails must not reopen a node that the roll has left cordoned.
	broken := stopped.Roll.Out[0].Name
	c.Drainguard("drain", broken, stopped.Roll.ToCome[0], "--health-url", "http://127.0.0.1:1/", drainShortTimeout).Want(t, 3)
	if !r.node(broken).Spec.Unschedulable {
		t.Errorf("another run has uncordoned %s", broken)
	}

	for _, name := range nodes {
		r.Fail(name, false)
	}
	if resumed := rollReportOf(t, r.roll(flags).Want(t, 0)).Result; !resumed.Roll.Resumed || resumed.Run != stopped.Run {
		t.Errorf("want run %s resumed, got %+v", stopped.Run, resumed)
	}
	r.wantRolled(append(nodes, stopped.Cordoned...)...)
	r.wantLeastReady("shop/web", 3)
}

func TestRestoreAbandonsARollThatHasStopped(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	nodes := addApps(c, 3)
	c.Add(lab.Deployment("shop/web", 3).On(nodes...))
	r := newRollRig(t, c, quickReboot)

	// This command exits 0, and never reboots the node.
	running := c.Command(strings.Fields("roll --pool apps --renew-every 2s -- echo done")...).Start()
	c.Until("the command", func() bool { return strings.Contains(running.Stderr(), "| done") })
	recipeSays(t, r.roll("--pool apps").Want(t, 2).Stderr, "is running as run")
	recipeSays(t, c.Drainguard("restore", "--all", "--yes").Want(t, 0).Stdout, "Still held by another run")
	running.Signal(syscall.SIGINT)
	stopped := running.Wait().Want(t, 3)
	recipeSays(t, stopped.Stdout, "Stays cordoned: node app-0: has no new boot ID yet", "drainguard restore")

	recipeSays(t, c.Drainguard("restore").Want(t, 0).Stdout, "the roll of pool apps, with 0 of 3 nodes done")
	recipeSays(t, c.Drainguard("restore", "--all", "--yes").Want(t, 0).Stdout, "is abandoned")
	r.wantRolled()
}

func TestAResumedRollPassesOverAFailedNodeThatHasBeenDeleted(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	addApps(c, 2)
	r := newRollRig(t, c, quickReboot)
	c.Drainguard(strings.Fields("roll --pool apps --expect reboot -- false")...).Want(t, 3)
	c.Delete("nodes", "app-0")

	got := r.roll("--pool apps --expect reboot --unreachable-wait 1s").Want(t, 0)

	recipeSays(t, got.Stdout, "not rolled: node app-0")
	delete(r.before, "app-0")
	r.wantRolled("app-1")
}

func TestAResumedRollStillWaitsForTheWorkloadsOfANodeThatHasBeenDeleted(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	addApps(c, 2)
	c.AddVolume("shop/data", corev1.LabelHostname, "app-0")
	c.Add(lab.Deployment("shop/web", 1).On("app-0").Claim("data"))
	r := newRollRig(t, c, quickReboot)
	c.Drainguard(strings.Fields("roll app-0 --expect reboot -- false")...).Want(t, 3)
	c.Delete("nodes", "app-0")

	got := r.roll("app-0 --expect reboot --unreachable-wait 1s --node-timeout 10s").Want(t, 3)

	recipeSays(t, got.Stderr, "waits for Deployment shop/web")
}

func TestRollResumesAfterCtrlC(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	nodes := addApps(c, 3)
	c.Add(lab.Deployment("shop/web", 3).On(nodes...), lab.PDB("shop/web").MaxUnavailable("1"))
	r := newRollRig(t, c, quickReboot)
	letBack := r.KeepDown(2)

	running := r.start("--pool apps")
	c.Until("the second command to end", func() bool { return strings.Count(running.Stderr(), "| asked for") == 2 })
	running.Signal(syscall.SIGINT)
	recipeSays(t, running.Wait().Want(t, 3).Stdout, "1 of 3 nodes done", "Stays cordoned: node "+r.called()[1])
	letBack()
	recipeSays(t, r.roll("--pool apps").Want(t, 0).Stdout, "an earlier attempt had done 1")
	r.wantRolled(nodes...)
	r.wantLeastReady("shop/web", 2)
}

func TestWatchLeavesARollsNodesAlone(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	addApps(c, 2)
	c.Add(lab.Deployment("shop/web", 1).On("app-0"), lab.PDB("shop/web").MinAvailable("1").GeneratedBy("generate-pdb"))
	r := newRollRig(t, c, quickReboot)
	c.ReadyAfter(time.Hour)

	// The handover never ends, and the kill leaves the node cordoned with its pod.
	running := r.start("app-0 --surge --yes" + quickLapse)
	c.Until("a cordon", func() bool { return r.node("app-0").Spec.Unschedulable })
	running.Kill()
	c.Until("the heartbeat to lapse", func() bool { return strings.Contains(c.Drainguard("restore").Stdout, "left by a dead") })
	mark := c.Mark()
	watcher := c.Command("watch", "--fix", "--yes").Start()
	c.Until("the watcher to see the node", func() bool { return strings.Contains(watcher.Stderr(), "app-0") })
	watcher.Signal(syscall.SIGINT)
	watcher.Wait()
	if writes := c.Audit(mark).By(lab.DrainguardUser).To("poddisruptionbudgets").Writes(); len(writes) > 0 {
		t.Errorf("the watcher changed a PDB: %v\n%s", writes, watcher.Stderr())
	}
	recipeSays(t, watcher.Stderr(), "leaving app-0 to drainguard run")
}

// TestRollSurvivesAKillAfterEveryWrite kills a roll, and runs it again. CI takes every seventh write, and LAB_SCALE=1 all.
func TestRollSurvivesAKillAfterEveryWrite(t *testing.T) {
	t.Parallel()
	step := 7
	if os.Getenv("LAB_SCALE") == "1" {
		step = 1
	}
	for _, replace := range []bool{false, true} {
		build := func(t *testing.T) (*rollRig, []string) {
			c := lab.New(t)
			nodes := addApps(c, 3)
			service := lab.Service("shop/web")
			service.Spec.Type = corev1.ServiceTypeLoadBalancer
			c.Add(lab.DaemonSet("kube-system/cni"), service, lab.Deployment("shop/web", 2).On(nodes...),
				lab.PDB("shop/web").MaxUnavailable("1"),
				lab.PDB("shop/web-pdb").For("web").MinAvailable("1").GeneratedBy("gone"), lab.Deployment("shop/lone", 1).On(nodes[2]))
			spec := lab.MachineSpec{Takes: 450 * time.Millisecond, DaemonsTake: 300 * time.Millisecond, Replace: replace}
			return newRollRig(t, c, spec), nodes
		}
		const flags = "--pool apps --max-unavailable 2 --fix --yes --balancer-wait 50ms --unreachable-wait 2s" + quickLapse
		t.Run(fmt.Sprint("replace-", replace), func(t *testing.T) {
			t.Parallel()
			var writes []string
			t.Run("whole", func(t *testing.T) {
				r, nodes := build(t)
				var got lab.Result
				got, writes = killAfterWrite(t, r.Cluster, -1, r.args(flags))
				got.Want(t, 0)
				r.wantRolled(nodes...)
			})
			first := 1
			if replace {
				first += step / 2
			}
			for n := first; n <= len(writes); n += step {
				t.Run(fmt.Sprint("write-", n), func(t *testing.T) {
					t.Parallel()
					r, nodes := build(t)
					before := foundingState(r.Cluster)
					got, made := killAfterWrite(t, r.Cluster, n, r.args(flags))
					last := made[len(made)-1]
					// Once the progress is deleted the roll is over, and the same command begins another.
					if got.Code != 0 && (!strings.HasPrefix(last, "DELETE") || !strings.Contains(last, "drainguard-roll-")) {
						r.roll(flags).Want(t, 0)
					}
					r.wantRolled(nodes...)
					r.wantLeastReady("shop/web", 1)
					r.wantLeastReady("shop/lone", 1)
					(&recipeRig{Cluster: r.Cluster, t: t}).wantState(before)
					if t.Failed() {
						t.Logf("killed after %v", made)
					}
				})
			}
		})
	}
}
