package cli

import (
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
)

// setNext gives the document the command to paste after a plan.
func (v *invocation) setNext(result engine.Result) {
	way := result.WayOut
	findings := result.Findings
	if way != nil {
		findings = way.Findings
	}
	failOnWarning := v.flags.String("fail-on") == string(finding.Warning)
	failing := slices.IndexFunc(findings, func(f finding.Finding) bool {
		return f.Severity == finding.Blocker || (f.Severity == finding.Warning && failOnWarning)
	})
	switch {
	case failing >= 0:
		v.doc.Next = append(v.program(), "explain", string(findings[failing].Rule))
	case result.Audit != nil || result.Verdict == plan.Unknown:
	case way == nil:
		// A dry run that passed.
		v.doc.Next = v.withWrapped(v.rerun(v.line.command))
	case v.offline() && result.Outcome == engine.Succeeded && !v.line.has("from"):
		// The next step is a live plan, and the same command would read the files again.
	default:
		v.doc.Next = v.passingCommand(result)
		v.doc.NextPasses = true
		v.doc.NextDrains = v.doc.Next[len(v.program())] == "drain"
		v.doc.NextIsLive = v.offline() && len(way.Flags) == 0 && !way.NeedsNodes
		if v.flags.Bool("advise-variables") && len(way.Flags) > 0 {
			v.doc.Variables = asVariables(v.withEarlierValues(way.Flags, true))
		}
	}
}

func (v *invocation) passingCommand(result engine.Result) []string {
	way := result.WayOut
	more := finding.Strings(v.withEarlierValues(way.Flags, false))
	name := v.line.command
	var dropped []string
	replaced := func(name string) bool { return slices.Contains(dropped, name) }
	if slices.ContainsFunc(more, func(flag string) bool { return flagName(flag) == "timeout" }) {
		dropped = append(dropped, "timeout")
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
		return withoutFlags(v.rerun(name), func(name string) bool { return findFlag(fileFlags(), name) != nil })
	case v.offline() || name != "plan":
	case way.Mode.IsExternal():
		name = "fix"
	case !slices.ContainsFunc(way.Flags, finding.Flag.Irreversible):
		// Flags that lose data, and that no question stands before, are offered for another plan first.
		name = "drain"
	}
	return v.withWrapped(append(withoutFlags(v.rerun(name), replaced), more...))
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
	if v.line.wrapped != nil {
		return append(words, "--", "COMMAND")
	}
	return words
}

// withEarlierValues keeps what a list had from the environment or the file, which a new flag or variable would displace.
// What it had from flags is only needed where those are not repeated.
func (v *invocation) withEarlierValues(added []finding.Flag, fromFlagsToo bool) []finding.Flag {
	var earlier []finding.Flag
	for _, list := range []finding.Flag{finding.FlagAllow, finding.FlagFixPDB} {
		name := flagName(string(list))
		grows := slices.ContainsFunc(added, func(flag finding.Flag) bool { return flag.Name() == list })
		if !grows || (v.line.has(name) && !fromFlagsToo) {
			continue
		}
		for _, value := range v.flags.names(name) {
			earlier = append(earlier, list.With(value))
		}
	}
	return append(earlier, added...)
}

func asVariables(flags []finding.Flag) []string {
	var variables []string
	for _, flag := range flags {
		prefix := envName(flagName(string(flag))) + "="
		i := slices.IndexFunc(variables, func(variable string) bool { return strings.HasPrefix(variable, prefix) })
		switch {
		case i >= 0:
			variables[i] += "," + flag.Value()
		case flag.Value() == "":
			variables = append(variables, prefix+"true")
		default:
			variables = append(variables, prefix+flag.Value())
		}
	}
	return variables
}
