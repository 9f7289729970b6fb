package report

import (
	"fmt"
	"slices"
)

const (
	// inView is how much of a long list a page shows before its fold.
	inView = 12
	// perFold keeps a fold quick to open. A browser lays out nothing of one that is closed.
	perFold = 500
)

// onPage caps only the remedies of a cause, which the findings by workload repeat. The lists are folded instead.
var onPage = limits{causes: unlimited.causes, rows: unlimited.rows, remedies: 8, commandFlags: unlimited.commandFlags}

func (*htmlPage) folds() bool { return true }

func (p *htmlPage) fold(title string, content func()) {
	outside := p.Blocks
	p.Blocks = nil
	content()
	inside := p.Blocks
	p.Blocks = outside
	if len(inside) > 0 {
		p.add(block{Kind: "fold", Text: title, Blocks: inside})
	}
}

func (p *htmlPage) endList(count int) { p.foldAfter(inView, count) }

// foldAfter leaves in view the first few of the lines or rows that were just written.
func (p *htmlPage) foldAfter(shown, count int) {
	// A fold takes a line itself.
	if count <= shown+1 {
		return
	}
	if last := &p.Blocks[len(p.Blocks)-1]; last.Kind == "table" {
		head, rest := last.Rows[:1], last.Rows[1+shown:]
		last.Rows = last.Rows[:1+shown]
		foldRest(p, shown, rest, func(rows [][]string) { p.table(slices.Concat(head, rows)) })
		return
	}
	cut := len(p.Blocks) - count + shown
	rest := slices.Clone(p.Blocks[cut:])
	p.Blocks = p.Blocks[:cut]
	foldRest(p, shown, rest, func(lines []block) { p.Blocks = append(p.Blocks, lines...) })
}

// foldRest writes the items that follow those which are shown, in one fold. If they are very many, that has a fold for each part.
func foldRest[T any](p page, shown int, rest []T, write func([]T)) {
	if len(rest) == 0 {
		return
	}
	p.fold(fmt.Sprintf("The other %d", len(rest)), func() {
		if len(rest) <= perFold {
			write(rest)
			return
		}
		for part := range slices.Chunk(rest, perFold) {
			p.fold(fmt.Sprintf("%d to %d", shown+1, shown+len(part)), func() { write(part) })
			shown += len(part)
		}
	})
}
