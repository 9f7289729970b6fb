package sim

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/ecosystem/operator"
	"github.com/drainguard/drainguard/internal/plan/sim/admission"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// lingeringPod is an evicted pod that cannot be removed while a webhook is down.
type lingeringPod struct{ original, terminating *snapshot.Pod }

// evictStep evicts every pod that may go now, and reports whether the queue got shorter.
func (s *sim) evictStep() bool {
	// An operator releases single pods. And before the drain counts as stalled, each pod needs its own obstacle.
	if len(s.releasedByOperator) == 0 && s.evictRound(batchStays) {
		return true
	}
	return s.evictRound(stays)
}

// evictRound takes the turn that a pod gets if a budget holds it back.
func (s *sim) evictRound(heldBack turn) bool {
	s.startRound()
	if s.queue.size == 0 {
		return false
	}
	before := s.queue.size
	evictedBefore := len(s.result.Rounds)
	tier := max(s.queue.firstTier(), s.lastAllowedTier)
	paused := false
	s.queue.offer(func(item *order.Item) turn {
		if s.cluster.Removed(item.Pod) {
			s.endHandover(item.Pod)
			return leaves
		}
		if item.Tier > tier || paused {
			return heldBack
		}
		if next, waits := s.awaitSuccessor(item.Pod, heldBack); waits {
			return next
		}
		if stuck, refused := s.obstacle(item); refused && s.pass != ignoreEverything {
			s.obstacles[item] = stuck
			if stuck.holdsBatchOf(item) {
				return heldBack
			}
			return stays
		}
		if s.pass == ignoreNothing && item.Tier < s.lastAllowedTier {
			s.result.Interlocked = true
		}
		s.evict(item)
		// In a real drain, a replacement may be placed while the next pod is still there.
		paused = s.Strategy.RandomOrder && s.Strategy.Random.IntN(3) == 0
		return leaves
	})
	if len(s.result.Rounds) > evictedBefore {
		s.fruitfulRounds++
	}
	return s.queue.size < before
}

func (stuck Stuck) holdsBatchOf(item *order.Item) bool {
	return len(stuck.Budgets) > 0 || (stuck.ImplicitBudget != nil && stuck.ImplicitBudget == firstImplicit(item))
}

func (s *sim) startRound() {
	s.round++
	s.statuses = map[*budget.Budget]*budget.Status{}
	s.readyCounts = map[*order.ImplicitBudget]int{}
	s.obstacles = map[*order.Item]Stuck{}
	s.refreshDownBackends()
}

func (s *sim) refreshDownBackends() {
	isUp := func(backend *admission.Backend) bool {
		return backend.Selector != nil && s.hasHealthyPod(backend.Service.Namespace, backend.Selector)
	}
	s.downBackends = slices.DeleteFunc(slices.Clone(s.Webhooks.Backends), isUp)
}

func (s *sim) selectPods(namespace string, selector labels.Selector) []*snapshot.Pod {
	return slices.Collect(s.cluster.Select(namespace, selector))
}

func (s *sim) hasHealthyPod(namespace string, selector labels.Selector) bool {
	for pod := range s.cluster.Select(namespace, selector) {
		if pod.Serving() {
			return true
		}
	}
	return false
}

// refusal returns the first refusal of these requests by a webhook that is down, or nil.
func (s *sim) refusal(requests ...admission.Request) *admission.Refusal {
	if refusals := s.Webhooks.Refusals(s.downBackends, requests...); len(refusals) > 0 {
		return &refusals[0]
	}
	return nil
}

func (s *sim) status(b *budget.Budget) *budget.Status {
	if s.statuses[b] == nil {
		s.statuses[b] = new(s.currentStatus(b))
	}
	return s.statuses[b]
}

func (s *sim) readyCount(implicit *order.ImplicitBudget) int {
	count, known := s.readyCounts[implicit]
	if !known {
		count = s.currentlyReady(implicit)
		s.readyCounts[implicit] = count
	}
	return count
}

// deletes reports whether a pod is removed without an eviction.
func (s *sim) deletes(pod *snapshot.Pod) bool {
	return s.DisableEviction || s.Killed[pod.Node] || s.outlivesScaleToZero(pod)
}

// budgetsOver lists the budgets that decide on a pod in this pass.
func (s *sim) budgetsOver(pod *snapshot.Pod) []*budget.Budget {
	if s.deletes(pod) || budget.Exempt(pod) {
		return nil
	}
	over := s.Budgets.Over(pod.LabelSet)
	if len(over) > 1 && s.out[pod] && s.DeletesOverlapped {
		return nil
	}
	if len(over) > 1 && s.pass != ignoreNothing {
		return []*budget.Budget{s.Keeper(over)}
	}
	return over
}

// obstacle returns the first thing that blocks a pod's eviction, and whether there is one.
// The PDB checks follow pkg/registry/core/pod/storage/eviction.go in kubernetes/kubernetes.
func (s *sim) obstacle(item *order.Item) (Stuck, bool) {
	pod := item.Pod
	budgets := s.budgetsOver(pod)
	if len(budgets) > 1 {
		return Stuck{Pod: pod, Budgets: budgets}, true
	}
	if len(budgets) == 1 && (!s.budgetAllows(budgets[0], pod) || s.mustNotBorrow(budgets[0], pod)) {
		b := budgets[0]
		return Stuck{Pod: pod, Budgets: budgets, Status: *s.status(b), Operator: operator.Of(b.PDB)}, true
	}
	interceptor := cmp.Or(operator.Intercepting(pod), operator.DrainCleanerDenies(s.operatorView(), pod))
	intercepted := interceptor != nil && !s.deletes(pod) && !operator.StopsMachine(s.Snap, pod)
	if intercepted && pod.Active() && !s.releasedByOperator[pod] {
		return Stuck{Pod: pod, Operator: interceptor}, true
	}
	request := admission.EvictPod(pod.LabelSet)
	if s.deletes(pod) {
		request = admission.DeletePod(pod.LabelSet)
	}
	if refusal := s.refusal(request); refusal != nil {
		return Stuck{Pod: pod, Refusal: refusal}, true
	}
	givenUp := func(implicit *order.ImplicitBudget) bool { return s.givenUp[implicit] }
	blocker := item.BlockedBy(s.readyCount, givenUp)
	return Stuck{Pod: pod, ImplicitBudget: blocker}, blocker != nil
}

func (s *sim) budgetAllows(b *budget.Budget, pod *snapshot.Pod) bool {
	status := *s.status(b)
	if status.AllowsDisruption() || s.Budgets.EvictsWithoutBudget(b, status, pod) {
		return true
	}
	if !s.releasedByOperator[pod] {
		return false
	}
	// Most operators move one pod at a time, and only while the others are healthy.
	o := operator.Of(b.PDB)
	return status.Healthy >= s.Budgets.Computed(b).Healthy || (o != nil && o.AllAtOnce)
}

func (s *sim) evict(item *order.Item) {
	pod := item.Pod
	s.chargeBudgets(item)
	s.endHandover(pod)
	if successor := s.successors[pod]; successor != nil {
		s.result.Destinations[pod] = successor.Pod.Node
	}
	s.result.Rounds[pod] = s.fruitfulRounds + 1
	if s.lastWave[pod.Workload] != s.round {
		s.lastWave[pod.Workload] = s.round
		s.result.Waves[pod.Workload]++
	}
	s.noteLost(pod)
	s.cluster.Remove(pod)
	if len(s.Webhooks.ServedBy(pod.LabelSet)) > 0 {
		s.refreshDownBackends()
	}
	s.terminate(pod)
}

// chargeBudgets counts an eviction against the pod's PDB and implicit budgets for the rest of the round.
func (s *sim) chargeBudgets(item *order.Item) {
	pod := item.Pod
	for _, b := range s.budgetsOver(pod) {
		status := s.status(b)
		if s.Budgets.EvictsWithoutBudget(b, *status, pod) {
			continue
		}
		status.Allowed--
		if pod.Healthy() {
			status.Healthy--
		}
	}
	for _, implicit := range item.ImplicitBudgets {
		s.readyCounts[implicit] = s.readyCount(implicit) - 1
	}
}

// removalRefusal finds the webhook that keeps an evicted pod from being removed.
func (s *sim) removalRefusal(pod *snapshot.Pod) *admission.Refusal {
	grace := ptr.Deref(s.Grace, pod.Spec.Grace())
	return s.refusal(admission.FinishRemoval(pod, grace)...)
}

// terminate does the kubelet's part for a pod that has just been taken out of the cluster.
// A pod that cannot finish terminating is put back with a deletion timestamp.
func (s *sim) terminate(pod *snapshot.Pod) {
	refused := s.removalRefusal(pod) != nil
	unreachable := s.Snap.OnUnreachableNode(pod)
	if !refused && (!unreachable || pod.Finished()) {
		s.quotas.Release(pod)
		s.replaceIfWanted(pod)
		return
	}
	terminating := *pod
	terminating.DeletionTimestamp = &s.Snap.TakenAt
	s.cluster.Add(&terminating)
	if !unreachable {
		s.lingering = append(s.lingering, lingeringPod{original: pod, terminating: &terminating})
	}
	if !pod.Owner.Is(snapshot.KindStatefulSet) {
		s.replaceIfWanted(pod)
	} else if unreachable {
		s.starting = append(s.starting, &Replacement{
			Original: pod,
			Pod:      &terminating,
			Why:      "its StatefulSet waits for the unreachable node to confirm that the pod stopped",
		})
	}
}

// removeLingering removes the terminating pods that no webhook keeps any longer.
func (s *sim) removeLingering() bool {
	before := len(s.lingering)
	s.lingering = slices.DeleteFunc(s.lingering, func(l lingeringPod) bool {
		if s.removalRefusal(l.original) != nil {
			return false
		}
		s.remove(l.terminating)
		if l.original.Owner.Is(snapshot.KindStatefulSet) {
			s.replaceIfWanted(l.original)
		}
		return true
	})
	return len(s.lingering) < before
}
