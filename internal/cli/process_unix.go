//go:build unix

package cli

import (
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// inForeground reports whether this process gets its terminal's Ctrl-C.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && foreground == own
}

func inShell(command string) []string { return []string{"sh", "-c", command} }

// runDetached gives a child a session of its own. A prompt then fails at once, and a stop reaches all that the child has started.
func runDetached(child *exec.Cmd) error {
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	signalAll := func(signal syscall.Signal) error { return syscall.Kill(-child.Process.Pid, signal) }
	var killAt time.Time
	child.Cancel = func() error {
		killAt = time.Now().Add(child.WaitDelay)
		return signalAll(syscall.SIGTERM)
	}
	err := child.Run()
	if killAt.IsZero() {
		return err
	}
	for time.Now().Before(killAt) && signalAll(0) == nil {
		time.Sleep(20 * time.Millisecond)
	}
	_ = signalAll(syscall.SIGKILL)
	return err
}
