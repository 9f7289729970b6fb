package plan_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func customFrom(t *testing.T, format string, args ...any) snapshot.Object {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func selecting(key, value string) build.PodOption {
	return func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{key: value} }
}

// karpenterCase has a pod of 3 CPUs on node old, which has 4 and is in the pool. No other node has room.
type karpenterCase struct {
	// pool and template are fields of the NodePool's spec and of its template's, and status of its status.
	pool, template, labels, status string
	pod                            build.PodOption
	old                            func(*corev1.Node)
	more                           []snapshot.Object
}

func (k karpenterCase) gives(t *testing.T, verdict plan.Verdict, want string) planCase {
	old := labelled("old", snapshot.KarpenterPool, "general")
	old.Labels[corev1.LabelInstanceTypeStable] = "four"
	old.Labels[corev1.LabelTopologyZone] = "a"
	if k.old != nil {
		k.old(old)
	}
	pods := web(func(pod *corev1.Pod) {
		build.RequestCPU("3")(pod)
		if k.pod != nil {
			k.pod(pod)
		}
	}, "old")
	const format = `{kind: NodePool, metadata: {name: general}, status: {%s},
		spec: {template: {metadata: {labels: {%s}}, spec: {%s}}, %s}}`
	pool := customFrom(t, format, k.status, k.labels, k.template, k.pool)
	return planCase{objects: with(append(pods, k.more...), old, pool), verdict: verdict, want: want}
}

const awaitsKarpenter = "warning replacement-unschedulable: waits for Karpenter"

func TestKarpentersLimits(t *testing.T) {
	full := func(limit string) string {
		return "blocker workload-outage: NodePool general is at its limit of " + limit
	}
	starting := func(taint string) []snapshot.Object {
		node := labelled("next", snapshot.KarpenterPool, "general")
		node.Spec.Taints = []corev1.Taint{{Key: taint, Effect: corev1.TaintEffectNoExecute}}
		return []snapshot.Object{node}
	}
	const startup = "startupTaints: [{key: cni, effect: NoExecute}]"
	const two = `resources: {cpu: "8", nodes: "2"}`
	runPlans(t, map[string]planCase{
		"room for one more": karpenterCase{pool: "limits: {cpu: 8}"}.gives(t, plan.Waits, awaitsKarpenter),
		"too little CPU":    karpenterCase{pool: `limits: {cpu: "7"}`}.gives(t, plan.Blocked, full("cpu")),
		"too little memory": karpenterCase{pool: "limits: {memory: 12Gi}"}.gives(t, plan.Blocked, full("memory")),
		"no more nodes":     karpenterCase{pool: "limits: {nodes: 1}"}.gives(t, plan.Blocked, full("nodes")),
		"it is not Ready": karpenterCase{status: `conditions: [{type: Ready, status: "False"}]`}.
			gives(t, plan.Blocked, "blocker workload-outage: NodePool general is not Ready"),
		"the status has more": karpenterCase{pool: "limits: {cpu: 8}", status: `resources: {cpu: "8"}`}.
			gives(t, plan.Blocked, full("cpu")),
		"a machine is booting": karpenterCase{pool: "limits: {cpu: 8}", status: two}.gives(t, plan.Waits, awaitsKarpenter),
		"a node is starting": karpenterCase{pool: "limits: {cpu: 8}", status: two, template: startup, more: starting("cni")}.
			gives(t, plan.Waits, awaitsKarpenter),
		"that taint is there to stay": karpenterCase{pool: "limits: {cpu: 8}", status: two, template: startup, more: starting("other")}.
			gives(t, plan.Blocked, full("cpu")),
		"a smaller machine will do": karpenterCase{
			pool: "limits: {cpu: 6}", pod: build.RequestCPU("1500m"),
			more: []snapshot.Object{build.Pod("hog", "new", build.RequestCPU("2"))},
		}.gives(t, plan.Waits, awaitsKarpenter),
		"Karpenter is removing the node": karpenterCase{pool: "limits: {cpu: 4}", old: func(node *corev1.Node) {
			node.Spec.Taints = []corev1.Taint{{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}}
		}}.gives(t, plan.Waits, awaitsKarpenter),
	})
}

func TestANewNodeComesFromTheNodePoolsTemplate(t *testing.T) {
	misfit := func(why string) string { return "blocker workload-outage: a new node of NodePool general: " + why }
	requires := func(key, operator, values string) string {
		return fmt.Sprintf("requirements: [{key: %s, operator: %s, values: [%s]}]", key, operator, values)
	}
	ofTeam := func(k karpenterCase) karpenterCase {
		k.pod = selecting("team", "a")
		k.old = func(node *corev1.Node) { node.Labels["team"] = "a" }
		return k
	}
	const zone, cpus, kind = corev1.LabelTopologyZone, "karpenter.k8s.aws/instance-cpu", corev1.LabelInstanceTypeStable
	small := labelled("small", kind, "two")
	small.Status.Allocatable[corev1.ResourceCPU] = build.CPU("2")[corev1.ResourceCPU]
	unguessed := karpenterCase{template: requires(kind, "In", "four")}.gives(t, plan.Waits, awaitsKarpenter)
	unguessed.never = rules.NotModelled
	runPlans(t, map[string]planCase{
		"the pool has no node": karpenterCase{old: func(node *corev1.Node) { delete(node.Labels, snapshot.KarpenterPool) }}.
			gives(t, plan.Waits, awaitsKarpenter),
		"a taint was added": karpenterCase{template: "taints: [{key: gpu, effect: NoSchedule}]"}.
			gives(t, plan.Blocked, misfit("untolerated taint gpu")),
		"the label was dropped":   ofTeam(karpenterCase{}).gives(t, plan.Blocked, misfit("outside its node selector team=a")),
		"the label is there":      ofTeam(karpenterCase{labels: "team: a"}).gives(t, plan.Waits, awaitsKarpenter),
		"the label may be chosen": ofTeam(karpenterCase{template: requires("team", "In", "b, a")}).gives(t, plan.Waits, awaitsKarpenter),
		"the zone was dropped": karpenterCase{pod: selecting(zone, "a"), template: requires(zone, "NotIn", "a")}.
			gives(t, plan.Blocked, misfit("outside its node selector "+zone)),
		"another zone will do": karpenterCase{template: requires(zone, "In", "b")}.gives(t, plan.Waits, awaitsKarpenter),
		"too few CPUs":         karpenterCase{template: requires(cpus, "Lt", `"4"`)}.gives(t, plan.Blocked, misfit("insufficient cpu")),
		"enough CPUs":          karpenterCase{template: requires(cpus, "Gte", `"8"`)}.gives(t, plan.Waits, awaitsKarpenter),
		"a type that is too small": karpenterCase{template: requires(kind, "In", "two"), more: []snapshot.Object{small}}.
			gives(t, plan.Blocked, misfit("insufficient cpu")),
		"a type that no node has": karpenterCase{template: requires(kind, "In", "two")}.
			gives(t, plan.Waits, "warning not-modelled: NodePool general"),
		"a type that a node has": unguessed,
		"a DaemonSet takes the room": karpenterCase{
			template: requires(kind, "In", "four"), more: []snapshot.Object{build.DaemonSet("agent", build.RequestCPU("2"))},
		}.gives(t, plan.Blocked, misfit("insufficient cpu")),
	})
}

func TestTheFamiliesOfANodePool(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	allows := func(label, values, instanceType string, pod build.PodOption) karpenterCase {
		template := fmt.Sprintf("requirements: [{key: karpenter.k8s.aws/instance-%s, operator: In, values: [%s]}]", label, values)
		return karpenterCase{template: template, pod: pod, old: func(node *corev1.Node) {
			node.Labels[corev1.LabelInstanceTypeStable] = instanceType
			node.Labels[corev1.LabelArchStable] = "amd64"
			node.Status.Allocatable[gpu] = resource.MustParse("1")
		}}
	}
	needsGPU := func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Requests[gpu] = resource.MustParse("1") }
	known := func(k karpenterCase) planCase {
		tc := k.gives(t, plan.Waits, awaitsKarpenter)
		tc.never = rules.NotModelled
		return tc
	}
	const guessed, misfit = "warning not-modelled: NodePool general", "blocker workload-outage: a new node of NodePool general: "
	onAMD := selecting(corev1.LabelArchStable, "amd64")
	runPlans(t, map[string]planCase{
		"none has a GPU":          allows("category", "c, m, r", "g5.xlarge", needsGPU).gives(t, plan.Blocked, misfit+"insufficient "+gpu),
		"its own has":             known(allows("category", "g", "g5.xlarge", needsGPU)),
		"another may have":        allows("family", "g6", "g5.xlarge", needsGPU).gives(t, plan.Waits, guessed),
		"the node is of one":      known(allows("category", "c, m, r", "m5.xlarge", nil)),
		"it is of another":        allows("category", "c", "r5.xlarge", nil).gives(t, plan.Waits, guessed),
		"any fits a small pod":    known(allows("category", "c", "r5.xlarge", build.RequestCPU("1"))),
		"all are Graviton":        allows("family", "m7g, c7gn", "m5.xlarge", onAMD).gives(t, plan.Blocked, misfit+"outside its node"),
		"one is not":              known(allows("family", "m7g, m5", "m5.xlarge", onAMD)),
		"far more CPUs":           known(allows("cpu", `"64"`, "m5.xlarge", nil)),
		"twice the node's memory": known(allows("memory", `"16384"`, "m5.xlarge", nil)),
	})
}
