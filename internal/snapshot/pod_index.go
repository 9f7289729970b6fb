package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// podIndex finds a snapshot's pods. Copies of a snapshot share its lists.
type podIndex struct {
	podsOnNode  map[string][]*Pod
	podsOf      map[Ref][]*Pod
	podsByClaim map[Ref][]*Pod
	podsWith    map[*LabelSet][]*Pod
}

func newPodIndex(pods ...*Pod) podIndex {
	ix := podIndex{
		podsOnNode:  map[string][]*Pod{},
		podsOf:      map[Ref][]*Pod{},
		podsByClaim: map[Ref][]*Pod{},
		podsWith:    map[*LabelSet][]*Pod{},
	}
	for _, pod := range pods {
		ix.add(pod)
	}
	return ix
}

// PodsOn lists the pods bound to a node. The empty name gives the unbound ones.
func (ix *podIndex) PodsOn(node string) []*Pod { return ix.podsOnNode[node] }

// PodsOf lists the pods of a workload, or of one of a Deployment's ReplicaSets.
func (ix *podIndex) PodsOf(workload Ref) []*Pod { return ix.podsOf[workload] }

// PodsUsing lists the pods that mount a claim.
func (ix *podIndex) PodsUsing(claim Ref) []*Pod { return ix.podsByClaim[claim] }

// PodsWith lists the pods that have one of the snapshot's label sets.
func (ix *podIndex) PodsWith(labelSet *LabelSet) []*Pod { return ix.podsWith[labelSet] }

func (ix *podIndex) add(pod *Pod) {
	ix.podsWith[pod.LabelSet] = append(ix.podsWith[pod.LabelSet], pod)
	ix.podsOnNode[pod.Node] = append(ix.podsOnNode[pod.Node], pod)
	ix.podsOf[pod.Workload] = append(ix.podsOf[pod.Workload], pod)
	if pod.Owner != nil && pod.Owner.Ref != pod.Workload {
		ix.podsOf[pod.Owner.Ref] = append(ix.podsOf[pod.Owner.Ref], pod)
	}
	for _, claim := range pod.Claims() {
		ix.podsByClaim[claim] = append(ix.podsByClaim[claim], pod)
	}
}

// exchanged returns a copy that lacks some pods and has others.
func (ix *podIndex) exchanged(gonePods, newPods []*Pod) podIndex {
	gone := newPodIndex(gonePods...)
	added := newPodIndex(newPods...)
	return podIndex{
		podsOnNode:  exchange(ix.podsOnNode, gone.podsOnNode, added.podsOnNode),
		podsOf:      exchange(ix.podsOf, gone.podsOf, added.podsOf),
		podsByClaim: exchange(ix.podsByClaim, gone.podsByClaim, added.podsByClaim),
		podsWith:    exchange(ix.podsWith, gone.podsWith, added.podsWith),
	}
}

func exchange[K comparable](index, gone, added map[K][]*Pod) map[K][]*Pod {
	index = maps.Clone(index)
	for key, pods := range gone {
		isGone := sets.New(pods...).Has
		index[key] = slices.DeleteFunc(slices.Clone(index[key]), isGone)
		if len(index[key]) == 0 {
			delete(index, key)
		}
	}
	for key, pods := range added {
		index[key] = merged(index[key], pods)
	}
	return index
}

// merged puts a few pods among many that are in order. A plain sort would be much of the time that a roll takes to plan.
func merged(sorted, few []*Pod) []*Pod {
	all := make([]*Pod, 0, len(sorted)+len(few))
	for _, pod := range slices.SortedFunc(slices.Values(few), comparePods) {
		before, _ := slices.BinarySearchFunc(sorted, pod, comparePods)
		all = append(all, sorted[:before]...)
		all = append(all, pod)
		sorted = sorted[before:]
	}
	return append(all, sorted...)
}

func comparePods(a, b *Pod) int {
	return cmp.Or(a.Ref().Compare(b.Ref()), cmp.Compare(a.Node, b.Node))
}
