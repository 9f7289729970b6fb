package report

import (
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
)

// Terraform keeps only the last 8 KiB of output, and the causes have to be within it.
var digestLimits = limits{causes: 5, rows: 2, remedies: 1, commandFlags: 16}

// Digest is the summary of a plan that did not pass, for the end of a log. Its lines are not wrapped.
func Digest(d *Document) []string {
	p := &linePage{}
	shown, _ := overviewOf(d).deciding()
	causeList(p, shown, digestLimits)
	if d.NextPasses {
		closing(p, d, digestLimits)
	}
	return p.lines
}

// Brief is a Digest for those who see no other report. It also has the nodes, the time, the harm and the changes.
func Brief(d *Document) []string {
	p := &linePage{}
	header(p, d, digestLimits)
	p.line(0, "Nodes", listUpTo(d.Nodes, maxInSummary))
	shown, _ := overviewOf(d).deciding()
	causeList(p, shown, digestLimits)
	changeList(p, d.Changes, digestLimits)
	releases(p, d.Releases)
	if d.NextPasses {
		closing(p, d, digestLimits)
	}
	return p.lines
}

// Ending is the Summary of a run, in lines that are not wrapped.
func Ending(d *Document) []string {
	p := &linePage{}
	summary(p, d, Style{})
	return p.lines
}

// BlockerDigest is a Digest of some findings alone.
func BlockerDigest(d *Document, blockers []finding.Finding) []string {
	p := &linePage{}
	causeList(p, filtered(d.viewsOf(blockers), func(a causeView) bool { return a.severity == finding.Blocker }), digestLimits)
	return p.lines
}

// linePage makes one line of each paragraph and table row.
type linePage struct {
	plainPage
	lines []string
}

func (p *linePage) title(word, rest string) { p.line(0, word, rest) }

func (p *linePage) heading(text string) { p.line(0, "", text) }

func (p *linePage) paragraph(text string) { p.line(0, "", text) }

func (p *linePage) line(depth int, label, text string) {
	if label != "" {
		text = label + ": " + text
	}
	p.lines = append(p.lines, strings.Repeat("  ", depth)+plaintext.Clip(text, 500))
}

func (p *linePage) remedy(text string, command []string) {
	p.line(1, "", "- "+text)
	if command != nil {
		p.command(2, command)
	}
}

func (p *linePage) command(depth int, words []string) { p.verbatim(depth, []string{Shell(words)}) }

func (p *linePage) verbatim(depth int, lines []string) {
	for _, line := range lines {
		p.lines = append(p.lines, strings.Repeat("  ", depth)+line)
	}
}

func (p *linePage) table(rows [][]string) {
	for _, row := range rows[1:] {
		cells := []string{row[1]}
		for i, cell := range row[2:] {
			if cell != unknownMaker {
				cells = append(cells, strings.ToLower(rows[0][i+2])+" "+cell)
			}
		}
		p.line(1, row[0], strings.Join(cells, "; "))
	}
}

func (p *linePage) String() string { return strings.Join(p.lines, "\n") }
