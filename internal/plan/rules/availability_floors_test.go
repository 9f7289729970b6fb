package rules_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func returning(o *model.Options) { o.Returning = true }

// preempting has web push cache, of this priority, off the only other node.
func preempting(priority int32) scenario {
	ranked := func(priority int32) build.PodOption {
		return all(build.RequestCPU("3"), func(pod *corev1.Pod) { pod.Spec.Priority = &priority })
	}
	nodes := clusterOf(nodeWithCPU("old", "4"), nodeWithCPU("new", "4"))
	return web(ranked(10), "old").and(workload("cache", ranked(priority), "new")).and(nodes).drain()
}

// displacedFrom has a Pending pod that only node old would take.
func displacedFrom(cordoned bool) cluster {
	old := build.Node("old")
	old.Spec.Unschedulable = cordoned
	unschedulable := func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
		}
	}
	return web(onlyOnOld, "").lastPod(build.Pending, unschedulable).with(old, build.Node("new"))
}

// members is a StatefulSet with a Ready pod on each of these nodes.
func members(template build.PodOption, nodes ...string) cluster {
	set := build.StatefulSet("web", int32(len(nodes)), template)
	c := clusterOf(set)
	for i, node := range nodes {
		c = c.with(build.PodOf(set, fmt.Sprint("web-", i), node))
	}
	return c
}

var membersRef = ref(snapshot.KindStatefulSet, "web")

func degradedCases() map[string]ruleCase {
	left := func(ready, floor int) func(finding.Fact) bool {
		return where(func(f rules.StaysDown) bool { return f.Left == ready && f.Floor == floor })
	}
	twoOfFour := web(onlyOnOld, "old", "old", "new", "new")
	return map[string]ruleCase{
		"a majority is lost for good": {
			given: members(onlyOnOld, "old", "old", "new").drain(), severity: finding.Blocker, subject: membersRef, fact: left(1, 2),
		},
		"a majority stays": nearMiss(members(onlyOnOld, "old", "new", "new").drain()),
		"the nodes will come back": {
			given: members(onlyOnOld, "old", "old", "new").drain(returning), severity: finding.Blocker,
			subject: membersRef, fact: left(1, 2),
		},
		"below what its rollout keeps": {given: twoOfFour.drain(), severity: finding.Blocker, subject: webRef, fact: left(2, 3)},
		"one pod may always go":        nearMiss(web(onlyOnOld, "old", "new", "new").drain()),
		"its PDB asks for less":        nearMiss(twoOfFour.with(build.MaxUnavailable("web", "2")).drain()),
		"its PDB stops the drain":      nearMiss(twoOfFour.with(build.MaxUnavailable("web", "1")).drain(), rules.NeverRefills),
		"a teardown has no floors":     nearMiss(twoOfFour.drain(inMode(mode.PartialTeardown))),
		"an outage is allowed": {
			given: twoOfFour.drain(allow(rules.Outage)), severity: finding.Warning, subject: webRef, fact: left(2, 3),
			flags: flags{accepted: true},
		},
		"a majority is lost for a while": {
			given: members(plain, "old", "new", "new").lastPod(build.Unready).drain(), severity: finding.Warning, subject: membersRef,
			fact: is(rules.Dip{Cause: rules.NoSpare, Lowest: 1, Floor: 2}),
		},
		"members move in turn": nearMiss(members(plain, "old", "old", "new").with(build.MaxUnavailable("web", "2")).drain()),
	}
}

func restartCases() map[string]ruleCase {
	handedOver := func(o *model.Options) { o.Handovers = map[snapshot.Ref]int{webRef: 1} }
	return map[string]ruleCase{
		"a StatefulSet of one": {
			given: members(plain, "old").drain(), severity: finding.Warning, subject: membersRef,
			fact: is(rules.Dip{Cause: rules.OnlyReplica}),
		},
		"of two":                        nearMiss(members(plain, "old", "old").drain()),
		"a lone replica is handed over": nearMiss(web(plain, "old").drain(handedOver)),
		"it does not come back":         nearMiss(members(onlyOnOld, "old").drain(), rules.Outage),
	}
}

func controlPlaneCases() table {
	rolling := func(other corev1.ConditionStatus, role string) scenario {
		old, peer := build.Node("old"), build.Node("peer")
		old.Labels[role] = ""
		peer.Labels["node-role.kubernetes.io/control-plane"] = ""
		peer.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: other}}
		return clusterOf(old, peer).drain(func(o *model.Options) { o.InRoll = true })
	}
	return table{rules.ControlPlaneDegraded: {
		"its peer is unreachable": {
			given:    rolling(corev1.ConditionUnknown, "node-role.kubernetes.io/etcd"),
			severity: finding.Blocker, subject: snapshot.NodeRef("peer"), fact: is(rules.ControlPlaneDown{}),
		},
		"its peer is Ready": nearMiss(rolling(corev1.ConditionTrue, "node-role.kubernetes.io/etcd")),
		"it is a worker":    nearMiss(rolling(corev1.ConditionUnknown, "worker")),
	}}
}
