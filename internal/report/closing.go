package report

import (
	"fmt"
	"slices"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/terraform"
)

// closing ends a plan with the command that would pass, or with what has to change in the cluster.
func closing(p page, d *Document, l limits) {
	way := d.WayOut
	if way == nil || !d.NextPasses {
		if way != nil && d.judgesApply() && d.destroysCluster() && d.hasOutcome(terraform.Hangs) {
			p.heading("No fix clears this. Run drainguard teardown with the same --terraform-plan before the destroy.")
		} else if way != nil {
			beyondFlags(p, d)
		}
		next(p, d)
		return
	}
	newNodes := plaintext.Plural(len(d.Nodes), "node") + " like " + wording.Targets(d.Layout)
	if len(way.NewPools) > 0 {
		newNodes = describePools(way.NewPools)
	}
	switch {
	case way.NeedsNodes && d.judgesApply() && len(d.NewPools) > 0:
		p.heading("Next, with a new Terraform plan that makes " + newNodes + ":")
	case way.NeedsNodes && d.NextAssumesNodes:
		p.heading("Next, to plan with " + newNodes + ":")
	case way.NeedsNodes, d.NextDrains && describePools(way.NewPools) != "":
		p.heading("Next, once you have added " + newNodes + ":")
	case len(way.Settings) > 0 && d.Instead != nil:
		p.heading("Next, with the settings under which the plan passes:")
	case len(way.Settings) > 0:
		p.heading("Next, with the flags under which the plan passes:")
	case d.NextIsLive:
		p.heading("Next, on the live cluster:")
	default:
		p.heading("Next:")
	}
	switch {
	case len(way.Settings) > l.commandFlags && d.Instead != nil:
		p.line(1, "", fmt.Sprintf("It takes %d more settings. --details has them.", len(way.Settings)))
	case len(way.Settings) > l.commandFlags:
		p.line(1, "", fmt.Sprintf("It takes %d more flags. --details prints the command.", len(way.Settings)))
	case d.Instead != nil:
		steps(p, d.Instead)
	case len(way.Settings) > shrinking[0].commandFlags && p.folds():
		// So long a command would push what it costs out of sight.
		p.fold(fmt.Sprintf("The command, with %d more flags", len(way.Settings)), func() { p.command(1, d.Next) })
	default:
		p.command(1, d.Next)
	}
	for _, harm := range harms(d, capOn(p, maxHarms)) {
		p.line(1, "Beware", harm)
	}
}

func steps(p page, all []Step) {
	for _, step := range all {
		p.line(1, "", step.Text)
		if step.Command != nil {
			p.command(1, step.Command)
		}
		if step.Lines != nil {
			p.verbatim(2, step.Lines)
		}
	}
}

func next(p page, d *Document) {
	if d.Next != nil {
		p.heading("Next:")
		p.command(1, d.Next)
	}
}

// beyondFlags names the causes that stay whatever flags are added.
func beyondFlags(p page, d *Document) {
	way := d.WayOut
	var texts []string
	// A fix that is withheld only waits for one of the others.
	remaining := slices.DeleteFunc(way.Remaining(), func(f finding.Finding) bool { return f.FixWithheld && !f.Root.NoRoom })
	for _, a := range d.viewsOf(remaining) {
		texts = append(texts, a.inBrief())
	}
	if len(texts) == 0 {
		if len(way.Settings) > 0 || way.NeedsNodes {
			p.heading("Warnings would still fail the plan. Leave out --fail-on to see what clears the blockers.")
		}
		return
	}
	changes := "The cluster"
	if d.HasTerraformPlan {
		changes += " or the Terraform plan"
	}
	p.heading(changes + " has to change first. No flag safely clears this:")
	shown := capOn(p, 3)
	for _, text := range first(shown, texts) {
		p.line(1, "", text+".")
	}
	andMore(p, len(texts), shown)
	if way.NeedsNodes && len(way.NewPools) > 0 {
		p.line(1, "", "The drain also needs "+describePools(way.NewPools)+".")
	}
}

// maxHarms caps the Beware lines that are about changes.
const maxHarms = 4

// harms says what the added flags give up. No such flag goes into a command without its line here.
func harms(d *Document, limit int) []string {
	way := d.WayOut
	lines := settingHarms(d.Words, way.Settings, way.Findings)
	return append(lines, changeWarnings(fix.NewRisks(way.Changes, d.Changes), limit)...)
}

// settingHarms takes the findings of the plan that has the settings.
func settingHarms(words wording.Style, settings []finding.Setting, findings []finding.Finding) []string {
	var lines []string
	adds := func(name option.Name, rule finding.RuleID) bool {
		return slices.ContainsFunc(settings, func(s finding.Setting) bool { return s.Option == name && s.Exception.Rule == rule })
	}
	harmed := func(rule finding.RuleID) string {
		found := finding.Filter(findings, func(f finding.Finding) bool { return f.Rule == rule && len(f.Pods) > 0 && !f.Awaited })
		return oneOrCount(distinct(mapped(found, func(f finding.Finding) snapshot.Ref { return f.Subject })))
	}
	if adds(option.DeleteEmptyDir, "") {
		given := words.Option(option.DeleteEmptyDir)
		lines = append(lines, fmt.Sprintf("%s loses the emptyDir data of %s.", given, harmed(rules.LocalStorage)))
	}
	if adds(option.Force, "") {
		given := words.Option(option.Force)
		lines = append(lines, fmt.Sprintf("%s evicts %s, which nothing brings back.", given, harmed(rules.Unmanaged)))
	}
	if rule := rules.DoNotDisrupt; adds(option.Allow, rule) {
		given := words.Setting(finding.Allowing(rule))
		lines = append(lines, fmt.Sprintf("%s evicts %s despite the do-not-disrupt annotation.", given, harmed(rule)))
	}
	if rule := rules.JobInterrupted; adds(option.Allow, rule) {
		given := words.Setting(finding.Allowing(rule))
		lines = append(lines, fmt.Sprintf("%s evicts %s, which fails the job for good.", given, harmed(rule)))
	}
	if rule := rules.DrainOrder; adds(option.Allow, rule) {
		lines = append(lines, words.Setting(finding.Allowing(rule))+" evicts pods out of the order that the MachineDrainRules give.")
	}
	return lines
}

func oneOrCount(workloads []snapshot.Ref) string {
	if len(workloads) == 1 {
		return workloads[0].Path()
	}
	return plaintext.Plural(len(workloads), "workload")
}
