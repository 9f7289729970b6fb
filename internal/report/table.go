package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drainguard/drainguard/internal/plaintext"
)

const columnGap = 2

// table wraps cells within their columns. It breaks no word, so that a name can be copied and searched for.
func (p *textPage) table(rows [][]string) {
	widths := columnWidths(rows)
	for _, row := range rows {
		cells := make([][]string, len(row))
		height := 0
		for i, cell := range row {
			cells[i] = plaintext.Wrap(plaintext.Escape(cell), widths[i])
			height = max(height, len(cells[i]))
		}
		for n := range height {
			var line strings.Builder
			for i, cell := range cells {
				cell = append(cell, make([]string, height)...)
				fmt.Fprintf(&line, "%*s%-*s", columnGap, "", widths[i], cell[n])
			}
			p.WriteString(strings.TrimRight(line.String(), " ") + "\n")
		}
	}
}

// columnWidths narrows the column with the most slack over its longest word, until the table fits or none has any.
func columnWidths(rows [][]string) []int {
	widths := make([]int, len(rows[0]))
	slack := make([]int, len(rows[0]))
	total := 0
	for i := range widths {
		longestWord := 0
		for _, row := range rows {
			cell := plaintext.Escape(row[i])
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
			for word := range strings.FieldsSeq(cell) {
				longestWord = max(longestWord, utf8.RuneCountInString(word))
			}
		}
		slack[i] = widths[i] - longestWord
		total += columnGap + widths[i]
	}
	for ; total > width && slices.Max(slack) > 0; total-- {
		i := slices.Index(slack, slices.Max(slack))
		slack[i]--
		widths[i]--
	}
	return widths
}
