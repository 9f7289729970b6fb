package e2e

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// drainerRulesWithout is a drainer's role, less one resource.
func drainerRulesWithout(denied string) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{
		lab.Rule("get,list,watch", "batch,autoscaling,storage.k8s.io,scheduling.k8s.io,admissionregistration.k8s.io,"+
			"discovery.k8s.io,node.k8s.io,apiextensions.k8s.io", "*"),
		lab.Rule("get,list,watch", "", "nodes,namespaces,pods,services,endpoints,replicationcontrollers,"+
			"persistentvolumes,persistentvolumeclaims,resourcequotas,limitranges"),
		lab.Rule("get,list,watch", "apps", "deployments,replicasets,statefulsets"),
		lab.Rule("get,list,watch", "apps", "daemonsets"),
		lab.Rule("get,list,watch", "policy", "poddisruptionbudgets"),
		lab.Rule("patch,update", "", "nodes"),
		lab.Rule("create", "", "pods/eviction"),
		lab.Rule("*", ",events.k8s.io", "configmaps,events"),
	}
	return slices.DeleteFunc(rules, func(rule rbacv1.PolicyRule) bool { return slices.Equal(rule.Resources, []string{denied}) })
}

func TestMissingRightsAreNeverAPass(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, denied string
		plan         int
	}{
		{"budgets unreadable", "poddisruptionbudgets", 2},
		{"DaemonSets unreadable", "daemonsets", 2},
		{"evictions forbidden", "pods/eviction", 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			c := lab.New(t)
			inPools(shopWeb("old-1", "new-1"), shopWebBudget().MaxUnavailable("1"), lab.DaemonSet("ops/agent"))(c)
			user, mark := c.User("drainer", drainerRulesWithout(tc.denied)...), c.Mark()

			report := c.Command("plan", "old-1", "-o", "json").As(user).Run().Want(t, tc.plan).Report(t)
			if tc.plan == 2 {
				if report.Verdict != "unknown" {
					t.Errorf("verdict %s, want unknown", report.Verdict)
				}
				mention("permission-missing").saying(tc.denied).check(t, report)
			}

			got := c.Command("drain", "old-1", "--timeout", "20s").As(user).Run().Want(t, 2)
			if !strings.Contains(strings.ToLower(got.Stdout+got.Stderr), tc.denied) {
				t.Errorf("drain does not name %s: %s", tc.denied, got)
			}
			if writes := c.Audit(mark).By(user.Name).Writes(); len(writes) > 0 {
				t.Errorf("wrote before checking its rights: %v", writes)
			}
		})
	}
}

func TestMissingRightsLeaveKubectlHalfway(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(shopWeb("old-1", "new-1"), lab.DaemonSet("ops/agent"))(c)
	user, mark := c.User("drainer", drainerRulesWithout("daemonsets")...), c.Mark()

	lab.Program(t, c.KubectlPath(), "drain", "old-1", "--ignore-daemonsets").As(user).Run().Want(t, 1)

	if writes := c.Audit(mark).By(user.Name).Writes(); len(writes) != 1 || len(writes.To("nodes").Succeeded()) != 1 {
		t.Errorf("want a cordon and nothing more, got %v", writes)
	}
}

func TestSufficientRightsDrain(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(shopWeb("old-1", "new-1"), shopWebBudget().MaxUnavailable("1"), lab.DaemonSet("ops/agent"))(c)

	c.Command("drain", "old-1", "--timeout", "60s").As(c.User("drainer", drainerRulesWithout("")...)).Run().Want(t, 0)

	if left := c.PodsOn("old-1"); len(left) != 1 || left[0].Labels["app"] != "agent" {
		t.Errorf("want only the DaemonSet's pod left, got %d pods", len(left))
	}
}

// A live controller mends a wrong status at once, so the planner gets it from a dump.
func TestStaleBudgetStatusIsRecomputed(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, least string
		edits       []string
		verdict     string
		mismatch    bool
	}{
		{
			"more generous than the pods",
			"3",
			[]string{"currentHealthy: 3", "currentHealthy: 5", "disruptionsAllowed: 0", "disruptionsAllowed: 2"},
			"blocked",
			true,
		},
		{
			"meaner than the pods",
			"1",
			[]string{"currentHealthy: 3", "currentHealthy: 1", "disruptionsAllowed: 2", "disruptionsAllowed: 0"},
			"drainable",
			true,
		},
		{
			"a generation behind",
			"1",
			[]string{"generation: 1\n    name: web\n    namespace: shop", "generation: 2\n    name: web\n    namespace: shop"},
			"drainable",
			true,
		},
		{"current", "1", nil, "drainable", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			c := lab.New(t)
			inPools(lab.Deployment("shop/front", 3).On("old-1", "old-1", "old-1"), shopWebBudget().For("front").MinAvailable(tc.least))(c)
			dump := string(c.Dump())
			stale := strings.NewReplacer(tc.edits...).Replace(dump)
			if (stale != dump) != tc.mismatch {
				t.Fatal("the edits do not fit the dump")
			}
			if drained := c.RealDrain([]string{"old-1"}); drained.Finished() != (tc.verdict == "drainable") {
				t.Errorf("a real drain is not %s: %+v", tc.verdict, drained)
			}

			got := lab.Offline(t, "plan", "old-1", "--from", "-", "-o", "json").Stdin(strings.NewReader(stale)).Run()

			report := got.Report(t)
			noticed := slices.ContainsFunc(report.Findings, func(f lab.Finding) bool {
				return f.Names(shopWebBudgetRef) && strings.Contains(strings.ToLower(f.Message), "status")
			})
			if report.Verdict != tc.verdict || noticed != tc.mismatch {
				t.Errorf("want %s, with a word on the status: %t; got %s", tc.verdict, tc.mismatch, got)
			}
		})
	}
}
