package e2e

import (
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/test/lab"
)

// sourceFlags are those with which a printed command names its cluster or its files.
var sourceFlags = regexp.MustCompile(` --(kubeconfig|context|from)=\S+`)

func withoutSourceFlags(report lab.Report) lab.Report {
	for _, f := range report.Findings {
		for i, remedy := range f.Remedies {
			f.Remedies[i] = sourceFlags.ReplaceAllString(remedy, "")
		}
	}
	return report
}

func TestASnapshotAndKubectlsDumpsGiveTheLivePlan(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	lab.DaprKyverno(c)
	dir, mark := t.TempDir(), c.Mark()
	saved := filepath.Join(dir, "cluster.json.gz")
	c.Drainguard("snapshot", saved).Want(t, 0)
	for flag, code := range map[string]int{"--fix=false": 1, "--fix": 0} {
		live := c.Drainguard("plan", "--pool=old", flag, "-o=json").Want(t, code).Report(t)
		offline := lab.Offline(t, "plan", "--pool=old", flag, "-o=json", "--from", saved).Run().Want(t, code).Report(t)
		if !reflect.DeepEqual(withoutSourceFlags(live), withoutSourceFlags(offline)) {
			t.Errorf("with %s, live:\n%+v\noffline:\n%+v", flag, live, offline)
		}
	}
	if writes := c.Audit(mark).By(lab.DrainguardUser).Writes(); len(writes) > 0 {
		t.Errorf("wrote %v", writes)
	}

	dump := filepath.Join(dir, "dump")
	c.Kubectl("cluster-info", "dump", "--all-namespaces", "--output-directory", dump, "--pod-running-timeout=1s").Want(t, 0)
	lab.Offline(t, "plan", "--pool=old", "--from", dump).Run().Want(t, 2)
	budgets := strings.NewReader(c.Kubectl("get", "pdb", "-A", "-o", "yaml").Want(t, 0).Stdout)
	dumped := lab.Offline(t, "plan", "--pool=old", "-o=json", "--from", dump, "--from", "-").Stdin(budgets).Run().Want(t, 1).Report(t)
	if live := c.Drainguard("plan", "--pool=old", "-o=json").Report(t); !reflect.DeepEqual(live.Pods, dumped.Pods) {
		t.Errorf("live:\n%+v\nfrom the dump:\n%+v", live.Pods, dumped.Pods)
	}
}

func TestAuditFindsBlockersOnEveryNodeAndWritesNothing(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	lab.DaprKyverno(c)
	mark := c.Mark()

	all := c.Drainguard("audit", "-o=json").Want(t, 1).Report(t)
	shop := c.Drainguard("audit", "-o=json", "-n", "shop").Want(t, 1).Report(t)

	for rule, counts := range map[string][2]int{"pdb-overlap": {4, 0}, "pdb-zero-budget": {1, 1}, "generator-unsafe": {1, 1}} {
		if got := [2]int{len(all.Find(rule, "")), len(shop.Find(rule, ""))}; got != counts {
			t.Errorf("%s: %v findings in the cluster and in shop, want %v", rule, got, counts)
		}
	}
	if writes := c.Audit(mark).By(lab.DrainguardUser).Writes(); len(writes) > 0 {
		t.Errorf("wrote %v", writes)
	}
}

func TestADumpThatLacksAKindSaysWhatItCannotSee(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	c.AddVolume("shop/data-db-0", "kubernetes.io/hostname", "old-1")
	settledWith(lab.StatefulSet("shop/db", 1).Claim("data"), lab.Deployment("policy/engine", 2).On("new-1", "new-2"))(c)
	c.AddWebhook(gatekeeper())
	dump := c.Kubectl("get", "nodes,pods,sts,validatingwebhookconfigurations", "-A", "-o", "yaml").Want(t, 0).Stdout

	report := lab.Offline(t, "plan", "old-1", "-o=json", "--assume-no-pdbs", "--from", "-").
		Stdin(strings.NewReader(dump)).Run().Want(t, 1).Report(t)

	warning("input-incomplete").saying("PersistentVolumes").check(t, report)
	blocker("webhook-no-backend").saying("was not read").check(t, report)
}

func TestANodeInAFileGetsThePodsOfItsDaemonSets(t *testing.T) {
	t.Parallel()
	// The new node has 8 CPUs, and the workload needs 3.
	for daemonCPU, pending := range map[string]int{"6": 1, "5": 0} {
		t.Run(daemonCPU, func(t *testing.T) {
			t.Parallel()
			c := lab.New(t)
			settledWith(lab.Node("old-1").Pool("old"), shopWeb("old-1").Needs("cpu", "3"))(c)
			c.Add(lab.DaemonSet("ops/agent").OnlyOn(lab.PoolLabel, "new").Needs("cpu", daemonCPU))
			saved, spare := filepath.Join(t.TempDir(), "node.json"), lab.Node("new-1").Pool("new")
			c.Must(diffSave(saved, []snapshot.Object{spare.Object().(snapshot.Object)}))
			dump := strings.NewReader(c.Kubectl("get", "nodes,pods,deploy,rs,ds", "-A", "-o=json").Want(t, 0).Stdout)

			lab.Offline(t, "plan", "old-1", "--assume-no-pdbs", "--from=-", "--from", saved).Stdin(dump).Run().Want(t, pending)

			c.Add(spare)
			c.Until("the DaemonSet's pod", func() bool { return c.CountReady("ops/agent") == 1 })
			leavesPending(pending)(t, c, c.RealDrain([]string{"old-1"}))
		})
	}
}
