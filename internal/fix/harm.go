package fix

import (
	"fmt"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// takeBackHarm withdraws the changes that would let a workload come to harm, and reports whether there were any.
func (c *chooser) takeBackHarm(current *plan.Plan) bool {
	before := len(c.choices) + len(c.surges)
	tookBack := func() bool { return len(c.choices)+len(c.surges) < before }
	for _, f := range current.Findings {
		if harm := c.harmOf(f); harm != "" {
			c.takeBack(f.Pods, harm)
		}
	}
	if c.BestEffort && !tookBack() {
		c.takeBackHiddenHarm(current)
	}
	return tookBack()
}

// takeBackHiddenHarm covers the workloads that have no finding, because another's blocker already tells of the cause.
func (c *chooser) takeBackHiddenHarm(current *plan.Plan) {
	accepted := map[snapshot.Ref]bool{}
	locksOut := false
	for _, f := range current.Findings {
		accepted[f.Subject] = accepted[f.Subject] || f.Accepted
		locksOut = locksOut || (f.Rule == finding.Lockout && f.Severity == finding.Blocker)
	}
	for _, item := range current.Items {
		pods := []*snapshot.Pod{item.Pod}
		switch workload := item.Pod.Workload; {
		case locksOut:
			// The other tool's order decides which new pods come too late.
			c.takeBack(pods, "the drain would take a fail-closed webhook down")
		case current.Foreseen.Down[workload] && !accepted[workload]:
			c.takeBack(pods, fmt.Sprintf("%s would go down and stay down", workload))
		}
	}
}

func (c *chooser) takeBack(pods []*snapshot.Pod, harm string) {
	for _, pod := range pods {
		for _, b := range c.base.Budgets.Over(pod.LabelSet) {
			if c.choices[b.Ref].step != untouched {
				delete(c.choices, b.Ref)
				c.refusals[b.Ref] = fmt.Sprintf("%s is left as it is, since %s", b.Ref.Name, harm)
			}
		}
		if c.BestEffort && c.surges[pod.Workload] > 0 {
			delete(c.surges, pod.Workload)
			c.refusals[pod.Workload] = "--surge is refused, since " + harm
		}
	}
}

// harmOf is empty for a finding that is no reason to leave a PDB in force. Any blocker
// stops an ordinary run before its first change, so there only the report is at stake.
func (c *chooser) harmOf(f finding.Finding) string {
	switch {
	case f.Rule == finding.Outage && f.Severity == finding.Blocker:
		return fmt.Sprintf("%s would go down and stay down", f.Subject)
	case !c.BestEffort || f.Accepted:
		return ""
	case f.Rule == finding.Outage:
		return fmt.Sprintf("%s might go down and stay down", f.Subject)
	case f.Rule == finding.Refused:
		return fmt.Sprintf("the new pods of %s may be refused", f.Subject)
	case f.Severity == finding.Blocker && len(f.Budgets) == 0:
		return fmt.Sprintf("%s has the blocker %s too", f.Subject, f.Rule)
	}
	return ""
}
