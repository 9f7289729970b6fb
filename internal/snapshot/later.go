package snapshot

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Later returns a copy with other nodes and pods, such as a simulated drain ends with. Pods of the same name get new ones.
func (s *Snapshot) Later(nodes []*corev1.Node, pods []*Pod) *Snapshot {
	later := *s
	later.objects = make(map[Ref]entry, len(s.objects))
	for ref, object := range s.objects {
		if ref.Kind != KindPod {
			later.objects[ref] = object
		}
	}
	later.Nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	for _, node := range nodes {
		later.objects[NodeRef(node.Name)] = entry{value: node}
	}
	later.Pods = make([]*Pod, 0, len(pods))
	later.LabelSets = NewLabelSets()
	later.podsOnNode = make(map[string][]*Pod, len(s.podsOnNode))
	later.podsOf = make(map[Ref][]*Pod, len(s.podsOf))
	later.podsByClaim = make(map[Ref][]*Pod, len(s.podsByClaim))

	labelSets := map[*LabelSet]*LabelSet{}
	var previous Ref
	for _, pod := range inOrder(pods) {
		if labelSets[pod.LabelSet] == nil {
			labelSets[pod.LabelSet] = later.LabelSets.Intern(pod.Namespace, pod.Labels)
		}
		own := *pod
		own.LabelSet = labelSets[pod.LabelSet]
		for isTaken := pod.Ref() == previous; isTaken; isTaken = later.objects[own.Ref()].value != nil {
			own.Name += "-" + own.Node
		}
		previous = pod.Ref()
		later.objects[own.Ref()] = entry{value: &own}
		later.indexPod(&own)
	}
	return &later
}

// inOrder sorts pods that are in order but for a few at the end. A plain sort would be much of the time that a roll takes to plan.
func inOrder(pods []*Pod) []*Pod {
	compare := func(a, b *Pod) int {
		if order := a.Ref().Compare(b.Ref()); order != 0 {
			return order
		}
		return cmp.Compare(a.Node, b.Node)
	}
	end := min(1, len(pods))
	for end < len(pods) && compare(pods[end-1], pods[end]) <= 0 {
		end++
	}
	merged := make([]*Pod, 0, len(pods))
	sorted := pods[:end]
	for _, pod := range slices.SortedFunc(slices.Values(pods[end:]), compare) {
		before, _ := slices.BinarySearchFunc(sorted, pod, compare)
		merged = append(append(merged, sorted[:before]...), pod)
		sorted = sorted[before:]
	}
	return append(merged, sorted...)
}
