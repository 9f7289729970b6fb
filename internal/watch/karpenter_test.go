package watch

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestADriftedNodeGetsHelpOnlyIfKarpenterWouldStartOnIt(t *testing.T) {
	custom := func(kind, rest string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		text := "{apiVersion: karpenter.sh/v1, kind: " + kind + ", metadata: {name: spot}, " + rest + "}"
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			t.Fatal(err)
		}
		return object
	}
	hourAgo := build.Now.UTC().Add(-time.Hour).Format("4 15 * * *")
	for name, tc := range map[string]struct {
		budget, podMark, nodeMark string
		otherIsGoing, want        bool
	}{
		"a tenth of two nodes":          {budget: "nodes: 10%", want: true},
		"a budget of none":              {budget: "nodes: '0'"},
		"of no percent":                 {budget: "nodes: 0%"},
		"of none for drift":             {budget: "nodes: '0', reasons: [Empty, Drifted]"},
		"of none for other reasons":     {budget: "nodes: '0', reasons: [Underutilized]", want: true},
		"of none just now":              {budget: "nodes: '0', duration: 2h, schedule: '" + hourAgo + "'"},
		"of none until a moment ago":    {budget: "nodes: '0', duration: 50m, schedule: '" + hourAgo + "'", want: true},
		"that another node has used up": {budget: "nodes: '1'", otherIsGoing: true},
		"that has room beside it":       {budget: "nodes: '2'", otherIsGoing: true, want: true},
		"a marked pod":                  {budget: "nodes: '1'", podMark: "true"},
		"a mark of no effect":           {budget: "nodes: '1'", podMark: "false", want: true},
		"a marked node":                 {budget: "nodes: '1'", nodeMark: "true"},
	} {
		t.Run(name, func(t *testing.T) {
			node, other := build.Node("old"), build.Node("other")
			node.Labels[snapshot.KarpenterPool] = "spot"
			other.Labels[snapshot.KarpenterPool] = "spot"
			node.Annotations = map[string]string{snapshot.KarpenterDoNotDisrupt: tc.nodeMark}
			if tc.otherIsGoing {
				other.Spec.Taints = []corev1.Taint{{Key: "karpenter.sh/disrupted"}}
			}
			snap := build.Build(t, snapshot.Header{}, node, other,
				build.Pod("web", "old", build.Annotation(snapshot.KarpenterDoNotDisrupt, tc.podMark)),
				custom("NodePool", "spec: {disruption: {budgets: [{"+tc.budget+"}]}}"),
				custom("NodeClaim", "status: {nodeName: old, conditions: [{type: Drifted, status: 'True'}]}"))

			got := newSignals(testingclock.NewFakeClock(build.Now)).in(snap, func(string) bool { return true })

			if (got["old"] == karpenterBlocked) != tc.want {
				t.Errorf("signals: %v", got)
			}
		})
	}
}

func TestKarpentersTaintEndsTheRestOfANodeThatWaitedForIt(t *testing.T) {
	node := build.Node("old")
	snap := build.Build(t, snapshot.Header{}, node, build.Pod("web", "old"))
	all := drains{"old": {
		UID: node.UID, Signal: karpenterBlocked, HeldSince: build.Now.Add(-3 * time.Hour), RestsUntil: build.Now.Add(time.Hour),
	}}

	all.advance(snap, map[string]signal{"old": karpenterTaint}, build.Now, 2*time.Hour)

	if d := all["old"]; d.inCooldown() || d.helped() || d.Signal != karpenterTaint {
		t.Errorf("want a new drain, got %+v", d)
	}
}
