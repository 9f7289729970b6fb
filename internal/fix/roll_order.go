package fix

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// candidate is a node that a roll has yet to do.
type candidate struct {
	name, zone string
	// pods counts those that would move.
	pods int
	// tied are the workloads with data on it, whose pods can only wait for it.
	tied           []snapshot.Ref
	isControlPlane bool
	isDown         bool
	// hasSelf is set if drainguard itself runs there.
	hasSelf bool
}

func (b *batcher) candidate(cluster *model.Cluster, node *corev1.Node) candidate {
	c := candidate{name: node.Name, zone: node.Labels[corev1.LabelTopologyZone]}
	c.isControlPlane = snapshot.IsControlPlane(node)
	c.isDown = snapshot.NotReady(node)
	for _, pod := range cluster.Snap.PodsOn(node.Name) {
		c.hasSelf = c.hasSelf || pod.Ref() == b.options.Self
		if pod.Active() && !pod.Owner.IsDaemon() && !pod.Static() {
			c.pods++
		}
	}
	for _, volume := range cluster.LocalVolumesOn(node.Name) {
		for _, pod := range cluster.Snap.PodsUsing(volume.Claim) {
			c.tied = append(c.tied, pod.Workload)
		}
	}
	return c
}

// candidates lists the nodes from which the next batch is taken, the best first, and counts those left in their zone.
func (b *batcher) candidates() (names []string, inZone int) {
	cluster := b.search.cluster
	var all []candidate
	for _, name := range b.todo {
		all = append(all, b.candidate(cluster, cluster.Snap.Node(name)))
	}
	if len(all) > 1 {
		all = slices.DeleteFunc(all, func(c candidate) bool { return c.hasSelf })
	}
	// A node that is down may never come back, and must not hold up the others.
	if slices.ContainsFunc(all, func(c candidate) bool { return !c.isDown }) {
		all = slices.DeleteFunc(all, func(c candidate) bool { return c.isDown })
	}
	zone := slices.MinFunc(all, func(x, y candidate) int { return cmp.Compare(x.zone, y.zone) }).zone
	all = slices.DeleteFunc(all, func(c candidate) bool { return c.zone != zone })

	// The early batches' pods may have to move again, so the nodes with the fewest go first.
	slices.SortStableFunc(all, func(x, y candidate) int { return cmp.Compare(x.pods, y.pods) })
	if !b.Canary {
		// Those that cannot share a batch need one each, so every batch takes its part of them.
		slices.SortStableFunc(all, func(x, y candidate) int { return y.constraints() - x.constraints() })
	}
	return apart(all), len(all)
}

func (c candidate) constraints() int {
	if c.isControlPlane {
		return len(c.tied) + 1
	}
	return len(c.tied)
}

// apart puts last the nodes that share a tied workload with an earlier one. Of the control plane it keeps one node, for etcd's quorum.
func apart(all []candidate) []string {
	var first, last []string
	taken := map[snapshot.Ref]bool{}
	hasControlPlane := false
	for _, c := range all {
		if c.isControlPlane && hasControlPlane {
			continue
		}
		hasControlPlane = hasControlPlane || c.isControlPlane
		if slices.ContainsFunc(c.tied, func(workload snapshot.Ref) bool { return taken[workload] }) {
			last = append(last, c.name)
			continue
		}
		first = append(first, c.name)
		for _, workload := range c.tied {
			taken[workload] = true
		}
	}
	return append(first, last...)
}
