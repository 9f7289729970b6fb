package cli

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/status"
)

// drainOptions reads the flags of drain, roll and fix.
func (v *invocation) drainOptions() (engine.DrainOptions, error) {
	options, err := v.given.Drain()
	err = cmp.Or(err, v.attend(&options))
	return options, err
}

// attend connects a run to the terminal, and to the flags that only a command line has.
func (v *invocation) attend(options *engine.DrainOptions) error {
	v.doc.Run = &status.Run{Phase: status.NotStarted}
	v.addTerraformPlan(&options.PlanOptions)
	options.WriteOptions = v.write
	options.Observe = v.output.format == formatHTML
	options.Progress = v.showProgress
	options.Planned = v.showPlan
	options.Approve = v.approveRun
	if v.mayAsk() {
		options.Offer = v.offerWayOut
	}
	_, err := v.given.URL(option.NotifyURL)
	return err
}

func (v *invocation) addTerraformPlan(options *engine.PlanOptions) {
	options.Terraform = v.terraform
	// A variable or the config file may be meant for other calls too.
	if v.terraform != nil || v.line.has(flagTerraformCluster) {
		options.TerraformCluster = v.flags.String(flagTerraformCluster)
	}
}

func (v *invocation) drain(ctx context.Context) error {
	options, err := v.drainOptions()
	if err != nil {
		return err
	}
	return v.callEngine(options.Validate(), func(e *engine.Engine) engine.Result { return e.Drain(ctx, options) })
}

func (v *invocation) teardown(ctx context.Context) error {
	options, err := v.given.Teardown()
	if err := cmp.Or(v.attend(&options.DrainOptions), err); err != nil {
		return err
	}
	return v.callEngine(options.Validate(), func(e *engine.Engine) engine.Result { return e.Teardown(ctx, options) })
}

func (v *invocation) fix(ctx context.Context) error {
	drain, err := v.drainOptions()
	if err != nil {
		return err
	}
	options := engine.FixOptions{PlanOptions: drain.PlanOptions, WriteOptions: drain.WriteOptions, KeepFixes: drain.KeepFixes}
	options.BestEffort = v.flags.Bool("best-effort")
	options.For = v.flags.duration("for")
	if v.line.wrapped != nil {
		if _, err := exec.LookPath(v.line.wrapped[0]); err != nil {
			return fmt.Errorf("cannot run the command after --: %w. Nothing was changed", err)
		}
		options.Command = v.runChild
	}
	return v.callEngine(options.Validate(), func(e *engine.Engine) engine.Result { return e.Fix(ctx, options) })
}

// callEngine makes the call unless its options have a fault, and tells of its end in the report and to --notify-url.
func (v *invocation) callEngine(fault error, call func(*engine.Engine) engine.Result) error {
	if fault != nil {
		return fault
	}
	e, err := v.newEngine()
	if err == nil {
		err = v.reportRun(call(e))
	}
	if v.write.DryRun == engine.NoDryRun {
		v.notify(err)
	}
	return err
}
