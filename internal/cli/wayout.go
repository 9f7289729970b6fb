package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/settings"
)

// setNext gives the document the command to paste after a plan.
func (v *invocation) setNext(result engine.Result) {
	way := result.WayOut
	switch failing := result.StillFailing(v.flags.String("fail-on") == string(finding.Warning)); {
	case len(failing) > 0:
		v.doc.Next = append(v.program(), "explain", string(failing[0].Rule))
	case result.Audit != nil || result.Verdict == plan.Unknown:
	case way == nil && v.offline():
		v.doc.Next = v.withoutFiles(v.line.command)
		v.doc.NextIsLive = true
	case way == nil:
		// A dry run that passed.
		v.doc.Next = v.withWrapped(v.rerun(v.line.command))
	case v.offline() && result.Outcome == engine.Succeeded && !v.line.has("from"):
		// The next step is a live plan, and the same command would read the files again.
	default:
		v.doc.Next = v.passingCommand(result)
		v.doc.NextPasses = true
		v.doc.NextDrains = v.doc.Next[len(v.program())] == "drain"
		v.doc.NextAssumesNodes = slices.ContainsFunc(v.doc.Next, func(word string) bool {
			return word == "--assume-replacements" || strings.HasPrefix(word, "--"+flagAddPool+"=")
		})
		v.doc.NextIsLive = v.offline() && len(way.Settings) == 0 && !way.NeedsNodes
		if v.flags.Bool("advise-variables") && len(way.Settings) > 0 {
			export := settings.Export(v.flagsFor(way.Settings, true))
			v.doc.Instead = []report.Step{{Text: "Set these variables, and run the same command again.", Command: export}}
		}
	}
}

func (v *invocation) passingCommand(result engine.Result) []string {
	way := result.WayOut
	var more []string
	for _, flag := range v.flagsFor(way.Settings, false) {
		more = append(more, strings.TrimSuffix(flag.Name.String()+"="+flag.Value, "="))
	}
	name := v.line.command
	var dropped []string
	replaced := func(name string) bool { return slices.Contains(dropped, name) }
	for _, setting := range way.Settings {
		if setting.Timeout > 0 {
			dropped = append(dropped, string(setting.Option))
		}
	}
	switch {
	case v.terraform != nil && way.NeedsNodes && v.offline():
		// The nodes have to come from the Terraform plan, or from a real pool.
	case v.terraform != nil && !v.offline():
		return v.aroundApply(way.Mode, append(withoutFlags(v.rerun(commandFor(way.Mode)), replaced), more...))
	case way.NeedsNodes && len(way.NewPools) > 0 && (v.offline() || len(result.NewPools) > 0):
		// These take the place of the pools that were given, which are too small.
		dropped = append(dropped, flagAddPool)
		for _, added := range way.NewPools {
			more = append(more, "--add-pool="+added.Spec.String())
		}
	case v.offline() && way.NeedsNodes:
		// No new node will appear in the files.
		more = append(more, "--assume-replacements")
	case v.offline() && len(more) == 0:
		// The files may be old, or of another cluster, so the next step is a live plan.
		return v.withoutFiles(name)
	case v.offline() && name == "roll":
		return append(withoutFlags(v.rerun(name), replaced), append(more, "--dry-run")...)
	case v.offline() || name != "plan":
	case way.Mode.IsExternal():
		name = "fix"
	case !slices.ContainsFunc(way.Settings, finding.Setting.Irreversible):
		// Flags that lose data, and that no question stands before, are offered for another plan first.
		name = "drain"
	}
	return v.withWrapped(append(withoutFlags(v.rerun(name), replaced), more...))
}

// withoutFiles plans the same on the live cluster.
func (v *invocation) withoutFiles(name string) []string {
	words := withoutFlags(v.rerun(name), func(name string) bool { return findFlag(fileFlags(), name) != nil })
	if name == "roll" {
		return append(words, "--dry-run")
	}
	return words
}

func commandFor(m mode.Mode) string {
	switch {
	case m.IsExternal():
		return "fix"
	case m.KeepsAvailability():
		return "drain"
	}
	return "teardown"
}

// aroundApply names no saved plan, since Terraform would apply one of that name without asking.
func (v *invocation) aroundApply(m mode.Mode, words []string) []string {
	switch {
	case !m.IsExternal():
		return words
	case v.line.command == "plan":
		return append(words, "--", "terraform", "apply", "SAVED_PLAN")
	}
	return v.withWrapped(words)
}

// withWrapped does not repeat the wrapped command, as it may contain credentials.
func (v *invocation) withWrapped(words []string) []string {
	if v.line.wrapped != nil || v.line.command == "roll" {
		return append(words, "--", "COMMAND")
	}
	return words
}

// flagsFor also keeps what a list had from the environment or the file, which a new flag or variable would displace.
// What it had from flags is only needed where those are not repeated.
func (v *invocation) flagsFor(added []finding.Setting, fromFlagsToo bool) []settings.Advised {
	displaced := maps.Clone(v.given.Values)
	maps.DeleteFunc(displaced, func(name option.Name, _ []string) bool { return v.line.has(string(name)) && !fromFlagsToo })
	return settings.Advise(added, displaced)
}
