package e2e

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/test/lab"
)

// recipeAzScript hands each call to the test, which answers it as Azure would.
const recipeAzScript = `#!/bin/sh
cd "$(dirname "$0")" || exit
printf '%s\n' "$@" >call.new && mv call.new call
until [ -f code ]; do [ -f az ] || exit 1; sleep 0.02; done
code=$(cat code)
rm code
cat answer
exit "$code"
`

// recipeAzure stands in for az, for the cluster "prod" in the group "my group".
type recipeAzure struct {
	*recipeRig
	host string
	// pools holds the fields of each pool that show can be asked for.
	pools map[string]map[string]string
	// changes lists the calls that change a pool, such as "delete old".
	changes  []string
	upgrade  func() int
	machines *lab.Machines
}

func newRecipeAzure(t *testing.T) *recipeAzure {
	t.Helper()
	a := &recipeAzure{recipeRig: newRecipeRig(t), pools: map[string]map[string]string{
		"old": {
			"mode": "User", "count": "1", "vmSize": "small", "maxPods": "30", "enableAutoScaling": "true", "provisioningState": "Succeeded",
		},
	}}
	server, err := url.Parse(a.Config.Host)
	a.Must(err)
	a.host = server.Hostname()
	a.write("bin/az", recipeAzScript)
	return a
}

func (a *recipeAzure) run(script, args string, env ...string) lab.Result {
	a.t.Helper()
	running := a.script("examples/aks/"+script, append([]string{"my group", "prod"}, strings.Fields(args)...)...).
		Env("KUBECONFIG="+a.kubeconfig("prod"), a.login()).Env(env...).Start()
	for deadline := time.Now().Add(3 * time.Minute); !running.Exited() && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if call, err := os.ReadFile(a.path("bin/call")); err == nil {
			a.Must(os.Remove(a.path("bin/call")))
			answer, code := a.answer(strings.Split(strings.TrimSpace(string(call)), "\n"))
			a.write("bin/answer", answer+"\n")
			a.write("bin/code.new", fmt.Sprint(code))
			a.Must(os.Rename(a.path("bin/code.new"), a.path("bin/code")))
		}
	}
	return running.Wait()
}

func (a *recipeAzure) answer(args []string) (string, int) {
	a.t.Helper()
	// As in az, the last of a repeated option counts, with all the words up to the next.
	options := map[string][]string{}
	current := ""
	for _, arg := range args {
		if strings.HasPrefix(arg, "--") {
			current = arg
			options[current] = nil
		} else {
			options[current] = append(options[current], arg)
		}
	}
	option := func(name string) string { return strings.Join(options[name], " ") }
	verb, name := args[2], option("--name")
	switch {
	case args[0] == "vmss" && option("--subscription")+" "+option("--resource-group")+" "+name == "sub mc_group aks-apps-vmss":
		a.Must(a.machines.Take(a.Ctx, "app-"+option("--instance-ids")))
		return "", 0
	case option("--resource-group") != "my group":
	case args[1] == "show" && name == "prod":
		return map[string]string{"privateFqdn": a.host, "location": "north"}[option("--query")], 0
	case option("--cluster-name") != "prod":
	case verb == "list":
		return strings.Join(slices.Sorted(maps.Keys(a.pools)), "\n"), 0
	case verb == "show" && a.pools[name] != nil:
		return a.pools[name][option("--query")], 0
	case verb == "add" && a.pools[name] == nil:
		added := fmt.Sprintln("add", name, option("--mode"), option("--node-vm-size"),
			option("--labels"), option("--node-taints"), option("--zones"))
		a.changes = append(a.changes, strings.Join(strings.Fields(added), " "))
		a.pools[name] = map[string]string{"provisioningState": "Succeeded"}
		a.Add(lab.Node(name + "-1").Pool(name).Zone("zone-a"))
		return "", 0
	case verb == "update" && slices.Contains(args, "--disable-cluster-autoscaler"):
		a.changes, a.pools[name]["enableAutoScaling"] = append(a.changes, "pin "+name), "false"
		return "", 0
	case verb == "delete":
		a.changes = append(a.changes, "delete "+name)
		a.wantEmpty(name + "-1")
		a.Delete("nodes", name+"-1")
		delete(a.pools, name)
		return "", 0
	case verb == "upgrade" && slices.Contains(args, "--yes"):
		a.changes = append(a.changes, "upgrade "+name+" "+option("--kubernetes-version"))
		return "", a.upgrade()
	}
	a.t.Fatalf("az was called with %q", args)
	return "", 1
}

func (a *recipeAzure) wantChanges(want ...string) {
	a.t.Helper()
	if !slices.Equal(a.changes, want) {
		a.t.Errorf("az did %q, want %q", a.changes, want)
	}
	a.changes = nil
}

func TestRecipeAKSRotationDeletesOnlyADrainedPool(t *testing.T) {
	t.Parallel()
	a := newRecipeAzure(t)
	lab.DaprKyverno(a.Cluster)
	a.Add(lab.Deployment("kube-system/scratch", 1).On("old-1").EmptyDir())
	a.Settle()
	before := foundingState(a.Cluster)
	const args = "old green --node-vm-size big"

	mark := a.Mark()
	blocked := a.run("rotate-pool.sh", args).Want(t, 1)
	recipeSays(t, blocked.Stdout+blocked.Stderr, "pdb-overlap", "old was not deleted")
	a.wantChanges()
	a.wantNoWrites(mark)

	relent := a.spoilDrain()
	a.run("rotate-pool.sh", args, "DRAINGUARD_FIX=true", "DRAINGUARD_STALL_TIMEOUT=1s").Want(t, 3)
	a.wantChanges("add green User big", "pin old")
	relent()

	a.run("rotate-pool.sh", args, "DRAINGUARD_FIX=true").Want(t, 0)
	a.wantChanges("delete old")
	a.wantState(before)

	recipeSays(t, a.run("rotate-pool.sh", args).Want(t, 0).Stderr, "nothing to do")
	a.wantChanges()
}

func TestRecipeAKSRotationPaysForNoMachineThatThePodsCannotUse(t *testing.T) {
	t.Parallel()
	a := newRecipeAzure(t)
	maps.Copy(a.pools["old"], map[string]string{
		"keys(nodeLabels || `{}`)": "example.com/tier\nkubernetes.azure.com/scalesetpriority", `nodeLabels."example.com/tier"`: "web",
		"nodeTaints": "dedicated=web:NoSchedule", "availabilityZones": "1\n2",
	})
	a.Add(lab.Node("old-1").Pool("old").Zone("north-1").Label("example.com/tier", "web").Taint("dedicated", "web"))
	a.AddVolume("shop/data", corev1.LabelTopologyZone, "north-1")
	a.Add(lab.Deployment("shop/web", 1).OnlyOn("example.com/tier", "web").Tolerate("dedicated").Claim("data"))
	a.Settle()

	for _, args := range []string{"--labels example.com/tier=db", "--node-taints=gpu=yes:NoSchedule", "--zones 2 3 --node-vm-size big"} {
		recipeSays(t, a.run("rotate-pool.sh", "old green "+args).Want(t, 1).Stdout, "workload-outage")
		a.wantChanges()
	}
	// The stand-in's node has none of the settings, so the plan with the real pool stops the script before it turns the autoscaler off.
	recipeSays(t, a.run("rotate-pool.sh", "old green --labels a=b c=d --node-vm-size big").Want(t, 1).Stdout, "workload-outage")
	a.wantChanges("add green User big a=b c=d example.com/tier=web dedicated=web:NoSchedule 1 2")
}

func TestRecipeAKSReimagesEachInstance(t *testing.T) {
	t.Parallel()
	a := newRecipeAzure(t)
	nodes := addApps(a.Cluster, 2)
	const instance = "azure:///subscriptions/sub/resourceGroups/mc_group/providers/Microsoft.Compute" +
		"/virtualMachineScaleSets/aks-apps-vmss/virtualMachines/"
	a.Patch("nodes", "app-0", fmt.Sprintf("{spec: {providerID: %q}}", instance+"0"))
	a.Add(lab.Deployment("shop/web", 2).On(nodes...).EmptyDir())
	r := newRollRig(t, a.Cluster, quickReboot)
	a.machines = r.Machines

	recipeSays(t, a.run("reimage-pool.sh", "apps").Want(t, 3).Stderr, "app-1 | it is no instance of a scale set")
	a.Patch("nodes", "app-1", fmt.Sprintf("{spec: {providerID: %q}}", instance+"1"))
	a.run("reimage-pool.sh", "apps").Want(t, 0)
	r.wantRolled(nodes...)
}

func TestRecipeAKSScriptsRefuseBeforeAnyChange(t *testing.T) {
	t.Parallel()
	a := newRecipeAzure(t)
	a.AddPools()
	a.pools["broken"] = map[string]string{"provisioningState": "Failed"}
	mark := a.Mark()
	for _, tc := range []struct{ script, args, env, says string }{
		{"rotate-pool.sh", "old", "", "usage"},
		{"rotate-pool.sh", "old old", "", "another name"},
		{"rotate-pool.sh", "olf green", "", "no pool olf"},
		{"rotate-pool.sh", "old broken", "", "state Failed"},
		{"rotate-pool.sh", "old green", "DRAINGUARD_DRY_RUN=true", "unset DRAINGUARD_DRY_RUN"},
		{"rotate-pool.sh", "old green", "DRAINGUARD_CONTEXT=other", "get-credentials"},
		{"upgrade-pool.sh", "old --node-image-only --no-wait", "", "--no-wait"},
	} {
		recipeSays(t, a.run(tc.script, tc.args, strings.Fields(tc.env)...).Want(t, 2).Stderr, tc.says)
	}
	a.host = "another.invalid"
	recipeSays(t, a.run("rotate-pool.sh", "old green").Want(t, 2).Stderr, "does not point at cluster prod")
	a.wantChanges()
	a.wantNoWrites(mark)
}

func TestRecipeAKSUpgradeHoldsFixesWhileAzureDrains(t *testing.T) {
	t.Parallel()
	a := newRecipeAzure(t)
	lab.DaprKyverno(a.Cluster)
	// Only a surge node can take this pod, so the plan has to count on one.
	a.Add(lab.Deployment("kube-system/pinned", 2).OnlyOn(lab.PoolLabel, "old"), lab.PDB("kube-system/pinned").MaxUnavailable("0"))
	a.Settle()
	const args = "old --kubernetes-version 1.35"

	recipeSays(t, a.run("upgrade-pool.sh", args).Want(t, 1).Stdout, "pdb-zero-budget", "pinned")
	a.wantChanges()

	a.Patch("poddisruptionbudgets", "kube-system/pinned", "{spec: {maxUnavailable: 1}}")
	a.Add(lab.Deployment("kube-system/far", 1).On("new-1"), lab.PDB("kube-system/far").MinAvailable("1"))
	a.Settle()
	recipeSays(t, a.run("upgrade-pool.sh", args).Want(t, 1).Stdout, "pdb-zero-budget", "kube-system/far")
	a.wantChanges()

	a.Delete("poddisruptionbudgets", "kube-system/far")
	// The policy gives this one a PDB that allows nothing.
	a.Add(lab.Deployment("shop/lone", 1).On("new-1"))
	a.Until("its PDB", func() bool {
		return slices.ContainsFunc(a.List("poddisruptionbudgets"), func(pdb unstructured.Unstructured) bool {
			return lab.Key(&pdb) == "shop/lone-pdb"
		})
	})
	a.Settle()
	before := foundingState(a.Cluster)
	a.upgrade = func() int { return 7 }
	a.run("upgrade-pool.sh", args).Want(t, 7)
	a.wantSpecs(before)

	a.upgrade = func() int {
		for _, pdb := range a.List("poddisruptionbudgets") {
			if fixBudget(a.Cluster, lab.Key(&pdb)).Status.DisruptionsAllowed == 0 {
				t.Errorf("Azure could refuse the upgrade for %s", lab.Key(&pdb))
			}
		}
		a.Add(lab.Node("old-2").Pool("old").Zone("zone-a"))
		if drained := a.RealDrain([]string{"old-1"}); !drained.Finished() {
			t.Errorf("Azure's drain did not finish: %+v", drained)
		}
		return 0
	}
	a.run("upgrade-pool.sh", args).Want(t, 0)
	a.wantChanges("upgrade old 1.35", "upgrade old 1.35")
	a.wantEmpty("old-1")
	a.wantSpecs(before)
}

// wantSpecs is wantState without the UIDs, as a PDB that was held by deletion is made anew.
func (a *recipeAzure) wantSpecs(before map[string]string) {
	a.t.Helper()
	sameButForUID := func(x, y string) bool { return x[strings.Index(x, " "):] == y[strings.Index(y, " "):] }
	if after := foundingState(a.Cluster); !maps.EqualFunc(before, after, sameButForUID) {
		a.t.Errorf("budgets, policy, fences or records differ\nbefore: %v\nafter:  %v", before, after)
	}
}
