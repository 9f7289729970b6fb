package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/audit"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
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
	if change.InDefault {
		p.paragraph("Objects that name no namespace are taken to go to default. If they do not, give --default-namespace.")
	}
	if len(change.Reset) > 0 {
		p.paragraph("Neither the change nor an autoscaler gives the replicas of " + firstAndMore(paths(change.Reset)) +
			", so one is assumed. That is what an apply does if the earlier manifest had the field.")
	}
	if slices.ContainsFunc(d.Findings, mayBeRename) {
		p.paragraph("A change is taken to delete nothing. If it renames a PDB, and your tool removes the old one, " +
			"accept that overlap with " + d.Words.Option(option.Allow, string(rules.Overlap)+":NS/NAME") + ".")
	}
	if len(change.Unplaced) > 0 {
		p.paragraph("Not every new pod of " + firstAndMore(paths(change.Unplaced)) + " could start in this cluster. " +
			"Their PDBs are judged as if they ran.")
	}
	causeLines(p, "As the workloads are deployed again, a policy will add:", d.viewsOf(change.Later), l)
	causeLines(p, "It mends:", d.viewsOf(mended(d)), l)
	oldBlockers(p, d)
}

// mayBeRename picks an overlap in which no policy has a part.
func mayBeRename(f finding.Finding) bool {
	return f.Rule == rules.Overlap && f.Blocks() && !slices.ContainsFunc(f.Budgets, func(b finding.Budget) bool { return b.Generated })
}

func oldBlockers(p page, d *Document) {
	blockers := finding.Filter(d.change().Old, finding.Finding.Blocks)
	if len(blockers) == 0 {
		return
	}
	text := "The cluster has " + plaintext.Plural(len(blockers), "blocker") + " with or without it."
	if p.folds() {
		p.fold(text, func() { causeList(p, d.viewsOf(blockers), onPage) })
	} else {
		p.paragraph(text + " An audit without the change lists those.")
	}
}

// mended leaves out a finding that another blocker has only taken the place of, and one that new pods are only hoped to end.
func mended(d *Document) []finding.Finding {
	blocked := map[snapshot.Ref]bool{}
	for _, f := range finding.Filter(d.Findings, finding.Finding.Blocks) {
		blocked[f.Subject] = true
	}
	return finding.Filter(d.change().Resolved, func(f finding.Finding) bool {
		// A new blocker can stop a simulated drain before it meets an old one.
		mayBeHidden := f.InDrainOf != finding.Target{} && len(blocked) > 0
		return !mayBeHidden && f.Severity != finding.Note && f.Rule != rules.Unhealthy && !blocked[f.Subject]
	})
}

// places is for the blockers that stand in a table of PDBs, which has no room for them.
func places(p page, d *Document, l limits) {
	located := finding.Filter(d.Findings, func(f finding.Finding) bool { return f.Blocks() && len(f.Budgets) > 0 && f.Place.File != "" })
	if len(located) == 0 {
		return
	}
	finding.Sort(located)
	located = distinctBy(located, func(f finding.Finding) string { return f.Subject.String() + at(f.Place) })
	p.heading("Where the change causes them:")
	for _, f := range first(l.rows, located) {
		p.line(1, "For "+f.Subject.String(), at(f.Place)+".")
	}
	andMore(p, len(located), l.rows)
}

func causeLines(p page, heading string, views []causeView, l limits) {
	if len(views) == 0 {
		return
	}
	p.heading(heading)
	for _, a := range first(l.rows, views) {
		text := fmt.Sprintf("%s (%s)", a.summary, strings.Join(a.rules(), ", "))
		if subjects := a.subjects(); len(subjects) > 0 {
			text += ", for " + firstAndMore(paths(subjects))
		}
		p.line(1, "", text+".")
	}
	andMore(p, len(views), l.rows)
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
