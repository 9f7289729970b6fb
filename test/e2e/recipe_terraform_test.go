//go:build recipes

package e2e

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// example takes the module block of an AKS example as it is, with stand-ins for Azure's resources.
func (f *recipeTofu) example(name string, standIns ...string) string {
	block := regexp.MustCompile(`(?ms)^module .*^}`).FindString(recipeRead(f.t, f.path("examples/terraform/"+name+"/main.tf")))
	return strings.NewReplacer(append(standIns, "../module", "./the module")...).Replace(block) + "\n"
}

var poolInState = regexp.MustCompile(`"name": ?"pool"`)

func (f *recipeTofu) wantPoolKept() {
	f.t.Helper()
	if _, err := os.Stat(f.path("killed")); err == nil || !poolInState.MatchString(recipeRead(f.t, f.path("terraform.tfstate"))) {
		f.t.Fatal("the pool was destroyed")
	}
}

func TestRecipeTerraformStopsAtTheGateUntilOverridden(t *testing.T) {
	t.Parallel()
	f := newRecipeTofu(t)
	lab.DaprKyverno(f.Cluster)
	before, mark := foundingState(f.Cluster), f.Mark()
	f.gate(fmt.Sprintf("kubeconfig = %q\nselector = %q\ncluster_uid = %q",
		f.config, lab.PoolLabel+" in (old, older)", f.Get("namespaces", "kube-system").GetUID()))

	f.apply("")
	if strings.Contains(recipeRead(t, f.path("terraform.tfstate")), f.DrainguardIdentity().Token) {
		t.Error("the state holds the token")
	}

	// Standard error has only Terraform's error, and not the log above it.
	refused := f.destroy().Run().Want(t, 1)
	recipeSays(t, refused.Stderr,
		"pdb-overlap", "pdb-zero-budget", "generate-pdb", "kong/kong-kong-pdb", "export DRAINGUARD_FIX=true DRAINGUARD_SURGE=true")
	if cause := "kong/kong-kong-pdb"; strings.Count(refused.Stdout, cause) > 1 || strings.Count(refused.Stderr, cause) > 1 {
		t.Errorf("a cause is repeated: %s", refused)
	}
	recipeSays(t, f.destroy("DRAINGUARD_FIX=true", "DRAINGUARD_DRY_RUN=true").Run().Want(t, 1).Stderr, "Unset DRAINGUARD_DRY_RUN")
	f.wantPoolKept()
	f.wantNoWrites(mark)

	f.destroy("DRAINGUARD_FIX=true", "DRAINGUARD_POOL=new").Run().Want(t, 0)
	f.wantPoolDestroyedEmpty()
	f.wantState(before)
	if f.cordoned("new-1") {
		t.Error("a variable redirected the gate")
	}
}

func TestRecipeTerraformTakesExceptionsAndAConfigFile(t *testing.T) {
	t.Parallel()
	f := newRecipeTofu(t)
	f.AddPools()
	f.Add(lab.Deployment("shop/web", 1).On("old-1"), lab.PDB("shop/web").MinAvailable("1"))
	f.Add(lab.Deployment("shop/erp", 1).On("old-1"), lab.PDB("shop/erp").MaxUnavailable("0"))
	f.Add(lab.Pod("shop/shell").On("old-1"), lab.Pod("shop/other").On("old-1"))
	f.Settle()
	before := foundingState(f.Cluster)
	f.write("team.yaml", "# Nothing yet.\n")
	f.gate(`context = "prod"
pool = "old"
surge = true
fix_pdb = ["shop/erp"]
allow = ["pod-unmanaged:shop/shell"]
config = "team.yaml"`)
	f.apply("")

	refusal := f.destroy().Run().Want(t, 1).Stderr
	recipeSays(t, refusal, "shop/other", "export DRAINGUARD_FORCE=true", "nothing brings back", "The drain is blocked")
	f.wantPoolKept()

	// The file is read at destroy time, and can neither narrow the gate nor point it elsewhere.
	f.write("team.yaml", "allow: [{rule: pod-unmanaged, namespace: shop, name: other}]\ndry-run: true\npod-selector: a=b\npool: new\n")
	f.destroy().Run().Want(t, 0)
	f.wantPoolDestroyedEmpty()
	f.wantState(before)
}

func TestRecipeTerraformStartsTheNewPodsFirst(t *testing.T) {
	t.Parallel()
	f := newRecipeTofu(t)
	overlapping := lab.PDB("shop/more").For("web").MinAvailable("1")
	inPools(shopWeb("old-1", "new-1"), lab.PDB("shop/web").MaxUnavailable("1"), overlapping)(f.Cluster)
	history := f.RecordPodHistory()
	f.gate("context = \"prod\"\npool = \"old\"\nsurge_first = true")
	f.apply("")

	f.destroy().Run().Want(t, 0)

	f.wantPoolDestroyedEmpty()
	if least := history.LeastReady("shop/web"); least != 2 {
		t.Errorf("shop/web was down to %d Ready", least)
	}
}

func TestRecipeTerraformPoolExampleDrainsBeforeThePoolGoes(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{"removed": "-var keep_pool=false", "replaced": "-var size=big"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newRecipeTofu(t)
			lab.DaprKyverno(f.Cluster)
			before := foundingState(f.Cluster)
			f.configure(f.example("aks-pool", "var.cluster", `"prod"`,
				"azurerm_kubernetes_cluster_node_pool.apps[0].name", "terraform_data.pool[0].input",
				"azurerm_kubernetes_cluster_node_pool.apps", "terraform_data.pool"))
			f.apply("")
			f.apply(change)
			f.wantPoolDestroyedEmpty()
			f.wantState(before)
		})
	}
}

func TestRecipeTerraformClusterExampleEmptiesEveryNodeFirst(t *testing.T) {
	t.Parallel()
	f := newRecipeTofu(t)
	lab.DaprKyverno(f.Cluster)
	f.configure("resource \"terraform_data\" \"cluster\" { input = \"prod\" }\n" + f.example("aks-cluster",
		"azurerm_kubernetes_cluster.this.name", "terraform_data.cluster.input",
		"azurerm_kubernetes_cluster.this", "terraform_data.cluster",
		"azurerm_kubernetes_cluster_node_pool.apps", "terraform_data.pool"))
	f.apply("")
	f.destroy().Run().Want(t, 0)
	f.wantPoolDestroyedEmpty()
	f.wantEmpty("new-1")
}

func TestRecipeTerraformInterruptedDestroyIsUndone(t *testing.T) {
	t.Parallel()
	f := newRecipeTofu(t)
	// This pod keeps each drain from finishing.
	f.Add(lab.Deployment("kube-system/slow", 1).On("old-1").StopAfter(time.Hour).With(func(spec *corev1.PodSpec) {
		spec.TerminationGracePeriodSeconds = new(int64(600))
	}))
	lab.DaprKyverno(f.Cluster)
	before := foundingState(f.Cluster)
	f.Must(os.Rename(f.path("bin/drainguard"), f.path("real")))
	f.write("bin/drainguard", "#!/bin/sh\necho $$ >pid\nexec ./real \"$@\"\n")
	f.gate("context = \"prod\"\npool = \"old\"\nfix = true")
	f.apply("")
	start := func() (*lab.Running, *os.Process) {
		running := f.destroy("DRAINGUARD_RENEW_EVERY=500ms").Start()
		f.Until("the cordon", func() bool { return f.cordoned("old-1") || running.Exited() })
		if running.Exited() {
			t.Fatalf("the destroy ended early: %s", running.Wait())
		}
		pid, err := strconv.Atoi(strings.TrimSpace(recipeRead(t, f.path("pid"))))
		f.Must(err)
		drainguard, err := os.FindProcess(pid)
		f.Must(err)
		t.Cleanup(func() { _ = drainguard.Kill() })
		return running, drainguard
	}

	// The machine dies, so nothing can clean up.
	running, drainguard := start()
	f.Must(drainguard.Kill())
	running.Wait().Want(t, 1)
	if maps.Equal(before, foundingState(f.Cluster)) {
		t.Fatal("the killed run left nothing to restore")
	}
	f.Drainguard("restore", "--all", "--yes").Want(t, 0)
	f.wantState(before)
	if f.cordoned("old-1") {
		t.Fatal("restore left the cordon")
	}

	// Only Terraform is told to stop, and it kills the gate's shell.
	running, _ = start()
	running.Signal(syscall.SIGTERM)
	running.Wait().Want(t, 1)
	f.Until("the run to undo its changes", func() bool { return !f.cordoned("old-1") && maps.Equal(before, foundingState(f.Cluster)) })
	f.wantPoolKept()
}

func TestRecipeTerraformChecksItsInputAndRefusesAMissingPool(t *testing.T) {
	t.Parallel()
	f := newRecipeTofu(t)
	f.AddPools()
	mark := f.Mark()
	for arguments, says := range map[string]string{
		`context = "prod"`: "exactly one of pool",
		`pool = "old"`:     "Name the cluster",
		"pool = \"old\"\nkubeconfig = \"kind: Config\\nusers: []\"": "Give the path",
	} {
		f.gate(arguments)
		recipeSays(t, f.tofu("plan").Run().Want(t, 1).Stderr, says)
	}

	f.gate("context = \"prod\"\npool = \"old\"\ncluster_uid = \"another\"")
	recipeSays(t, f.tofu("apply -auto-approve").Run().Want(t, 1).Stderr, "another cluster", "The gate could not run")
	// The failed check must not have tainted the gate.
	recipeSays(t, f.destroy().Run().Want(t, 1).Stderr, "another cluster")
	f.wantPoolKept()

	// Changing a value updates the gate in place, and a name is never read as shell.
	f.gate("context = \"prod\"\npool = \"gone';touch${\"$\"}{IFS}spliced;'\"")
	recipeSays(t, f.tofu("apply -auto-approve").Run().Want(t, 1).Stderr, "matches no node", "check_on_create")
	f.Must(os.Rename(f.path("bin/drainguard"), f.path("away")))
	recipeSays(t, f.tofu("apply -auto-approve").Run().Want(t, 1).Stderr, "Put drainguard on the PATH")
	f.Must(os.Rename(f.path("away"), f.path("bin/drainguard")))
	recipeSays(t, f.destroy().Run().Want(t, 1).Stderr, "matches no node", "DRAINGUARD_MISSING_OK=true")
	f.wantPoolKept()
	f.destroy("DRAINGUARD_MISSING_OK=true").Run().Want(t, 0)
	f.wantPoolDestroyedEmpty()
	f.wantNoWrites(mark)
	if _, err := os.Stat(f.path("spliced")); err == nil {
		t.Error("the pool's name was run as a command")
	}
}

func TestRecipeTerraformEKSExampleReleasesBeforeTheControllersGo(t *testing.T) {
	t.Parallel()
	f := newRecipeTofu(t)
	controllers := f.withCloudResources(lab.Node("old-1"))
	f.gate("context = \"prod\"\nmode = \"teardown\"\nall_nodes = true\ndelete_volumes = true")
	recipeSays(t, f.tofu("plan").Run().Want(t, 1).Stderr, "Set cluster_uid")

	f.configure(`resource "terraform_data" "controllers" {
  provisioner "local-exec" {
    when    = destroy
    command = "kubectl delete deployments --namespace kube-system --all"
  }
}
` + f.example("eks-cluster", "var.context", `"prod"`, "helm_release.controllers", "terraform_data.controllers",
		"data.kubernetes_namespace_v1.system.metadata[0].uid", strconv.Quote(string(f.Get("namespaces", "kube-system").GetUID()))))
	f.apply("")
	ledger := controllers.Ledger()
	for _, consent := range []string{"", "true"} {
		recipeSays(t, f.destroy("DRAINGUARD_ALLOW_TEARDOWN="+consent).Run().Want(t, 1).Stderr, "set DRAINGUARD_ALLOW_TEARDOWN to the UID")
	}
	if left := controllers.Ledger(); len(left) == 0 || !slices.Equal(left, ledger) {
		t.Fatalf("without consent, the cloud went from %v to %v", ledger, left)
	}
	f.destroy("DRAINGUARD_ALLOW_TEARDOWN="+string(f.Get("namespaces", "kube-system").GetUID())).Run().Want(t, 0)
	if left := controllers.Ledger(); len(left) > 0 || f.cordoned("old-1") {
		t.Errorf("the node was drained, or the cloud still has %v", left)
	}
}

func TestRecipeTerraformDeletesNothingWhenItsGateIsOnlyReplaced(t *testing.T) {
	t.Parallel()
	f := newRecipeTofu(t)
	controllers := f.withCloudResources(lab.Node("old-1"))
	gate := fmt.Sprintf("mode = \"teardown\"\nall_nodes = true\ncluster_uid = %q\n", f.Get("namespaces", "kube-system").GetUID())
	f.gate(gate + "delete_volumes = true")
	f.apply("")
	ledger := controllers.Ledger()

	f.gate(gate + "delete_volumes = false")
	got := f.tofu("apply -auto-approve -var=size=large").Run()

	if left := controllers.Ledger(); len(left) == 0 || !slices.Equal(left, ledger) {
		t.Errorf("the cloud went from %v to %v", ledger, left)
	}
	recipeSays(t, got.Want(t, 1).Stderr, "has no consent", "DRAINGUARD_DELETE_VOLUMES=false")
}
