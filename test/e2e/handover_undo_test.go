package e2e

import (
	"encoding/json"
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

// handingOver starts a drain of old-1, and returns once it waits for a successor in shop/web.
func (r *drainRig) handingOver(args ...string) *drainProcess {
	r.t.Helper()
	r.hold()
	p := r.start(append([]string{"old-1", "--yes", "--renew-every=200ms"}, args...)...)
	p.until("the successor", func() bool { return r.hasStarting("shop/web") })
	return p
}

// wantAsBefore checks that a workload has the very pods that it had, with the same labels, annotations and owners.
func (r *drainRig) wantAsBefore(key string, before []*corev1.Pod) {
	r.t.Helper()
	describe := func(pods []*corev1.Pod) (lines []string) {
		for _, pod := range pods {
			owners, _ := json.Marshal(pod.OwnerReferences)
			lines = append(lines, fmt.Sprint(pod.UID, pod.Labels, pod.Annotations, string(owners)))
		}
		return slices.Sorted(slices.Values(lines))
	}
	r.Await("the pods to be as before", func() error {
		if now := describe(r.Pods(key)); !slices.Equal(now, describe(before)) {
			return fmt.Errorf("want %v, got %v", describe(before), now)
		}
		return nil
	})
}

func TestHandoverThatIsCutShortKeepsTheOldPod(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*drainRig){
		"Ctrl-C": func(r *drainRig) {
			p := r.handingOver()
			p.Signal(os.Interrupt)
			p.end(3)
		},
		"a timeout": func(r *drainRig) { r.handingOver(drainShortTimeout).end(3) },
		"a kill": func(r *drainRig) {
			r.handingOver().Kill()
			fixRun(r.Cluster, "restore --all --yes").Want(r.t, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDrainRig(t, inPools(fixLone()))
			before, pods := fixStateOf(r.Cluster), r.Pods("shop/web")

			cut(r)

			r.wantAsBefore("shop/web", pods)
			r.wantLeastReady("shop/web", 1)
			before.check(t, r.Cluster)
		})
	}
}

// killedInHandover leaves the lone pod of shop/web out of its ReplicaSet, with no record or heartbeat of the run.
func (r *drainRig) killedInHandover() {
	r.t.Helper()
	r.handingOver().Kill()
	r.Kubectl("delete", "configmaps", "--namespace=kube-system", "--selector=drainguard.io/state").Want(r.t, 0)
	r.wantNoRecords()
}

func TestAPodThatAKilledRunTookOutIsFoundWithoutAnyRecord(t *testing.T) {
	r := newDrainRig(t, inPools(fixLone()))
	pods, chart := r.Pods("shop/web"), newWatchRig(t, r.Cluster, "fix=true")
	r.killedInHandover()

	for line, code := range map[string]int{"audit": 0, "plan old-1": 0, "plan old-1 --external": 1} {
		got := fixRun(r.Cluster, line+" -o json").Want(t, code)
		mention("changes-left-over").saying(pods[0].Name).check(t, got.Report(t))
		if strings.Contains(got.Stdout, "pod-unmanaged") {
			t.Errorf("%s takes it for a bare pod: %s", line, got)
		}
	}
	w := chart.lead()
	w.awaitLog("out of its ReplicaSet")
	w.Kill()
	fixWantSaid(t, fixRun(r.Cluster, "restore").Want(t, 0), pods[0].Name, "out of its ReplicaSet")

	fixRun(r.Cluster, "restore --all --yes").Want(t, 0)

	r.wantAsBefore("shop/web", pods)
}

func TestTheNextDrainFinishesAKilledRunsHandover(t *testing.T) {
	r := newDrainRig(t, inPools(fixLone(), lab.PDB("shop/web").MaxUnavailable("1")))
	r.killedInHandover()

	p := r.start("old-1", "--max-surge=0")
	p.keepsWaiting()
	r.wantRunning("shop/web", 1)
	r.release()

	p.end(0)
	r.wantLeastReady("shop/web", 1)
}

func TestADrainOfAnotherNodePutsBackAKilledRunsPod(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) {
		c.Add(lab.Node("idle").Taint("idle", "true"))
		inPools(fixLone())(c)
	})
	pods := r.Pods("shop/web")
	r.killedInHandover()

	fixRun(r.Cluster, "drain idle").Want(t, 0)

	r.wantAsBefore("shop/web", pods)
}

func TestRestoreSparesThePodOfALiveHandover(t *testing.T) {
	r := newDrainRig(t, inPools(fixLone()))
	p := r.handingOver("--renew-every=3s")

	fixWantSaid(t, fixRun(r.Cluster, "restore --all --yes").Want(t, 0), "out of its ReplicaSet")

	if len(r.Pods("shop/web")) != 2 {
		t.Error("the successor is gone")
	}
	r.release()
	p.end(0)
	r.wantLeastReady("shop/web", 1)
}

func TestHandoverGoesOnWhileTheDeploymentChanges(t *testing.T) {
	t.Parallel()
	patch := func(spec string) func(*drainRig) {
		return func(r *drainRig) { r.Patch("deployments", "shop/web", "{spec: "+spec+"}") }
	}
	for name, tc := range map[string]struct {
		change       func(*drainRig)
		least, after int
	}{
		"a rollout":           {patch("{revisionHistoryLimit: 0, template: {metadata: {annotations: {release: next}}}}"), 3, 3},
		"a scale-up":          {patch("{replicas: 5}"), 3, 5},
		"a scale-down":        {patch("{replicas: 1}"), 1, 1},
		"a scale to zero":     {patch("{replicas: 0}"), 0, 0},
		"its deletion":        {func(r *drainRig) { r.Delete("deployments", "shop/web") }, 0, 0},
		"the pod's deletion":  {func(r *drainRig) { r.Delete("pods", lab.Key(r.handedOver()[0])) }, 2, 3},
		"a successor's going": {func(r *drainRig) { r.Delete("pods", lab.Key(r.PodsOn("new-1", "new-2")[0])) }, 3, 3},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDrainRig(t, inPools(shopWeb("old-1", "old-1", "old-1"), lab.PDB("shop/web").MaxUnavailable("1")))
			p := r.handingOver("--surge-first")

			tc.change(r)
			// No event marks that the drain has seen the change.
			time.Sleep(700 * time.Millisecond)
			r.release()

			p.end(0)
			r.Until("its pods", func() bool { return r.CountReady("shop/web") == tc.after && len(r.Pods("shop/web")) == tc.after })
			if least := r.history.LeastReady("shop/web"); least < tc.least {
				t.Errorf("it was down to %d Ready", least)
			}
			r.wantNoneHandedOver()
		})
	}
}

// By the time that the drain sees the scaling, the PDB counts no replicas, and so allows no eviction.
func TestAPodThatIsOutGoesAfterAScaleToZero(t *testing.T) {
	t.Parallel()
	scaleToZero := func(r *drainRig) {
		r.Patch("deployments", "shop/web", "{spec: {replicas: 0}}")
		r.Until("the PDB to close", func() bool { return fixBudget(r.Cluster, "shop/web").Status.ExpectedPods == 0 })
	}
	for name, drain := range map[string]func(*drainRig){
		"in its own drain": func(r *drainRig) {
			p := r.handingOver()
			p.Signal(syscall.SIGSTOP)
			scaleToZero(r)
			p.Signal(syscall.SIGCONT)
			p.end(0)
		},
		"after a kill": func(r *drainRig) {
			r.killedInHandover()
			scaleToZero(r)
			r.start("old-1").end(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDrainRig(t, inPools(fixLone(), lab.PDB("shop/web").MaxUnavailable("1")))

			drain(r)

			r.Until("no pod to be left", func() bool { return len(r.Pods("shop/web")) == 0 })
		})
	}
}

func TestABrokenRolloutInAHandoverCostsNoReadyPod(t *testing.T) {
	r := newDrainRig(t, inPools(shopWeb("old-1", "old-1", "old-1")))
	p := r.handingOver("--surge-first")

	r.Patch("deployments", "shop/web", "{spec: {template: "+handoverCrashes+"}}")
	p.keepsWaiting()
	r.release()

	p.end(0)
	r.Quiet()
	r.wantLeastReady("shop/web", 3)
	r.wantNoneHandedOver()
}
