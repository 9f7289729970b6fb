package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"

	"github.com/drainguard/drainguard/internal/engine"
)

// runChild runs the command after "--". It gets the signals themselves, so it needs no context.
func (v *invocation) runChild(context.Context) error {
	name := v.line.wrapped[0]
	child := exec.Command(name, v.line.wrapped[1:]...)
	child.Stdin = v.Stdin
	child.Stdout = v.Stdout
	child.Stderr = v.Stderr
	if v.output.format == formatJSON {
		// Standard output is the report's alone.
		child.Stdout = v.Stderr
	}
	v.messages.flush()
	if err := child.Start(); err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	v.child.Store(child.Process)
	err := child.Wait()
	v.child.Store(nil)
	return asCommandError(name, err)
}

// asCommandError gives the exit code of a program that ran and failed. Any other error stays as it is.
func asCommandError(name string, err error) error {

	failed, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		return err
	}
	code := failed.ExitCode()
	if status, ok := failed.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		// As a shell reports it.
		code = 128 + int(status.Signal())
	}
	return &engine.CommandError{Name: name, Code: code}
}
