// Package plan says whether one drain will finish, and why not. Package model simulates it, and package rules judges that.
package plan

import (
	"slices"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
)

// Verdict says whether a drain will finish.
type Verdict string

// The verdicts.
const (
	Drainable Verdict = "drainable"
	Waits     Verdict = "waits"
	Blocked   Verdict = "blocked"
	Unknown   Verdict = "unknown"
)

// Badness orders the verdicts, with the best first.
func (v Verdict) Badness() int { return slices.Index([]Verdict{Drainable, Waits, Blocked, Unknown}, v) }

// Passes reports whether the drain may start.
func (v Verdict) Passes() bool { return v == Drainable || v == Waits }

// With is the verdict once these findings count too.
func (v Verdict) With(findings []finding.Finding) Verdict {
	switch {
	case v == Unknown || slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Undecided }):
		return Unknown
	case slices.ContainsFunc(findings, finding.Finding.Blocks):
		return Blocked
	}
	return v
}

// Plan is a simulated drain with its verdict.
type Plan struct {
	*model.Drain
	Verdict  Verdict
	Findings []finding.Finding
	// Roll is set if those two are of a whole roll. Drain is then its first batch.
	Roll *Roll
}

// Make simulates a drain, and judges it.
func Make(meter *model.Meter, cluster *model.Cluster, options model.Options) *Plan {
	return Judge(cluster.Simulate(meter, options).Drain(options.Depth))
}

// Judge applies the rules to a drain. If its simulations were stopped, the verdict is Unknown.
func Judge(d *model.Drain) *Plan {
	p := &Plan{Drain: d, Verdict: Drainable, Findings: rules.Judge(d)}
	if d.Err() != nil {
		return &Plan{Drain: d, Verdict: Unknown}
	}
	if len(p.waitingPods()) > 0 {
		p.Verdict = Waits
	}
	p.Verdict = p.Verdict.With(p.Findings)
	return p
}

// Add takes in further findings, with their exceptions, and updates the verdict.
func (p *Plan) Add(more ...finding.Finding) {
	p.Findings = rules.Accept(slices.Concat(p.Findings, more), p.Allow)
	p.Verdict = p.Verdict.With(p.Findings)
}

// Summary is what a report shows of a plan.
type Summary struct {
	Verdict Verdict
	Nodes   []string
	Pods    []Pod
	// Workloads is the table of availability. It is empty where the cluster goes, or no pod moves.
	Workloads []*model.Availability
	Findings  []finding.Finding
	Estimate  model.Estimate
	Layout    Layout
	// NewPools are the nodes that the verdict counts on, although they do not exist.
	NewPools []pool.Pool
	// Batches are those of a roll.
	Batches []Batch
}

// Summary takes a pass over all pods, so it is only for a plan that is shown.
func (p *Plan) Summary() Summary {
	if p.Roll != nil {
		return p.Roll.summary(p)
	}
	summary := Summary{
		Verdict:  p.Verdict,
		Nodes:    p.Targets,
		Pods:     p.Outcomes(),
		Findings: p.Findings,
		Estimate: p.EstimateTime(),
		Layout:   p.layout(),
		NewPools: p.NewPools,
	}
	if p.Mode.ClusterStays() && p.Mode.MovesPods() {
		summary.Workloads = p.Table.Rows
	}
	return summary
}
