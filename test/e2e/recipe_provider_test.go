//go:build recipes

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

func TestRecipeProviderOnTheKyvernoCase(t *testing.T) {
	withBothTools(t, func(t *testing.T, r *providerRig) {
		// The pool that stays is not Terraform's, so that the destroy leaves the pods somewhere to be.
		r.Add(lab.Node("new-1").Pool("new"), lab.Node("new-2").Pool("new"))
		r.connection += clusterAddress
		resources := []string{aksPool("old", "old", 1, ""), r.gateOn("old", "")}
		r.build(resources...)
		r.Cordon("system-1")
		lab.DaprKyvernoOnPools(r.Cluster)
		before, mark := foundingState(r.Cluster), r.Mark()

		planned := r.run("plan -destroy", 0)
		recipeSays(t, planned, "drainguard would refuse to empty pool old", "ClusterPolicy generate-pdb", "Nodes: old-1", "fix = true")
		refused := r.run("destroy -auto-approve", 1)
		recipeSays(t, refused, "drainguard has not emptied pool old", "overrides { fix = true surge = true }", "export DRAINGUARD_FIX=true")
		r.wantNodes("new-1 new-2 old-1 system-1")
		r.wantNoWrites(mark)

		r.declare("overrides { fix = true }", resources...)
		recipeSays(t, r.run("plan -destroy", 0), "drainguard will empty pool old", "PDB kong/kong-kong-pdb: fence and suspend")
		r.wantNoWrites(mark)
		r.run("destroy -auto-approve", 0, "TF_LOG_PROVIDER=info", "TF_LOG_PATH="+r.path("log"))

		r.wantNodes("new-1 new-2")
		r.wantState(before)
		log := recipeRead(t, r.path("log"))
		recipeSays(t, log, "node old-1 is empty", "The machines may be destroyed")
		if strings.Contains(log+recipeRead(t, r.path("terraform.tfstate.backup")), r.user.Token) {
			t.Error("the log or the state has the token")
		}
		r.wantDrained(mark, "old-1")
	})
}

func TestRecipeProviderRunsWhereAProvisionerIsSkipped(t *testing.T) {
	withBothTools(t, func(t *testing.T, r *providerRig) {
		pools := aksPool("a", "a", 1, "") + "\n" + aksPool("b", "b", 1, "")
		r.build(pools, r.gateOn("a", ""), r.gateOn("b", ""))
		r.Add(lab.Deployment("shop/web", 2).On("a-1", "b-1"))
		r.Settle()
		mark := r.Mark()

		r.run("taint drainguard_gate.a", 0)
		recipeSays(t, r.run("apply -auto-approve", 0), "The gate on pool a has nodes that are cordoned", "kubectl uncordon a-1")
		r.wantEmpty("a-1")

		r.declare("", aksPool("a", "a", 1, ""), r.gateOn("a", ""))
		recipeSays(t, r.run("apply -auto-approve", 0), "drainguard will empty pool b", "Nodes: b-1")
		r.wantDrained(mark, "b-1")
		r.wantNodes("a-1 system-1")
	})
}

// The cluster's own resource changes too, which would undo the order if the provider block referred to it.
func TestRecipeProviderReplacesAPoolInOneApply(t *testing.T) {
	withBothTools(t, func(t *testing.T, r *providerRig) {
		_, gate, _ := strings.Cut(recipeRead(t, r.path("examples/terraform/provider/main.tf")), `resource "drainguard_gate"`)
		gate = `resource "drainguard_gate"` + strings.ReplaceAll(gate, "data.azurerm", "azurerm")
		r.build(aksPool("apps", "blue", 2, createFirst), gate)
		r.Add(lab.Deployment("shop/web", 4).Needs("cpu", "2500m").On("blue-1", "blue-2"), lab.PDB("shop/web").MaxUnavailable("1"),
			lab.Deployment("shop/lone", 1).Needs("cpu", "2500m").On("blue-1"))
		r.Settle()
		history, mark := r.RecordPodHistory(), r.Mark()

		r.tagTheCluster()
		r.declare("", aksPool("apps", "green", 2, createFirst), gate)
		recipeSays(t, r.run("plan -out=tfplan", 0), "would refuse to empty pool blue", "the gate plans again once the new nodes are there")
		r.run("apply tfplan", 0)

		r.wantNodes("green-1 green-2 system-1")
		r.wantDrained(mark, "blue-1")
		if web, lone := history.LeastReady("shop/web"), history.LeastReady("shop/lone"); web != 4 || lone != 1 || !history.Unbroken() {
			t.Errorf("shop/web fell to %d Ready, and shop/lone to %d", web, lone)
		}
		if again := r.run("plan", 0); strings.Contains(again, "# drainguard_gate") {
			t.Errorf("the gate is not settled:\n%s", again)
		}
	})
}

func (r *providerRig) tagTheCluster() {
	r.world.cluster = strings.Replace(r.world.cluster, "default_node_pool {", "tags = { team = \"shop\" }\ndefault_node_pool {", 1)
}

func TestRecipeProviderTellsWhenTerraformDropsTheOrder(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t)
	r.tool = "terraform"
	r.connection += clusterAddress
	system := r.gate("system", "pool = \"system\"\ntriggers_replace = azurerm_kubernetes_cluster.this.default_node_pool[0].vm_size")
	r.declare("", aksPool("old", "old", 1, ""), r.gateOn("old", ""), system)
	r.tofu("init").Run().Want(t, 0)
	recipeSays(t, r.run("apply -auto-approve", 0), "provider's block refers to a resource")
	mark := r.Mark()

	r.tagTheCluster()
	r.declare("", system)
	// Terraform walks its graph in no fixed order, so it either drops the gate's edge or finds the cycle.
	applied := r.command("apply -auto-approve").Run()
	r.wantNoWrites(mark)
	if strings.Contains(applied.Stderr, "Error: Cycle") {
		r.wantNodes("old-1 system-1")
		r.run("apply -auto-approve -target=azurerm_kubernetes_cluster.this", 0)
		r.run("apply -auto-approve", 0)
		r.wantDrained(mark, "old-1")
	} else {
		recipeSays(t, applied.Want(t, 0).Stdout, "may remove the nodes before the gate runs", "drainguard came too late for pool old")
	}
	mark = r.Mark()

	r.world.cluster = strings.Replace(r.world.cluster, `"small"`, "\"large\"\ntemporary_name_for_rotation = \"spare\"", 1)
	r.declare("", system)
	recipeSays(t, r.run("apply -auto-approve", 1), "Those that match now are new, and nothing was changed")
	r.wantNoWrites(mark)
}

func TestRecipeProviderTearsDownOnlyWithConsent(t *testing.T) {
	withBothTools(t, func(t *testing.T, r *providerRig) {
		controllers := r.withCloudResources(lab.Node("old-1"))
		gate := r.gate("all", "mode = \"teardown\"\nall_nodes = true\ndelete_load_balancers = true\ndelete_volumes = true")
		r.build(gate)
		ledger, mark := fmt.Sprint(controllers.Ledger()), r.Mark()

		for _, block := range []string{"", `allow_teardown = "true"`} {
			r.declare(block)
			recipeSays(t, r.run("apply -auto-approve", 1), "drainguard will refuse to tear down all nodes", "Deleted first, with no undo",
				"drainguard has not emptied all nodes", fmt.Sprintf("allow_teardown = %q", r.uid()))
		}
		r.wantNoWrites(mark)
		if left := fmt.Sprint(controllers.Ledger()); left != ledger {
			t.Fatalf("without consent, the cloud went from %s to %s", ledger, left)
		}

		consent := []string{"DRAINGUARD_ALLOW_TEARDOWN=" + r.uid()}
		if r.tool == "tofu" {
			consent = nil
			r.declare(fmt.Sprintf("allow_teardown = %q", r.uid()), gate)
		}
		r.run("destroy -auto-approve", 0, append(consent, "DRAINGUARD_DELETE_NODE_CLAIMS=true")...)
		if left := controllers.Ledger(); len(left) > 0 {
			t.Errorf("the cloud still has %v", left)
		}
	})
}

func TestRecipeProviderChecksAGateWhenItIsCreated(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t)
	r.build(aksPool("old", "old", 1, ""))
	mark := r.Mark()
	refused := func(arguments string, says ...string) {
		t.Helper()
		r.declare("", aksPool("old", "old", 1, ""), r.gate("old", arguments))
		recipeSays(t, r.run("apply -auto-approve", 1), says...)
	}
	refused(`pool = "odl"`, `pool "odl" matches no node; did you mean old`, "missing_ok = true")
	refused("pool = \"old\"\ncluster_uid = \"another\"", "this is another cluster", "cluster_uid is another")
	refused("pool = \"old\"\ntimeout = \"soon\"", "timeout takes a length of time")

	admin := r.user
	r.user = r.User("reader", lab.Rule("get,list,watch", "*", "*"))
	refused(`pool = "old"`, "create pods/eviction", "patch nodes")
	r.user = admin

	// KUBECONFIG names the cluster, and must not be used.
	r.connection = "# It has no host.\n"
	refused(`pool = "old"`, "nothing names the cluster")
	r.wantNoWrites(mark)
	if strings.Contains(r.run("show", 0), "drainguard_gate") {
		t.Error("a gate that could not run is in the state")
	}
}

func TestRecipeProviderPassesOnlyForWhatHasGone(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t)
	r.AddPools()
	r.Add(lab.Deployment("shop/web", 1).On("new-1"))
	r.connection = fmt.Sprintf("config_path = %q\n", r.user.Kubeconfig)
	gates := []string{r.gate("old", `pool = "old"`), r.gate("new", `nodes = ["new-1"]`)}
	r.build(gates...)
	mark := r.Mark()

	// Neither a longer list nor new triggers take a node away.
	gates[1] = r.gate("new", "nodes = [\"new-1\", \"new-2\"]\ntriggers_replace = [1]\nfix = true")
	r.declare("", gates...)
	recipeSays(t, r.run("apply -auto-approve", 0), "0 added, 1 changed, 0 destroyed")

	r.Delete("nodes", "old-1")
	r.declare("", gates[1])
	recipeSays(t, r.run("apply -auto-approve", 0), "No node matches any more", "1 destroyed")

	state := recipeRead(t, r.path("terraform.tfstate"))
	r.write("terraform.tfstate", strings.ReplaceAll(state, r.uid(), "the-one-before"))
	recipeSays(t, r.run("destroy -auto-approve", 1), "this is another cluster", "terraform state rm")
	r.write("terraform.tfstate", state)

	r.connection = "host = \"127.0.0.1:1\"\n"
	r.declare("", gates[1])
	recipeSays(t, r.run("plan -destroy", 0), "cannot tell yet whether node new-1, new-2 can be emptied")
	recipeSays(t, r.run("destroy -auto-approve", 1), "cannot reach the cluster", "unreachable_ok = true")
	r.declare("overrides { unreachable_ok = true }", gates[1])
	r.run("destroy -auto-approve", 0)
	r.wantNoWrites(mark)
}

func TestRecipeProviderUndoesARunThatIsStopped(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t)
	r.Add(lab.Node("new-1").Pool("new"), lab.Node("new-2").Pool("new"))
	r.user = r.User("runner", lab.Rule("*", "*", "*"))
	r.connection = fmt.Sprintf(`exec {
command = "/bin/sh"
args = ["-c", "printf %%s \"$CREDENTIAL\""]
env = { CREDENTIAL = jsonencode({ apiVersion = %q, kind = "ExecCredential", status = { token = var.token } }) }
}
`, "client.authentication.k8s.io/v1beta1")
	r.build(aksPool("old", "old", 1, ""), r.gateOn("old", "fix = true"))
	// This pod keeps each drain from finishing.
	r.Add(lab.Deployment("kube-system/slow", 1).On("old-1").StopAfter(time.Hour).With(func(spec *corev1.PodSpec) {
		spec.TerminationGracePeriodSeconds = new(int64(600))
	}))
	lab.DaprKyvernoOnPools(r.Cluster)
	before := foundingState(r.Cluster)
	start := func(env ...string) *lab.Running {
		running := r.command("destroy -auto-approve", env...).Start()
		r.Until("the cordon", func() bool { return r.cordoned("old-1") || running.Exited() })
		return running
	}
	wantUndone := func() {
		t.Helper()
		r.wantState(before)
		if r.cordoned("old-1") {
			t.Fatal("the node is still cordoned")
		}
	}

	running := start()
	running.Signal(syscall.SIGINT)
	recipeSays(t, running.Wait().Want(t, 1).Stderr, "the run was interrupted")
	wantUndone()

	recipeSays(t, r.run("destroy -auto-approve", 1, "DRAINGUARD_TIMEOUT=6s"), "timed out after 6s (timeout)", "still in use")
	wantUndone()

	// The token goes with its account, as if it had expired.
	running = start("DRAINGUARD_TIMEOUT=15s", "DRAINGUARD_RENEW_EVERY=500ms")
	r.Delete("serviceaccounts", "lab-users/runner")
	_, command, _ := strings.Cut(running.Wait().Want(t, 1).Stderr, "  drainguard restore ")
	command, _, _ = strings.Cut(command, "\n")
	r.Drainguard(strings.Fields("restore "+command)...).Want(t, 0)
	wantUndone()
	r.wantNodes("new-1 new-2 old-1 system-1")
}

func TestRecipeProviderTakesOverFromTheModuleWithoutADrain(t *testing.T) {
	withBothTools(t, func(t *testing.T, r *providerRig) {
		r.env = append(r.env, "PATH="+r.bin+":"+os.Getenv("PATH"))
		pool := aksPool("old", "old", 1, "")
		r.build(pool, `module "gate" {
source = "./the module"
context = "prod"
pool = azurerm_kubernetes_cluster_node_pool.old.name
}`)
		mark := r.Mark()

		r.build(pool, r.gateOn("old", ""))

		r.wantNoWrites(mark)
		if state := r.run("show", 0); strings.Contains(state, "module.gate") || !strings.Contains(state, r.uid()) {
			t.Errorf("the state is:\n%s", state)
		}
	})
}

func TestRecipeProviderEmptiesNoPoolThatIsToStay(t *testing.T) {
	withBothTools(t, func(t *testing.T, r *providerRig) {
		gates := func(pool, triggers string) string {
			return r.gate("named", fmt.Sprintf("pool = %q\ntriggers_replace = %s", pool, triggers)) + "\n" + r.gate("apps",
				"selector = \"node.kubernetes.io/instance-type=large\"\n"+
					"triggers_replace = azurerm_kubernetes_cluster_node_pool.apps.id\n"+createFirst)
		}
		r.build(aksPool("apps", "blue", 1, createFirst), gates("system", `["a"]`))
		mark := r.Mark()

		r.declare("", aksPool("apps", "blue", 1, createFirst), gates("sytsem", `["a"]`))
		recipeSays(t, r.run("plan", 1), `pool "sytsem" matches no node`)

		r.declare("", aksPool("apps", "green", 1, createFirst), gates("system", `tolist(["a"])`))
		for range 2 {
			recipeSays(t, r.run("apply -auto-approve", 1), `the selector now also matches node green-1 of pool "green"`)
		}
		r.wantNodes("blue-1 green-1 system-1")
		r.wantNoWrites(mark)
	})
}
