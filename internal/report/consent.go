package report

import (
	"fmt"
	"strings"
)

// Consent renders the plan of a run that is about to start. Unlike Plan, it leaves out no warning.
func Consent(d *Document, style Style) string {
	p := style.page()
	consent(p, d, style)
	return p.String()
}

func consent(p page, d *Document, style Style) {
	header(p, d, unlimited)
	shown, rest := overviewOf(d).deciding()
	for i, a := range shown {
		p.heading(fmt.Sprintf("%d. %s%s (%s)", i+1, a.label(), a.summary, strings.Join(a.rules(), ", ")))
		a.writeEvery(p)
	}
	defer releases(p, d.Releases)
	if style.Details {
		details(p, d, unlimited.rows)
		return
	}
	changes(p, d.Changes, style.limit(maxShown))
	leftOut(p, rest)
}

// writeEvery quotes the first findings, and names the subjects of all the others.
func (v causeView) writeEvery(p page) {
	const quoted = 10
	var others []string
	for i, f := range v.findings {
		if i < quoted || f.Subject.Name == "" {
			p.line(1, "", withSubject(f))
		} else {
			others = append(others, f.Subject.Path())
		}
	}
	if len(others) > 0 {
		p.line(1, "Likewise", strings.Join(distinct(others), ", ")+".")
	}
	for _, remedy := range first(2, v.remedies) {
		p.remedy(remedy.Text, remedy.Command)
	}
}
