package plan

import (
	"fmt"
	"slices"

	"github.com/drainguard/drainguard/internal/plan/budget"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/operator"
	"github.com/drainguard/drainguard/internal/plan/order"
	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// waits reports the pods that can leave only after another controller has acted.
func (d *drain) waits() {
	type cause struct {
		workload snapshot.Ref
		wait     sim.Wait
	}
	var grouped groups[cause]
	rolled, denied := d.deniedByDrainCleaner()
	d.report(d.explainStuck(&sim.Result{Stuck: denied})...)
	for _, wait := range slices.Concat(d.result.Waits, rolled) {
		pod := wait.Pod
		d.waiting[pod] = true
		// Without its pod, the wait is a key that the workload's pods share.
		wait.Pod = nil
		grouped.add(cause{workload: pod.Workload, wait: wait}, pod)
	}
	for key, pods := range grouped.all() {
		switch wait := key.wait; {
		case wait.NodeGroup != nil:
			d.report(waitForScaleUp(wait.NodeGroup, pods))
		case wait.Operator != nil:
			d.report(d.waitForOperator(wait, pods))
		default:
			d.report(d.waitForReady(wait.Budget, pods))
		}
	}
}

// deniedByDrainCleaner finds the Kafka pods that no PDB kept, and that still leave only if Strimzi rolls them.
func (d *drain) deniedByDrainCleaner() (rolled []sim.Wait, stuck []sim.Stuck) {
	if d.DisableEviction {
		return nil, nil
	}
	before := operator.Drain{Snapshot: d.Snap, Targets: d.targets}
	for _, item := range d.items {
		pod := item.Pod
		if item.Handling != order.Evict || !pod.Active() {
			continue
		}
		o := operator.DrainCleanerDenies(before, pod)
		if o == nil || d.waitedOrStuck(pod) {
			continue
		}
		if obstacle := o.Obstacle(before, pod); obstacle != "" {
			stuck = append(stuck, sim.Stuck{Pod: pod, Operator: o, Obstacle: obstacle})
		} else {
			rolled = append(rolled, sim.Wait{Pod: pod, Operator: o})
		}
	}
	return rolled, stuck
}

// waitedOrStuck reports whether the simulation has a pod wait for its operator, or never gets it past a PDB.
func (d *drain) waitedOrStuck(pod *snapshot.Pod) bool {
	return slices.ContainsFunc(d.result.Waits, func(w sim.Wait) bool { return w.Pod == pod && w.Operator != nil }) ||
		slices.ContainsFunc(d.result.Stuck, func(s sim.Stuck) bool { return s.Pod == pod && len(s.Budgets) > 0 })
}

func waitForScaleUp(group *operator.NodeGroup, pods []*snapshot.Pod) finding.Finding {
	f := podFinding(finding.Unschedulable, finding.Warning, pods)
	f.Message = fmt.Sprintf("No present node fits the replacement of %s. The drain waits for %s to add one to pool %s.",
		podNames(pods), group.Autoscaler, group.Pool)
	if len(group.UnmatchedGroups) > 0 {
		f.Details = append(f.Details, fmt.Sprintf("no node group in its status could be matched to that pool, "+
			"so it is taken to be among those that may grow: %s", finding.List(group.UnmatchedGroups)))
	}
	return f
}

func (d *drain) waitForOperator(wait sim.Wait, pods []*snapshot.Pod) finding.Finding {
	var budgets []*budget.Budget
	if wait.Budget != nil {
		budgets = append(budgets, wait.Budget)
	}
	f := d.budgetFinding(finding.OperatorManaged, pods, budgets...)
	f.Severity = finding.Note
	f.Message = fmt.Sprintf("The drain waits for %s, which blocks %s on purpose and %s.",
		wait.Operator.Name, podNames(pods), wait.Operator.Does)
	return f
}

func (d *drain) waitForReady(b *budget.Budget, pods []*snapshot.Pod) finding.Finding {
	f := d.budgetFinding(finding.Unhealthy, pods, b)
	f.Severity = finding.Warning
	f.Message = fmt.Sprintf("PDB %s allows no disruption because of %s, still starting. The drain waits for Ready.",
		b.Ref.Name, podNames(d.unreadyPods(b)))
	return f
}
