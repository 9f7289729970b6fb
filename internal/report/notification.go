package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
)

// Chat services read <, > and @ as links and mentions.
var chatEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

// Notification is the JSON body that tells a webhook how a run ended. failure has the last lines of stderr, if it failed.
func Notification(d *Document, failure []string) ([]byte, error) {
	text := fmt.Sprintf("drainguard %s in %s: %s", d.Command, cmp.Or(d.Context, "an unknown cluster"), Headline(d))
	if len(d.Nodes) > 0 {
		text += " Nodes: " + finding.List(d.Nodes) + "."
	}
	lines := append([]string{text}, failure...)
	for _, caveat := range caveats(d) {
		lines = append(lines, "Caveat: "+caveat+".")
	}
	for i, line := range lines {
		lines[i] = plaintext.Escape(line)
	}
	return json.Marshal(object{
		"text":          chatEscaper.Replace(plaintext.Clip(strings.Join(lines, "\n"), 3500)),
		"schemaVersion": SchemaVersion,
		"command":       d.Command,
		"context":       d.Context,
		"verdict":       d.Verdict,
		"causes":        jsonCauses(d.Findings),
		"nodes":         list(d.Nodes),
		"result":        jsonResultOf(d),
	})
}
