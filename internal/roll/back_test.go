package roll

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func machine(name, uid, bootID string, edits ...func(*corev1.Node)) *corev1.Node {
	node := build.Node(name)
	node.UID = types.UID(uid)
	node.Labels["agentpool"] = "apps"
	node.Status.NodeInfo.BootID = bootID
	for _, edit := range edits {
		edit(node)
	}
	return node
}

func notReady(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown }

func inOtherPool(node *corev1.Node) { node.Labels["agentpool"] = "other" }

func joining(node *corev1.Node) {
	node.Spec.Taints = []corev1.Taint{{Key: "node.cilium.io/agent-not-ready", Effect: corev1.TaintEffectNoSchedule}}
}

// outSinceLongAgo is node a, whose command has exited 0. Node b was there too.
func outSinceLongAgo(expect Expect) (*Roll, *record.OutNode) {
	out := &record.OutNode{
		Identity: snapshot.Identity{Name: "a", UID: "1"},
		BootID:   "first",
		Pools:    []string{"apps"},
		Ready:    true,
		Daemons:  []snapshot.Ref{snapshot.RefOf(snapshot.KindDaemonSet, build.DaemonSet("cni"))},
		Broken:   []snapshot.Ref{snapshot.RefOf(snapshot.KindDaemonSet, build.DaemonSet("broken"))},
		Command:  record.CommandSucceeded,
	}
	state := &record.Roll{Out: []*record.OutNode{out}, Known: []types.UID{"1", "2"}}
	return &Roll{Options: Options{Expect: expect}, State: state, Clock: clocktesting.NewFakeClock(build.Now)}, out
}

func TestWhenANodeIsBack(t *testing.T) {
	type objects = []snapshot.Object
	rebooted, successor := machine("a", "1", "second"), machine("c", "3", "x")
	cni, broken := build.DaemonSet("cni"), build.DaemonSet("broken")
	elsewhere := build.DaemonSet("cni", func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{"gpu": "yes"} })
	const unchanged = "has no new boot ID yet, and has not gone (a command that does neither needs --expect nothing)"
	const noSuccessor = "has gone, and its pool has no new node yet"
	const noPod = "has no Ready pod of DaemonSet " + build.Namespace + "/cni"
	for name, tc := range map[string]struct {
		expect    Expect
		objects   objects
		back, why string
	}{
		"it has not gone down yet":    {objects: objects{machine("a", "1", "first")}, why: unchanged},
		"a new node beside it":        {objects: objects{machine("a", "1", "first"), successor}, why: unchanged},
		"its boot ID is empty":        {expect: ExpectReboot, objects: objects{machine("a", "1", "")}, why: "has no new boot ID yet"},
		"it has rebooted":             {objects: objects{rebooted}, back: "a"},
		"it is not Ready":             {objects: objects{machine("a", "1", "second", notReady)}, why: "is not Ready"},
		"a DaemonSet has no pod yet":  {objects: objects{rebooted, cni}, why: noPod},
		"that pod is not Ready":       {objects: objects{rebooted, cni, build.PodOf(cni, "p", "a", build.Unready)}, why: noPod},
		"that pod is Ready":           {objects: objects{rebooted, cni, build.PodOf(cni, "p", "a")}, back: "a"},
		"the DaemonSet has moved off": {objects: objects{rebooted, elsewhere}, back: "a"},
		"a pod that failed before":    {objects: objects{rebooted, broken, build.PodOf(broken, "p", "a", build.Unready)}, back: "a"},
		"it has gone":                 {why: noSuccessor},
		"a new node in another pool":  {objects: objects{machine("c", "3", "x", inOtherPool)}, why: noSuccessor},
		"its successor is joining": {
			objects: objects{machine("c", "3", "x", joining)},
			why:     "has a successor, c, which has the taint node.cilium.io/agent-not-ready",
		},
		"it has a successor":          {objects: objects{successor}, back: "c"},
		"a successor of its name":     {expect: ExpectReplace, objects: objects{machine("a", "3", "x")}, back: "a"},
		"a reboot is no replacement":  {expect: ExpectReplace, objects: objects{rebooted}, why: "has not gone yet"},
		"a replacement is no reboot":  {expect: ExpectReboot, objects: objects{successor}, why: "has gone, and was expected to reboot"},
		"nothing is expected":         {expect: ExpectNothing, objects: objects{machine("a", "1", "first")}, back: "a"},
		"nothing, but it is down":     {expect: ExpectNothing, objects: objects{machine("a", "1", "first", notReady)}, why: "is not Ready"},
		"nothing, and it was removed": {expect: ExpectNothing},
	} {
		t.Run(name, func(t *testing.T) {
			r, out := outSinceLongAgo(tc.expect)
			now := build.Build(t, snapshot.Header{}, append(tc.objects, machine("b", "2", "first"))...)

			node, why := r.backAs(now, out)

			if why != tc.why || (node == nil) != (tc.back == "") || (node != nil && node.Name != tc.back) {
				t.Errorf("got %v and %q, want %q and %q", node, why, tc.back, tc.why)
			}
		})
	}
}

func TestANodeThatStaysUpAfterItsCommandIsToldOfExpect(t *testing.T) {
	r, out := outSinceLongAgo(ExpectEither)
	r.SignTimeout = time.Minute
	out.Command = record.CommandSucceeded
	out.Started = r.Clock.Now()
	now := build.Build(t, snapshot.Header{}, machine("a", "1", "first"))

	_, atOnce := r.backAs(now, out)
	r.Clock.(*clocktesting.FakeClock).Step(2 * time.Minute)
	_, later := r.backAs(now, out)

	if want := atOnce + " (a command that does neither needs --expect nothing)"; later != want {
		t.Errorf("want %q, got %q", want, later)
	}
}

func TestASuccessorCountsForOneNode(t *testing.T) {
	r, first := outSinceLongAgo(ExpectEither)
	second := &record.OutNode{Identity: snapshot.Identity{Name: "b", UID: "2"}, Pools: first.Pools}
	r.State.Out = append(r.State.Out, second)
	now := build.Build(t, snapshot.Header{}, machine("c", "3", "x"))

	successor, _ := r.backAs(now, first)
	r.noteDone(first, successor)

	if node, why := r.backAs(now, second); successor == nil || node != nil {
		t.Errorf("the first is back as %v, and the second as %v (%s)", successor, node, why)
	}
}

func TestReadinessFromBeforeARebootIsTrustedOnlyAfterAWhile(t *testing.T) {
	r, out := outSinceLongAgo(ExpectReboot)
	out.Started = build.Now.Add(time.Hour)
	cni := build.DaemonSet("cni")
	now := build.Build(t, snapshot.Header{}, machine("a", "1", "second"), cni, build.PodOf(cni, "p", "a"))

	atOnce, _ := r.backAs(now, out)
	r.Clock.(*clocktesting.FakeClock).Step(staleReadiness)
	later, _ := r.backAs(now, out)

	if atOnce != nil || later == nil {
		t.Errorf("back at once: %t; later: %t", atOnce != nil, later != nil)
	}
}

func TestSignsOfACommand(t *testing.T) {
	unchanged, rebooted := machine("a", "1", "first"), machine("a", "1", "second")
	for name, tc := range map[string]struct {
		expect  Expect
		command record.CommandState
		node    *corev1.Node
		want    bool
	}{
		"it exited 0":                       {command: record.CommandSucceeded, node: unchanged, want: true},
		"it may have started":               {command: record.CommandStarted, node: unchanged},
		"the node is down":                  {command: record.CommandStarted, node: machine("a", "1", "first", notReady), want: true},
		"the node has gone":                 {command: record.CommandStarted, node: machine("b", "2", "x"), want: true},
		"the reboot cut the connection":     {command: record.CommandFailed, node: rebooted, want: true},
		"a reboot before the command":       {node: rebooted},
		"a reboot, where it is to go":       {expect: ExpectReplace, command: record.CommandFailed, node: rebooted},
		"a stop, where only exit 0 does":    {expect: ExpectNothing, command: record.CommandStarted, node: rebooted},
		"a failure, where only exit 0 does": {expect: ExpectNothing, command: record.CommandFailed, node: rebooted},
	} {
		_, out := outSinceLongAgo(tc.expect)
		out.Command = tc.command
		if got := tc.expect.showsSign(build.Build(t, snapshot.Header{}, tc.node), out); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestOnlyAPoolWithASizeOwesASuccessor(t *testing.T) {
	old := machine("a", "1", "first", func(node *corev1.Node) { node.Labels[snapshot.KarpenterPool] = "auto" })
	for spec, want := range map[string]string{"weight": "", "replicas": "has gone, and its pool has no new node yet"} {
		pool := &unstructured.Unstructured{Object: map[string]any{
			"kind":     snapshot.KindNodePool,
			"metadata": map[string]any{"name": "auto"},
			"spec":     map[string]any{spec: int64(1), "template": map[string]any{"spec": map[string]any{"taints": []any{}}}},
		}}
		r, _ := outSinceLongAgo(ExpectEither)
		out := outNode(build.Build(t, snapshot.Header{}, old, pool), old)

		if _, why := r.backAs(build.Build(t, snapshot.Header{}), out); why != want {
			t.Errorf("with %s: got %q, want %q", spec, why, want)
		}
	}
}
