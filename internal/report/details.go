package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// details writes every finding of the first so many workloads, and the changes with their diffs. A page that folds has all.
func details(p page, d *Document, limit int) {
	findingBlocks(p, d, limit)
	if p.folds() {
		limit = unlimited.rows
	}
	changes(p, first(limit, d.Changes), limit)
	if len(d.Changes) > limit {
		andMore(p, len(d.Changes), limit)
	}
}

// alsoFound tells of the causes that do not decide the verdict.
func alsoFound(p page, counts string, rest []causeView) {
	if !p.folds() {
		p.paragraph("--details also shows " + counts + ".")
		return
	}
	p.fold("Also found: "+counts, func() {
		for _, a := range rest {
			p.heading(fmt.Sprintf("%s (%s)", a.summary, strings.Join(a.rules(), ", ")))
			a.write(p, onPage)
		}
	})
}

// findingBlocks writes one block for each workload, the worst first.
func findingBlocks(p page, d *Document, limit int) {
	subjects, bySubject := grouped(d.findings(), func(f wording.Finding) (snapshot.Ref, wording.Finding) { return f.Subject, f })
	write := func(subjects []snapshot.Ref) {
		for _, subject := range subjects {
			if subject.Name == "" {
				p.heading("Cluster")
			} else {
				p.heading(subject.String())
			}
			findingLines(p, d, bySubject[subject])
			adviceLines(p, bySubject[subject])
		}
	}
	shown := first(limit, subjects)
	write(shown)
	if rest := subjects[len(shown):]; p.folds() {
		foldRest(p, len(shown), rest, write)
	} else if len(rest) > 0 {
		p.paragraph(fmt.Sprintf("And %d more; see --details.", len(rest)))
	}
}

func findingLines(p page, d *Document, findings []wording.Finding) {
	// The messages of these rules already say why no node fits.
	explained := slices.ContainsFunc(findings, func(f wording.Finding) bool {
		return f.Rule == rules.NeverRefills || f.Rule == rules.Outage || f.Rule == rules.Degraded
	})
	for _, f := range findings {
		message := f.Message
		if explained && f.ShortMessage != "" {
			message = f.ShortMessage
		}
		p.line(1, string(f.Severity)+" "+string(f.Rule), message)
		for _, detail := range f.Details {
			p.line(2, "", "Note: "+detail+".")
		}
		if d.Audit != nil && f.Place.File != "" {
			p.line(2, "", at(f.Place))
		}
	}
}

// adviceLines writes once what the findings on one subject have in common.
func adviceLines(p page, findings []wording.Finding) {
	var budgets []string
	var immediate, permanent []wording.Advice
	var wontWork, manifests []string
	for _, f := range findings {
		if f.Manifest != "" {
			manifests = append(manifests, f.Manifest)
		}
		for _, b := range f.Budgets {
			budgets = append(budgets, fmt.Sprintf("%s: %s, allows %d; made by %s", b.Object.Name, b.Rule, b.Allowed, wording.MadeBy(b)))
		}
		immediate = append(immediate, f.Immediate...)
		permanent = append(permanent, f.Permanent...)
		wontWork = append(wontWork, f.WontWork...)
	}

	for _, b := range distinct(budgets) {
		p.line(1, "PDB", b)
	}
	remedies(p, "For now", immediate)
	remedies(p, "Permanent fix", permanent)
	if len(wontWork) > 0 {
		p.line(1, "Will not work", strings.Join(distinct(wontWork), "; ")+".")
	}
	for _, manifest := range manifests {
		p.verbatim(2, strings.Split(strings.TrimSpace(manifest), "\n"))
	}
}

// remedies runs their texts together, and breaks the paragraph at each command.
func remedies(p page, label string, all []wording.Advice) {
	depth := 1
	text := ""
	for _, remedy := range distinctRemedies(all) {
		text += remedy.Text + " "
		if remedy.Command == nil {
			continue
		}
		p.line(depth, label, text)
		p.command(3, remedy.Command)
		depth = 2
		label = ""
		text = ""
	}
	if text != "" {
		p.line(depth, label, text)
	}
}
