package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Fix clears the way for a drain that someone else runs. It may always change generated PDBs.
func (e *Engine) Fix(ctx context.Context, options FixOptions) Result {
	return e.do(ctx, func(ctx context.Context, c *call) error {
		options.Fixes.Generated = true
		r := c.newRun("fix", options.PlanOptions, options.WriteOptions)
		r.drain.Mode = mode.External
		r.work = r.confirmFixes
		r.onSuccess = keepAll
		if options.Command != nil {
			r.command = options.Command
			r.work = r.holdDuringCommand
			r.onSuccess.Fixes = keptIf(options.KeepFixes)
		}
		return r.execute(ctx, nil)
	})
}

func (r *run) runCommand() error {
	if err := context.Cause(r.untimed); err != nil {
		return err
	}
	r.ranCommand = true
	// A cluster that the command destroys takes the fixes with it.
	r.UnreachableOK = r.UnreachableOK || (r.tfApply != nil && r.tfApply.DestroysCluster())
	return r.command(r.untimed)
}

// runCommandAnyway is for a run with nothing to fix. The command still has its own work to do.
func (r *run) runCommandAnyway() error {
	if r.command == nil || r.DryRun != NoDryRun {
		return nil
	}
	r.logFindings()
	r.Log.Info().Msgf("nothing to fix: %s", r.result.NothingToDo)
	err := r.runCommand()
	if err == nil {
		return nil
	}
	// It is the command's failure that the result has to tell of.
	r.result = Result{Context: r.result.Context, Verdict: plan.Unknown, Run: &status.Run{Phase: status.NotStarted}}
	if isCommandError(err) {
		r.result.fail(CommandFailed, err)
		return nil
	}
	return err
}

func isCommandError(err error) bool {
	_, is := errors.AsType[*CommandError](err)
	return is
}

// holdDuringCommand runs the command, and meanwhile fixes what newly blocks its drain.
func (r *run) holdDuringCommand(ctx context.Context) error {
	r.cache = r.cluster().NewCache(r.planner.Snap)
	defer r.cache.Start(r.untimed)()
	if err := r.confirmFixes(ctx); err != nil {
		return err
	}
	// The command may take as long as it likes.
	ctx, stop := context.WithCancel(r.untimed)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	changed := make(chan struct{}, 1)
	background.Go(func() { r.watchPDBSpecs(ctx, changed) })
	background.Go(func() { r.keepFixing(ctx, changed) })
	return r.runCommand()
}

// watchPDBSpecs signals when a PDB appears or its spec changes.
func (r *run) watchPDBSpecs(ctx context.Context, changed chan<- struct{}) {
	generations := map[types.UID]int64{}
	r.cache.Follow(ctx, snapshot.KindBudget, func(update kube.Update[*snapshot.Stored]) {
		for _, object := range slices.Concat(update.All, []*snapshot.Stored{update.Changed}) {
			if object == nil {
				continue
			}
			pdb := object.Value.(*policyv1.PodDisruptionBudget)
			if generations[pdb.UID] == pdb.Generation {
				continue
			}
			generations[pdb.UID] = pdb.Generation
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})
}

// keepFixing also plans now and then without a signal, since a scale-down or a
// pod's move can make a blocker of a PDB that has not changed. The longer a
// plan takes, the rarer they are.
func (r *run) keepFixing(ctx context.Context, changed <-chan struct{}) {
	var took time.Duration
	for kube.Sleep(ctx, r.Clock, 2*took) {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-r.Clock.After(max(5*time.Second, 30*took)):
		}
		start := r.Clock.Now()
		if _, err := r.replan(ctx, evict.ReplanRequest{}); err != nil && ctx.Err() == nil {
			r.Log.Debug().Msgf("could not plan again: %v", err)
		}
		took = r.Clock.Since(start)
	}
}
