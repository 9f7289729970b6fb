package engine_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

var overlapError = apierrors.NewInternalError(errors.New("this pod has more than one PodDisruptionBudget"))

func TestPlanAndAuditAgreeWithTheirSnapshotAndWriteNothing(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		file, result := r.engine().Snapshot(t.Context())
		r.want(result, engine.Succeeded, "")
		path := filepath.Join(t.TempDir(), "snapshot.json")
		out, err := os.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(file.Write(out), out.Close()); err != nil {
			t.Fatal(err)
		}

		for _, paths := range [][]string{nil, {path}} {
			r.config.Files.Paths = paths
			r.config.ClusterUID = string(system.UID)
			options := r.options.PlanOptions
			if fixed := r.want(r.engine().Plan(t.Context(), options), engine.Succeeded, ""); len(fixed.Cleared) != 1 {
				t.Errorf("the fixes clear %v", fixed.Cleared)
			}
			options.Fixes.Generated = false
			r.want(r.engine().Plan(t.Context(), options), engine.Blocked, "")
			r.want(r.engine().Audit(t.Context(), engine.AuditOptions{}), engine.Blocked, "")
			misspelt := engine.AuditOptions{Scope: engine.Scope{Namespaces: []string{"shpo"}}}
			r.want(r.engine().Audit(t.Context(), misspelt), engine.Undecided, "shop")
		}
		r.want(r.drain(), engine.Undecided, "needs a cluster")
		r.want(r.restoreAll(), engine.Undecided, "needs a cluster")
		r.wantNoWrites()
	})
}

func TestWhatCannotBeReadIsNoPass(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.inject(func(q kubetest.Request) error {
			if q.Resource == "poddisruptionbudgets" {
				return forbidden(q, "not you")
			}
			return nil
		})

		if result := r.want(r.engine().Plan(t.Context(), r.options.PlanOptions), engine.Undecided, ""); result.Verdict != plan.Unknown {
			t.Errorf("the verdict is %s", result.Verdict)
		}
		_, result := r.engine().Snapshot(t.Context())
		r.want(result, engine.Undecided, "")
	})
}

func TestTeardownKeepsItsChangesOnlyWhereTheDestroyNeedsThem(t *testing.T) {
	for name, tc := range map[string]struct {
		options  engine.TeardownOptions
		kept     bool
		cordoned bool
		caveats  []status.CaveatReason
	}{
		"some nodes":    {options: engine.TeardownOptions{}, cordoned: true},
		"whole cluster": {options: engine.TeardownOptions{WholeCluster: true}, kept: true, cordoned: true},
		"skip drain": {
			options: engine.TeardownOptions{SkipDrain: new(true)}, kept: true, caveats: []status.CaveatReason{status.CaveatSkipDrain},
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				tc.options.DrainOptions = r.options

				result := r.want(r.engine().Teardown(t.Context(), tc.options), engine.Succeeded, "")

				r.wantCaveats(result, tc.caveats...)
				if r.suspended(generated) != tc.kept || r.cordoned() != tc.cordoned || result.Run.SafeToDestroy != tc.cordoned {
					t.Errorf("suspended is %t and cordoned %t after %+v", r.suspended(generated), r.cordoned(), result.Run)
				}
				r.want(r.restoreAll(), engine.Succeeded, "")
				r.wantPutBack(!tc.kept)
			})
		})
	}
}

func TestTeardownNeverExcusesAClusterThatWasNotNamed(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.config.Implicit = true
		r.config.UnreachableOK = true
		r.inject(down)
		options := engine.TeardownOptions{DrainOptions: r.options}
		r.want(r.engine().Teardown(t.Context(), options), engine.Undecided, "does not trust the current context")

		r.config.ClusterUID = string(system.UID)
		r.want(r.engine().Teardown(t.Context(), options), engine.Undecided, "check --cluster-uid")
	})
}

func TestFixHoldsDuringItsCommandPastTheTimeout(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		late := webPDB("web-late", generated.Labels)

		result := r.fix(func(ctx context.Context) error {
			time.Sleep(2 * *r.config.Timeout)
			r.Put(late)
			time.Sleep(time.Second)
			if ctx.Err() != nil || !r.suspended(generated) || !r.suspended(late) {
				t.Errorf("want both PDBs suspended and no timeout, got %v", ctx.Err())
			}
			return &engine.CommandError{Name: "az", Code: 42}
		})

		if code := r.want(result, engine.CommandFailed, "az exited").ExitCode(); code != 42 || r.suspended(late) {
			t.Errorf("the exit code is %d, and the late PDB's suspension is %t", code, r.suspended(late))
		}
		r.wantPutBack(false)
	})
}

func TestFixDoesNotRunItsCommandIfTheChangesKeepBeingReverted(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.inject(func(q kubetest.Request) error {
			if q.Resource == "poddisruptionbudgets" && q.Verb == "list" {
				r.Put(generated)
			}
			return nil
		})

		result := r.fix(func(context.Context) error { return errors.New("the command ran") })

		if blockers := r.want(result, engine.Unfinished, "a controller reverted them").Run.Blockers; len(blockers) != 1 {
			t.Errorf("the blockers are %v", blockers)
		}
		r.wantPutBack(false)
	})
}

func TestFixRunsItsCommandWhenThereIsNothingToFix(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.options.MissingOK = true
		r.options.Targets.Names = []string{"old-2"}

		r.want(r.fix(func(context.Context) error { return &engine.CommandError{Name: "az", Code: 7} }), engine.CommandFailed, "code 7")
	})
}

func TestDrainJoinsAnotherRunsFixAndLeavesItStanding(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.want(r.fix(nil), engine.Succeeded, "")
		r.options.RunID = "the-drain"

		result := r.want(r.drain(), engine.Succeeded, "")

		shared := result.RecordsWith(record.Shared)
		if len(shared) != 1 || shared[0].Object != snapshot.BudgetRef(generated) || !r.suspended(generated) {
			t.Errorf("got %+v", result.Records)
		}
	})
}

func TestRestoreListsUntilItIsToldWhatToUndo(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.want(r.fix(nil), engine.Succeeded, "")
		restore := func(options engine.RestoreOptions) engine.Result { return r.engine().Restore(t.Context(), options) }
		approved := engine.WriteOptions{Approved: true}

		listed := r.want(restore(engine.RestoreOptions{WriteOptions: approved}), engine.Succeeded, "").RecordsWith(record.Recorded)
		r.want(restore(engine.RestoreOptions{All: true}), engine.Undecided, "need approval")
		r.want(restore(engine.RestoreOptions{All: true, Run: "the-run"}), engine.Undecided, "not both")
		if len(listed) != 1 || !slices.Equal(listed[0].Runs, []string{"the-run"}) || !r.suspended(generated) {
			t.Fatalf("listed %+v", listed)
		}

		r.want(restore(engine.RestoreOptions{Run: "the-run", WriteOptions: approved}), engine.Succeeded, "")
		r.wantPutBack(false)
	})
}

func TestTheCallersClockNamesAndTimesTheRun(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		clock := clocktesting.NewFakeClock(time.Date(2030, time.March, 4, 5, 6, 7, 0, time.UTC))
		r.config.Clock = clock
		r.config.Timeout = new(time.Duration)
		r.options.RunID = ""
		r.onEviction(func(kubetest.Request) error {
			clock.Step(time.Second)
			return nil
		})

		run := r.want(r.drain(), engine.Succeeded, "").Run

		if run.ID[:15] != "20300304-050607" || run.Took != time.Second {
			t.Errorf("run %s took %s", run.ID, run.Took)
		}
	})
}
