package report

import (
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

var recordGroups = []struct {
	status record.Status
	label  string
}{
	{record.Recorded, "Changed"},
	{record.Restored, "Restored"},
	{record.Kept, "Kept until restore"},
	{record.Shared, "Still held by another run"},
	{record.LeftAlone, "Left alone"},
	{record.Lost, "Undone by another run"},
	{record.Failed, "NOT restored"},
}

// Records renders what restore found or did.
func Records(d *Document, style Style, word, headline string) string {
	p := style.page()
	p.title(word, headline)
	p.line(0, "Context", d.Context)
	records(p, d.Records, style.limit(maxShown))
	next(p, d)
	return p.String()
}

func records(p page, results []record.Result, maxEach int) {
	uncordoned := func(r record.Result) bool {
		return r.Status == record.Restored && r.Object.Kind == snapshot.KindNode && r.Detail == ""
	}
	var nodes []string
	lines := map[record.Status][]string{}
	for _, result := range results {
		if uncordoned(result) {
			nodes = append(nodes, result.Object.Name)
		} else {
			lines[result.Status] = append(lines[result.Status], describeRecord(result))
		}
	}
	cappedLines(p, "Uncordoned", nodes, maxEach)
	for _, group := range recordGroups {
		cappedLines(p, group.label, lines[group.status], maxEach)
	}
}

func describeRecord(result record.Result) string {
	text := result.Object.String()
	// A change is named only while it is in force.
	over := []record.Status{record.Restored, record.LeftAlone, record.Lost}
	if result.Change != "" && !slices.Contains(over, result.Status) {
		text += " (" + result.Change + ")"
	}
	if len(result.Runs) > 0 {
		text += ", run " + strings.Join(result.Runs, ", ")
	}
	if result.Detail != "" {
		text += ": " + plaintext.Clip(result.Detail, 400)
	}
	return text
}
