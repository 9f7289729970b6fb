package e2e

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// drainCase is a cluster whose plan is compared with a real drain.
type drainCase struct {
	name  string
	build func(*lab.Cluster) // must leave the cluster settled or quiet
	nodes []string           // the targets; by default old-1
	flags []string           // for plan, and for the real drain where kubectl has them
	// others plays, once the plan is made, the part of whoever else acts on the cluster.
	others func(*lab.Cluster)

	// The verdict is blocked if a blocker is wanted, and otherwise drainable
	// unless waits is set. Each blocker reported must be of a rule in want or may.
	want  []wanted
	may   []string
	never []string // rules that must not fire at any severity
	waits bool

	// stuck is part of the last answer that a real drain ends on. If it is
	// empty the drain must finish. evicts is how many pods a stuck one moves.
	stuck  string
	evicts int
	// bounded marks a hang that only a plain drain has, as drainguard limits that wait.
	bounded bool
	// harm checks what a real drain did. A blocked drain that finishes needs one.
	harm func(*testing.T, *lab.Cluster, lab.Drained)
}

// What a real drain can be stuck on.
const (
	onOverlap     = "more than one PodDisruptionBudget"
	onBudget      = "would violate the pod's disruption budget"
	onWebhook     = "failed calling webhook"
	onTerminating = "terminating"
)

// runCases judges each case twice, in subtests that fail apart: "plan" is about
// drainguard, and "reality" says whether the case is what it claims to be.
func runCases(t *testing.T, cases []drainCase, options ...lab.Option) {
	t.Parallel()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			if tc.nodes == nil {
				tc.nodes = []string{"old-1"}
			}
			c := lab.New(t, options...)
			tc.build(c)
			t.Run("plan", func(t *testing.T) { tc.checkPlan(t, c) })
			if tc.others != nil {
				tc.others(c)
			}
			evictions := tc.evicts
			if tc.stuck == "" {
				evictions = math.MaxInt
			}
			drained := c.RealDrainPast(evictions, tc.nodes, tc.flags...)
			t.Run("reality", func(t *testing.T) { tc.checkReality(t, c, drained) })
			if tc.bounded {
				c.Drainguard(slices.Concat([]string{"drain", "--unreachable-wait=1s"}, tc.nodes, tc.flags)...).Want(t, 0)
			}
		})
	}
}

func (tc drainCase) verdict() (verdict string, code int) {
	switch {
	case slices.ContainsFunc(tc.want, func(w wanted) bool { return w.severity == "blocker" }):
		return "blocked", 1
	case tc.waits:
		return "waits", 0
	}
	return "drainable", 0
}

func (tc drainCase) checkPlan(t *testing.T, c *lab.Cluster) {
	mark := c.Mark()
	got := lab.Offline(t, slices.Concat([]string{"plan", "-o", "json"}, tc.nodes, tc.flags)...).As(c.DrainguardIdentity()).Run()
	report := got.Report(t)
	if verdict, code := tc.verdict(); report.Verdict != verdict || got.Code != code {
		t.Errorf("verdict %s with exit %d, want %s with exit %d", report.Verdict, got.Code, verdict, code)
	}
	expected := slices.Clone(tc.may)
	for _, w := range tc.want {
		w.check(t, report)
		expected = append(expected, w.rules...)
	}
	for _, f := range report.Findings {
		if slices.Contains(tc.never, f.Rule) || f.Severity == "blocker" && !slices.Contains(expected, f.Rule) {
			t.Errorf("false alarm: %s %s", f.Severity, f.Rule)
		}
		if f.Severity == "blocker" && len(f.Remedies) == 0 {
			t.Errorf("blocker %s has no remedy", f.Rule)
		}
	}
	// An eviction, even a dry run, can set a webhook's operator to work.
	requests := c.Audit(mark).By(lab.DrainguardUser)
	if sent := append(requests.Writes(), requests.To("pods/eviction")...); len(sent) > 0 {
		t.Errorf("plan sent %v", sent)
	}
	checkPodsAgainstServer(t, c, report, tc.nodes)
	anyBlocked := slices.ContainsFunc(report.Pods, func(p lab.PodReport) bool { return p.Outcome == "blocked" })
	if tc.stuck != "" && !tc.bounded && !anyBlocked || report.Verdict != "blocked" && anyBlocked {
		t.Errorf("the pods' outcomes do not bear the verdict out: %+v", report.Pods)
	}
	if t.Failed() {
		for _, f := range report.Findings {
			t.Logf("reported %s %s: %s", f.Severity, f.Rule, f.Text())
		}
	}
}

func (tc drainCase) checkReality(t *testing.T, c *lab.Cluster, drained lab.Drained) {
	verdict, _ := tc.verdict()
	switch {
	case drained.Finished() != (tc.stuck == ""):
		t.Errorf("finished is %t: %+v", drained.Finished(), drained)
	case !drained.Finished():
		if !strings.Contains(fmt.Sprint(drained.Stuck, drained.Refused), tc.stuck) || len(drained.Evicted) != tc.evicts {
			t.Errorf("want it stuck on %q after %d evictions: %+v", tc.stuck, tc.evicts, drained)
		}
		if verdict != "blocked" && !tc.bounded {
			t.Errorf("the case expects %s of a drain that never ends", verdict)
		}
	case tc.harm == nil && (verdict == "blocked" || len(drained.Pending)+len(drained.Returned) > 0):
		t.Errorf("the case expects %s, and does not say what harm the drain does: %+v", verdict, drained)
	}
	if tc.harm != nil {
		tc.harm(t, c, drained)
	}
}

// checkPodsAgainstServer compares the report's pods with the targets' pods, and
// each evictionNow with the API server's own answer.
func checkPodsAgainstServer(t *testing.T, c *lab.Cluster, report lab.Report, nodes []string) {
	t.Helper()
	pods := c.PodsOn(nodes...)
	if len(report.Pods) != len(pods) {
		t.Errorf("the report has %d pods, and the targets have %d", len(report.Pods), len(pods))
	}
	for _, reported := range report.Pods {
		i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return lab.Key(pod) == reported.Namespace+"/"+reported.Name })
		if i < 0 || pods[i].Spec.NodeName != reported.Node {
			t.Errorf("%+v is not on that target", reported)
			continue
		}
		// The report has no word for a webhook's refusal.
		if answer := c.EvictionNow(pods[i]); answer != reported.EvictionNow && !strings.Contains(answer, "webhook") {
			t.Errorf("%s: evictionNow is %q, but the server says %q", reported.Name, reported.EvictionNow, answer)
		}
	}
}

// wanted describes a finding that a report must hold.
type wanted struct {
	severity string   // empty for any
	rules    []string // any one of these
	objects  []string
	words    []string
}

func blocker(rules ...string) wanted { return wanted{severity: "blocker", rules: rules} }
func warning(rules ...string) wanted { return wanted{severity: "warning", rules: rules} }
func mention(rules ...string) wanted { return wanted{rules: rules} }

// naming requires these among the finding's objects.
func (w wanted) naming(objects ...string) wanted { w.objects = objects; return w }

// saying requires these in its message, remedies or objects, in any letter case.
func (w wanted) saying(words ...string) wanted { w.words = words; return w }

func budgetRef(key string) string { return "PodDisruptionBudget " + key }

func (w wanted) check(t *testing.T, report lab.Report) {
	t.Helper()
	var named []string
	var text string
	for _, f := range report.Find("", w.severity) {
		if slices.Contains(w.rules, f.Rule) && !slices.ContainsFunc(w.objects, func(o string) bool { return !f.Names(o) }) {
			named, text = append(named, f.Rule), text+strings.ToLower(f.Text())
		}
	}
	if len(named) == 0 {
		t.Errorf("no %s finding of %v that names %v", w.severity, w.rules, w.objects)
		return
	}
	for _, word := range w.words {
		if !strings.Contains(text, strings.ToLower(word)) {
			t.Errorf("%v does not say %q: %s", named, word, text)
		}
	}
}

// inPools builds the items, with old-1, new-1 and new-2 to run on.
func inPools(items ...any) func(*lab.Cluster) {
	return func(c *lab.Cluster) {
		c.AddPools()
		settledWith(items...)(c)
	}
}

func settledWith(items ...any) func(*lab.Cluster) {
	return func(c *lab.Cluster) {
		c.Add(items...)
		c.Settle()
	}
}

func leavesPending(n int) func(*testing.T, *lab.Cluster, lab.Drained) {
	return func(t *testing.T, _ *lab.Cluster, drained lab.Drained) {
		if len(drained.Pending) != n {
			t.Errorf("want %d pods left Pending, got %v", n, drained.Pending)
		}
	}
}
