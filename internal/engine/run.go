package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
	"github.com/drainguard/drainguard/internal/undo"
)

// run is a call of Drain, Teardown or Fix. All three take the steps in execute.
type run struct {
	*holding
	// work is what happens while the changes are held.
	work func(context.Context) error
	// onSuccess and onFailure are what becomes of the holds after the work.
	onSuccess undo.Ending
	onFailure undo.Ending
	// ranCommand is set once Fix's command has been started.
	ranCommand bool
	// outlastsTimeout is set if the work may take as long as it likes.
	outlastsTimeout bool

	mayHaveEvicted bool
	mayHaveDeleted bool
	sawLeftovers   bool
	// recheck, if set, reads the targets once more, and names those that are no longer cordoned.
	recheck func(context.Context) (reopened []string, err error)
	// failedWhileAnswered is set if the server still answered when the work failed.
	failedWhileAnswered bool
}

func (c *call) newRun(name string, planOptions PlanOptions, writeOptions WriteOptions) *run {
	return &run{holding: c.newHolding(name, planOptions, writeOptions), onFailure: restoreAll}
}

// execute takes a run from its first read to its undo. prepare, if set, sees the cluster before it is planned.
func (r *run) execute(ctx context.Context, prepare func(*snapshot.Snapshot) error) error {
	if r.offline() && !r.NoCluster {
		return errNeedsCluster
	}
	r.checksAccess = r.DryRun == DryRunAccess
	snap, err := r.loadTargets(ctx)
	if err != nil {
		return err
	}
	if r.result.NothingToDo != "" {
		return r.runCommandAnyway()
	}
	if snap == nil {
		return nil
	}
	if prepare != nil {
		if err := prepare(snap); err != nil {
			return err
		}
	}
	if err := r.makePlan(ctx, snap); err != nil {
		return err
	}
	if r.checksAccess {
		return r.checkAccess(ctx, snap)
	}
	if !r.passes() {
		return r.findWayOut(ctx)
	}

	edits := r.edits()
	if permitted, err := r.checkPermissions(ctx, r.permissions(edits)); !permitted {
		return err
	}
	if r.DryRun != NoDryRun {
		return r.endDryRun(ctx, edits)
	}
	if err := r.seekApproval(ctx); err != nil {
		return err
	}
	if err := r.holder.DryRunSample(ctx, edits); err != nil {
		return fmt.Errorf("%w. Nothing was changed", err)
	}

	// From here on the run may have written, so every path leads through finish.
	r.result.Run.ID = r.holder.ID
	r.holder.Nodes = r.drain.Targets
	err = r.apply(ctx, edits)
	if err == nil {
		err = r.work(ctx)
	}
	r.finish(ctx, err)
	return nil
}

// edits lists the fixes of the first plan, and the cordons. After a release, the cordons come later.
func (r *run) edits() []fix.Edit {
	edits := fix.Edits(r.chosen.Changes)
	if r.drain.Mode.DrainguardEvicts() && !r.drain.Release.Any() {
		edits = append(edits, undo.Cordons(r.drain.Targets...)...)
	}
	return edits
}

func (r *run) endDryRun(ctx context.Context, edits []fix.Edit) error {
	if r.DryRun == DryRunServer {
		if err := r.holder.DryRun(ctx, edits); err != nil {
			return err
		}
		if err := r.dryRunHandovers(ctx); err != nil {
			return err
		}
	}
	if r.leavesPools {
		if safe, err := r.gateOnBareApply(ctx, r.cluster.Snap, true); !safe {
			return err
		}
	}
	r.result.Run.Phase = status.DryRun
	r.result.addCaveat(status.CaveatDryRun, "this was a dry run (%s)", option.DryRun)
	return nil
}

// seekApproval shows the plan, then asks if anything beyond cordon and evict may happen.
func (r *run) seekApproval(ctx context.Context) error {
	if r.Planned != nil {
		if err := r.Planned(r.result); err != nil {
			return err
		}
	}
	switch {
	case r.accepted != nil && r.accepted.covers(r.result.Result):
		r.consented = len(r.accepted.shown.Changes) > 0
		return nil
	case r.accepted != nil:
		r.Log.Warn().Msg("the cluster has changed, and the plan now has a node, a change or a warning that the offer did not show")
	case r.drain.Mode == mode.Drain && len(r.chosen.Changes) == 0:
		// A drain with no fix does what kubectl drain does, which does not ask either.
		r.consented = r.Approved
		return nil
	}
	proposal := Proposal{Result: r.result, Changes: len(r.chosen.Changes)}
	if r.drain.Mode.DrainguardEvicts() {
		proposal.Nodes = len(r.drain.Targets)
	}
	if err := r.approve(ctx, proposal); err != nil {
		return err
	}
	// A yes to a drain with no change is none to the changes that it may need later.
	r.consented = r.accepted == nil || len(r.chosen.Changes) > 0
	return nil
}

func (o WriteOptions) approve(ctx context.Context, proposal Proposal) error {
	switch {
	case o.Approved:
		return nil
	case o.Approve == nil:
		return errors.New("the changes need approval, and nobody was there to ask. Nothing was changed")
	}
	return o.Approve(ctx, proposal)
}

// apply joins the holds of other runs that this one needs, then makes its own changes.
func (r *run) apply(ctx context.Context, edits []fix.Edit) error {
	if err := r.join(ctx, r.cluster); err != nil {
		return err
	}
	if err := r.adoptHandovers(ctx); err != nil {
		return err
	}
	if err := r.hold(ctx, edits, r.chosen.Changes); err != nil {
		return err
	}
	r.refreshStale(ctx, r.chosen.Plan.Cluster, onlyAfterOverlap)
	return nil
}

// untilAbandoned returns a context for what must happen even after the call is cancelled or has timed out.
func (r *run) untilAbandoned() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(r.untimed))
	go func() {
		select {
		case <-r.Abandon:
			cancel(errors.New("stopped by a second signal"))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
