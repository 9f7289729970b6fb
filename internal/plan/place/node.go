package place

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// node is a Node with the pods on it and the sum of their requests.
type node struct {
	*corev1.Node
	cordoned    bool
	allocatable snapshot.Resources
	requested   snapshot.Resources
	pods        []*snapshot.Pod
	// templateName names the node that an added one was copied from. For any other, it is the node's own name.
	templateName string
}

func (ix *Index) sharedNode(name string) *node {
	if n, known := ix.sharedNodes[name]; known {
		return n
	}
	source := ix.snap.Node(name)
	if source == nil {
		return nil
	}
	n := &node{
		Node:         source,
		cordoned:     source.Spec.Unschedulable,
		allocatable:  snapshot.ResourcesOf(source.Status.Allocatable),
		requested:    snapshot.Resources{},
		templateName: name,
	}
	for _, pod := range ix.snap.PodsOn(name) {
		if occupiesNode(pod) {
			n.addPod(pod)
		}
	}
	ix.sharedNodes[name] = n
	return n
}

// node returns a node to read, or nil if there is none.
func (c *Cluster) node(name string) *node {
	if c.nodes[name] != nil || c.cordoned[name] {
		return c.editable(name)
	}
	return c.sharedNode(name)
}

// Nodes yields every node, the added ones too, with the pods that are now on it.
func (c *Cluster) Nodes() iter.Seq2[*corev1.Node, []*snapshot.Pod] {
	return func(yield func(*corev1.Node, []*snapshot.Pod) bool) {
		for _, source := range slices.Concat(c.snap.Nodes, c.addedNodes) {
			if !yield(source, c.node(source.Name).pods) {
				return
			}
		}
	}
}

// editable returns this simulation's own copy of a node, or nil if there is none.
func (c *Cluster) editable(name string) *node {
	if n := c.nodes[name]; n != nil {
		return n
	}
	shared := c.sharedNode(name)
	if shared == nil {
		return nil
	}
	n := *shared
	n.cordoned = shared.cordoned || c.cordoned[name]
	n.requested = maps.Clone(shared.requested)
	n.pods = slices.Clone(shared.pods)
	c.nodes[name] = &n
	return &n
}

func (n *node) addPod(pod *snapshot.Pod) {
	n.pods = append(n.pods, pod)
	for name, amount := range pod.Spec.Requests {
		n.requested[name] += amount
	}
}

func (n *node) removePod(pod *snapshot.Pod) {
	if i := slices.Index(n.pods, pod); i >= 0 {
		n.pods = slices.Delete(n.pods, i, i+1)
		for name, amount := range pod.Spec.Requests {
			n.requested[name] -= amount
		}
	}
}

// NewNode is a node that does not exist yet.
type NewNode struct {
	*corev1.Node
	// Like names the real node whose CSI drivers it has.
	Like string
}

// FreshCopy is a node as its pool would make it anew.
func FreshCopy(name string, template *corev1.Node) *corev1.Node {
	fresh := &corev1.Node{Status: corev1.NodeStatus{Allocatable: template.Status.Allocatable}}
	fresh.Name = name
	fresh.Labels = map[string]string{}
	maps.Copy(fresh.Labels, template.Labels)
	RenameInLabels(fresh.Labels, template.Name, name)
	fresh.Spec.Taints = slices.DeleteFunc(slices.Clone(template.Spec.Taints), isTransientTaint)
	return fresh
}

// RenameInLabels changes the labels that name a node.
func RenameInLabels(labels map[string]string, from, to string) {
	for key, value := range labels {
		if value == from || key == corev1.LabelHostname {
			labels[key] = to
		}
	}
}

// AddEmptyNode adds a node with no pods.
func (c *Cluster) AddEmptyNode(added NewNode) {
	c.nodes[added.Name] = &node{
		Node:         added.Node,
		allocatable:  snapshot.ResourcesOf(added.Status.Allocatable),
		requested:    snapshot.Resources{},
		templateName: added.Like,
	}
	c.addedNodes = append(c.addedNodes, added.Node)
	clear(c.ownDomainCounts)
	clear(c.unschedulable)
}

// AddNode adds a fresh copy of a template node, with the DaemonSet pods that the template runs.
func (c *Cluster) AddNode(name string, template *corev1.Node) {
	c.AddEmptyNode(NewNode{Node: FreshCopy(name, template), Like: template.Name})
	for _, pod := range c.snap.PodsOn(template.Name) {
		if pod.Owner.IsDaemon() && pod.Active() {
			c.AddCopy(pod, name)
		}
	}
}

// AddCopy puts a Ready copy of a pod on a node.
func (c *Cluster) AddCopy(pod *snapshot.Pod, node string) {
	twin := *pod
	twin.Node = node
	twin.Ready = true
	c.Add(&twin)
}

// DropLastNode takes back the last AddNode.
func (c *Cluster) DropLastNode() {
	last := len(c.addedNodes) - 1
	name := c.addedNodes[last].Name
	for _, pod := range slices.Clone(c.nodes[name].pods) {
		c.Remove(pod)
	}
	delete(c.nodes, name)
	c.addedNodes = c.addedNodes[:last]
	clear(c.ownDomainCounts)
}

// RemoveFromTopology stops a node from counting as a domain to spread over, and reports whether it still did.
func (c *Cluster) RemoveFromTopology(name string) bool {
	counted := !c.outOfTopology[name]
	c.outOfTopology[name] = true
	clear(c.ownDomainCounts)
	return counted
}
