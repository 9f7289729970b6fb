package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
)

// gateResource answers Terraform's calls for drainguard_gate.
type gateResource struct{ provider *Provider }

var (
	_ resource.ResourceWithValidateConfig = gateResource{}
	_ resource.ResourceWithModifyPlan     = gateResource{}
)

func (gateResource) Metadata(_ context.Context, request resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = request.ProviderTypeName + "_gate"
}

func (gateResource) Schema(_ context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	response.Schema = gateSchema()
}

// argumentsIn reads a configuration, a plan or a state. It returns none for a resource that does not exist.
func argumentsIn(ctx context.Context, get func(context.Context, any) diag.Diagnostics, diagnostics *diag.Diagnostics) arguments {
	var object types.Object
	diagnostics.Append(get(ctx, &object)...)
	return object.Attributes()
}

func (gateResource) ValidateConfig(ctx context.Context, request resource.ValidateConfigRequest, response *resource.ValidateConfigResponse) {
	own := argumentsIn(ctx, request.Config.Get, &response.Diagnostics)
	delete(own, argumentTriggers)
	if !own.areKnown(ctx, slices.Collect(maps.Keys(own))...) {
		// Terraform validates again once it has the values.
		return
	}
	if _, err := readGate(own); err != nil {
		response.Diagnostics.Append(invalid(err))
	}
}

func (r gateResource) ModifyPlan(ctx context.Context, request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	before := argumentsIn(ctx, request.State.Get, &response.Diagnostics)
	after := argumentsIn(ctx, request.Plan.Get, &response.Diagnostics)
	if request.State.Raw.IsNull() {
		if r.provider.unknown && !after.has(argumentFor(option.Kubeconfig)) {
			response.Diagnostics.Append(warning("The drainguard provider's block refers to a resource", orderRisk+orderRemedy+"."))
		}
		return
	}
	var why []string
	if !request.Plan.Raw.IsNull() {
		if response.RequiresReplace = replacing(ctx, before, after); len(response.RequiresReplace) == 0 {
			return
		}
		if !after.areKnown(ctx, append(targetArguments, argumentTriggers)...) {
			why = []string{"The gate is replaced because an argument is not known yet. It runs even if that turns out to be unchanged."}
		} else if sameTriggers(before, after) {
			// The pool is the same, so the new name may be a typo, which would only show after the drain.
			response.Diagnostics.Append(r.provider.checkTargets(ctx, after)...)
		}
	}
	verdict, nodes := r.provider.preview(ctx, before, why)
	response.Diagnostics.Append(verdict)
	response.Diagnostics.Append(remember(ctx, response.Private, nodesKey, nodes)...)
}

var targetArguments = []string{argumentFor(option.Pool), argumentFor(option.Selector), argumentFor(option.AllNodes), argumentNodes}

// replacing lists the changes after which some of the gate's nodes may go. Any other is made in place, and empties nothing.
func replacing(ctx context.Context, before, after arguments) (paths path.Paths) {
	// To add the triggers or to drop them says nothing of the pool.
	hadTriggers := before.has(argumentTriggers) && after.has(argumentTriggers)
	if !after.areKnown(ctx, argumentTriggers) || (hadTriggers && !sameTriggers(before, after)) {
		paths = append(paths, path.Root(argumentTriggers))
	}
	if keepsTargets(ctx, before, after) {
		return paths
	}
	for _, name := range targetArguments {
		if !before[name].Equal(after[name]) {
			paths = append(paths, path.Root(name))
		}
	}
	return paths
}

// sameTriggers goes by the values, as a tuple that becomes a list is no new pool.
func sameTriggers(before, after arguments) bool {
	return before.has(argumentTriggers) && before[argumentTriggers].String() == after[argumentTriggers].String()
}

// keepsTargets needs to know only the old nodes of a list that grows.
func keepsTargets(ctx context.Context, before, after arguments) bool {
	was, now := before.texts(argumentNodes), after.texts(argumentNodes)
	if len(was) > 0 {
		return !slices.ContainsFunc(was, func(name string) bool { return !slices.Contains(now, name) })
	}
	return after.areKnown(ctx, targetArguments...) && targetsOf(before) == targetsOf(after)
}

func (r gateResource) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	own := argumentsIn(ctx, request.Plan.Get, &response.Diagnostics)
	access, diagnostics := r.provider.check(ctx, own, nil)
	if response.Diagnostics.Append(diagnostics...); response.Diagnostics.HasError() {
		return
	}
	response.State.Raw = request.Plan.Raw
	response.Diagnostics.Append(response.State.SetAttribute(ctx, path.Root(argumentFor(option.ClusterUID)), access.ClusterUID)...)
	response.Diagnostics.Append(remember(ctx, response.Private, poolsKey, access.Pools)...)
}

// Read asks the cluster nothing, so that a plan which leaves the gate alone does not need it.
func (gateResource) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

func (r gateResource) Update(ctx context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	before := argumentsIn(ctx, request.State.Get, &response.Diagnostics)
	after := argumentsIn(ctx, request.Plan.Get, &response.Diagnostics)
	var fixed settings.Values
	if targetsOf(before) == targetsOf(after) {
		fixed = sinceGone()
	}
	access, diagnostics := r.provider.check(ctx, after, fixed)
	if response.Diagnostics.Append(diagnostics...); !response.Diagnostics.HasError() {
		response.State.Raw = request.Plan.Raw
		response.Diagnostics.Append(remember(ctx, response.Private, poolsKey, access.Pools)...)
	}
}

func (r gateResource) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	own := argumentsIn(ctx, request.State.Get, &response.Diagnostics)
	response.Diagnostics.Append(r.provider.empty(ctx, own, seenBefore(ctx, request.Private))...)
}
