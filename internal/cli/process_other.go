//go:build !unix

package cli

import "os/exec"

// inForeground is always true on Windows, whose console sends Ctrl-C to every process on it.
func inForeground() bool { return true }

func inShell(command string) []string { return []string{"cmd", "/C", command} }

// runDetached has no session to give the child here.
func runDetached(child *exec.Cmd) error { return child.Run() }
