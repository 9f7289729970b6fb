package cli

import (
	"context"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/report"
)

func (v *invocation) plan(ctx context.Context) error {
	options, err := v.given.Plan()
	if err != nil {
		return err
	}
	v.addTerraformPlan(&options)
	if options.External || options.Terraform != nil {
		v.ignoreSharedHandovers(&options.Fixes)
	}
	if err := options.Validate(); err != nil {
		return err
	}
	e, err := v.newEngine()
	if err != nil {
		return err
	}
	return v.reportPlan(e.Plan(ctx, options))
}

// ignoreSharedHandovers keeps what a variable or the config file says of drainguard's own drains out of the plan of another tool's.
func (v *invocation) ignoreSharedHandovers(fixes *engine.Fixes) {
	if !v.line.has(flagSurgeFirst) {
		fixes.Surge = fixes.Surge || fixes.SurgeFirst
		fixes.SurgeFirst = false
	}
	if !v.line.has(flagMaxSurge) {
		fixes.MaxSurge = nil
	}
}

// reportPlan prints a plan or an audit, and ends with its verdict.
func (v *invocation) reportPlan(result engine.Result) error {
	v.setResult(result)
	if result.NothingToDo != "" {
		return v.printNothingToDo(result)
	}
	if result.Err != nil && !result.Stopped() {
		return result.Err
	}
	v.setNext(result)
	if err := v.print(report.Plan); err != nil {
		return err
	}
	if result.Outcome != engine.Undecided {
		return exit(result.ExitCode())
	}
	unread := finding.Filter(result.Findings, func(f finding.Finding) bool { return f.Rule == rules.Permission })
	return exit(result.ExitCode(), append([]string{"the verdict is unknown"}, report.BlockerDigest(&v.doc, unread)...)...)
}
