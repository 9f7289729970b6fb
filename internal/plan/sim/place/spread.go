package place

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// spreadDemand is what one DoNotSchedule constraint asks of a node. It follows
// pkg/scheduler/framework/plugins/podtopologyspread/filtering.go in kubernetes/kubernetes.
type spreadDemand struct {
	*topology
	counts *domainTally
	// maxCount is how many matching pods a domain may already have and still take this one.
	maxCount int
}

// spreadScope says which nodes count for a constraint.
type spreadScope struct {
	*demand
	keys                          []string
	honoursSelector, honoursTaint bool
}

func isSoft(t corev1.TopologySpreadConstraint) bool {
	return t.WhenUnsatisfiable != corev1.DoNotSchedule
}

func (c *Cluster) spreadDemandsOf(d *demand) []spreadDemand {
	hard := slices.DeleteFunc(slices.Clone(d.pod.Spec.TopologySpreadConstraints), isSoft)
	scope := spreadScope{demand: d}
	for _, constraint := range hard {
		scope.keys = append(scope.keys, constraint.TopologyKey)
	}
	var all []spreadDemand
	for _, constraint := range hard {
		affinityPolicy := ptr.Deref(constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor)
		taintsPolicy := ptr.Deref(constraint.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore)
		scope.honoursSelector = affinityPolicy == corev1.NodeInclusionPolicyHonor
		scope.honoursTaint = taintsPolicy == corev1.NodeInclusionPolicyHonor
		all = append(all, c.spreadDemandOf(scope, constraint))
	}
	return all
}

func (c *Cluster) spreadDemandOf(scope spreadScope, constraint corev1.TopologySpreadConstraint) spreadDemand {
	pod := scope.pod
	s := spreadDemand{topology: c.topologyOf(constraint.TopologyKey), counts: &domainTally{}, maxCount: int(constraint.MaxSkew)}
	selector := c.snap.SpecSelector(constraint.LabelSelector)
	selector = withOwnLabels(selector, pod.Labels, selection.In, constraint.MatchLabelKeys)
	if selector.Matches(pod.Labels) {
		s.maxCount--
	}
	if _, selectable := selector.Requirements(); selector.Empty() || !selectable {
		// The scheduler counts no pods for an empty selector.
		return s
	}
	domainsKey := c.domainsKey(scope, s.key)
	s.counts = c.podsByDomain(scope, s.topology, selector, domainsKey)
	// A domain with no pod makes the minimum 0.
	domains := c.countDomains(scope, s.key, domainsKey)
	minDomains := int(ptr.Deref(constraint.MinDomains, 1))
	if domains > 0 && s.counts.occupied == domains && domains >= minDomains {
		s.maxCount += s.counts.fewest()
	}
	return s
}

func (c *Cluster) podsByDomain(scope spreadScope, t *topology, selector labels.Selector, domainsKey string) *domainTally {
	namespace := scope.pod.Namespace
	cacheKey := namespace + "|" + selector.String() + "|" + domainsKey
	if c.spreadCounts[cacheKey] != nil {
		return c.spreadCounts[cacheKey]
	}
	counts := &domainTally{}
	c.spreadCounts[cacheKey] = counts
	count := c.countByDomain(scope, t, counts)
	if len(c.cordoned) != 1 || !c.isWide(namespace, selector) {
		c.Follow(namespace, selector, count)
		return counts
	}
	// An audit drains each node in turn, and would count a wide workload as often.
	*counts = *c.untouched().podsByDomain(scope, t, selector, domainsKey).clone()
	countUncordoned := c.untouched().countByDomain(scope, t, counts)
	for target := range c.cordoned {
		for _, pod := range c.snap.PodsOn(target) {
			if pod.Namespace == namespace && selector.Matches(pod.Labels) {
				countUncordoned(pod, -1)
				count(pod, 1)
			}
		}
	}
	c.FollowChanges(namespace, selector, count)
	return counts
}

func (c *Cluster) countByDomain(scope spreadScope, t *topology, counts *domainTally) Counter {
	return func(pod *snapshot.Pod, delta int) {
		n := c.node(pod.Node)
		if n != nil && pod.Active() && !c.outOfTopology[n.Name] && scope.includes(n) {
			counts.add(t.domainOf(n), delta)
		}
	}
}

func (s spreadScope) includes(n *node) bool {
	for _, key := range s.keys {
		if _, labelled := n.Labels[key]; !labelled {
			return false
		}
	}
	if s.honoursSelector && !s.selectsNode(n) {
		return false
	}
	return !s.honoursTaint || filterTaints(s.pod.Spec, n).Cause == Fits
}

// domainsKey is equal for the constraints that spread over the same domains of the same nodes.
func (c *Cluster) domainsKey(scope spreadScope, key string) string {
	cacheKey := fmt.Sprint(key, scope.keys, scope.honoursSelector, c.selectorKey(scope.pod.Spec))
	if scope.honoursTaint {
		for _, t := range scope.pod.Spec.Tolerations {
			cacheKey += fmt.Sprint("|", t.Key, t.Operator, "=", t.Value, t.Effect)
		}
		cacheKey += "|taints"
	}
	return cacheKey
}

func (c *Cluster) countDomains(scope spreadScope, key, cacheKey string) int {
	cache := c.domainCounts
	if scope.honoursTaint || len(c.addedNodes)+len(c.outOfTopology) > 0 {
		cache = c.ownDomainCounts
	}
	count, known := cache[cacheKey]
	if !known {
		values := map[string]bool{}
		for _, source := range slices.Concat(c.snap.Nodes, c.addedNodes) {
			if c.outOfTopology[source.Name] {
				continue
			}
			if scope.includes(c.node(source.Name)) {
				values[source.Labels[key]] = true
			}
		}
		count = len(values)
		cache[cacheKey] = count
	}
	return count
}

// violatedSpread returns the first constraint that rules a node out, or nil.
func (d *demand) violatedSpread(n *node) *spreadDemand {
	for i := range d.spread {
		s := &d.spread[i]
		if domain := s.domainOf(n); domain == noDomain || s.counts.in(domain) > s.maxCount {
			return s
		}
	}
	return nil
}

func (d *demand) filterSpread(n *node) FilterResult {
	if s := d.violatedSpread(n); s != nil {
		return FilterResult{Cause: Spread, Subject: s.key}
	}
	return FilterResult{}
}
