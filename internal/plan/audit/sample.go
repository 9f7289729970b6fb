package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// sample picks the drains that show whether a change makes a difference to the simulations. A nil one picks all.
type sample struct {
	// nodes are drained one by one, and then those of each pool together.
	nodes map[string]bool
	// wholePools are drained with all their nodes.
	wholePools map[string]bool
}

// sampleFor picks the nodes that run pods of the change's namespaces, and the drains that have a finding after it.
// A changed object that is in no namespace may bear on any drain.
func sampleFor(base, change *snapshot.Snapshot, changed map[snapshot.Ref]bool, after []finding.Finding) *sample {
	touched := map[string]bool{}
	for _, object := range change.All() {
		if object.Kind == snapshot.KindNamespace {
			touched[object.Name] = true
		} else if object.Namespace == "" && changed[object.Ref] {
			return nil
		}
		touched[object.Namespace] = true
	}
	s := &sample{nodes: map[string]bool{}, wholePools: map[string]bool{}}
	for _, pod := range base.Pods {
		if touched[pod.Namespace] {
			s.nodes[pod.Node] = true
		}
	}
	for _, f := range after {
		s.nodes[f.InDrainOf.Node] = true
		s.wholePools[f.InDrainOf.Pool] = true
	}
	return s
}

func (s *sample) hasNode(node *corev1.Node) bool { return s == nil || s.nodes[node.Name] }

func (s *sample) drainsWithPool(node *corev1.Node) bool {
	return s.hasNode(node) || s.wholePools[snapshot.PoolOf(node)]
}

// simulationsAgree reports whether the same drains led to the same findings.
func simulationsAgree(before, after []finding.Finding) bool {
	isSimulated := func(f finding.Finding) bool { return f.InDrainOf != finding.Target{} }
	isSame := func(was, now finding.Finding) bool {
		return was.Key() == now.Key() && was.InDrainOf == now.InDrainOf && isNoWorse(was, now)
	}
	return slices.EqualFunc(finding.Filter(before, isSimulated), finding.Filter(after, isSimulated), isSame)
}
