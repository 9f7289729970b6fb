//go:build recipes

package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/test/cloud"
	"github.com/drainguard/drainguard/test/lab"
)

// newKyvernoApply has the founding case on pools old and new.
func newKyvernoApply(t *testing.T, old applyPool) (r *applyRig, others []applyPool) {
	r = newApplyRig(t, onAKS)
	others = []applyPool{{label: "new", name: "new", machine: "large", count: 2}}
	r.build(append(others, old)...)
	lab.DaprKyvernoOnPools(r.Cluster)
	return r, others
}

func TestRecipeWrappedApplyFinishesWhereABareOneHangs(t *testing.T) {
	t.Parallel()
	old := applyPool{name: "old", machine: "large", count: 1}.with(`temporary_name_for_rotation = "temp"`)
	for name, after := range map[string][]applyPool{"delete": nil, "cycle": {old.with("max_pods = 50")}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, others := newKyvernoApply(t, old)
			before := foundingState(r.Cluster)
			r.declare(append(others, after...)...)
			r.savePlan("")

			recipeSays(t, r.guard("plan --terraform-plan=plan.json").Want(t, 1).Stdout, "the apply will hang", "generate-pdb",
				"drainguard fix --terraform-plan=plan.json", "-- terraform apply SAVED_PLAN")
			if name == "delete" {
				if real := r.applyAndSee(""); real != "hang" {
					t.Fatalf("the bare apply's outcome is %s", real)
				}
				r.Settle()
				r.savePlan("")
			}

			r.guard("fix --terraform-plan=plan.json --yes -- terraform apply tfplan").Want(t, 0)
			r.wantEmpty("old-1")
			r.wantState(before)
			r.savePlan("")
			recipeSays(t, r.guard("plan --terraform-plan=plan.json").Want(t, 0).Stdout, "removes no node")
		})
	}
}

func TestRecipeTeardownServesADestroy(t *testing.T) {
	t.Parallel()
	r, _ := newKyvernoApply(t, applyPool{name: "old", machine: "large", count: 1})
	r.savePlan("-destroy")
	recipeSays(t, r.guard("plan --terraform-plan=plan.json").Want(t, 1).Stdout, "will hang",
		"drainguard teardown --terraform-plan=plan.json")
	recipeSays(t, r.guard("drain --terraform-plan=plan.json").Want(t, 2).Stderr, "use teardown")
	r.guard("teardown --terraform-plan=plan.json --yes").Want(t, 0)
	if real := r.applyAndSee(""); real != "finishes" {
		t.Errorf("the destroy's outcome is %s", real)
	}
}

func TestRecipeDrainEmptiesThePoolsThatCanBeEmptiedNow(t *testing.T) {
	t.Parallel()
	r := newApplyRig(t, onGKE)
	apps := applyPool{name: "apps", machine: "medium", count: 2}
	batch := applyPool{label: "batch", name: "batch", machine: "small", count: 1}
	r.build(apps, batch.with(`version = "a"`))
	applyCase{cpu: "500m", pdbs: []string{"1"}}.deploy(r)
	r.declare(batch.with(`version = "b"`).with("upgrade_settings { max_surge = 1 }"))
	r.savePlan("")
	recipeSays(t, r.guard("plan --terraform-plan=plan.json").Want(t, 1).Stdout, "will cause an outage", "pdb-overridden")

	history := r.RecordPodHistory()
	r.ReadyAfter(200 * time.Millisecond)
	var got struct {
		Result struct {
			SafeToDestroy bool
			Caveats       []string
		}
	}
	r.Must(json.Unmarshal([]byte(r.guard("drain --terraform-plan=plan.json -o=json").Want(t, 0).Stdout), &got))
	recipeSays(t, strings.Join(got.Result.Caveats, "\n"), "cannot be emptied yet: pool batch")
	if got.Result.SafeToDestroy || r.cordoned("batch-1") {
		t.Errorf("pool batch is taken for empty, or cordoned: %+v", got)
	}
	r.wantEmpty("apps-1")
	r.guard("fix --terraform-plan=plan.json --yes -- terraform apply tfplan").Want(t, 0)
	if history.LeastReady("shop/web") == 0 {
		t.Error("shop/web was down")
	}
}

func TestRecipePlanOfAnotherClusterOrKindIsRefused(t *testing.T) {
	t.Parallel()
	r := newApplyRig(t, onAKS)
	r.build(applyPool{name: "apps", machine: "medium", count: 1})
	r.declare()
	r.savePlan("")
	if !strings.Contains(recipeRead(t, r.path("plan.json")), cloud.Password) {
		t.Fatal("the plan has no password to leak")
	}
	r.write("state.json", r.tofu("show -json").Run().Want(t, 0).Stdout)
	r.write("log.json", r.tofu("plan -json").Run().Want(t, 0).Stdout)
	r.write("text.json", r.tofu("show tfplan").Run().Want(t, 0).Stdout)
	r.write("fails.tf", "resource \"terraform_data\" \"a\" {\nlifecycle {\nprecondition {\n"+
		"condition = azurerm_kubernetes_cluster.this.name == \"\"\nerror_message = \"No.\"\n}\n}\n}\n")
	r.tofu("plan -out=errored").Run().Want(t, 1)
	r.write("errored.json", r.tofu("show -json errored").Run().Want(t, 0).Stdout)
	for file, says := range map[string]string{
		"tfplan": "binary plan", "terraform.tfstate": "a state", "state.json": "a state", "log.json": "the log of",
		"text.json": "does not start as", "errored.json": "ended in an error",
	} {
		recipeSays(t, r.guard("drain --terraform-plan="+file).Want(t, 2).Stderr, says, "show -json tfplan")
	}

	other := lab.New(t, lab.Dedicated())
	other.Add(lab.Node("apps-1").Pool("apps"))
	mark := other.Mark()
	for _, command := range []string{"plan", "drain", "fix", "teardown"} {
		got := other.Drainguard(command, "--terraform-plan="+r.path("plan.json"), "--context="+lab.ContextName, "--yes")
		recipeSays(t, got.Want(t, 2).Stderr, "is for another cluster")
	}
	if requests := other.Audit(mark).By(lab.DrainguardUser); len(requests) > 0 {
		t.Errorf("the wrong cluster was called: %v", requests)
	}
}

func TestRecipeReplacesAPoolInOneApply(t *testing.T) {
	t.Parallel()
	r := newApplyRig(t, onAKS)
	example := recipeRead(t, r.path("examples/terraform/aks-replace-pool/main.tf"))
	r.write("main.tf", cloud.Provider("azurerm")+example[strings.Index(example, "variable "):])
	const cluster = "-var cluster_id=/managedClusters/prod "
	r.tofu("init").Run().Want(t, 0)
	r.apply(cluster + "-var vm_size=medium")
	r.Add(lab.Deployment("shop/web", 2).Needs("cpu", "3"), lab.PDB("shop/web").MaxUnavailable("0"))
	r.Settle()
	history := r.RecordPodHistory()
	r.savePlan(cluster + "-var vm_size=large")

	// The cluster is not in this plan, and no node has the new size.
	const fix = "fix --terraform-plan=plan.json --yes --fix-pdb=shop/web "
	recipeSays(t, r.guard(fix).Want(t, 2).Stderr, "does not show that its cluster prod is the current context")
	flag := regexp.MustCompile(`--add-pool=name=apps\w+`).FindString(r.guard(fix+"--context=prod").Want(t, 2).Stderr)
	r.guard(fix+"--context=prod "+flag+",cpu=2,memory=8Gi -- terraform apply tfplan").Want(t, 1)
	r.guard(fix+"--context=prod "+flag+",cpu=8,memory=8Gi -- terraform apply tfplan").Want(t, 0)
	if history.LeastReady("shop/web") == 0 || len(r.List("nodes")) != 2 {
		t.Errorf("shop/web was down, or the old nodes are still there")
	}
}

func TestRecipeRemovedBlockRunsTheGateOfADeletedModule(t *testing.T) {
	t.Parallel()
	f := newRecipeTofu(t)
	f.AddPools()
	settledWith(shopWeb("old-1"), lab.PDB("shop/web").MaxUnavailable("1"))(f.Cluster)
	f.configure(f.example("aks-pool", "var.cluster", `"prod"`,
		"azurerm_kubernetes_cluster_node_pool.apps[0].name", "terraform_data.pool[0].input",
		"azurerm_kubernetes_cluster_node_pool.apps", "terraform_data.pool"))
	f.apply("")
	f.configure(strings.ReplaceAll(recipeRead(t, f.path("examples/terraform/removed/main.tf")), "../module", "./the module"))
	f.apply("-var keep_pool=false")
	f.wantPoolDestroyedEmpty()
}

func TestRecipePullRequestCheckPostsTheVerdict(t *testing.T) {
	t.Parallel()
	r := newApplyRig(t, onAKS)
	r.build(applyPool{name: "apps", machine: "medium", count: 2})
	applyCase{cpu: "500m", pdbs: []string{"0"}}.deploy(r)
	var workflow struct{ Jobs map[string]recipeJob }
	r.Must(yaml.Unmarshal([]byte(recipeRead(t, r.path("examples/ci/terraform-pull-request.yml"))), &workflow))
	r.write("bin/gh", "#!/bin/sh\neval \"cp \\\"\\${$#}\\\" comment\"\n")
	r.Must(os.Mkdir(r.path("temp"), 0o755))
	env := append(r.env, "CHECKPOINT_DISABLE=1", "KUBECONFIG="+r.kubeconfig("production"), r.login(), "RUNNER_TEMP="+r.path("temp"))

	r.runJob(workflow.Jobs["plan"], env...).Want(t, 0)
	recipeSays(t, recipeRead(t, r.path("comment")), "removes no node")
	r.declare()
	r.runJob(workflow.Jobs["plan"], env...).Want(t, 1)
	recipeSays(t, recipeRead(t, r.path("comment")), "## BLOCKED: the apply will hang", "pdb-zero-budget")
	if _, err := os.Stat(r.path("temp/tfplan")); err == nil {
		t.Error("the plan was left on the runner")
	}
}
