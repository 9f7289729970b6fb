package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

func overlapped(c *lab.Cluster) { fixOverlap(c, false) }

func isFirstWrite(q *http.Request) bool {
	return q.Method == http.MethodPost && strings.HasSuffix(q.URL.Path, "/configmaps")
}

func TestFixThatIsInFlightAtASignalIsNeverLost(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]int{"it lands in a moment": 3, "it lands after the run": 4} {
		t.Run(name, func(t *testing.T) {
			r := newDrainRig(t, overlapped)
			before := fixStateOf(r.Cluster)
			var sent, landed atomic.Bool
			gate, deliver := context.WithCancel(r.Ctx)
			defer deliver()
			r.proxy().inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
				if q.Method != http.MethodPatch || !strings.Contains(q.URL.Path, fixPDBs) ||
					q.URL.Query().Has("dryRun") || sent.Swap(true) {
					server.ServeHTTP(w, q)
					return
				}
				// A slow path delivers the request, whether or not its sender still waits.
				peekBody(q)
				<-gate.Done()
				if code == 4 {
					w = httptest.NewRecorder()
				}
				server.ServeHTTP(w, q.WithContext(r.Ctx))
				landed.Store(true)
			})
			p := r.launch("drain old-1 --fix --yes")
			r.Until("the patch", sent.Load)

			if p.Signal(os.Interrupt); code == 4 {
				p.Wait()
			}
			deliver()

			got := p.Wait().Want(t, code)
			r.Until("the patch to land", landed.Load)
			before.restored(t, r.Cluster, got)
		})
	}
}

func TestTeardownOfBudgetsFailsIfItsFenceIsRefused(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithFences)
	r := &drainRig{Cluster: c, t: t, user: c.DrainguardIdentity()}
	inPools(fixLone(), shopWebBudget().MinAvailable("1"))(c)
	fixRevert(c, "shop/web", "none")
	r.proxy().refuse(http.MethodPatch, "/validatingadmissionpolicies/", http.StatusForbidden)

	got := r.launch("teardown --all-nodes --skip-drain --context lab --yes").Wait().Want(t, 3)

	fixWantSaid(t, got, "the fixes did not stay in place")
	r.wantNoRecords()
}

func TestFixDoesNotRunItsCommandOnceABorrowedChangeIsUndone(t *testing.T) {
	r := newDrainRig(t, inPools(fixLone(), shopWebBudget().MinAvailable("1")))
	lender := fixHold(t, r.Cluster, "old-1 --fix-pdb shop/web --renew-every 200ms")
	reached, resume := r.proxy().pauseAt(isFirstWrite)
	ran := filepath.Join(t.TempDir(), "ran")
	borrower := r.launch("fix old-1 --yes -- touch", ran)
	r.Until("the borrower to have planned", reached)

	lender.release(r.Cluster).Want(t, 0)
	resume()

	fixWantSaid(t, borrower.Wait().Want(t, 2), "pdb-zero-budget")
	if _, err := os.Stat(ran); err == nil {
		t.Error("the command ran")
	}
}

func TestFixRunsItsCommandIfTheClusterGoesFirst(t *testing.T) {
	r := newDrainRig(t, overlapped)
	proxy := r.proxy()
	p := r.launch("fix old-1 --yes --unreachable-ok --timeout 6s -- sh -c", "exit 7")
	r.Until("the change", func() bool { return strings.Contains(p.Stderr(), "suspended") })

	proxy.die()

	p.Wait().Want(t, 7)
}

func TestFixRecordsTheFenceOfABudgetThatHasGone(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithFences)
	r := &drainRig{Cluster: c, t: t, user: c.DrainguardIdentity()}
	overlapped(c)
	fixRun(c, "fix old-1 --yes").Want(t, 0)
	// The record has no fence yet, and the next run needs one.
	c.Apply(lab.GeneratePDBPolicy("generate-pdb", "-pdb", true))
	c.Patch(fixPDBs, "shop/web-pdb", "{spec: {selector: {matchLabels: {app: web}}}}")
	reached, resume := r.proxy().pauseAt(isFirstWrite)
	p := r.launch("fix old-1 --yes")
	c.Until("the plan", reached)
	c.Delete(fixPDBs, "shop/web-pdb")
	resume()
	p.Wait().Want(t, 0)
	raised := len(fixOwned(c, fixFences))

	fixRun(c, "restore --all --yes").Want(t, 0)

	if left := len(fixOwned(c, fixFences)); raised != 1 || left != 0 {
		t.Errorf("%d fences went up and %d are left, want 1 and 0", raised, left)
	}
}

func TestFixPatchesABudgetThatAFinalizerWouldKeep(t *testing.T) {
	r := newDrainRig(t, overlapped)
	r.Patch(fixPDBs, "shop/web-pdb", "{metadata: {finalizers: [lab.example.com/keep]}}")
	before := fixStateOf(r.Cluster)

	got := fixRun(r.Cluster, "drain old-1 --fix --fix-method delete --yes").Want(t, 0)

	before.cordoned("old-1").check(t, r.Cluster, got)
}

func TestRestoreGoesOnPastAnObjectThatKeepsFailing(t *testing.T) {
	r := newDrainRig(t, overlapped)
	fixRun(r.Cluster, "teardown old-1 --whole-cluster --context lab --yes").Want(t, 0)
	r.proxy().refuse(http.MethodPatch, "/nodes/old-1", http.StatusInternalServerError)

	r.launch("restore --all --yes --timeout 8s").Wait().Want(t, 4)

	fixWantSuspended(t, r.Cluster)
	r.wantCordoned("old-1")
}
