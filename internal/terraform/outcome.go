package terraform

import (
	"slices"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Outcome is what a change leads to. The values are part of the JSON output.
type Outcome string

// The outcomes.
const (
	// NotJudged is the outcome where the cloud's drain was not planned, or its verdict is unknown.
	NotJudged Outcome = "unknown"
	Finishes  Outcome = "finishes"
	LosesData Outcome = "data-loss"
	Outage    Outcome = "outage"
	Hangs     Outcome = "hang"
	Fails     Outcome = "fails"
)

// worstLast orders the outcomes by which one a user meets first.
var worstLast = []Outcome{Finishes, NotJudged, LosesData, Outage, Hangs, Fails}

// Judged returns the changes, each with its outcome in a plan of the cloud's drain. Without one, only a creation has an outcome.
func (a *Apply) Judged(drain *plan.Plan) []Change {
	changes := slices.DeleteFunc(slices.Clone(a.Changes), Change.isNoNode)
	for i := range changes {
		change := &changes[i]
		change.Outcome = Finishes
		if !change.removesNodes() {
			continue
		}
		if drain == nil || drain.Verdict == plan.Unknown {
			change.Outcome = NotJudged
			continue
		}
		for _, f := range drain.Findings {
			if !f.Stops() || !a.concerns(*change, f) {
				continue
			}
			if outcome := change.outcomeOf(f); slices.Index(worstLast, outcome) > slices.Index(worstLast, change.Outcome) {
				change.Outcome = outcome
			}
		}
	}
	return changes
}

// concerns goes by a finding's resource or nodes. One with neither, such as that of a webhook elsewhere, concerns every drain.
func (a *Apply) concerns(change Change, f finding.Finding) bool {
	if f.Subject.Kind == ResourceKind {
		return f.Subject == resourceRef(change.Address)
	}
	if _, is := f.Fact.(rules.GoesWithCluster); is {
		return change.DestroysCluster()
	}
	touches := func(c Change) bool {
		onNode := func(pod *snapshot.Pod) bool { return slices.Contains(c.Nodes, pod.Node) }
		isNode := func(ref snapshot.Ref) bool {
			return ref.Kind == snapshot.KindNode && slices.Contains(c.Nodes, ref.Name)
		}
		return !c.DestroysCluster() && (slices.ContainsFunc(f.Pods, onNode) || slices.ContainsFunc(f.Objects, isNode))
	}
	if slices.ContainsFunc(a.Changes, touches) {
		return touches(change)
	}
	// AKS checks the PDBs of other pools only for an upgrade.
	elsewhere := f.Rule == rules.ZeroBudget && change.Effect != Upgrade && change.Effect != Cycle
	return len(change.Nodes) > 0 && !change.DestroysCluster() && !elsewhere
}

func (c Change) outcomeOf(f finding.Finding) Outcome {
	switch {
	case f.Rule == rules.ApplyFails:
		return Fails
	case f.Rule == rules.NotUnderstood:
		return NotJudged
	case rules.Of(f.Rule).LosesVolume:
		return LosesData
	case rules.Of(f.Rule).Hangs && c.RespectsPDBs():
		return Hangs
	}
	return Outage
}
