package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/audit"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// change is nil unless the document is the audit of one.
func (d *Document) change() *audit.Change {
	if d.Audit == nil {
		return nil
	}
	return d.Audit.Change
}

func changeHeadline(d *Document) (word, rest string) {
	switch {
	case d.Verdict == plan.Blocked:
		return "BLOCKED", "this change adds " + plaintext.Plural(finding.Count(d.Findings, finding.Blocker), "blocker") + " of drains."
	case d.FailsOnWarnings:
		return "BLOCKED", "this change adds no blocker, but --fail-on makes its warnings fail."
	}
	return "CLEAR", "this change adds nothing that stops a drain."
}

// changeAccount says what a change mends, what it leaves, and what its verdict counts on.
func changeAccount(p page, d *Document, l limits) {
	change := d.change()
	if change == nil {
		return
	}
	places(p, d, l)
	for _, old := range slices.SortedFunc(maps.Keys(change.Superseded), snapshot.Ref.Compare) {
		p.paragraph(fmt.Sprintf("%s is taken to replace %s. The verdict holds only if that policy and its PDBs are deleted first.",
			change.Superseded[old], old.Name))
	}
	causeLines(p, "As the workloads are deployed again, its policy will add:", d.accountsOf(change.Later), l)
	matters := func(f finding.Finding) bool { return f.Severity != finding.Note }
	causeLines(p, "It mends:", d.accountsOf(finding.Filter(change.Resolved, matters)), l)
	if blockers := finding.Count(change.Old, finding.Blocker); blockers > 0 {
		p.paragraph(fmt.Sprintf("The cluster has %s with or without it. An audit without the change lists those.",
			plaintext.Plural(blockers, "blocker")))
	}
}

// places is for the blockers that stand in a table of PDBs, which has no room for them.
func places(p page, d *Document, l limits) {
	located := finding.Filter(d.Findings, func(f finding.Finding) bool { return f.Blocks() && len(f.Budgets) > 0 && f.Place.File != "" })
	if len(located) == 0 {
		return
	}
	finding.Sort(located)
	p.heading("In the change:")
	for _, f := range first(l.rows, located) {
		p.line(1, f.Subject.String(), at(f.Place)+".")
	}
	andMore(p, len(located), l.rows)
}

func causeLines(p page, heading string, accounts []account, l limits) {
	if len(accounts) == 0 {
		return
	}
	p.heading(heading)
	for _, a := range first(l.rows, accounts) {
		p.line(1, "", fmt.Sprintf("%s (%s).", a.summary, strings.Join(a.rules(), ", ")))
	}
	andMore(p, len(accounts), l.rows)
}

// addChange also lists the old findings, which a report for people only counts.
func (out *jsonDocument) addChange(d *Document) {
	change := d.change()
	if change == nil {
		return
	}
	introduced := len(out.Findings)
	out.Findings = append(out.Findings, mapped(d.Words.All(change.Old), jsonFindingOf)...)
	for i := range out.Findings {
		out.Findings[i].Introduced = new(i < introduced)
	}
	out.Resolved = mapped(d.Words.All(change.Resolved), jsonFindingOf)
	out.Later = mapped(d.Words.All(change.Later), jsonFindingOf)
}

// at says where a finding's object was read.
func at(place snapshot.Place) string {
	text := fmt.Sprintf("At %s:%d", place.File, place.Line)
	if place.Template != "" {
		text += ", from " + place.Template
	}
	return text
}
