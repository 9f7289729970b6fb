package sim

import (
	"slices"

	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// handovers follow the pods that leave their ReplicaSets, and stay until their successors are Ready.
type handovers struct {
	// successors has each pod that was handed over. Its successor is nil if that was Ready before the drain.
	successors map[*snapshot.Pod]*Replacement
	// out has those that have yet to go. outOf counts them by workload, and outUnder by PDB.
	out      map[*snapshot.Pod]bool
	outOf    map[snapshot.Ref]int
	outUnder map[*budget.Budget]int
}

func newHandovers() handovers {
	return handovers{
		successors: map[*snapshot.Pod]*Replacement{},
		out:        map[*snapshot.Pod]bool{},
		outOf:      map[snapshot.Ref]int{},
		outUnder:   map[*budget.Budget]int{},
	}
}

func (s *sim) beginHandover(pod *snapshot.Pod, successor *Replacement) {
	s.successors[pod] = successor
	s.out[pod] = true
	s.countOut(pod, 1)
}

func (s *sim) endHandover(pod *snapshot.Pod) {
	if s.out[pod] {
		delete(s.out, pod)
		s.countOut(pod, -1)
	}
}

func (s *sim) countOut(pod *snapshot.Pod, delta int) {
	s.outOf[pod.Workload] += delta
	for _, b := range s.Budgets.Over(pod.LabelSet) {
		s.outUnder[b] += delta
	}
}

// resumeHandover takes up a pod that is already out. A successor that is not Ready is simulated anew, as nothing else tells if it will be.
func (s *sim) resumeHandover(pod *snapshot.Pod) {
	hasSuccessor := s.takeSurplus(pod)
	siblings := s.Snap.PodsOf(pod.Owner.Ref)
	unready := slices.IndexFunc(siblings, func(other *snapshot.Pod) bool {
		return other.Active() && !other.Ready && other.Handover == nil && !s.Targets[other.Node] && !s.cluster.Removed(other)
	})
	if s.Snap.Orphaned(pod.Owner) || (hasSuccessor && unready < 0) {
		s.beginHandover(pod, nil)
		return
	}
	if hasSuccessor {
		s.remove(siblings[unready])
	}
	s.beginHandover(pod, s.requestPodLike(pod))
}

// outlivesScaleToZero reports whether a pod runs only because it is out. The drain puts it back, and its ReplicaSet deletes it.
func (s *sim) outlivesScaleToZero(pod *snapshot.Pod) bool {
	if pod.Handover == nil {
		return false
	}
	deployment := snapshot.Lookup[snapshot.Workload](s.Snap, pod.Workload)
	return deployment != nil && deployment.Replicas == 0
}

// awaitSuccessor hands a pod over if it is due, and reports whether the pod has to wait.
func (s *sim) awaitSuccessor(pod *snapshot.Pod, heldBack turn) (turn, bool) {
	limit := s.Handovers[pod.Workload]
	_, abandoned := s.result.CannotSurge[pod.Workload]
	switch {
	case s.out[pod]:
	case limit == 0 || abandoned || !pod.Active():
		return leaves, false
	case s.outOf[pod.Workload] >= limit:
		return heldBack, true
	default:
		s.beginHandover(pod, s.requestPodLike(pod))
	}
	return stays, s.lacksSuccessor(pod)
}

// lacksSuccessor is false for a pod that is not Ready, as its going takes nothing away.
func (s *sim) lacksSuccessor(pod *snapshot.Pod) bool {
	successor := s.successors[pod]
	return pod.Ready && successor != nil && !successor.Pod.Ready
}

// mustNotBorrow reports whether a pod's eviction would draw on the extra pod of another's handover.
func (s *sim) mustNotBorrow(b *budget.Budget, pod *snapshot.Pod) bool {
	return s.outUnder[b] > 0 && pod.Ready && !s.out[pod]
}

// shareObstacles gives a pod that waits for its turn to be handed over the obstacle of the pod before it.
func (s *sim) shareObstacles() {
	ahead := map[snapshot.Ref]Stuck{}
	var behind []*order.Item
	for item := range s.queue.all() {
		if stuck, known := s.obstacles[item]; !known {
			behind = append(behind, item)
		} else if s.out[item.Pod] {
			ahead[item.Pod.Workload] = stuck
		}
	}
	for _, item := range behind {
		stuck := ahead[item.Pod.Workload]
		stuck.Pod = item.Pod
		s.obstacles[item] = stuck
	}
}

// abandonHandovers leaves to eviction the pods whose successors do not run, and reports whether there were any.
func (s *sim) abandonHandovers() bool {
	dropped := map[*Replacement]bool{}
	for item := range s.queue.all() {
		pod := item.Pod
		if !s.out[pod] || !s.lacksSuccessor(pod) {
			continue
		}
		successor := s.successors[pod]
		dropped[successor] = true
		s.result.CannotSurge[pod.Workload] = successor.Why
		if successor.created && !s.cluster.Removed(successor.Pod) {
			s.remove(successor.Pod)
		}
		s.endHandover(pod)
		delete(s.successors, pod)
	}
	isDropped := func(r *Replacement) bool { return dropped[r] }
	s.toCreate = slices.DeleteFunc(s.toCreate, isDropped)
	s.pending = slices.DeleteFunc(s.pending, isDropped)
	s.starting = slices.DeleteFunc(s.starting, isDropped)
	return len(dropped) > 0
}
