package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/terraform"
)

// causeView is a cause in words. Every format is written from it, with more or less left out.
type causeView struct {
	*cause
	words   wording.Style
	summary string
	// A cause has a table, with its header first, or lines, or both.
	table [][]string
	lines []string
	// remedies are alternatives, the quickest first.
	remedies []wording.Advice
}

func (d *Document) viewsOf(findings []finding.Finding) []causeView {
	return mapped(causesOf(d.Words.All(findings)), d.viewOf)
}

func (d *Document) viewOf(c *cause) causeView {
	a := causeView{cause: c, words: d.Words}
	switch {
	case c.kind == noRoom:
		a.explainNoRoom()
	case c.kind == webhookDown:
		a.explainFindings("The webhook behind " + c.object.String() + " has no backend")
	case c.kind != sameRule && c.severity == finding.Blocker:
		a.explainPDBs()
	default:
		a.explainFindings(wording.EntryOf(c.findings[0].Rule).Summary)
	}
	a.remedies = withOneException(a.remedies, d.Words)
	if c.allowed() {
		a.summary = "Allowed: " + a.summary
	}
	if subjects := c.subjects(); len(subjects) > 1 {
		a.summary += ": " + plaintext.Plural(len(subjects), nounFor(c.rule, subjects[0]))
	}
	return a
}

// inBrief is the summary, with the first of what it is about.
func (v causeView) inBrief() string {
	if subjects := v.subjects(); len(subjects) > 0 {
		return v.summary + " (" + firstAndMore(paths(subjects)) + ")"
	}
	return v.summary
}

func nounFor(rule finding.RuleID, subject snapshot.Ref) string {
	if rule == rules.DeletionStuck {
		return "object"
	}
	if rule == rules.VolumeReleased && (subject.Kind == snapshot.KindClaim || subject.Kind == snapshot.KindVolume) {
		return "disk"
	}
	switch subject.Kind {
	case snapshot.KindNode:
		return "node"
	case snapshot.KindBudget:
		return "PDB"
	case snapshot.KindClaim:
		return "claim"
	case terraform.ResourceKind:
		return "resource"
	}
	return "workload"
}

// explainFindings quotes the findings themselves.
func (v *causeView) explainFindings(summary string) {
	const maxRunes = 400
	v.summary = summary
	// A webhook's own finding says why it is down, and the others only what follows.
	findings := slices.SortedStableFunc(slices.Values(v.findings), func(x, y wording.Finding) int {
		return cmp.Compare(oneIf(x.Rule != rules.NoBackend), oneIf(y.Rule != rules.NoBackend))
	})
	v.lines = deniedLines(findings)
	var immediate, permanent []wording.Advice
	for _, f := range findings {
		f.Message = cmp.Or(f.Brief, f.Message)
		if f.Root.Denied.Action == "" {
			v.lines = append(v.lines, plaintext.Clip(withSubject(f), maxRunes))
		}
		immediate = append(immediate, f.Immediate...)
		permanent = append(permanent, permanentFixes(f)...)
	}
	v.remedies = distinctRemedies(slices.Concat(immediate, permanent))
	if v.losesData() && !slices.ContainsFunc(findings, func(f wording.Finding) bool { return len(f.Details) > 0 }) {
		// These messages differ only in their names.
		v.lines = []string{firstAndMore(paths(v.subjects())) + "."}
		if v.allowed() {
			v.lines[0] += " What these pods hold is lost."
		}
	}
}

// deniedLines names each missing permission once, so that one visit to the role grants them all.
func deniedLines(findings []wording.Finding) []string {
	const perLine = 10
	namespaces := map[string][]string{}
	for _, f := range findings {
		if denied := f.Root.Denied; denied.Action != "" {
			namespaces[denied.Action] = append(namespaces[denied.Action], denied.Namespace)
		}
	}
	var phrases, lines []string
	for _, action := range slices.Sorted(maps.Keys(namespaces)) {
		if !slices.Contains(namespaces[action], "") {
			action += " in " + firstAndMore(namespaces[action])
		}
		phrases = append(phrases, action)
	}
	for chunk := range slices.Chunk(phrases, perLine) {
		lines = append(lines, "You may not "+strings.Join(chunk, "; ")+".")
	}
	return lines
}

func withSubject(f wording.Finding) string {
	text := f.FullMessage()
	if f.Place.File != "" && f.Place.Line > 0 {
		text += " " + at(f.Place) + "."
	}
	if f.Subject.Name != "" && f.Rule != rules.GeneratorUnsafe {
		text = f.Subject.String() + ": " + text
	}
	return text
}

// permanentFixes leaves the steps of a policy's replacement to the command that prints it.
func permanentFixes(f wording.Finding) []wording.Advice {
	if f.Rule != rules.GeneratorUnsafe {
		return f.Permanent
	}
	return []wording.Advice{{Text: "For a permanent fix, this prints a corrected policy:", Command: f.Permanent[0].Command}}
}

func (v *causeView) explainNoRoom() {
	v.summary = "Nowhere to go"
	var immediate, permanent []wording.Advice
	for _, f := range v.findings {
		immediate = append(immediate, f.Immediate...)
		permanent = append(permanent, f.Permanent...)
	}
	v.remedies = distinctRemedies(slices.Concat(immediate, permanent))

	oneEach := distinctBy(slices.Clone(v.findings), func(f wording.Finding) snapshot.Ref { return f.Subject })
	reasons, byReason := grouped(oneEach, func(f wording.Finding) (string, snapshot.Ref) { return f.NoRoom, f.Subject })
	if len(reasons) == 1 {
		const format = "No node takes the pods of %s (%s)."
		v.lines = []string{fmt.Sprintf(format, firstAndMore(paths(v.subjects())), plaintext.Clip(reasons[0], 300))}
		return
	}
	slices.SortStableFunc(reasons, func(x, y string) int { return len(byReason[y]) - len(byReason[x]) })
	v.table = [][]string{{"WORKLOADS", "WHY NO NODE TAKES THEIR PODS"}}
	for _, reason := range reasons {
		v.table = append(v.table, []string{firstAndMore(paths(byReason[reason])), plaintext.Clip(reason, 300)})
	}
}

// namedInFull is the most names that firstAndMore does not shorten.
const namedInFull = 2

func firstAndMore(names []string) string {
	if len(names) <= namedInFull {
		return plaintext.List(names)
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
