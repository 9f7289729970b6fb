// Package plaintext keeps text from a cluster harmless in a terminal, a log or an Event.
package plaintext

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/mitchellh/go-wordwrap"
)

// Escape keeps text from moving the cursor, forging a line or reordering one.
func Escape(text string) string {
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

// Clip shortens text that a cluster or a webhook may have made any length.
func Clip(text string, maxRunes int) string {
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "..."
	}
	return text
}

// Wrap breaks a text into lines at its spaces. A word that is longer than a line stays whole.
func Wrap(text string, columns int) []string {
	return strings.Split(wordwrap.WrapString(text, uint(max(columns, 0))), "\n")
}
