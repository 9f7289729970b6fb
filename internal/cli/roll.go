package cli

import (
	"context"
	"fmt"
	"os/exec"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/drainguard/drainguard/internal/engine"
)

func (v *invocation) roll(ctx context.Context) error {
	drain, err := v.drainOptions()
	if err != nil {
		return err
	}
	options := engine.RollOptions{
		DrainOptions: drain,
		Expect:       engine.Expect(v.flags.String("expect")),
		NodeTimeout:  v.flags.duration("node-timeout"),
	}
	if text := v.flags.String(flagMaxUnavailable); text != "" {
		options.MaxUnavailable = new(intstr.Parse(text))
	}
	if check := v.flags.String(flagCheck); check != "" {
		options.Check = func(ctx context.Context) error { return runCheck(ctx, check) }
	}
	if v.line.wrapped != nil {
		options.Command = v.runForNode
	}
	if v.line.wrapped != nil && v.write.DryRun == engine.NoDryRun {
		if _, err := exec.LookPath(v.line.wrapped[0]); err != nil {
			return fmt.Errorf("cannot run the command after --: %w. Nothing was changed", err)
		}
	}
	return v.callEngine(options.Validate(), func(e *engine.Engine) engine.Result { return e.Roll(ctx, options) })
}
