package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/sim/admission"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/plan/sim/replace"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// replaceStep takes every replacement as far as it can go, and reports whether anything changed.
func (s *sim) replaceStep() bool {
	s.refreshDownBackends()
	removed := s.removeLingering()
	created := s.createPods()
	scheduled := s.schedulePods()
	started := s.startPods()
	return removed || created || scheduled || started
}

// replaceIfWanted requests a replacement for a lost pod, if its owner will create one.
func (s *sim) replaceIfWanted(pod *snapshot.Pod) {
	_, hasSuccessor := s.successors[pod]
	if !hasSuccessor && !s.countJobFailure(pod) && replace.Expected(s.Snap, pod) && !s.takeSurplus(pod) {
		s.requestPodLike(pod)
	}
}

// takeSurplus reports whether a pod's owner has more pods than replicas, and so does without it:
// see pkg/controller/replicaset/replica_set.go in kubernetes/kubernetes.
func (s *sim) takeSurplus(pod *snapshot.Pod) bool {
	owner := s.Snap.Controller(pod.Owner)
	if owner == nil || !pod.Active() || owner.Kind == snapshot.KindStatefulSet {
		return false
	}
	if _, counted := s.surplus[owner.Ref]; !counted {
		s.surplus[owner.Ref] = budget.Active(s.Snap.PodsOf(owner.Ref)) - owner.Replicas
	}
	s.surplus[owner.Ref]--
	return s.surplus[owner.Ref] >= 0
}

// countJobFailure counts a lost pod against its Job's backoff limit, and reports whether the Job has failed.
// A failed Job stops its other pods, whatever their PDB says: see pkg/controller/job/job_controller.go
// in kubernetes/kubernetes.
func (s *sim) countJobFailure(lost *snapshot.Pod) (jobFailed bool) {
	job := s.Snap.Controller(lost.Owner)
	if job == nil || job.Kind != snapshot.KindJob || !lost.Active() {
		return false
	}
	if s.jobFailures[job] == 0 {
		s.jobFailures[job] = s.Snap.UncountedFailures(job)
	}
	s.jobFailures[job]++
	if s.jobFailures[job] <= job.Retries {
		return false
	}
	s.toCreate = slices.DeleteFunc(s.toCreate, func(r *Replacement) bool { return r.Pod.Workload == lost.Workload })
	for _, pod := range s.selectPods(job.Namespace, snapshot.Selector(job.Selector)) {
		if pod.Workload == lost.Workload && pod.Active() {
			s.remove(pod)
		}
	}
	return true
}

// requestMissingPods lets the pods that owners already wait to create compete for what the drain frees.
func (s *sim) requestMissingPods() {
	for _, missing := range s.missing {
		pod := *missing
		pod.LabelSet = s.cluster.LabelSet(pod.Owner.Namespace, s.Snap.Controller(pod.Owner).PodLabels)
		r := s.requestPodLike(&pod)
		r.preexisting = true
	}
}

// requestSurgeReplicas requests the extra replicas that a fix asks for.
func (s *sim) requestSurgeReplicas() {
	for _, ref := range slices.SortedFunc(maps.Keys(s.Snap.Resized()), snapshot.Ref.Compare) {
		w := snapshot.Lookup[snapshot.Workload](s.Snap, ref)
		pods := s.Snap.PodsOf(ref)
		if i := slices.IndexFunc(pods, (*snapshot.Pod).Active); i >= 0 {
			for range s.Snap.Replicas(w) - w.Replicas {
				s.requestPodLike(pods[i])
			}
		}
	}
}

// requestPodLike queues the pod that the owner of original would create next.
func (s *sim) requestPodLike(original *snapshot.Pod) *Replacement {
	mutated := s.Webhooks.Mutates(original.LabelSet)
	pod := &snapshot.Pod{
		LabelSet:    original.LabelSet,
		Name:        original.Name,
		Annotations: replace.Annotations(s.Snap, original),
		Spec:        s.replacementSpec(original, mutated),
		Owner:       original.Owner,
		Workload:    original.Workload,
		Phase:       corev1.PodPending,
		Created:     s.Snap.TakenAt,
		Started:     s.Snap.TakenAt,
		Startup:     original.Startup,
	}
	if set := replace.Labels(s.Snap, original, mutated); !maps.Equal(set, original.Labels) {
		pod.LabelSet = s.cluster.LabelSet(original.Namespace, set)
	}
	r := &Replacement{
		Original:         original,
		Pod:              pod,
		willStart:        replace.WillStart(s.Snap, original),
		permanentRefusal: replace.Refusal(s.Snap, original, pod, mutated),
	}
	if refusal := s.ServerRefusal(original); refusal.Why != "" && !refusal.MayDependOnUser && r.permanentRefusal == "" {
		r.permanentRefusal = refusal.Why
		r.Rule = finding.Refused
	}
	s.toCreate = append(s.toCreate, r)
	return r
}

// createPods creates the requested pods that nothing blocks, and reports whether any request was settled.
func (s *sim) createPods() bool {
	lowest := s.lowestOrdinalsToCreate()
	before := len(s.toCreate)
	if before > 0 && before+s.queue.size+len(s.pending) > 1 {
		s.result.HadChoice = true
	}
	slices.SortStableFunc(s.toCreate, preexistingLast)
	place.Shuffle(s.Strategy, s.toCreate)
	s.toCreate = slices.DeleteFunc(s.toCreate, func(r *Replacement) bool {
		if !s.admit(r, lowest[r.Pod.Workload]) {
			return false
		}
		if r.preexisting && s.round == 0 {
			// It could have been created before the drain, so a cause that the snapshot does not show blocks it.
			s.quotas.Release(r.Pod)
			return true
		}
		r.created = true
		s.cluster.Add(r.Pod)
		s.createdPods[r.Pod] = r
		s.pending = append(s.pending, r)
		return true
	})
	return len(s.toCreate) < before
}

// admit reports whether a replacement can be created now. If so, it charges the pod to
// the quotas. If not, it records the reason in the replacement.
func (s *sim) admit(r *Replacement, lowestOrdinal *snapshot.Pod) bool {
	r.Refusal = s.refusal(admission.CreatePod(r.Pod.LabelSet), admission.BindPod(r.Pod.LabelSet))
	if r.Refusal != nil {
		webhook := r.Refusal.Webhook
		r.Why = fmt.Sprintf("webhook %s has no backend, so it refuses %s", webhook.Name, r.Refusal.Request.What)
		r.Cause = webhook.Config
		return false
	}
	r.Why = cmp.Or(r.permanentRefusal, s.waitsForEarlierOrdinal(r.Pod, lowestOrdinal))
	if r.Why != "" {
		return false
	}
	r.Cause, r.Why = s.quotas.Charge(r.Pod)
	return r.Why == ""
}

// lowestOrdinalsToCreate maps each StatefulSet to the first of the pods that it has yet to create.
func (s *sim) lowestOrdinalsToCreate() map[snapshot.Ref]*snapshot.Pod {
	lowest := map[snapshot.Ref]*snapshot.Pod{}
	for _, r := range s.toCreate {
		if !r.Pod.Owner.Is(snapshot.KindStatefulSet) {
			continue
		}
		if first := lowest[r.Pod.Workload]; first == nil || replace.Ordinal(r.Pod) < replace.Ordinal(first) {
			lowest[r.Pod.Workload] = r.Pod
		}
	}
	return lowest
}

func preexistingLast(a, b *Replacement) int {
	switch {
	case a.preexisting == b.preexisting:
		return 0
	case a.preexisting:
		return 1
	}
	return -1
}

// waitsForEarlierOrdinal says which earlier pod an ordered StatefulSet waits for, or returns "".
// It follows pkg/controller/statefulset/stateful_set_control.go in kubernetes/kubernetes.
func (s *sim) waitsForEarlierOrdinal(pod, lowestOrdinal *snapshot.Pod) string {
	set := s.Snap.Controller(pod.Owner)
	if set == nil || !set.Ordered {
		return ""
	}
	earlier := lowestOrdinal
	for other := range s.unreadyPodsOf(set) {
		if replace.Ordinal(other) < replace.Ordinal(earlier) {
			earlier = other
		}
	}
	if earlier == pod {
		return ""
	}
	return fmt.Sprintf("its StatefulSet starts pods in order, and %s is not Ready", earlier.Name)
}
