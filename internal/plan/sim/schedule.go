package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/plan/sim/replace"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// schedulePods binds the pending pods that fit, highest priority first, and reports whether fewer are pending.
func (s *sim) schedulePods() bool {
	place.Shuffle(s.Strategy, s.pending)
	slices.SortStableFunc(s.pending, func(a, b *Replacement) int {
		return cmp.Compare(b.Pod.Spec.PriorityValue(), a.Pod.Spec.PriorityValue())
	})
	before := len(s.pending)
	s.pending = slices.DeleteFunc(s.pending, func(r *Replacement) bool {
		if s.cluster.Removed(r.Pod) || s.stopped() {
			return true
		}
		if s.ComesLate != nil && !r.preexisting && s.ComesLate(r.Pod) {
			return false
		}
		strategy := s.Strategy
		strategy.RanOn = s.ranOn(r)
		choice := s.cluster.Choose(r.Pod, strategy)
		if choice.Node == "" {
			return false
		}
		if choice.Risk != "" && !r.preexisting {
			s.result.Risks[r.Pod.Workload] = choice.Risk
		}
		if choice.HasAlternatives {
			s.result.HadChoice = true
		}
		s.preempt(choice.Victims, r.Pod)
		s.bind(r, choice.Node)
		return true
	})
	return len(s.pending) < before
}

func (s *sim) preempt(victims []*snapshot.Pod, by *snapshot.Pod) {
	for _, victim := range victims {
		if s.cluster.Removed(victim) {
			continue
		}
		s.noteLost(victim)
		s.remove(victim)
		if r := s.createdPods[victim]; r != nil {
			delete(s.result.Destinations, r.Original)
			next := s.requestPodLike(r.Original)
			next.preexisting = r.preexisting
			if s.successors[r.Original] == r {
				s.successors[r.Original] = next
			}
			continue
		}
		s.result.Preempted[victim] = by
		s.replaceIfWanted(victim)
	}
}

func (s *sim) bind(r *Replacement, node string) {
	r.OnTarget = s.Targets[node]
	if !r.Pod.Owner.IsDaemon() && (r.OnTarget || s.cluster.MayReturn(r.Pod)) {
		s.result.Returned = append(s.result.Returned, r)
	}
	if r.preexisting && (s.round > 0 || s.Snap.Node(node) == nil) {
		// An eviction or a new node made it fit, so that is what it was waiting for.
		// A pending pod that fits from the start waits for something else.
		r.willStart = s.waitingPodsStart || replace.WillStart(s.Snap, r.Original)
	}
	if r.willStart {
		r.Pod.Unschedulable = false
	}
	if !r.preexisting && s.cluster.Removed(r.Original) {
		s.result.Destinations[r.Original] = node
	}
	s.cluster.Bind(r.Pod, node)
	s.starting = append(s.starting, r)
}

// startPods turns Ready the bound pods that can start, and reports whether fewer are starting.
func (s *sim) startPods() bool {
	before := len(s.starting)
	s.starting = slices.DeleteFunc(s.starting, func(r *Replacement) bool {
		switch {
		case s.cluster.Removed(r.Pod):
			return true
		case !r.created:
			return false
		case !r.willStart:
			r.Why = "no pod of its workload is Ready now, so a new one is not expected to be"
			return false
		}
		if s.cannotStart(r) {
			return false
		}
		r.Why = s.cluster.AttachConflict(r.Pod)
		if r.Why != "" {
			return false
		}
		s.setReady(r.Pod)
		return true
	})
	return len(s.starting) < before
}

// ranOn is the node on which a replacement's original was Ready, or nil.
func (s *sim) ranOn(r *Replacement) *corev1.Node {
	if !r.Original.Ready {
		return nil
	}
	return s.Snap.Node(r.Original.Node)
}

// cannotStart reports whether a pod will never run on its node. If so, it records why in the replacement.
func (s *sim) cannotStart(r *Replacement) bool {
	r.Why = s.cluster.CannotRun(r.Pod, r.Pod.Node, s.ranOn(r))
	if missing := replace.MissingNeeds(s.Snap, r.Original); len(missing) > 0 {
		r.Cause = missing[0]
		r.Why = "it needs " + missing[0].String() + ", which does not exist"
	}
	if r.Why != "" {
		r.Rule = finding.CannotStart
	}
	return r.Why != ""
}

func (s *sim) setReady(pod *snapshot.Pod) {
	s.cluster.Change(pod, func() {
		pod.Phase = corev1.PodRunning
		pod.Ready = true
	})
	s.countReady(pod, 1)
}
