package place

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// PassingTaint names a taint that keeps pods off a node only while it is unwell, joining or being removed. A cordon's is none.
func PassingTaint(node *corev1.Node) string {
	i := slices.IndexFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		// cluster-autoscaler lets a cluster give this prefix to a taint that stays.
		mayStay := strings.HasPrefix(taint.Key, "status-taint.")
		return isTransientTaint(taint) && !mayStay && taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != cordonTaint.Key
	})
	if i < 0 {
		return ""
	}
	return node.Spec.Taints[i].Key
}

// RunsDaemon reports whether a DaemonSet with this template would give a node a pod, were the node well.
// It follows NodeShouldRunDaemonPod in pkg/controller/daemon/daemon_controller.go in kubernetes/kubernetes.
func RunsDaemon(template *snapshot.PodSpec, source *corev1.Node) bool {
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: template.PodSpec}).Match(source)
	return selected && filterTaints(template, newNode(FreshCopy(source.Name, source), addedNode, source.Name)).Cause == Fits
}
