package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/roll"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// newBatch prepares a drain with a result of its own, and the roll's holder.
func (r *rollRun) newBatch() *drainRun {
	options := r.options
	options.Observe = false
	options.Pacing.Soak = 0
	if options.Progress != nil {
		options.Progress = func(progress status.Progress) {
			progress.Roll = r.roll.Status()
			r.options.Progress(progress)
		}
	}
	c := &call{Config: r.Config, client: r.client, started: r.Clock.Now(), untimed: r.untimed, uidMatches: r.uidMatches}
	c.result.Context = r.result.Context
	batch := c.newDrain(record.CommandRoll, options)
	batch.holder = r.holder
	batch.drain.RunID = r.holder.ID
	batch.drain.DrainRules = r.drain.DrainRules
	return batch
}

// planBatch picks the next nodes on the cluster as it now is, and plans their drain as any other.
func (r *rollRun) planBatch(ctx context.Context) (roll.Batch, error) {
	batch := r.newBatch()
	snap, err := batch.load(ctx, r.source())
	if err != nil {
		return roll.Batch{}, err
	}
	left := r.nextBatches(true)
	left.Timeout = 0
	if slices.ContainsFunc(left.Targets, func(name string) bool { return snap.Node(name) == nil }) {
		return roll.Batch{}, errors.New("the nodes could not be read, or one has just gone; run it again")
	}
	search := fix.NewSearch(ctx, model.NewCluster(snap, r.Rules.GeneratedBy))
	picked, err := batch.chooseFixes(ctx, search, left, &batch.policy)
	if err != nil {
		return roll.Batch{}, err
	}
	batch.result.setPlan(picked)
	if batch.passes() {
		batch.Targets = picked.Plan.Selection
		batch.drain.Selection = picked.Plan.Selection
		batch.drain.Targets = picked.Plan.Targets
		if err := batch.makePlan(ctx, snap); err != nil {
			return roll.Batch{}, err
		}
	}
	if !batch.passes() {
		return roll.Batch{}, r.noteBlocked(batch.result)
	}
	r.result.Run.Blockers = nil
	staysShort := picked.Plan.Roll.Batches[0].StaysShort
	drain := func(ctx context.Context) error {
		defer r.addToResult(batch, len(staysShort) > 0)
		return r.drainBatch(ctx, batch)
	}
	return roll.Batch{Plan: batch.chosen.Plan, StaysShort: staysShort, Drain: drain}, nil
}

func (r *rollRun) noteBlocked(batch Result) error {
	blockers := finding.Filter(batch.Findings, finding.Finding.Blocks)
	r.result.Run.Blockers = blockers
	if errors.Is(batch.Err, ErrWarnings) {
		return fmt.Errorf("the next batch cannot start: %w", batch.Err)
	}
	isPermanent := func(f finding.Finding) bool { return rules.Of(f.Rule).Permanent || rules.Of(f.Rule).LosesVolume }
	return &roll.BlockedError{MayClear: !slices.ContainsFunc(blockers, isPermanent)}
}

func (r *rollRun) drainBatch(ctx context.Context, batch *drainRun) error {
	edits := batch.edits()
	if permitted, err := batch.checkPermissions(ctx, batch.permissions(edits)); !permitted {
		batch.result.Run.Blockers = finding.Filter(batch.result.Findings, finding.Finding.Blocks)
		return errors.Join(errors.New("the next batch cannot start"), err)
	}
	if err := r.approveBatch(ctx, batch); err != nil {
		return err
	}
	r.holder.SetRetryTimeout(kube.DefaultRetryTimeout)
	if err := batch.apply(ctx, edits); err != nil {
		return err
	}
	// A pod that waits for its node would keep the drain from ever ending.
	batch.Pacing.WaitReady = batch.Pacing.WaitReady && !slices.ContainsFunc(batch.chosen.Plan.Table.Rows, (*model.Availability).Short)
	if err := batch.evict(ctx); err != nil {
		return err
	}
	if !r.options.KeepFixes {
		r.returnWhere(ctx, func(ref snapshot.Ref) bool { return ref.Kind != snapshot.KindNode })
	}
	if err := batch.leaveBalancers(ctx, ctx); err != nil {
		return err
	}
	return batch.checkLast()
}

// approveBatch asks again for what the plan of the whole roll did not show.
func (r *rollRun) approveBatch(ctx context.Context, batch *drainRun) error {
	if r.accepted != nil {
		if err := r.accepted.checkLosses(r.result.Findings, batch.result.Findings); err != nil {
			return err
		}
	}
	changes := batch.chosen.Changes
	if len(changes) > 0 && (!r.consented || len(fix.NewRisks(changes, r.result.Changes)) > 0) {
		shown := Result{Result: status.Result{Context: r.result.Context, Changes: changes}}
		if r.approve(ctx, Proposal{Result: shown, Changes: len(changes), Late: true}) != nil {
			return fmt.Errorf("the next batch needs a change to %s that the plan did not show, and no consent was given", changes[0].Object)
		}
		r.consented = true
	}
	batch.consented = r.consented
	return nil
}

// returnWhere puts back some of what the roll holds. What fails is still held, and is tried again at the end.
func (r *rollRun) returnWhere(ctx context.Context, ends func(snapshot.Ref) bool) {
	refs := slices.DeleteFunc(r.holder.Held(), func(ref snapshot.Ref) bool { return !ends(ref) })
	for _, result := range r.holder.Return(ctx, refs...) {
		if err := result.Err(); err != nil {
			r.Log.Warn().Msgf("could not yet %v", err)
		}
	}
}

func (r *rollRun) returnAllButOutNodes(ctx context.Context) {
	out := r.roll.State.OutNames()
	r.returnWhere(ctx, func(ref snapshot.Ref) bool { return ref.Kind != snapshot.KindNode || !slices.Contains(out, ref.Name) })
}

func (r *rollRun) addToResult(batch *drainRun, staysShort bool) {
	whole, part := r.result.Run, batch.result.Run
	r.mayHaveEvicted = r.mayHaveEvicted || batch.mayHaveEvicted
	r.result.Changes = fix.Distinct(append(r.result.Changes, batch.result.Changes...))
	whole.Evicted += part.Evicted
	whole.Evictions = append(whole.Evictions, part.Evictions...)
	whole.Unconfirmed = append(whole.Unconfirmed, part.Unconfirmed...)
	whole.Kept = append(whole.Kept, part.Kept...)
	whole.Remaining = part.Remaining
	whole.Blockers = part.Blockers
	whole.Waits = part.Waits
	for _, caveat := range part.Caveats {
		isShortage := caveat.Reason == status.CaveatWorkloadDown || caveat.Reason == status.CaveatWorkloadShort
		endsWithBatch := (isShortage && !staysShort) || (caveat.Reason == status.CaveatVolumeStranded && r.Returning)
		if !endsWithBatch && !slices.Contains(whole.Caveats, caveat) {
			whole.Caveats = append(whole.Caveats, caveat)
		}
	}
	rows := map[snapshot.Ref]model.Availability{}
	for _, row := range slices.Concat(whole.Workloads, part.Workloads) {
		if first, seen := rows[row.Ref]; seen {
			first.Lowest = min(first.Lowest, row.Lowest)
			first.After = row.After
			row = first
		}
		rows[row.Ref] = row
	}
	whole.Workloads = slices.SortedFunc(maps.Values(rows), func(a, b model.Availability) int { return a.Compare(b.Ref) })
}
