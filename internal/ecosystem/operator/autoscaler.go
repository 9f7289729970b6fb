package operator

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/ecosystem/karpenter"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// NodeGroup is a pool to which an autoscaler can add nodes.
type NodeGroup struct {
	Autoscaler, Pool string
	// TemplateNodes are existing nodes, one for each zone, instance type and set of taints, that a new node would resemble.
	TemplateNodes []*corev1.Node
	// NodePool stands in for those where Karpenter's template is known. It has limits of its own.
	NodePool *karpenter.Pool
	Headroom int
	// HeadroomAssumed is set when no status gives the pool's maximum size.
	HeadroomAssumed bool
	// UnmatchedGroups is set when no group in the status could be matched to the pool, and it may be one of these.
	UnmatchedGroups []string
	// Deployments are the autoscaler's Deployments. An autoscaler that the cloud provider runs has none.
	Deployments []*snapshot.Workload
}

// MayGrow reports whether the group is below its limits.
func (g *NodeGroup) MayGrow() bool {
	return g.Headroom > 0 && (g.NodePool == nil || g.NodePool.MayGrow())
}

// NodeGroups lists the pools that an autoscaler adds to. Of those without nodes, it knows only Karpenter's.
func NodeGroups(d Drain) []*NodeGroup {
	autoscaler := findAutoscalers(d.Snapshot)
	if !autoscaler.exist() {
		return nil
	}
	partlyStays := map[string]bool{}
	for _, node := range d.Nodes {
		if !d.Targets[node.Name] {
			partlyStays[snapshot.PoolOf(node)] = true
		}
	}
	var all []*NodeGroup
	for _, pool := range karpenter.Pools(d.Snapshot) {
		if d.MayAddTarget(pool.Sample()) {
			continue
		}
		group := autoscaler.karpenterGroup(pool.Name)
		group.NodePool = pool
		all = append(all, group)
	}
	byPool := map[string]*NodeGroup{}
	for _, node := range d.Nodes {
		pool := snapshot.PoolOf(node)
		// A pool that is targeted, by name or in all its nodes, is not to grow. Karpenter's have no size, and outlast their nodes.
		poolStays := (partlyStays[pool] && !slices.Contains(d.Selection.Pools, pool)) || node.Labels[snapshot.KarpenterPool] != ""
		if !poolStays || !d.mayAddNodeLike(node) {
			continue
		}
		group := byPool[pool]
		if group == nil {
			group = autoscaler.nodeGroup(node, pool)
			byPool[pool] = group
			if group.Headroom > 0 {
				all = append(all, group)
			}
		}
		sameShape := func(template *corev1.Node) bool {
			return template.Labels[corev1.LabelTopologyZone] == node.Labels[corev1.LabelTopologyZone] &&
				template.Labels[corev1.LabelInstanceTypeStable] == node.Labels[corev1.LabelInstanceTypeStable] &&
				slices.EqualFunc(template.Spec.Taints, node.Spec.Taints, func(a, b corev1.Taint) bool { return a.MatchTaint(&b) })
		}
		if !slices.ContainsFunc(group.TemplateNodes, sameShape) {
			group.TemplateNodes = append(group.TemplateNodes, node)
		}
	}
	return all
}

// mayAddNodeLike reports whether a new node like this one would take the drain's pods, and not be drained in its turn.
func (d Drain) mayAddNodeLike(node *corev1.Node) bool {
	if !d.Targets[node.Name] {
		return !node.Spec.Unschedulable && !snapshot.NotReady(node)
	}
	return !d.MayAddTarget(node)
}

// MayAddTarget reports whether a new node like this one would be drained too.
func (d Drain) MayAddTarget(node *corev1.Node) bool {
	return d.Selection.IncludesNewNodeLike(node) && (d.DestroysPools || !ReplacedInPlace(d.Selection, node))
}

// ReplacedInPlace reports whether a node is in a Karpenter pool that is targeted by its name. Such a pool is
// rotated by draining the nodes that it has, while Karpenter adds others to it.
func ReplacedInPlace(selection snapshot.Targets, node *corev1.Node) bool {
	return selection.PoolLabel == "" && slices.Contains(selection.Pools, node.Labels[snapshot.KarpenterPool])
}

const (
	karpenterName     = "Karpenter"
	clusterAutoscaler = "cluster-autoscaler"
)

// AutoscalerRunBy names the node autoscaler that a workload is; empty if it is none.
func AutoscalerRunBy(workload snapshot.Ref) string {
	if workload.Kind != snapshot.KindDeployment {
		return ""
	}
	switch {
	case workload.Name == "karpenter":
		return karpenterName
	case strings.HasSuffix(workload.Name, clusterAutoscaler):
		return clusterAutoscaler
	}
	return ""
}

// autoscalers is what the snapshot shows of the node autoscalers.
type autoscalers struct {
	deployments map[string][]*snapshot.Workload
	// copiedPools tells, for each of Karpenter's NodePools, whether it grows and only its nodes show how.
	copiedPools map[string]bool
	// status is nil if cluster-autoscaler publishes none.
	status *autoscalerStatus
}

func findAutoscalers(s *snapshot.Snapshot) autoscalers {
	found := autoscalers{deployments: map[string][]*snapshot.Workload{}, copiedPools: map[string]bool{}}
	for _, w := range s.Workloads {
		if name := AutoscalerRunBy(w.Ref); name != "" {
			found.deployments[name] = append(found.deployments[name], w)
		}
	}
	for _, pool := range s.Custom[snapshot.KindNodePool] {
		found.copiedPools[pool.GetName()] = karpenter.Provisions(pool) && !karpenter.HasTemplate(pool)
	}
	for _, configMap := range s.ConfigMaps {
		if configMap.Name == snapshot.AutoscalerStatus {
			found.status = readStatus(configMap.Data["status"], s.Nodes)
		}
	}
	return found
}

func (a autoscalers) exist() bool {
	return len(a.deployments)+len(a.copiedPools) > 0 || a.status != nil
}

func (a autoscalers) karpenterGroup(pool string) *NodeGroup {
	return &NodeGroup{Autoscaler: karpenterName, Pool: pool, Deployments: a.deployments[karpenterName], Headroom: math.MaxInt}
}

func (a autoscalers) nodeGroup(node *corev1.Node, pool string) *NodeGroup {
	hasKarpenter := len(a.copiedPools) > 0 || a.deployments[karpenterName] != nil
	if nodePool := node.Labels[snapshot.KarpenterPool]; hasKarpenter && nodePool != "" {
		// Where the NodePools could be read, one that is not among them has been deleted.
		if a.copiedPools[nodePool] || len(a.copiedPools) == 0 {
			return a.karpenterGroup(pool)
		}
		return &NodeGroup{}
	}

	group := &NodeGroup{Autoscaler: clusterAutoscaler, Pool: pool, Deployments: a.deployments[clusterAutoscaler]}
	switch {
	case pool == "" || (a.status == nil && group.Deployments == nil):
	case a.status == nil || !a.status.listsGroups:
		group.Headroom = math.MaxInt
		group.HeadroomAssumed = true
	default:
		group.Headroom, group.UnmatchedGroups = a.status.headroomOf(pool)
	}
	return group
}
