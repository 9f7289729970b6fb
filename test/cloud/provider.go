package cloud

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"sync"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/drainguard/drainguard/test/lab"
)

const address = "lab.example/lab/cloud"

// Provider is the block with which a module gets the stand-in, as azurerm, aws or google.
func Provider(name string) string {
	return fmt.Sprintf("terraform {\n  required_providers {\n    %s = { source = %q }\n  }\n}\n", name, address)
}

// Start serves the provider on a Unix socket until the test ends. It returns the variable that leads Terraform there.
func Start(cluster *lab.Cluster, t lab.T) (c *Cloud, variable string) {
	t.Helper()
	silence()
	c = &Cloud{cluster: cluster, pools: map[string][]string{}, made: map[string]int{}}
	resources := c.aksResources()
	maps.Copy(resources, c.eksResources())
	maps.Copy(resources, c.gkeResources())
	provider := func() tfprotov5.ProviderServer { return (&schema.Provider{ResourcesMap: resources}).GRPCProvider() }

	ctx, cancel := context.WithCancel(context.Background())
	serving, closed := make(chan *goplugin.ReattachConfig), make(chan struct{})
	t.Cleanup(func() {
		cancel()
		<-closed
	})
	go func() {
		_ = tf5server.Serve(address, provider, tf5server.WithDebug(ctx, serving, closed),
			tf5server.WithGoPluginLogger(hclog.NewNullLogger()), tf5server.WithoutLogStderrOverride())
	}()
	config := <-serving
	reattach, err := json.Marshal(map[string]any{address: map[string]any{
		"Protocol": config.Protocol, "ProtocolVersion": config.ProtocolVersion, "Pid": config.Pid, "Test": true,
		"Addr": map[string]string{"Network": config.Addr.Network(), "String": config.Addr.String()},
	}})
	cluster.Must(err)
	return c, "TF_REATTACH_PROVIDERS=" + string(reattach)
}

// silence keeps the provider libraries from logging each call.
var silence = sync.OnceFunc(func() {
	log.SetOutput(io.Discard)
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_HELPER_SCHEMA"} {
		_ = os.Setenv(name, "off")
	}
})

func (c *Cloud) authority() string { return base64.StdEncoding.EncodeToString(c.cluster.Config.CAData) }

type attributes = map[string]*schema.Schema

type step func(*schema.ResourceData) error

func newResource(fields attributes, create, update, remove step) *schema.Resource {
	adapt := func(s step) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
		return func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics { return diag.FromErr(s(d)) }
	}
	fields["tags"] = optional(schema.TypeMap)
	return &schema.Resource{
		Schema:               fields,
		CreateWithoutTimeout: adapt(create),
		ReadWithoutTimeout:   schema.NoopContext,
		UpdateWithoutTimeout: adapt(update),
		DeleteWithoutTimeout: adapt(remove),
	}
}

func nothing(*schema.ResourceData) error { return nil }

func setAll(d *schema.ResourceData, values map[string]any) error {
	for key, value := range values {
		if err := d.Set(key, value); err != nil {
			return err
		}
	}
	return nil
}

func text(d *schema.ResourceData, key string) string { return d.Get(key).(string) }

func optional(kind schema.ValueType) *schema.Schema {
	s := &schema.Schema{Type: kind, Optional: true}
	if kind == schema.TypeMap || kind == schema.TypeList {
		s.Elem = &schema.Schema{Type: schema.TypeString}
	}
	return s
}

func computed(s *schema.Schema) *schema.Schema { s.Computed = true; return s }

func forcesNew(s *schema.Schema) *schema.Schema { s.ForceNew = true; return s }

func output() *schema.Schema { return &schema.Schema{Type: schema.TypeString, Computed: true} }

func block(fields attributes) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Optional: true, MaxItems: 1, Elem: &schema.Resource{Schema: fields}}
}

func secretBlock(fields attributes) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Computed: true, Sensitive: true, Elem: &schema.Resource{Schema: fields}}
}
