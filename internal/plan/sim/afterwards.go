package sim

import (
	"slices"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Owed is a pod that a drain removed, and whose replacement had not turned Ready when it ended.
type Owed struct {
	original  *snapshot.Pod
	willStart bool
}

// Wanted is a pod that an owner has yet to create, and that will work.
func Wanted(pod *snapshot.Pod) Owed { return Owed{original: pod, willStart: true} }

// Afterwards lists the pods that the cluster ends with, but for the replacements that are still owed.
func (r *Result) Afterwards() (pods []*snapshot.Pod, owed []Owed) {
	unfinished := map[*snapshot.Pod]bool{}
	for _, replacement := range r.NeverReady {
		unfinished[replacement.Pod] = true
		owed = append(owed, Owed{original: replacement.Original, willStart: replacement.willStart})
	}
	displaced := map[snapshot.Ref]bool{}
	for _, pod := range r.Displaced {
		displaced[pod.Ref()] = true
		owed = append(owed, Owed{original: pod, willStart: true})
	}
	pods = slices.DeleteFunc(r.Cluster.Pods(), func(pod *snapshot.Pod) bool {
		return unfinished[pod] || (pod.Node == "" && displaced[pod.Ref()])
	})
	return pods, owed
}

// Settle evicts nothing, and lets the owners replace the pods that they owe.
func (m *Model) Settle(owed []Owed) *Result { return m.newSim(Input{}).settle(owed) }

// SettleLast is Settle where the pods that were waiting already win every race, whatever their priority, and turn Ready.
// The scheduler tries a pod only after its back-off, and a StatefulSet may add more of them meanwhile.
func (m *Model) SettleLast(owed []Owed) *Result {
	s := m.newSim(Input{ComesLate: func(*snapshot.Pod) bool { return true }})
	s.round = 1
	s.waitingPodsStart = true
	return s.settle(owed)
}

func (s *sim) settle(owed []Owed) *Result {
	for _, debt := range owed {
		original := *debt.original
		original.LabelSet = s.cluster.LabelSet(original.Namespace, original.Labels)
		// Its workload may have no Ready pod left to show that it works.
		s.requestPodLike(&original).willStart = debt.willStart
	}
	s.prepare()
	s.runUntilStalled()
	s.recordEndState()
	return &s.result
}
