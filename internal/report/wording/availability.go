package wording

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
)

var availabilityManual = []Entry{
	{
		ID:      rules.Outage,
		Summary: "A workload would be left with no Ready pod",
		Why: "Every Ready pod of the workload has to leave, and no replacement can run, so it goes down and stays down. " +
			"No fix is made that leads to this. A victim of preemption counts, but pods of negative priority are placeholders, " +
			"and do not. It is a warning under a partial teardown, for a lone replica that waits for a node which is --returning, " +
			"and when it turns on which node the scheduler picks. It is not checked when the whole cluster goes.",
		Example: "A one-replica Redis whose disk is in a zone with no other node.",
		Fix: "Add a node that fits before the drain. If the node will come back, pass --returning. " +
			"If the outage is intended, pass --allow workload-outage.",
	},
	{
		ID:      rules.Degraded,
		Summary: "A workload would fall below its floor",
		Why: "A floor is the fewest Ready pods that a drain leaves: what a PDB demands, a majority of a StatefulSet of three or more, " +
			"or what a Deployment's own rollout keeps. It is a blocker if the workload stays below that, " +
			"because its replacements cannot run. It is a warning if the workload only dips and comes back.",
		Example: "Two of three Kafka brokers have disks in a zone with no other node.",
		Fix: "Add nodes that fit before the drain, or drain fewer at a time. If the workload may stay short, " +
			"pass --allow workload-degraded. An exception for workload-outage covers it too.",
	},
	{
		ID:      rules.ControlPlaneDegraded,
		Summary: "A roll would take out a node of the control plane while another is down",
		Why:     "etcd needs a majority of its members. With one of three down, the reboot of a second stops the API server.",
		Example: "A roll of three control-plane nodes, of which one is unreachable.",
		Fix:     "Bring the node back, roll it by itself first, or remove it from the cluster.",
	},
	{
		ID:      rules.Restarts,
		Summary: "A workload has no Ready pod for a while",
		Why: "Its last Ready pod stops before a replacement is Ready, and it then comes back. " +
			"The headline counts such workloads, and the table under it names them.",
		Example: "A StatefulSet of one, or a Deployment whose disk fits one node at a time.",
		Fix:     "Run a second replica, or drain when the workload may be down.",
	},
	{
		ID:      rules.TrafficDropped,
		Summary: "A load balancer sends traffic only to pods on the same node",
		Why: "With externalTrafficPolicy: Local, a node without a Ready pod drops what it is sent. " +
			"The load balancer goes on sending until its health check has failed, and a cordon does not stop that.",
		Example: "An ingress controller behind a Service of type LoadBalancer.",
		Fix: "Label the targets node.kubernetes.io/exclude-from-external-load-balancers before the drain, " +
			"or give the pods a preStop delay that outlasts the health check.",
	},
	{
		ID:      rules.CannotSurge,
		Summary: "The new pods cannot start first",
		Why: "This workload's pods are evicted before their replacements start. It may not run an extra pod, there is no room " +
			"or quota for one, a selector needs the label that a handover removes, or you may not patch its pods. " +
			"It is a warning if --surge-first was asked for, and otherwise a note on a Deployment whose only Ready pod moves.",
		Example: "A StatefulSet, or a Deployment with the Recreate strategy.",
		Fix:     "Remove the cause that the message names, or accept that the workload is a pod short while it moves.",
	},
	{
		ID:      rules.Colocated,
		Summary: "Every Ready replica is on one node, or on the targets",
		Why: "Losing that node, or a drain that does not wait for replacements, takes the whole workload down. " +
			"drainguard keeps to its floor wherever a replacement can run.",
		Example: "All three replicas of Kyverno's admission controller on one node.",
		Fix:     "Spread the replicas: required anti-affinity by host, preferred by zone. Give the workload a PDB.",
	},
	{
		ID:      rules.AntiAffinity,
		Summary: "A required term needs more zones or hosts than exist",
		Why:     "Required anti-affinity allows one replica a domain. The others stay Pending, and use up the budget.",
		Example: "Three replicas with required zone anti-affinity in a one-zone cluster.",
		Fix:     "Make it required by host and preferred by zone.",
	},
	{
		ID:      rules.NoProbe,
		Summary: "A workload behind a Service has no readiness probe",
		Why: "Its pods are Ready as soon as their containers start, so a PDB and a drain both go on before the new pod can serve. " +
			"A startup probe, a readiness gate or a Deployment's minReadySeconds counts as one. " +
			"It is a warning in an audit, and a note in a plan.",
		Example: "A Java service that needs a minute before it answers.",
		Fix:     "Give its main container a readinessProbe.",
	},
}

func writeAvailability(w *writer, fact finding.Fact) {
	switch f := fact.(type) {
	case rules.StaysDown:
		writeStaysDown(w, f)
	case rules.StaysShort:
		w.say("It stays %s short when the nodes are back, and the roll waits until it is whole: ", plaintext.Plural(f.Lacks, "pod"))
		writeNotRunning(w, f.NotRunning)
		w.adviseException("If the roll may go on without them, pass %s.")
	case rules.ControlPlaneDown:
		w.say("It is not Ready, so etcd may lose its majority when another node of the control plane goes out.")
		w.now("Bring it back, roll it by itself first, or remove it from the cluster.")
	case rules.Unprobed:
		w.say("It is behind %s and has no readiness probe, so a drain takes a new pod for Ready before it can serve.", f.Service)
		w.forGood("Give its main container a readinessProbe.")
	case rules.Displaced:
		writeDisplaced(w, f)
	case rules.Dip:
		writeDip(w, f)
	case rules.NodeReturns:
		// What was advised is for a node that goes for good.
		w.Immediate = nil
		const premise = "Unless the node comes back: "
		w.Message = premise + w.Message
		if w.ShortMessage != "" {
			w.ShortMessage = premise + w.ShortMessage
		}
		w.note("it is no blocker, and lasts until the node is back and uncordoned")
	case rules.LastWorkingPod:
		w.say("Pod %s is its only Ready pod, and a replacement is likely to fail as the newer %s does.",
			w.Pods[0].Name, listUnready([]*snapshot.Pod{f.Failing}))
		w.now("Get pod %s Ready first.", f.Failing.Name)
		adviseAcceptingOutage(w)
	case rules.NodeLocalBalancer:
		nodes := model.NodesOf(w.Pods)
		w.say("%s has externalTrafficPolicy: Local. Its load balancer goes on sending to %s "+
			"after the pods there have stopped, and those requests fail until its health check notices.", f.Service, plaintext.List(nodes))
		w.runNow("Take the nodes out of the load balancer, and give it time to follow:",
			slices.Concat([]string{"kubectl", "label", "node"}, nodes, []string{corev1.LabelNodeExcludeBalancers + "=true"})...)
		w.forGood("Give the pods a preStop delay that outlasts the health check.")
	case rules.EvictedFirst:
		if f.Asked {
			w.say("Its pods are evicted before their replacements start, since %v.", f.Why)
		} else {
			w.say("Its only Ready pod stops before the replacement starts, since %v.", f.Why)
		}
	case rules.Together:
		writeTogether(w, f)
	case rules.TooFewDomains:
		w.say("Required anti-affinity allows one replica for each %s. It wants %d and the cluster offers %d, so the rest stay Pending.",
			f.TopologyKey, f.Replicas, f.Domains)
		if f.TopologyKey == corev1.LabelHostname {
			w.forGood("Add nodes, run fewer replicas, or make the term preferred.")
		} else {
			w.forGood("Make it required by host (%s) and preferred by zone (%s).", corev1.LabelHostname, corev1.LabelTopologyZone)
		}
	}
}

func writeStaysDown(w *writer, f rules.StaysDown) {
	if f.Left > 0 {
		w.say("Without %s it stays at %d Ready, below its floor of %d: ", w.pods(), f.Left, f.Floor)
	} else {
		w.say("Without %s it has no Ready pod, and stays down: ", w.pods())
	}
	writeNotRunning(w, f.NotRunning)
	switch {
	case !w.Blocks():
	case f.Left > 0:
		w.adviseException("If it may stay below its floor, pass %s.")
	case f.AwaitsItsNode && !f.Destroy:
		adviseReturning(w)
		adviseAcceptingOutage(w)
	default:
		adviseAcceptingOutage(w)
	}
}

func writeDisplaced(w *writer, f rules.Displaced) {
	w.say("It has %s, and no node takes Pending %s but a target that is already cordoned.",
		plaintext.Plural(f.Ready, "Ready pod"), w.pods())
	w.now("Add a node that fits, or uncordon the target.")
	adviseAcceptingOutage(w)
}

// dipCauses has the words for a table's narrow column, and those for a sentence.
var dipCauses = map[rules.DipCause][2]string{
	rules.OnlyReplica:   {"one pod", "it has only one replica"},
	rules.NoSpare:       {"no spare pod", "it has no Ready pod to spare"},
	rules.NeedsItsPlace: {"old pods go first", "its new pods need the disk, the room or the quota of the old ones"},
	rules.IsPreempted:   {"preempted", "a pod that moves preempts it"},
}

func writeDip(w *writer, f rules.Dip) {
	if why := dipCauses[f.Cause][1]; f.Lowest == 0 {
		w.say("It has no Ready pod until a replacement is Ready, since %s.", why)
	} else {
		w.say("It falls to %d Ready for a while, below its floor of %d, since %s.", f.Lowest, f.Floor, why)
	}
}

func adviseReturning(w *writer) {
	if w.Blocks() {
		w.now("If the node will come back, as after a reboot, %s.", w.howToSayReturning())
	}
}

func (w *writer) howToSayReturning() string {
	if w.OfRoll {
		return "pass " + w.Option(option.Expect, "reboot")
	}
	return w.text("plan and drain take %s", option.Returning)
}

func adviseAcceptingOutage(w *writer) {
	if w.Blocks() {
		w.adviseException("If it may be down, pass %s.")
	}
}

func writeTogether(w *writer, f rules.Together) {
	if len(f.Nodes) == 1 {
		w.say("All %d Ready replicas are on node %s, and would go down with it.", f.Ready, f.Nodes[0])
		w.forGood("Spread them: required anti-affinity by host, preferred by zone.")
	} else {
		w.say("All %d Ready replicas are on the targets.", f.Ready)
	}
	if f.HasPDB {
		if len(f.Nodes) > 1 {
			w.say(" Their PDB paces the move.")
		}
		return
	}
	w.say(" No PDB selects them: drainguard paces their move, but other tools do not")
	if f.Service.Name != "" {
		w.say(", and %s would lose every endpoint", f.Service)
	}
	w.say(".")
	if f.UnusedPDB.Name != "" {
		w.say(" %s selects no pod, and may have been meant for them.", f.UnusedPDB)
	}
	w.forGood("Give the workload a PDB with maxUnavailable: 1.")
}

// WhyItDips is short enough for a table.
func WhyItDips(dip rules.Dip) string { return dipCauses[dip.Cause][0] }
