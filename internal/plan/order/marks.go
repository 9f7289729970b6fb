package order

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// The labels and annotations by which pods tell other drainers how to treat them.
const (
	clusterAPIDrainLabel = "cluster.x-k8s.io/drain"
	safeToEvict          = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictVolumes   = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

var doNotDisruptAnnotations = [...]struct{ key, value string }{
	{snapshot.KarpenterDoNotDisrupt, "true"},
	// Karpenter read this one before v1.
	{"karpenter.sh/do-not-evict", "true"},
	{safeToEvict, "false"},
	{safeToEvict, "on-completion"},
}

// drainLabelOf gives the value of Cluster API's label in its usual spelling. Cluster API ignores case, and
// the hyphen: see core/reconcilers/machine/drain/filters.go in kubernetes-sigs/cluster-api.
func drainLabelOf(pod *snapshot.Pod) string {
	value := strings.ToLower(pod.Labels[clusterAPIDrainLabel])
	if value == "waitcompleted" {
		return "wait-completed"
	}
	return value
}

// doNotDisrupt names the label or annotation that asks for a pod not to be evicted, or returns "".
func doNotDisrupt(pod *snapshot.Pod, now time.Time) (why string, endsByItself bool) {
	if drainLabelOf(pod) == "wait-completed" {
		longRunning := pod.Owner.Is(snapshot.KindReplicaSet) || pod.Owner.Is(snapshot.KindStatefulSet)
		return "labelled " + clusterAPIDrainLabel + "=wait-completed", !longRunning
	}
	for _, annotation := range doNotDisruptAnnotations {
		if pod.Annotations[annotation.key] == annotation.value {
			return "annotated " + annotation.key + "=" + annotation.value, pod.RunsOnce()
		}
	}
	return protectedForATime(pod, now), pod.RunsOnce()
}

// protectedForATime follows pkg/utils/pod/scheduling.go in kubernetes-sigs/karpenter,
// where a value that is no positive duration counts as absent.
func protectedForATime(pod *snapshot.Pod, now time.Time) (why string) {
	value := pod.Annotations[snapshot.KarpenterDoNotDisrupt]
	if value == "" {
		return ""
	}
	duration, err := time.ParseDuration(value)
	if err != nil || duration <= 0 {
		return ""
	}
	why = fmt.Sprintf("annotated %s=%s", snapshot.KarpenterDoNotDisrupt, value)
	if pod.Started.IsZero() {
		return why
	}
	until := pod.Started.Add(duration)
	if !now.Before(until) {
		return ""
	}
	return why + ", which lasts until " + until.UTC().Format(time.RFC3339)
}

// hasLocalData reports whether a pod has an emptyDir on disk that nobody has called disposable.
// It follows pkg/utils/drain/drain.go in kubernetes-sigs/cluster-autoscaler, except that a hostPath does not count.
func hasLocalData(pod *snapshot.Pod) bool {
	if pod.Annotations[safeToEvict] == "true" {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		onDisk := v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory
		return onDisk && !slices.Contains(strings.Split(pod.Annotations[safeToEvictVolumes], ","), v.Name)
	})
}
