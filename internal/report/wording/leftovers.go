package wording

import (
	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
)

var leftoverManual = []Entry{
	{
		ID:      rules.CloudOrphan,
		Summary: "The destroy would leave load balancers, disks or machines in the cloud",
		Why: "Controllers in the cluster delete these. " +
			"Once the cluster is gone nothing does, and they keep costing money or block the deletion of the network.",
		Example: "A Service of type LoadBalancer.",
		Fix:     "Pass --delete-load-balancers, --delete-volumes or --delete-node-claims to teardown.",
	},
	{
		ID:      rules.DeletionStuck,
		Summary: "A namespace or an object will not finish deleting",
		Why: "An object stays until a controller removes its finalizer, and a namespace until every API has answered that it is empty. " +
			"If that controller or API is gone, or goes with a target, the destroy waits for ever.",
		Example: "The pods of metrics-server are gone, and its APIService is still registered.",
		Fix: "Bring the controller or the API back, and delete the objects before it. " +
			"Removing a finalizer by hand may leak what it guards.",
	},
}

func writeLeftover(w *writer, fact finding.Fact) {
	switch f := fact.(type) {
	case rules.LeftInCloud:
		writeLeftInCloud(w, f)
	case rules.Unfenced:
		w.say("There can be no fence against new %s, since %s.", plaintext.List(f.Nouns()), f.Why)
		if f.LoadBalancers || f.Volumes || f.NodeClaims {
			w.say(" If one is made again, the teardown fails.")
			w.now("Suspend your GitOps tools, and scale StatefulSets to zero, first.")
		}
		if f.Launches {
			w.now("Set the limits of Karpenter's NodePools to zero first.")
		}
	case rules.WillNotDelete:
		w.say("%s.", capitalize(f.Why))
		if len(w.Objects) > 1 {
			w.note("the same goes for %d more", len(w.Objects)-1)
		}
		w.now("Bring that controller or API back. If it is gone for good, delete what refers to it.")
	case rules.FinalizersUnseen:
		w.say("Could not list %s, so finalizers there go unseen.", plaintext.List(f.Kinds))
	}
}

func writeLeftInCloud(w *writer, f rules.LeftInCloud) {
	w.say("%s may outlive the cluster: %s.", plaintext.Plural(len(f.Paths), f.Category.Noun()), plaintext.List(f.Paths))
	switch release := f.Category.Option(); f.Category {
	case leftover.LoadBalancer:
		w.now("teardown %s deletes them while their controller still runs.", release)
	case leftover.Disk:
		w.now("teardown %s deletes their claims, and their data, while the CSI controller still runs.", release)
	case leftover.Machine:
		w.now("teardown %s deletes them while Karpenter still runs.", release)
	case leftover.RetainedDisk:
		w.now("Delete them in the cloud, once their data is no longer wanted.")
	default:
		w.now("If they are to go, delete their objects before the teardown. They may be databases.")
	}
}
