package place

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// term is a pod affinity term as it applies to one label set.
type term struct {
	key        string
	selector   labels.Selector
	namespaces []string
}

func termOf(s *snapshot.Snapshot, owner *snapshot.LabelSet, source corev1.PodAffinityTerm) term {
	t := term{key: source.TopologyKey, namespaces: slices.Clone(source.Namespaces)}
	t.selector = s.SpecSelector(source.LabelSelector)
	t.selector = withOwnLabels(t.selector, owner.Labels, selection.In, source.MatchLabelKeys)
	t.selector = withOwnLabels(t.selector, owner.Labels, selection.NotIn, source.MismatchLabelKeys)
	namespaces := s.SpecSelector(source.NamespaceSelector)
	switch {
	case source.NamespaceSelector == nil && len(t.namespaces) == 0:
		t.namespaces = []string{owner.Namespace}
	case source.NamespaceSelector != nil && namespaces.Empty():
		t.namespaces = []string{snapshot.AnyNamespace}
	case source.NamespaceSelector != nil:
		for _, namespace := range s.Namespaces {
			if namespaces.Matches(labels.Set(s.NamespaceLabels(namespace.Name))) {
				t.namespaces = append(t.namespaces, namespace.Name)
			}
		}
	}
	return t
}

// withOwnLabels applies matchLabelKeys, which a template leaves unresolved.
func withOwnLabels(selector labels.Selector, own labels.Set, op selection.Operator, keys []string) labels.Selector {
	for _, key := range keys {
		requirement, err := labels.NewRequirement(key, op, []string{own[key]})
		if err == nil && own.Has(key) {
			selector = selector.Add(*requirement)
		}
	}
	return selector
}

func (t term) matches(labelSet *snapshot.LabelSet) bool {
	inNamespace := slices.Contains(t.namespaces, labelSet.Namespace) ||
		slices.Contains(t.namespaces, snapshot.AnyNamespace)
	return inNamespace && t.selector.Matches(labelSet.Labels)
}

// RepelsItself reports whether a term of a pod selects that pod's own replicas.
func RepelsItself(s *snapshot.Snapshot, pod *snapshot.Pod, source corev1.PodAffinityTerm) bool {
	return termOf(s, pod.LabelSet, source).matches(pod.LabelSet)
}

// id is equal for the terms that select the same pods by the same topology key.
func (t term) id() string {
	// A selector of nothing prints as one of everything does.
	_, selectable := t.selector.Requirements()
	return fmt.Sprint(t.key, t.namespaces, selectable, t.selector.String())
}

// affinityDemand is what pod affinity and anti-affinity ask of a node. It follows
// pkg/scheduler/framework/plugins/interpodaffinity/filtering.go in kubernetes/kubernetes.
type affinityDemand struct {
	// forbidden has the pods whose domains anti-affinity, in either direction, rules out.
	forbidden []exclusion
	// required has, for the topology key of each affinity term, the pods that match all the terms.
	required []*occupants
	// firstOfGroup is set if no placed pod matches the terms, but the pod itself does. Any domain will do then.
	firstOfGroup bool
}

type exclusion struct {
	*occupants
	cause Cause
}

func (c *Cluster) affinityDemandOf(pod *snapshot.Pod) affinityDemand {
	var a affinityDemand
	for _, source := range pod.Spec.AntiAffinity() {
		t := termOf(c.snap, pod.LabelSet, source)
		a.forbidden = append(a.forbidden, exclusion{c.occupantsMatching(t.key, t), AntiAffinity})
	}
	for _, index := range [...]*antiAffinityIndex{c.addedAntiAffinity, c.antiAffinity} {
		for _, repelling := range index.selectors.Matching(pod.LabelSet) {
			a.forbidden = append(a.forbidden, exclusion{repelling, Repelled})
		}
	}
	slices.SortStableFunc(a.forbidden, func(a, b exclusion) int { return strings.Compare(a.key, b.key) })
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		c.findRequired(&a, pod, affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return a
}

// findRequired counts only the pods that match every term, as the scheduler does.
func (c *Cluster) findRequired(a *affinityDemand, pod *snapshot.Pod, sources []corev1.PodAffinityTerm) {
	var terms []term
	for _, source := range sources {
		terms = append(terms, termOf(c.snap, pod.LabelSet, source))
	}
	for _, t := range terms {
		a.required = append(a.required, c.occupantsMatching(t.key, terms...))
	}
	a.firstOfGroup = !slices.ContainsFunc(a.required, c.anyOccupant) && matchesAll(terms, pod.LabelSet)
}

func matchesAll(terms []term, labelSet *snapshot.LabelSet) bool {
	return !slices.ContainsFunc(terms, func(t term) bool { return !t.matches(labelSet) })
}

func (c *Cluster) filterAffinity(a *affinityDemand, n *node) FilterResult {
	for _, required := range a.required {
		_, labelled := n.Labels[required.key]
		if !labelled || (!a.firstOfGroup && c.occupantNear(required, n) == nil) {
			return FilterResult{Cause: PodAffinity, Subject: required.key}
		}
	}
	for _, forbidden := range a.forbidden {
		if other := c.occupantNear(forbidden.occupants, n); other != nil {
			return FilterResult{Cause: forbidden.cause, Subject: forbidden.key, Conflict: other}
		}
	}
	return FilterResult{}
}
