package snapshot

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Later returns a copy with other nodes and pods, such as a simulated drain ends with. Pods of the same name get new ones.
func (s *Snapshot) Later(nodes []*corev1.Node, pods []*Pod) *Snapshot {
	later := *s
	later.objects = maps.Clone(s.objects)
	later.Nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	for _, node := range nodes {
		later.objects[NodeRef(node.Name)] = entry{value: node}
	}
	for _, pod := range s.Pods {
		delete(later.objects, pod.Ref())
	}
	later.Pods = make([]*Pod, 0, len(pods))
	later.LabelSets = NewLabelSets()
	later.podsOnNode = make(map[string][]*Pod, len(s.podsOnNode))
	later.podsOf = make(map[Ref][]*Pod, len(s.podsOf))
	later.podsByClaim = make(map[Ref][]*Pod, len(s.podsByClaim))

	pods = slices.Clone(pods)
	slices.SortFunc(pods, func(a, b *Pod) int { return cmp.Or(a.Ref().Compare(b.Ref()), cmp.Compare(a.Node, b.Node)) })
	labelSets := map[*LabelSet]*LabelSet{}
	for _, pod := range pods {
		if labelSets[pod.LabelSet] == nil {
			labelSets[pod.LabelSet] = later.LabelSets.Intern(pod.Namespace, pod.Labels)
		}
		own := *pod
		own.LabelSet = labelSets[pod.LabelSet]
		for later.objects[own.Ref()].value != nil {
			own.Name += "-" + own.Node
		}
		later.objects[own.Ref()] = entry{value: &own}
		later.indexPod(&own)
	}
	return &later
}
