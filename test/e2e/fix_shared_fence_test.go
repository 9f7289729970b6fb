package e2e

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/test/lab"
)

// sharingFence gives each of so many Deployments a generated PDB beside its own. Even ones are on old-1, and odd ones on old-2.
func sharingFence(c *lab.Cluster, count int) (generated []string) {
	fixIdlePolicy(c, true)
	c.AddPools()
	c.Add(lab.Node("old-2").Pool("old"))
	for i := range count {
		// Two namespaces have PDBs of the same names.
		name := fmt.Sprint("app", i/2)
		key := fmt.Sprintf("team-%d/%s", i%2, name)
		generated = append(generated, key+"-pdb")
		c.Add(lab.Deployment(key, 1).On(fmt.Sprint("old-", 1+i%2)), lab.PDB(key).MaxUnavailable("1"),
			fixGenerated(key+"-pdb", name).MinAvailable("1"))
	}
	c.Settle()
	return generated
}

// sharingWantFenced tries to give each PDB a selector.
func sharingWantFenced(t *testing.T, c *lab.Cluster, want bool, keys ...string) {
	t.Helper()
	for _, key := range keys {
		namespace, name, _ := strings.Cut(key, "/")
		_, err := c.Client.PolicyV1().PodDisruptionBudgets(namespace).Patch(c.Ctx, name, types.MergePatchType,
			[]byte(`{"spec": {"selector": {"matchLabels": {"a": "b"}}}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if (err != nil) != want {
			t.Errorf("%s: want fenced %t, got %v", key, want, err)
		}
	}
}

func TestFixSharesAFenceAndRunsStillEndApart(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithFences)
	generated := sharingFence(c, 10)
	onOld1 := slices.DeleteFunc(slices.Clone(generated), func(key string) bool { return strings.HasPrefix(key, "team-1/") })
	onOld2 := slices.DeleteFunc(slices.Clone(generated), func(key string) bool { return strings.HasPrefix(key, "team-0/") })
	before := fixStateOf(c)

	both := fixHold(t, c, "--pool old")
	if fences := c.List(fixFences); len(fences) != 1 {
		t.Fatalf("%d fences, want one for all", len(fences))
	}
	sharingWantFenced(t, c, true, generated...)
	sharingWantFenced(t, c, false, "team-0/app0")
	one := fixHold(t, c, "old-2")

	both.release(c).Want(t, 0)
	fixWantSuspended(t, c, onOld2...)
	sharingWantFenced(t, c, true, onOld2...)
	sharingWantFenced(t, c, false, onOld1...)

	before.check(t, c, one.release(c).Want(t, 0))
}

func TestRestoreFindsLostRecordsOnASharedFence(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithFences)
	sharingFence(c, 8)
	before := fixStateOf(c)
	fixRun(c, "fix --pool old --yes").Want(t, 0)

	for _, record := range fixRecords(c)[:3] {
		c.Delete("configmaps", lab.Key(&record))
	}

	before.restored(t, c)
}

// The other kill points are like those of a PDB with a fence of its own.
func TestRestoreRecoversFromAKillAroundEachWriteToASharedFence(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithFences)
	sharingFence(c, 8)
	before := fixStateOf(c)
	const command = "fix --pool old" + restoreQuickly + " -- true"
	got, writes := restoreKill(t, c, math.MaxInt, command)
	before.check(t, c, got.Want(t, 0))
	points := map[int]bool{}
	for i, write := range writes {
		if strings.Contains(write, "/validatingadmissionpolic") {
			points[i], points[i+1] = true, true
		}
	}
	if len(points) != 6 {
		t.Fatalf("want the policy and the binding each written and deleted once, got %v", writes)
	}
	for n := range points {
		_, writes := restoreKill(t, c, n, command)
		before.restored(t, c, writes)
	}
}
