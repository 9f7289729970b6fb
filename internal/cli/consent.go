package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// showPlan prints the plan of a run that is about to ask or start. With JSON or HTML, stdout waits for the end.
func (v *invocation) showPlan(result engine.Result) error {
	v.setResult(result)
	onScreen := isTerminal(v.Stdout)
	if v.output.once() || (onScreen && v.acceptedFlags != nil) {
		return nil
	}
	v.planOnScreen = onScreen
	var text string
	if onScreen && v.mayAsk() && v.output.format == formatText {
		text = report.Question(&v.doc, v.style(), linesForPlan(v.Stdout))
	} else {
		text = report.Consent(&v.doc, v.style())
	}
	if _, err := io.WriteString(v.reports, text+"\n"); err != nil {
		return fmt.Errorf("write the plan: %w", err)
	}
	return nil
}

// mayAsk reports whether someone is there to see a question and to answer it.
func (v *invocation) mayAsk() bool {
	return isTerminal(v.Stdin) && isTerminal(v.Stderr) && !v.write.Approved
}

// questionStyle is for a plan on standard error, which is text whatever the report's format.
func (v *invocation) questionStyle() report.Style {
	return report.Style{Colour: colourWanted(), Details: v.flags.Bool("details")}
}

// linesForPlan leaves room for the question.
func linesForPlan(terminal io.Writer) int {
	_, rows := terminalSize(terminal)
	return rows - 4
}

func (v *invocation) approveRun(ctx context.Context, proposal engine.Proposal) error {
	if proposal.Late {
		defer v.screen.pause()()
		_, _ = io.WriteString(v.messages, report.Changes(proposal.Result.Changes))
		return v.ask(ctx, "also make "+plaintext.Plural(proposal.Changes, "change")+" for a new blocker")
	}
	switch {
	case v.planOnScreen:
	case v.mayAsk():
		_, _ = io.WriteString(v.messages, report.Question(&v.doc, v.questionStyle(), linesForPlan(v.Stderr)))
	case v.output.once() && isTerminal(v.Stdin):
		_, _ = io.WriteString(v.messages, report.Consent(&v.doc, report.Style{}))
	}
	return v.ask(ctx, v.question(proposal))
}

// question lists what a run would do, after any first steps.
func (v *invocation) question(proposal engine.Proposal, steps ...string) string {
	releases := len(proposal.Result.Releases)
	if proposal.Changes > 0 || proposal.Nodes+releases == 0 {
		steps = append(steps, "make "+plaintext.Plural(proposal.Changes, "change")+toObjects(proposal))
	}
	if releases > 0 {
		steps = append(steps, "delete "+plaintext.Plural(releases, "object")+" with no undo")
	}
	if v.line.command == "roll" {
		steps = append(steps, "roll "+plaintext.Plural(proposal.Nodes, "node"))
	} else if proposal.Nodes > 0 {
		steps = append(steps, "empty "+plaintext.Plural(proposal.Nodes, "node"))
	}
	return plaintext.List(steps) + " in " + proposal.Result.Context
}

// toObjects squares the count of changes with the plan, which may give one line to each object.
func toObjects(proposal engine.Proposal) string {
	changes := proposal.Result.Changes
	objects := sets.New[snapshot.Ref]()
	for _, change := range changes {
		objects.Insert(change.Object)
	}
	if objects.Len() == len(changes) {
		return ""
	}
	return " to " + plaintext.Plural(objects.Len(), "object")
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
