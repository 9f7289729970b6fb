package wording

import (
	"time"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

var podManual = []Entry{
	{
		ID:      rules.Unmanaged,
		Summary: "No controller would replace the pod",
		Why: "A pod without a controller, or whose DaemonSet is gone, is lost when it is evicted. " +
			"As with kubectl, that needs --force.",
		Example: "A pod left from kubectl run.",
		Fix:     "Run it under a Deployment or a Job, or delete it.",
	},
	{
		ID:      rules.LocalStorage,
		Summary: "The pod keeps data in an emptyDir",
		Why: "That data goes with the pod. As with kubectl, that needs --delete-emptydir-data. " +
			"A volume in memory does not, nor one that cluster-autoscaler's safe-to-evict annotations call disposable.",
		Example: "A cache volume.",
		Fix:     "Pass the flag if the data is disposable; otherwise move it to a persistent volume.",
	},
	{
		ID:      rules.DoNotDisrupt,
		Summary: "An annotation or label says to leave the pod, or to wait for it",
		Why: "With Karpenter's do-not-disrupt, for as long as it says, or cluster-autoscaler's safe-to-evict=false or on-completion, " +
			"a pod that ends by itself is waited for, and any other is a blocker. " +
			"Cluster API's drain=wait-completed is waited for, as is a pod whose namespace is being deleted, " +
			"and drain=skip is left on the node. So is drainguard's own pod. " +
			"The MachineDrainRules of --drain-rules count as that label does.",
		Example: "A long-running Deployment annotated karpenter.sh/do-not-disrupt.",
		Fix:     "Remove the annotation or label, or pass --allow pod-do-not-disrupt to evict such pods.",
	},
	{
		ID:      rules.JobInterrupted,
		Summary: "A pod that runs once would lose its work",
		Why: "An eviction stops it midway, and counts as a failure of its Job. " +
			"If the Job would fail for good, or a PDB forbids the eviction, the drain waits for the pod to finish. " +
			"So it does for the head of a running RayJob, which is a blocker if it would outlast the job.",
		Example: "A migration Job with backoffLimit: 0, or a Spark driver under minAvailable: 1.",
		Fix: "Give the Job a podFailurePolicy that ignores the condition DisruptionTarget. " +
			"To evict such pods and not wait, pass --allow job-interrupted.",
	},
	{
		ID:      rules.DrainOrder,
		Summary: "The order of the MachineDrainRules cannot be kept",
		Why:     "With --drain-rules, pods leave from the lowest order to the highest. The drain would hang if one waits for a later one.",
		Example: "A PDB over two workloads, where the unready pod that uses it up has the higher order.",
		Fix:     "Give pods that depend on each other the same order.",
	},
	{
		ID:      rules.StuckStopping,
		Summary: "A pod is overdue to stop",
		Why: "The pod's grace period is over and a finalizer still blocks its removal, " +
			"or its kubelet is five minutes late, so the node never looks empty. drainguard never strips finalizers.",
		Example: "A debug copy of a pod that kept a finalizer of its original.",
		Fix:     "Repair the controller that owns the finalizer, or remove the finalizer by hand.",
	},
	{
		ID:      rules.SlowStop,
		Summary: "The grace period exceeds the timeout",
		Why: "The pod may use all of its grace period, and then the run times out. " +
			"It may also stop sooner, so this is a warning. Grace is never shortened unless you ask.",
		Example: "terminationGracePeriodSeconds: 86400 against a 30-minute timeout.",
		Fix:     "Raise --timeout, or set --grace-period.",
	},
	{
		ID:      rules.Unreachable,
		Summary: "No kubelet will confirm that pods stopped",
		Why: "Pods on an unreachable node stay Terminating, and a StatefulSet does not replace them. " +
			"A drain waits a bounded time, then lists them as not confirmed stopped. Nothing is force-deleted.",
		Example: "A node whose Ready condition is Unknown.",
		Fix:     "Power the machine off, then delete its Node.",
	},
	{
		ID:      rules.TimeoutTooShort,
		Summary: "The drain would take longer than its timeout",
		Why: "At the timeout a drain stops and lifts its cordons, with the work half done. " +
			"It is a blocker when the pauses of --soak alone take that long, and a warning when the estimate does. " +
			"In a roll, the same goes for the slowest batch and --node-timeout. That blocks if --balancer-wait alone is too long.",
		Example: "--soak 20m over three nodes, with the default timeout of 30 minutes.",
		Fix:     "Raise --timeout, shorten --soak, or raise --max-parallel-nodes. For a batch of a roll, raise --node-timeout.",
	},
}

func writePod(w *writer, fact finding.Fact) {
	switch f := fact.(type) {
	case rules.Filtered:
		if f.Rule == rules.JobInterrupted {
			writeInterruptedJob(w, f)
		} else {
			writeFiltered(w, f)
		}
	case rules.EvictsAnyway:
		w.offer("evicts such pods all the same.")
	case rules.NoPodSelected:
		w.say("%s matches no pod to evict, so every pod stays on the targets.", option.PodSelector)
	case rules.OrderImpossible:
		w.say("The order of the MachineDrainRules cannot be kept: a pod can only leave after one of a higher order has.")
		w.forGood("Give the pods that depend on each other the same order.")
	case rules.DropsOrder:
		w.offer("drains without that order.")
	case rules.Overdue:
		writeOverdue(w, f, w.Pods[0])
	case rules.LongGrace:
		w.say("%s may take %s to stop, and the timeout is %s.", capitalize(w.pods()), f.Grace, f.Timeout)
		w.now("Raise %s, or cut the grace short with %s.", option.Timeout, option.GracePeriod)
	case rules.NoKubelet:
		w.say("Node %s is unreachable, so no kubelet will confirm that its pods stopped. "+
			"The drain waits a bounded time and lists them as not confirmed stopped.", w.Subject.Name)
		w.now("Power the machine off before you delete its Node: a StatefulSet's pod may still be running there.")
	case rules.TakesTooLong:
		if f.Pauses > 0 {
			w.say("%s makes %s of %s, and the timeout is %s, so the drain cannot finish.",
				option.Soak, plaintext.Plural(f.Pauses, "pause"), f.Soak, f.Timeout)
		} else {
			w.say("The drain should take about %s, and the timeout is %s.", f.Likely.Round(time.Second), f.Timeout)
		}
	case rules.BatchTakesTooLong:
		writeSlowBatch(w, f)
	case rules.GivesTime:
		w.offer("gives it the time.")
	}
}

func writeSlowBatch(w *writer, f rules.BatchTakesTooLong) {
	nodes := plaintext.Named("node", f.Nodes)
	if f.BalancerWait >= f.NodeTimeout {
		w.say("The load balancers get %s to drop %s (%s), and %s is %s, so the roll cannot finish.",
			f.BalancerWait, nodes, option.BalancerWait, option.NodeTimeout, f.NodeTimeout)
		return
	}
	w.say("The drain of %s should take about %s", nodes, f.Drain.Likely.Round(time.Second))
	if f.Drain.SetBy.Name != "" {
		w.say(", set by %s", f.Drain.SetBy)
	}
	if f.BalancerWait > 0 {
		w.say(", and the load balancers then get %s", f.BalancerWait)
	}
	w.say(". %s is %s, so the roll is likely to stop before the command runs there.", option.NodeTimeout, f.NodeTimeout)
}

// evictionConsequences say what happens to a pod that is evicted in spite of a rule.
var evictionConsequences = map[finding.RuleID]string{
	rules.Unmanaged:    "nothing brings it back",
	rules.LocalStorage: "that data is lost",
	rules.DoNotDisrupt: "that request is overridden",
}

func writeFiltered(w *writer, f rules.Filtered) {
	w.say("%s: %s.", capitalize(w.pods()), f.Why)
	switch f.Handling {
	case order.Keep:
		w.say(" It stays on the node.")
	case order.Await:
		w.say(" The drain waits for it to finish.")
	case order.Refuse:
		w.say(" If it is evicted, %s.", evictionConsequences[f.Rule])
		if f.Rule == rules.DoNotDisrupt {
			w.Brief = f.Why + "."
		}
	default:
		w.say(" It is evicted, and %s.", evictionConsequences[f.Rule])
	}
}

func writeInterruptedJob(w *writer, f rules.Filtered) {
	switch {
	case f.Handling == order.Await:
		w.say("The drain waits for %s to finish, as %s.", w.pods(), f.Why)
		timeout := option.Timeout
		if w.OfRoll {
			timeout = option.NodeTimeout
		}
		w.now("Give it the time with %s, or accept the loss of its work with %s.", timeout, finding.Allowing(f.Rule))
	case f.Handling == order.Refuse:
		w.say("The work of %s is lost on eviction, and %s.", w.pods(), f.Why)
		w.now("Drain once the job has ended.")
		if owner := w.Pods[0].Owner; owner != nil && owner.Kind == "RayCluster" {
			w.forGood("Set shutdownAfterJobFinishes, so that a drain can wait for the pod to go.")
		}
	case f.Why != "":
		w.say("The work of %s is lost on eviction, and %s.", w.pods(), f.Why)
	default:
		w.say("The work of %s is lost on eviction.", w.pods())
	}
	if f.Why != "" && w.Pods[0].Owner.Is(snapshot.KindJob) {
		w.forGood("If it can start again, give the Job a podFailurePolicy that ignores DisruptionTarget.")
	}
}

func writeOverdue(w *writer, f rules.Overdue, pod *snapshot.Pod) {
	w.say("Pod %s is %s past its grace period, ", pod.Name, f.Late)
	if len(pod.Finalizers) > 0 {
		w.say("blocked by finalizer %s.", plaintext.List(pod.Finalizers))
		w.runNow("If its controller will not come back, remove the finalizers:",
			"kubectl", "patch", "pod", pod.Name, "--namespace="+pod.Namespace, "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
	} else {
		w.say("and its kubelet has not removed it.")
		w.now("Look on %s for a container or a mount that does not stop.", pod.Node)
	}
	w.now("Or %s leaves it behind.", option.SkipDeletedAfter)
}
