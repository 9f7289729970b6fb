package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
	"github.com/drainguard/drainguard/internal/undo"
)

// How long each step of an undo keeps trying while the server fails. Past the deadline it is brief, so that a run ends near its timeout.
const (
	undoRetryTimeout     = 20 * time.Second
	lateUndoRetryTimeout = 4 * time.Second
)

var (
	restoreAll = undo.Ending{Fixes: record.Restored, Cordons: record.Restored}
	keepAll    = undo.Ending{Fixes: record.Kept, Cordons: record.Kept}
)

func keptIf(keep bool) record.Status {
	if keep {
		return record.Kept
	}
	return record.Restored
}

// finish releases the holds, and settles the outcome. failure is that of the changes or of the work.
func (r *run) finish(ctx context.Context, failure error) {
	if failure != nil && !isCommandError(failure) {
		failure = withCause(ctx, failure)
	}
	wrote := len(r.holder.Held()) > 0 || r.mayHaveEvicted || r.mayHaveDeleted
	r.release(ctx, failure)
	if failure == nil && r.recheck != nil && !r.undoFailed() && !r.takenForDead() {
		failure = r.checkLast()
		if failure == nil && r.leavesPools {
			failure = r.checkBareApply(r.untimed)
		}
	}

	if r.mayBeGone(failure) && r.clusterIsGone() {
		r.settleWithoutCluster(failure)
	} else {
		r.settle(failure, wrote)
	}

	summary := r.result.Run
	summary.Took = r.Clock.Since(r.started)
	summary.Phase = status.Failed
	if r.result.Outcome == Succeeded {
		summary.Phase = status.Done
	}
	summary.SafeToDestroy = r.safeToDestroy()
}

// safeToDestroy is the promise of exit 0 in full: drainguard has itself seen
// the targets cordoned and empty, its undo has ended well, and nothing narrows that.
func (r *run) safeToDestroy() bool {
	return r.drain.Mode.DrainguardEvicts() && r.result.Outcome == Succeeded && len(r.result.Run.Caveats) == 0
}

func (r *run) release(ctx context.Context, failure error) {
	ending := r.onSuccess
	if failure != nil {
		ending = r.onFailure
	}
	retryTimeout := undoRetryTimeout
	if deadline, bounded := ctx.Deadline(); bounded && !r.outlastsTimeout {
		timeLeft := deadline.Sub(r.Clock.Now())
		retryTimeout = min(retryTimeout, max(lateUndoRetryTimeout, timeLeft))
	}
	if r.untimed.Err() != nil {
		r.Log.Warn().Msg("undoing this run's changes; another signal leaves them to restore")
	}

	ctx, cancel := r.untilAbandoned()
	defer cancel()
	r.holder.SetRetryTimeout(retryTimeout)
	r.result.Records = r.holder.Release(ctx, ending)

	uncordoned := map[string]bool{}
	for _, result := range r.result.Records {
		undone := slices.Contains([]record.Status{record.Restored, record.LeftAlone, record.Lost}, result.Status)
		if undone && result.Object.Kind == snapshot.KindNode {
			uncordoned[result.Object.Name] = true
		}
	}
	summary := r.result.Run
	summary.Cordoned = slices.DeleteFunc(summary.Cordoned, func(name string) bool { return uncordoned[name] })
	for _, result := range r.result.RecordsWith(record.Dropped) {
		if !slices.Contains(summary.Cordoned, result.Object.Name) {
			summary.Cordoned = append(summary.Cordoned, result.Object.Name)
		}
	}
}

// errUnconfirmed marks a last check that could not be made.
var errUnconfirmed = errors.New("could not confirm at the end that the nodes are still empty and cordoned")

// checkLast reads the targets after the undo, which takes time enough for a node to be opened again.
func (r *run) checkLast() error {
	ctx, cancel := r.untilAbandoned()
	defer cancel()
	var reopened []string
	retry := kube.Retry{Clock: r.Clock, Timeout: undoRetryTimeout}
	err := retry.Do(new(kube.Contact).Watch(ctx), func(ctx context.Context) (err error) {
		reopened, err = r.recheck(ctx)
		return err
	})
	summary := r.result.Run
	summary.Cordoned = slices.DeleteFunc(summary.Cordoned, func(name string) bool { return slices.Contains(reopened, name) })
	if _, changed := errors.AsType[*finding.Obstacle](err); err != nil && !changed {
		return fmt.Errorf("%w: %w", errUnconfirmed, kube.WithoutURL(err))
	}
	return err
}

func (r *run) undoFailed() bool { return len(r.result.RecordsWith(record.Failed)) > 0 }

func (r *run) takenForDead() bool { return len(r.result.RecordsWith(record.Lost)) > 0 }

// mayBeGone reports whether the run's end could be explained by a cluster that was destroyed under it.
// The release has waited out a restart, so only a longer silence gets this far.
func (r *run) mayBeGone(failure error) bool {
	if _, blocked := errors.AsType[*finding.Obstacle](failure); blocked {
		return false
	}
	return r.undoFailed() || errors.Is(failure, errUnconfirmed) || (failure != nil && len(r.result.Records) == 0)
}

func (r *run) settle(failure error, wrote bool) {
	if failure == nil && r.takenForDead() {
		failure = errors.New("this run's heartbeat expired, so another run undid its changes; run it again")
	}
	switch {
	case r.undoFailed():
		r.result.fail(ChangesLeft, failure)
	case isCommandError(failure) && r.ranCommand:
		r.result.fail(CommandFailed, failure)
	case failure != nil && !wrote && len(r.result.Run.Remaining) == 0:
		r.result.fail(Undecided, failure)
	case failure != nil:
		r.result.fail(Unfinished, failure)
	}
}

// settleWithoutCluster ends a run whose cluster was destroyed under it, which UnreachableOK accepts.
func (r *run) settleWithoutCluster(failure error) {
	r.result.Records = nil
	r.result.Run.Cordoned = nil
	r.result.addCaveat(status.CaveatClusterLost,
		"the cluster stopped answering, and %s takes it to be gone. Nothing was confirmed or put back", option.UnreachableOK)

	// A failure still counts if the cluster's going cannot be its cause.
	if !isCommandError(failure) && !r.failedWhileAnswered {
		failure = nil
	}
	if r.command != nil && !r.ranCommand {
		// As when the cluster is gone from the start, the command still has its own work to do.
		failure = r.runCommand()
	}
	switch {
	case isCommandError(failure):
		r.result.fail(CommandFailed, failure)
	case failure != nil:
		r.result.fail(Unfinished, failure)
	}
}
