// Package provider is the front end for Terraform and OpenTofu. Its one resource is the gate,
// which has the engine empty nodes when it is destroyed.
package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"golang.org/x/sync/semaphore"
)

// Source is how a configuration requires the provider.
const Source = "drainguard/drainguard"

// Provider is one provider block.
type Provider struct {
	version string
	// stop ends with a signal to the process. Terraform's own request to stop ends each call's context.
	stop context.Context
	// turn has one gate run at a time. Two that ran together would each count on the room that the other takes away.
	turn *semaphore.Weighted

	// block has the arguments. While Terraform plans, some may not be known.
	block   arguments
	unknown bool
}

// New returns a provider whose runs are cancelled, and undone, when stop ends.
func New(stop context.Context, version string) *Provider {
	return &Provider{version: version, stop: stop, turn: semaphore.NewWeighted(1)}
}

// Metadata names the provider.
func (p *Provider) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName = "drainguard"
	response.Version = p.version
}

// Schema describes the provider block.
func (*Provider) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	response.Schema = providerSchema()
}

// Configure sends no request, as the cluster may not exist yet.
func (p *Provider) Configure(ctx context.Context, request provider.ConfigureRequest, response *provider.ConfigureResponse) {
	var block types.Object
	response.Diagnostics.Append(request.Config.Get(ctx, &block)...)
	p.block = block.Attributes()
	p.unknown = !request.Config.Raw.IsFullyKnown()
}

// Resources has the gate.
func (p *Provider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return gateResource{p} }}
}

// DataSources has none.
func (*Provider) DataSources(context.Context) []func() datasource.DataSource { return nil }

// untilStopped also ends with a signal to the process.
func (p *Provider) untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	stoppable, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	forgetCall := context.AfterFunc(ctx, func() { cancel(errors.New("the run was interrupted")) })
	forgetSignal := context.AfterFunc(p.stop, func() { cancel(context.Cause(p.stop)) })
	return stoppable, func() {
		forgetCall()
		forgetSignal()
		cancel(nil)
	}
}
