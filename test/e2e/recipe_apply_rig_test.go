//go:build recipes

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/cloud"
	"github.com/drainguard/drainguard/test/lab"
)

// applyRig is a configuration whose pools are in the lab.
type applyRig struct {
	*recipeTofu
	cloud *cloud.Cloud
	world applyWorld
}

func newApplyRig(t *testing.T, world applyWorld) *applyRig {
	t.Helper()
	r := &applyRig{recipeTofu: newRecipeTofu(t), world: world}
	var reattach string
	r.cloud, reattach = cloud.Start(r.Cluster, t)
	r.env = []string{reattach}
	r.Must(os.Symlink(lab.Tool(t, r.tool), r.path("bin/terraform")))
	return r
}

// applyWorld writes one cloud's resources. Each cluster has a pool "system" of one small node.
type applyWorld struct {
	provider, cluster string
	// poolFormat takes a label, a name, a machine size, a count and more arguments. reference is what it calls var.cluster.
	poolFormat, reference string
}

var (
	onAKS = applyWorld{
		provider: "azurerm",
		cluster: `resource "azurerm_kubernetes_cluster" "this" {
name = "prod"
default_node_pool {
name = "system"
vm_size = "small"
node_count = 1
}
}`,
		reference: "azurerm_kubernetes_cluster.this.id",
		poolFormat: `resource "azurerm_kubernetes_cluster_node_pool" %q {
kubernetes_cluster_id = var.cluster
name = %q
vm_size = %q
node_count = %d
%s
}`,
	}
	onEKS = applyWorld{
		provider: "aws",
		cluster: `resource "aws_eks_cluster" "this" { name = "prod" }
resource "aws_eks_node_group" "system" {
cluster_name = aws_eks_cluster.this.name
node_group_name = "system"
instance_types = ["small"]
scaling_config { desired_size = 1 }
}`,
		reference: "aws_eks_cluster.this.name",
		poolFormat: `resource "aws_eks_node_group" %q {
cluster_name = var.cluster
node_group_name = %q
instance_types = [%q]
scaling_config { desired_size = %d }
%s
}`,
	}
	onGKE = applyWorld{
		provider: "google",
		cluster: `resource "google_container_cluster" "this" {
name = "prod"
remove_default_node_pool = true
}
resource "google_container_node_pool" "system" {
cluster = google_container_cluster.this.id
name = "system"
node_count = 1
node_config { machine_type = "small" }
}`,
		reference: "google_container_cluster.this.id",
		poolFormat: `resource "google_container_node_pool" %q {
cluster = var.cluster
name = %q
node_config { machine_type = %q }
node_count = %d
%s
}`,
	}
)

// applyPool is a pool's resource. Its label is "apps" unless it gives one.
type applyPool struct {
	label, name, machine string
	count                int
	more                 string
}

func (p applyPool) with(more string) applyPool { p.more += "\n" + more; return p }

func (p applyPool) sized(machine string, count int) applyPool {
	p.machine, p.count = machine, count
	return p
}

func (p applyPool) named(name string) applyPool { p.name = name; return p }

// declare puts the pools in a module, as most configurations have them.
func (r *applyRig) declare(pools ...applyPool) {
	r.t.Helper()
	module := cloud.Provider(r.world.provider) + "variable \"cluster\" {}\n"
	for _, p := range pools {
		if p.label == "" {
			p.label = "apps"
		}
		module += fmt.Sprintf(r.world.poolFormat+"\n", p.label, p.name, p.machine, p.count, p.more)
	}
	r.write("pools/main.tf", module)
	call := fmt.Sprintf("\nmodule \"pools\" {\nsource = \"./pools\"\ncluster = %s\n}\n", r.world.reference)
	r.write("main.tf", cloud.Provider(r.world.provider)+r.world.cluster+call)
}

func (r *applyRig) build(pools ...applyPool) {
	r.t.Helper()
	r.declare(pools...)
	r.tofu("init").Run().Want(r.t, 0)
	r.apply("")
}

// savePlan writes tfplan and plan.json.
func (r *applyRig) savePlan(args string) {
	r.t.Helper()
	r.tofu("plan -out=tfplan "+args).Run().Want(r.t, 0)
	r.write("plan.json", r.tofu("show -json tfplan").Run().Want(r.t, 0).Stdout)
}

// guard runs drainguard with the current context, which only the plan shows to be the right one.
func (r *applyRig) guard(args string) lab.Result {
	r.t.Helper()
	got := r.withTool(r.program(r.path("bin/drainguard"), strings.Fields(args)...)).Run()
	if strings.Contains(got.Stdout+got.Stderr, cloud.Password) {
		r.t.Errorf("a password from the plan is printed: %s", got)
	}
	return got
}

// applyAndSee applies the saved plan, and says what came of it in the words of the report.
func (r *applyRig) applyAndSee(workload string) string {
	r.t.Helper()
	history := r.RecordPodHistory()
	applied := r.tofu("apply tfplan").Run()
	switch {
	case strings.Contains(applied.Stderr, cloud.ErrDrain.Error()):
		return "hang"
	case applied.Code != 0:
		r.t.Log(applied)
		return "fails"
	case workload != "" && history.LeastReady(workload) == 0:
		return "outage"
	}
	return "finishes"
}
