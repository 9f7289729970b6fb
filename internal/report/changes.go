package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// maxShown caps each list of changes or records for people. JSON has no cap.
const maxShown = 50

const (
	changesHeading = "Changes, each recorded in the cluster before it is made:"
	whatIsAFence   = "A fence is a temporary admission policy. It refuses the write that would revert the change to " +
		"that one object, and it is removed when the change is put back."
	whatIsAHandover = "In a handover, a pod is taken out of its ReplicaSet, and serves until its successor is available. " +
		"It is then evicted, or with --surge-first deleted if it is under two PDBs. Its Deployment is not changed."
)

// Changes renders changes by themselves.
func Changes(all []fix.Change) string {
	p := Style{}.page()
	changes(p, all, maxShown)
	return p.String()
}

// changeList sums the changes up, with all their warnings.
func changeList(p page, all []fix.Change, l limits) {
	// Where nothing is capped, the details follow.
	if len(all) == 0 || l == unlimited {
		return
	}
	changesByObject(p, all, l.rows+3)
	explainActions(p, all)
	for _, warning := range changeWarnings(all, capOn(p, maxHarms)) {
		p.line(1, "Beware", warning)
	}
}

// changesByObject gives one line to each of the first so many objects.
func changesByObject(p page, all []fix.Change, rows int) {
	objects, byObject := grouped(all, func(change fix.Change) (snapshot.Ref, fix.Change) { return change.Object, change })
	p.heading(changesHeading)
	for _, object := range first(rows, objects) {
		own := byObject[object]
		actions := distinct(mapped(own, func(change fix.Change) string { return string(change.Action) }))
		// An object's last change is the fix itself. The earlier ones only hold it.
		p.line(1, object.String(), plaintext.List(actions)+", as "+wording.Reason(own[len(own)-1])+".")
	}
	andMore(p, len(objects), rows)
}

// risksOf names the objects that each risk is to.
func risksOf(all []fix.Change) (risks []fix.Risk, objects map[fix.Risk][]string) {
	warned := filtered(all, func(change fix.Change) bool { return change.Risk.Any() })
	risks, objects = grouped(warned, func(change fix.Change) (fix.Risk, string) { return change.Risk, change.Object.String() })
	// Downtime comes first, so that the cap never hides it.
	slices.SortStableFunc(risks, func(a, b fix.Risk) int { return oneIf(b.Downtime()) - oneIf(a.Downtime()) })
	return risks, objects
}

// changeWarnings sums up the first few risks.
func changeWarnings(all []fix.Change, shown int) []string {
	warnings, objects := risksOf(all)
	var lines []string
	for _, warning := range first(shown, warnings) {
		lines = append(lines, fmt.Sprintf("%s (%s).", wording.Risk(warning), firstAndMore(objects[warning])))
	}
	if len(warnings) > shown {
		lines = append(lines, fmt.Sprintf("other changes have %d more warnings, which a run shows before it asks.", len(warnings)-shown))
	}
	return lines
}

func explainActions(p page, all []fix.Change) {
	if slices.ContainsFunc(all, func(change fix.Change) bool { return change.Action == fix.Fence && change.Refuses == nil }) {
		p.line(1, "", whatIsAFence)
	}
	if slices.ContainsFunc(all, func(change fix.Change) bool { return change.Handover }) {
		p.line(1, "", whatIsAHandover)
	}
}

func changes(p page, all []fix.Change, limit int) {
	if len(all) == 0 {
		return
	}
	p.heading(changesHeading)
	for i, change := range all {
		// No warning is ever left out of what someone consents to.
		if i >= limit && !change.Risk.Any() {
			continue
		}
		p.line(1, "", fmt.Sprintf("%s %s", change.Action, change.Object))
		p.line(2, "", wording.Reason(change))
		if lines := diff(change); lines != nil {
			p.verbatim(2, lines)
		}
		if change.Risk.Any() {
			p.line(2, "warning", wording.Risk(change.Risk))
		}
	}
	if len(all) > limit {
		p.line(1, "", fmt.Sprintf("There are %d in all; --details lists each.", len(all)))
	}
	explainActions(p, all)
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
