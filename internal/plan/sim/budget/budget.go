// Package budget computes a PDB's status as the disruption controller does, and
// answers evictions as the eviction handler does. In kubernetes/kubernetes, those
// are pkg/controller/disruption/disruption.go and pkg/registry/core/pod/storage/eviction.go.
package budget

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Budget is a PDB with its selector parsed.
type Budget struct {
	Ref      snapshot.Ref
	PDB      *policyv1.PodDisruptionBudget
	Selector labels.Selector
}

// New parses a PDB.
func New(pdb *policyv1.PodDisruptionBudget) *Budget {
	return &Budget{Ref: snapshot.BudgetRef(pdb), PDB: pdb, Selector: snapshot.Selector(pdb.Spec.Selector)}
}

// Rule spells the budget as its manifest does.
func (b *Budget) Rule() string {
	switch spec := b.PDB.Spec; {
	case spec.MaxUnavailable != nil:
		return "maxUnavailable " + spec.MaxUnavailable.String()
	case spec.MinAvailable != nil:
		return "minAvailable " + spec.MinAvailable.String()
	}
	return "no budget set"
}

// CatchAll reports whether the selector is present but empty, which selects every pod.
func (b *Budget) CatchAll() bool {
	s := b.PDB.Spec.Selector
	return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) == 0
}

// Answer is what the eviction API says to one request.
type Answer string

// The answers.
const (
	Allowed         Answer = "allowed"
	OverBudget      Answer = "over-budget"
	MultipleBudgets Answer = "multiple-budgets"
)

// Exempt reports whether the handler deletes a pod without checking any PDB.
func Exempt(pod *snapshot.Pod) bool { return !pod.Active() || pod.Phase == corev1.PodPending }

// Index finds the budgets that select a pod, and caches their computed status.
type Index struct {
	All       []*Budget
	snap      *snapshot.Snapshot
	byRef     map[snapshot.Ref]*Budget
	selectors snapshot.Selectors[*Budget]
	over      map[*snapshot.LabelSet][]*Budget
	computed  map[*Budget]Status
}

// Later is the index of a snapshot that has the same PDBs, and other pods.
func (ix *Index) Later(s *snapshot.Snapshot) *Index {
	later := *ix
	later.snap = s
	later.over = map[*snapshot.LabelSet][]*Budget{}
	later.computed = map[*Budget]Status{}
	return &later
}

// NewIndex indexes a snapshot's PDBs.
func NewIndex(s *snapshot.Snapshot) *Index {
	ix := &Index{
		snap:     s,
		byRef:    map[snapshot.Ref]*Budget{},
		over:     map[*snapshot.LabelSet][]*Budget{},
		computed: map[*Budget]Status{},
	}
	// In these releases, the eviction handler treats an empty selector as matching nothing.
	skipsEmpty := s.OlderThan("1.27.7") || (s.OlderThan("1.28.3") && !s.OlderThan("1.28.0"))
	for _, pdb := range s.Budgets {
		b := New(pdb)
		ix.All = append(ix.All, b)
		ix.byRef[b.Ref] = b
		if !skipsEmpty || !b.CatchAll() {
			ix.selectors.Add(pdb.Namespace, b.Selector, b)
		}
	}
	return ix
}

// Get returns the budget named, or nil.
func (ix *Index) Get(ref snapshot.Ref) *Budget { return ix.byRef[ref] }

// Over lists the budgets that the eviction handler finds for these pods.
func (ix *Index) Over(labelSet *snapshot.LabelSet) []*Budget {
	budgets, known := ix.over[labelSet]
	if !known {
		budgets = ix.selectors.Matching(labelSet)
		ix.over[labelSet] = budgets
	}
	return budgets
}

// Pods lists the pods that a budget selects.
func (ix *Index) Pods(b *Budget) []*snapshot.Pod { return ix.snap.Select(b.Ref.Namespace, b.Selector) }

// Computed is the status that the controller would write for the snapshot's pods.
func (ix *Index) Computed(b *Budget) Status {
	status, known := ix.computed[b]
	if !known {
		status = Compute(ix.snap, b, ix.Pods(b))
		ix.computed[b] = status
	}
	return status
}

// Stored is the status that the controller last wrote. The result is false
// if there is none, as in a manifest.
func (b *Budget) Stored() (Status, bool) {
	s := b.PDB.Status
	status := Status{
		Expected: int(s.ExpectedPods),
		Desired:  int(s.DesiredHealthy),
		Healthy:  int(s.CurrentHealthy),
		Allowed:  int(s.DisruptionsAllowed),
		Stale:    s.ObservedGeneration < b.PDB.Generation,
	}
	condition := meta.FindStatusCondition(s.Conditions, policyv1.DisruptionAllowedCondition)
	if condition != nil && condition.Reason == policyv1.SyncFailedReason {
		status.Failure = condition.Message
	}
	exists := b.PDB.Generation > 0 || s.ObservedGeneration > 0 || len(s.Conditions) > 0 || s.ExpectedPods > 0
	return status, exists
}

// maxDisruptedPods is the size of status.disruptedPods above which the handler refuses evictions.
const maxDisruptedPods = 2000

// Now is the eviction API's answer at this moment. The handler trusts the stored status.
func (ix *Index) Now(pod *snapshot.Pod) Answer {
	budgets := ix.Over(pod.LabelSet)
	switch {
	case Exempt(pod) || len(budgets) == 0:
		return Allowed
	case len(budgets) > 1:
		return MultipleBudgets
	}
	status, stored := budgets[0].Stored()
	if !stored {
		status = ix.Computed(budgets[0])
	}
	if len(budgets[0].PDB.Status.DisruptedPods) > maxDisruptedPods {
		status.Allowed = 0
	}
	if ix.EvictsWithoutBudget(budgets[0], status, pod) || status.AllowsDisruption() {
		return Allowed
	}
	return OverBudget
}

// EvictsWithoutBudget reports whether a pod may be evicted without using one of the allowed disruptions.
func (ix *Index) EvictsWithoutBudget(b *Budget, status Status, pod *snapshot.Pod) bool {
	return !pod.Ready && (status.AllowsUnready() || (b.AlwaysAllows() && !ix.snap.OlderThan("1.27.0")))
}

// AlwaysAllows reports whether unready pods may always be evicted.
func (b *Budget) AlwaysAllows() bool {
	policy := b.PDB.Spec.UnhealthyPodEvictionPolicy
	return policy != nil && *policy == policyv1.AlwaysAllow
}

// Disagreement says how the stored status differs from the computed one, if it does.
func (ix *Index) Disagreement(b *Budget) string {
	stored, exists := b.Stored()
	computed := ix.Computed(b)
	switch {
	case !exists || (stored.Failure != "" && computed.Failure != ""):
		return ""
	case stored.Stale:
		return fmt.Sprintf("its status is for generation %d, and it is at generation %d",
			b.PDB.Status.ObservedGeneration, b.PDB.Generation)
	case stored.Allowed != computed.Allowed || (computed.Failure == "" && stored.Healthy != computed.Healthy):
		return fmt.Sprintf("its status counts %d healthy and allows %d; its pods count %d healthy and allow %d",
			stored.Healthy, stored.Allowed, computed.Healthy, computed.Allowed)
	}
	return ""
}
