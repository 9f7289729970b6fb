package plan

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Batch is the nodes that a roll takes out together.
type Batch struct {
	Nodes []string
	Zone  string
	// Pods counts those that leave them, and Estimate is how long that should take.
	Pods     int
	Estimate model.Estimate
	// BalancerWait follows the drain. It is zero if the nodes leave no load balancer.
	BalancerWait time.Duration
	Verdict      Verdict
	// StaysShort are the workloads that are not whole again even when the nodes are back.
	StaysShort []snapshot.Ref
}

// Roll sums up the plans of a roll's batches. It keeps none of them, as each has a whole cluster.
type Roll struct {
	Batches []Batch

	options     model.Options
	first, last *snapshot.Snapshot
	pods        []Pod
	rows        map[snapshot.Ref]*model.Availability
}

// NewRoll starts with no batch.
func NewRoll(snap *snapshot.Snapshot, options model.Options) *Roll {
	return &Roll{options: options, first: snap, last: snap, rows: map[snapshot.Ref]*model.Availability{}}
}

// Add takes the plan of the next batch, and the cluster once that batch is back.
func (r *Roll) Add(p *Plan, after *snapshot.Snapshot, staysShort []snapshot.Ref) {
	batch := Batch{
		Nodes:      p.Targets,
		Zone:       p.Snap.Node(p.Targets[0]).Labels[corev1.LabelTopologyZone],
		Estimate:   p.EstimateTime(),
		Verdict:    p.Verdict,
		StaysShort: staysShort,
	}
	if p.LeavesBalancers() {
		batch.BalancerWait = r.options.Roll.BalancerWait
	}
	for _, pod := range p.Outcomes() {
		r.pods = append(r.pods, pod)
		if pod.Outcome != OutcomeSkip {
			batch.Pods++
		}
	}
	r.Batches = append(r.Batches, batch)
	r.last = after
	for _, row := range p.Table.Rows {
		r.rows[row.Ref] = worseRow(r.rows[row.Ref], row)
	}
}

// worseRow keeps what the first batch found, and the worst that any does.
func worseRow(known, next *model.Availability) *model.Availability {
	if known == nil {
		return new(*next)
	}
	worse := *known
	if next.Likely < known.Likely || next.After < known.After {
		worse = *next
	}
	worse.Ready = known.Ready
	worse.Floor = known.Floor
	worse.Lowest = min(known.Lowest, next.Lowest)
	worse.Likely = min(known.Likely, next.Likely)
	return &worse
}

// Estimate is the time that the drains, the waits for the load balancers and the pauses take.
// Nothing tells how long the user's command will.
func (r *Roll) Estimate() (total model.Estimate) {
	var slowest time.Duration
	for i, batch := range r.Batches {
		total.Likely += batch.Estimate.Likely + batch.BalancerWait
		total.Longest += batch.Estimate.Longest + batch.BalancerWait
		if i > 0 {
			total.Likely += r.options.Soak
			total.Longest += r.options.Soak
		}
		if batch.Estimate.Likely > slowest {
			slowest = batch.Estimate.Likely
			total.SetBy = batch.Estimate.SetBy
			total.Waves = batch.Estimate.Waves
		}
	}
	return total
}

func (r *Roll) summary(p *Plan) Summary {
	targets := r.options.Targets
	summary := Summary{
		Verdict:  p.Verdict,
		Nodes:    targets,
		Pods:     r.pods,
		Findings: p.Findings,
		Estimate: r.Estimate(),
		Layout:   Layout{Snap: r.first, Targets: targets, Selection: r.options.Selection},
		Batches:  r.Batches,
	}
	for _, node := range r.last.Nodes {
		load := nodeLoad(r.first, node, slices.Contains(targets, node.Name), r.last.PodsOn(node.Name))
		summary.Layout.Nodes = append(summary.Layout.Nodes, load)
	}
	for _, workload := range slices.SortedFunc(maps.Keys(r.rows), snapshot.Ref.Compare) {
		row := r.rows[workload]
		if p.Verdict.Passes() && len(model.Healthy(r.last.PodsOf(workload))) >= row.Ready {
			// What it lacked while a batch was out, it has again at the end.
			row.After = row.Ready
			row.Lacking = nil
			row.Displaced = false
		}
		if row.Move == model.MoveEvict && len(r.Batches) > 1 {
			// The scheduler decides how many of its pods a later batch has.
			row.Lowest = min(row.Lowest, row.Floor)
		}
		summary.Workloads = append(summary.Workloads, row)
	}
	return summary
}
