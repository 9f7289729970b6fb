//go:build recipes

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/cloud"
	"github.com/drainguard/drainguard/test/lab"
)

// providerRig is a runner with nothing on its PATH, and a configuration with the provider and the stand-in for AKS.
type providerRig struct {
	*applyRig
	user lab.User
	// connection is that part of the provider block. By default it has only the token, and each gate has the address.
	connection string
}

const (
	clusterAddress = `host = azurerm_kubernetes_cluster.this.kube_config[0].host
cluster_ca_certificate = base64decode(azurerm_kubernetes_cluster.this.kube_config[0].cluster_ca_certificate)
`
	onlyToken = "token = var.token\n"
)

func newProviderRig(t *testing.T) *providerRig {
	t.Helper()
	// The build comes first, so that it does not keep a control plane waiting.
	home, err := lab.ProviderHome()
	if err != nil {
		t.Fatal(err)
	}
	r := &providerRig{applyRig: newApplyRig(t, onAKS), connection: onlyToken}
	r.user = r.DrainguardIdentity()
	r.env = append(r.env, "HOME="+home, "PATH=")
	return r
}

// withBothTools is for what the two may do differently.
func withBothTools(t *testing.T, test func(*testing.T, *providerRig)) {
	t.Parallel()
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			r := newProviderRig(t)
			r.tool = tool
			test(t, r)
		})
	}
}

// declare takes more of the provider block, and the resources beside the cluster's.
func (r *providerRig) declare(block string, resources ...string) {
	r.t.Helper()
	required := strings.Replace(cloud.Provider("azurerm"), "required_providers {",
		"required_providers {\ndrainguard = { source = \"drainguard/drainguard\" }", 1)
	r.write("main.tf", fmt.Sprintf("%svariable \"token\" {}\nprovider \"drainguard\" {\n%s%s\n}\n%s\n%s\n",
		required, r.connection, block, r.world.cluster, strings.Join(resources, "\n")))
}

func (r *providerRig) build(resources ...string) {
	r.t.Helper()
	r.declare("", resources...)
	r.tofu("init").Run().Want(r.t, 0)
	r.run("apply -auto-approve", 0)
}

func (r *providerRig) command(args string, env ...string) *lab.Command {
	return r.tofu(args).Env("TF_VAR_token=" + r.user.Token).Env(env...)
}

var ownFlag = regexp.MustCompile(`(?m)^(.*?)--[a-z].*$`)

// run returns all the output, in which there must be no token, and no flag outside a command.
func (r *providerRig) run(args string, code int, env ...string) string {
	r.t.Helper()
	got := r.command(args, env...).Run().Want(r.t, code)
	output := got.Stdout + got.Stderr
	if strings.Contains(output, r.user.Token) {
		r.t.Errorf("%s printed the token", args)
	}
	for _, match := range ownFlag.FindAllStringSubmatch(output, -1) {
		if !strings.Contains(match[1], "kubectl ") && !strings.Contains(match[1], "drainguard restore") {
			r.t.Errorf("%s advised a flag: %s", args, match[0])
		}
	}
	return output
}

func (r *providerRig) nodeNames() (names []string) {
	for _, node := range r.List("nodes") {
		names = append(names, node.GetName())
	}
	return names
}

func (r *providerRig) wantNodes(names string) {
	r.t.Helper()
	if got := strings.Join(r.nodeNames(), " "); got != names {
		r.t.Fatalf("the nodes are %s, want %s", got, names)
	}
}

func (r *providerRig) uid() string { return string(r.Get("namespaces", "kube-system").GetUID()) }

func aksPool(label, name string, count int, more string) string {
	return strings.Replace(fmt.Sprintf(onAKS.poolFormat, label, name, "large", count, more), "var.cluster", onAKS.reference, 1)
}

// gate has the cluster's address unless the provider block names the cluster.
func (r *providerRig) gate(label, arguments string) string {
	if !strings.Contains(r.connection, "host") && !strings.Contains(r.connection, "config_path") {
		arguments += "\n" + clusterAddress
	}
	return fmt.Sprintf("resource \"drainguard_gate\" %q {\n%s\n}", label, arguments)
}

func (r *providerRig) gateOn(label, more string) string {
	pool := "azurerm_kubernetes_cluster_node_pool." + label
	return r.gate(label, fmt.Sprintf("pool = %s.name\ntriggers_replace = %[1]s.id\n%s", pool, more))
}

// wantDrained tells the provider's drain from the stand-in cloud's own.
func (r *providerRig) wantDrained(since lab.Mark, node string) {
	r.t.Helper()
	events := r.Kubectl("get", "events", "--field-selector=reason=DrainSucceeded,involvedObject.name="+node, "-o", "name").Want(r.t, 0)
	if events.Stdout == "" || len(r.Audit(since).By(lab.DrainguardUser).To("nodes").Writes()) == 0 {
		r.t.Errorf("the provider has not drained %s", node)
	}
}

const createFirst = "lifecycle { create_before_destroy = true }"
