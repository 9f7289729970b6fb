package plan

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/drainguard/drainguard/internal/plan/budget"
	"github.com/drainguard/drainguard/internal/plan/kyverno"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// maxExtraReplicas limits a surge. Beyond this, it is no longer a temporary replica or two.
const maxExtraReplicas = 20

// SurgeSize is how many replicas make a budget allow a disruption, or why the workload may not get them.
func (p *Planner) SurgeSize(b *budget.Budget, workload snapshot.Ref) (replicas int, err error) {
	w := snapshot.Lookup[snapshot.Workload](p.Snap, workload)
	if w == nil || !w.Surges {
		return 0, errors.New("only a Deployment with a RollingUpdate strategy and a maxSurge above 0 " +
			"is known to tolerate an extra replica")
	}
	for _, volume := range w.Template.Volumes {
		source := volume.PersistentVolumeClaim
		if source != nil && !p.mountsOnManyNodes(w.Namespace, source.ClaimName) {
			return 0, fmt.Errorf("claim %s cannot be mounted on two nodes", source.ClaimName)
		}
	}
	status := p.Budgets.Computed(b)
	for extra := 1; extra <= maxExtraReplicas && status.Failure == ""; extra++ {
		replicas = p.Snap.Replicas(w) + extra
		if status.Healthy+extra > budget.Desired(p.specAt(b, w, replicas), status.Expected+extra) {
			return replicas, nil
		}
	}
	return 0, errors.New("no number of extra replicas makes the PDB allow a disruption")
}

// specAt is a budget's spec once the workload has so many replicas. A synchronized policy may compute it from them.
func (p *Planner) specAt(b *budget.Budget, w *snapshot.Workload, replicas int) policyv1.PodDisruptionBudgetSpec {
	if g := p.OriginOf(b).Generator; g != nil && g.Synchronize {
		if pdb := p.generatedAt(g, w, replicas); pdb != nil && pdb.Name == b.Ref.Name {
			return pdb.Spec
		}
	}
	return b.PDB.Spec
}

func (p *Planner) generatedAt(g *kyverno.Generator, w *snapshot.Workload, replicas int) *policyv1.PodDisruptionBudget {
	surged := *w
	surged.Replicas = replicas
	// A policy that cannot be evaluated is reported under generator-unsafe.
	pdb, _ := g.Generate(p.Snap, kyverno.Update, &surged)
	return pdb
}

// Woken is a PDB that does not exist, and that a policy would generate in answer to a surge.
type Woken struct {
	PDB *policyv1.PodDisruptionBudget
	By  *kyverno.Generator
	// Stays is set if the policy wants the PDB at the present size too.
	Stays bool
}

// WokenBy lists the PDBs that would come to overlap a workload's own if it were scaled to so many replicas.
func (p *Planner) WokenBy(workload snapshot.Ref, replicas int) []Woken {
	w := snapshot.Lookup[snapshot.Workload](p.Snap, workload)
	var all []Woken
	for _, g := range p.Origins.Generators {
		pdb := p.generatedAt(g, w, replicas)
		if pdb == nil || g.SkipsCovered || p.actual.Budgets.Get(snapshot.BudgetRef(pdb)) != nil {
			continue
		}
		all = append(all, Woken{PDB: pdb, By: g, Stays: p.generatedAt(g, w, w.Replicas) != nil})
	}
	return all
}

func (p *Planner) mountsOnManyNodes(namespace, claimName string) bool {
	ref := snapshot.Ref{Kind: snapshot.KindClaim, Namespace: namespace, Name: claimName}
	claim := snapshot.Lookup[corev1.PersistentVolumeClaim](p.Snap, ref)
	if claim == nil {
		return false
	}
	modes := claim.Spec.AccessModes
	return slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)
}
