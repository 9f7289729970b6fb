package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/record"
)

// Changes renders changes by themselves.
func Changes(all []fix.Change) string {
	p := Style{}.page()
	changes(p, &Document{Changes: all})
	return p.String()
}

func changes(p page, d *Document) {
	if len(d.Changes) == 0 {
		return
	}
	p.heading("Changes, each recorded in the cluster before it is made:")
	for i, change := range d.Changes {
		// No warning is ever left out of what someone consents to.
		if i >= maxShown && change.Warning == "" {
			continue
		}
		p.line(1, "", fmt.Sprintf("%s %s", change.Action, change.Object))
		p.line(2, "", change.Reason)
		if lines := diff(change); lines != nil {
			p.verbatim(2, lines)
		}
		if change.Warning != "" {
			p.line(2, "warning", change.Warning)
		}
	}
	if len(d.Changes) > maxShown {
		p.line(1, "", fmt.Sprintf("There are %d in all; -o json lists each.", len(d.Changes)))
	}
}

// The signs in front of a diff's lines.
const (
	removed = "- "
	added   = "+ "
)

func diff(change fix.Change) []string {
	var lines []string
	for _, field := range slices.Sorted(maps.Keys(change.After)) {
		before := change.Before[field]
		after := change.After[field]
		if !record.Same(before, after) {
			lines = slices.Concat(lines, diffLines(removed, field, before), diffLines(added, field, after))
		}
	}
	return lines
}

func diffLines(sign, field string, value any) []string {
	values, isMap := value.(map[string]any)
	if !isMap {
		if value == nil && sign == removed {
			return nil
		}
		encoded, _ := json.Marshal(value)
		return []string{fmt.Sprintf("%s%s: %s", sign, field, encoded)}
	}
	var lines []string
	if field == record.FieldBudget {
		field = "spec"
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, diffLines(sign, field+"."+key, values[key])...)
	}
	if lines == nil && field != "spec" {
		return []string{sign + field + ": {}"}
	}
	return lines
}
