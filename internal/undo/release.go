package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Ending says what a run does with its holds as it ends.
type Ending struct {
	// Fixes is Restored or Kept.
	Fixes record.Status
	// Cordons is Restored, Kept or Dropped.
	Cordons record.Status
	// KeptNodes stay as they are, whatever Cordons says.
	KeptNodes []string
}

// Release ends the run. The last holder of an object puts it back.
func (h *Holder) Release(ctx context.Context, ending Ending) []record.Result {
	p := h.newPass(func(hold record.Hold) bool { return hold.Run == h.ID })
	p.releaseHandovers(ctx)
	var restore, stay []snapshot.Ref
	for _, ref := range h.Held() {
		if h.statusAfter(ending, ref) == record.Restored {
			restore = append(restore, ref)
		} else {
			stay = append(stay, ref)
		}
	}
	if len(restore) > 0 {
		h.FindDeadPeers(ctx)
	}
	// Undoing goes first: were the run killed between the two, a restore would still find its cordons.
	p.restore(ctx, restore)
	p.each(ctx, stay, func(ctx context.Context, ref snapshot.Ref) error {
		return p.leaveInPlace(ctx, ref, h.statusAfter(ending, ref))
	})
	p.endHeartbeat(ctx)
	p.confirmKept(ctx)
	maps.Copy(p.results, h.returned)
	return p.sortedResults()
}

// confirmKept writes again the records of kept changes that were deleted as the run ended.
// Once it has ended, they are all that a restore has.
func (p *pass) confirmKept(ctx context.Context) {
	const maxRounds = 3
	for range maxRounds {
		kept := map[snapshot.Ref]bool{}
		for _, result := range p.sortedResults() {
			if result.Status == record.Kept {
				kept[result.Object] = true
			}
		}
		if len(kept) == 0 {
			return
		}
		state, err := p.State(ctx)
		if err != nil {
			p.Log.Warn().Msgf("could not confirm that the kept changes still have their records: %v", err)
			return
		}
		for _, r := range state.Records {
			delete(kept, r.Object)
		}
		if len(kept) == 0 {
			return
		}
		p.each(ctx, slices.Collect(maps.Keys(kept)), func(ctx context.Context, ref snapshot.Ref) error {
			return p.leaveInPlace(ctx, ref, record.Kept)
		})
	}
}

func (h *Holder) statusAfter(ending Ending, ref snapshot.Ref) record.Status {
	switch {
	case ref.Kind == snapshot.KindNode && slices.Contains(ending.KeptNodes, ref.Name):
		return record.Kept
	case ref.Kind == snapshot.KindNode:
		return ending.Cordons
	case h.isAdopted(ref):
		return record.Restored
	}
	return ending.Fixes
}

// Restore undoes what one run left, or with an empty ID what all did. It spares runs that are alive.
func (h *Holder) Restore(ctx context.Context, state record.State, pods Handovers, run string) ([]record.Result, error) {
	h.distrustsLateRenewals = true
	records := RecordsOf(state, run)
	rolls := RollsOf(state, run)
	if err := h.findDead(ctx, slices.Concat(runsIn(state, records), pods.runs(), runsOf(rolls))); err != nil {
		return nil, fmt.Errorf("tell live runs from dead ones: %w", err)
	}
	p := h.newPass(func(hold record.Hold) bool {
		asked := run == "" || hold.Run == run
		ended := hold.Kept || h.isDead(hold.Run)
		return hold.Run == h.ID || (asked && ended)
	})
	if err := p.abandonRolls(ctx, rolls); err != nil {
		return nil, err
	}
	var refs []snapshot.Ref
	for _, r := range records {
		refs = append(refs, r.Object)
		h.heldOff[r.Object] = r.HeldOff()
		if len(p.otherHolds(r)) == 0 {
			h.remember(r)
		}
	}
	if len(refs) > 0 {
		if err := h.startHeartbeat(ctx); err != nil {
			// Uncordoning needs no record, and may be what brings back the webhook that refuses ours.
			h.Log.Warn().Msgf("restoring without a heartbeat: %v", err)
			h.retrier.reset()
		}
	}
	p.restoreHandovers(ctx, pods)
	p.restore(ctx, refs)
	if err := h.deleteDeadHeartbeats(ctx, state); err != nil {
		h.Log.Warn().Msg(err.Error())
	}
	p.endHeartbeat(ctx)
	return p.sortedResults(), nil
}

// RecordsOf lists one run's records, or with an empty ID all of them.
func RecordsOf(state record.State, run string) []*record.Record {
	return filter(state.Records, func(r *record.Record) bool { return run == "" || r.HeldBy(run) })
}

// FindDeadPeers keeps a run that died while sharing a record from holding it for ever.
func (h *Holder) FindDeadPeers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, kube.DefaultRetryTimeout)
	defer cancel()
	state, err := h.State(ctx)
	if err == nil {
		findErr := h.findDead(ctx, holdersOf(RecordsOf(state, h.ID)...))
		deleteErr := h.deleteDeadHeartbeats(ctx, state)
		err = cmp.Or(findErr, deleteErr)
	}
	if err != nil {
		h.Log.Debug().Err(err).Msg("could not look for dead runs")
	}
}

// leaveInPlace ends a hold without undoing its change.
func (p *pass) leaveInPlace(ctx context.Context, ref snapshot.Ref, status record.Status) error {
	s, err := p.loadOrRecall(ctx, ref)
	if err != nil {
		return err
	}
	if s == nil || s.recalled || !s.HeldBy(p.ID) || s.Restoring {
		if stands, err := p.stillStands(ctx, ref, s); !stands {
			if err == nil {
				p.set(&record.Record{Object: ref}, record.Lost, "")
			}
			return err
		}
		if s == nil || !s.recalled {
			return nil
		}
	}
	p.set(s.Record, status, "")
	if status == record.Kept {
		own := slices.IndexFunc(s.Holds, p.releases)
		// The next attempt at a roll has the same hold, which a restore then has to spare.
		s.Holds[own].Kept = !s.Holds[own].Resumable
		return p.save(ctx, s)
	}
	// The node is empty and may be destroyed, so no other run's failure may uncordon it.
	s.Holds = filter(s.Holds, record.Hold.Lasts)
	if !slices.ContainsFunc(s.Holds, func(hold record.Hold) bool { return hold.Kept }) {
		// Nor may a roll, which only has its own marks left to put back.
		delete(s.Fields, record.FieldUnschedulable)
		delete(s.Fields, record.FieldOutOfBalancers)
	}
	if len(s.Holds) > 0 && len(s.Fields) > 0 {
		return p.save(ctx, s)
	}
	if err := p.removeRollMarks(ctx, s.Record); err != nil {
		return err
	}
	return p.discard(ctx, s)
}

// stillStands looks at a change whose record has gone, or no longer has this run's hold. A cordon
// still stands if another run drained the same node, and a fix does if only its record was deleted.
func (p *pass) stillStands(ctx context.Context, ref snapshot.Ref, s *stored) (bool, error) {
	if ref.Kind == snapshot.KindNode && (s == nil || !s.Restoring) {
		node, err := p.fetch(ctx, &record.Record{Object: ref})
		return err == nil && (node == nil || record.Get(node.Object, record.FieldUnschedulable) == true), err
	}
	if s == nil || !s.recalled {
		return false, nil
	}
	object, err := p.fetch(ctx, s.Record)
	if object == nil {
		return err == nil, err
	}
	return len(s.OursIn(object)) > 0, nil
}
