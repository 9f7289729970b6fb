package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Terraform cannot configure a provider before the resource that its block refers to has been changed. If the same apply
// removes a pool, it breaks that cycle by dropping the order of gate and pool, and does not say so. See
// tryInterProviderDestroyEdge in internal/terraform/transform_destroy_edge.go in hashicorp/terraform.

const (
	orderRemedy = "Give the gate host and cluster_ca_certificate itself, and let the provider block refer to no resource"
	orderRisk   = "If the provider block refers to the cluster's resource, an apply that changes that resource in any way " +
		"may remove the nodes before the gate runs. "
	orderCaution = orderRisk + "Apply such a change by itself first, with -target."
	orderFault   = "The nodes that the plan showed have all gone. Terraform may have removed them before it ran the gate. "

	// These are in the private data that Terraform keeps with a gate, and takes from a plan to its apply.
	nodesKey = "nodes"
	poolsKey = "pools"
)

var errOtherNodes = errors.New("the gate has come too late. " + orderFault + "Those that match now are new, and nothing was changed. " +
	"If they are to be emptied, plan again. If they are to stay, drop the gate from the state. " + orderRemedy)

// seen keeps a gate from emptying the nodes that are to take the place of its own.
type seen struct {
	// nodes are the UIDs of the targets that the plan showed. There are none if it did not look, as for a gate that is tainted.
	nodes []string
	// pools are those of its targets when it was created or last changed.
	pools []string
}

// private is Terraform's data for the provider.
type private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func remember(ctx context.Context, in private, key string, names []string) diag.Diagnostics {
	// Strings cannot fail to encode.
	encoded, _ := json.Marshal(names)
	return in.SetKey(ctx, key, encoded)
}

func seenBefore(ctx context.Context, in private) (s seen) {
	for key, names := range map[string]*[]string{nodesKey: &s.nodes, poolsKey: &s.pools} {
		encoded, _ := in.GetKey(ctx, key)
		// A key that is not there leaves its list empty.
		_ = json.Unmarshal(encoded, names)
	}
	return s
}

func targetsIn(result engine.Result) (nodes []*corev1.Node) {
	for _, name := range result.Nodes {
		if snap := result.Layout.Snap; snap != nil && snap.Node(name) != nil {
			nodes = append(nodes, snap.Node(name))
		}
	}
	return nodes
}

func uidsOf(nodes []*corev1.Node) (uids []string) {
	for _, node := range nodes {
		uids = append(uids, string(node.UID))
	}
	return uids
}

// check sees the plan of a run that is about to start.
func (s seen) check(planned engine.Result) error {
	targets := targetsIn(planned)
	if len(s.nodes) > 0 && !slices.ContainsFunc(uidsOf(targets), func(uid string) bool { return slices.Contains(s.nodes, uid) }) {
		return errOtherNodes
	}
	isOfNewPool := func(node *corev1.Node) bool { return !slices.Contains(s.pools, snapshot.PoolOf(node)) }
	if i := slices.IndexFunc(targets, isOfNewPool); i >= 0 && len(s.pools) > 0 && planned.Layout.Selection.Selector != nil {
		const format = "the selector now also matches node %s of pool %q, which may be the successor, so nothing was changed. " +
			"If that pool is to be emptied too, apply any change to the gate first. Otherwise give the gate a pool"
		return fmt.Errorf(format, targets[i].Name, snapshot.PoolOf(targets[i]))
	}
	return nil
}
