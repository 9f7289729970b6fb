// Package cli has the flags, consent, progress and exit codes. It is the only
// package that joins the others.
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

	"github.com/drainguard/drainguard/internal/report"
)

// Exit codes are a contract.
const (
	exitOK         = 0
	exitBlocked    = 1
	exitUndecided  = 2
	exitUnfinished = 3
	exitLeftOver   = 4
)

// Process is all that main knows.
type Process struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Signals        <-chan os.Signal
	Version        string
}

// exitError ends a command with a code. Any other error is exitUndecided.
type exitError struct {
	code int
	// lines are printed to stderr; with none, the report has said it all.
	lines []string
}

func (e *exitError) Error() string { return strings.Join(e.lines, "; ") }

func exit(code int, lines ...string) error { return &exitError{code, lines} }

// Run runs one command line, and returns the exit code.
func Run(ctx context.Context, process Process) int {
	program := []string{"drainguard"}
	if strings.HasPrefix(filepath.Base(process.Args[0]), "kubectl-") {
		program = []string{"kubectl", "drainguard"}
	}
	err := dispatch(ctx, process, program)
	if err == nil {
		return exitOK
	}
	failure, coded := errors.AsType[*exitError](err)
	if !coded {
		failure = &exitError{exitUndecided, []string{err.Error()}}
	}
	for i, line := range failure.lines {
		prefix := "  "
		if i == 0 {
			prefix = "drainguard: "
		}
		_, _ = fmt.Fprintln(process.Stderr, prefix+report.Plain(line))
	}
	return failure.code
}

func dispatch(ctx context.Context, process Process, program []string) error {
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
	if err != nil {
		return fmt.Errorf("%w; see '%s --help'", err, strings.TrimSpace(strings.Join(program, " ")+" "+line.command))
	}
	app := &cli.App{
		Name: strings.Join(program, " "), HelpName: strings.Join(program, " "), Version: process.Version,
		Usage: "make Kubernetes node drains and cluster teardowns finish, safely", Description: overview,
		Reader: process.Stdin, Writer: process.Stdout, ErrWriter: process.Stderr,
		DisableSliceFlagSeparator: true, HideHelpCommand: true,
		ExitErrHandler: func(*cli.Context, error) {},
	}
	for _, c := range commands() {
		app.Commands = append(app.Commands, &cli.Command{
			Name: c.name, Usage: c.summary, ArgsUsage: c.arguments, Flags: c.flags, HideHelpCommand: true,
			Description: strings.ReplaceAll(c.description, "$ drainguard", "$ "+app.Name),
			OnUsageError: func(_ *cli.Context, err error, _ bool) error {
				return fmt.Errorf("%w; see '%s %s --help'", withLongFlag(err), app.Name, c.name)
			},
			Action: func(flags *cli.Context) error {
				return (&invocation{Process: process, program: program, line: line, flags: flags}).run(flags.Context, c)
			},
		})
	}
	if err := app.RunContext(ctx, append([]string{app.Name}, line.ordered()...)); err != nil || len(args) > 0 {
		return err
	}
	return exit(exitUndecided)
}

func withLongFlag(err error) error {
	return errors.New(strings.Replace(err.Error(), "for flag -", "for flag --", 1))
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
