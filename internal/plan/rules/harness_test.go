package rules_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// table has the cases of some rules, by name.
type table map[finding.RuleID]map[string]ruleCase

// ruleCase is a hit, with the one finding that its rule must make, or without a fact a near miss.
// A field that is left out must be empty in the finding too.
type ruleCase struct {
	given scenario
	// blockedBy are the other rules that block. Listing them keeps a near miss from passing because its cluster is broken.
	blockedBy []finding.RuleID

	severity finding.Severity
	subject  snapshot.Ref
	fact     func(finding.Fact) bool
	premise  finding.Premise
	remarks  []finding.Fact
	// remedies are the settings of those that are offered.
	remedies []finding.Setting
	flags    flags
}

type flags struct{ undecided, delays, awaited, accepted, fixWithheld bool }

// scenario makes the findings of every rule.
type scenario func(*testing.T) []finding.Finding

func nearMiss(given scenario, blockedBy ...finding.RuleID) ruleCase {
	return ruleCase{given: given, blockedBy: blockedBy}
}

func (tc ruleCase) isHit() bool { return tc.fact != nil }

// is matches a fact in full.
func is(want finding.Fact) func(finding.Fact) bool {
	return func(got finding.Fact) bool { return reflect.DeepEqual(got, want) }
}

// where matches a fact by its type and its key fields.
func where[F any](holds func(F) bool) func(finding.Fact) bool {
	return func(got finding.Fact) bool {
		fact, hasType := got.(F)
		return hasType && holds(fact)
	}
}

var tables = map[string]func() table{
	"availability":   availabilityCases,
	"budgets":        budgetCases,
	"clouds":         cloudCases,
	"changes":        changeCases,
	"control plane":  controlPlaneCases,
	"generators":     generatorCases,
	"guesses":        guessCases,
	"input":          inputCases,
	"latent budgets": latentBudgetCases,
	"leftovers":      leftoverCases,
	"lockouts":       lockoutCases,
	"pods":           podCases,
	"replacements":   replacementCases,
	"returns":        returnCases,
	"traces":         traceCases,
	"volumes":        volumeCases,
	"webhooks":       webhookCases,
	"weighed clouds": cloudOverrideCases,
	"weighed causes": sharedCauseCases,
}

func TestRules(t *testing.T) {
	for subject, makeTable := range tables {
		for rule, cases := range makeTable() {
			for name, tc := range cases {
				t.Run(subject+"/"+string(rule)+"/"+name, func(t *testing.T) { tc.run(t, rule) })
			}
		}
	}
}

func (tc ruleCase) run(t *testing.T, rule finding.RuleID) {
	all := tc.given(t)

	var found []finding.Finding
	var blockedBy []finding.RuleID
	for _, f := range all {
		if f.Rule == rule {
			found = append(found, f)
		} else if f.Blocks() {
			blockedBy = append(blockedBy, f.Rule)
		}
	}
	expect(t, "other blockers", model.SortedSet(blockedBy), tc.blockedBy)
	switch {
	case tc.isHit() && len(found) == 1:
		tc.compare(t, found[0])
	case tc.isHit():
		t.Errorf("want one finding of the rule, got %d among:%s", len(found), describe(all))
	case len(found) > 0:
		t.Errorf("false alarm:%s", describe(found))
	}
}

func (tc ruleCase) compare(t *testing.T, f finding.Finding) {
	var remedies []finding.Setting
	for _, remedy := range f.Offered() {
		remedies = append(remedies, remedy.Settings...)
	}
	if !tc.fact(f.Fact) {
		t.Errorf("unexpected fact %T %+[1]v", f.Fact)
	}
	expect(t, "severity", f.Severity, tc.severity)
	expect(t, "subject", f.Subject, tc.subject)
	expect(t, "premise", f.Premise, tc.premise)
	expect(t, "remarks", f.Remarks, tc.remarks)
	expect(t, "remedies", remedies, tc.remedies)
	expect(t, "flags", flags{f.Undecided, f.Delays, f.Awaited, f.Accepted, f.FixWithheld}, tc.flags)
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func describe(findings []finding.Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintf("\n%s %s on %s: %T %+[4]v", f.Severity, f.Rule, f.Subject, f.Fact)
	}
	return text
}
