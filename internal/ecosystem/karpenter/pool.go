// Package karpenter knows which nodes a NodePool can add. It follows pkg/controllers/provisioning in kubernetes-sigs/karpenter.
// The cloud's list of instance types is not in the cluster, so the sizes come from the nodes that are.
package karpenter

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Pool is a NodePool that has a template, with what is left of its limits.
type Pool struct {
	Name string
	// NotReady is set while Karpenter passes the pool over, as when its NodeClass is missing, and for a moment after each edit.
	NotReady     bool
	weight       int
	labels       map[string]string
	taints       []corev1.Taint
	requirements requirements
	// room has only the resources that are limited.
	room snapshot.Resources
	snap *snapshot.Snapshot
	// hardware and knownZones cache what the cluster's nodes show.
	hardware   []*corev1.Node
	knownZones []string
}

// nodePool is what is read of pkg/apis/v1/nodepool.go.
type nodePool struct {
	Spec struct {
		Weight   int                 `json:"weight"`
		Limits   corev1.ResourceList `json:"limits"`
		Template *struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				Requirements  requirements   `json:"requirements"`
				Taints        []corev1.Taint `json:"taints"`
				StartupTaints []corev1.Taint `json:"startupTaints"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Resources corev1.ResourceList `json:"resources"`
	} `json:"status"`
}

// resourceNodes is the resource by which a pool limits the number of its nodes.
const resourceNodes corev1.ResourceName = "nodes"

// Provisions reports whether Karpenter adds nodes to a NodePool for pending pods.
func Provisions(pool *unstructured.Unstructured) bool {
	return isDynamic(pool) && !isNotReady(pool)
}

// isDynamic is false for a pool with replicas, which is static, and for one that is being deleted.
func isDynamic(pool *unstructured.Unstructured) bool {
	return pool.GetDeletionTimestamp() == nil && snapshot.Field(pool.Object, "spec", "replicas") == nil
}

// isNotReady is false where a file omits the status.
func isNotReady(pool *unstructured.Unstructured) bool {
	return slices.ContainsFunc(snapshot.Maps(pool.Object, "status", "conditions"), func(condition map[string]any) bool {
		return condition["type"] == "Ready" && condition["status"] != "True"
	})
}

// HasTemplate is false for a NodePool in a snapshot of a release that did not save it.
func HasTemplate(pool *unstructured.Unstructured) bool {
	return snapshot.Field(pool.Object, "spec", "template") != nil
}

// Pools lists the dynamic ones, in the order in which Karpenter tries them. One that cannot be read adds no node.
func Pools(s *snapshot.Snapshot) (pools []*Pool) {
	for _, object := range s.Custom[snapshot.KindNodePool] {
		var read nodePool
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &read)
		if err != nil || read.Spec.Template == nil || !isDynamic(object) {
			continue
		}
		p := &Pool{
			Name:         object.GetName(),
			NotReady:     isNotReady(object),
			weight:       read.Spec.Weight,
			labels:       map[string]string{snapshot.KarpenterPool: object.GetName()},
			taints:       read.Spec.Template.Spec.Taints,
			requirements: read.Spec.Template.Spec.Requirements.withArchitecture(),
			room:         snapshot.ResourcesOf(read.Spec.Limits),
			snap:         s,
		}
		maps.Copy(p.labels, read.Spec.Template.Metadata.Labels)
		p.spend(p.used(read))
		pools = append(pools, p)
	}
	slices.SortStableFunc(pools, func(a, b *Pool) int { return cmp.Compare(b.weight, a.weight) })
	return pools
}

// used leaves out the machines that are still starting. They will take pods just as new ones would.
func (p *Pool) used(read nodePool) snapshot.Resources {
	used := snapshot.Resources{}
	reported := snapshot.ResourcesOf(read.Status.Resources)
	var counted int64
	for _, node := range p.snap.Nodes {
		if node.Labels[snapshot.KarpenterPool] != p.Name || isLeaving(node) {
			continue
		}
		counted++
		if isStarting(node, read.Spec.Template.Spec.StartupTaints) {
			add(reported, capacityOf(node), -1)
		} else {
			add(used, capacityOf(node), 1)
		}
	}
	// The status may also count machines that have no Node yet.
	if read.Status.Resources.Name(resourceNodes, "").Value() <= counted {
		for name, amount := range reported {
			used[name] = max(used[name], amount)
		}
	}
	return used
}

// isLeaving reports whether Karpenter has stopped counting a node against its limits.
func isLeaving(node *corev1.Node) bool {
	isDisrupted := func(taint corev1.Taint) bool { return taint.Key == "karpenter.sh/disrupted" }
	return node.DeletionTimestamp != nil || slices.ContainsFunc(node.Spec.Taints, isDisrupted)
}

func isStarting(node *corev1.Node, startupTaints []corev1.Taint) bool {
	passes := func(taint corev1.Taint) bool {
		isListed := slices.ContainsFunc(startupTaints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
		return isListed || taint.Key == "karpenter.sh/unregistered"
	}
	isInitialized := node.Labels["karpenter.sh/initialized"] == "true"
	return !isInitialized && !node.Spec.Unschedulable && (snapshot.NotReady(node) || slices.ContainsFunc(node.Spec.Taints, passes))
}

func capacityOf(node *corev1.Node) snapshot.Resources {
	capacity := snapshot.ResourcesOf(node.Status.Allocatable)
	maps.Copy(capacity, snapshot.ResourcesOf(node.Status.Capacity))
	capacity[resourceNodes] = 1
	return capacity
}

func add(to, amounts snapshot.Resources, times int64) {
	for name, amount := range amounts {
		to[name] += amount * times
	}
}

func (p *Pool) spend(amounts snapshot.Resources) {
	for name := range p.room {
		p.room[name] -= amounts[name]
	}
}

// Launch counts a machine against the limits.
func (p *Pool) Launch(machine Machine) { p.spend(capacityOf(machine.Node)) }

// ExceededBy names a limit that has no room for so many machines like this one, or is empty.
func (p *Pool) ExceededBy(machine Machine, count int64) corev1.ResourceName {
	capacity := capacityOf(machine.Node)
	for _, name := range slices.Sorted(maps.Keys(p.room)) {
		if capacity[name]*count > p.room[name] {
			return name
		}
	}
	return ""
}

// MayGrow reports whether the pool is Ready, and below the limits that every machine counts against.
func (p *Pool) MayGrow() bool {
	return !p.NotReady && !slices.ContainsFunc([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, resourceNodes},
		func(name corev1.ResourceName) bool {
			left, limited := p.room[name]
			return limited && left <= 0
		})
}

// Sample is a node with the labels that all of the pool's nodes have.
func (p *Pool) Sample() *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: p.labels}}
}
