package rules

import (
	"slices"

	"github.com/drainguard/drainguard/internal/ecosystem/operator"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// The rules that are only for a budget which blocks nothing today.
const (
	StatusStale finding.RuleID = "pdb-status-stale"
	Unused      finding.RuleID = "pdb-selects-nothing"
)

var latentBudgetRules = subject{
	rules: []Rule{{ID: StatusStale}, {ID: Unused}},
	drain: []check{
		checking(budgetsAtRisk, movesPods),
		checking(zeroBudgetsAnywhere, keepsAvailability),
		checking(zeroBudgetsElsewhere, clusterStays, thorough),
	},
	audit: []func(*Audit) []finding.Finding{auditLatentRisks},
}

// budgetsAtRisk looks at the budgets that let this drain through but may stop the next.
func budgetsAtRisk(d *model.Drain) (found []finding.Finding) {
	var byBudget model.Groups[*budget.Budget]
	for _, pods := range d.Moving.All() {
		for _, pod := range pods {
			for _, b := range d.Budgets.Over(pod.LabelSet) {
				byBudget.Add(b, pod)
			}
		}
	}
	for b, pods := range byBudget.All() {
		found = append(found, latentRisks(d.Cluster, b, pods)...)
	}
	return found
}

// SelectsNothing is a manifest's PDB whose workload is not among the files.
type SelectsNothing struct {
	Rule        string
	NeverAllows bool
}

func auditLatentRisks(a *Audit) (found []finding.Finding) {
	for _, b := range a.Budgets.All {
		if pods := guardedPods(a.Cluster, b); len(pods) > 0 {
			found = append(found, latentRisks(a.Cluster, b, pods)...)
		} else if a.Snap.Derived && b.PDB.Spec.Selector != nil && len(a.Budgets.Pods(b)) == 0 {
			found = append(found, withoutWorkload(b))
		} else if a.Shipped != nil && a.Shipped(b.Ref) && !selectsAnything(a.Cluster, b) {
			found = append(found, finding.Finding{Rule: Unused, Severity: finding.Warning, Subject: b.Ref, Fact: GuardsNothing{}})
		}
	}
	return found
}

// GuardsNothing is a change's PDB that selects no pod, and no template of one.
type GuardsNothing struct{}

func selectsAnything(c *model.Cluster, b *budget.Budget) bool {
	return len(c.Budgets.Pods(b)) > 0 || slices.ContainsFunc(c.Snap.Workloads, func(w *snapshot.Workload) bool {
		return w.Namespace == b.Ref.Namespace && slices.Contains(c.Budgets.Over(model.TemplateLabels(w)), b)
	})
}

func withoutWorkload(b *budget.Budget) finding.Finding {
	fact := SelectsNothing{Rule: b.Rule(), NeverAllows: budget.SmallestSize(b.PDB.Spec, 1) == 0}
	if fact.NeverAllows {
		return finding.Finding{Rule: ZeroBudget, Severity: finding.Warning, Subject: b.Ref, Fact: fact}
	}
	return finding.Finding{Rule: InputIncomplete, Severity: finding.Note, Subject: b.Ref, Fact: fact}
}

// SelectsCronJob is a budget that cannot be computed while a CronJob has a pod.
type SelectsCronJob struct{ CronJob string }

// latentRisks reports what may make a budget block a later drain.
func latentRisks(c *model.Cluster, b *budget.Budget, pods []*snapshot.Pod) []finding.Finding {
	found := staleStatus(c, b, pods)
	if c.Budgets.Computed(b).Failure != "" || c.Budgets.NeverAllows(b) {
		return found
	}
	found = append(found, zeroBudgetAtMinReplicas(c, b, pods)...)
	if cronJob := c.CronJobUnder(b); cronJob != nil && !budget.CountsPods(b.PDB.Spec) {
		found = append(found, latent(c, SyncFailed, SelectsCronJob{CronJob: cronJob.Name}, b, pods, cronJob.Ref))
	}
	return found
}

// latent starts a warning about a budget. It lists no pods, since it blocks none today.
func latent(
	c *model.Cluster, rule finding.RuleID, fact finding.Fact, b *budget.Budget, pods []*snapshot.Pod, related ...snapshot.Ref,
) finding.Finding {
	f := onBudgets(c, rule, fact, pods[:1], b)
	f.Severity = finding.Warning
	f.Pods = nil
	f.Objects = append([]snapshot.Ref{b.Ref}, related...)
	return f
}

// Stale is a budget whose stored status disagrees with its pods.
type Stale struct {
	Difference string
	// CountedOut is set if the status still lists a pod as evicted.
	CountedOut string
}

func staleStatus(c *model.Cluster, b *budget.Budget, pods []*snapshot.Pod) []finding.Finding {
	stored := c.Actual.Budgets
	actual := stored.Get(b.Ref)
	// A PDB that a trial has changed has no stored status to compare.
	if actual == nil || actual.PDB != b.PDB || len(stored.Over(pods[0].LabelSet)) != 1 {
		return nil
	}
	fact := Stale{Difference: stored.Disagreement(actual)}
	if fact.Difference == "" {
		return nil
	}
	isCountedOut := len(stored.CountedOut(actual)) > 0
	if isCountedOut {
		fact.CountedOut = actual.DescribeCountedOut()
	}
	f := latent(c, StatusStale, fact, b, pods)
	f.Severity = finding.Note
	f.Awaited = isCountedOut
	return only(f)
}

// ClosesAtMinReplicas is a budget that allows no disruption once an HPA has scaled all the way down.
type ClosesAtMinReplicas struct {
	HPA    *snapshot.Autoscaler
	Enough int
}

func zeroBudgetAtMinReplicas(c *model.Cluster, b *budget.Budget, pods []*snapshot.Pod) []finding.Finding {
	hpa := c.Snap.AutoscalerOf(pods[0].Workload)
	if hpa == nil || len(c.Snap.Resized()) > 0 {
		return nil
	}
	otherPods := c.Budgets.MaxHealthy(b) - budget.Active(c.Snap.PodsOf(hpa.Target))
	minPods := hpa.Min + max(0, otherPods)
	if minPods > budget.Desired(b.PDB.Spec, minPods) {
		return nil
	}
	return only(latent(c, ZeroBudget, ClosesAtMinReplicas{HPA: hpa, Enough: budget.SmallestSize(b.PDB.Spec, minPods)}, b, pods, hpa.Ref))
}

// AKS checks every PDB in the cluster before it upgrades one pool, and may refuse for any that allows nothing.

// ClosedElsewhere is budgets that do not stop this drain. Asked is set if the plan is of a check of all PDBs.
type ClosedElsewhere struct{ Asked bool }

// OnlyStopsUpgrade is the remark on such a budget that is a blocker.
type OnlyStopsUpgrade struct{}

func closedBudgets(d *model.Drain) []*budget.Budget {
	return slices.DeleteFunc(slices.Clone(d.Budgets.All), func(b *budget.Budget) bool { return d.Budgets.Computed(b).Allowed > 0 })
}

// zeroBudgetsAnywhere blocks on the budgets that leave no replica to evict. For those that are closed for another
// reason, such as an operator's, it is not known whether AKS refuses, so they get a warning.
func zeroBudgetsAnywhere(d *model.Drain) (found []finding.Finding) {
	if !d.AllBudgets {
		return nil
	}
	stopsDrain := map[*budget.Budget]bool{}
	for _, stuck := range d.Result.Stuck {
		for _, b := range stuck.Budgets {
			stopsDrain[b] = true
		}
	}
	var doubtful []*budget.Budget
	for _, b := range closedBudgets(d) {
		switch pods := model.Healthy(d.Budgets.Pods(b)); {
		case stopsDrain[b]:
		case len(pods) == 0 || !d.Budgets.NeverAllows(b) || operator.Of(b.PDB).BlocksOnPurpose(true):
			doubtful = append(doubtful, b)
		default:
			found = append(found, zeroBudget(d.Cluster, b, pods, false).WithRemark(OnlyStopsUpgrade{}))
		}
	}
	return append(found, closedElsewhere(doubtful, finding.Warning, ClosedElsewhere{Asked: true})...)
}

func zeroBudgetsElsewhere(d *model.Drain) []finding.Finding {
	onAKS := func(name string) bool { return d.Snap.Node(name).Labels["kubernetes.azure.com/agentpool"] != "" }
	if d.AllBudgets || !slices.ContainsFunc(d.Targets, onAKS) {
		return nil
	}
	zero := slices.DeleteFunc(closedBudgets(d), func(b *budget.Budget) bool {
		return len(d.Budgets.Pods(b)) == 0 || !d.Budgets.NeverAllows(b) || d.AnyOnTarget(d.Budgets.Pods(b))
	})
	return closedElsewhere(zero, finding.Note, ClosedElsewhere{})
}

func closedElsewhere(budgets []*budget.Budget, severity finding.Severity, fact ClosedElsewhere) []finding.Finding {
	if len(budgets) == 0 {
		return nil
	}
	f := finding.Finding{Rule: ZeroBudget, Severity: severity, Fact: fact}
	for _, b := range budgets {
		f.Objects = append(f.Objects, b.Ref)
	}
	return only(f)
}
