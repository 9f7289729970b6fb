package settings

import (
	"fmt"
	"os"
	"slices"

	"github.com/drainguard/drainguard/internal/option"
)

// One source of a setting replaces another, but what protects a namespace is never replaced.

// sourcesOf returns the namespaces that the config file and the environment give for a setting, by where each list is from.
func (g Given) sourcesOf(name option.Name) map[string][]string {
	return map[string][]string{option.Config.String(): g.File.Names(name), Variable(name): SplitNames(os.Getenv(Variable(name)))}
}

func (g Given) excludedNamespaces() []string {
	all := g.Names(option.ExcludeNamespace)
	for _, names := range g.sourcesOf(option.ExcludeNamespace) {
		all = append(all, names...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// checkScopeNarrows refuses a namespace that another source leaves out.
func (g Given) checkScopeNarrows() error {
	for source, allowed := range g.sourcesOf(option.Namespace) {
		for _, name := range g.Names(option.Namespace) {
			if len(allowed) > 0 && !slices.Contains(allowed, name) {
				return fmt.Errorf("%s limits this teardown to other namespaces than %s; to delete in that one, add it there", source, name)
			}
		}
	}
	return nil
}
