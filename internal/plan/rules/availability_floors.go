package rules

import (
	"slices"

	"github.com/drainguard/drainguard/internal/ecosystem/operator"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/plan/sim/replace"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// StaysDown is a workload that the drain takes down for good or, if Left is above zero, leaves below its floor.
type StaysDown struct {
	*NotRunning
	Left, Floor      int
	RefusedByWebhook bool
	// AwaitsItsNode is set for a lone replica that can run again as soon as its node is back.
	AwaitsItsNode bool
}

// Displaced is Pending pods that only the targets could take, which were cordoned before this drain.
type Displaced struct{ Ready int }

// lastingLosses reports the workloads that end below their floor.
func lastingLosses(d *model.Drain) (found []finding.Finding) {
	for _, row := range d.Table.Rows {
		isBelowFloor := len(row.Lacking) > 0 && row.After < row.Floor
		switch {
		case operator.TiedToNode(row.Pods[0]):
		case row.Ready > 0 && len(row.Lacking) > 0 && row.Down():
			found = append(found, staysDown(d, Outage, model.Healthy(d.Snap.PodsOf(row.Ref)), row.Lacking))
		case isBelowFloor:
			found = append(found, staysDown(d, Degraded, model.Healthy(row.Pods), row.Lacking))
		case row.Displaced:
			found = append(found, displaced(d, row))
		}
	}
	for workload, outage := range d.Other.Outages {
		if !d.Table.Of(workload).Down() && !operator.TiedToNode(outage.Lost[0]) && !model.IsPlaceholder(outage.Lost[0]) {
			f := staysDown(d, Outage, outage.Lost, outage.Replacements)
			f.Severity = finding.Warning
			f.Premise = finding.IfUnlucky
			found = append(found, f)
		}
	}
	return found
}

func staysDown(d *model.Drain, rule finding.RuleID, lost []*snapshot.Pod, lacking []*sim.Replacement) finding.Finding {
	f := onPods(rule, blockerIf(d.Mode.KeepsAvailability()), nil, lost)
	fact := StaysDown{NotRunning: notRunning(d, &f, lacking)}
	fact.RefusedByWebhook = slices.ContainsFunc(lacking, func(r *sim.Replacement) bool { return r.Refusal != nil })
	if row := d.Table.Of(f.Subject); rule == Degraded {
		fact.Left = row.After
		fact.Floor = row.Floor
	}
	if r := lacking[0]; d.Sorter.FloorOf(lost[0]).Replicas < 2 && r.Rejections != nil {
		fact.AwaitsItsNode = d.IsTarget[r.Original.Node] && d.Result.Cluster.FitsIfReopened(r.Pod, r.Original.Node)
	}
	f.Fact = fact
	return f
}

// displaced keeps a second run from passing on what the first has done.
func displaced(d *model.Drain, row *model.Availability) finding.Finding {
	pending := slices.DeleteFunc(slices.Clone(row.Pods), func(pod *snapshot.Pod) bool { return pod.Node != "" })
	if row.After > 0 {
		return onPods(Unschedulable, finding.Warning, Displaced{Ready: row.After}, pending)
	}
	return onPods(Outage, blockerIf(d.Mode == mode.Drain), Displaced{}, pending)
}

// Dip is a workload that falls below its floor, or to nothing, and comes back.
type Dip struct {
	Cause         DipCause
	Lowest, Floor int
}

// DipCause says why the drain cannot keep more pods Ready.
type DipCause int

// The causes of a dip.
const (
	// OnlyReplica has no other, and NoSpare has no Ready pod above its floor.
	OnlyReplica DipCause = iota
	NoSpare
	// NeedsItsPlace is a workload whose replacements run only once more of its pods have gone.
	NeedsItsPlace
	IsPreempted
)

func passingLosses(d *model.Drain) (found []finding.Finding) {
	isStuck := map[snapshot.Ref]bool{}
	for _, stuck := range d.Result.Stuck {
		isStuck[stuck.Pod.Workload] = true
	}
	for _, row := range d.Table.Rows {
		if isStuck[row.Ref] {
			continue
		}
		fact := Dip{Cause: dipCause(d, row), Lowest: row.Likely, Floor: row.Floor}
		if row.Restarts() {
			found = append(found, onPods(Restarts, finding.Warning, fact, model.Healthy(row.Pods)))
		} else if row.Likely < row.Floor && row.After >= row.Floor {
			found = append(found, onPods(Degraded, finding.Warning, fact, model.Healthy(row.Pods)))
		}
	}
	return found
}

func dipCause(d *model.Drain, row *model.Availability) DipCause {
	switch {
	case slices.ContainsFunc(row.Pods, func(pod *snapshot.Pod) bool { return d.Result.Preempted[pod] != nil }):
		return IsPreempted
	case d.Sorter.FloorOf(row.Pods[0]).Replicas < 2:
		return OnlyReplica
	case d.Result.GivenUp[row.Ref] && row.Likely < row.Ready-1:
		return NeedsItsPlace
	}
	return NoSpare
}

// LastWorkingPod is a workload's only Ready pod, where the last pod that was made like it fails.
// That is also the state in which a drain's safety net leaves a workload, so a rerun does not take that pod.
type LastWorkingPod struct{ Failing *snapshot.Pod }

func lastWorkingPods(d *model.Drain) (found []finding.Finding) {
	for workload, moving := range d.Moving.All() {
		ready := model.Healthy(moving)
		if d.Table.Of(workload).Down() || len(ready) != 1 || ready[0].RunsOnce() || !d.LosesEveryReadyPod(workload) {
			continue
		}
		if failing := replace.NewerFailure(d.Snap, ready[0]); failing != nil {
			severity := blockerIf(d.Mode.KeepsAvailability())
			found = append(found, onPods(Outage, severity, LastWorkingPod{Failing: failing}, ready, failing.Ref()))
		}
	}
	return found
}

// StaysShort is a workload that lacks pods even when a roll's batch is back, so that the roll would wait for it in vain.
type StaysShort struct {
	*NotRunning
	Lacks int
}

// NeverWhole takes the replacements that do not run by then. It leaves out the workloads whose loss has stopped the plan already.
func NeverWhole(d *model.Drain, known []finding.Finding, lacking map[snapshot.Ref][]*sim.Replacement) (found []finding.Finding) {
	for _, row := range d.Table.Rows {
		explains := func(f finding.Finding) bool {
			isLoss := f.Rule == Outage || f.Rule == Degraded || f.Rule == VolumeStranded
			return f.Subject == row.Ref && (f.Blocks() || (f.Accepted && isLoss))
		}
		if len(lacking[row.Ref]) == 0 || row.Displaced || operator.TiedToNode(row.Pods[0]) || slices.ContainsFunc(known, explains) {
			continue
		}
		f := onPods(Degraded, finding.Blocker, nil, row.Pods)
		fact := StaysShort{NotRunning: notRunning(d, &f, lacking[row.Ref]), Lacks: len(lacking[row.Ref])}
		// No node is a target by then.
		fact.IsTarget = nil
		fact.NoNodeStays = false
		f.Fact = fact
		found = append(found, f)
	}
	return found
}

// ControlPlaneDown is a node of the control plane that is not Ready, while a roll takes out another.
type ControlPlaneDown struct{}

func controlPlaneDegraded(d *model.Drain) (found []finding.Finding) {
	if !d.InRoll || !slices.ContainsFunc(d.Targets, func(name string) bool { return snapshot.IsControlPlane(d.Snap.Node(name)) }) {
		return nil
	}
	for _, node := range d.Snap.Nodes {
		if !d.IsTarget[node.Name] && snapshot.IsControlPlane(node) && snapshot.NotReady(node) {
			f := finding.Finding{Rule: ControlPlaneDegraded, Severity: finding.Blocker, Fact: ControlPlaneDown{}}
			f.Subject = snapshot.NodeRef(node.Name)
			found = append(found, f)
		}
	}
	return found
}
