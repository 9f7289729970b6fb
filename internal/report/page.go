package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// page is what a report is laid out on, so that text and Markdown say the same.
// Every string passed in is plain text, and may come from the cluster.
type page interface {
	title(word, rest string)
	heading(text string)
	// line writes a paragraph at a depth, with a label in front.
	line(depth int, label, text string)
	command(depth int, words []string)
	verbatim(depth int, lines []string)
	table(rows [][]string)
	String() string
}

// Plain keeps text from a cluster from moving the cursor, forging a line or reordering one.
func Plain(text string) string {
	hidden := func(r rune) bool { return r != ' ' && !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

const width = 80

type textPage struct {
	strings.Builder
	colour bool
}

var colours = map[string]int{
	"BLOCKED": 31, "FAILED": 31, "UNKNOWN": 31, "blocker": 31, "WAITS": 33, "warning": 33, "DRAINABLE": 32, "DONE": 32, "CLEAR": 32,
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

func (p *textPage) line(depth int, label, text string) {
	indent, hang := strings.Repeat("  ", depth), ""
	if label != "" {
		label, hang = label+": ", "  "
	}
	p.wrap(indent, label, text, indent+hang)
}

func (p *textPage) wrap(indent, label, text, hang string) {
	label = Plain(label)
	p.WriteString(indent + p.paint(strings.TrimSuffix(label, " ")))
	column, separator := len(indent)+max(0, utf8.RuneCountInString(label)-1), label != ""
	for _, field := range strings.Fields(Plain(text)) {
		for word := []rune(field); len(word) > 0; {
			if separator && column+1+len(word) <= width {
				p.WriteString(" ")
				column++
			} else if separator {
				p.WriteString("\n" + hang)
				column = len(hang)
			}
			// Only a word that is longer than a whole line is broken.
			part := word[:min(len(word), width-column)]
			p.WriteString(string(part))
			word, column, separator = word[len(part):], column+len(part), true
		}
	}
	p.WriteString("\n")
}

func (p *textPage) command(depth int, words []string) {
	indent := strings.Repeat("  ", depth)
	line := indent
	for i, word := range words {
		quoted := Shell([]string{Plain(word)})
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
		p.WriteString(strings.Repeat("  ", depth) + Plain(line) + "\n")
	}
}

func (p *textPage) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(Plain(cell)))
		}
	}
	for _, row := range rows {
		line, last := " ", len(row)-1
		for i, cell := range row[:last] {
			line += fmt.Sprintf(" %-*s ", widths[i], Plain(cell))
		}
		if whole := strings.TrimRight(line+" "+Plain(row[last]), " "); utf8.RuneCountInString(whole) <= width {
			p.WriteString(whole + "\n")
			continue
		}
		p.WriteString(strings.TrimRight(line, " ") + "\n")
		p.line(3, "", row[last])
	}
}

type markdownPage struct{ strings.Builder }

func escapeMarkdown(text string) string {
	var out strings.Builder
	for _, r := range Plain(text) {
		switch {
		case r == '@':
			// A backslash does not stop a mention, or a link to an address.
			out.WriteString("@&#8203;")
		case strings.ContainsRune("\\`*_[]<>|~&#!$", r):
			out.WriteString("\\" + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return strings.ReplaceAll(out.String(), "://", ":&#8203;//")
}

func (p *markdownPage) title(word, rest string) {
	p.WriteString("## " + word + ": " + escapeMarkdown(rest) + "\n\n")
}

func (p *markdownPage) heading(text string) { p.WriteString("\n### " + escapeMarkdown(text) + "\n\n") }

func (p *markdownPage) line(depth int, label, text string) {
	if label != "" {
		label = "**" + escapeMarkdown(label) + ":** "
	}
	p.WriteString(strings.Repeat("  ", max(0, depth-1)) + "- " + label + escapeMarkdown(text) + "\n")
}

func (p *markdownPage) command(depth int, words []string) { p.verbatim(depth, []string{Shell(words)}) }

func (p *markdownPage) verbatim(depth int, lines []string) {
	fence, indent := "```", strings.Repeat("  ", min(1, max(0, depth-1)))
	for strings.Contains(strings.Join(lines, "\n"), fence) {
		fence += "`"
	}
	p.WriteString(indent + fence + "\n")
	for _, line := range lines {
		p.WriteString(indent + Plain(line) + "\n")
	}
	p.WriteString(indent + fence + "\n")
}

func (p *markdownPage) table(rows [][]string) {
	for i, row := range rows {
		for _, cell := range row {
			p.WriteString("| " + escapeMarkdown(cell) + " ")
		}
		p.WriteString("|\n")
		if i == 0 {
			p.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
}
