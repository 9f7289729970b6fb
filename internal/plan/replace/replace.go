// Package replace says which owners replace an evicted pod, with what, and
// what in the API server would refuse it.
package replace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Expected reports whether a pod's owner makes another. A custom owner is taken to.
func Expected(s *snapshot.Snapshot, pod *snapshot.Pod) bool {
	if pod.Owner == nil || pod.Finished() || s.Orphaned(pod.Owner) || pod.Owner.Is(snapshot.KindDaemonSet) || pod.Owner.Kind == snapshot.KindNode {
		return false
	}
	owner := s.Controller(pod.Owner)
	return owner == nil || (!owner.Spent && owner.Meta.DeletionTimestamp == nil && owner.Replicas > 0 && !scaledAway(s, owner, pod))
}

// scaledAway reports whether a StatefulSet has all its replicas below this pod's ordinal.
func scaledAway(s *snapshot.Snapshot, owner *snapshot.Workload, pod *snapshot.Pod) bool {
	pods, lower := s.PodsOf(owner.Ref), 0
	if owner.Kind != snapshot.KindStatefulSet || len(pods) <= owner.Replicas {
		return false
	}
	for _, other := range pods {
		if Ordinal(other) < Ordinal(pod) {
			lower++
		}
	}
	return lower >= owner.Replicas
}

// Ordinal is a StatefulSet pod's number.
func Ordinal(pod *snapshot.Pod) int {
	ordinal, _ := strconv.Atoi(pod.Name[strings.LastIndex(pod.Name, "-")+1:])
	return ordinal
}

// WillStart reports whether a placed replacement is taken to turn Ready.
func WillStart(s *snapshot.Snapshot, original *snapshot.Pod) bool {
	siblings := s.PodsOf(original.Workload)
	if original.Trouble != "" && original.Owner != nil {
		// A broken revision is not vouched for by the pods of a sound one.
		siblings = s.PodsOf(original.Owner.Ref)
	}
	return slices.ContainsFunc(siblings, (*snapshot.Pod).Healthy)
}

// Labels gives the labels of a pod's replacement. Those that its template lacks
// come back only if a controller or a webhook could have put them there.
func Labels(s *snapshot.Snapshot, pod *snapshot.Pod, mutated bool) map[string]string {
	owner := s.Controller(pod.Owner)
	if owner == nil || len(owner.PodLabels) == 0 {
		return pod.Labels
	}
	set := map[string]string{}
	for key, value := range pod.Labels {
		fromKubernetes := key == appsv1.DefaultDeploymentUniqueLabelKey || strings.HasPrefix(key, "topology.kubernetes.io/")
		if mutated || fromKubernetes || owner.Kind == snapshot.KindStatefulSet || owner.Kind == snapshot.KindJob {
			set[key] = value
		}
	}
	maps.Copy(set, owner.PodLabels)
	return set
}

// SameRevision reports whether a pod was made from its owner's present template.
func SameRevision(owner *snapshot.Workload, pod *snapshot.Pod) bool {
	switch owner.Kind {
	case snapshot.KindStatefulSet:
		return owner.Revision == pod.Labels[appsv1.StatefulSetRevisionLabel]
	case snapshot.KindReplicaSet:
		return owner.Owner != nil
	}
	return owner.Kind == snapshot.KindJob
}

// Shape gives the spec of a pod's replacement: its owner's template, with what
// admission added to the running pod, since admission will add it again.
func Shape(s *snapshot.Snapshot, pod *snapshot.Pod) *snapshot.Shape {
	owner := s.Controller(pod.Owner)
	if owner == nil || len(owner.Template.Containers) == 0 || (owner.Partition > 0 && Ordinal(pod) < owner.Partition) {
		return pod.Shape
	}
	spec, running := *owner.Template.DeepCopy(), &pod.Shape.PodSpec
	spec.Containers = admitted(s, pod.Namespace, spec.Containers, running.Containers)
	spec.InitContainers = admitted(s, pod.Namespace, spec.InitContainers, running.InitContainers)
	spec.Overhead, spec.SchedulingGates = running.Overhead, nil
	for _, volume := range running.Volumes {
		if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			spec.Volumes = append(spec.Volumes, volume)
		}
	}
	spec.Priority, spec.PreemptionPolicy = running.Priority, running.PreemptionPolicy
	if class := priorityClass(s, spec.PriorityClassName); class != nil {
		spec.Priority, spec.PreemptionPolicy = &class.Value, class.PreemptionPolicy
	}
	if SameRevision(owner, pod) {
		if len(running.NodeSelector) > 0 {
			spec.NodeSelector = maps.Clone(running.NodeSelector)
			maps.Copy(spec.NodeSelector, owner.Template.NodeSelector)
		}
		spec.Affinity = cmp.Or(running.Affinity, spec.Affinity)
		spec.Tolerations = append(spec.Tolerations, running.Tolerations...)
		if len(running.TopologySpreadConstraints) > 0 {
			spec.TopologySpreadConstraints = running.TopologySpreadConstraints
		}
	}
	return snapshot.NewShape(spec)
}

func admitted(s *snapshot.Snapshot, namespace string, wanted, running []corev1.Container) []corev1.Container {
	for i := range wanted {
		applyLimitRanges(s.LimitRanges[namespace], &wanted[i].Resources)
	}
	for _, container := range running {
		i := slices.IndexFunc(wanted, func(c corev1.Container) bool { return c.Name == container.Name })
		if i < 0 {
			wanted = append(wanted, container)
			continue
		}
		fill(&wanted[i].Resources.Requests, container.Resources.Requests)
		fill(&wanted[i].Resources.Limits, container.Resources.Limits)
	}
	return wanted
}

func applyLimitRanges(ranges []*corev1.LimitRange, resources *corev1.ResourceRequirements) {
	for _, limitRange := range ranges {
		for _, item := range limitRange.Spec.Limits {
			if item.Type == corev1.LimitTypeContainer {
				fill(&resources.Requests, item.DefaultRequest)
				fill(&resources.Limits, item.Default)
			}
		}
	}
}

func fill(list *corev1.ResourceList, defaults corev1.ResourceList) {
	if len(defaults) > 0 {
		filled := maps.Clone(defaults)
		maps.Copy(filled, *list)
		*list = filled
	}
}

func priorityClass(s *snapshot.Snapshot, name string) *schedulingv1.PriorityClass {
	return snapshot.Lookup[schedulingv1.PriorityClass](s, snapshot.Ref{Kind: snapshot.KindPriorityClass, Name: name})
}

// Refusal says why the API server would not create this pod, whatever else
// changes. Quotas and webhooks, which a drain does change, are judged elsewhere.
func Refusal(s *snapshot.Snapshot, pod *snapshot.Pod) string {
	namespace := snapshot.Lookup[corev1.Namespace](s, snapshot.Ref{Kind: snapshot.KindNamespace, Name: pod.Namespace})
	class, owner := pod.Shape.PriorityClassName, s.Controller(pod.Owner)
	switch {
	case namespace != nil && namespace.DeletionTimestamp != nil:
		return "its namespace is being deleted"
	case class != "" && !strings.HasPrefix(class, "system-") && s.Knows(snapshot.KindPriorityClass) && priorityClass(s, class) == nil:
		return fmt.Sprintf("PriorityClass %s no longer exists", class)
	case owner != nil && owner.CreateFailure != "" && !strings.Contains(owner.CreateFailure, "quota") && !strings.Contains(owner.CreateFailure, "failed calling webhook"):
		return "its ReplicaSet already fails to create pods: " + owner.CreateFailure
	}
	return outOfRange(s.LimitRanges[pod.Namespace], pod.Shape)
}
