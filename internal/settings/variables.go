package settings

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
)

// Variable is the environment variable that gives a setting.
func Variable(name option.Name) string {
	return "DRAINGUARD_" + strings.ToUpper(strings.ReplaceAll(string(name), "-", "_"))
}

// CheckGuard refuses a variable that is set and empty.
func CheckGuard(name option.Name) error {
	if value, isSet := os.LookupEnv(Variable(name)); isSet && IsBlank(value) {
		return fmt.Errorf("%s is set and empty: give it a value, or unset it", Variable(name))
	}
	return nil
}

// Advised is one value of a setting. A switch has none.
type Advised struct {
	Name  option.Name
	Value string
}

// Advise lists settings to add. A list that grows keeps the values that it has in displaced.
func Advise(added []finding.Setting, displaced Values) (advised []Advised) {
	for _, list := range []option.Name{option.Allow, option.FixPDB} {
		if !slices.ContainsFunc(added, func(s finding.Setting) bool { return s.Option == list }) {
			continue
		}
		for _, value := range displaced.Names(list) {
			advised = append(advised, Advised{list, value})
		}
	}
	for _, setting := range added {
		advised = append(advised, Advised{setting.Option, setting.Value()})
	}
	return advised
}

// Export is the shell command that gives the settings as variables.
func Export(advised []Advised) []string {
	words := []string{"export"}
	for _, setting := range advised {
		prefix := Variable(setting.Name) + "="
		if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, prefix) }); i >= 0 {
			words[i] += "," + setting.Value
		} else {
			words = append(words, prefix+cmp.Or(setting.Value, "true"))
		}
	}
	return words
}
