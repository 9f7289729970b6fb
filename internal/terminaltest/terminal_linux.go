package terminaltest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Question ends each of drainguard's prompts.
const Question = "[y/N] "

// EndOfInput is Ctrl-D.
const EndOfInput = "\x04"

// Terminal has a user, who answers each question as it appears.
type Terminal struct {
	// File is for the program's streams.
	File   *os.File
	screen chan string
}

// New opens a terminal of 80 columns. answer is given the number of each question, from 0, and returns what is typed.
func New(t testing.TB, rows uint16, answer func(question int) string) *Terminal {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("open a terminal: %v", err)
		}
	}
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	descriptor := int(keyboard.Fd())
	must(unix.IoctlSetPointerInt(descriptor, unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(descriptor, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: 80}))
	number, err := unix.IoctlGetInt(descriptor, unix.TIOCGPTN)
	must(err)
	file, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	t.Cleanup(func() { _ = file.Close() })

	terminal := &Terminal{File: file, screen: make(chan string, 1)}
	go func() { terminal.screen <- converse(keyboard, answer) }()
	return terminal
}

// converse reads until the program's side is closed.
func converse(keyboard *os.File, answer func(int) string) string {
	defer func() { _ = keyboard.Close() }()
	var screen strings.Builder
	chunk := make([]byte, 4096)
	for answered := 0; ; {
		count, err := keyboard.Read(chunk)
		screen.Write(chunk[:count])
		if err != nil {
			return strings.ReplaceAll(screen.String(), "\r\n", "\n")
		}
		for ; answered < strings.Count(screen.String(), Question); answered++ {
			_, _ = keyboard.WriteString(answer(answered))
		}
	}
}

// Close returns all that was shown. The program must have ended.
func (t *Terminal) Close() string {
	_ = t.File.Close()
	return <-t.screen
}
