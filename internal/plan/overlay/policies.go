package overlay

import (
	"maps"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/drainguard/drainguard/internal/ecosystem/kyverno"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// supersede takes a policy and its PDBs to be deleted if the change brings its correction, which has to have another name.
func (o *overlay) supersede(change *snapshot.Snapshot) {
	o.Superseded = map[snapshot.Ref]snapshot.Ref{}
	for _, g := range o.generators {
		corrected := g.Policy
		corrected.Name = g.CorrectedName()
		if change.PlaceOf(corrected).File != "" && change.PlaceOf(g.Policy).File == "" {
			o.Superseded[g.Policy] = corrected
			delete(o.objects, g.Policy)
			o.removeGenerated(g, func(*policyv1.PodDisruptionBudget) bool { return true })
		}
	}
}

// isReverted reports whether a policy that stays would undo an edit to an object.
func (o *overlay) isReverted(ref snapshot.Ref) bool {
	pdb := snapshot.Lookup[policyv1.PodDisruptionBudget](o.before, ref)
	if pdb == nil {
		return false
	}
	claim := kyverno.ClaimOn(o.before, o.generators, &pdb.ObjectMeta)
	return claim != nil && claim.Synchronized && o.objects[claim.Policy] != nil
}

func (o *overlay) removeGenerated(g *kyverno.Generator, goes func(*policyv1.PodDisruptionBudget) bool) {
	generators := []*kyverno.Generator{g}
	for _, pdb := range o.before.Budgets {
		ref := snapshot.BudgetRef(pdb)
		isShipped := o.objects[ref] != nil && o.objects[ref].Place.File != ""
		claim := kyverno.ClaimOn(o.before, generators, &pdb.ObjectMeta)
		if claim != nil && claim.Generator == g && !isShipped && goes(pdb) {
			delete(o.objects, ref)
		}
	}
}

// generate runs each policy on the workloads of the change, and a policy that has changed on all.
func (o *overlay) generate() {
	withoutPods := maps.Clone(o.objects)
	maps.DeleteFunc(withoutPods, func(ref snapshot.Ref, _ *snapshot.Stored) bool { return ref.Kind == snapshot.KindPod })
	s := (&overlay{before: o.before, objects: withoutPods}).snapshot()
	budgets := budget.NewIndex(s)
	for _, g := range kyverno.Generators(s) {
		var made []*policyv1.PodDisruptionBudget
		judged := map[*policyv1.PodDisruptionBudget]bool{}
		for _, w := range s.Workloads {
			if s.PlaceOf(w.Ref).File == "" && !o.Changed[w.Ref] && !o.Changed[g.Policy] {
				continue
			}
			pdb, own, err := o.generateFor(s, budgets, g, w)
			if err != nil {
				o.EvalErrs[rules.GeneratorKey{Policy: g.Policy, Rule: g.Rule}] = err
				continue
			}
			if isDue := o.Changed[w.Ref] || (o.Changed[g.Policy] && (g.Existing || len(own) > 0)); !isDue {
				if pdb != nil && o.objects[snapshot.BudgetRef(pdb)] == nil {
					o.Deferred = append(o.Deferred, pdb)
				}
				continue
			}
			if pdb != nil {
				made = append(made, pdb)
			}
			for _, b := range own {
				judged[b] = true
			}
		}
		o.removeGenerated(g, func(pdb *policyv1.PodDisruptionBudget) bool { return g.Synchronize && judged[pdb] })
		for _, pdb := range made {
			if ref := snapshot.BudgetRef(pdb); o.objects[ref] == nil {
				o.objects[ref] = &snapshot.Stored{Ref: ref, Value: pdb}
			}
		}
	}
}

// generateFor also returns the PDBs that the policy has made for the workload before.
func (o *overlay) generateFor(
	s *snapshot.Snapshot, budgets *budget.Index, g *kyverno.Generator, w *snapshot.Workload,
) (pdb *policyv1.PodDisruptionBudget, own []*policyv1.PodDisruptionBudget, err error) {
	isCovered := false
	for _, b := range budgets.Over(model.TemplateLabels(w)) {
		claim := kyverno.ClaimOn(s, []*kyverno.Generator{g}, &b.PDB.ObjectMeta)
		if claim == nil || claim.Generator != g {
			isCovered = true
		} else if kyverno.MadeFor(b.PDB, w) {
			own = append(own, b.PDB)
		}
	}
	if o.Changed[g.Policy] || snapshot.Lookup[snapshot.Workload](o.before, w.Ref) == nil {
		pdb, err = g.GenerateOnAny(s, w)
	} else if pdb, err = g.Generate(s, kyverno.Update, w); pdb == nil && !g.SkipsCovered {
		// A rule for creations only may well keep what it has made.
		own = nil
	}
	if g.SkipsCovered && isCovered {
		pdb = nil
	}
	return pdb, own, err
}
