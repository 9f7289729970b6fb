package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/status"
)

// maxLines is the most that a plan or an audit takes as text, without --details.
const maxLines = 60

// maxMarkdownBytes keeps a report well within what a pull request's comment may hold.
const maxMarkdownBytes = 19_000

// limits cap the lists of a summary.
type limits struct{ causes, rows, remedies, commandFlags int }

// shrinking are tried in turn, until the summary fits.
var shrinking = []limits{
	{causes: 12, rows: 10, remedies: 5, commandFlags: 24},
	{causes: 12, rows: 6, remedies: 4, commandFlags: 16},
	{causes: 12, rows: 4, remedies: 3, commandFlags: 16},
	{causes: 12, rows: 3, remedies: 2, commandFlags: 16},
	{causes: 12, rows: 2, remedies: 2, commandFlags: 16},
	{causes: 10, rows: 1, remedies: 2, commandFlags: 12},
	{causes: 8, rows: 1, remedies: 1, commandFlags: 12},
	{causes: 6, rows: 1, remedies: 1, commandFlags: 12},
	{causes: 5, rows: 1, remedies: 1, commandFlags: 12},
	{causes: 4, rows: 1, remedies: 1, commandFlags: 12},
	{causes: 3, rows: 1, remedies: 1, commandFlags: 8},
	{causes: 1, rows: 1, remedies: 1, commandFlags: 4},
}

var unlimited = limits{causes: math.MaxInt32, rows: math.MaxInt32, remedies: shrinking[0].remedies, commandFlags: math.MaxInt32}

// overview is a document with its findings grouped by cause.
type overview struct {
	*Document
	views []causeView
}

func overviewOf(d *Document) overview { return overview{d, d.viewsOf(d.Findings)} }

// Plan renders a plan or an audit: the verdict, the causes, the changes, and what to do next.
func Plan(d *Document, style Style) string {
	d = style.worded(d)
	o := overviewOf(d)
	fitting := unlimited
	switch {
	case style.Format == HTML && !style.Details:
		fitting = onPage
	case !style.Details:
		fitting = o.fittingLimits()
	}
	render := func(subjects int) string {
		p := style.page()
		o.summarize(p, fitting)
		if style.Details {
			details(p, d, subjects)
		}
		closing(p, d, fitting)
		p.picture(d)
		if !style.Details {
			p.fold("Findings by workload", func() { details(p, d, subjects) })
		}
		return p.String()
	}
	if style.Details {
		return render(unlimited.rows)
	}
	subjects := 200
	text := render(subjects)
	for style.Format == Markdown && len(text) > maxMarkdownBytes && subjects > 0 {
		subjects = subjects * 2 / 3
		text = render(subjects)
	}
	return text
}

// NothingToDo renders a call that had no drain to plan. A Terraform plan may still have something to say.
func NothingToDo(d *Document, style Style, why string) string {
	p := style.page()
	if d.Run != nil && d.Run.Phase == status.DryRun {
		p.title(phaseWords[status.DryRun], why+".")
	} else {
		p.title("DONE", "nothing to do: "+why+".")
	}
	provenance(p, d)
	shown, _ := overviewOf(d).deciding()
	causeList(p, shown, unlimited)
	return p.String()
}

func (o overview) fittingLimits() limits {
	for _, l := range shrinking {
		p := &textPage{}
		o.summarize(p, l)
		closing(p, o.Document, l)
		if strings.Count(p.String(), "\n") <= maxLines {
			return l
		}
	}
	return shrinking[len(shrinking)-1]
}

func (o overview) summarize(p page, l limits) {
	header(p, o.Document, l)
	shown, rest := o.deciding()
	causeList(p, shown, l)
	changeList(p, o.Changes, l)
	if o.Audit != nil {
		readinessTables(p, o.Audit, l)
		changeAccount(p, o.Document, l)
	}
	if l != unlimited {
		leftOut(p, rest)
	}
}

// deciding picks the causes behind the verdict: the blockers, or without any, the waits, the losses and the warnings.
func (o overview) deciding() (shown, rest []causeView) {
	blocked := finding.Count(o.Findings, finding.Blocker) > 0
	for _, a := range o.views {
		if a.rule == rules.Restarts {
			// The table under the headline has them.
			continue
		}
		matters := a.severity == finding.Warning || a.waits() || a.allowed()
		// An exception that has expired may be why there is a blocker.
		if a.severity == finding.Blocker || a.rule == rules.ExceptionExpired || (!blocked && matters) {
			shown = append(shown, a)
		} else {
			rest = append(rest, a)
		}
	}
	slices.SortStableFunc(shown, func(a, b causeView) int { return a.urgency() - b.urgency() })
	return shown, rest
}

// urgency puts what this drain will do ahead of the warnings on what might happen.
func (v causeView) urgency() int {
	return slices.Index([]bool{v.severity == finding.Blocker, v.waits(), v.allowed(), true}, true)
}

func (v causeView) label() string {
	switch {
	case v.severity == finding.Blocker || v.allowed():
		return ""
	case v.waits():
		return "The drain waits: "
	}
	return "Warning: "
}

func causeList(p page, views []causeView, l limits) {
	for i, a := range first(l.causes, views) {
		p.heading(fmt.Sprintf("%d. %s%s (%s)", i+1, a.label(), a.summary, strings.Join(a.rules(), ", ")))
		a.write(p, l)
	}
	if rest := len(views) - l.causes; rest > 0 {
		p.heading("And " + plaintext.Plural(rest, "more cause") + "; see --details.")
	}
}

func (v causeView) write(p page, l limits) {
	rows := l.rows
	if v.kind == generatedPDBs || v.kind == otherPDBs {
		// A PDB's name is what the reader acts on, and its row is short.
		rows += 3
	}
	if v.table != nil {
		p.table(first(1+rows, v.table))
		andMore(p, len(v.table)-1, rows)
	}
	// Lines are whole sentences, so a few take the room of many rows.
	lines := (l.rows + 1) / 2
	for _, line := range first(lines, v.lines) {
		p.line(1, "", line)
	}
	andMore(p, len(v.lines), lines)
	for _, remedy := range first(l.remedies, v.remedies) {
		p.remedy(remedy.Text, remedy.Command)
	}
}

// leftOut counts what only --details shows.
func leftOut(p page, rest []causeView) {
	var ids []string
	counts := map[finding.Severity]int{}
	for _, a := range rest {
		counts[a.severity] += len(a.findings)
		if a.severity == finding.Warning {
			ids = append(ids, a.rules()...)
		}
	}
	var parts []string
	if count := counts[finding.Warning]; count > 0 {
		slices.Sort(ids)
		parts = append(parts, fmt.Sprintf("%s (%s)", plaintext.Plural(count, "warning"), plaintext.List(slices.Compact(ids))))
	}
	if count := counts[finding.Note]; count > 0 {
		parts = append(parts, plaintext.Plural(count, "note"))
	}
	if len(parts) > 0 {
		alsoFound(p, strings.Join(parts, " and "), rest)
	}
}
