package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/budget"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/kyverno"
	"github.com/drainguard/drainguard/internal/plan/operator"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// GuardsData reports whether a budget belongs to a storage or database operator.
func GuardsData(b *budget.Budget) bool {
	o := operator.Of(b.PDB)
	return o != nil && o.GuardsData
}

// Spare lists which of overlapping budgets to set aside so that one stays,
// choosing only among those that may change.
func (p *Planner) Spare(budgets []*budget.Budget, mayChange func(*budget.Budget) bool) []*budget.Budget {
	claim := func(b *budget.Budget) int {
		score := 0
		// Each reason to stay outweighs all that follow it.
		for _, reason := range []bool{!mayChange(b), !p.OriginOf(b).Generated, !b.CatchAll(), p.Budgets.Computed(b).Allowed > 0, !p.OriginOf(b).Reverts} {
			if score *= 2; reason {
				score++
			}
		}
		return score
	}
	ranked := slices.Clone(budgets)
	slices.SortStableFunc(ranked, func(a, b *budget.Budget) int { return cmp.Compare(claim(b), claim(a)) })
	return slices.DeleteFunc(ranked[1:], func(b *budget.Budget) bool { return !mayChange(b) })
}

func (p *Planner) keeper(budgets []*budget.Budget) *budget.Budget {
	spare := p.Spare(budgets, func(b *budget.Budget) bool { return !GuardsData(b) })
	return budgets[slices.IndexFunc(budgets, func(b *budget.Budget) bool { return !slices.Contains(spare, b) })]
}

// SurgeSize is how many replicas open a budget, or why the workload may not get them.
func (p *Planner) SurgeSize(b *budget.Budget, workload snapshot.Ref) (replicas int, obstacle string) {
	w := snapshot.Lookup[snapshot.Workload](p.Snap, workload)
	if w == nil || !w.Surges {
		return 0, "only a Deployment with a RollingUpdate strategy and a maxSurge above 0 is known to bear an extra replica"
	}
	for _, volume := range w.Template.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			pvc := snapshot.Lookup[corev1.PersistentVolumeClaim](p.Snap, snapshot.Ref{Kind: snapshot.KindClaim, Namespace: w.Namespace, Name: source.ClaimName})
			if pvc == nil || (!slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteMany) && !slices.Contains(pvc.Spec.AccessModes, corev1.ReadOnlyMany)) {
				return 0, fmt.Sprintf("claim %s cannot be mounted on two nodes", source.ClaimName)
			}
		}
	}
	status := p.Budgets.Computed(b)
	// Beyond this, it is no longer a temporary replica or two.
	const mostExtra = 20
	for extra := 1; extra <= mostExtra && status.Failure == ""; extra++ {
		if status.Healthy+extra > budget.Desired(b.PDB.Spec, status.Expected+extra) {
			return p.Snap.Replicas(w) + extra, ""
		}
	}
	return 0, "no number of extra replicas opens the budget"
}

// adviseChange offers the flag that changes a budget for the length of a drain.
func (p *Planner) adviseChange(f *finding.Finding, b *budget.Budget, verb string) {
	o := p.OriginOf(b)
	if GuardsData(b) || p.Snap.Derived {
		return
	}
	flag := "--fix"
	if !o.Generated {
		flag = "--fix-pdb=" + b.Ref.Path()
	}
	text := fmt.Sprintf("%s %s %s, and puts it back afterwards.", flag, verb, b.Ref.Name)
	if verb == "relaxes" && p.Budgets.Computed(b).Healthy == 1 {
		text += " The workload is down while its pod moves."
	}
	f.Now = append(f.Now, finding.Remedy{Text: text, Flag: "--fix"})
	// A flag that weakens what someone wrote is never put in a command to paste.
	if o.Generated {
		f.Flags = append(f.Flags, flag)
	}
	if o.Remakes {
		maker := o.Maker
		if strings.HasPrefix(maker, "Kyverno") {
			maker = "Kyverno"
		}
		f.WontWork = append(f.WontWork, fmt.Sprintf("deleting %s: %s makes it again", b.Ref.Name, maker))
	}
}

// adviseSource points at the maker, with a sentence that takes the maker and the PDB.
func (p *Planner) adviseSource(f *finding.Finding, b *budget.Budget, sentence string) {
	o := p.OriginOf(b)
	f.ForGood = append(f.ForGood, finding.Advice(sentence, cmp.Or(o.Maker, "its author"), b.Ref.Name))
	if o.Generator == nil {
		return
	}
	if optOuts := o.Generator.OptOuts(); len(optOuts) > 0 {
		f.ForGood = append(f.ForGood, optOutRemedy(optOuts[0], f.Subject))
	}
}

func optOutRemedy(optOut kyverno.OptOut, workload snapshot.Ref) finding.Remedy {
	target := []string{strings.ToLower(workload.Kind), workload.Name, "--namespace=" + workload.Namespace}
	if optOut.Kind == snapshot.KindNamespace {
		target = []string{"namespace", workload.Namespace}
	}
	return finding.Remedy{
		Text:    "The policy has an opt-out label. With synchronize on, setting it removes the PDB:",
		Command: slices.Concat([]string{"kubectl", "label"}, target, []string{optOut.Key + "=" + optOut.Value, "--overwrite"}),
	}
}
