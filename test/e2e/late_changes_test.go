package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

func TestDrainFailsOnLocalDataThatAppearsAfterThePlan(t *testing.T) {
	r := newDrainRig(t, drainChain())
	p := r.midway("old-1")

	r.AddVolume("shop/data", corev1.LabelHostname, "old-1")
	r.release()

	if e := p.end(3); !strings.Contains(e.Cause, "volume-stranded") {
		t.Errorf("the cause is %q", e.Cause)
	}
	r.wantCordoned()
}

func TestFixWakesTheBudgetThatAnOverlapLeftStale(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	fixOverlap(c, false)
	// Each pod event refreshes one of the two budgets, so flapping soon leaves the owner's behind.
	shutFor := func(span time.Duration) bool {
		for start := time.Now(); time.Since(start) < span; time.Sleep(50 * time.Millisecond) {
			if fixBudget(c, "shop/web").Status.DisruptionsAllowed > 0 {
				return false
			}
		}
		return true
	}
	c.Until("the owner's budget to be stale", func() bool {
		c.SetHealth(c.PodOn("shop/web", "new-1"), lab.NeverReady)
		c.Until("the pod to be unready", func() bool { return c.CountReady("shop/web") == 1 })
		c.Patch("poddisruptionbudgets", "shop/web", `{"metadata":{"annotations":{"at":"`+time.Now().String()+`"}}}`)
		c.Until("the budget to shut", func() bool { return fixBudget(c, "shop/web").Status.DisruptionsAllowed == 0 })
		c.SetHealth(c.PodOn("shop/web", "new-1"), lab.Healthy)
		c.Until("the pod to be Ready", func() bool { return c.CountReady("shop/web") == 2 })
		return shutFor(time.Second)
	})
	version := fixBudget(c, "shop/web").Generation

	fixRun(c, "fix old-1 --yes").Want(t, 0)

	if budget := fixBudget(c, "shop/web"); budget.Status.DisruptionsAllowed != 1 || budget.Generation != version {
		t.Errorf("the owner's budget is %+v", budget)
	}
	if annotations := c.PodOn("shop/web", "old-1").Annotations; annotations["drainguard.io/refresh-pdb"] != "" {
		t.Errorf("the pod keeps %v", annotations)
	}
}

func TestRestoreDoesNotTakeAProxys404ForADeletion(t *testing.T) {
	r := newDrainRig(t, overlapped)
	before := fixStateOf(r.Cluster)
	fixRun(r.Cluster, "fix old-1 --yes").Want(t, 0)
	r.proxy().refuse(http.MethodGet, "/poddisruptionbudgets/", http.StatusNotFound)

	r.launch("restore --all --yes").Wait().Want(t, 4)

	before.check(t, r.Cluster, fixRun(r.Cluster, "restore --all --yes").Want(t, 0))
}

func TestTeardownDoesNotExcuseADeadAmbientContext(t *testing.T) {
	r := newDrainRig(t, inPools())
	r.proxy().die()
	const teardown = "teardown --all-nodes --yes --unreachable-ok --cluster-uid=meant --timeout=1s"

	r.launch(teardown).Wait().Want(t, 2)
	r.launch(teardown, "--context", lab.ContextName).Wait().Want(t, 0)
}
