package snapshot

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// RollTaint is on the nodes that a roll has yet to do, so that evicted pods prefer those that it has done.
var RollTaint = corev1.Taint{Key: "drainguard.io/roll", Effect: corev1.TaintEffectPreferNoSchedule}

// ExcludedByUs is the value that drainguard gives the label that takes a node out of load balancers.
const ExcludedByUs = "drainguard"

// IsOutOfBalancers reports whether a node has that label, whoever set it. Any value counts but one that reads as false:
// see nodeIncludedPredicate in controllers/service/controller.go in kubernetes/cloud-provider.
func IsOutOfBalancers(node *corev1.Node) bool {
	value, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]
	excluded, err := strconv.ParseBool(value)
	return labelled && (excluded || err != nil)
}

// MayLeaveBalancers is false for a node that someone else keeps out of the load balancers.
func MayLeaveBalancers(node *corev1.Node) bool {
	return !IsOutOfBalancers(node) || node.Labels[corev1.LabelNodeExcludeBalancers] == ExcludedByUs
}

// HasLoadBalancer reports whether any Service has one.
func (s *Snapshot) HasLoadBalancer() bool {
	return slices.ContainsFunc(s.Services, func(svc *corev1.Service) bool { return svc.Spec.Type == corev1.ServiceTypeLoadBalancer })
}

// ReopenedOutOfBalancers lists the nodes that a drain took out of the load balancers, and that someone has only uncordoned.
func (s *Snapshot) ReopenedOutOfBalancers() (names []string) {
	for _, node := range s.Nodes {
		if node.Labels[corev1.LabelNodeExcludeBalancers] == ExcludedByUs && !node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	return names
}
