package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/status"
)

// screen is stderr. On a terminal it keeps a live view below the log lines.
type screen struct {
	lock sync.Mutex
	out  io.Writer
	// terminal is only asked for its size.
	terminal io.Writer
	// asking is set while a question waits for its answer, which the live view would draw over.
	asking bool
	live   bool
	view   []string
	// lastProgress is when progress was last logged, where there is no live view.
	lastProgress time.Time
}

func (s *screen) Write(line []byte) (int, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	return len(line), s.draw(string(line), s.view)
}

func (s *screen) show(view []string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.asking {
		return
	}
	// A progress view that cannot be drawn is no reason to stop a drain.
	_ = s.draw("", view)
}

// pause takes the live view away until resume is called.
func (s *screen) pause() (resume func()) {
	set := func(asking bool) {
		s.lock.Lock()
		defer s.lock.Unlock()
		s.asking = asking
		_ = s.draw("", nil)
	}
	set(true)
	return func() { set(false) }
}

func (s *screen) draw(above string, view []string) error {
	var out strings.Builder
	if len(s.view) > 0 {
		// Move the cursor up over the old view, and erase it.
		fmt.Fprintf(&out, "\x1b[%dA\r\x1b[J", len(s.view))
	}
	out.WriteString(above)
	for _, line := range view {
		out.WriteString(line + "\n")
	}
	s.view = view
	_, err := io.WriteString(s.out, out.String())
	return err
}

func terminalSize(terminal io.Writer) (columns, rows int) {
	if file, isFile := terminal.(*os.File); isFile {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 10 && rows > 4 {
			return columns, rows
		}
	}
	return 80, 24
}

// showProgress gives a live view on a terminal, and elsewhere a line every ten seconds.
func (v *invocation) showProgress(progress status.Progress) {
	const every = 10 * time.Second
	s := v.screen
	switch {
	case len(progress.Nodes) == 0 && progress.Roll == nil:
		s.show(nil)
	case s.live:
		columns, rows := terminalSize(s.terminal)
		view := report.Live(progress, rows-2)
		for i, line := range view {
			view[i] = plaintext.Clip(plaintext.Escape(line), columns-4)
		}
		s.show(view)
	case s.lastProgress.IsZero():
		s.lastProgress = time.Now()
	case time.Since(s.lastProgress) >= every:
		s.lastProgress = time.Now()
		v.log.Info().Msg(report.ProgressLine(progress))
	}
}
