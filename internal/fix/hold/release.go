package hold

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Ending says what a run does with its holds as it ends.
type Ending struct {
	// Fixes and Cordons are each Restored or Kept; Cordons may also be Dropped.
	Fixes, Cordons record.Status
}

// Release ends the run. The last holder of an object puts it back.
func (h *Holder) Release(ctx context.Context, ending Ending) []record.Result {
	u := &undo{Holder: h, results: map[snapshot.Ref]record.Result{}, leaves: func(hold record.Hold) bool { return hold.Run == h.ID }}
	var restore, stay []snapshot.Ref
	fate := func(ref snapshot.Ref) record.Status {
		if ref.Kind == snapshot.KindNode {
			return ending.Cordons
		} else if h.adopted[ref] {
			return record.Restored
		}
		return ending.Fixes
	}
	for _, ref := range h.Held() {
		if fate(ref) == record.Restored {
			restore = append(restore, ref)
		} else {
			stay = append(stay, ref)
		}
	}
	if len(restore) > 0 {
		u.findDeadPeers(ctx)
	}
	// Undoing goes first: were the run killed between the two, a restore would still find its cordons.
	u.restore(ctx, restore)
	u.each(ctx, stay, func(ctx context.Context, ref snapshot.Ref) error { return u.leaveInPlace(ctx, ref, fate(ref)) })
	return u.finish(ctx)
}

// Restore undoes what one run left, or with an empty ID what all did. It spares runs that are alive.
func (h *Holder) Restore(ctx context.Context, state record.State, run string) ([]record.Result, error) {
	records := RecordsOf(state, run)
	runs := slices.AppendSeq(holdersOf(records...), maps.Keys(state.Runs))
	if err := h.findDead(ctx, runs); err != nil {
		return nil, err
	}
	u := &undo{Holder: h, results: map[snapshot.Ref]record.Result{}, leaves: func(hold record.Hold) bool {
		return hold.Run == h.ID || ((run == "" || hold.Run == run) && (hold.Kept || h.isDead(hold.Run)))
	}}
	var refs []snapshot.Ref
	for _, r := range records {
		refs = append(refs, r.Object)
	}
	if len(refs) > 0 {
		if err := h.begin(ctx); err != nil {
			// Uncordoning needs no record, and may be what brings back the webhook that refuses ours.
			h.Log.Warn().Msgf("restoring without a heartbeat: %v", err)
			h.SetPatience(h.patience)
		}
	}
	u.restore(ctx, refs)
	if err := h.buryDead(ctx, state); err != nil {
		h.Log.Warn().Msg(err.Error())
	}
	return u.finish(ctx), nil
}

// RecordsOf lists one run's records, or with an empty ID all of them.
func RecordsOf(state record.State, run string) []*record.Record {
	return slices.DeleteFunc(slices.Clone(state.Records), func(r *record.Record) bool { return run != "" && !r.HeldBy(run) })
}

// undo is one pass over some records.
type undo struct {
	*Holder
	leaves  func(record.Hold) bool
	outcome sync.Mutex
	results map[snapshot.Ref]record.Result
}

// findDeadPeers keeps a run that died while sharing a hold from keeping it for ever.
func (u *undo) findDeadPeers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, kube.Patience)
	defer cancel()
	state, err := u.State(ctx)
	if err == nil {
		err = cmp.Or(u.findDead(ctx, holdersOf(RecordsOf(state, u.ID)...)), u.buryDead(ctx, state))
	}
	if err != nil {
		u.Log.Debug().Err(err).Msg("could not look for dead runs")
	}
}

func (u *undo) set(r *record.Record, status record.Status, detail string) {
	u.outcome.Lock()
	defer u.outcome.Unlock()
	result := record.Result{Object: r.Object, Change: u.results[r.Object].Change, Status: status, Detail: detail}
	if r.Fields != nil || r.Deleted {
		result.Change = r.Summary()
	}
	for _, hold := range r.Holds {
		if status == record.Shared {
			result.Runs = append(result.Runs, hold.Run)
		}
	}
	u.results[r.Object] = result
}

func (u *undo) status(ref snapshot.Ref) record.Status {
	u.outcome.Lock()
	defer u.outcome.Unlock()
	return u.results[ref].Status
}

// each takes one step for every object. A failure is that object's alone.
func (u *undo) each(ctx context.Context, refs []snapshot.Ref, step func(context.Context, snapshot.Ref) error) {
	// The error would stop the others, so it goes into the results instead.
	_ = kube.Each(context.WithoutCancel(ctx), refs, func(_ context.Context, ref snapshot.Ref) error {
		if err := u.try(ctx, func(ctx context.Context) error { return step(ctx, ref) }); err != nil {
			detail := err.Error()
			if kube.WebhookDown(err) {
				detail += "; bring that webhook's backend up, then restore again"
			}
			u.set(&record.Record{Object: ref}, record.Failed, detail)
		}
		return nil
	})
}

func (u *undo) finish(ctx context.Context) []record.Result {
	if err := u.end(ctx); err != nil {
		u.Log.Debug().Err(err).Msg("could not remove the heartbeat; it lapses by itself")
	}
	return slices.SortedFunc(maps.Values(u.results), func(a, b record.Result) int { return a.Object.Compare(b.Object) })
}

func (u *undo) leaveInPlace(ctx context.Context, ref snapshot.Ref, fate record.Status) error {
	s, err := u.load(ctx, ref)
	if err != nil {
		return err
	}
	if s == nil || !s.HeldBy(u.ID) || s.Restoring {
		return u.noteIfLost(ctx, ref, s)
	}
	u.set(s.Record, fate, "")
	if fate == record.Kept {
		s.Holds[slices.IndexFunc(s.Holds, u.leaves)].Kept = true
		return u.save(ctx, s)
	}
	// The node is empty and may be destroyed, so no other run's failure may uncordon it.
	if s.Holds = slices.DeleteFunc(s.Holds, func(hold record.Hold) bool { return !hold.Kept }); len(s.Holds) > 0 {
		return u.save(ctx, s)
	}
	return u.discard(ctx, s)
}

// noteIfLost looks at a change that another run has taken from this one. A
// cordon still stands if that run drained the same node, and dropped the record.
func (u *undo) noteIfLost(ctx context.Context, ref snapshot.Ref, s *stored) error {
	lost := &record.Record{Object: ref}
	if ref.Kind == snapshot.KindNode && (s == nil || !s.Restoring) {
		if node, err := u.fetch(ctx, lost); node == nil || record.Get(node.Object, record.FieldUnschedulable) == true {
			return err
		}
	}
	u.set(lost, record.Lost, "")
	return nil
}
