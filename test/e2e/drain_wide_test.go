package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

// drainWideTargets is one more than a drain reads node by node.
const drainWideTargets = 101

// drainWide is drainChain in a pool of drainWideTargets nodes.
func drainWide(more ...any) func(*lab.Cluster) {
	return func(c *lab.Cluster) {
		for i := 2; i <= drainWideTargets; i++ {
			c.Add(lab.Node(fmt.Sprintf("old-%d", i)).Pool("old"))
		}
		drainChain(more...)(c)
	}
}

// wantOnePodWatch checks that the drain read all pods at once, and no node's alone.
func (r *drainRig) wantOnePodWatch() {
	r.t.Helper()
	reads := func(selector string) lab.Requests {
		return r.requests().To("pods").Where(func(q lab.Request) bool {
			return strings.Contains(q.URI, "fieldSelector="+url.QueryEscape(selector))
		})
	}
	if wide, narrow := reads("spec.nodeName!="), reads("spec.nodeName=old-"); len(wide) == 0 || len(narrow) > 0 {
		r.t.Errorf("want only reads of all pods, got %d of those and %v", len(wide), narrow)
	}
}

func TestDrainOfManyNodesReadsAllPodsAtOnce(t *testing.T) {
	r := newDrainRig(t, drainWide(drainSlowPod("shop/slow", "old-101"), lab.Deployment("shop/api", 1).On("new-2")))
	p := r.start("--pool=old")

	p.until("only the slow pod is left", func() bool { return len(r.PodsOn("old-1")) == 0 && r.running("shop/slow") == 0 })
	p.keepsWaiting()
	r.letStop()

	if e := p.end(0); !e.SafeToDestroy || e.Evicted != 4 || len(e.Cordoned) != drainWideTargets {
		t.Errorf("want 4 pods evicted from %d nodes and no caveat, got %+v", drainWideTargets, e.drainSummary)
	}
	r.wantOnePodWatch()
	r.wantLeastReady("shop/web", 3)
	r.wantNoRecords()
}

func TestDrainAlsoEmptiesABusyNodeThatJoins(t *testing.T) {
	t.Parallel()
	for name, pool := range map[string]func(...any) func(*lab.Cluster){"few nodes": drainChain, "many nodes": drainWide} {
		t.Run(name, func(t *testing.T) {
			r := newDrainRig(t, pool(
				lab.Node("old-late").Pool("spare"),
				lab.Deployment("shop/api", 3).On("old-late", "old-late", "old-late"),
			))
			r.Place("shop/web", "new-1", "new-1", "new-1")
			p := r.midway("--pool=old")

			// Its pods were there before it was a target, so they have not come back.
			r.Patch("nodes", "old-late", fmt.Sprintf("{metadata: {labels: {%s: old}}}", lab.PoolLabel))
			r.release()

			p.end(0)
			r.wantNoRecords()
		})
	}
}
