package cli

import (
	"maps"
	"os"
	"slices"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
)

// targetFlagNames exclude each other, so one that is given outside the file displaces them all.
var targetFlagNames = []string{"pool", "selector", "all-nodes", flagTerraformPlan}

// readConfig sets each flag that --config gives and that neither the command line nor the environment does.
func (v *invocation) readConfig(c command) (err error) {
	if v.file, err = settings.ReadFile(v.flags.String("config")); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(v.file.Values)) {
		if !v.takesFromFile(c, name) {
			continue
		}
		for _, text := range v.file.Values[name] {
			if err := v.flags.Set(string(name), text); err != nil {
				return v.file.Fault(name, settings.Kinds[name].Refusal(name))
			}
		}
	}
	return nil
}

func (v *invocation) takesFromFile(c command, name option.Name) bool {
	// That key is there for plans and audits. A drain that believed it would count on nodes that nobody adds.
	if name == option.AssumeReplacements && (c.name == "drain" || c.name == "teardown") {
		return false
	}
	return findFlag(c.flags, string(name)) != nil && !v.givenOutsideFile(string(name))
}

func (v *invocation) givenOutsideFile(name string) bool {
	given := func(name string) bool { return v.line.has(name) || os.Getenv(envName(name)) != "" }
	if slices.Contains(targetFlagNames, name) {
		return len(v.line.positional) > 0 || slices.ContainsFunc(targetFlagNames, given)
	}
	return given(name)
}
