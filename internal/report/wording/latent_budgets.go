package wording

import (
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
)

var latentBudgetManual = []Entry{
	{
		ID:      rules.StatusStale,
		Summary: "A PDB's stored status disagrees with its pods",
		Why: "The eviction API trusts the stored status. " +
			"The plan is recomputed from the pods, and a drain keeps to the stricter of the two.",
		Example: "Overlapping PDBs, of which the controller refreshes only one for each pod event.",
		Fix: "Any write to the PDB makes the controller recompute it. " +
			"If that does not help, check kube-controller-manager.",
	},
	{
		ID:      rules.Unused,
		Summary: "A change brings a PDB that selects nothing",
		Why:     "It guards no pod, so a drain may take all of the workload that it was meant for. Only audit --change reports it.",
		Example: "A selector with app: web, where the pods have app.kubernetes.io/name: web.",
		Fix:     "Give it the selector and the namespace of its workload.",
	},
}

func writeLatentBudget(w *writer, fact finding.Fact) {
	switch f := fact.(type) {
	case rules.SelectsNothing:
		if f.NeverAllows {
			w.say("It selects no workload in the files, and with %s would allow no eviction at any size.", f.Rule)
		} else {
			w.say("It selects no workload in the files, so its budget was not checked.")
		}
	case rules.GuardsNothing:
		w.say("It selects no pod in the cluster, and no workload there or in the change.")
		w.forGood("Give it the selector and the namespace of its workload.")
	case rules.SelectsCronJob:
		w.say("PDB %s also selects the pods of CronJob %s, and will allow nothing while one exists.", w.Budgets[0].Object.Name, f.CronJob)
		w.forGood("Narrow its selector, or use an integer minAvailable.")
	case rules.Stale:
		pdb := w.Budgets[0].Object
		if f.CountedOut != "" {
			w.say("PDB %s %s, although a pod of that name is Ready again. A drain waits for that.", pdb.Name, f.CountedOut)
			return
		}
		w.say("PDB %s disagrees with its pods: %s. The plan goes by the pods.", pdb.Name, f.Difference)
		w.runForGood("If it lasts, any write makes the controller recompute it:",
			"kubectl", "annotate", "pdb", pdb.Name, "--namespace="+pdb.Namespace, "recompute=please")
	case rules.ClosesAtMinReplicas:
		pdb := w.Budgets[0]
		w.say("PDB %s allows a disruption today, but %s may scale down to %d, where %s allows nothing.",
			pdb.Object.Name, f.HPA.Title(), f.HPA.Min, pdb.Rule)
		w.forGood("Raise %s to %d, or use maxUnavailable: 1.", f.HPA.Floor(), f.Enough)
	case rules.OnlyStopsUpgrade:
		w.note("it does not stop this drain, but AKS may refuse to start an upgrade because of it")
	case rules.ClosedElsewhere:
		var paths []string
		for _, pdb := range w.Objects {
			paths = append(paths, pdb.Path())
		}
		w.say("No eviction is allowed by %s. ", plaintext.List(paths))
		if f.Asked {
			w.say("AKS may refuse to start an upgrade because of that.")
		} else {
			w.say("That does not stop this drain, but AKS's own check looks at every PDB and may refuse an upgrade; %s covers them too.",
				option.AllPDBs)
		}
		w.runForGood("See them all:", "drainguard", "audit")
	}
}
