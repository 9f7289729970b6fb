package cli

import (
	"cmp"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
)

// flagValues reads parsed flags. A flag that the command does not take reads as its zero value.
type flagValues struct{ *cli.Context }

// text counts an empty variable in the environment as unset.
func (f flagValues) text(name, fallback string) string { return cmp.Or(f.String(name), fallback) }

func (f flagValues) list(name string) []string {
	return slices.DeleteFunc(slices.Clone(f.StringSlice(name)), func(value string) bool { return value == "" })
}

// duration is nil for a flag that the user did not give, which leaves it to the engine's default.
func (f flagValues) duration(name string) *time.Duration {
	if !f.IsSet(name) {
		return nil
	}
	return new(f.Duration(name))
}

// values has each flag that the command line, a variable or the config file has set.
func (f flagValues) values(c command) settings.Values {
	values := settings.Values{}
	for _, flag := range c.flags {
		name := flag.Names()[0]
		switch _, repeats := flag.(*cli.StringSliceFlag); {
		case !f.IsSet(name):
		case repeats:
			values[option.Name(name)] = f.list(name)
		default:
			values[option.Name(name)] = []string{f.String(name)}
		}
	}
	return values
}
