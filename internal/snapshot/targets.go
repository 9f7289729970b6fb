package snapshot

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/option"
)

// KarpenterPool labels the nodes that Karpenter provisioned.
const KarpenterPool = "karpenter.sh/nodepool"

// KarpenterDoNotDisrupt is a pod's annotation: "true", or a duration from the pod's start.
const KarpenterDoNotDisrupt = "karpenter.sh/do-not-disrupt"

var poolLabels = []string{
	"kubernetes.azure.com/agentpool", "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"cloud.google.com/gke-nodepool", KarpenterPool, "karpenter.sh/provisioner-name", "agentpool",
}

// machineOwner is the annotation in which Cluster API names a node's MachineSet or MachinePool.
const machineOwner = "cluster.x-k8s.io/owner-name"

// machineSetSuffix is the random part that a MachineDeployment adds to its own name. Nodes name only the MachineSet.
// In kubernetes-sigs/cluster-api, see core/reconcilers/machinedeployment/machinedeployment_sync.go.
var machineSetSuffix = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5,10}$`)

// Pools lists the names that a node's pool goes by, the best known first.
func Pools(node *corev1.Node) []string {
	var names []string
	for _, key := range poolLabels {
		names = append(names, node.Labels[key])
	}
	owner := node.Annotations[machineOwner]
	names = append(names, owner)
	if node.Annotations["cluster.x-k8s.io/owner-kind"] == "MachineSet" {
		names = append(names, machineSetSuffix.ReplaceAllString(owner, ""))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	return slices.Compact(names)
}

// PoolOf is the name of a node's pool; empty if it has none.
func PoolOf(node *corev1.Node) string { return cmp.Or(Pools(node)...) }

// IsPoolLabel reports whether a label names a node's pool.
func IsPoolLabel(key string) bool { return slices.Contains(poolLabels, key) }

// SetPool moves a node to another pool, in each pool label that it has.
func SetPool(node *corev1.Node, pool string) {
	for key := range node.Labels {
		if IsPoolLabel(key) {
			node.Labels[key] = pool
		}
	}
	node.Annotations = map[string]string{machineOwner: pool}
}

var controlPlaneRoles = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/etcd"}

// IsControlPlane reports whether a node may run a member of etcd.
func IsControlPlane(node *corev1.Node) bool {
	return slices.ContainsFunc(controlPlaneRoles, labels.Set(node.Labels).Has)
}

// Unreachable reports whether a node's kubelet has stopped answering.
func Unreachable(node *corev1.Node) bool {
	return readiness(node) == corev1.ConditionUnknown ||
		slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable })
}

// NotReady reports whether a node says that it cannot run pods.
func NotReady(node *corev1.Node) bool { return readiness(node) != corev1.ConditionTrue }

func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionTrue
}

// NodesLeftOut lists the nodes that a dump lacks although it has pods that run on them.
// In a cluster, and so in a snapshot, such a node has really gone.
func (s *Snapshot) NodesLeftOut() []string {
	if s.ServerVersion != "" || len(s.Nodes) == 0 {
		return nil
	}
	var names []string
	for name, pods := range s.podsOnNode {
		if name != "" && s.Node(name) == nil && slices.ContainsFunc(pods, (*Pod).Active) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Targets says which nodes to drain. A user sets one of the first four fields. Those of a Terraform plan add up.
type Targets struct {
	Names    []string
	Selector labels.Selector
	Pools    []string
	All      bool
	// PoolLabel, if set, is the only label by which Pools are known.
	PoolLabel string
}

// String is the same for two that choose nodes in the same way.
func (t Targets) String() string {
	sorted := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	}
	switch {
	case t.All:
		return "all nodes"
	case t.Selector != nil:
		return "the nodes with " + t.Selector.String()
	case len(t.Pools) > 0:
		return "pool " + sorted(t.Pools)
	}
	return "node " + sorted(t.Names)
}

// PoolsOf lists the names by which these targets know a node's pool.
func (t Targets) PoolsOf(node *corev1.Node) []string {
	if t.PoolLabel != "" {
		return []string{node.Labels[t.PoolLabel]}
	}
	return Pools(node)
}

// NoMatchError is a target that matches no node.
type NoMatchError struct{ Target, Hint string }

// Cause is the error without its hint.
func (e *NoMatchError) Cause() string { return e.Target + " matches no node" }

func (e *NoMatchError) Error() string { return e.Cause() + "; " + e.Hint }

// Includes reports whether a node is a target.
func (t Targets) Includes(node *corev1.Node) bool {
	if t.All || slices.Contains(t.Names, node.Name) {
		return true
	}
	if t.Selector != nil && t.Selector.Matches(labels.Set(node.Labels)) {
		return true
	}
	isTargetPool := func(pool string) bool { return slices.Contains(t.Pools, pool) }
	return len(t.Pools) > 0 && slices.ContainsFunc(t.PoolsOf(node), isTargetPool)
}

// IncludesNewNodeLike reports whether a node that is added to this one's pool would be a target.
func (t Targets) IncludesNewNodeLike(node *corev1.Node) bool {
	t.Names = nil
	return t.Includes(node)
}

// Resolve lists the targets. With a NoMatchError it still returns those that exist.
func (t Targets) Resolve(nodes []*corev1.Node) ([]string, error) {
	var found, names, pools []string
	for _, node := range nodes {
		names = append(names, node.Name)
		pools = append(pools, t.PoolsOf(node)...)
		if t.Includes(node) {
			found = append(found, node.Name)
		}
	}
	slices.Sort(found)
	if err := cmp.Or(checkKnown("node", t.Names, names), checkKnown("pool", t.Pools, pools)); err != nil {
		return found, err
	}
	if len(found) > 0 {
		return found, nil
	}
	if t.Selector != nil {
		return nil, &NoMatchError{
			Target: fmt.Sprintf("selector %q", t.Selector),
			Hint:   "see the labels with kubectl get nodes --show-labels",
		}
	}
	return nil, &NoMatchError{Target: option.AllNodes.String(), Hint: "the cluster has none"}
}

// checkKnown returns a NoMatchError for the first wanted name that is not known.
func checkKnown(noun string, wanted, known []string) error {
	for _, name := range wanted {
		if slices.Contains(known, name) {
			continue
		}
		hint := fmt.Sprintf("there is no other %s, so choose nodes with %s", noun, option.Selector)
		if len(known) > 0 {
			hint = fmt.Sprintf("did you mean %s?", strings.Join(Nearest(name, known), ", "))
		}
		return &NoMatchError{Target: fmt.Sprintf("%s %q", noun, name), Hint: hint}
	}
	return nil
}

// MayMisspell reports whether a name is within a slip or two of the keyboard from another.
func MayMisspell(name, other string) bool {
	slips := 2
	if len(other) <= 3 {
		slips = 1
	}
	return smetrics.WagnerFischer(strings.ToLower(name), other, 1, 1, 1) <= slips
}

// Nearest returns up to three of the known names that are most like name.
func Nearest(name string, known []string) []string {
	distance := map[string]int{}
	for _, candidate := range known {
		distance[candidate] = smetrics.WagnerFischer(strings.ToLower(name), candidate, 1, 1, 1)
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(known)))
	slices.SortStableFunc(sorted, func(a, b string) int { return distance[a] - distance[b] })
	return sorted[:min(3, len(sorted))]
}
