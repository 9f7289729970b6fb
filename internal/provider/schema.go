package provider

import (
	"slices"

	provider "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	resource "github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
)

// stateVersion is the format of a gate's state. A change to an argument's name or type needs the next, and an upgrade from this one.
const stateVersion = 1

// The arguments that are not settings of the engine's.
const (
	argumentMode     = "mode"
	argumentHost     = "host"
	argumentCA       = "cluster_ca_certificate"
	argumentNodes    = "nodes"
	argumentTriggers = "triggers_replace"
	argumentConsent  = "allow_teardown"
	blockOverrides   = "overrides"
	blockExec        = "exec"

	consentVariable = "DRAINGUARD_ALLOW_TEARDOWN"
)

// tunable are the settings that both a gate and the provider's overrides take.
var tunable = map[option.Name]string{
	option.Fix:        "Consent to change generated PodDisruptionBudgets for the length of the drain.",
	option.FixPDB:     "PodDisruptionBudgets, each as `NAMESPACE/NAME`, that may be changed for that long, whoever made them.",
	option.Surge:      "Consent to start an extra pod, so that a PodDisruptionBudget need not be weakened.",
	option.SurgeFirst: "Start each new pod before the old one goes, wherever that is safe. It implies `surge`, and is for mode `drain`.",
	option.MaxSurge:   "How many of a Deployment's pods to hand over at a time, such as `2` or `100%`, instead of its own `maxSurge`.",
	option.Allow:      "Blockers to accept, each as `RULE`, `RULE:NAMESPACE` or `RULE:NAMESPACE/NAME`.",
	option.Config:     "The path of a drainguard config file. It is read at destroy time, so edits to it count without an apply.",
	option.Force:      "Evict pods that no controller replaces.",
	option.Timeout:    "The limit for the run, apart from its undo. The default is `30m`.",

	option.DeleteEmptyDir:   "Evict pods that have `emptyDir` volumes.",
	option.DeleteBalancers:  "In a teardown of all nodes, first delete the Services, Ingresses and Gateways that have load balancers.",
	option.DeleteVolumes:    "In a teardown of all nodes, first delete the claims of cloud disks, with their data.",
	option.DeleteNodeClaims: "In a teardown of all nodes, first delete Karpenter's NodePools and machines.",
	option.ExcludeNamespace: "Namespaces whose PodDisruptionBudgets and cloud resources a teardown leaves alone.",
	option.SkipDrain:        "In a teardown, leave the pods running, for a destroy that still needs them.",
}

// ofGate are the settings that only a gate takes.
var ofGate = map[option.Name]string{
	option.Pool:       "The node pool to empty. Set exactly one of `pool`, `selector`, `nodes` and `all_nodes`.",
	option.Selector:   "A label selector for the nodes to empty.",
	option.AllNodes:   "Empty every node.",
	option.MissingOK:  "Create the gate although no node matches yet, as in a pool that is scaled to zero. A typo then passes too.",
	option.Kubeconfig: "The path of a kubeconfig to use instead of the provider's connection. Never give its contents.",
	option.Context:    "The context to use in `kubeconfig`, or in the provider's `config_path`.",
}

const unreachableUsage = "Let the gates pass if nothing answers at the cluster's address, because the cluster is already gone."

// isList is false for a pool, of which a gate has one.
func isList(name option.Name) bool {
	return settings.Kinds[name] == settings.List && name != option.Pool
}

func gateSchema() resource.Schema {
	attributes := map[string]resource.Attribute{
		argumentNodes: resource.ListAttribute{
			Optional: true, ElementType: types.StringType,
			Description: "The names of the nodes to empty. When one is taken out of the list, all the old ones are emptied.",
		},
		argumentHost: resource.StringAttribute{
			Optional:    true,
			Description: "The API server's address, instead of the provider's. The credentials still come from the provider block.",
		},
		argumentCA: resource.StringAttribute{
			Optional:    true,
			Description: "The cluster's CA certificate, as PEM, instead of the provider's.",
		},
		argumentMode: resource.StringAttribute{
			Optional: true,
			Description: "`drain`, the default, moves the pods to other nodes. `teardown` suspends their budgets, " +
				"for nodes or a cluster that are going away, and needs the provider's `allow_teardown` at destroy time.",
		},
		argumentTriggers: resource.DynamicAttribute{
			Optional:    true,
			Description: "When this changes, the gate runs with its old values. Pass the ID of the pool, or for a teardown the cluster's.",
		},
		argumentFor(option.ClusterUID): resource.StringAttribute{
			Optional: true, Computed: true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
			Description: "The UID of the cluster's `kube-system` namespace. The gate refuses any other cluster. " +
				"By default it is that of the cluster in which the gate was created.",
		},
	}
	for _, usages := range []map[option.Name]string{tunable, ofGate} {
		for name, usage := range usages {
			var attribute resource.Attribute = resource.StringAttribute{Optional: true, Description: usage}
			if isList(name) {
				attribute = resource.ListAttribute{Optional: true, Description: usage, ElementType: types.StringType}
			} else if settings.Kinds[name] == settings.Switch {
				attribute = resource.BoolAttribute{Optional: true, Description: usage}
			}
			attributes[argumentFor(name)] = attribute
		}
	}
	return resource.Schema{
		Version:     stateVersion,
		Description: "A gate empties nodes when it is destroyed or replaced. If that fails, what it depends on is not destroyed.",
		Attributes:  attributes,
	}
}

// connectionArgument is one of those of hashicorp/kubernetes, with the variable that gives it there.
type connectionArgument struct{ variable, usage string }

var connectionArguments = map[string]connectionArgument{
	argumentHost:         {"KUBE_HOST", "The API server's address."},
	argumentCA:           {"KUBE_CLUSTER_CA_CERT_DATA", "The cluster's CA certificate, as PEM."},
	"token":              {"KUBE_TOKEN", "A bearer token. It may expire before a long drain ends, so prefer `exec`."},
	"client_certificate": {"KUBE_CLIENT_CERT_DATA", "A client certificate, as PEM."},
	"client_key":         {"KUBE_CLIENT_KEY_DATA", "The client certificate's key, as PEM."},
	"config_path":        {"KUBE_CONFIG_PATH", "The path of a kubeconfig."},
	"config_context":     {"KUBE_CTX", "The context to use in `config_path`."},
	"insecure":           {"KUBE_INSECURE", "Do not check the server's certificate."},
	"tls_server_name":    {"KUBE_TLS_SERVER_NAME", "The name to expect in the server's certificate."},
	"proxy_url":          {"KUBE_PROXY_URL", "A proxy for all requests, with the scheme `http`, `https` or `socks5`."},
}

func providerSchema() provider.Schema {
	attributes := map[string]provider.Attribute{
		argumentConsent: provider.StringAttribute{
			Optional: true,
			Description: "The UID of the cluster whose gates may run in mode `teardown`. Set it only for the destroy. " +
				"Its variable is `" + consentVariable + "`.",
		},
	}
	for name, argument := range connectionArguments {
		usage := argument.usage + " Its variable is `" + argument.variable + "`."
		isSecret := slices.Contains([]string{"token", "client_key", "proxy_url"}, name)
		attributes[name] = provider.StringAttribute{Optional: true, Description: usage, Sensitive: isSecret}
		if name == "insecure" {
			attributes[name] = provider.BoolAttribute{Optional: true, Description: usage}
		}
	}
	return provider.Schema{
		Description: "The provider connects as hashicorp/kubernetes does. It ignores `KUBECONFIG`, and has no default cluster.",
		Attributes:  attributes,
		Blocks:      map[string]provider.Block{blockExec: execSchema(), blockOverrides: overridesSchema()},
	}
}

func execSchema() provider.Block {
	return provider.SingleNestedBlock{
		Description: "A program that prints credentials. It is run again when they expire.",
		Attributes: map[string]provider.Attribute{
			"api_version": provider.StringAttribute{Optional: true, Description: "The default is `" + defaultExecVersion + "`."},
			"command":     provider.StringAttribute{Optional: true, Description: "The program. The block needs it."},
			"args": provider.ListAttribute{Optional: true, Sensitive: true, ElementType: types.StringType,
				Description: "The program's arguments."},
			"env": provider.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType,
				Description: "More variables for the program."},
		},
	}
}

func overridesSchema() provider.Block {
	attributes := map[string]provider.Attribute{
		argumentFor(option.UnreachableOK): provider.BoolAttribute{Optional: true, Description: unreachableUsage},
	}
	for name, usage := range tunable {
		var attribute provider.Attribute = provider.StringAttribute{Optional: true, Description: usage}
		if isList(name) {
			attribute = provider.ListAttribute{Optional: true, Description: usage, ElementType: types.StringType}
		} else if settings.Kinds[name] == settings.Switch {
			attribute = provider.BoolAttribute{Optional: true, Description: usage}
		}
		attributes[argumentFor(name)] = attribute
	}
	return provider.SingleNestedBlock{
		Description: "Settings for all of this provider's gates, which count without an apply. A list adds to a gate's own.",
		Attributes:  attributes,
	}
}
