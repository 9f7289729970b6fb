package plan

import (
	"fmt"
	"slices"

	"github.com/drainguard/drainguard/internal/plan/budget"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/operator"
)

// AKS checks every PDB in the cluster before it upgrades one pool, and may refuse for any that allows nothing.

// closedElsewhere lists the budgets that allow no disruption now, and select no pod on a target.
func (d *drain) closedElsewhere() []*budget.Budget {
	return slices.DeleteFunc(slices.Clone(d.Budgets.All), func(b *budget.Budget) bool {
		return d.Budgets.Computed(b).Allowed > 0 || d.anyOnTarget(d.Budgets.Pods(b))
	})
}

// zeroBudgetsAnywhere blocks on the budgets that leave no replica to evict. For those that are closed for another
// reason, such as an operator's, it is not known whether AKS refuses, so they get a warning.
func (d *drain) zeroBudgetsAnywhere() {
	if !d.AllBudgets {
		return
	}
	var doubtful []*budget.Budget
	for _, b := range d.closedElsewhere() {
		pods := healthy(d.Budgets.Pods(b))
		if len(pods) == 0 || !d.Budgets.NeverAllows(b) || operator.Of(b.PDB).BlocksOnPurpose(true) {
			doubtful = append(doubtful, b)
			continue
		}
		f := d.zeroBudget(b, pods)
		f.Details = append(f.Details, "its pods are not on the targets, but AKS may refuse to start an upgrade because of it")
		d.report(f)
	}
	d.reportElsewhere(doubtful, finding.Warning, "AKS may refuse to start an upgrade because of that.")
}

func (d *drain) budgetsElsewhere() {
	onAKS := func(name string) bool { return d.Snap.Node(name).Labels["kubernetes.azure.com/agentpool"] != "" }
	if d.AllBudgets || !slices.ContainsFunc(d.Targets, onAKS) {
		return
	}
	zero := slices.DeleteFunc(d.closedElsewhere(), func(b *budget.Budget) bool {
		return len(d.Budgets.Pods(b)) == 0 || !d.Budgets.NeverAllows(b)
	})
	d.reportElsewhere(zero, finding.Note,
		"That does not stop this drain, but AKS's own check looks at every PDB and may refuse an upgrade; --all-pdbs covers them too.")
}

func (d *drain) reportElsewhere(budgets []*budget.Budget, severity finding.Severity, consequence string) {
	if len(budgets) == 0 {
		return
	}
	f := finding.Finding{Rule: finding.ZeroBudget, Severity: severity}
	var names []string
	for _, b := range budgets {
		f.Objects = append(f.Objects, b.Ref)
		names = append(names, b.Ref.Path())
	}
	f.Message = fmt.Sprintf("Away from the targets, no eviction is allowed by %s. %s", finding.List(names), consequence)
	f.Permanent = []finding.Remedy{{Text: "See them all:", Command: []string{"drainguard", "audit"}}}
	d.report(f)
}
