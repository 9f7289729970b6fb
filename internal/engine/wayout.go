package engine

import (
	"context"
	"slices"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/mode"
)

// findWayOut proves which flags would let this call's plan pass.
func (p *planning) findWayOut(ctx context.Context) error {
	if p.tfApply != nil && p.drain.Mode.IsExternal() && !p.offline() {
		return p.findWayToApply(ctx)
	}
	return p.searchFlags(ctx, p.drain, p.policy, &p.chosen)
}

// findWayToFix proves the flags for a Fix, which is what follows the plan of another tool's drain.
func (p *planning) findWayToFix(ctx context.Context) error {
	options, policy := p.drain, p.policy
	if !options.Mode.IsExternal() {
		options.Mode = mode.External
	}
	policy.Generated = true
	return p.searchFlags(ctx, options, policy, nil)
}

func (p *planning) searchFlags(ctx context.Context, options plan.Options, policy fix.Policy, known *fix.Outcome) error {
	if p.result.Verdict == plan.Unknown {
		return nil
	}
	way := fix.FindWayOut(p.planner, options, policy, known)
	if policy.NoFence == "" && len(way.Changes) > len(p.chosen.Changes) {
		var err error
		if policy.NoFence, err = p.whyNoFence(ctx, way.Changes); err != nil {
			return err
		}
		if policy.NoFence != "" {
			way = fix.FindWayOut(p.planner, options, policy, nil)
		}
	}
	way.Findings = slices.Concat(way.Findings, p.expired)
	p.result.WayOut = way
	return nil
}
