// Package fix does all the searching: for the smallest changes that let a drain finish, the size of a new pool, the nodes
// that a cloud may pick, and the options under which a plan passes. It changes nothing itself; package undo does.
package fix

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
	"github.com/drainguard/drainguard/internal/snapshot"
)

const (
	// maxSimulations is several times what a pool of 5,000 nodes needs, if the cloud may pick any one of them.
	maxSimulations = 20_000
	// The memo keeps the latest simulations, as long as they have no more pods than this together.
	maxRemembered     = 64
	maxRememberedPods = 50_000
)

// Search plans any number of drains of one cluster, under one context and one limit. It is not safe for concurrent use.
type Search struct {
	cluster *model.Cluster
	meter   *model.Meter
	memo    []remembered
}

// question is all that a simulation depends on. Two are compared in full, so that no new option can be forgotten.
type question struct {
	trial   model.Trial
	options model.Options
}

type remembered struct {
	question
	simulation *model.Simulation
	// sized has the new pools with their least counts, once those have been looked for.
	sized []pool.Pool
}

// NewSearch starts a search, which ends with the context.
func NewSearch(ctx context.Context, cluster *model.Cluster) *Search {
	return &Search{cluster: cluster, meter: model.NewMeter(ctx, maxSimulations)}
}

// Simulations counts those that the search has run.
func (s *Search) Simulations() int { return s.meter.Used }

func asking(trial model.Trial, options model.Options) question {
	options.Depth = model.Thorough
	options.NewPools = pool.Clone(options.NewPools)
	handovers := map[snapshot.Ref]int{}
	maps.Copy(handovers, options.Handovers)
	options.Handovers = handovers
	return question{trial: trial, options: options}
}

// recall returns the memo's entry for a drain, which it simulates if there is none.
func (s *Search) recall(trial model.Trial, options model.Options) *remembered {
	asked := asking(trial, options)
	if i := slices.IndexFunc(s.memo, func(r remembered) bool { return reflect.DeepEqual(r.question, asked) }); i >= 0 {
		return &s.memo[i]
	}
	return s.remember(asked, s.cluster.With(trial).Simulate(s.meter, asked.options))
}

func (s *Search) remember(asked question, simulation *model.Simulation) *remembered {
	kept := min(len(s.memo), maxRemembered-1, maxRememberedPods/max(1, len(simulation.Items)))
	s.memo = append(slices.Delete(s.memo, 0, len(s.memo)-kept), remembered{question: asked, simulation: simulation})
	return &s.memo[kept]
}

// plan judges a drain of the cluster as a trial would leave it. Once the search has stopped, every verdict is Unknown.
func (s *Search) plan(trial model.Trial, options model.Options) *plan.Plan {
	if options.CloudPicks() {
		return s.planEachPick(trial, options)
	}
	return s.planTargets(trial, options)
}

func (s *Search) planTargets(trial model.Trial, options model.Options) *plan.Plan {
	return plan.Judge(s.recall(trial, options).simulation.Drain(options.Depth))
}

// Outcome is the plan as it stands after the changes.
type Outcome struct {
	Plan    *plan.Plan
	Changes []Change
	// Cleared are the blockers that the changes remove.
	Cleared []finding.Finding
}

// Choose plans the drain, and with it the changes that the policy allows. It fails if the search was stopped.
func (s *Search) Choose(options model.Options, policy Policy) (Outcome, error) {
	chosen := s.chooseFully(options, policy)
	if err := s.meter.Err(); err != nil {
		return Outcome{}, err
	}
	return chosen, nil
}

func (s *Search) chooseFully(options model.Options, policy Policy) Outcome {
	if options.Roll != nil {
		return s.chooseRoll(options, policy)
	}
	c := s.sizeAndChoose(options, policy)
	verdict := c.outcome.Plan.Verdict
	if options.Depth != model.Quick && verdict != plan.Unknown && options.Mode == mode.Drain && policy.handsOverByDefault() {
		c.keepLoneReplicasUp()
	}
	if options.Depth != model.Quick && !verdict.Passes() {
		c.tryWorkarounds()
	}
	c.reportGuesses()
	return c.outcome
}
