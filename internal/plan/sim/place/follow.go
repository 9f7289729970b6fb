package place

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Counter keeps a tally of pods. It gets 1 for a pod that comes and -1 for one that goes.
// A pod that changes goes as it was, and comes as it is.
type Counter func(pod *snapshot.Pod, delta int)

// Follow counts the pods that a selector matches, now and as they change.
// Counting them again in each round would make a drain of n pods under one PDB cost n².
func (c *Cluster) Follow(namespace string, selector labels.Selector, count Counter) {
	for pod := range c.Select(namespace, selector) {
		count(pod, 1)
	}
	c.addCounter(namespace, selector, count)
}

// FollowChanges is Follow for a tally that has the snapshot's pods already.
func (c *Cluster) FollowChanges(namespace string, selector labels.Selector, count Counter) {
	for _, labelSet := range c.labelSets(namespace, selector) {
		for _, pod := range c.added[labelSet] {
			count(pod, 1)
		}
		for _, pod := range c.removedWith[labelSet] {
			count(pod, -1)
		}
	}
	c.addCounter(namespace, selector, count)
}

func (c *Cluster) addCounter(namespace string, selector labels.Selector, count Counter) {
	c.counters.Add(namespace, selector, count)
	for _, labelSet := range c.labelSets(namespace, selector) {
		delete(c.countersOf, labelSet)
	}
}

// isWide reports whether a selector matches so many of the snapshot's pods that keeping a tally costs less than counting them again.
func (ix *Index) isWide(namespace string, selector labels.Selector) bool {
	const wide = 50
	pods := 0
	for _, labelSet := range ix.snap.LabelSets.Select(namespace, selector) {
		pods += len(ix.snap.PodsWith(labelSet))
	}
	return pods >= wide
}

// Change edits a pod that Add has put in the cluster.
func (c *Cluster) Change(pod *snapshot.Pod, edit func()) {
	c.count(pod, -1)
	edit()
	c.count(pod, 1)
}

func (c *Cluster) count(pod *snapshot.Pod, delta int) {
	if c.removed[pod] {
		return
	}
	counters, known := c.countersOf[pod.LabelSet]
	if !known {
		counters = c.counters.Matching(pod.LabelSet)
		c.countersOf[pod.LabelSet] = counters
	}
	for _, count := range counters {
		count(pod, delta)
	}
}

// Tally adds to one of a map's counts, and drops it at zero.
func Tally[K comparable](counts map[K]int, key K, delta int) {
	counts[key] += delta
	if counts[key] == 0 {
		delete(counts, key)
	}
}
