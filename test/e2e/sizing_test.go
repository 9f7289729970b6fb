package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// TestPoolSizes makes the pool that count=auto asks for, and then one with a node fewer, and lets the real scheduler fill them.
func TestPoolSizes(t *testing.T) {
	t.Parallel()
	tally := &seedTally{counts: map[string]int{}}
	eachSeed(t, 2, tally, func(t *testing.T, seed uint64) {
		t.Run("as many", func(t *testing.T) {
			w := newSizingWorld(t, seed)
			pool := w.plan(t)
			if pending := w.rotate(pool.Zones); len(pending) > 0 {
				t.Errorf("%+v has no room for %v", pool, pending)
			}
			tally.add("pools made as planned")
		})
		t.Run("one fewer", func(t *testing.T) {
			w := newSizingWorld(t, seed)
			pool := w.plan(t)
			used := slices.DeleteFunc(slices.Sorted(maps.Keys(pool.Zones)), func(zone string) bool { return pool.Zones[zone] == 0 })
			pool.Zones[diffPick(w.diffWorld, used...)]--
			enough := len(w.rotate(pool.Zones)) == 0
			if enough && !pool.TurnsOnChoices {
				t.Errorf("%d nodes are called the least, but %v will do", pool.Count, pool.Zones)
			}
			tally.add(fmt.Sprintf("one node fewer: said to turn on choices %t, enough %t", pool.TurnsOnChoices, enough))
		})
	})
}

// sizingWorld is a pool of large nodes, whose pods have to move to small ones of this size.
type sizingWorld struct {
	*diffWorld
	cpu, memory string
}

func newSizingWorld(t *testing.T, seed uint64) sizingWorld {
	w := &diffWorld{Cluster: lab.New(t), seed: seed, dice: rand.New(rand.NewPCG(seed, 2))}
	w.zones = []string{"z1", "z2", "z3"}[:diffPick(w, 1, 2, 3)]
	for i := range 3 {
		w.nodes = append(w.nodes, fmt.Sprint("old-", i))
		w.Add(lab.Node(w.nodes[i]).Pool("old").Zone(w.zones[i%len(w.zones)]).Has("cpu", "64").Has("memory", "256Gi"))
	}
	w.Add(
		lab.DaemonSet("ops/"+w.name("everywhere", 0)).Needs("cpu", diffPick(w, "100m", "400m")),
		lab.DaemonSet("ops/"+w.name("old-only", 0)).Needs("cpu", "1").OnlyOn(lab.PoolLabel, "old"),
		lab.DaemonSet("ops/"+w.name("new-only", 0)).Needs("memory", "512Mi").OnlyOn(lab.PoolLabel, "new"),
	)
	for i := range 3 + w.dice.IntN(4) {
		app := lab.Deployment("shop/"+w.name("app", i), diffPick(w, 1, 2, 3, 3)).
			Needs("cpu", diffPick(w, "100m", "250m", "500m", "1")).Needs("memory", diffPick(w, "256Mi", "1Gi", "2Gi"))
		switch w.dice.IntN(6) {
		case 0:
			app.Apart(corev1.LabelHostname)
		case 1:
			app.Spread(corev1.LabelTopologyZone)
		case 2:
			app.OnlyOn(corev1.LabelTopologyZone, diffPick(w, w.zones...))
		}
		w.Add(app)
	}
	w.Settle()
	return sizingWorld{diffWorld: w, cpu: diffPick(w, "1900m", "3860m"), memory: diffPick(w, "5Gi", "12Gi")}
}

func (w sizingWorld) plan(t *testing.T) lab.NewPool {
	spec := fmt.Sprintf("--add-pool=name=new,like=old,cpu=%s,memory=%s,count=auto", w.cpu, w.memory)
	got := w.Drainguard("plan", "--pool=old", spec, "-o=json")
	got.Want(t, 0)
	return got.Report(t).NewPools[0]
}

// rotate makes the new nodes, drains the old ones, and lists the pods that find no node.
func (w sizingWorld) rotate(counts map[string]int) (pending []string) {
	for zone, count := range counts {
		for i := range count {
			w.Add(lab.Node(fmt.Sprintf("new-%s-%d", zone, i)).Pool("new").Zone(zone).Has("cpu", w.cpu).Has("memory", w.memory))
		}
	}
	w.Settle()
	return w.RealDrain(w.nodes).Pending
}

func TestFixCountsOnAPoolThatItsCommandWillMake(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	settledWith(lab.Node("old-1").Pool("old"), shopWeb("old-1"), lab.PDB("shop/web").MaxUnavailable("0"))(c)
	fix := []string{"fix", "--pool=old", "--fix-pdb=shop/web", "--yes", "-o=json"}

	c.Drainguard(fix...).Want(t, 1)
	planned := c.Drainguard("plan", "--pool=old", "--fix-pdb=shop/web", "--add-pool=name=new,like=old")
	if !strings.Contains(planned.Stdout, "once you have added 1 new node in pool new:\n  drainguard drain") {
		t.Errorf("the plan does not say to make the pool first: %s", planned)
	}
	got := c.Drainguard(append(fix, "--add-pool=name=new,like=old")...)

	got.Want(t, 0)
	if report := got.Report(t); len(report.Changes) != 1 || report.NewPools[0].Count != 1 {
		t.Fatalf("want one change and one new node: %s", got)
	}
	settledWith(lab.Node("new-1").Pool("new"))(c)
	if drained := c.RealDrain([]string{"old-1"}); !drained.Finished() || len(drained.Pending) > 0 {
		t.Errorf("the drain did not finish: %+v", drained)
	}
}
