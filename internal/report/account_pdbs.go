package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/report/wording"
)

// fixEffects say in general what the options do that clear a PDB.
var fixEffects = []struct {
	option option.Name
	values []string
	does   string
}{
	{option.Surge, nil, "starts an extra pod before the old one goes, with no downtime."},
	{option.Fix, nil, "changes generated PDBs for the drain, and puts them back."},
	{option.FixPDB, []string{"NS/NAME"}, "changes that PDB for the drain, and puts it back."},
}

func (a *account) explainPDBs() {
	a.summary = "PodDisruptionBudgets that stop evictions"
	a.table = [][]string{{"PDB", "PROBLEM", "MADE BY", "CLEARED BY"}}
	var others, policyFixes, permanent []wording.Advice
	offered := map[option.Name]bool{}
	for _, f := range a.findings {
		if f.Rule == rules.GeneratorUnsafe {
			policyFixes = append(policyFixes, permanentFixes(f)...)
			continue
		}
		a.addPDBRows(f)
		permanent = append(permanent, asOneRemedy(f.Permanent)...)
		for _, remedy := range f.Immediate {
			if len(remedy.Settings) == 0 {
				others = append(others, remedy)
			} else {
				offered[remedy.Settings[0].Option] = true
			}
		}
		if f.FixWithheld {
			a.lines = append(a.lines, "A fix has to wait while the workload's pods cannot run elsewhere.")
		} else if f.FixRefused || (len(f.Details) > 0 && len(f.Offered()) == 0) {
			// They say why a flag that was given did not help.
			a.lines = append(a.lines, f.Subject.String()+": "+plaintext.Clip(strings.Join(f.Details, "; "), 300)+".")
		}
	}
	a.table = distinctBy(a.table, func(row []string) string { return row[0] + row[1] })
	a.lines = distinct(a.lines)
	if policyFixes != nil {
		permanent = policyFixes
	} else if len(a.findings) > 2 {
		how := "--details says how."
		if a.words.ShowsAll {
			how = "The findings by workload say how."
		}
		permanent = []wording.Advice{{Text: "For a permanent fix, change each PDB at its source. " + how}}
	}
	var effects []wording.Advice
	for _, effect := range fixEffects {
		if offered[effect.option] {
			effects = append(effects, wording.Advice{Text: a.words.Option(effect.option, effect.values...) + " " + effect.does})
		}
	}
	a.remedies = distinctRemedies(slices.Concat(effects, others, permanent))

	if a.kind == generatedPDBs {
		a.summary = a.table[1][2] + " makes PDBs that stop evictions"
		for i, row := range a.table {
			a.table[i] = slices.Delete(row, 2, 3)
		}
	}
}

func (a *account) addPDBRows(f wording.Finding) {
	for _, b := range f.Budgets {
		if !b.Stays && pdbKey(b) == a.causeKey {
			clearedBy := cmp.Or(strings.Join(a.clearingOptions(f), " or "), "no flag")
			if f.FixWithheld {
				clearedBy = "nothing yet"
			}
			maker := plaintext.Clip(cmp.Or(b.Manager, unknownMaker), 100)
			a.table = append(a.table, []string{b.Object.Path(), wording.Fault(f.Finding, b), maker, clearedBy})
		}
	}
}

const unknownMaker = "not known"

// asOneRemedy joins one finding's advice, as a later sentence may lean on an earlier one.
func asOneRemedy(remedies []wording.Advice) []wording.Advice {
	var joined []wording.Advice
	for _, remedy := range remedies {
		if last := len(joined) - 1; last >= 0 && joined[last].Command == nil {
			remedy.Text = joined[last].Text + " " + remedy.Text
			joined = joined[:last]
		}
		joined = append(joined, remedy)
	}
	return joined
}

// clearingOptions lists the alternatives, each with the names of the options that it takes.
func (a *account) clearingOptions(f wording.Finding) []string {
	return distinct(mapped(f.Offered(), func(remedy finding.Remedy) string {
		return strings.Join(mapped(remedy.Settings, func(s finding.Setting) string { return a.words.Option(s.Option) }), " ")
	}))
}
