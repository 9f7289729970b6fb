package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
)

// These never go into a command that is printed: the first three may be secrets.
var notRepeated = []string{"token", "notify-url", "health-url", "output", flagDryRun}

// rerun is this command line as another command, with the flags that it takes and some more.
func (v *invocation) rerun(name string, more ...string) []string {
	c, _ := findCommand(name)
	words := append(v.program(), name)
	if c.takesNodes() {
		words = append(words, v.line.positional...)
	}
	for _, flag := range v.line.flags {
		name := flagName(flag)
		if findFlag(c.flags, name) == nil || slices.Contains(notRepeated, name) {
			continue
		}
		if name == "server" {
			flag = "--server=" + v.connection.printableServer()
		}
		words = append(words, flag)
	}
	for _, flag := range v.clusterFlagsFor("drainguard") {
		if findFlag(c.flags, flagName(flag)) != nil && !v.line.has(flagName(flag)) {
			words = append(words, flag)
		}
	}
	for _, word := range more {
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

func withoutFlags(words []string, drop func(name string) bool) []string {
	return slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") && drop(flagName(word)) })
}

// printableServer leaves out the login or the token that the address may contain.
func (c connectionSettings) printableServer() string {
	server := c.overrides.ClusterInfo.Server
	if strings.ContainsAny(server, "@?#") {
		return kube.Redact(server)
	}
	return server
}

func (v *invocation) restoreCommand(run string) []string {
	// The restore gets its own time, and must not pass for done while the cluster is away.
	return withoutFlags(v.rerun("restore", run, "--yes"), func(name string) bool {
		return name == "timeout" || name == "unreachable-ok"
	})
}

// withClusterFlags points each command to paste at this run's cluster, not at the current context.
func (v *invocation) withClusterFlags(findings []finding.Finding) []finding.Finding {
	add := func(remedies []finding.Remedy) []finding.Remedy {
		remedies = slices.Clone(remedies)
		for i, remedy := range remedies {
			if remedy.Command != nil {
				remedies[i].Command = slices.Concat(remedy.Command, v.clusterFlagsFor(remedy.Command[0]))
			}
		}
		return remedies
	}
	findings = slices.Clone(findings)
	for i, f := range findings {
		findings[i].Immediate = add(f.Immediate)
		findings[i].Permanent = add(f.Permanent)
	}
	return findings
}

// clusterFlagsFor names the cluster that was really used, whether a flag, a variable or the current context chose it.
func (v *invocation) clusterFlagsFor(program string) []string {
	var flags []string
	add := func(name, value string) {
		if value != "" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	add("kubeconfig", cmp.Or(v.connection.kubeconfig, v.connection.usedFile))
	add("context", cmp.Or(v.connection.overrides.CurrentContext, v.connection.usedContext))
	add("server", v.connection.printableServer())
	for _, name := range []string{"cluster", "user", "as", "certificate-authority", "tls-server-name"} {
		add(name, v.flags.String(name))
	}
	if program == "kubectl" {
		return flags
	}
	add("cluster-uid", v.config.ClusterUID)
	if v.flags.IsSet("state-namespace") {
		add("state-namespace", v.config.StateNamespace)
	}
	return flags
}

// nextCommand is what to paste after a plan.
func (v *invocation) nextCommand(options engine.PlanOptions) []string {
	var needed []finding.Flag
	for _, f := range v.doc.Findings {
		if f.Severity != finding.Blocker {
			continue
		}
		if len(f.Flags) == 0 || v.doc.Audit != nil {
			return append(v.program(), "explain", string(f.Rule))
		}
		needed = append(needed, f.Flags...)
	}
	if v.doc.Audit != nil || v.doc.Verdict == plan.Unknown {
		return nil
	}
	slices.Sort(needed)

	name := v.line.command
	if v.offline() && len(needed) == 0 {
		// The files may be old, or of another cluster, so the next step is a live plan.
		return withoutFlags(v.rerun(name), func(name string) bool { return findFlag(fileFlags(), name) != nil })
	}
	// Flags that lose data, and that no question stands before, are offered for another plan first.
	losesData := slices.ContainsFunc(needed, func(flag finding.Flag) bool { return !flag.Undoable() })
	if name == "plan" && !losesData && !v.offline() {
		name = "drain"
		if options.AssumeReplacements || options.AllPDBs {
			name = "fix"
		}
	}
	words := v.rerun(name, finding.Strings(needed)...)
	if v.line.wrapped != nil {
		// The wrapped command is not repeated, as it may contain credentials.
		words = append(words, "--", "COMMAND")
	}
	return words
}
