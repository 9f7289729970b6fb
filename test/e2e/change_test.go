package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/test/lab"
)

// manifestsOf writes builders as a repository would have them.
func manifestsOf(t *testing.T, items ...any) (text string) {
	t.Helper()
	for _, item := range items {
		if builder, is := item.(interface{ Object() runtime.Object }); is {
			item = builder.Object()
		}
		if object, is := item.(runtime.Object); is {
			kinds, _, _ := scheme.Scheme.ObjectKinds(object)
			object.GetObjectKind().SetGroupVersionKind(kinds[0])
			encoded, err := yaml.Marshal(object)
			if err != nil {
				t.Fatal(err)
			}
			item, _, _ = strings.Cut(string(encoded), "\nstatus:")
		}
		text += fmt.Sprintf("---\n%s\n", item)
	}
	return text
}

func auditChange(c *lab.Cluster, change string, args ...string) lab.Result {
	return c.Command(append([]string{"audit", "--change", "-"}, args...)...).Stdin(strings.NewReader(change)).Run()
}

func TestChangeIsJudgedAgainstTheClustersPolicy(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	kyverno := c.StartKyverno()
	c.Apply(lab.GeneratePDBPolicy("generate-pdb", "-pdb", true))
	c.Add(lab.Deployment("shop/checkout", 1))
	c.Until("the generated PDB", func() bool { return len(c.List("poddisruptionbudgets")) == 1 && kyverno.Idle() })
	c.Settle()
	mark := c.Mark()
	chart := manifestsOf(t, lab.Deployment("dapr-system/dapr-sentry", 3)) +
		strings.Replace(manifestsOf(t, lab.PDB("dapr-system/dapr-sentry-budget").For("dapr-sentry").MaxUnavailable("25%")),
			"---\n", "---\n# Source: dapr/templates/pdb.yaml\n", 1)

	c.Command("audit", "--from", "-").Stdin(strings.NewReader(chart)).Run().Want(t, 0)
	failed := auditChange(c, chart).Want(t, 1).Stdout
	recipeSays(t, failed, "this change adds 1 blocker", "Kyverno ClusterPolicy generate-pdb", "pdb-overlap",
		"from dapr/templates/pdb.yaml", "The cluster has 1 blocker with or without it")
	if strings.Contains(failed, "checkout") {
		t.Errorf("an old fault is reported:\n%s", failed)
	}

	corrected := c.Drainguard("policy", "generate-pdb").Want(t, 0).Stdout
	recipeSays(t, auditChange(c, chart+"---\n"+corrected).Want(t, 0).Stdout,
		"generate-pdb-safe is taken to replace generate-pdb", "It mends:", "pdb-zero-budget")
	if writes := c.Audit(mark).By(lab.DrainguardUser).Writes(); len(writes) > 0 {
		t.Errorf("it wrote: %v", writes)
	}
}

type changeFinding struct {
	Rule, Severity string
	Subject        lab.Object
	Introduced     bool
	Budgets        []changeBudget
}

type changeBudget struct{ Object lab.Object }

func (f changeFinding) key() string { return fmt.Sprint(f.Rule, " ", f.Subject) }

func changeFindings(t *testing.T, result lab.Result) (findings, resolved []changeFinding) {
	t.Helper()
	// This checks the schema.
	result.Report(t)
	var report struct{ Findings, Resolved []changeFinding }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.Code > 1 {
		t.Fatalf("%v: %s", err, result)
	}
	// Notes tell of the moment. The other two rules go by the scheduler's choice, and by what is in the change.
	differs := func(f changeFinding) bool {
		return f.Severity == "note" || f.Rule == "replicas-colocated" || f.Rule == "pdb-selects-nothing"
	}
	return slices.DeleteFunc(report.Findings, differs), slices.DeleteFunc(report.Resolved, differs)
}

func keysOf(findings []changeFinding, keep func(changeFinding) bool) (keys []string) {
	for _, f := range findings {
		if keep(f) {
			keys = append(keys, f.Severity+" "+f.key())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// randomApp is a workload with what a chart might ship beside it. Its kind goes by its number, as an apply cannot change that.
func randomApp(random *rand.Rand, number int) (items []any) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := fmt.Sprint("app-", number)
	key, kind, replicas := "shop/"+name, "Deployment", 1+random.IntN(3)
	w := lab.Deployment(key, replicas)
	if number%3 == 2 {
		w, kind = lab.StatefulSet(key, replicas), "StatefulSet"
	}
	w.Needs("cpu", pick("10m", "20m"))
	tier := pick("front", "back")
	switch random.IntN(6) {
	case 0:
		// Under a PDB that it shared, it would block the others only if the scheduler happened to put them on its node.
		tier = "back"
		w.OnlyOn(corev1.LabelHostname, "old-1")
	case 1:
		w.With(func(spec *corev1.PodSpec) { spec.Containers[0].ReadinessProbe = nil })
	}
	if random.IntN(2) == 0 {
		items = append(items, lab.Service(key))
	}
	if budget := lab.PDB(key); random.IntN(3) > 0 {
		if random.IntN(5) == 0 {
			budget.Matching(map[string]string{"tier": "front"})
		}
		if items = append(items, budget); random.IntN(2) == 0 {
			budget.MinAvailable(pick("1", "2", "50%", "100%"))
		} else {
			budget.MaxUnavailable(pick("0", "1", "25%"))
		}
	}
	if random.IntN(5) == 0 {
		const hpa = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s, namespace: shop}, " +
			"spec: {minReplicas: 1, maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: %s, name: %[1]s}}}"
		items = append(items, fmt.Sprintf(hpa, name, kind))
	}
	// The builder would put the label in the selector too, which cannot change.
	workload := w.Object()
	snapshot.TemplateOf(workload.(snapshot.Object)).Labels["tier"] = tier
	return append(items, workload)
}

// TestChangeHasTheFindingsOfReallyApplyingIt compares the two for random clusters and changes. LAB_SEEDS=1-100 runs more of them.
func TestChangeHasTheFindingsOfReallyApplyingIt(t *testing.T) {
	t.Parallel()
	tally := &seedTally{counts: map[string]int{}}
	t.Cleanup(func() {
		if tally.counts["introduced"] == 0 {
			t.Error("no change added a finding, so nothing was tested")
		}
	})
	eachSeed(t, 4, tally, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := lab.New(t)
		c.AddPools()
		kyverno := c.StartKyverno()
		apply := func(manifests string) {
			c.Apply(manifests)
			for range 2 {
				c.Settle()
				c.Until("Kyverno", kyverno.Idle)
			}
		}
		policy := lab.GeneratePDBPolicy("generate-pdb", "-pdb", random.IntN(2) == 0)
		var base, change []any
		switch random.IntN(3) {
		case 0:
			base = append(base, policy)
		case 1:
			change = append(change, policy)
		}
		for number := range 6 {
			if random.IntN(4) > 0 {
				base = append(base, randomApp(random, number)...)
			}
			// A part of a chart may change by itself.
			if app := randomApp(random, number); random.IntN(2) == 0 {
				change = append(change, app[:1+random.IntN(len(app))]...)
			} else if random.IntN(2) == 0 {
				change = append(change, app...)
			}
		}
		apply(manifestsOf(t, append(base, lab.Deployment("shop/other", 2))...))
		manifests := manifestsOf(t, append(change, lab.Deployment("shop/other", 2))...)

		before, _ := changeFindings(t, c.Drainguard("audit", "-o", "json"))
		foreseen, resolved := changeFindings(t, auditChange(c, manifests, "-o", "json"))
		apply(manifests)
		after, _ := changeFindings(t, c.Drainguard("audit", "-o", "json"))

		isNew := func(f changeFinding) bool {
			return !slices.ContainsFunc(before, func(was changeFinding) bool {
				hasOtherPDB := slices.ContainsFunc(f.Budgets, func(b changeBudget) bool { return !slices.Contains(was.Budgets, b) })
				return was.key() == f.key() && (was.Severity == f.Severity || was.Severity == "blocker") && !hasOtherPDB
			})
		}
		isGone := func(was changeFinding) bool {
			return !slices.ContainsFunc(after, func(f changeFinding) bool { return f.key() == was.key() })
		}
		every := func(changeFinding) bool { return true }
		for what, lists := range map[string][2][]string{
			"introduced": {keysOf(foreseen, func(f changeFinding) bool { return f.Introduced }), keysOf(after, isNew)},
			"resolved":   {keysOf(resolved, every), keysOf(before, isGone)},
			"in all":     {keysOf(foreseen, every), keysOf(after, every)},
		} {
			if !slices.Equal(lists[0], lists[1]) {
				t.Errorf("%s\nforeseen: %q\nreal:     %q", what, lists[0], lists[1])
			}
			tally.add(slices.Repeat([]string{what}, len(lists[1]))...)
		}
	})
}

func TestAChangeThatDropsTheReplicasIsJudgedAtOne(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	manifest := func(replicas string) string {
		const format = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {%s
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}}}`
		path := filepath.Join(t.TempDir(), "web.yaml")
		c.Must(os.WriteFile(path, fmt.Appendf(nil, format+"\n", replicas), 0o600))
		return path
	}
	c.Add(lab.PDB("shop/web").MinAvailable("1"))
	c.Kubectl("apply", "--filename", manifest("replicas: 3,")).Want(t, 0)
	c.Settle()
	change := manifest("")

	foreseen := c.Drainguard("audit", "--change", change, "-o=json").Want(t, 1)
	c.Kubectl("apply", "--filename", change).Want(t, 0)
	c.Settle()

	blocker("pdb-zero-budget").check(t, foreseen.Report(t))
	blocker("pdb-zero-budget").check(t, c.Drainguard("audit", "-o=json").Want(t, 1).Report(t))
}
