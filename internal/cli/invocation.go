package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/report/wording"
)

// invocation is one command being run.
type invocation struct {
	Process
	line  commandLine
	flags flagValues
	common

	log    zerolog.Logger
	screen *screen
	// reports is Stdout, which cannot hold up a signal or the timeout.
	reports io.Writer
	// doc is built up as the command goes; printed is set once it is on stdout.
	doc     report.Document
	printed bool
	// planOnScreen is set once the plan that a question would be about is on a terminal.
	planOnScreen bool
	// acceptedFlags are those of an offer to which the user has said yes.
	acceptedFlags []string

	// untilSecondSignal is for what goes on after the first, which ends the command's context.
	untilSecondSignal context.Context
	// child, while set, gets the signals instead.
	child atomic.Pointer[os.Process]
}

func (v *invocation) run(ctx context.Context, c command) (err error) {
	v.doc = report.Document{Command: c.name, Version: v.Version}
	v.doc.Verdict = plan.Unknown
	configErr := v.readConfig(c)
	v.output, err = v.flags.output(c)
	if err != nil {
		return cmp.Or(configErr, err)
	}
	v.startLog()
	ctx, stop := v.watchSignals(ctx)
	defer stop()

	err = cmp.Or(configErr, v.readSettings(c))
	patience := ctx
	if timeout := v.flags.Duration("timeout"); timeout > 0 {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	v.reports = &impatientWriter{out: v.Stdout, until: patience.Done(), first: v.messages}
	if err == nil {
		err = v.readTerraformPlan(patience)
	}
	if err == nil {
		err = c.run(v, ctx)
	}
	if err == nil || v.printed || v.output.format != formatJSON {
		return err
	}
	// A script that reads JSON gets a document even when nothing could be planned.
	v.doc.Error = err.Error()
	v.doc.Cause = v.doc.Error
	return errors.Join(err, v.print(nil))
}

// setResult puts the engine's result in the document.
func (v *invocation) setResult(result engine.Result) { v.doc = v.document(result) }

func (v *invocation) document(result engine.Result) report.Document {
	return report.Document{
		Result:           result.Result,
		Command:          v.doc.Command,
		Version:          v.doc.Version,
		By:               v.write.By,
		Words:            wording.Style{Complete: v.withClusterFlags, OfRoll: v.doc.Command == "roll"},
		HasTerraformPlan: v.terraform != nil,
		FailsOnWarnings:  errors.Is(result.Err, engine.ErrWarnings),
	}
}

func (v *invocation) style() report.Style {
	formats := map[string]report.Format{formatMarkdown: report.Markdown, formatHTML: report.HTML}
	return report.Style{Format: formats[v.output.format], Colour: isTerminal(v.Stdout) && colourWanted(), Details: v.flags.Bool("details")}
}

func colourWanted() bool { return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" }

// print writes the document to stdout, through forPeople unless a machine's format was asked for.
func (v *invocation) print(forPeople func(*report.Document, report.Style) string) error {
	v.printed = true
	var err error
	switch v.output.format {
	case formatJSON:
		err = report.JSON(v.reports, &v.doc)
	case formatSARIF:
		err = report.SARIF(v.reports, &v.doc)
	case formatGitHub:
		err = v.printForGitHub(forPeople)
	case formatPolicyReport:
		err = report.PolicyReport(v.reports, &v.doc)
	case formatPrometheus:
		err = report.Prometheus(v.reports, &v.doc)
	default:
		_, err = io.WriteString(v.reports, forPeople(&v.doc, v.style()))
	}
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}

func (v *invocation) printRecords(word, headline string) error {
	return v.print(func(d *report.Document, style report.Style) string { return report.Records(d, style, word, headline) })
}

func (v *invocation) printNothingToDo(result engine.Result) error {
	return v.print(func(d *report.Document, style report.Style) string {
		return report.NothingToDo(d, style, result.NothingToDo)
	})
}
