package engine

import (
	"context"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/source"
	"github.com/drainguard/drainguard/internal/status"
	"github.com/drainguard/drainguard/internal/undo"
)

// holding is the part of a run that makes fixes, and keeps them right as the cluster changes.
type holding struct {
	*planning
	WriteOptions
	holder *undo.Holder
	// cache follows the cluster while the run waits, and read lists it afresh.
	cache *source.Cache
	read  func(context.Context) (*snapshot.Snapshot, error)

	// consented is set once changes beyond cordon and evict may be made.
	consented bool
	// applied is the last action taken on each object.
	applied map[snapshot.Ref]fix.Action
	// declined are the objects to which the user refused a change in mid-run.
	declined map[snapshot.Ref]bool
	// unmade are the changes that the last fresh plan in mid-run called for, if they could not be made.
	unmade []fix.Change
	// command is Fix's, if it has one.
	command func(context.Context) error
}

// newHolding takes the name by which the records say what made them.
func (c *call) newHolding(name string, planOptions PlanOptions, writeOptions WriteOptions) *holding {
	c.result.Run = &status.Run{Phase: status.NotStarted}
	h := &holding{
		planning:     c.newPlanning(planOptions),
		WriteOptions: writeOptions,
		read:         c.source().Snapshot,
		applied:      map[snapshot.Ref]fix.Action{},
		declined:     map[snapshot.Ref]bool{},
	}
	h.holder = c.newHolder(name, writeOptions, h.nodeInUse)
	h.drain.RunID = h.holder.ID
	return h
}

func (c *call) newHolder(name string, options WriteOptions, inUse func(context.Context, string) (bool, error)) *undo.Holder {
	return undo.New(c.client, undo.Options{
		ID:         options.RunID,
		Namespace:  c.StateNamespace,
		Command:    name,
		By:         options.By,
		InUse:      inUse,
		RenewEvery: ptr.Deref(options.RenewEvery, record.DefaultRenewal),
		Clock:      c.Clock,
		Log:        c.Log,
	})
}

func (h *holding) nodeInUse(ctx context.Context, node string) (bool, error) {
	if h.chosen.Plan == nil {
		// A roll that is being resumed has no plan yet, and no other run drops the record of a roll's node.
		return true, nil
	}
	drain := evict.Drain{Client: h.client, Clock: h.Clock, Plan: h.chosen.Plan}
	pods, err := drain.PodsToMove(ctx, []string{node})
	return len(pods) > 0, err
}

// hold makes edits, and notes the changes that they stand for.
func (h *holding) hold(ctx context.Context, edits []fix.Edit, changes []fix.Change) error {
	if err := h.holder.Apply(ctx, edits); err != nil {
		return err
	}
	for _, change := range changes {
		h.applied[change.Object] = change.Action
		h.policy.CreationsFenced = h.policy.CreationsFenced || change.Refuses != nil
		if _, known := h.policy.Reverted[change.Object]; !known {
			h.policy.Reverted[change.Object] = 0
		}
	}
	return nil
}

func (h *holding) hasChanged(object snapshot.Ref) bool {
	_, changed := h.applied[object]
	return changed
}

// refreshScope says which stale PDBs to refresh.
type refreshScope int

const (
	// onlyAfterOverlap covers those whose overlap a fix has just ended.
	onlyAfterOverlap refreshScope = iota
	// anyWithConsent also covers the others, if the run may make changes.
	anyWithConsent
)

// refreshStale wakes the disruption controller for each PDB that allows nothing only because
// its status is stale. A failure is only logged: the drain then waits, and says on what.
func (h *holding) refreshStale(ctx context.Context, after *model.Cluster, scope refreshScope) {
	coversAll := scope == anyWithConsent && h.consented
	stale := map[*budget.Budget]*snapshot.Pod{}
	for _, node := range h.drain.Targets {
		for _, pod := range after.Snap.PodsOn(node) {
			over := after.Budgets.Over(pod.LabelSet)
			if len(over) == 1 && pod.Healthy() && (coversAll || after.WasOverlapped(pod)) && h.isStale(after, over[0]) {
				stale[over[0]] = pod
			}
		}
	}
	_ = kube.Each(ctx, slices.Collect(maps.Keys(stale)), func(ctx context.Context, b *budget.Budget) error {
		if err := h.holder.Refresh(ctx, b.Ref, stale[b]); err != nil {
			const format = "%s has a stale status, and could not be refreshed: %v"
			h.Log.Warn().Func(undo.LogField(b.Ref)).Msgf(format, b.Ref, kube.WithoutURL(err))
		}
		return nil
	})
}

// isStale leaves out the PDBs that this run has changed, as the controller recomputes those anyway.
func (h *holding) isStale(after *model.Cluster, b *budget.Budget) bool {
	stored, _ := b.Stored()
	if stored.Allowed > 0 || h.hasChanged(b.Ref) {
		return false
	}
	return after.Budgets.Computed(b).Allowed > len(after.Budgets.CountedOut(b))
}
