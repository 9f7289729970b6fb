package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drainguard/drainguard/test/cloud"
	"github.com/drainguard/drainguard/test/lab"
)

// withCloudResources adds a balancer, a disk in use and a machine.
func (r *recipeRig) withCloudResources(node *lab.NodeBuilder) *cloud.Controllers {
	r.Add(node)
	controllers := cloud.StartControllers(r.Cluster, "old-1")
	r.Add(balancerYAML("shop/web", ""), lab.StatefulSet("db/postgres", 1).Claim("data").On("old-1"), nodePoolYAML)
	r.Until("the cloud to have it all", func() bool { return len(controllers.Ledger()) == 3 && len(r.List("nodes")) == 2 })
	r.Settle()
	return controllers
}

func TestRecipeRoleForReleasing(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	controllers := r.withCloudResources(lab.Node("old-1"))
	line := "teardown --all-nodes --yes --cluster-uid=" + string(r.Get("namespaces", "kube-system").GetUID()) + releaseAll
	fixer := r.grant("fixers", "plan.yaml", "drain.yaml", "fix.yaml")
	mark := r.Mark()
	recipeSays(t, fixer(line).Want(t, 2).Stdout, "delete persistentvolumeclaims")
	r.wantNoWrites(mark)

	releaser := r.grant("releasers", "release.yaml")
	mark = r.Mark()
	releaser(line).Want(t, 0)
	if left := controllers.Ledger(); len(left) > 0 {
		t.Errorf("the cloud still has %v", left)
	}
	if forbidden := r.Audit(mark).By(lab.DrainguardUser).Where(func(q lab.Request) bool { return q.Code == 403 }); len(forbidden) > 0 {
		t.Errorf("these were forbidden: %v", forbidden)
	}
}

func TestRecipeClusterAPIDeletesAClusterAfterItsBalancers(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	controllers := r.withCloudResources(lab.Node("old-1"))
	r.Patch("nodes", "old-1", "{metadata: {annotations: {cluster.x-k8s.io/cluster-namespace: fleet, cluster.x-k8s.io/cluster-name: prod}}}")
	// One control plane plays both parts.
	const cluster = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {namespace: fleet, name: %s}}"
	r.Add(lab.CRDAt("cluster.x-k8s.io", "v1beta2", "Cluster", "clusters", "Namespaced"), fmt.Sprintf(cluster, "prod"),
		fmt.Sprintf(cluster, "test"))
	config := r.DrainguardIdentity().Kubeconfig
	run := func(name string, env ...string) lab.Result {
		return r.script("examples/cluster-api/delete-cluster.sh", config, config, "fleet", name).Env(env...).Run()
	}

	recipeSays(t, run("test", "DRAINGUARD_YES=true").Want(t, 2).Stderr, "belongs to Cluster fleet/test")
	recipeSays(t, run("prod").Want(t, 2).Stderr, "needs consent", "was not deleted")
	if len(controllers.Ledger()) != 3 || len(r.List("clusters.cluster.x-k8s.io")) != 2 {
		t.Fatal("something was deleted")
	}
	run("prod", "DRAINGUARD_YES=true", "DRAINGUARD_DELETE_VOLUMES=true").Want(t, 0)
	if left := controllers.Ledger(); !slices.Equal(left, []string{"NodeClaim spot-1"}) || len(r.List("clusters.cluster.x-k8s.io")) != 1 {
		t.Errorf("the Cluster is still there, or the cloud has %v", left)
	}
}

// TestTeardownReleasesMany also serves as the benchmark, with LAB_SCALE=1.
func TestTeardownReleasesMany(t *testing.T) {
	t.Parallel()
	count := 30
	if os.Getenv("LAB_SCALE") == "1" {
		count = 1000
	}
	r := newReleaseRig(t)
	for i := range count {
		r.Add(balancerYAML(fmt.Sprintf("team-%d/web-%d", i%10, i), ""), claimYAML(fmt.Sprintf("team-%d/data-%d", i%10, i), "disk"))
	}
	r.awaitLedger(2 * count)
	r.Until("the claims to be bound", func() bool { return !strings.Contains(fmt.Sprint(r.List("persistentvolumeclaims")), "Pending") })
	r.Settle()
	start := time.Now()
	running := r.Command(strings.Fields(r.teardown + releaseAll + " --timeout=10m -o=json")...).Start()
	peak := running.PeakMiB()
	got := running.Wait().Want(t, 0)
	t.Logf("%d Services and as many claims took %s and %d MiB", count, time.Since(start).Round(time.Second), peak)
	result := resultOfTeardown(t, got)
	if r.wantLedger(result); len(result.Deleted) != 2*count {
		t.Errorf("%d were deleted", len(result.Deleted))
	}
}
