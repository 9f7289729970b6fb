// Package wording turns the planner's facts into sentences. Each file has the sentences for the file of that name in package rules.
package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Style is how a front end has options and commands spelt. The zero value spells options as flags.
type Style struct {
	// Spell, if set, writes an option, with any values, in the front end's own words.
	Spell func(name option.Name, values ...string) string
	// Complete, if set, adds to a command what it takes to reach the same cluster or files.
	Complete func(command []string) []string
	// ShowsAll is set for a report that has every finding in full, and so points to no other.
	ShowsAll bool
	// OfRoll is set for the report of a roll, which has options of its own for the time and for nodes that come back.
	OfRoll bool
}

// Option spells an option, with any values.
func (s Style) Option(name option.Name, values ...string) string {
	switch {
	case s.Spell != nil:
		return s.Spell(name, values...)
	case len(values) == 0:
		return name.String()
	}
	return name.String() + "=" + strings.Join(values, ",")
}

// Setting spells a setting.
func (s Style) Setting(setting finding.Setting) string {
	if setting.Value() == "" {
		return s.Option(setting.Option)
	}
	return s.Option(setting.Option, setting.Value())
}

// Finding is a finding with its sentences.
type Finding struct {
	finding.Finding
	Message string
	// ShortMessage, if set, leaves out why no node fits, for a report that says so under another rule.
	ShortMessage string
	// Brief, if set, stands for the message in a summary that has named the rule and the subject.
	Brief                string
	Details              []string
	Immediate, Permanent []Advice
	WontWork             []string
	// NoRoom says, by pool and zone, why no node takes the replacement.
	NoRoom string
	// Manifest is a corrected object to apply.
	Manifest string
}

// FullMessage is the message with its details.
func (f Finding) FullMessage() string {
	message := f.Message
	for _, detail := range f.Details {
		message += " Note: " + strings.TrimSuffix(detail, ".") + "."
	}
	return message
}

// Advice is one thing to do, with a command where there is one. The command stays a list of words until a report quotes it.
type Advice struct {
	Text    string
	Command []string
	// Settings are those of the remedy that it words, if it does.
	Settings []finding.Setting
	// Accepts is the rule for which it advises an exception, if it does.
	Accepts finding.RuleID
	// OfDisk is set if that exception names a claim or a volume.
	OfDisk bool
}

// All words findings, and puts them in order.
func (s Style) All(findings []finding.Finding) []Finding {
	nodes := map[*snapshot.Snapshot]*Nodes{}
	all := make([]Finding, len(findings))
	for i, f := range findings {
		all[i] = s.word(f, nodes)
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(finding.Compare(a.Finding, b.Finding), cmp.Compare(a.Message, b.Message))
	})
	return all
}

// Of words one finding.
func (s Style) Of(f finding.Finding) Finding { return s.word(f, map[*snapshot.Snapshot]*Nodes{}) }

// Message is what a finding says, for a log or an error.
func Message(f finding.Finding) string { return Style{}.Of(f).Message }

// Digest names the first blockers, briefly enough for an error or the end of a log.
func Digest(findings []finding.Finding) (lines []string) {
	const maxLines = 5
	blockers := finding.Filter(findings, finding.Finding.Blocks)
	for _, f := range (Style{}).All(blockers[:min(len(blockers), maxLines)]) {
		line := string(f.Rule) + ": "
		if f.Subject.Name != "" {
			line += f.Subject.String() + ": "
		}
		lines = append(lines, plaintext.Clip(line+f.FullMessage(), 500))
	}
	if rest := len(blockers) - maxLines; rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	return lines
}

// subject is one file's part of the manual. Its write adds the sentences for a fact, and does nothing for another file's.
type subject struct {
	manual []Entry
	write  func(*writer, finding.Fact)
}

func subjects() []subject {
	return []subject{
		{budgetManual, writeBudget},
		{latentBudgetManual, writeLatentBudget},
		{podManual, writePod},
		{returnManual, writeReturn},
		{replacementManual, writeReplacement},
		{guessManual, writeGuess},
		{availabilityManual, writeAvailability},
		{volumeManual, writeVolume},
		{webhookManual, writeWebhook},
		{generatorManual, writeGenerator},
		{leftoverManual, writeLeftover},
		{inputManual, writeInput},
		{traceManual, writeTrace},
		{cloudManual, writeCloud},
		{nil, writeRemark},
	}
}

// Entry describes one rule, for explain and for docs/rules.md.
type Entry struct {
	ID      finding.RuleID `json:"id"`
	Summary string         `json:"summary"`
	Why     string         `json:"why"`
	Example string         `json:"example"`
	Fix     string         `json:"fix"`
}

// Manual has an entry for every rule.
func Manual() (all []Entry) {
	for _, s := range subjects() {
		all = append(all, s.manual...)
	}
	return all
}

// EntryOf returns a rule's entry.
func EntryOf(id finding.RuleID) Entry {
	all := Manual()
	return all[slices.IndexFunc(all, func(e Entry) bool { return e.ID == id })]
}
