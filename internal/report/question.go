package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/report/wording"
)

// Question renders a plan for a terminal of so many lines, with the warnings last, where the question follows.
// It takes more lines rather than leave out a loss, a deletion, a restart or a change's warning.
func Question(d *Document, style Style, lines int) string {
	q := question{overview: overviewOf(d)}
	return q.fitted(style, lines)
}

// Offer is Question for the plan that passes with the settings of a blocked one's way out.
func Offer(blocked, passing *Document, style Style, lines int) string {
	q := question{overview: overviewOf(passing), blocked: new(overviewOf(blocked))}
	return q.fitted(style, lines)
}

// question is what someone at a terminal is asked to agree to.
type question struct {
	overview
	// blocked is the plan without the settings, if some are offered.
	blocked *overview
}

// namesOnly is for a small terminal. With no rows, a warning has only the first names of what it is about.
var namesOnly = limits{causes: 3, commandFlags: 4}

// fitted gives up the diffs first, then the ends of the lists, and last the advice.
func (q question) fitted(style Style, lines int) string {
	if style.Details {
		return q.render(style, unlimited, true)
	}
	fits := func(text string) bool { return strings.Count(text, "\n") <= min(lines, maxLines) }
	if text := q.render(style, shrinking[0], true); fits(text) {
		return text
	}
	for _, l := range shrinking {
		if text := q.render(style, l, false); fits(text) {
			return text
		}
	}
	return q.render(style, namesOnly, false)
}

func (q question) render(style Style, l limits, withDiffs bool) string {
	p := style.page()
	if q.blocked != nil {
		q.wayOut(p, l)
	}
	header(p, q.Document, l)
	shown, rest := q.deciding()
	switch {
	case style.Details:
		details(p, q.Document, unlimited.rows)
	case withDiffs:
		changes(p, q.Changes, maxShown)
		leftOut(p, rest)
	default:
		changesInBrief(p, q.Changes, l)
		leftOut(p, rest)
	}
	// The worst comes last, nearest to the question.
	slices.Reverse(shown)
	for _, a := range shown {
		a.writeForQuestion(p, l)
	}
	q.costs(p)
	releases(p, q.Releases)
	return p.String()
}

// wayOut says what blocks the plan, and which flags clear that.
func (q question) wayOut(p page, l limits) {
	p.title(planHeadline(q.blocked.Document))
	causes, _ := q.blocked.deciding()
	for _, a := range first(l.causes, causes) {
		p.line(1, "", a.inBrief()+".")
	}
	andMore(p, len(causes), l.causes)

	settings := slices.Clone(q.blocked.WayOut.Settings)
	// The switches apply to every workload, so the cap must not hide them.
	slices.SortStableFunc(settings, func(a, b finding.Setting) int { return oneIf(a.Value() != "") - oneIf(b.Value() != "") })
	limit := max(l.commandFlags, len(filtered(settings, func(s finding.Setting) bool { return s.Value() == "" })))
	p.heading("The plan passes with " + listUpTo(mapped(settings, q.Words.Setting), limit) + ":")
}

func changesInBrief(p page, all []fix.Change, l limits) {
	if len(all) == 0 {
		return
	}
	changesByObject(p, all, 2*l.rows+1)
	if l.remedies > 1 {
		explainActions(p, all)
	}
	if l.rows > 0 {
		p.line(1, "", "--details shows each change as a diff.")
	}
}

// writeForQuestion names all that an allowed cause harms. Of any other it quotes a few findings, and counts the rest.
func (v causeView) writeForQuestion(p page, l limits) {
	p.heading(fmt.Sprintf("%s%s (%s)", v.label(), v.summary, strings.Join(v.rules(), ", ")))
	names := paths(v.subjects())
	switch {
	case v.allowed() && v.losesData():
		p.line(1, "", strings.Join(names, ", ")+". What these pods hold is lost.")
	case v.allowed() && len(names) > 0:
		quoted := (l.rows + 1) / 2
		for _, line := range first(quoted, v.lines) {
			p.line(1, "", line)
		}
		if len(v.lines) > quoted {
			p.line(1, "Applies to", strings.Join(names, ", ")+".")
		}
	case l.rows == 0 && len(names) > 0:
		p.line(1, "", listUpTo(names, 2)+".")
	default:
		v.write(p, limits{rows: max(l.rows, 1), remedies: min(l.remedies, 2)})
	}
}

// costs names all that is deleted, restarts or has a warning on its change, and then what the offered flags give up.
func (q question) costs(p page) {
	var lines []string
	deleted := filtered(q.Changes, func(change fix.Change) bool { return change.Action == fix.Delete })
	if len(deleted) > 0 {
		names := mapped(deleted, func(change fix.Change) string { return change.Object.String() })
		lines = append(lines, "the run deletes "+strings.Join(names, ", ")+".")
	}
	if pods := q.podsToDelete(); len(pods) > 0 {
		const format = "a pod under two PDBs cannot be evicted, so it is deleted once its successor is available (%s)."
		lines = append(lines, fmt.Sprintf(format, plaintext.Plural(len(pods), "pod")))
	}
	if restarting := filtered(q.harmedWorkloads(), func(h harmed) bool { return h.restarts }); len(restarting) > 0 {
		lines = append(lines, "no pod is Ready for a while in "+strings.Join(mapped(restarting, harmed.Path), ", ")+".")
	}
	risks, objects := risksOf(q.Changes)
	for _, risk := range slices.Backward(risks) {
		lines = append(lines, fmt.Sprintf("%s (%s).", wording.Risk(risk), strings.Join(distinct(objects[risk]), ", ")))
	}
	if q.blocked != nil {
		lines = append(lines, settingHarms(q.Words, q.blocked.WayOut.Settings, q.Findings)...)
	}
	if len(lines) == 0 {
		return
	}
	p.heading("If you go ahead:")
	for _, line := range lines {
		p.line(1, "Beware", line)
	}
}

// podsToDelete are those whose handover cannot end in an eviction.
func (q question) podsToDelete() []plan.Pod {
	if !slices.ContainsFunc(q.Changes, func(change fix.Change) bool { return change.Action == fix.SurgeFirst }) {
		return nil
	}
	return filtered(q.Pods, func(pod plan.Pod) bool { return pod.Handover && pod.EvictionNow == budget.MultipleBudgets })
}
