package sim

import (
	"slices"

	"github.com/drainguard/drainguard/internal/plan/admission"
	"github.com/drainguard/drainguard/internal/plan/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// surge is a workload whose pods leave by a scale-down, once as many extra ones are Ready.
type surge struct {
	workload snapshot.Ref
	// waiting are its pods on the targets. The first of them each have one of the extras.
	waiting []*order.Item
	extras  []*Replacement
}

func (s *sim) addToSurge(item *order.Item) {
	workload := item.Pod.Workload
	if s.surging[workload] == nil {
		s.surging[workload] = &surge{workload: workload}
		s.surges = append(s.surges, s.surging[workload])
	}
	s.surging[workload].waiting = append(s.surging[workload].waiting, item)
}

// surgeRound retires the pods whose extras are Ready, and asks for the next extras.
func (s *sim) surgeRound(tier order.Tier) {
	s.surges = slices.DeleteFunc(s.surges, func(w *surge) bool {
		if slices.ContainsFunc(w.extras, s.holdsUpSurge) {
			return false
		}
		for i, extra := range w.extras {
			s.retire(w.waiting[i], extra)
		}
		w.waiting = w.waiting[len(w.extras):]
		w.extras = nil
		for _, item := range w.waiting[:min(len(w.waiting), s.SurgeFirst[w.workload])] {
			if item.Tier <= tier {
				w.extras = append(w.extras, s.requestPodLike(item.Pod))
			}
		}
		return len(w.waiting) == 0
	})
}

func (s *sim) holdsUpSurge(extra *Replacement) bool {
	return !extra.Pod.Ready || s.cluster.Removed(extra.Pod) || s.refusal(admission.DeletePod(extra.Original.LabelSet)) != nil
}

func (s *sim) retire(item *order.Item, extra *Replacement) {
	s.replaced[item.Pod] = true
	s.result.Destinations[item.Pod] = extra.Pod.Node
	s.evict(item)
}

// abandonSurges leaves to eviction the workloads whose extra pods do not run, and reports whether there were any.
func (s *sim) abandonSurges() bool {
	before := len(s.surges)
	s.surges = slices.DeleteFunc(s.surges, func(w *surge) bool {
		i := slices.IndexFunc(w.extras, s.holdsUpSurge)
		if i < 0 {
			return false
		}
		s.result.CannotSurge[w.workload] = w.extras[i].Why
		for _, extra := range w.extras {
			if extra.created && !s.cluster.Removed(extra.Pod) {
				s.remove(extra.Pod)
			}
		}
		isExtra := func(r *Replacement) bool { return slices.Contains(w.extras, r) }
		s.toCreate = slices.DeleteFunc(s.toCreate, isExtra)
		s.pending = slices.DeleteFunc(s.pending, isExtra)
		s.starting = slices.DeleteFunc(s.starting, isExtra)
		delete(s.surging, w.workload)
		return true
	})
	return len(s.surges) < before
}
