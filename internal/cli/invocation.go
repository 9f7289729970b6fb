package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/report"
)

// invocation is one command being run.
type invocation struct {
	Process
	program []string
	line    commandLine
	flags   *cli.Context

	format  string
	log     zerolog.Logger
	screen  *screen
	started time.Time
	// doc is built up as the command goes; printed is set once it is on stdout.
	doc     report.Document
	printed bool
	client  *kube.Client

	// unbounded ends with a signal but not with --timeout; abandoned ends with a second signal.
	unbounded, abandoned context.Context
	// child, while set, gets the signals instead.
	child atomic.Pointer[os.Process]
}

func (v *invocation) run(ctx context.Context, c command) error {
	v.started, v.format = time.Now(), "text"
	v.doc = report.Document{Command: c.name, Version: v.Version, Verdict: plan.Unknown}
	if c.formats != nil {
		if v.format = v.text("output", c.formats[0]); !slices.Contains(c.formats, v.format) {
			return fmt.Errorf("-o %s is not a format of %s; use one of %s", v.format, c.name, strings.Join(c.formats, ", "))
		}
	}
	if err := v.startLog(); err != nil {
		return err
	}
	defer v.watchSignals(ctx)()
	ctx = v.unbounded
	if timeout := v.flags.Duration("timeout"); timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s (--timeout)", timeout))
		defer cancel()
	}
	err := v.checkNumbers()
	if err == nil {
		err = c.run(v, ctx)
	}
	if _, coded := errors.AsType[*exitError](err); err != nil && !coded && ctx.Err() != nil {
		err = fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
	// A script that reads JSON gets a document even when nothing could be planned.
	if err != nil && !v.printed && v.format == "json" {
		if v.doc.Error = err.Error(); v.doc.Result != nil {
			v.doc.Result.Cause = v.doc.Error
		}
		return errors.Join(err, v.print(nil))
	}
	return err
}

func (v *invocation) watchSignals(parent context.Context) (stop func()) {
	var interrupt, abandon context.CancelCauseFunc
	v.abandoned, abandon = context.WithCancelCause(parent)
	v.unbounded, interrupt = context.WithCancelCause(v.abandoned)
	go func() {
		var first time.Time
		for {
			select {
			case <-v.abandoned.Done():
				return
			case signal := <-v.Signals:
				if child := v.child.Load(); child != nil {
					v.forward(child, signal)
				} else if first.IsZero() {
					first = time.Now()
					interrupt(fmt.Errorf("stopped by a signal (%s)", signal))
				} else if time.Since(first) > time.Second {
					// A wrapper may pass on the very signal that the terminal also sent.
					abandon(errors.New("stopped by a second signal"))
				}
			}
		}
	}()
	return func() { abandon(nil) }
}

// text reads a flag. An empty variable in the environment counts as unset.
func (v *invocation) text(name, fallback string) string {
	return cmp.Or(v.flags.String(name), fallback)
}

func (v *invocation) list(name string) []string {
	return slices.DeleteFunc(slices.Clone(v.flags.StringSlice(name)), func(value string) bool { return value == "" })
}

// names reads a repeatable flag whose values may also be separated by commas.
func (v *invocation) names(name string) []string {
	return strings.FieldsFunc(strings.Join(v.list(name), ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func (v *invocation) oneOf(name string, choices ...string) (string, error) {
	value := v.text(name, choices[0])
	if !slices.Contains(choices, value) {
		return "", fmt.Errorf("--%s is %q; use %s", name, value, strings.Join(choices, " or "))
	}
	return value, nil
}

func (v *invocation) checkNumbers() error {
	for _, name := range []string{"timeout", "soak", "stall-timeout", "unreachable-wait"} {
		if v.flags.Duration(name) < 0 {
			return fmt.Errorf("--%s is negative; give a length of time such as 10m", name)
		}
	}
	if v.flags.Int("max-parallel-nodes") < 0 {
		return errors.New("--max-parallel-nodes is negative; give a count, or 0 for all")
	}
	if every := v.flags.Duration("renew-every"); v.flags.IsSet("renew-every") && (every < 50*time.Millisecond || every > time.Minute) {
		return errors.New("--renew-every must be between 50ms and 1m")
	}
	return nil
}

func (v *invocation) dryRun() dryRun {
	if mode, declared := v.flags.Generic(flagDryRun).(*dryRun); declared {
		return *mode
	}
	return ""
}

func (v *invocation) style() report.Style {
	return report.Style{Markdown: v.format == "markdown", Colour: isTerminal(v.Stdout) && colourWanted()}
}

func colourWanted() bool { return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" }

// print writes the document to stdout, through forPeople unless a machine's format was asked for.
func (v *invocation) print(forPeople func(*report.Document, report.Style) string) error {
	v.printed = true
	var err error
	switch v.format {
	case "json":
		err = report.JSON(v.Stdout, &v.doc)
	case "sarif":
		err = report.SARIF(v.Stdout, &v.doc)
	case "policyreport":
		err = report.PolicyReport(v.Stdout, &v.doc)
	default:
		_, err = io.WriteString(v.Stdout, forPeople(&v.doc, v.style()))
	}
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}
