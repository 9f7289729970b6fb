package place

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// term is a pod affinity term as it applies to one cohort.
type term struct {
	key        string
	selector   labels.Selector
	namespaces []string
}

func termOf(s *snapshot.Snapshot, owner *snapshot.Cohort, source corev1.PodAffinityTerm) term {
	t := term{key: source.TopologyKey, namespaces: slices.Clone(source.Namespaces)}
	t.selector = withOwnLabels(snapshot.Selector(source.LabelSelector), owner.Labels, selection.In, source.MatchLabelKeys)
	t.selector = withOwnLabels(t.selector, owner.Labels, selection.NotIn, source.MismatchLabelKeys)
	switch namespaces := snapshot.Selector(source.NamespaceSelector); {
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
func withOwnLabels(selector labels.Selector, own labels.Set, operator selection.Operator, keys []string) labels.Selector {
	for _, key := range keys {
		if requirement, err := labels.NewRequirement(key, operator, []string{own[key]}); err == nil && own.Has(key) {
			selector = selector.Add(*requirement)
		}
	}
	return selector
}

func (t term) matches(cohort *snapshot.Cohort) bool {
	return (slices.Contains(t.namespaces, cohort.Namespace) || slices.Contains(t.namespaces, snapshot.AnyNamespace)) && t.selector.Matches(cohort.Labels)
}

// RepelsItself reports whether a term of a pod selects that pod's own replicas.
func RepelsItself(s *snapshot.Snapshot, pod *snapshot.Pod, source corev1.PodAffinityTerm) bool {
	return termOf(s, pod.Cohort, source).matches(pod.Cohort)
}

// repellers finds the placed pods whose anti-affinity keeps a new pod away.
type repellers struct {
	selectors snapshot.Selectors[repeller]
	groups    map[likeness]*[]*snapshot.Pod
}

type likeness struct {
	cohort *snapshot.Cohort
	shape  *snapshot.Shape
}

type repeller struct {
	key  string
	pods *[]*snapshot.Pod
}

func newRepellers() *repellers { return &repellers{groups: map[likeness]*[]*snapshot.Pod{}} }

func (r *repellers) add(s *snapshot.Snapshot, pod *snapshot.Pod) {
	terms := pod.Shape.AntiAffinity()
	if len(terms) == 0 {
		return
	}
	group := r.groups[likeness{pod.Cohort, pod.Shape}]
	if group == nil {
		group = new([]*snapshot.Pod)
		r.groups[likeness{pod.Cohort, pod.Shape}] = group
		for _, source := range terms {
			t := termOf(s, pod.Cohort, source)
			for _, namespace := range t.namespaces {
				r.selectors.Add(namespace, t.selector, repeller{t.key, group})
			}
		}
	}
	*group = append(*group, pod)
}

type domain struct{ key, value string }

type affinityDemand struct {
	// barred maps the domains that anti-affinity, in either direction, rules out.
	barred     map[domain]Misfit
	barredKeys []string
	needKeys   []string
	welcome    map[domain]bool
	// founder is set for the first pod of a group that needs only itself.
	founder bool
}

func (c *Cluster) domainOf(pod *snapshot.Pod, key string) (domain, bool) {
	if !occupies(pod) || c.removed[pod] || c.node(pod.Node) == nil {
		return domain{}, false
	}
	value, labelled := c.node(pod.Node).Labels[key]
	return domain{key, value}, labelled
}

func (c *Cluster) affinityDemandOf(pod *snapshot.Pod) affinityDemand {
	a := affinityDemand{barred: map[domain]Misfit{}}
	keys := map[string]bool{}
	bar := func(other *snapshot.Pod, key string, cause Cause) {
		if at, placed := c.domainOf(other, key); placed {
			a.barred[at], keys[key] = Misfit{Cause: cause, Subject: key, Holder: other}, true
		}
	}
	for _, r := range append(c.repellers.selectors.Matching(pod.Cohort), c.repelling.selectors.Matching(pod.Cohort)...) {
		for _, other := range *r.pods {
			bar(other, r.key, Repelled)
		}
	}
	for _, source := range pod.Shape.AntiAffinity() {
		t := termOf(c.snap, pod.Cohort, source)
		for _, namespace := range t.namespaces {
			for other := range c.Select(namespace, t.selector) {
				bar(other, t.key, AntiAffinity)
			}
		}
	}
	a.barredKeys = slices.Sorted(maps.Keys(keys))
	if affinity := pod.Shape.Affinity; affinity != nil && affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		c.findCompany(&a, pod, affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return a
}

// findCompany counts only the pods that match every term, as the scheduler does.
func (c *Cluster) findCompany(a *affinityDemand, pod *snapshot.Pod, sources []corev1.PodAffinityTerm) {
	var terms []term
	for _, source := range sources {
		terms, a.needKeys = append(terms, termOf(c.snap, pod.Cohort, source)), append(a.needKeys, source.TopologyKey)
	}
	matchesAll := func(cohort *snapshot.Cohort) bool {
		return !slices.ContainsFunc(terms, func(t term) bool { return !t.matches(cohort) })
	}
	a.welcome = map[domain]bool{}
	for _, namespace := range terms[0].namespaces {
		for other := range c.Select(namespace, terms[0].selector) {
			for _, key := range a.needKeys {
				if at, placed := c.domainOf(other, key); placed && matchesAll(other.Cohort) {
					a.welcome[at] = true
				}
			}
		}
	}
	a.founder = len(a.welcome) == 0 && matchesAll(pod.Cohort)
}

func (a *affinityDemand) misfit(n *node) Misfit {
	for _, key := range a.needKeys {
		if value, labelled := n.Labels[key]; !labelled || (!a.founder && !a.welcome[domain{key, value}]) {
			return Misfit{Cause: PodAffinity, Subject: key}
		}
	}
	for _, key := range a.barredKeys {
		if value, labelled := n.Labels[key]; labelled && a.barred[domain{key, value}].Cause != Fits {
			return a.barred[domain{key, value}]
		}
	}
	return Misfit{}
}
