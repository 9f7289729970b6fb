package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drainguard/drainguard/test/lab"
)

func TestFoundingCaseDefeatsKubectl(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	lab.DaprKyverno(c)

	got := c.Kubectl("drain", "old-1", "--timeout=2s").Want(t, 1)

	for _, want := range []string{"more than one PodDisruptionBudget", "would violate the pod's disruption budget"} {
		if !strings.Contains(got.Stderr, want) {
			t.Errorf("kubectl does not say %q: %s", want, got)
		}
	}
	for _, workload := range append(slices.Collect(maps.Keys(lab.DoublyCovered)), "shop/checkout") {
		if pod := c.PodOn(workload, "old-1"); !lab.IsReady(pod) {
			t.Errorf("%s was evicted", pod.Name)
		}
	}
}

func TestFoundingPlanNamesBudgetsAndPolicy(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	lab.DaprKyverno(c)
	dump := filepath.Join(t.TempDir(), "cluster.yaml")
	c.Must(os.WriteFile(dump, c.Dump(), 0o600))

	for source, command := range map[string]*lab.Command{
		"cluster": c.Command("plan", "--pool", "old", "-o", "json"),
		"dump":    lab.Offline(t, "plan", "--pool", "old", "-o", "json", "--from", dump),
	} {
		got := command.Run().Want(t, 1)
		report := got.Report(t)
		if report.SchemaVersion != 1 || report.Verdict != "blocked" || !slices.Equal(report.Nodes, []string{"old-1"}) {
			t.Errorf("%s: want version 1, blocked and old-1: %s", source, got)
		}
		for workload, chart := range lab.DoublyCovered {
			blocker("pdb-overlap").naming(budgetRef(chart), budgetRef(workload+"-pdb")).saying("generate-pdb").check(t, report)
		}
		blocker("pdb-zero-budget").naming(budgetRef("shop/checkout-pdb")).saying("generate-pdb").check(t, report)
		checkPodsAgainstServer(t, c, report, []string{"old-1"})
		for _, pod := range report.Pods {
			if free := strings.Contains(pod.Name, "-server-"); free != (pod.Outcome != "blocked") {
				t.Errorf("%s: %s has outcome %q, but only the StatefulSets can leave", source, pod.Name, pod.Outcome)
			}
		}
	}

	text := c.Drainguard("plan", "--pool", "old", "--details").Want(t, 1).Stdout
	for _, want := range []string{"pdb-overlap", "pdb-zero-budget", "dapr-sentry-budget", "dapr-sentry-pdb", "generate-pdb", "Helm"} {
		if !strings.Contains(text, want) {
			t.Errorf("the text report lacks %q:\n%s", want, text)
		}
	}
	for line := range strings.Lines(text) {
		if len([]rune(strings.TrimRight(line, "\n"))) > 80 && !strings.Contains(line, "--kubeconfig=") {
			t.Errorf("wider than 80 columns, and not a command to paste: %s", line)
		}
	}
}

func TestFoundingCaseIsUntouchedWithoutConsent(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	lab.DaprKyverno(c)
	for _, tc := range []struct {
		command string
		code    int
	}{
		{"plan --pool old", 1},
		{"plan --pool old --fix", 0},
		{"drain --pool old", 1},
		{"drain --pool old --yes", 1},
		{"drain --pool old --fix", 2},
		{"drain old-1 --dry-run", 1},
		{"drain old-1 --fix --yes --dry-run", 0},
		{"drain old-1 --fix --yes --dry-run=client", 0},
		{"drain old-1 --fix --yes --dry-run=server", 0},
		{"drain old-1 --fix --yes --help", 0},
		{"drain old-1 --fix --yes --help-all", 0},
		{"drain --fix --yes old-1 -h", 0},
	} {
		mark := c.Mark()
		got := c.Drainguard(strings.Fields(tc.command)...)
		if got.Code != tc.code {
			t.Errorf("%s: want exit %d, got %s", tc.command, tc.code, got)
		}
		if writes := c.Audit(mark).By(lab.DrainguardUser).Writes(); len(writes) > 0 {
			t.Fatalf("%s wrote: %v", tc.command, writes)
		}
	}
}

func TestSmokeFoundingCaseDrainsWithFixAndIsPutBack(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	kyverno := lab.DaprKyverno(c)
	before := foundingState(c)
	for _, pod := range c.PodsOn("old-1") {
		// Slow stops keep the fixes in place long enough for Kyverno to contest them.
		c.Patch("pods", lab.Key(pod), fmt.Sprintf("{metadata: {annotations: {%s: 1s}}}", lab.StopAfterAnnotation))
	}
	stopResync := c.Background(200*time.Millisecond, func(context.Context) { kyverno.Resync() })
	mark := c.Mark()

	got := c.Drainguard("drain", "--pool", "old", "--fix", "--yes", "--timeout", "90s").Want(t, 0)

	stopResync()
	if left := c.PodsOn("old-1"); len(left) > 0 {
		t.Errorf("%d pods are still on the node, such as %s: %s", len(left), left[0].Name, got)
	}
	if cordoned := c.Get("nodes", "old-1").Object["spec"].(map[string]any)["unschedulable"]; cordoned != true {
		t.Error("the drained node is not cordoned")
	}
	if after := foundingState(c); !maps.Equal(before, after) {
		t.Errorf("budgets, policy, fences or records differ\nbefore: %v\nafter:  %v", before, after)
	}
	// 1.29 has no admission policies, so there the rule is paused and Kyverno does not try.
	if c.Version != "1.29" && kyverno.Refused() == 0 {
		t.Errorf("Kyverno was never refused in %d attempts", kyverno.Attempts())
	}
	writes := c.Audit(mark).By(lab.DrainguardUser).Writes()
	for _, write := range writes.To("poddisruptionbudgets") {
		if !strings.HasSuffix(write.Name, "-pdb") {
			t.Errorf("a chart's budget was written: %s", write)
		}
	}
	if deletions := writes.To("pods").Where(func(q lab.Request) bool { return q.Verb == "delete" }); len(deletions) > 0 {
		t.Errorf("pods were not left to the eviction API: %v", deletions)
	}
	for _, eviction := range writes.To("pods/eviction") {
		if !strings.Contains(string(eviction.Body), `"uid"`) {
			t.Errorf("%s has no UID precondition: %s", eviction, eviction.Body)
		}
	}
	firstWriteTo := func(resource string) int {
		return slices.IndexFunc(writes, func(r lab.Request) bool { return r.Resource == resource })
	}
	record, fix, eviction := firstWriteTo("configmaps"), firstWriteTo("poddisruptionbudgets"), firstWriteTo("pods")
	if record < 0 || record > fix || fix > eviction {
		t.Errorf("want the record, then the fix, then evictions: %v", writes)
	}
	c.Settle()
}

func TestSmokeFoundingCaseIsRestoredByAnotherProcess(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	lab.DaprKyverno(c)
	before := foundingState(c)

	c.Drainguard("drain", "--pool", "old", "--fix", "--yes", "--keep-fixes", "--timeout", "90s").Want(t, 0)
	if maps.Equal(before, foundingState(c)) {
		t.Fatal("--keep-fixes kept nothing")
	}

	// Nothing prompts Kyverno here, so whatever comes back is restore's work.
	for range 2 {
		c.Drainguard("restore", "--all", "--yes").Want(t, 0)
		if after := foundingState(c); !maps.Equal(before, after) {
			t.Errorf("budgets, policy, fences or records differ\nbefore: %v\nafter:  %v", before, after)
		}
	}
}

// foundingState is everything that a fix may change or leave behind.
func foundingState(c *lab.Cluster) map[string]string {
	state := map[string]string{}
	for _, resource := range []string{
		"poddisruptionbudgets", "clusterpolicies.kyverno.io", "configmaps",
		"validatingadmissionpolicies", "validatingadmissionpolicybindings",
	} {
		for _, o := range c.List(resource) {
			// The API server makes these for itself, in its own time.
			if !strings.Contains(o.GetName(), "-apiserver-") {
				state[resource+" "+lab.Key(&o)] = fmt.Sprintln(o.GetUID(), o.GetLabels(), o.GetAnnotations(), o.Object["spec"])
			}
		}
	}
	return state
}

func TestFailureToStartIsExitTwoAndOneMessage(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	dead := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer dead.Close()
	// With no kubeconfig client-go falls back on a default server. This stands in for it.
	var guesses atomic.Int64
	fallback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		guesses.Add(1)
		http.NotFound(w, r)
	}))
	defer fallback.Close()
	missing := filepath.Join(t.TempDir(), "missing.yaml")

	for _, tc := range []struct {
		name, says string
		command    *lab.Command
	}{
		{"no kubeconfig", "kubeconfig", lab.Offline(t, "plan", "old-1")},
		{"missing kubeconfig", missing, lab.Offline(t, "plan", "old-1", "--kubeconfig", missing)},
		{"dead server", dead.Listener.Addr().String(), lab.Offline(t, "plan", "old-1", "--server", dead.URL)},
		{"unknown node", "old-7", c.Command("plan", "old-7")},
		{"unknown node, with a near name", "old-1", c.Command("drain", "old-7")},
		{"unreadable file", missing, lab.Offline(t, "plan", "--all-nodes", "--from", missing)},
	} {
		got := tc.command.Env("KUBERNETES_MASTER=" + fallback.URL).Run()
		lines := strings.Split(strings.TrimSpace(got.Stderr), "\n")
		if got.Code != 2 || got.Stdout != "" || len(lines) > 3 || !strings.Contains(got.Stderr, tc.says) {
			t.Errorf("%s: want exit 2 and a short message on stderr with %q, got %s", tc.name, tc.says, got)
		}
	}
	if guesses.Load() > 0 {
		t.Error("drainguard called a server that nobody configured")
	}
}
