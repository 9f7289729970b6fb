package audit

import (
	"context"
	"slices"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/overlay"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Change is what an audit of a change has beside its findings, which are those that the change adds or makes worse.
type Change struct {
	// Old are there with and without it, and Resolved only without.
	Old, Resolved []finding.Finding
	// Later are the blockers that a policy of the change adds once each workload is deployed again.
	Later []finding.Finding
	// Superseded, Unplaced and Reset are as in package overlay.
	Superseded      map[snapshot.Ref]snapshot.Ref
	Unplaced, Reset []snapshot.Ref
	// InDefault is set if some of its objects are in the default namespace, and nobody has said that they belong there.
	InDefault bool
}

// RunChange audits a cluster, or manifests, with a change and without it.
func RunChange(ctx context.Context, base, change *snapshot.Snapshot, options Options) (*Audit, error) {
	if err := change.ReadCustomWorkloads(); err != nil {
		return nil, err
	}
	audit, err := runChange(ctx, base, change, overlay.ResetSizes, options)
	// A cluster does not show which of the two an apply does to a workload without replicas, so both have to pass.
	if err == nil && len(base.Nodes) > 0 && len(audit.Change.Reset) > 0 && audit.Verdict.Passes() {
		return runChange(ctx, base, change, overlay.KeepSizes, options)
	}
	return audit, err
}

func runChange(ctx context.Context, base, change *snapshot.Snapshot, sizes overlay.Sizes, options Options) (*Audit, error) {
	applied, err := overlay.Apply(base, change, sizes)
	if err != nil {
		return nil, err
	}
	for _, s := range []*snapshot.Snapshot{base, applied.Snap} {
		if len(base.Nodes) == 0 && err == nil {
			err = s.DerivePods()
		}
	}
	if err != nil {
		return nil, err
	}
	shipped := func(ref snapshot.Ref) bool { return change.PlaceOf(ref).File != "" }
	after, err := run(ctx, applied.Snap, options, &rules.Audit{Shipped: shipped, EvalErrs: applied.EvalErrs}, nil)
	if err != nil {
		return nil, err
	}
	// Most changes alter no simulated drain, and a sample shows that at a small part of the cost.
	sampled := sampleFor(base, change, applied.Changed, after.Findings)
	before, err := run(ctx, base, options, &rules.Audit{Shipped: shipped}, sampled)
	if err == nil && sampled != nil && !simulationsAgree(before.Findings, after.Findings) {
		before, err = run(ctx, base, options, &rules.Audit{Shipped: shipped}, nil)
	}
	if err != nil {
		return nil, err
	}
	after.Change = &Change{Superseded: applied.Superseded, Unplaced: applied.Unplaced, Reset: applied.Reset}
	if len(applied.Deferred) > 0 {
		redeployed := applied.Snap.Changed(slices.Concat(applied.Snap.Budgets, applied.Deferred), nil)
		checks := &rules.Audit{Cluster: model.NewCluster(redeployed, options.GeneratedBy), Scope: options.Scope}
		later, _ := split(rules.Accept(finding.Filter(checks.Findings(), checks.Covers), options.Allow), after.Findings)
		after.Change.Later = finding.Filter(later, finding.Finding.Blocks)
	}
	after.Findings, after.Change.Old = split(after.Findings, before.Findings)
	for i, f := range after.Findings {
		if f.Rule == rules.Colocated {
			// Where the new pods go is a guess.
			after.Findings[i].Severity = finding.Note
		}
	}
	if kinds := change.Unrendered.Installers; len(kinds) > 0 {
		unjudged := finding.Finding{Rule: rules.InputIncomplete, Severity: finding.Warning, Fact: rules.NotRendered{Kinds: kinds}}
		after.Findings = append(after.Findings, unjudged)
	}
	remains := byKey(slices.Concat(after.Findings, after.Change.Old))
	after.Change.Resolved = finding.Filter(before.Findings, func(f finding.Finding) bool { return remains[f.Key()] == nil })
	after.Verdict = plan.Drainable.With(after.Findings)
	// Their rows would fail the change for old faults.
	after.Nodes = nil
	after.Pools = nil
	return after, nil
}

func byKey(findings []finding.Finding) map[finding.Key][]finding.Finding {
	index := map[finding.Key][]finding.Finding{}
	for _, f := range findings {
		index[f.Key()] = append(index[f.Key()], f)
	}
	return index
}

// split counts what could not be read as new, since it may hide anything.
func split(after, before []finding.Finding) (introduced, old []finding.Finding) {
	known := byKey(before)
	for _, f := range after {
		wasThere := slices.ContainsFunc(known[f.Key()], func(was finding.Finding) bool { return isNoWorse(was, f) })
		if wasThere && (f.Rule != rules.Permission || !f.Undecided) {
			old = append(old, f)
		} else {
			introduced = append(introduced, f)
		}
	}
	return introduced, old
}

func isNoWorse(was, now finding.Finding) bool {
	return was.Severity.Order() <= now.Severity.Order() && coversBudgets(was, now)
}

// coversBudgets is false if a further PDB has a part in a finding.
func coversBudgets(was, now finding.Finding) bool {
	return !slices.ContainsFunc(now.Budgets, func(b finding.Budget) bool {
		return !slices.ContainsFunc(was.Budgets, func(other finding.Budget) bool { return other.Object == b.Object })
	})
}
