// Package cli is the command line: it turns flags into the engine's options,
// asks for consent, passes signals on, prints the Result and picks the exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plaintext"
)

// Process is all that main knows.
type Process struct {
	Args    []string
	Stdin   io.Reader
	Stdout  io.Writer
	Stderr  io.Writer
	Signals <-chan os.Signal
	Version string

	// messages is Stderr behind a queue, for all that drainguard itself writes there.
	messages *queuedWriter
}

// exitUndecided is the code of any error that is not an exitError.
const exitUndecided = int(engine.Undecided)

// exitError ends a command with a code.
type exitError struct {
	code int
	// lines are printed to stderr; with none, the report has said it all.
	lines []string
}

func (e *exitError) Error() string { return strings.Join(e.lines, "; ") }

// exit returns nil for code 0.
func exit(code int, lines ...string) error {
	if code == 0 {
		return nil
	}
	return &exitError{code: code, lines: lines}
}

func asExit(err error) *exitError {
	if failure, coded := errors.AsType[*exitError](err); coded {
		return failure
	}
	return &exitError{code: exitUndecided, lines: []string{err.Error()}}
}

// Run runs one command line, and returns the exit code.
func Run(ctx context.Context, process Process) int {
	process.messages = newQueuedWriter(process.Stderr)
	defer process.messages.flush()
	err := dispatch(ctx, process)
	if err == nil {
		return 0
	}
	failure := asExit(err)
	for i, line := range failure.lines {
		prefix := "  "
		if i == 0 {
			prefix = "drainguard: "
		}
		_, _ = fmt.Fprintln(process.messages, prefix+plaintext.Escape(line))
	}
	return failure.code
}

// program is how the user calls drainguard.
func (p Process) program() []string {
	if strings.HasPrefix(filepath.Base(p.Args[0]), "kubectl-") {
		return []string{"kubectl", "drainguard"}
	}
	return []string{"drainguard"}
}

func dispatch(ctx context.Context, process Process) error {
	args := process.Args[1:]
	// Completion is settled before any parsing, so that it can never run an action.
	if strings.HasPrefix(filepath.Base(process.Args[0]), "kubectl_complete-") {
		// kubectl runs a program of this name for a plugin's candidates.
		return complete(ctx, process.Stdout, args)
	}
	if len(args) > 0 && args[0] == completeCommand {
		return complete(ctx, process.Stdout, args[1:])
	}

	line, err := parseLine(args)
	app := newApp(process, line)
	if err != nil {
		return fmt.Errorf("%w; see '%s --help'", err, strings.TrimSpace(app.Name+" "+line.command))
	}
	err = app.RunContext(ctx, append([]string{app.Name}, line.ordered()...))
	if err == nil && len(args) == 0 {
		// The help has been printed, and a script must not take that for success.
		return exit(exitUndecided)
	}
	return err
}

func newApp(process Process, line commandLine) *cli.App {
	name := strings.Join(process.program(), " ")
	app := &cli.App{
		Name:                      name,
		HelpName:                  name,
		Version:                   process.Version,
		Usage:                     "make Kubernetes node drains and cluster teardowns finish, safely",
		Description:               overview,
		Reader:                    process.Stdin,
		Writer:                    process.Stdout,
		ErrWriter:                 process.Stderr,
		DisableSliceFlagSeparator: true,
		HideHelpCommand:           true,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	for _, c := range commands() {
		entry := &cli.Command{
			Name:            c.name,
			Usage:           c.summary,
			ArgsUsage:       c.arguments,
			Description:     strings.ReplaceAll(c.description, "$ drainguard", "$ "+name),
			Flags:           c.flags,
			HideHelpCommand: true,
			OnUsageError: func(_ *cli.Context, err error, _ bool) error {
				// The parser spells every flag with one dash.
				message := strings.Replace(err.Error(), "for flag -", "for flag --", 1)
				return fmt.Errorf("%s; see '%s %s --help'", message, name, c.name)
			},
			Action: func(parsed *cli.Context) error {
				v := &invocation{Process: process, line: line, flags: flagValues{parsed}}
				return v.run(parsed.Context, c)
			},
		}
		if !line.helpAll {
			entry.CustomHelpTemplate = c.shortHelp()
		}
		app.Commands = append(app.Commands, entry)
	}
	return app
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
