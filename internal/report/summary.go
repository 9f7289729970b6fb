package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Terraform keeps only the last 8 KiB of output, and the cause has to be within it.
const maxInSummary = 10

var phaseWords = map[status.Phase]string{
	status.Done:       "DONE",
	status.DryRun:     "DRY RUN",
	status.Failed:     "FAILED",
	status.NotStarted: "FAILED",
}

// Headline says in one sentence how a run ended.
func Headline(d *Document) string {
	run := d.Run
	if run.Roll != nil {
		return rollHeadline(d, run.Roll)
	}
	took := run.Took.Round(100 * time.Millisecond)
	pods := plaintext.Plural(run.Evicted, "pod")
	evicted := fmt.Sprintf("evicted %s from %s in %s.", pods, plaintext.Plural(len(d.Nodes), "node"), took)
	switch {
	case run.Phase == status.DryRun:
		return "nothing was changed, so nothing may be destroyed yet."
	case run.Phase != status.Done:
		return fmt.Sprintf("%s did not finish, and evicted %s in %s. Do not destroy the machines.", d.Command, pods, took)
	case run.Losses() > 0:
		return "teardown has finished, but the destroy will delete " + plaintext.Plural(run.Losses(), "disk") + " that should stay."
	case run.SafeToDestroy && len(run.LeftBehind) > 0:
		return evicted + " The machines may be destroyed, but see what is left behind."
	case run.SafeToDestroy:
		return evicted + " The machines may be destroyed."
	case len(run.Cordoned) > 0:
		return evicted + " Read the caveats before you destroy the machines."
	}
	return d.Command + " has finished. No node was drained by drainguard."
}

// Summary renders the end of a run. A page that is written only once has the plan and the picture too.
func Summary(d *Document, style Style) string {
	d = style.worded(d)
	p := style.page()
	summary(p, d, style)
	p.picture(d)
	p.fold("The plan", func() { consent(p, d, style) })
	foldFindings(p, d, style)
	return p.String()
}

// DryRun renders the plan and then the summary.
func DryRun(d *Document, style Style) string {
	if style.Format != HTML {
		return Consent(d, style) + "\n" + Summary(d, style)
	}
	d = style.worded(d)
	p := style.page()
	summary(p, d, style)
	consent(p, d, style)
	p.picture(d)
	foldFindings(p, d, style)
	return p.String()
}

// foldFindings adds what the plan of a run has only with Details.
func foldFindings(p page, d *Document, style Style) {
	if !style.Details {
		p.fold("Findings by workload", func() { findingBlocks(p, d, perFold) })
	}
}

func summary(p page, d *Document, style Style) {
	run := d.Run
	limit := style.limit(maxInSummary)
	p.title(phaseWords[run.Phase], Headline(d))
	// Elsewhere, the plan has come first, and stderr follows with the cause.
	if style.Format == HTML {
		provenance(p, d)
		if d.Cause != "" {
			p.line(1, "Cause", d.Cause)
		}
	}
	caveatLines(p, caveats(d), limit)
	observedAvailability(p, d, limit)
	cappedLines(p, "Still there", mapped(run.Remaining, describePod), limit)
	cappedLines(p, "Not confirmed stopped", mapped(run.Unconfirmed, describePod), limit)
	cappedLines(p, "Kept on purpose", mapped(run.Kept, describePod), limit)
	if out := stillOut(d); len(out) > 0 && run.Phase == status.Failed {
		cappedLines(p, "Stays cordoned", out, limit)
	} else if len(run.Cordoned) > 0 {
		p.line(1, "Cordoned", plaintext.List(run.Cordoned))
		foldNames(p, run.Cordoned, plaintext.Listed)
	}
	isOut := func(r record.Result) bool {
		return run.Roll != nil && r.Status == record.Kept && r.Object.Kind == snapshot.KindNode
	}
	records(p, slices.DeleteFunc(slices.Clone(d.Records), isOut), limit)
	if len(run.Deleted) > 0 {
		p.line(1, "Deleted, with no undo", listUpTo(mapped(run.Deleted, snapshot.Ref.String), limit))
	}
	leftBehind(p, d, style)
	switch {
	case d.Command == "teardown" && run.Phase == status.Done && d.Next != nil:
		p.paragraph("The changes stay for the destroy. Only if you call that off, undo them with:")
		p.command(1, d.Next)
	case run.Roll != nil && run.Phase == status.Failed && len(run.Roll.Done)+len(run.Roll.Out) > 0:
		howToGoOn(p, d)
	default:
		next(p, d)
	}
	if len(d.Reopen) > 1 {
		p.heading("If the nodes come back, an uncordon alone leaves them out of the load balancers:")
	} else if d.Reopen != nil {
		p.heading("When the nodes are back:")
	}
	for _, command := range d.Reopen {
		p.command(1, command)
	}
}

func caveats(d *Document) []string {
	var messages []string
	for _, caveat := range d.Run.Caveats {
		message := caveat.Message
		if caveat.Reason == status.CaveatClusterLost {
			message += "; if it returns, run: " + Shell(d.Restore)
		}
		messages = append(messages, message)
	}
	return append(messages, SyncCaveats(d)...)
}

// caveatLines folds none, as each takes something from the headline.
func caveatLines(p page, lines []string, limit int) {
	if !p.folds() {
		cappedLines(p, "Caveat", lines, limit)
		return
	}
	for _, line := range lines {
		p.line(1, "Caveat", line)
	}
}

func cappedLines(p page, label string, lines []string, limit int) {
	for _, line := range first(limit, lines) {
		if !p.folds() {
			line = plaintext.Clip(line, 1000)
		}
		p.line(1, label, line)
	}
	p.endList(min(len(lines), limit))
	if len(lines) > limit {
		p.line(1, label, fmt.Sprintf("%d more; --details and -o json list them all", len(lines)-limit))
	}
}

func describePod(pod status.Pod) string { return plaintext.Clip(pod.String(), 300) }

// Failure explains a run that failed, briefly enough for the end of a log.
func Failure(d *Document, err error) []string {
	const few = 3
	run := d.Run
	lines := []string{plaintext.Clip(err.Error(), 1000)}
	lines = append(lines, BlockerDigest(d, run.Blockers)...)
	lines = append(lines, first(few, stillOut(d))...)
	for _, wait := range first(few, run.Waits) {
		lines = append(lines, wait.Message)
	}
	// A pod that only waits for an earlier tier is not the cause.
	causes := filtered(run.Remaining, func(pod status.Pod) bool { return pod.Wait.Reason != status.EarlierTier })
	for _, pod := range first(few, causes) {
		lines = append(lines, plaintext.Clip("pod "+pod.String(), 400))
	}
	return lines
}
