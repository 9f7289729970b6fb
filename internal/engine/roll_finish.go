package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
	"github.com/drainguard/drainguard/internal/undo"
)

// finish puts back all but the nodes that are still out, and keeps the progress unless there is nothing to resume.
func (r *rollRun) finish(ctx context.Context, failure error) {
	if failure != nil {
		failure = withCause(ctx, failure)
	}
	r.endProgress()
	wrote := len(r.holder.Held()) > 0 || r.resumed != nil
	r.result.fail(Succeeded, nil)
	if errors.Is(failure, undo.ErrRollTaken) && r.roll.State.Version != "" {
		// The changes and the heartbeat are now the other process's, under the same ID.
		r.holder.StepDown()
	} else {
		failure = r.letGo(ctx, failure)
	}
	r.noteStatus()
	r.result.Run.Roll.Abandoned = errors.Is(failure, undo.ErrRollAbandoned)
	r.addRollCaveats()
	r.lookLast(failure == nil)
	r.settle(failure, wrote)
	summary := r.result.Run
	summary.Took = r.Clock.Since(r.started)
	summary.Phase = status.Failed
	if r.result.Outcome == Succeeded {
		summary.Phase = status.Done
	}
}

func (r *rollRun) letGo(timed context.Context, failure error) error {
	ctx, cancel := r.untilAbandoned()
	defer cancel()
	state := r.roll.State
	if errors.Is(failure, undo.ErrRollAbandoned) {
		state.Version = ""
	}
	if !r.options.KeepCordon {
		state.CallOff()
	}
	goesOn := failure != nil && state.Version != "" && len(state.Done)+len(state.Out) > 0
	if goesOn {
		err := r.holder.SaveRoll(ctx, state)
		if errors.Is(err, undo.ErrRollTaken) {
			r.holder.StepDown()
			return errors.Join(failure, err)
		}
		if err != nil {
			r.Log.Warn().Msgf("could not save the roll's last step, so the next attempt goes by the one before: %v", err)
		}
	}
	ending := undo.Ending{Fixes: record.Restored, Cordons: record.Restored, KeptNodes: state.OutNames()}
	r.onFailure = ending
	ending.Fixes = keptIf(r.options.KeepFixes)
	r.onSuccess = ending
	r.release(timed, failure)
	// Every node's marks end with the roll, and those of a node that was replaced have gone with it.
	r.result.Records = slices.DeleteFunc(r.result.Records, func(result record.Result) bool {
		return result.Object.Kind == snapshot.KindNode && (result.Status == record.Restored || result.Status == record.LeftAlone)
	})
	if goesOn || state.Version == "" || r.undoFailed() {
		return failure
	}
	// This is the last write, so that a kill before it has the next attempt finish this roll, and not begin another.
	if err := r.holder.DeleteRoll(ctx, state); err != nil {
		return errors.Join(failure, fmt.Errorf("delete the progress of the roll: %w; run it again", err))
	}
	return failure
}

func (r *rollRun) endProgress() {
	if r.options.Progress != nil {
		r.options.Progress(status.Progress{})
	}
}

func (r *rollRun) noteStatus() {
	r.result.Run.Roll = r.roll.Status()
	r.result.Run.Roll.Resumed = r.resumed
}

func (r *rollRun) addRollCaveats() {
	if gone := r.roll.State.Gone; len(gone) > 0 {
		const format = "not rolled: %s, which went away before the command had done its work"
		r.result.addCaveat(status.CaveatNodesGone, format, plaintext.Named("node", gone))
	}
	if nodes := r.roll.State.Unconfirmed; len(nodes) > 0 {
		const format = "%s came back, but the command was not seen to exit 0 there; check that it did its work"
		r.result.addCaveat(status.CaveatCommandUnconfirmed, format, plaintext.Named("node", nodes))
	}
}

// lookLast is only for the report, so it gets little time.
func (r *rollRun) lookLast(succeeded bool) {
	state := r.roll.State
	summary := r.result.Run
	summary.Cordoned = state.OutNames()
	if !succeeded {
		return
	}
	ctx, cancel := context.WithTimeout(r.untimed, 10*time.Second)
	defer cancel()
	now, err := r.readForRoll(ctx, true)
	if err != nil {
		r.Log.Warn().Msgf("could not read how the roll has left the cluster: %v", err)
		return
	}
	for i, row := range summary.Workloads {
		summary.Workloads[i].After = len(model.Healthy(now.PodsOf(row.Ref)))
	}
	var joined []string
	rolled := state.Nodes()
	for _, node := range now.Nodes {
		switch isRolled := slices.Contains(rolled, node.Name); {
		case isRolled && node.Spec.Unschedulable:
			summary.Cordoned = append(summary.Cordoned, node.Name)
		case !isRolled && r.Targets.Includes(node):
			joined = append(joined, node.Name)
		}
	}
	if len(joined) > 0 {
		r.result.addCaveat(status.CaveatNodesAdded, "not rolled: %s, which joined the targets meanwhile", plaintext.Named("node", joined))
	}
	if r.options.Observe && r.cluster != nil {
		r.result.Layout.Observe(r.cluster.Snap, now, r.result.Nodes)
	}
}
