package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
)

// Chat services read <, > and @ as links and mentions.
var chatEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

// Notification is the JSON body that tells a webhook how a run or an audit ended. failure has the last lines of stderr, if it failed.
func Notification(d *Document, failure []string) ([]byte, error) {
	if d.Audit != nil {
		word, rest := auditHeadline(d)
		return notification(d, word+": "+rest, nil, BlockerDigest(d, d.Findings))
	}
	if d.Run == nil {
		return notification(d, "it could not be made.", nil, failure)
	}
	lines := slices.Clone(failure)
	for _, caveat := range caveats(d) {
		lines = append(lines, "Caveat: "+caveat+".")
	}
	return notification(d, Headline(d), d.Nodes, lines)
}

// Alert is the body that tells of another tool's drain.
func Alert(d *Document, headline string) ([]byte, error) {
	return notification(d, headline, d.Nodes, append(BlockerDigest(d, d.Findings), LooseEnds(d)...))
}

func notification(d *Document, headline string, nodes, details []string) ([]byte, error) {
	text := fmt.Sprintf("drainguard %s in %s: %s", d.Command, cmp.Or(d.Context, "an unknown cluster"), headline)
	if len(nodes) > 0 {
		text += " Nodes: " + plaintext.List(nodes) + "."
	}
	lines := append([]string{text}, details...)
	for i, line := range lines {
		lines[i] = plaintext.Escape(line)
	}
	return json.Marshal(object{
		"text":          chatEscaper.Replace(withoutLinks(plaintext.Clip(strings.Join(lines, "\n"), 3500), d.Restore)),
		"schemaVersion": SchemaVersion,
		"command":       d.Command,
		"context":       d.Context,
		"verdict":       d.Verdict,
		"causes":        mapped(d.viewsOf(d.Findings), jsonCauseOf),
		"nodes":         list(nodes),
		"result":        jsonResultOf(d),
	})
}

// withoutLinks spares the command that undoes the run, which has nothing from the cluster in it, and has to work when it is pasted.
func withoutLinks(text string, restore []string) string {
	broken := func(text string) string { return breakLinks(text, chatLink, "\u200b") }
	return strings.ReplaceAll(broken(text), broken(Shell(restore)), Shell(restore))
}
