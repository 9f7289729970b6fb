package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/report"
)

// showPlan prints the plan of a run that is about to ask or start. With JSON or HTML, stdout waits for the end.
func (v *invocation) showPlan(result engine.Result) error {
	v.setResult(result)
	if v.output.once() {
		return nil
	}
	if _, err := io.WriteString(v.reports, report.Consent(&v.doc, v.style())+"\n"); err != nil {
		return fmt.Errorf("write the plan: %w", err)
	}
	return nil
}

func (v *invocation) approveRun(ctx context.Context, proposal engine.Proposal) error {
	if proposal.Late {
		defer v.screen.pause()()
		_, _ = io.WriteString(v.messages, report.Changes(proposal.Result.Changes))
		return v.ask(ctx, "also make "+plaintext.Plural(proposal.Changes, "change")+" for a new blocker")
	}
	if v.output.once() && isTerminal(v.Stdin) {
		if _, err := io.WriteString(v.messages, report.Consent(&v.doc, report.Style{})); err != nil {
			return fmt.Errorf("write the plan: %w", err)
		}
	}
	question := "make " + plaintext.Plural(proposal.Changes, "change")
	if count := len(proposal.Result.Releases); count > 0 {
		question += ", delete " + plaintext.Plural(count, "object") + " with no undo,"
	}
	if v.line.command == "roll" {
		question += " and roll " + plaintext.Plural(proposal.Nodes, "node")
	} else if proposal.Nodes > 0 {
		question += " and empty " + plaintext.Plural(proposal.Nodes, "node")
	}
	return v.ask(ctx, strings.TrimSuffix(question, ",")+" in "+proposal.Result.Context)
}

func (v *invocation) approveRestore(ctx context.Context, proposal engine.Proposal) error {
	v.setResult(proposal.Result)
	changes := plaintext.Plural(proposal.Changes, "change")
	if isTerminal(v.Stdin) {
		_, _ = io.WriteString(v.messages, report.Records(&v.doc, report.Style{}, "RECORDED", changes+"."))
	}
	return v.ask(ctx, "undo "+changes+" in "+proposal.Result.Context)
}

// ask prompts on a terminal, and is an error anywhere else.
func (v *invocation) ask(ctx context.Context, question string) error {
	if !isTerminal(v.Stdin) {
		const format = "%s needs consent to %s, and there is no terminal to ask on; " +
			"pass --yes, or set %s=true. Nothing was changed"
		return fmt.Errorf(format, v.line.command, question, envName("yes"))
	}
	_, _ = fmt.Fprintf(v.messages, "\nMay drainguard %s? [y/N] ", plaintext.Escape(question))
	// The read cannot be cancelled, so it is left to end with the process.
	agreed := make(chan bool, 1)
	go func() { agreed <- readYes(v.Stdin) }()
	select {
	case yes := <-agreed:
		if yes {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("no consent was given. Nothing was changed")
}

// readYes reads one byte at a time, so that nothing meant for a wrapped command is read ahead.
func readYes(from io.Reader) bool {
	var answer string
	b := make([]byte, 1)
	for !strings.HasSuffix(answer, "\n") {
		if _, err := from.Read(b); err != nil {
			return false
		}
		answer += string(b)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
