package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// commandLine is the arguments sorted by kind. The flag parser stops at the
// first node name, so "drain n1 --dry-run" would really drain; it is only ever
// given the flags first.
type commandLine struct {
	command string
	// flags are each "--name" or "--name=value", by their long names.
	flags      []string
	positional []string
	// wrapped is what follows "--"; nil without one.
	wrapped []string
	help    bool
	// helpAll asks for every flag, and comes with help.
	helpAll bool
	version bool
}

func (l commandLine) ordered() []string {
	switch {
	case l.version:
		return []string{"--version"}
	case l.command == "":
		return []string{"--help"}
	case l.help:
		return []string{l.command, "--help"}
	}
	return append([]string{l.command}, l.flags...)
}

func findFlag(flags []cli.Flag, name string) cli.Flag {
	if i := slices.IndexFunc(flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }); i >= 0 {
		return flags[i]
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	_, isBool := flag.(*cli.BoolFlag)
	return !isBool && flag.Names()[0] != flagDryRun
}

func allFlags() []cli.Flag {
	var all []cli.Flag
	for _, c := range commands() {
		all = append(all, c.flags...)
	}
	return all
}

// unknownCommand suggests no command that writes: "dryrun" is nearer to drain than to plan.
func unknownCommand(name string) error {
	nearest, _ := findCommand(snapshot.Nearest(name, commandNames())[0])
	if nearest.writes() {
		return fmt.Errorf("unknown command %q (plan is the one that only looks)", name)
	}
	return fmt.Errorf("unknown command %q (did you mean %s?)", name, nearest.name)
}

func (l commandLine) has(name string) bool {
	return slices.ContainsFunc(l.flags, func(flag string) bool { return flagName(flag) == name })
}

func parseLine(args []string) (commandLine, error) {
	var line commandLine
	if i := slices.Index(args, "--"); i >= 0 {
		line.wrapped = append([]string{}, args[i+1:]...)
		args = args[:i]
	}
	known := allFlags()
	var problem error
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--help" || arg == "-h" || arg == "-help" || (arg == "help" && line.command == ""):
			line.help = true
		case arg == "--help-all" || arg == "-help-all":
			line.help = true
			line.helpAll = true
		case slices.Contains([]string{"--version", "-v", "version"}, arg) && len(args) == 0 && line.command == "":
			line.version = true
		case len(arg) > 1 && arg[0] == '-':
			var err error
			args, err = line.takeFlag(known, arg, args)
			problem = cmp.Or(problem, err)
		case line.command == "":
			line.command = arg
		default:
			line.positional = append(line.positional, arg)
		}
	}
	if problem != nil && !line.help {
		if _, exists := findCommand(line.command); !exists {
			line.command = ""
		}
		return line, problem
	}
	return line, line.check()
}

func (l *commandLine) takeFlag(known []cli.Flag, arg string, rest []string) ([]string, error) {
	name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	flag := findFlag(known, name)
	if short := joinedShortFlag(known, arg); flag == nil && short != nil {
		flag = short
		value = arg[2:]
		hasValue = true
	}
	if flag == nil {
		return rest, fmt.Errorf("unknown flag --%s (did you mean --%s?)", name, settings.Nearest(name))
	}
	name = flag.Names()[0]
	if takesValue(flag) && !hasValue {
		// "--context $UNSET --dry-run" must not swallow the dry run.
		if len(rest) == 0 || strings.HasPrefix(rest[0], "--") || rest[0] == "-h" {
			return rest, fmt.Errorf("--%s needs a value", name)
		}
		value = rest[0]
		hasValue = true
		rest = rest[1:]
	}
	isEmpty := hasValue && settings.IsBlank(value)
	if isEmpty && (slices.Contains(settings.NeverEmpty, option.Name(name)) || !takesValue(flag)) {
		return rest, fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
	}
	if hasValue {
		name += "=" + value
	}
	l.flags = append(l.flags, "--"+name)
	return rest, nil
}

// joinedShortFlag finds the flag of an argument such as "-ojson".
func joinedShortFlag(known []cli.Flag, arg string) cli.Flag {
	short := findFlag(known, arg[1:2])
	if short == nil || !takesValue(short) {
		return nil
	}
	// "-skip-drian" is a typo, not a server: one that does not resolve would pass with --unreachable-ok.
	if arg[1] == 's' && !strings.Contains(arg, "://") {
		return nil
	}
	return short
}

func flagName(flag string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
	return name
}

func (l *commandLine) check() error {
	if l.version || (l.command == "" && (l.help || len(l.flags) == 0)) {
		return nil
	}
	if l.command == "" {
		return errors.New("no command given")
	}
	c, exists := findCommand(l.command)
	if !exists {
		name := l.command
		// The error points to the program's help, not to this command's.
		l.command = ""
		return unknownCommand(name)
	}
	if l.help {
		return nil
	}
	for _, flag := range l.flags {
		switch name := flagName(flag); {
		case findFlag(c.flags, name) != nil:
		case name == flagAddPool && c.takesNodes():
			return fmt.Errorf("%s does not take --%s, as pods need real nodes; try it with plan, then make the pool", c.name, name)
		default:
			return fmt.Errorf("%s does not take --%s", c.name, name)
		}
	}
	switch {
	case l.wrapped != nil && c.name != "fix" && c.name != "roll":
		return errors.New("only fix and roll run a command after --")
	case l.wrapped != nil && len(l.wrapped) == 0:
		return errors.New("no command follows --")
	case len(l.positional) > c.maxArguments:
		return fmt.Errorf("%s does not take the argument %q", c.name, l.positional[c.maxArguments])
	case slices.Contains(l.positional, ""):
		return errors.New("an argument is empty")
	}
	return nil
}
