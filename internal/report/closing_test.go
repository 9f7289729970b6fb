package report

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func closingOf(d *Document) string {
	p := &textPage{}
	closing(p, d, shrinking[0])
	return unwrapped(p.String())
}

func greenPool() pool.Pool {
	zones := []pool.Zone{{Name: "a", Count: 2}, {Name: "b", Count: 1}, {Name: "c"}}
	return pool.Pool{Spec: pool.Spec{Name: "green"}, Name: "green", Zones: zones}
}

func TestTheClosingCommandSaysWhatItCountsOn(t *testing.T) {
	const nodes = "3 new nodes in pool green (2 in a, 1 in b)"
	surge := fix.WayOut{Settings: []finding.Setting{{Option: option.Surge}}}
	needsNodes := fix.WayOut{NeedsNodes: true, NewPools: []pool.Pool{greenPool()}}
	for _, tc := range []struct {
		way           fix.WayOut
		live, assumes bool
		want          string
	}{
		{want: "Next:"},
		{live: true, want: "Next, on the live cluster:"},
		{way: surge, want: "Next, with the flags under which the plan passes:"},
		{way: needsNodes, want: "Next, once you have added " + nodes + ":"},
		{way: needsNodes, assumes: true, want: "Next, to plan with " + nodes + ":"},
	} {
		d := &Document{Next: []string{"drainguard", "plan"}, NextPasses: true, NextIsLive: tc.live, NextAssumesNodes: tc.assumes}
		d.WayOut = &tc.way
		if got := closingOf(d); got != tc.want+" drainguard plan" {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

func TestEachFlagThatGivesSomethingUpHasItsWarning(t *testing.T) {
	d := planned(t, bare("debug"), app("cache", withEmptyDir), app("batch", doNotDisrupt), app("etl", doNotDisrupt))

	wantInOrder(t, closingOf(d),
		"--delete-emptydir-data --force",
		"Beware: --delete-emptydir-data loses the emptyDir data of shop/cache.",
		"Beware: --force evicts shop/debug, which nothing brings back.",
		"Beware: --allow=pod-do-not-disrupt evicts 2 workloads",
	)
	wantNone(t, closingOf(planned(t, closed("web"))), "Beware")
}

func TestAnExceptionThatFailsAJobHasItsWarning(t *testing.T) {
	head := build.Pod("train-head", "old", build.Label("ray.io/node-type", "head"))
	head.OwnerReferences = []metav1.OwnerReference{{APIVersion: "ray.io/v1", Kind: "RayCluster", Name: "train", Controller: new(true)}}
	job := &unstructured.Unstructured{Object: map[string]any{
		"kind":     "RayJob",
		"metadata": map[string]any{"namespace": "shop", "name": "train"},
		"status":   map[string]any{"rayClusterName": "train", "jobDeploymentStatus": "Running"},
	}}

	wantInOrder(t, closingOf(planned(t, objects{head, job})), "Beware: --allow=job-interrupted evicts shop/train, which fails the job")
}

func TestOnlyTheCausesThatNoFlagClearsAreNamedAtTheEnd(t *testing.T) {
	const want = "The cluster has to change first. No flag safely clears this: Nowhere to go (shop/pinned). " +
		"Next: drainguard explain workload-outage"

	if got := closingOf(planned(t, troubled())); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACommandWithTooManyFlagsIsLeftToDetails(t *testing.T) {
	d := planned(t, many(30, func(name string) objects { return app(name, doNotDisrupt) }))

	wantInOrder(t, Plan(d, Style{}), "It takes 30 more flags. --details prints the command.")
	wantNone(t, Plan(d, Style{}), "drainguard drain old")
	wantInOrder(t, Plan(d, Style{Details: true}), Shell(d.Next))
}

func TestVariablesStandInForTheCommand(t *testing.T) {
	d := planned(t, closed("web"))
	d.Instead = []Step{{Text: "Set these variables, and run the same command again.", Command: []string{"export", "DRAINGUARD_SURGE=true"}}}

	wantInOrder(t, closingOf(d), "Set these variables, and run the same command again. export DRAINGUARD_SURGE=true")
	wantNone(t, closingOf(d), "drainguard drain")
}

func TestAPlanSaysWhichNodesItOnlyAssumes(t *testing.T) {
	assumed := greenPool()
	assumed.Spec.Auto = true
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		assumed.Unplaced = append(assumed.Unplaced, pool.Unplaced{Workload: ref("Deployment", name), Why: "insufficient cpu"})
	}
	d := planned(t, healthy("web"))
	d.NewPools = []pool.Pool{assumed}

	wantInOrder(t, Plan(d, Style{}),
		"Assumes: 3 new nodes in pool green (2 in a, 1 in b), the least that will do.",
		"shop/c fits on no node", "insufficient cpu. And 2 more; see -o json.",
	)
}
