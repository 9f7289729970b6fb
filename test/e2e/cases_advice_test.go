package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// Each plan is blocked, and the real drain finishes once its advice has been followed.
func TestAdviceThatClearsABlocker(t *testing.T) {
	follow := func(pdb, patch string) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			c.Patch(fixPDBs, pdb, patch)
			c.Settle()
		}
	}
	runCases(t, []drainCase{{
		name: "a selector that takes in a sibling",
		build: inPools(shopWeb("old-1", "new-1").Label("team", "a"), shopWebBudget().MaxUnavailable("1"),
			lab.Deployment("shop/api", 2).On("old-1", "new-1").Label("team", "a"),
			lab.PDB("shop/team").Matching(map[string]string{"team": "a"}).MaxUnavailable("1")),
		want:   []wanted{blocker("pdb-overlap").saying("app=api", "api would have no PDB")},
		others: follow("shop/team", "{spec: {selector: {matchLabels: {app: api}}}}"),
		harm:   leavesReady("shop/api", 2),
	}, {
		name: "maxUnavailable over an owner without a scale",
		build: inPools(shopWeb("old-1", "new-1").Label("team", "a"), lab.Job("shop/report").On("new-1").Label("team", "a"),
			lab.PDB("shop/team").Matching(map[string]string{"team": "a"}).MaxUnavailable("1")),
		want:   []wanted{blocker("pdb-sync-failed").saying("minAvailable: 2")},
		others: follow("shop/team", "{spec: {maxUnavailable: null, minAvailable: 2}}"),
		harm:   leavesReady("shop/web", 2),
	}})
}

func TestDrainWaitsForADriverUnderItsPDB(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: etl}}\n---\n" +
		"{apiVersion: lab.example.com/v1, kind: Gadget, metadata: {namespace: etl, name: spark}, spec: {replicas: 1}}")
	once := func(spec *corev1.PodSpec) { spec.RestartPolicy = corev1.RestartPolicyNever }
	driver := lab.Pod("etl/driver").On("old-1").OwnedBy(c.Get("gadgets", "etl/spark")).With(once)
	inPools(driver, lab.PDB("etl/driver").MinAvailable("1"))(c)
	if answer := c.EvictionNow(c.PodOn("etl/driver", "old-1")); answer != "over-budget" {
		t.Fatalf("the server's answer is %s", answer)
	}
	if report := fixRun(c, "plan old-1 -o json").Want(t, 0).Report(t); report.Verdict != "waits" {
		t.Errorf("the verdict is %s", report.Verdict)
	}

	fixRun(c, "drain old-1 "+drainShortTimeout).Want(t, 3)
	c.Patch("pods", "etl/driver", "{status: {phase: Succeeded}}", "status")

	fixWantEmpty(t, c, fixRun(c, "drain old-1 --timeout 60s").Want(t, 0), "old-1")
}
