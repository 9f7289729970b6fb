package evict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// awaitExtras moves a round on once its extra pods are available, or it is clear that they will not be.
func (r *run) awaitExtras(s *surge) {
	current := s.round
	d := s.deployment
	isNew := d != nil && d.Generation >= current.Generation
	switch {
	case current.allWent():
		r.enter(current, scalingDown)
		return
	case isNew && int(*d.Spec.Replicas) < current.Replicas:
		s.wasReverted = true
		current.missed = "something takes its extra replicas off again"
		r.enter(current, scalingDown)
		return
	case isNew && s.allAvailable():
		current.troubleSince = r.now
		if r.health.Reason == status.NotWaiting {
			r.enter(current, scalingDown)
		}
		return
	}
	trouble, isFailure := r.troubleWith(s)
	if trouble == "" {
		current.troubleSince = r.now
		return
	}
	current.wait = status.Waiting(status.Surge, "stays until its replacement is available, but %s", trouble)
	if r.now.Sub(current.troubleSince) < r.StallTimeout {
		return
	}
	if isFailure && !r.Planning.Allow.Cover(finding.Outage, s.Subject) {
		s.failure = trouble
	} else {
		r.fallBack(s, trouble)
	}
	r.enter(current, scalingDown)
}

// ownPods are the active pods of the round's ReplicaSet. The selector may match others too.
func (s *surge) ownPods() []*snapshot.Pod {
	var pods []*snapshot.Pod
	for _, member := range s.members {
		if member.Active() && member.Owner != nil && member.Owner.UID == s.round.pods[0].Pod.Owner.UID {
			pods = append(pods, member)
		}
	}
	return pods
}

// allAvailable needs both views. The status allows for minReadySeconds, and shows that the controller
// has seen the marks, which came before the new pods. But it may still count the last round's old pods.
func (s *surge) allAvailable() bool {
	d := s.deployment
	wanted := *d.Spec.Replicas
	pods := s.ownPods()
	allReady := len(pods) == int(wanted) && !slices.ContainsFunc(pods, func(pod *snapshot.Pod) bool { return !pod.Ready })
	return allReady && d.Status.ObservedGeneration >= d.Generation && d.Status.Replicas == wanted && d.Status.AvailableReplicas == wanted
}

// troubleWith is empty while the extra pods are on their way. isFailure is set if one has a node and does not work,
// since the replacement of an evicted pod would then do the same.
func (r *run) troubleWith(s *surge) (trouble string, isFailure bool) {
	current := s.round
	pods := s.ownPods()
	slices.SortFunc(pods, func(a, b *snapshot.Pod) int { return strings.Compare(a.Name, b.Name) })
	// A pod that is still stopping may have the quota or the place that an extra one needs.
	roomMayCome := r.memberIsStopping(s.implicitBudget)
	nodeMayCome := r.MayScaleUp && r.now.Sub(current.since) < r.shareOfTimeLeft(current.since, scaleUpTime)
	for _, pod := range pods {
		switch {
		case pod.Ready:
		case current.before[pod.UID] && !pod.Starting(r.now):
			trouble = "pod " + pod.Name + " is not Ready"
		case pod.Node == "" && !roomMayCome && !nodeMayCome && !pod.Nominated:
			trouble = "no node fits pod " + pod.Name
		case pod.Node != "" && (pod.Crashed || !pod.Starting(r.now)):
			return fmt.Sprintf("its new pod %s on %s fails (%s)", pod.Name, pod.Node, cmp.Or(pod.WaitingReason, "not Ready")), true
		}
	}
	switch {
	case trouble != "":
	case len(pods) < current.Replicas && !roomMayCome:
		trouble = "its ReplicaSet has not made the extra pods"
	case s.deployment != nil && int(s.deployment.Status.Replicas) > len(pods):
		trouble = "it is in the middle of a rollout"
	}
	return trouble, false
}
