package place

import (
	"cmp"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Choose stops looking once it has enough nodes that fit, as the scheduler does
// in pkg/scheduler/schedule_one.go in kubernetes/kubernetes.
const enoughNodes = 24

// Strategy is how to choose among nodes that fit. The zero value chooses as the
// default scheduler tends to; the others probe whether the choice matters.
type Strategy struct {
	Pack   bool
	Random *rand.Rand
	// RandomOrder lets Random also decide which pod is created or placed first.
	RandomOrder bool
	// RanOn, if set, is the node of the pod that this one replaces. A node that can run it too is preferred.
	RanOn *corev1.Node
}

// Shuffle reorders items whose order in a real cluster is down to chance, if the strategy has RandomOrder.
func Shuffle[T any](strategy Strategy, items []T) {
	if strategy.RandomOrder {
		strategy.Random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
}

// Choice is where a pod goes.
type Choice struct {
	// Node is empty if none fits.
	Node string
	// HasAlternatives is set when another node would have done too.
	HasAlternatives bool
	// Risk says why a node that the scheduler could pick may not run the pod.
	Risk string
	// Victims must be preempted first.
	Victims []*snapshot.Pod
}

// Choose finds a node for a pod. It takes a cordoned node only as a last resort.
func (c *Cluster) Choose(pod *snapshot.Pod, strategy Strategy) Choice {
	if pinned := pod.Spec.NodeName; pinned != "" {
		if c.node(pinned) == nil {
			return Choice{}
		}
		return Choice{Node: pinned}
	}
	if len(pod.Spec.SchedulingGates) > 0 {
		return Choice{}
	}
	if c.unschedulable[classOfPod(pod)] {
		return Choice{}
	}
	d := c.demandOf(pod)
	if d.volumes.obstacle != "" {
		return Choice{}
	}
	choice := c.search(d, strategy)
	if choice.Node == "" {
		choice = c.preempt(d, strategy)
	}
	if choice.Node == "" && c.onlyCapacityCanHelp(d) {
		c.unschedulable[classOfPod(pod)] = true
	}
	return choice
}

// NextNode is where a pod that is bound would most likely go if it were scheduled again. It is empty if no node fits.
func (c *Cluster) NextNode(pod *snapshot.Pod) string {
	unbound := *pod
	unbound.Node = ""
	return c.Choose(&unbound, Strategy{}).Node
}

// onlyCapacityCanHelp reports whether a pod that fits nowhere will stay that way
// until capacity is freed or added outside the targets.
func (c *Cluster) onlyCapacityCanHelp(d *demand) bool {
	rulesOutAny := func(forbidden exclusion) bool { return c.anyOccupant(forbidden.occupants) }
	return len(d.spread) == 0 &&
		!slices.ContainsFunc(d.affinity.forbidden, rulesOutAny) &&
		len(d.affinity.required) == 0 &&
		len(d.volumes.attachments) == 0 &&
		!c.mayGetDevicesFromTargets(d) &&
		!d.toleratesCordon
}

func (c *Cluster) search(d *demand, strategy Strategy) Choice {
	feasible, lastResort := c.feasibleNodes(d)
	if len(feasible) == 0 {
		return Choice{Node: lastResort}
	}
	feasible, risk := c.preferRunnable(d.pod, feasible, strategy.RanOn)
	var chosen *node
	if strategy.Random != nil {
		chosen = feasible[strategy.Random.IntN(len(feasible))]
	} else {
		chosen = d.highestScoring(feasible, strategy.Pack)
	}
	return Choice{Node: chosen.Name, HasAlternatives: len(feasible) > 1, Risk: risk}
}

// feasibleNodes returns up to enoughNodes nodes that fit and are not targets, and the last target seen to fit.
func (c *Cluster) feasibleNodes(d *demand) (feasible []*node, lastResort string) {
	total := len(d.candidates.nodes) + len(c.addedNodes)
	deadEnds := c.deadEndsFor(d)
	for tried := 0; tried < total && len(feasible) < enoughNodes; tried++ {
		c.cursor++
		i := c.cursor % total
		n := c.candidate(d, i)
		// The cheapest filters come first, as they may leave one node in thousands.
		if (n.cordoned && !d.toleratesCordon) || d.violatedSpread(n) != nil || deadEnds.has(i) {
			continue
		}
		if c.filter(d, n).Cause != Fits {
			c.noteDeadEnd(deadEnds, i, n)
			continue
		}
		if n.cordoned && c.cordoned[n.Name] {
			lastResort = n.Name
		} else {
			feasible = append(feasible, n)
		}
	}
	return feasible, lastResort
}

// candidate counts through a pod's candidates, and on through the added nodes.
func (c *Cluster) candidate(d *demand, i int) *node {
	if shared := d.candidates.nodes; i >= len(shared) {
		return c.nodesInOrder[i-len(shared)]
	}
	return c.current(d.candidates.nodes[i])
}

// softTaintCost outweighs a node's emptiness and a preferred term, as the scheduler's weight for taints does.
const softTaintCost = 1000

// highestScoring prefers nodes without soft taints, the pod's preferred node affinity, and empty nodes. With pack, it prefers full nodes.
func (d *demand) highestScoring(feasible []*node, pack bool) *node {
	preference := d.preference()
	var best *node
	var bestScore float64
	for _, n := range feasible {
		score := d.emptiness(n)
		if pack {
			score = -score
		} else {
			score += preference(n) - softTaintCost*d.avoidedTaints(n)
		}
		if best == nil || score > bestScore || (score == bestScore && n.Name < best.Name) {
			best = n
			bestScore = score
		}
	}
	return best
}

// emptiness sums the shares of CPU and memory that would stay free. The number of pods breaks ties.
func (d *demand) emptiness(n *node) float64 {
	score := -float64(len(n.pods)) / 1000
	for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if total := n.allocatable.of(name); total > 0 {
			score += float64(total-n.requested.of(name)-d.requests.of(name)) / float64(total)
		}
	}
	return score
}

// Rejection is one reason, and the nodes that it applies to.
type Rejection struct {
	FilterResult
	Nodes []string
}

// Explain sorts every node by why the pod does not fit it. Those that fit come under Fits.
func (c *Cluster) Explain(pod *snapshot.Pod) []Rejection {
	type reason struct {
		cause   Cause
		subject string
	}
	d := c.demandOf(pod)
	var rejections []Rejection
	position := map[reason]int{}
	for _, source := range slices.Concat(c.snap.Nodes, c.addedNodes) {
		n := c.node(source.Name)
		result := withLabel(c.filter(d, n), pod, n)
		key := reason{result.Cause, result.Subject}
		if _, seen := position[key]; !seen {
			position[key] = len(rejections)
			rejections = append(rejections, Rejection{FilterResult: result})
		}
		rejection := &rejections[position[key]]
		rejection.Nodes = append(rejection.Nodes, source.Name)
	}
	slices.SortStableFunc(rejections, func(a, b Rejection) int { return cmp.Compare(b.Cause, a.Cause) })
	return rejections
}

// FitsOn reports whether a pod may be placed on a node now.
func (c *Cluster) FitsOn(pod *snapshot.Pod, name string) bool {
	return c.node(name) != nil && c.Filter(pod, name).Cause == Fits
}

// Filter says what keeps a pod off a node that exists.
func (c *Cluster) Filter(pod *snapshot.Pod, name string) FilterResult {
	n := c.node(name)
	return withLabel(c.filter(c.demandOf(pod), n), pod, n)
}

// FilterIfEmpty says what would keep a pod off a node that has not been added, whichever pods ran there or elsewhere.
func (c *Cluster) FilterIfEmpty(pod *snapshot.Pod, added NewNode) FilterResult {
	d := &demand{pod: pod, specDemand: c.specDemandOf(pod.Spec), volumes: c.volumeDemandOf(pod)}
	n := newNode(added.Node, addedNode, added.Like)
	if result := d.filterUnresolvable(n); result.Cause != Fits {
		return withLabel(result, pod, n)
	}
	for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if d.requests.of(name) > n.allocatable.of(name) {
			return FilterResult{Cause: Insufficient, Subject: string(name)}
		}
	}
	return FilterResult{}
}

// withLabel names the label that a node lacks, which is too slow to find in each search.
func withLabel(result FilterResult, pod *snapshot.Pod, n *node) FilterResult {
	if result.Cause == NodeSelector {
		result.Subject = unmetSelector(pod.Spec, n.Node)
	}
	return result
}

// FitsIfReopened reports whether a pod may be placed on any of these nodes, but for their cordons.
func (c *Cluster) FitsIfReopened(pod *snapshot.Pod, names ...string) bool {
	d := c.demandOf(pod)
	return d.volumes.obstacle == "" && slices.ContainsFunc(names, func(name string) bool {
		if c.node(name) == nil {
			return false
		}
		open := *c.node(name)
		open.cordoned = false
		open.taints = slices.DeleteFunc(slices.Clone(open.taints), func(t corev1.Taint) bool { return t.Key == cordonTaint.Key })
		return c.filter(d, &open).Cause == Fits
	})
}
