package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/overlay"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func inNamespace(namespace string, objects ...snapshot.Object) []snapshot.Object {
	for _, object := range objects {
		object.SetNamespace(namespace)
	}
	return objects
}

func asChange(t *testing.T, objects ...snapshot.Object) *snapshot.Snapshot {
	t.Helper()
	stored := build.Build(t, snapshot.Header{}, objects...).All()
	for _, object := range stored {
		object.Place.File = "change.yaml"
	}
	return snapshot.Of(snapshot.Header{}, stored)
}

// tightCluster has one pod on each node, and so little room that a change in one namespace can block the drain of another's.
func tightCluster(random *rand.Rand) (objects []snapshot.Object) {
	for i := range 5 {
		name := fmt.Sprint("app-", i)
		node := build.Node(fmt.Sprint("node-", i))
		node.Labels["agentpool"] = fmt.Sprint("pool-", i%2)
		cpu := build.RequestCPU(strconv.Itoa(1 + random.IntN(4)))
		deployment, set := build.Deployment(name, 1, cpu)
		objects = append(objects, node)
		objects = append(objects, inNamespace(name, deployment, set, build.PodOf(set, name, node.Name))...)
	}
	return objects
}

func keysOf(findings []finding.Finding) (keys []string) {
	for _, f := range findings {
		keys = append(keys, fmt.Sprint(f.Key()))
	}
	return slices.Sorted(slices.Values(keys))
}

func TestASampleTellsNewFindingsFromOldAsAWholeAuditDoes(t *testing.T) {
	var newElsewhere, oldElsewhere, mended int
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		base := build.Build(t, snapshot.Header{}, tightCluster(random)...)
		deployment, _ := build.Deployment("app-0", 1+random.Int32N(2), build.RequestCPU(strconv.Itoa(1+random.IntN(3))))
		change := asChange(t, inNamespace("app-0", deployment)...)
		applied, err := overlay.Apply(base, change, overlay.ResetSizes)
		if err != nil {
			t.Fatal(err)
		}
		before, _ := Run(t.Context(), base, Options{})
		after, _ := Run(t.Context(), applied.Snap, Options{})
		blockers := func(findings []finding.Finding) []finding.Finding {
			return finding.Filter(findings, finding.Finding.Blocks)
		}
		introduced, old := split(blockers(after.Findings), before.Findings)
		resolved, _ := split(blockers(before.Findings), after.Findings)
		isElsewhere := func(f finding.Finding) bool { return f.Subject.Namespace != "app-0" }
		isOwn := func(f finding.Finding) bool { return !isElsewhere(f) }

		got, err := RunChange(t.Context(), base, change, Options{})
		if err != nil {
			t.Fatal(err)
		}

		for name, pair := range map[string][2][]finding.Finding{
			"new":    {introduced, got.Findings},
			"old":    {old, got.Change.Old},
			"mended": {finding.Filter(resolved, isOwn), finding.Filter(got.Change.Resolved, isOwn)},
		} {
			if want, got := keysOf(pair[0]), keysOf(blockers(pair[1])); !slices.Equal(want, got) {
				t.Errorf("seed %d: want %s blockers %v, got %v", seed, name, want, got)
			}
		}
		newElsewhere += len(finding.Filter(introduced, isElsewhere))
		oldElsewhere += len(finding.Filter(old, isElsewhere))
		mended += len(finding.Filter(resolved, isOwn))
	}
	if min(newElsewhere, oldElsewhere, mended) == 0 {
		t.Errorf("the seeds lack a case: %d new and %d old in other namespaces, and %d mended", newElsewhere, oldElsewhere, mended)
	}
}

func TestASampleLeavesOutTheNodesOfOtherNamespaces(t *testing.T) {
	base := build.Build(t, snapshot.Header{}, tightCluster(rand.New(rand.NewPCG(1, 0)))...)
	change := asChange(t, inNamespace("app-3", build.MaxUnavailable("app-3", "1"))...)

	drains := sampleFor(base, change, nil, []finding.Finding{{InDrainOf: finding.Target{Node: "node-1"}}})

	for i, node := range base.Nodes {
		if want := i == 1 || i == 3; drains.hasNode(node) != want || drains.drainsWithPool(node) != want {
			t.Errorf("want %s in the sample: %t", node.Name, want)
		}
	}
}
