package undo_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

// suspendMany adds enough PDBs for the heartbeat to carry the mark. The rig's own PDB is among the edits.
func (r *rig) suspendMany() []fix.Edit {
	edits := []fix.Edit{suspend}
	for i := range 60 {
		other := build.MinAvailable(fmt.Sprint("app-", i), "1")
		r.Put(other)
		edits = append(edits, fix.Edit{Object: snapshot.BudgetRef(other), Fields: suspend.Fields})
	}
	return edits
}

func (r *rig) markedRecords() int {
	return len(r.Requests(func(q kubetest.Request) bool { return strings.Contains(q.Body, `\"restoring\": true`) }))
}

// slowUndo refuses for a while to put the rig's PDB back.
func (r *rig) slowUndo(length time.Duration) {
	until := time.Now().Add(length)
	r.inject(func(q kubetest.Request) error {
		if q.Verb == "patch" && q.Name == pdb.Name && time.Now().Before(until) {
			return kubetest.ErrDown
		}
		return nil
	})
}

func TestNoRunJoinsManyPDBsThatAreBeingPutBack(t *testing.T) {
	for name, otherRunLives := range map[string]bool{"alone": false, "beside another run": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				edits := r.suspendMany()
				first := r.apply("a", edits...)
				second := r.holder("b")
				wantMarked := 0
				if otherRunLives {
					second = r.apply("b", cordon)
					wantMarked = len(edits)
				}
				planned := r.state()
				r.slowUndo(10 * time.Second)

				var undoing sync.WaitGroup
				undoing.Go(func() { first.Release(t.Context(), restoreAll) })
				time.Sleep(time.Second)
				onlyOurPDB := func(change *record.Record) bool { return change.Object == pdbRef }
				if err := second.Join(t.Context(), planned, always, onlyOurPDB); err != nil {
					t.Fatal(err)
				}
				undoing.Wait()

				if slices.ContainsFunc(r.state().Records, onlyOurPDB) || r.suspended() {
					t.Error("the second run joined a change that was being undone")
				}
				if got := r.markedRecords(); got != wantMarked {
					t.Errorf("%d records were marked, want %d", got, wantMarked)
				}
				second.Release(t.Context(), restoreAll)
				r.wantAsAtFirst()
			})
		})
	}
}

func TestSuccessorFinishesAnUndoThatOnlyTheHeartbeatShows(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		first := r.apply("a", r.suspendMany()...)
		first.HandOver()
		heartbeat := record.Run{ID: "a", Every: record.DefaultRenewal, Restoring: true}.ConfigMap()
		heartbeat.Namespace = "kube-system"
		r.Put(heartbeat)

		if err := r.holder("a").Resume(t.Context()); err != nil {
			t.Fatal(err)
		}

		if left := r.state().Records; len(left) > 0 || r.suspended() {
			t.Errorf("%d records are left", len(left))
		}
	})
}
