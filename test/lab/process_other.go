//go:build !linux

package lab

import "os/exec"

// Only Linux has a parent-death signal. Elsewhere children stay in our process
// group, which Ctrl-C reaches.
func dieWithParent(*exec.Cmd) {}
