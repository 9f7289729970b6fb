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

func (v *causeView) explainPDBs() {
	v.summary = "PodDisruptionBudgets that stop evictions"
	v.table = [][]string{{"PDB", "PROBLEM", "MADE BY", "CLEARED BY"}}
	var others, policyFixes, permanent []wording.Advice
	offered := map[option.Name]bool{}
	for _, f := range v.findings {
		if f.Rule == rules.GeneratorUnsafe {
			policyFixes = append(policyFixes, permanentFixes(f)...)
			continue
		}
		v.addPDBRows(f)
		permanent = append(permanent, asOneRemedy(f.Permanent)...)
		for _, remedy := range f.Immediate {
			if len(remedy.Settings) == 0 {
				others = append(others, remedy)
			} else {
				offered[remedy.Settings[0].Option] = true
			}
		}
		if f.FixWithheld {
			v.lines = append(v.lines, "A fix has to wait while the workload's pods cannot run elsewhere.")
		} else if f.FixRefused || (len(f.Details) > 0 && len(f.Offered()) == 0) {
			// They say why a flag that was given did not help.
			v.lines = append(v.lines, f.Subject.String()+": "+plaintext.Clip(strings.Join(f.Details, "; "), 300)+".")
		}
	}
	v.table = distinctBy(v.table, func(row []string) string { return row[0] + row[1] })
	v.lines = distinct(v.lines)
	if policyFixes != nil {
		permanent = policyFixes
	} else if len(v.findings) > 2 {
		how := "--details says how."
		if v.words.ShowsAll {
			how = "The findings by workload say how."
		}
		permanent = []wording.Advice{{Text: "For a permanent fix, change each PDB at its source. " + how}}
	}
	var effects []wording.Advice
	for _, effect := range fixEffects {
		if offered[effect.option] {
			effects = append(effects, wording.Advice{Text: v.words.Option(effect.option, effect.values...) + " " + effect.does})
		}
	}
	v.remedies = distinctRemedies(slices.Concat(effects, others, permanent))

	if v.kind == generatedPDBs {
		v.summary = v.table[1][2] + " makes PDBs that stop evictions"
		for i, row := range v.table {
			v.table[i] = slices.Delete(row, 2, 3)
		}
	}
}

func (v *causeView) addPDBRows(f wording.Finding) {
	for _, b := range f.Budgets {
		if !b.Stays && pdbKey(b) == v.causeKey {
			clearedBy := cmp.Or(strings.Join(v.clearingOptions(f), " or "), "no flag")
			if f.FixWithheld {
				clearedBy = "nothing yet"
			}
			maker := plaintext.Clip(cmp.Or(b.Manager, unknownMaker), 100)
			v.table = append(v.table, []string{b.Object.Path(), wording.Fault(f.Finding, b), maker, clearedBy})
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
func (v *causeView) clearingOptions(f wording.Finding) []string {
	return distinct(mapped(f.Offered(), func(remedy finding.Remedy) string {
		return strings.Join(mapped(remedy.Settings, func(s finding.Setting) string { return v.words.Option(s.Option) }), " ")
	}))
}
