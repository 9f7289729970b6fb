package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// fixCase is a blocked drain of old-1 that some flags get through.
type fixCase struct {
	name    string
	build   func(*lab.Cluster)
	refused []string // flags that must not be enough
	flags   string
	changes []string // patterns for fixChanges
}

func (tc fixCase) run(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	tc.build(c)
	before := fixStateOf(c)
	for _, flags := range append(tc.refused, "") {
		fixReadOnly(t, c, 1, "drain old-1 --yes --timeout 20s "+flags)
	}
	plan := fixReadOnly(t, c, 0, "plan old-1 -o json "+tc.flags)
	changes := fixChanges(t, plan)
	if !slices.EqualFunc(changes, tc.changes, func(have, want string) bool {
		return regexp.MustCompile("^" + want + "$").MatchString(have)
	}) {
		t.Errorf("planned %v, want %v", changes, tc.changes)
	}
	mark := c.Mark()

	got := fixRun(c, "drain old-1 --yes --timeout 60s "+tc.flags).Want(t, 0)

	fixWantEmpty(t, c, got, "old-1")
	before.cordoned("old-1").check(t, c, got)
	writes := fixWrites(c, mark)
	for _, write := range writes.To(fixPDBs) {
		if !slices.ContainsFunc(changes, func(change string) bool {
			return strings.HasSuffix(change, " "+write.Namespace+"/"+write.Name)
		}) {
			t.Errorf("%s is not among the planned changes %v", write, changes)
		}
	}
	if deletions := writes.To("pods").Where(func(r lab.Request) bool { return r.Verb == "delete" }); len(deletions) > 0 {
		t.Errorf("pods were taken past the eviction API: %v", deletions)
	}
}

func fixRunCases(t *testing.T, cases []fixCase) {
	t.Parallel()
	for _, tc := range cases {
		t.Run(tc.name, tc.run)
	}
}

func fixPair() *lab.Workload { return lab.Deployment("shop/web", 2).On("old-1", "new-1") }
func fixLone() *lab.Workload { return lab.Deployment("shop/web", 1).On("old-1") }

func TestFixMakesTheSmallestChange(t *testing.T) {
	generated := func(name string) *lab.Budget { return fixGenerated("shop/"+name, "web") }
	fixRunCases(t, []fixCase{{
		name: "three budgets overlap",
		build: inPools(fixPair(), lab.PDB("shop/web").MaxUnavailable("1"),
			generated("web-a").MinAvailable("1"), generated("web-b").MaxUnavailable("1")),
		flags: "--fix", changes: []string{"suspend shop/web-a", "suspend shop/web-b"},
	}, {
		name: "of generated budgets only, the one that can be met stays",
		build: inPools(
			fixPair(),
			generated("web-a").MinAvailable("2"),
			generated("web-b").MinAvailable("1"),
			generated("web-c").MaxUnavailable("0"),
		),
		flags: "--fix", changes: []string{"suspend shop/web-a", "suspend shop/web-c"},
	}, {
		name:  "of generated budgets that allow nothing, one is relaxed",
		build: inPools(fixLone(), generated("web-a").MinAvailable("1"), generated("web-b").MinAvailable("1")),
		flags: "--fix", changes: []string{"relax shop/web-[ab]", "suspend shop/web-[ab]"},
	}, {
		name: "a zero budget off the target is left",
		build: inPools(fixLone(), generated("web-pdb").MinAvailable("1"),
			lab.Deployment("shop/api", 1).On("new-1"), fixGenerated("shop/api-pdb", "api").MinAvailable("1")),
		flags: "--fix", changes: []string{"relax shop/web-pdb"},
	}, {
		name:  "no pod is Ready",
		build: inPools(fixPair().Health(lab.NeverReady), generated("web-pdb").MaxUnavailable("1")),
		flags: "--fix", changes: []string{"allow-unhealthy shop/web-pdb"},
	}, {
		name: "a Job's pod fails the sync",
		build: inPools(fixPair().Label("tier", "front"), lab.Job("shop/report").Label("tier", "front").On("new-1"),
			generated("web-pdb").Matching(map[string]string{"tier": "front"}).MaxUnavailable("1")),
		flags: "--fix", changes: []string{"(relax|suspend) shop/web-pdb"},
	}, {
		name:  "deleted and made again on request",
		build: inPools(fixPair(), lab.PDB("shop/web").MaxUnavailable("1"), generated("web-pdb").MinAvailable("1").AlwaysAllow()),
		flags: "--fix --fix-method delete", changes: []string{"delete shop/web-pdb"},
	}})
}

func TestFixNeedsToBeToldAboutOtherBudgets(t *testing.T) {
	fixRunCases(t, []fixCase{{
		name:    "written by hand, under a name that looks generated",
		build:   inPools(fixLone(), lab.PDB("shop/web-default-pdb").For("web").MinAvailable("1"), lab.PDB("shop/idle").MinAvailable("1")),
		refused: []string{"--fix", "--fix --fix-method delete", "--fix-pdb shop/idle", "--fix --generated-by made-by=platform"},
		flags:   "--fix-pdb shop/web-default-pdb", changes: []string{"relax shop/web-default-pdb"},
	}, {
		name: "a chart's, beside the team's",
		build: inPools(
			fixPair(),
			lab.PDB("shop/web").MaxUnavailable("1"),
			lab.PDB("shop/chart").For("web").MinAvailable("1").Helm("web"),
		),
		refused: []string{"--fix"},
		flags:   "--fix-pdb shop/chart", changes: []string{"suspend shop/chart"},
	}, {
		name:    "another generator's",
		build:   inPools(fixLone(), lab.PDB("shop/web").MinAvailable("1").Label("made-by", "platform")),
		refused: []string{"--fix", "--generated-by made-by=platform"},
		flags:   "--fix --generated-by made-by=platform", changes: []string{"relax shop/web"},
	}, {
		name: "over the last Ready pod",
		build: func(c *lab.Cluster) {
			inPools(fixPair(), fixGenerated("shop/web-pdb", "web").MaxUnavailable("1"))(c)
			c.SetHealth(c.PodOn("shop/web", "new-1"), lab.NeverReady)
			c.Settle()
		},
		refused: []string{"--fix"},
		flags:   "--fix-pdb shop/web-pdb", changes: []string{"(relax|suspend) shop/web-pdb"},
	}, {
		name: "over pods with nowhere to go",
		build: inPools(lab.Deployment("shop/web", 2).OnlyOn(lab.PoolLabel, "old"),
			fixGenerated("shop/web-pdb", "web").MaxUnavailable("1")),
		refused: []string{"--fix", "--fix-pdb shop/web-pdb", "--fix --allow workload-outage"},
		flags:   "--fix-pdb shop/web-pdb --allow workload-outage", changes: []string{"(relax|suspend) shop/web-pdb"},
	}})
}

func TestFixLeavesADatabasesBudgetEvenIfASelectorCallsItGenerated(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	cloudNativePG("old-1")(c)
	for _, flags := range []string{"--fix", "--fix --surge", "--fix --generated-by cnpg.io/cluster"} {
		fixReadOnly(t, c, 1, "drain old-1 --yes --timeout 20s "+flags)
	}
}

func TestFixKeepsToASuspendedBudgetThatCanBeMet(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(lab.Deployment("shop/web", 3).On("old-1", "old-1", "old-1"), lab.PDB("shop/web").MaxUnavailable("100%"),
		fixGenerated("shop/web-pdb", "web").MinAvailable("2"))(c)
	c.ReadyAfter(surgeStartup)
	history := surgeRecord(c, "shop/web")

	got := fixRun(c, "drain old-1 --fix --yes --timeout 60s").Want(t, 0)

	if seen := history(); seen.leastReady < 2 {
		t.Errorf("only %d pods were Ready at one point: %s", seen.leastReady, got)
	}
}

func TestFixShowsADiffBeforeItAsks(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(fixLone(), fixGenerated("shop/web-pdb", "web").MinAvailable("1"))(c)
	codes := map[string]int{"drain old-1 --fix": 2, "fix old-1": 2, "fix old-1 --dry-run": 0, "plan old-1 --fix --details": 0}
	for line, code := range codes {
		got := fixReadOnly(t, c, code, line)
		for _, pattern := range []string{`- .*minAvailable.*1`, `\+ .*maxUnavailable.*1`, `\+ .*AlwaysAllow`} {
			if !regexp.MustCompile(`(?m)^\s*` + pattern).MatchString(got.Stdout + got.Stderr) {
				t.Errorf("%s: no line matches %q in %s", line, pattern, got)
			}
		}
		fixWantSaid(t, got, "web-pdb", `\bdown(time)?\b`)
	}
}

func TestFixProvesEveryChangeBeforeMakingOne(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(lab.Deployment("policy/gate", 1).On("new-1"),
		lab.Deployment("shop/api", 1).On("old-1"), fixGenerated("shop/api-pdb", "api").MinAvailable("1"),
		fixLone(), fixGenerated("shop/web-pdb", "web").MinAvailable("1"))(c)
	gate := c.AddWebhook(lab.WebhookSpec{Name: "gate", Backend: "policy/gate",
		Rules: []registrationv1.RuleWithOperations{lab.Intercept("policy", fixPDBs, "UPDATE", "DELETE")}})
	gate.Handle(func(r *admissionv1.AdmissionRequest) *metav1.Status {
		if r.Name == "web-pdb" {
			return &metav1.Status{Code: http.StatusForbidden, Message: "frozen until Monday"}
		}
		return nil
	})
	for _, line := range []string{
		"drain old-1 --fix",
		"drain old-1 --fix --fix-method delete",
		"fix old-1",
		"teardown old-1 --context lab",
	} {
		mark := c.Mark()
		got := fixRun(c, line+" --yes --timeout 20s")
		if writes := fixWrites(c, mark); got.Code != 1 && got.Code != 2 || len(writes) > 0 {
			t.Fatalf("%s: want a stop before any write, got %v and %s", line, writes, got)
		}
		fixWantSaid(t, got, "web-pdb", "frozen until Monday")
	}
}
