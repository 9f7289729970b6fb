package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/drainguard/drainguard/test/lab"
)

func TestTeardownHasToBeToldWhichCluster(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	fixOverlap(c, false)
	one, two := c.DrainguardIdentity().Kubeconfig, filepath.Join(t.TempDir(), "two-contexts")
	config, err := clientcmd.LoadFromFile(one)
	c.Must(err)
	config.Contexts["other"] = config.Contexts[lab.ContextName]
	c.Must(clientcmd.WriteToFile(*config, two))
	uid := string(c.Get("namespaces", "kube-system").GetUID())

	for flags, says := range map[string]string{
		"--yes":                     "--context",
		"--yes --skip-drain":        "--context",
		"--yes --kubeconfig " + two: "--context",
		"--context lab":             "--yes",
		"--yes --context lab --cluster-uid 00000000-0000-0000-0000-000000000000": uid,
	} {
		fixWantSaid(t, fixReadOnly(t, c, 2, "teardown --all-nodes "+flags), says)
	}
	for _, flags := range []string{"--context lab", "--kubeconfig " + one, "--cluster-uid " + uid, "--server " + c.Config.Host} {
		fixWantSaid(t, fixReadOnly(t, c, 0, "teardown --all-nodes --yes --dry-run "+flags), "web-pdb")
	}
}

func TestTeardownSuspendsOnlyInTheNamespacesGiven(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	for _, namespace := range []string{"a", "b", "c"} {
		c.Add(lab.Deployment(namespace+"/web", 1), lab.PDB(namespace+"/web").MaxUnavailable("1"))
	}
	c.Settle()
	before := fixStateOf(c)
	for flags, want := range map[string][]string{
		"--namespace a":               {"a/web"},
		"--namespace a --namespace c": {"a/web", "c/web"},
		"--exclude-namespace a":       {"b/web", "c/web"},
	} {
		got := fixRun(c, teardownLab+"--all-nodes --skip-drain "+flags).Want(t, 0)
		fixWantSuspended(t, c, want...)
		before.restored(t, c, got)
	}

	c.Patch(fixPDBs, "a/web", "{spec: {maxUnavailable: 0}}")
	c.Settle()
	fixWantSaid(t, fixReadOnly(t, c, 1, teardownLab+"--all-nodes --exclude-namespace a"), "a/web")
}

func TestTeardownOfOnePoolPutsBudgetsBack(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(lab.Deployment("shop/web", 2).OnlyOn(lab.PoolLabel, "old"), lab.PDB("shop/web").MaxUnavailable("1"),
		lab.Pod("shop/debug").EmptyDir().On("old-1"),
		lab.Deployment("shop/api", 1).On("new-1"), lab.PDB("shop/api").MinAvailable("1"))(c)
	before, mark := fixStateOf(c), c.Mark()

	for range 2 {
		got := fixRun(c, teardownLab+"--pool old").Want(t, 0)
		fixWantEmpty(t, c, got, "old-1")
		before.cordoned("old-1").check(t, c, got)
	}

	if writes := fixWrites(c, mark).Where(func(r lab.Request) bool { return strings.HasPrefix(r.Name, "api") }); len(writes) > 0 {
		t.Errorf("a workload on the surviving pool was touched: %v", writes)
	}
	// A destroy that is run again finds the pool gone.
	c.Delete("nodes", "old-1")
	fixReadOnly(t, c, 2, teardownLab+"--pool old")
	fixReadOnly(t, c, 0, teardownLab+"--pool old --missing-ok")
}

func TestTeardownOfOnePoolNeedsLeaveForADatabase(t *testing.T) {
	t.Parallel()
	// Only a fence holds a change to an operator's budget.
	c := lab.New(t, fixWithFences)
	cloudNativePG("old-1")(c)
	before := fixStateOf(c)

	fixWantSaid(t, fixReadOnly(t, c, 1, teardownLab+"--pool old"), "orders-primary")
	got := fixRun(c, teardownLab+"--pool old --fix-pdb db/orders-primary").Want(t, 0)

	fixWantEmpty(t, c, got, "old-1")
	before.cordoned("old-1").check(t, c, got)
}

func TestTeardownOfOnePoolStopsForDataThatLivesOnlyThere(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	c.AddVolume("shop/data", corev1.LabelHostname, "old-1")
	settledWith(fixLone().Claim("data"))(c)

	blocker("volume-stranded").check(t, fixReadOnly(t, c, 1, teardownLab+"--pool old -o json").Report(t))
}

func TestTeardownThatCannotFinishIsUndone(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(fixLone().StopAfter(time.Minute), lab.PDB("shop/web").MinAvailable("1"))(c)
	before, slow := fixStateOf(c), lab.Key(c.PodOn("shop/web", "old-1"))

	got := interruptOnce(c, "teardown --all-nodes --context lab --yes", "the eviction", func() bool {
		return c.Get("pods", slow).GetDeletionTimestamp() != nil
	}).Want(t, 3)

	c.LetStop(slow)
	fixWantSaid(t, got, "shop/web")
	before.check(t, c, got)
}

func TestTeardownRunsForTwoPoolsAtOnce(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{"a third survives": "", "everything goes": " --whole-cluster"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := lab.New(t)
			fixIdlePolicy(c, true)
			settledWith(lab.Node("a-1").Pool("a").Zone("doomed"), lab.Node("b-1").Pool("b").Zone("doomed"), lab.Node("c-1").Pool("c"),
				lab.Deployment("shop/web", 4).OnlyOn(corev1.LabelTopologyZone, "doomed").
					On("a-1", "b-1", "a-1", "b-1").StopAfter(500*time.Millisecond),
				lab.PDB("shop/web").MaxUnavailable("1"), fixGenerated("shop/web-pdb", "web").MinAvailable("1"))(c)
			before := fixStateOf(c)

			a := c.Command(strings.Fields(teardownLab + "--pool a" + flags)...).Start()
			b := c.Command(strings.Fields(teardownLab + "--pool b" + flags)...).Start()
			first, second := a.Wait().Want(t, 0), b.Wait().Want(t, 0)

			fixWantEmpty(t, c, first, "a-1")
			fixWantEmpty(t, c, second, "b-1")
			if flags == "" {
				before.cordoned("a-1", "b-1").check(t, c, first, second)
				return
			}
			fixWantSuspended(t, c, "shop/web", "shop/web-pdb")
			before.restored(t, c, first, second)
		})
	}
}
