package snapshot

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Later returns a copy with other nodes and pods, such as a simulated drain ends with. Pods of the same name get new ones.
// It indexes only the pods that differ, if the snapshot's own come first and in its order.
func (s *Snapshot) Later(nodes []*corev1.Node, pods []*Pod) *Snapshot {
	later := *s
	later.objects = maps.Clone(s.objects)
	later.Nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	for _, node := range nodes {
		later.objects[NodeRef(node.Name)] = entry{value: node}
	}
	kept, gone, arrivals := diffPods(s.Pods, pods)
	for _, pod := range gone {
		delete(later.objects, pod.Ref())
	}
	newLabelSets := NewLabelSets()
	var added []*Pod
	for _, pod := range slices.SortedFunc(slices.Values(arrivals), comparePods) {
		own := *pod
		if own.LabelSet = s.LabelSets.Find(pod.Namespace, pod.Labels); own.LabelSet == nil {
			own.LabelSet = newLabelSets.Intern(pod.Namespace, pod.Labels)
		}
		for later.objects[own.Ref()].value != nil {
			own.Name += "-" + own.Node
		}
		later.objects[own.Ref()] = entry{value: &own}
		added = append(added, &own)
	}
	later.Pods = merged(kept, added)
	later.podIndex = s.exchanged(gone, added)
	if newLabelSets.size() > 0 || len(later.podsWith) != s.LabelSets.size() {
		later.indexLabelSets()
	}
	return &later
}

// indexLabelSets leaves only the label sets that have a pod.
func (s *Snapshot) indexLabelSets() {
	s.LabelSets = NewLabelSets()
	for _, pod := range s.Pods {
		if s.podsWith[pod.LabelSet][0] == pod {
			s.LabelSets.add(labelSetKey(pod.Namespace, pod.Labels), pod.LabelSet)
		}
	}
}

// diffPods finds the longest start of after that is in before, in the same order. gone is the rest of before, and arrivals of after.
func diffPods(before, after []*Pod) (kept, gone, arrivals []*Pod) {
	count := 0
	for _, pod := range before {
		if count < len(after) && after[count] == pod {
			count++
		} else {
			gone = append(gone, pod)
		}
	}
	return after[:count], gone, after[count:]
}
