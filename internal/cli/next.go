package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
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
		if name == flagSurgeFirst && findFlag(c.flags, name) == nil {
			// It implies this one, which the other commands have.
			name = "surge"
			flag = strings.Replace(flag, flagSurgeFirst, name, 1)
		}
		if findFlag(c.flags, name) == nil || slices.Contains(notRepeated, name) {
			continue
		}
		if name == "server" {
			flag = "--server=" + v.connection.printableServer()
		}
		if name == flagCheck {
			// It may contain credentials, and a roll without it would not be the same.
			flag = "--check=CHECK"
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
	// The restore gets its own time, and must not pass for done while the cluster is away, whatever a file says.
	return withoutFlags(v.rerun("restore", run, "--yes"), func(name string) bool {
		return name == "timeout" || name == "unreachable-ok" || name == "config"
	})
}

// withClusterFlags points a command to paste at this run's cluster, not at the current context.
func (v *invocation) withClusterFlags(command []string) []string {
	return slices.Concat(command, v.clusterFlagsFor(command[0]), v.inputFlagsFor(command))
}

// inputFlagsFor has a command of ours read the same files, if it can.
func (v *invocation) inputFlagsFor(words []string) []string {
	c, _ := findCommand(words[1])
	if words[0] != "drainguard" || findFlag(c.flags, "from") == nil {
		return nil
	}
	for _, f := range v.doc.Findings {
		// The cluster does not have a policy that a change brings.
		isShipped := v.given.Values[option.Change] != nil && f.Place.File != "" && f.Place.File != snapshot.StandardInput
		if c.name == "policy" && isShipped && f.Rule == rules.GeneratorUnsafe && slices.Contains(words[2:], f.Subject.Path()) {
			return []string{"--from=" + f.Place.File}
		}
	}
	var flags []string
	for _, path := range v.config.Files.Paths {
		flags = append(flags, "--from="+path)
	}
	return flags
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
	for _, name := range []string{
		"cluster", "user", "as", "as-uid", "certificate-authority", "client-certificate", "client-key", "tls-server-name",
	} {
		add(name, v.flags.String(name))
	}
	for _, group := range v.flags.list("as-group") {
		add("as-group", group)
	}
	if v.connection.overrides.ClusterInfo.InsecureSkipTLSVerify {
		add("insecure-skip-tls-verify", "true")
	}
	if program != "drainguard" {
		return flags
	}
	add("cluster-uid", v.config.ClusterUID)
	if v.flags.IsSet("state-namespace") {
		add("state-namespace", v.config.StateNamespace)
	}
	return flags
}
