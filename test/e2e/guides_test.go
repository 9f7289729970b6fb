package e2e

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/drainguard/drainguard/test/lab"
)

func TestGuideTutorial(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	lab.DaprKyverno(r.Cluster)
	before := foundingState(r.Cluster)

	r.follow("docs/tutorial.md", guideReader{})

	r.wantEmpty("old-1")
	r.wantState(before)
}

func TestGuideChecksACluster(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	lab.DaprKyverno(r.Cluster)
	before := foundingState(r.Cluster)

	r.follow("docs/guides/check-a-cluster.md", guideReader{})

	r.wantState(before)
	recipeSays(t, recipeRead(t, r.path("plan.html")), "DRAINABLE")
	recipeSays(t, recipeRead(t, r.path("corrected.yaml")), "maxUnavailable: 1")
}

func TestGuideDrainsANode(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	r.Add(lab.Node("node-1"), lab.Node("node-2"), lab.Node("node-3"),
		lab.Deployment("shop/web", 3).On("node-1", "node-1", "node-3"), lab.PDB("shop/web").MaxUnavailable("1"),
		lab.Deployment("shop/cache", 2).EmptyDir().On("node-2", "node-3"),
		lab.Deployment("shop/checkout", 1).On("node-2"), lab.PDB("shop/checkout").MinAvailable("1"))
	r.Settle()
	history := r.RecordPodHistory()

	r.follow("docs/guides/drain-a-node.md", guideReader{})

	r.wantEmpty("node-2")
	if history.LeastReady("shop/checkout") != 1 || r.cordoned("node-1") {
		t.Errorf("checkout fell to %d Ready, and node-1 is cordoned: %t", history.LeastReady("shop/checkout"), r.cordoned("node-1"))
	}
}

func TestGuideReplacesAPool(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	r.Add(lab.Node("blue-1").Pool("blue").Zone("zone-a"), lab.Node("blue-2").Pool("blue").Zone("zone-a"),
		lab.Deployment("shop/web", 6).Needs("cpu", "1500m").On("blue-1", "blue-2"), lab.PDB("shop/web").MaxUnavailable("1"))
	r.Settle()
	history := r.RecordPodHistory()
	addGreen := func() {
		for i := range 3 {
			r.Add(lab.Node(fmt.Sprint("green-", i)).Pool("green").Zone("zone-a").Has("cpu", "3900m").Has("memory", "14Gi"))
		}
	}

	r.follow("docs/guides/replace-a-pool.md", guideReader{before: map[string]func(){"drainguard drain": addGreen}})

	r.wantEmpty("blue-1")
	r.wantEmpty("blue-2")
	if least := history.LeastReady("shop/web"); least != 6 {
		t.Errorf("web fell to %d Ready", least)
	}
}

func TestGuidePatchesAPool(t *testing.T) {
	t.Parallel()
	user := newRecipeRig(t)
	nodes := addApps(user.Cluster, 4, "zone-a", "zone-b")
	user.Add(lab.Deployment("shop/web", 4).On(nodes...), lab.PDB("shop/web").MaxUnavailable("1"))
	r := newRollRig(t, user.Cluster, quickReboot)
	// This stands in for ssh, and connects to nothing.
	user.write("bin/ssh", "#!/bin/sh\nexec "+shellescape.QuoteCommand(r.Machines.Command())+"\n")

	user.follow("docs/guides/patch-a-pool.md", guideReader{})

	r.wantRolled(nodes...)
	r.wantLeastReady("shop/web", 3)
}

func TestGuideChecksAPullRequest(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	r.Must(os.Symlink(lab.Tool(t, "helm"), r.path("bin/helm")))
	r.AddPools()
	r.Add(lab.Deployment("shop/api", 2).On("old-1", "new-1"))
	kyverno := r.StartKyverno()
	r.Apply(lab.GeneratePDBPolicy("generate-pdb", "-pdb", true))
	r.Until("Kyverno to generate its budget", func() bool { return len(r.List(fixPDBs)) == 1 && kyverno.Idle() })
	r.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	r.write("chart/templates/web.yaml", recipeManifests+"1\n")

	r.follow("docs/guides/check-a-pull-request.md", guideReader{})
}

func TestGuideRunsUnattended(t *testing.T) {
	t.Parallel()
	const page = "docs/guides/run-unattended.md"
	r := newRecipeRig(t)
	r.Must(os.Symlink(lab.Tool(t, "helm"), r.path("bin/helm")))
	r.Must(os.CopyFS(r.path("charts"), os.DirFS(recipeSource(t, "charts"))))
	lab.DaprKyverno(r.Cluster)
	config := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(recipeRead(t, recipeSource(t, page)))
	r.write("drainguard.yaml", config[1])

	r.follow(page, guideReader{env: []string{"REPOSITORY=example.com/drainguard", "TAG=v0.0.1"}})

	r.wantEmpty("old-1")
	recipeSays(t, recipeRead(t, r.path("report.json")), `"safeToDestroy": true`)
	recipeSays(t, recipeRead(t, r.path("drainguard.prom")), "drainguard_audit_complete 1")
	recipeSays(t, fmt.Sprint(r.Get("deployments", "drainguard/drainguard").Object), "example.com/drainguard:v0.0.1")
}
