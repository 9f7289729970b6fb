package fix_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

// rolling has nodes of four CPUs, each given as NAME or NAME/LABEL=VALUE. All of them are rolled.
func rolling(limit int, nodes string, objects ...snapshot.Object) drain {
	var names []string
	for text := range strings.FieldsSeq(nodes) {
		name, label, _ := strings.Cut(text, "/")
		node := build.Node(name)
		if key, value, labelled := strings.Cut(label, "="); labelled {
			node.Labels[key] = value
		}
		objects = append(objects, node)
		names = append(names, name)
	}
	return drain{objects: objects, options: func(o *model.Options) {
		o.Targets = names
		o.Returning = true
		o.Roll = &model.Roll{MaxUnavailable: limit, Canary: true, NodeTimeout: time.Hour}
	}}
}

func batchesOf(p *plan.Plan) string {
	var all []string
	for _, batch := range p.Summary().Batches {
		all = append(all, strings.Join(batch.Nodes, "+"))
	}
	return strings.Join(all, " ")
}

func TestRollBatches(t *testing.T) {
	const inA, inB = "/" + corev1.LabelTopologyZone + "=a", "/" + corev1.LabelTopologyZone + "=b"
	const control = "/node-role.kubernetes.io/control-plane="
	large := build.RequestCPU("3")
	self := rolling(3, "a b c", app("self", build.RequestCPU("1"), "a")...)
	withoutSelf := self.options
	self.options = func(o *model.Options) {
		withoutSelf(o)
		o.Self = ref(snapshot.KindPod, "self-0")
	}
	for name, tc := range map[string]struct {
		drain
		want string
	}{
		"the smaller batches come first": {rolling(3, "a b c d e f"), "a b+c d+e+f"},
		"one zone at a time":             {rolling(4, "a"+inB+" b"+inA+" c"+inB+" d"+inA+" e"+inA), "b d+e a+c"},
		"the emptiest go first":          {rolling(1, "a b c", app("web", build.RequestCPU("1"), "a", "a", "b")...), "c b a"},
		"one of the control plane":       {rolling(9, fmt.Sprint("a b", control, " c", control, " d", control, " e")), "a b+e c d"},
		"its own node is last":           {self, "b c a"},
		// With two nodes out, one of these pods would wait for its node.
		"no lone replica goes down for speed": {
			rolling(3, "a b c d", slices.Concat(app("x", large, "b"), app("y", large, "c"), app("z", large, "d"))...), "a b c d",
		},
		"as many as there is room for": {
			rolling(5, "a b c d e f",
				slices.Concat(app("w", large, "c"), app("x", large, "d"), app("y", large, "e"), app("z", large, "f"))...),
			"a b+c d+e f",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := tc.choose(t).Plan

			wantEqual(t, "the verdict", got.Verdict, plan.Drainable)
			wantEqual(t, "the batches", batchesOf(got), tc.want)
		})
	}
}

func TestRollPlansEachBatchOnWhatTheEarlierOnesLeave(t *testing.T) {
	got := rolling(1, "a b c", app("web", build.RequestCPU("1"), "b", "c")...).choose(t).Plan.Summary()

	// The soft taint steers both pods to the canary, so neither moves twice.
	var moves []string
	for _, pod := range got.Pods {
		moves = append(moves, pod.Node+">"+pod.Destination)
	}
	wantEqual(t, "the moves", moves[0], "b>a")
	wantEqual(t, "the count of moves", len(moves), 2)
	wantEqual(t, "the pods of the last node", got.Layout.Nodes[2].After.Pods, 0)
}

func TestRollReportsTheBlockersOfEveryBatch(t *testing.T) {
	objects := slices.Concat(app("api", build.RequestCPU("1"), "b"), app("web", build.RequestCPU("1"), "c"))
	d := rolling(1, "a b c", append(objects, build.MinAvailable("api", "1"), build.MinAvailable("web", "1"))...)

	blocked := d.choose(t)
	d.policy.Surge = true
	fixed := d.choose(t)

	wantEqual(t, "the blockers", blockingRules(blocked.Plan.Findings), blockedBy(rules.ZeroBudget, rules.ZeroBudget))
	wantEqual(t, "the verdict with a surge", fixed.Plan.Verdict, plan.Drainable)
	wantEqual(t, "the count of changes", len(fixed.Changes), 2)
}

func TestRollIsBlockedIfAPendingPodCouldKeepAReplacementFromItsNode(t *testing.T) {
	onSSD := func(pod *corev1.Pod) {
		pod.Spec.NodeSelector = map[string]string{"disk": "ssd"}
		build.RequestCPU("3")(pod)
	}
	for policy, want := range map[corev1.PreemptionPolicy]plan.Verdict{
		corev1.PreemptLowerPriority: plan.Drainable,
		corev1.PreemptNever:         plan.Blocked,
	} {
		urgent := func(pod *corev1.Pod) {
			onSSD(pod)
			build.Priority(1000)(pod)
			pod.Spec.PreemptionPolicy = &policy
		}
		objects := append(app("web", urgent, "a", "b", "c", "d"), build.Pod("waiting", "", onSSD, build.Pending))
		d := rolling(1, "a/disk=ssd b/disk=ssd c/disk=ssd d/disk=ssd", objects...)

		wantEqual(t, "the verdict with "+string(policy), d.choose(t).Plan.Verdict, want)
	}
}

func TestRollIsBlockedByAWorkloadThatIsNeverWholeAgain(t *testing.T) {
	// The label is gone from the node that has the pod, so its replacement fits nowhere.
	onSSD := func(pod *corev1.Pod) {
		pod.Spec.NodeSelector = map[string]string{"disk": "ssd"}
		build.RequestCPU("4")(pod)
	}
	d := rolling(1, "a b/disk=ssd c/disk=ssd d/disk=ssd e/disk=ssd", app("web", onSSD, "a", "b", "c", "d", "e")...)
	all := d.options
	d.options = func(o *model.Options) {
		all(o)
		o.Targets = []string{"b", "c"}
	}
	wantEqual(t, "the verdict where each pod returns to its node", d.choose(t).Plan.Verdict, plan.Drainable)

	d.options = func(o *model.Options) {
		all(o)
		o.Targets = []string{"a"}
	}
	wantEqual(t, "the blockers", blockingRules(d.choose(t).Plan.Findings), blockedBy(rules.Degraded))

	onlyA := d.options
	d.options = func(o *model.Options) {
		onlyA(o)
		o.Allow = finding.Exceptions{{Rule: rules.Degraded}}
	}
	allowed := d.choose(t).Plan
	wantEqual(t, "the verdict with an exception", allowed.Verdict, plan.Drainable)
	staysShort := allowed.Summary().Batches[0].StaysShort
	wantEqual(t, "what the roll need not wait for", staysShort, []snapshot.Ref{ref(snapshot.KindDeployment, "web")})
}
