package hold

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// acquire writes the record for an edit, or joins the one that exists. It
// returns no record where there is nothing to change and nothing to join, as
// for a node that someone else has cordoned.
func (h *Holder) acquire(ctx context.Context, edit fix.Edit) (*stored, *unstructured.Unstructured, error) {
	// The object is read first: if another run has changed it, that run's record is already there.
	object, err := h.fetch(ctx, blank(edit))
	if err != nil {
		return nil, nil, err
	}
	if object != nil && edit.UID != "" && edit.UID != object.GetUID() {
		// It was made anew since the plan, perhaps by someone else. The next plan decides.
		return nil, nil, nil
	}
	s, err := h.load(ctx, edit.Object)
	if err != nil {
		return nil, nil, err
	}
	if s == nil {
		if object == nil || (!edit.Delete && len(differing(object, edit.Fields)) == 0) {
			return nil, nil, nil
		}
		s = &stored{Record: blank(edit)}
	}
	if err := h.awaitRestorer(ctx, s.Record); err != nil {
		return nil, nil, err
	}
	before, _ := s.ConfigMap()
	if object != nil {
		if err := note(s.Record, object, edit); err != nil {
			return nil, nil, err
		}
	}
	if len(s.Fields) == 0 && !s.Deleted {
		return nil, nil, nil
	}
	// A fence goes up for an object that is gone too, as its maker may bring it back.
	s.Fenced = s.Fenced || edit.Fence
	h.addHold(s.Record)
	s.Holds, s.Restoring = slices.DeleteFunc(s.Holds, h.lapsed), false
	after, err := s.ConfigMap()
	if err != nil {
		return nil, nil, err
	}
	if s.version == "" || !record.Same(before, after) {
		if _, err := record.Decode(after); err != nil {
			return nil, nil, fmt.Errorf("it has changed since the plan in a way that could not be undone (%w); run again", errors.Unwrap(err))
		}
		if err := h.save(ctx, s); err != nil {
			return nil, nil, err
		}
	}
	return s, object, nil
}

// awaitRestorer keeps a run from joining a record that a live run is undoing.
func (h *Holder) awaitRestorer(ctx context.Context, r *record.Record) error {
	if !r.Restoring {
		return nil
	}
	if err := h.findDead(ctx, holdersOf(r)); err != nil {
		return err
	}
	if slices.ContainsFunc(holdersOf(r), func(run string) bool { return run != h.ID && !h.isDead(run) }) {
		return fmt.Errorf("%w: another run is restoring it", kube.ErrAgain)
	}
	return nil
}

// note adds an edit to a record, with the values to go back to.
func note(r *record.Record, object *unstructured.Unstructured, edit fix.Edit) (err error) {
	if !edit.Delete && len(edit.Fields) == 0 {
		return nil
	}
	if r.UID != object.GetUID() || r.Fields == nil {
		// What was recorded of an earlier object of this name no longer applies.
		r.UID, r.Fields, r.Deleted = object.GetUID(), map[string]record.Change{}, false
	}
	for field, value := range differing(object, edit.Fields) {
		change, current := r.Fields[field], record.Get(object.Object, field)
		if !change.Ours(current) {
			change.Original = current
		}
		if !change.Ours(value) {
			change.Applied = append(change.Applied, value)
		}
		r.Fields[field] = change
	}
	r.Deleted = r.Deleted || edit.Delete
	if r.Object.Kind == snapshot.KindBudget {
		r.Budget, err = originalBudget(r, object)
	}
	return err
}

// Join shares the holds that this run's plan relies on, and takes over those
// of dead runs that it can undo.
func (h *Holder) Join(ctx context.Context, state record.State, reliesOn, canUndo func(*record.Record) bool) error {
	runs := holdersOf(state.Records...)
	for id := range state.Runs {
		runs = append(runs, id)
	}
	if len(state.Records)+len(runs) == 0 {
		return nil
	}
	if err := h.findDead(ctx, runs); err != nil {
		return fmt.Errorf("look for dead runs: %w", err)
	}
	var joins []fix.Edit
	for _, r := range state.Records {
		abandoned := slices.ContainsFunc(r.Holds, h.lapsed)
		if needed := reliesOn(r); !r.HeldBy(h.ID) && canUndo(r) && (needed || (abandoned && r.Object.Kind != snapshot.KindNode)) {
			h.setAdopted(r.Object, !needed)
			joins = append(joins, fix.Edit{Object: r.Object, APIVersion: r.APIVersion})
		}
	}
	if err := h.begin(ctx); err != nil {
		return err
	}
	err := h.eachEdit(ctx, joins, func(ctx context.Context, edit fix.Edit) error {
		_, _, err := h.acquire(ctx, edit)
		return err
	})
	if err != nil {
		return err
	}
	return h.buryDead(ctx, state)
}

func (h *Holder) buryDead(ctx context.Context, state record.State) error {
	for id := range state.Runs {
		if h.isDead(id) {
			if err := h.bury(ctx, id); err != nil {
				return fmt.Errorf("remove the heartbeat of dead run %s: %w", id, err)
			}
		}
	}
	return nil
}
