// Package place applies the default scheduler's hard constraints to a cluster
// that changes as a simulated drain goes on.
package place

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Index is the part of placement that no simulation changes.
type Index struct {
	snap *snapshot.Snapshot
	// antiAffinity has the snapshot's pods that have required anti-affinity.
	antiAffinity *antiAffinityIndex
	// selectorKeys caches a pod spec's node selector and affinity as a string,
	// and candidates the nodes that match each such string.
	selectorKeys map[*snapshot.PodSpec]string
	candidates   map[string]*candidates
	// domainCounts caches the counts of topology domains that are the same in every simulation.
	domainCounts map[string]int
	specDemands  map[*snapshot.PodSpec]*specDemand
	topologies   map[string]*topology
	// asFound is the simulation that has changed nothing.
	asFound        *Cluster
	lowestPriority int32
	// sharedNodes has the nodes as they are in the snapshot. Simulations must not change them.
	sharedNodes map[string]*node
	// requestsWithDefaults caches the answers of scoredRequests.
	requestsWithDefaults map[*snapshot.PodSpec]snapshot.Resources
	// deviceIndex is nil until a pod needs it.
	deviceIndex *deviceIndex
}

// NewIndex indexes a snapshot's nodes and pods.
func NewIndex(s *snapshot.Snapshot) *Index { return new(Index).Later(s) }

// Later indexes a snapshot that Snapshot.Later made of this one. It keeps the nodes that have not changed.
func (ix *Index) Later(s *snapshot.Snapshot) *Index {
	later := &Index{
		snap:         s,
		antiAffinity: newAntiAffinityIndex(),
		selectorKeys: map[*snapshot.PodSpec]string{},
		candidates:   map[string]*candidates{},
		domainCounts: map[string]int{},
		specDemands:  map[*snapshot.PodSpec]*specDemand{},
		topologies:   map[string]*topology{},
		sharedNodes:  map[string]*node{},

		requestsWithDefaults: map[*snapshot.PodSpec]snapshot.Resources{},
	}
	for i, source := range s.Nodes {
		n := ix.sharedNodes[source.Name]
		if n == nil || n.Node != source || n.position != i || !slices.Equal(s.PodsOn(n.Name), ix.snap.PodsOn(n.Name)) {
			n = newNode(source, i, source.Name)
			for _, pod := range s.PodsOn(source.Name) {
				if occupiesNode(pod) {
					n.addPod(pod)
				}
			}
		}
		later.sharedNodes[source.Name] = n
	}
	for _, pod := range s.Pods {
		later.lowestPriority = min(later.lowestPriority, pod.Spec.PriorityValue())
		if len(pod.Spec.AntiAffinity()) == 0 || !occupiesNode(pod) {
			continue
		}
		if n := later.sharedNodes[pod.Node]; n != nil {
			later.antiAffinity.add(s, pod, n)
		}
	}
	return later
}

func occupiesNode(pod *snapshot.Pod) bool { return pod.Node != "" && !pod.Finished() }

// Cluster is the snapshot with one simulation's changes laid over it. It
// copies only what is touched, so a small drain of a large cluster is cheap.
type Cluster struct {
	*Index
	cordoned map[string]bool
	// outOfTopology has the nodes that no longer count for topology spread.
	outOfTopology map[string]bool
	addedNodes    []*corev1.Node
	// nodes has, by name, the nodes that this simulation added, and nodesInOrder as addedNodes has them.
	nodes        map[string]*node
	nodesInOrder []*node
	// copies has, by position, its own copies of the shared ones.
	copies []*node

	removed            map[*snapshot.Pod]bool
	added, removedWith map[*snapshot.LabelSet][]*snapshot.Pod
	addedLabelSets     *snapshot.LabelSets
	addedAntiAffinity  *antiAffinityIndex
	// addedClaimUsers maps a claim to the pods that use it, of those that this simulation bound.
	addedClaimUsers map[snapshot.Ref][]*snapshot.Pod
	allocated       deviceState

	// ownDomainCounts caches the counts of topology domains that depend on this simulation:
	// on its cordons, for a constraint that honours taints, or on the nodes that it added or removed.
	ownDomainCounts map[string]int
	// unschedulable has the pods that need not be tried again until capacity is freed or added.
	unschedulable map[podClass]bool
	// mayReturn caches the answers of MayReturn.
	mayReturn map[podClass]bool
	counters  snapshot.Selectors[Counter]
	// countersOf caches those that match each label set.
	countersOf map[*snapshot.LabelSet][]Counter
	// spreadCounts follow, for each spread constraint, the pods in each domain.
	spreadCounts map[string]*domainTally
	// occupants follow the pods that affinity terms select.
	occupants map[string]*occupants
	// deadEnds shorten the search for a node, and ruledOutBy has those that each placed pod causes.
	deadEnds   map[deadEndsKey]*deadEnds
	ruledOutBy map[*snapshot.Pod][]deadEnd
	// cursor makes each search for a node start where the last one stopped.
	cursor int
}

// podClass identifies the pods that have the same labels and the same spec.
type podClass struct {
	labelSet *snapshot.LabelSet
	spec     *snapshot.PodSpec
}

func classOfPod(pod *snapshot.Pod) podClass { return podClass{labelSet: pod.LabelSet, spec: pod.Spec} }

// NewCluster starts a simulation with these nodes cordoned.
func (ix *Index) NewCluster(cordoned map[string]bool) *Cluster {
	c := &Cluster{
		Index:             ix,
		cordoned:          cordoned,
		outOfTopology:     map[string]bool{},
		nodes:             map[string]*node{},
		copies:            make([]*node, len(ix.snap.Nodes)),
		removed:           map[*snapshot.Pod]bool{},
		added:             map[*snapshot.LabelSet][]*snapshot.Pod{},
		removedWith:       map[*snapshot.LabelSet][]*snapshot.Pod{},
		addedLabelSets:    snapshot.NewLabelSets(),
		addedAntiAffinity: newAntiAffinityIndex(),
		addedClaimUsers:   map[snapshot.Ref][]*snapshot.Pod{},
		ownDomainCounts:   map[string]int{},
		unschedulable:     map[podClass]bool{},
		spreadCounts:      map[string]*domainTally{},
		countersOf:        map[*snapshot.LabelSet][]Counter{},
		occupants:         map[string]*occupants{},
		deadEnds:          map[deadEndsKey]*deadEnds{},
		ruledOutBy:        map[*snapshot.Pod][]deadEnd{},
		mayReturn:         map[podClass]bool{},
	}
	for name := range cordoned {
		c.editable(name)
	}
	return c
}

func (ix *Index) untouched() *Cluster {
	if ix.asFound == nil {
		ix.asFound = ix.NewCluster(nil)
	}
	return ix.asFound
}

// LabelSet returns the one shared label set for these labels.
func (c *Cluster) LabelSet(namespace string, set map[string]string) *snapshot.LabelSet {
	if labelSet := c.snap.LabelSets.Find(namespace, set); labelSet != nil {
		return labelSet
	}
	return c.addedLabelSets.Intern(namespace, set)
}

// Add puts a new pod in the cluster, bound or not.
func (c *Cluster) Add(pod *snapshot.Pod) {
	c.added[pod.LabelSet] = append(c.added[pod.LabelSet], pod)
	c.count(pod, 1)
	c.occupy(pod)
	c.keepDevices(pod)
}

// Bind places a pod that Add has put in the cluster.
func (c *Cluster) Bind(pod *snapshot.Pod, name string) {
	c.Change(pod, func() { pod.Node = name })
	c.occupy(pod)
	c.takeDevices(pod)
}

func (c *Cluster) occupy(pod *snapshot.Pod) {
	if n := c.editable(pod.Node); n != nil && occupiesNode(pod) {
		n.addPod(pod)
		c.addedAntiAffinity.add(c.snap, pod, n)
		for _, claim := range pod.Claims() {
			c.addedClaimUsers[claim] = append(c.addedClaimUsers[claim], pod)
		}
	}
}

// Remove takes a pod out of the cluster.
func (c *Cluster) Remove(pod *snapshot.Pod) {
	c.takeOut(pod)
	if !c.cordoned[pod.Node] {
		clear(c.unschedulable)
	}
}

// takeOut and putBack let preemption try a removal without clearing the cache of unschedulable pods.
func (c *Cluster) takeOut(pod *snapshot.Pod) {
	c.count(pod, -1)
	if !c.removed[pod] {
		c.removedWith[pod.LabelSet] = append(c.removedWith[pod.LabelSet], pod)
	}
	c.removed[pod] = true
	c.reopenDeadEnds(pod)
	if n := c.editable(pod.Node); n != nil {
		n.removePod(pod)
	}
}

func (c *Cluster) putBack(pod *snapshot.Pod) {
	delete(c.removed, pod)
	c.removedWith[pod.LabelSet] = slices.DeleteFunc(c.removedWith[pod.LabelSet], func(other *snapshot.Pod) bool { return other == pod })
	c.count(pod, 1)
	c.editable(pod.Node).addPod(pod)
}

// Pods lists every pod that is in the cluster now: those of the snapshot in its order, and then the others in none.
func (c *Cluster) Pods() []*snapshot.Pod {
	pods := slices.Clone(c.snap.Pods)
	for _, added := range c.added {
		pods = append(pods, added...)
	}
	return slices.DeleteFunc(pods, c.Removed)
}

// Removed reports whether a pod has been taken out.
func (c *Cluster) Removed(pod *snapshot.Pod) bool { return c.removed[pod] }

// Select yields the pods that a selector matches now.
func (c *Cluster) Select(namespace string, selector labels.Selector) iter.Seq[*snapshot.Pod] {
	return func(yield func(*snapshot.Pod) bool) {
		for _, labelSet := range c.labelSets(namespace, selector) {
			for _, pods := range [...][]*snapshot.Pod{c.snap.PodsWith(labelSet), c.added[labelSet]} {
				for _, pod := range pods {
					if !c.removed[pod] && !yield(pod) {
						return
					}
				}
			}
		}
	}
}

func (c *Cluster) labelSets(namespace string, selector labels.Selector) []*snapshot.LabelSet {
	return append(c.snap.LabelSets.Select(namespace, selector), c.addedLabelSets.Select(namespace, selector)...)
}
