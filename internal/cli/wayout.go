package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/option"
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
			v.doc.Variables = asVariables(v.flagsFor(way.Settings, true))
		}
	}
}

func (v *invocation) passingCommand(result engine.Result) []string {
	way := result.WayOut
	var more []string
	for _, flag := range v.flagsFor(way.Settings, false) {
		more = append(more, flag.String())
	}
	name := v.line.command
	var dropped []string
	replaced := func(name string) bool { return slices.Contains(dropped, name) }
	if slices.ContainsFunc(way.Settings, func(s finding.Setting) bool { return s.Option == option.Timeout }) {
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

// advisedFlag is a setting as the command line takes it. A switch has no value.
type advisedFlag struct{ name, value string }

func (f advisedFlag) String() string {
	if f.value == "" {
		return "--" + f.name
	}
	return "--" + f.name + "=" + f.value
}

// flagsFor also keeps what a list had from the environment or the file, which a new flag or variable would displace.
// What it had from flags is only needed where those are not repeated.
func (v *invocation) flagsFor(added []finding.Setting, fromFlagsToo bool) (flags []advisedFlag) {
	for _, list := range []option.Name{option.Allow, option.FixPDB} {
		name := string(list)
		grows := slices.ContainsFunc(added, func(s finding.Setting) bool { return s.Option == list })
		if !grows || (v.line.has(name) && !fromFlagsToo) {
			continue
		}
		for _, value := range v.flags.names(name) {
			flags = append(flags, advisedFlag{name, value})
		}
	}
	for _, setting := range added {
		flags = append(flags, advisedFlag{string(setting.Option), setting.Value()})
	}
	return flags
}

func asVariables(flags []advisedFlag) (variables []string) {
	for _, flag := range flags {
		if last := slices.IndexFunc(variables, func(v string) bool { return strings.HasPrefix(v, envName(flag.name)+"=") }); last >= 0 {
			variables[last] += "," + flag.value
		} else {
			variables = append(variables, envName(flag.name)+"="+cmp.Or(flag.value, "true"))
		}
	}
	return variables
}
