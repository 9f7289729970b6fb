package model

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Roll describes a drain of the targets in batches, each of which is back before the next begins.
type Roll struct {
	// MaxUnavailable is the most nodes in a batch.
	MaxUnavailable int
	// Canary makes the first batch one node.
	Canary bool
	// Out are the targets that an earlier attempt has left cordoned. They are the first batch.
	Out         []string
	NodeTimeout time.Duration
	// BalancerWait is how long the load balancers get to drop a batch.
	BalancerWait time.Duration
	// NextOnly plans no further than the first batch.
	NextOnly bool
}

// later is the cluster with other nodes and pods. It keeps the indexes that depend on neither.
func (c *Cluster) later(nodes []*corev1.Node, pods []*snapshot.Pod) *Cluster {
	later := &Cluster{
		Model:      c.Later(nodes, pods),
		lookups:    &lookups{origins: c.origins, services: c.services, adopters: c.adopters, NodesLeftOut: c.NodesLeftOut},
		Origins:    c.Origins,
		State:      c.State,
		suspended:  c.suspended,
		dependents: map[*budget.Budget]Dependents{},
	}
	later.Actual = later
	return later
}

// Steered is the cluster once these nodes have a roll's soft taint.
func (c *Cluster) Steered(names []string) *Cluster {
	isNamed := Options{Targets: names}.targetSet()
	nodes := slices.Clone(c.Snap.Nodes)
	for i, node := range nodes {
		if isNamed[node.Name] && !slices.Contains(node.Spec.Taints, snapshot.RollTaint) {
			nodes[i] = new(*node)
			nodes[i].Spec.Taints = append(slices.Clip(node.Spec.Taints), snapshot.RollTaint)
		}
	}
	return c.later(nodes, c.Snap.Pods)
}

// OnceBack is the cluster when the targets are open again, the fixes are undone, and the pods that waited have had their chance.
// lacking has, by workload, the replacements that do not run even then, or that may lose their place to a Pending pod.
func (d *Drain) OnceBack() (after *Cluster, lacking map[snapshot.Ref][]*sim.Replacement) {
	var nodes []*corev1.Node
	for node := range d.Result.Cluster.Nodes() {
		if d.IsTarget[node.Name] {
			node = d.asItComesBack(node)
		}
		nodes = append(nodes, node)
	}
	pods, owed := d.Result.Afterwards()
	pods = slices.DeleteFunc(pods, func(pod *snapshot.Pod) bool { return !pod.Active() && d.IsTarget[pod.Node] })
	after = d.Actual.later(nodes, pods)
	if len(owed) == 0 {
		return after, nil
	}
	settled := after.Settle(owed)
	lacking = settled.Lacking
	if len(lacking) == 0 && len(after.Snap.PodsOn("")) > 0 {
		lacking = after.SettleLast(owed).Lacking
	}
	nodes = nil
	for node := range settled.Cluster.Nodes() {
		nodes = append(nodes, node)
	}
	return after.later(nodes, settled.Cluster.Pods()), lacking
}

// asItComesBack keeps a replaced node's name, by which its drivers and its DaemonSets' pods are known. Its labels
// name another host, so that no local volume is found on it.
func (d *Drain) asItComesBack(node *corev1.Node) *corev1.Node {
	back := *node
	back.Spec.Taints = place.FreshCopy(node.Name, node).Spec.Taints
	back.Status.Conditions = nil
	// Someone else's cordon outlasts a reboot.
	back.Spec.Unschedulable = node.Spec.Unschedulable && !d.Replaced && !d.State.RollHasOut(node.Name)
	if !d.Returning {
		back.Labels = maps.Clone(node.Labels)
		place.RenameInLabels(back.Labels, node.Name, node.Name+"-successor")
	}
	return &back
}
