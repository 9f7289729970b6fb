package report

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// These are the runner's own escapes; see src/Runner.Common/ActionCommand.cs in actions/runner.
var (
	messageEscaper  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations renders the blockers and the warnings as workflow commands of GitHub Actions, and then the headline.
func Annotations(d *Document) string {
	var text strings.Builder
	for _, f := range d.findings() {
		level := map[finding.Severity]string{finding.Blocker: "error", finding.Warning: "warning"}[f.Severity]
		if level == "" {
			continue
		}
		properties := "title=" + propertyEscaper.Replace(string(f.Rule))
		switch place := f.Place; {
		case place.Template != "":
			// What Helm has rendered is not in the pull request, and its lines are not the template's.
			properties += ",file=" + propertyEscaper.Replace(plaintext.Escape(place.Template))
		case place.File != "" && place.File != snapshot.StandardInput:
			path := filepath.ToSlash(filepath.Clean(place.File))
			properties += fmt.Sprintf(",file=%s,line=%d", propertyEscaper.Replace(plaintext.Escape(path)), place.Line)
		}
		fmt.Fprintf(&text, "::%s %s::%s\n", level, properties, messageEscaper.Replace(plaintext.Escape(withSubject(f))))
	}
	word, rest := auditHeadline(d)
	return text.String() + word + ": " + plaintext.Escape(rest) + "\n"
}
