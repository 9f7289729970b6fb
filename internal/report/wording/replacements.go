package wording

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
)

var replacementManual = []Entry{
	{
		ID:      rules.Unschedulable,
		Summary: "The replacement cannot run",
		Why: "No node fits it, or its creation is refused. The drain may still finish, with the workload short. " +
			"Where an autoscaler can add a node that fits, the verdict is waits. Preemptions are reported here too.",
		Example: "A zonal disk whose zone has no other node.",
		Fix:     "Add a node that fits before the drain, or loosen the constraint that the report names.",
	},
	{
		ID:      rules.Refused,
		Summary: "The API server would refuse the new pod",
		Why: "A dry run of the replacement was refused, or a ReplicaSet of the workload already fails to create pods. " +
			"It is a warning, and what follows from it is a blocker: pdb-never-refills or workload-outage. " +
			"Nothing follows from a refusal that may depend on who asks. A note says when the dry run was not permitted.",
		Example: "A webhook with Ready pods and an expired certificate.",
		Fix:     "Mend what the server's message names before the drain.",
	},
	{
		ID:      rules.CannotStart,
		Summary: "The new pod would get a node, and never run there",
		Why: "A ConfigMap, Secret, ServiceAccount or RuntimeClass that it needs is gone, " +
			"or the node has another operating system, or lacks its CSI driver. " +
			"It is a warning, and what follows from it is a blocker: pdb-never-refills or workload-outage. " +
			"Nothing follows from another architecture, or from a wrong node beside one that suits. " +
			"Vault's pods may come back sealed, so for them the verdict is waits.",
		Example: "A ConfigMap that was deleted after the pods had started.",
		Fix:     "Restore the object, or give the workload a node selector for the nodes that can run it.",
	},
}

func writeReplacement(w *writer, fact finding.Fact) {
	switch f := fact.(type) {
	case rules.CannotRunAgain:
		w.say("Once evicted, %s cannot run again: ", w.pods())
		if f.Rejections != nil || f.Why == "" {
			w.ShortMessage = w.text("Once evicted, %s cannot run again.", w.pods())
		}
		writeNotRunning(w, f.NotRunning)
	case rules.NotAdmitted:
		if f.MayDependOnUser {
			w.say("Once evicted, %s may not be replaced: %s.", w.pods(), f.Why)
			w.note("that answer may depend on who asks, so the verdict does not count on it")
			w.now("Check that the policy admits this pod from its controller.")
			return
		}
		w.say("Once evicted, %s would not be replaced: %s.", w.pods(), f.Why)
		w.ShortMessage = w.text("Once evicted, %s would not be replaced.", w.pods())
		w.now("Clear that obstacle before the drain.")
	case rules.MayNotStart:
		w.say("The replacement of %s may not start where the scheduler puts it: %s.", w.pods(), f.Risk)
		w.forGood("Give it a node selector or an affinity for the nodes that can run it.")
	case rules.StartsSealed:
		w.say("Unless Vault unseals itself, the replacement of %s starts sealed, and is not Ready until someone unseals it.", w.pods())
		w.now("Have the unseal keys at hand, and run vault operator unseal in each new pod.")
		w.forGood("Configure auto-unseal.")
	case rules.NotChecked:
		what := "all that the new pods need exists"
		if w.Rule == rules.Refused {
			what = "the new pods would be admitted"
		}
		w.say("It was not checked whether %s: %s.", what, plaintext.List(f.Why))
	case rules.AsVictim:
		w.note("it is on no target, but the scheduler is likely to preempt it for %s", f.For)
		w.now("Add a node before the drain.")
	case rules.Preempted:
		w.say("To place %s, the scheduler is likely to preempt %s, whatever its PDB says.", f.For, w.pods())
		w.now("Add a node before the drain.")
	}
}

// writeNotRunning ends a message with why replacements do not turn Ready.
func writeNotRunning(w *writer, f *rules.NotRunning) {
	if f.Rejections == nil {
		w.say("%s.", cmp.Or(f.Why, "no node fits the replacement"))
		w.now("Clear that obstacle before the drain.")
		return
	}
	if w.nodes[f.Snap] == nil {
		w.nodes[f.Snap] = NodesOf(f.Snap)
	}
	var byNode, byPool []string
	for _, rejection := range f.Rejections {
		byNode = append(byNode, w.text("%s: %s", plaintext.List(rejection.Nodes), rejection.FilterResult))
		// That the targets are cordoned goes without saying.
		staying := slices.DeleteFunc(slices.Clone(rejection.Nodes), func(name string) bool { return f.IsTarget[name] })
		if len(staying) > 0 {
			byPool = append(byPool, w.text("%s: %s", w.nodes[f.Snap].Describe(staying), rejection.FilterResult))
		}
	}
	for _, refusal := range f.PoolRefusals {
		why := w.poolRefusal(refusal)
		byNode = append(byNode, why)
		byPool = append(byPool, why)
	}
	w.say("no node fits the replacement (%s).", strings.Join(byNode, "; "))
	w.NoRoom = cmp.Or(strings.Join(byPool, "; "), "every node is a target")
	switch {
	case f.Destroy:
		w.now("drainguard teardown suspends the PDBs, so that the pods can go with nowhere to run.")
	case slices.ContainsFunc(f.PoolRefusals, func(r sim.PoolRefusal) bool { return r.NotReady }):
		w.now("Run kubectl describe nodepool to see why it is not Ready, or add a node that fits, before the drain.")
	case len(f.PoolRefusals) > 0:
		w.now("Change the limits or the template of a NodePool, or add a node that fits, before the drain.")
	case f.NoNodeStays:
		w.now("Every node is a target. Create the new pool first, or use drainguard teardown if the cluster is being destroyed.")
	default:
		w.now("Add a node that fits, or create the new pool, before the drain.")
	}
	if f.Rejects(place.Spread) {
		w.forGood("Set nodeTaintsPolicy: Honor on the spread constraint, " +
			"so that a cordoned node stops counting as an empty domain. A new node helps only up to the skew.")
	}
}

func (w *writer) poolRefusal(refusal sim.PoolRefusal) string {
	switch {
	case refusal.NotReady:
		return w.text("NodePool %s is not Ready", refusal.Pool)
	case refusal.Limit != "":
		return w.text("NodePool %s is at its limit of %s", refusal.Pool, refusal.Limit)
	}
	return w.text("a new node of NodePool %s: %s", refusal.Pool, refusal.Misfit)
}
