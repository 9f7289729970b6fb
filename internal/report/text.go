package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/drainguard/drainguard/internal/plaintext"
)

const width = 80

type textPage struct {
	plainPage
	strings.Builder
	colour bool
}

// ANSI colour codes.
const (
	red    = 31
	green  = 32
	yellow = 33
)

var colours = map[string]int{
	"BLOCKED":   red,
	"FAILED":    red,
	"UNKNOWN":   red,
	"blocker":   red,
	"WAITS":     yellow,
	"warning":   yellow,
	"Beware":    yellow,
	"DRAINABLE": green,
	"DONE":      green,
	"CLEAR":     green,
}

func (p *textPage) paint(text string) string {
	word, _, _ := strings.Cut(strings.TrimRight(text, ": "), " ")
	if code := colours[word]; p.colour && code != 0 {
		return fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", code, text)
	}
	return text
}

func (p *textPage) title(word, rest string) { p.wrap("", word+": ", rest, "  ") }

func (p *textPage) heading(text string) {
	p.WriteString("\n")
	p.wrap("", "", text, "  ")
}

func (p *textPage) paragraph(text string) { p.heading(text) }

func (p *textPage) remedy(text string, command []string) {
	p.wrap("  ", "- ", text, "    ")
	if command != nil {
		p.command(3, command)
	}
}

func (p *textPage) line(depth int, label, text string) {
	indent := strings.Repeat("  ", depth)
	if label == "" {
		p.wrap(indent, "", text, indent)
	} else {
		p.wrap(indent, label+": ", text, indent+"  ")
	}
}

// wrap writes a paragraph whose first line starts with indent and label, and the others with hang.
func (p *textPage) wrap(indent, label, text, hang string) {
	label = strings.TrimSuffix(plaintext.Escape(label), " ")
	p.WriteString(indent + p.paint(label))
	column := len(indent) + utf8.RuneCountInString(label)
	needsSpace := label != ""
	for _, field := range strings.Fields(plaintext.Escape(text)) {
		word := []rune(field)
		for len(word) > 0 {
			if needsSpace && column+1+len(word) <= width {
				p.WriteString(" ")
				column++
			} else if needsSpace {
				p.WriteString("\n" + hang)
				column = len(hang)
			}
			// Only a word that is longer than a whole line is broken.
			part := first(width-column, word)
			p.WriteString(string(part))
			word = word[len(part):]
			column += len(part)
			needsSpace = true
		}
	}
	p.WriteString("\n")
}

func (p *textPage) command(depth int, words []string) {
	indent := strings.Repeat("  ", depth)
	line := indent
	for i, word := range words {
		quoted := Shell([]string{plaintext.Escape(word)})
		if i > 0 && len(line)+len(quoted)+len("  \\") > width {
			p.WriteString(line + " \\\n")
			line = indent + " "
		}
		if i > 0 {
			line += " "
		}
		line += quoted
	}
	p.WriteString(line + "\n")
}

func (p *textPage) verbatim(depth int, lines []string) {
	for _, line := range lines {
		p.WriteString(strings.Repeat("  ", depth) + plaintext.Escape(line) + "\n")
	}
}
