package undo_test

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/record"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
	"github.com/drainguard/drainguard/internal/undo"
)

func always(*record.Record) bool { return true }
func never(*record.Record) bool  { return false }

func TestLastOfTwoRunsRestores(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		first := r.apply("a", fenced)
		second := r.holder("b")
		if err := second.Join(t.Context(), r.state(), always, always); err != nil {
			t.Fatal(err)
		}

		r.want(first.Release(t.Context(), restoreAll), statuses{pdbRef: record.Shared})
		if !r.suspended() || len(r.Names(policies)) != 1 {
			t.Fatal("the other run lost its change or its fence")
		}

		r.want(second.Release(t.Context(), restoreAll), statuses{pdbRef: record.Restored})
		r.wantAsAtFirst()
	})
}

func TestRestoreSparesALiveRunAndUndoesADeadOne(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.apply("a", suspend, cordon)
		r.want(r.restore(""), statuses{pdbRef: record.Shared, nodeRef: record.Shared})

		r.inject(silence("a"))
		start := time.Now()

		r.want(r.restore(""), statuses{pdbRef: record.Restored, nodeRef: record.Restored})
		if took := time.Since(start); took <= 3*record.DefaultRenewal || took > 4*record.DefaultRenewal {
			t.Errorf("the run was taken for dead after %s, want three missed heartbeats", took)
		}
		r.wantAsAtFirst()
	})
}

func TestRestoreDoesNotTakeALastRenewalForALiveRun(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.apply("a", suspend, cordon)
		// One more renewal lands while the restore watches.
		time.AfterFunc(record.DefaultRenewal*3/2, func() { r.inject(silence("a")) })

		r.want(r.restore(""), statuses{pdbRef: record.Restored, nodeRef: record.Restored})
	})
}

func TestRunThatWasTakenForDeadLearnsOfItsLoss(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		h := r.apply("a", cordon)
		r.inject(silence("a"))
		r.restore("")

		r.want(h.Release(t.Context(), undo.Ending{Cordons: record.Dropped}), statuses{nodeRef: record.Lost})
	})
}

func TestDeadRunsFixIsAdoptedButNeverKept(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.apply("dead", suspend, cordon)
		r.inject(silence("dead"))
		h := r.holder("b")
		if err := h.Join(t.Context(), r.state(), never, always); err != nil {
			t.Fatal(err)
		}

		r.want(h.Release(t.Context(), keepAll), statuses{pdbRef: record.Restored})
		if r.suspended() || !r.cordoned() {
			t.Error("want the PDB back, and the cordon left to restore")
		}
	})
}

func TestKeptChangeOutlivesItsRunAndADroppedCordonItsRecord(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		h := r.apply("a", suspend, cordon)

		results := h.Release(t.Context(), undo.Ending{Fixes: record.Kept, Cordons: record.Dropped})

		r.want(results, statuses{pdbRef: record.Kept, nodeRef: record.Dropped})
		r.want(r.restore("another"), statuses{})
		r.want(r.restore("a"), statuses{pdbRef: record.Restored})
		r.wantNothingOfOurs()
		if r.suspended() || !r.cordoned() {
			t.Error("want the PDB back and the node cordoned")
		}
	})
}

func TestOthersWorkIsLeftAloneAndTheFenceIsGoneAtTheEnd(t *testing.T) {
	edited := pdb.DeepCopy()
	edited.Spec.Selector = build.Selector("other")
	recreated := pdb.DeepCopy()
	recreated.UID = "another"
	for name, meanwhile := range map[string]*policyv1.PodDisruptionBudget{"edited": edited, "re-created": recreated, "deleted": nil} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				h := r.apply("a", fenced)
				r.Remove(pdb)
				if meanwhile != nil {
					r.Put(meanwhile)
				}

				r.want(h.Release(t.Context(), restoreAll), statuses{pdbRef: record.LeftAlone})

				now := kubetest.Get(r.Server, pdb)
				if (now == nil) != (meanwhile == nil) || (now != nil && !equality.Semantic.DeepEqual(now.Spec, meanwhile.Spec)) {
					t.Errorf("the PDB is now %v", now)
				}
				if r.fenceEnforced() {
					t.Error("the undo ended while the deleted fence would still refuse the owner's next write")
				}
				r.wantNothingOfOurs()
			})
		})
	}
}

func TestSlowAnswerToTheFenceProbeDoesNotFailTheUndo(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		h := r.apply("a", fenced)
		r.Remove(pdb)
		r.inject(func(q kubetest.Request) error {
			if q.DryRun {
				return kubetest.ErrHang
			}
			return nil
		})
		h.SetRetryTimeout(4 * time.Second)

		r.want(h.Release(t.Context(), restoreAll), statuses{pdbRef: record.LeftAlone})
		r.wantNothingOfOurs()
	})
}

func TestNodesAreUncordonedAlthoughAWebhookRefusesTheRest(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		h := r.apply("a", suspend, cordon)
		r.inject(func(q kubetest.Request) error {
			if q.IsWrite() && q.Resource != "nodes" {
				return apierrors.NewInternalError(errors.New(`failed calling webhook "policy"`))
			}
			return nil
		})

		r.want(h.Release(t.Context(), restoreAll), statuses{pdbRef: record.Failed, nodeRef: record.Failed})

		if r.cordoned() || len(r.state().Records) != 2 {
			t.Fatal("want the node uncordoned, and both records kept")
		}
		r.inject(nil)
		r.restore("a")
		r.wantAsAtFirst()
	})
}

func TestShortOutageDoesNotStopTheUndo(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		h := r.apply("a", deletePDB, cordon)
		back := time.Now().Add(20 * time.Second)
		r.inject(func(q kubetest.Request) error {
			if q.Time.Before(back) {
				return kubetest.ErrDown
			}
			return nil
		})

		r.want(h.Release(t.Context(), restoreAll), statuses{pdbRef: record.Restored, nodeRef: record.Restored})
		r.wantAsAtFirst()
	})
}

func TestKeptRecordThatIsDeletedAsTheRunEndsIsWrittenAgain(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		h := r.apply("a", suspend)
		r.inject(func(q kubetest.Request) error {
			if q.Verb == "delete" && q.Name == record.RunName("a") {
				r.Remove(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: record.Name(pdbRef)}})
			}
			return nil
		})

		r.want(h.Release(t.Context(), undo.Ending{Fixes: record.Kept}), statuses{pdbRef: record.Kept})

		r.want(r.restore("a"), statuses{pdbRef: record.Restored})
		r.wantAsAtFirst()
	})
}
