package fix

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// chooseRoll plans each batch on the cluster as the earlier ones leave it. It goes on past one that is blocked,
// so that the outcome has the blockers of all. Its plan has the drain of the first batch.
func (s *Search) chooseRoll(options model.Options, policy Policy) Outcome {
	b := newBatcher(s, options, policy)
	roll := plan.NewRoll(s.cluster.Snap, options)
	whole := Outcome{Plan: &plan.Plan{Verdict: plan.Drainable, Roll: roll}}
	var findings []finding.Finding
	for len(b.todo) > 0 && (len(roll.Batches) == 0 || !options.Roll.NextOnly) {
		batch := b.next()
		if whole.Plan.Drain == nil {
			whole.Plan.Drain = batch.Plan.Drain
		}
		if s.meter.Err() != nil {
			whole.Plan.Verdict = plan.Unknown
			return whole
		}
		after, lacking := batch.Plan.OnceBack()
		batch.Plan.Add(rules.NeverWhole(batch.Plan.Drain, batch.Plan.Findings, lacking)...)
		roll.Add(batch.Plan, after.Snap, slices.SortedFunc(maps.Keys(lacking), snapshot.Ref.Compare))
		b.advance(batch.Plan.Targets, after)

		// Where the replicas are after the first batch is the simulation's guess, and no fact to mend.
		isFact := func(f finding.Finding) bool { return f.Rule != rules.Colocated || len(roll.Batches) == 1 }
		findings = append(findings, finding.Filter(batch.Plan.Findings, isFact)...)
		whole.Changes = append(whole.Changes, batch.Changes...)
		whole.Cleared = append(whole.Cleared, batch.Cleared...)
		if batch.Plan.Verdict.Badness() > whole.Plan.Verdict.Badness() {
			whole.Plan.Verdict = batch.Plan.Verdict
		}
	}
	whole.Plan.Findings = mergeFindings(nil, findings)
	whole.Plan.Add(rules.OutlastsTimeout(roll.Estimate(), rules.TakesTooLong{Timeout: options.Timeout})...)
	whole.Plan.Add(slowestBatch(roll.Batches, options.Roll.NodeTimeout)...)
	whole.Changes = Distinct(whole.Changes)
	whole.Cleared = mergeFindings(nil, whole.Cleared)
	return whole
}

// slowestBatch judges only one batch, so that one timeout is advised, which is enough for all.
func slowestBatch(batches []plan.Batch, nodeTimeout time.Duration) []finding.Finding {
	if len(batches) == 0 {
		return nil
	}
	slowest := slices.MaxFunc(batches, func(a, b plan.Batch) int {
		return cmp.Compare(a.Estimate.Likely+a.BalancerWait, b.Estimate.Likely+b.BalancerWait)
	})
	batch := rules.BatchTakesTooLong{Nodes: slowest.Nodes, Drain: slowest.Estimate, BalancerWait: slowest.BalancerWait}
	batch.NodeTimeout = nodeTimeout
	return rules.OutlastsNodeTimeout(batch)
}

// Distinct lists once a change that several batches make, unless its risk differs.
func Distinct(changes []Change) []Change {
	type key struct {
		object snapshot.Ref
		action Action
		risk   Risk
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(changes, func(change Change) bool {
		k := key{change.Object, change.Action, change.Risk}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}
