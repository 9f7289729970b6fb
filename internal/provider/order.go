package provider

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/engine"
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

	// seenKey is in the private data that Terraform takes from a plan to its apply.
	seenKey = "nodes"
)

var errOtherNodes = errors.New(orderFault + "Those that match now are new, and nothing was changed. If they are to be emptied, " +
	"plan again. If they are to stay, drop the gate from the state. " + orderRemedy)

// seen are the nodes that a gate had when its run was planned.
type seen []types.UID

func seenIn(result engine.Result) (uids seen) {
	for _, name := range result.Nodes {
		if snap := result.Layout.Snap; snap != nil && snap.Node(name) != nil {
			uids = append(uids, snap.Node(name).UID)
		}
	}
	return uids
}

// private is a plan's data for the provider.
type private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func (s seen) save(ctx context.Context, to private) diag.Diagnostics {
	// Strings cannot fail to encode.
	encoded, _ := json.Marshal(s)
	return to.SetKey(ctx, seenKey, encoded)
}

// seenByPlan is empty if the plan did not look, as for a gate that is tainted.
func seenByPlan(ctx context.Context, from private) (s seen) {
	encoded, _ := from.GetKey(ctx, seenKey)
	_ = json.Unmarshal(encoded, &s)
	return s
}

// check keeps a gate that comes too late from emptying the nodes that have replaced its own.
func (s seen) check(planned engine.Result) error {
	if len(s) > 0 && !slices.ContainsFunc(seenIn(planned), func(uid types.UID) bool { return slices.Contains(s, uid) }) {
		return errOtherNodes
	}
	return nil
}
