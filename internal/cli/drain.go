package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/status"
)

// drainOptions reads the flags of drain, roll, teardown and fix.
func (v *invocation) drainOptions() (engine.DrainOptions, error) {
	planOptions, err := v.planOptions()
	if err != nil {
		return engine.DrainOptions{}, err
	}
	v.doc.Run = &status.Run{Phase: status.NotStarted}
	_, notifyErr := v.flags.url("notify-url")
	healthURL, healthErr := v.flags.url("health-url")

	options := engine.DrainOptions{
		PlanOptions:  planOptions,
		WriteOptions: v.write,
		KeepFixes:    v.flags.Bool("keep-fixes"),
		KeepCordon:   v.flags.Bool("keep-cordon"),
		BalancerWait: v.flags.duration("balancer-wait"),
		Observe:      v.output.format == formatHTML,
		Progress:     v.showProgress,
	}
	options.Planned = v.showPlan
	options.Approve = v.approveRun
	options.Pacing.HealthCheck = healthCheck(healthURL)
	return options, errors.Join(notifyErr, healthErr)
}

func (v *invocation) drain(ctx context.Context) error {
	options, err := v.drainOptions()
	if err != nil {
		return err
	}
	return v.callEngine(options.Validate(), func(e *engine.Engine) engine.Result { return e.Drain(ctx, options) })
}

func (v *invocation) teardown(ctx context.Context) error {
	drain, err := v.drainOptions()
	if err != nil {
		return err
	}
	options := engine.TeardownOptions{
		DrainOptions: drain,
		WholeCluster: v.flags.Bool("whole-cluster"),
		Release: leftover.Release{
			LoadBalancers: v.flags.Bool(flagDeleteBalancers),
			Volumes:       v.flags.Bool(flagDeleteVolumes),
			NodeClaims:    v.flags.Bool(flagDeleteNodeClaims),
		},
		EvictWebhooks: v.flags.Bool("evict-webhooks"),
		Scope:         engine.Scope{Namespaces: v.flags.names(flagNamespace), Excluded: v.excludedNamespaces()},
		SkipDrain:     given(v.flags, "skip-drain", v.flags.Bool),
	}
	if options.Release.Any() {
		if err := v.checkScopeNarrows(); err != nil {
			return err
		}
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
