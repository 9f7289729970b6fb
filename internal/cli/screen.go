package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/zerologr"
	"github.com/rs/zerolog"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/report"
)

// screen is stderr. On a terminal it keeps a live view below the log lines.
type screen struct {
	lock sync.Mutex
	out  io.Writer
	live bool
	view []string
}

func (s *screen) Write(line []byte) (int, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	return len(line), s.draw(string(line), s.view)
}

func (s *screen) show(view []string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	// A progress view that cannot be drawn is no reason to stop a drain.
	_ = s.draw("", view)
}

func (s *screen) draw(above string, view []string) error {
	var out strings.Builder
	if len(s.view) > 0 {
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

func (s *screen) size() (columns, rows int) {
	if file, isFile := s.out.(*os.File); isFile {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 10 && rows > 4 {
			return columns, rows
		}
	}
	return 80, 24
}

// klog has one logger for the whole process.
var routeKlog sync.Once

func (v *invocation) startLog() error {
	format, err := v.oneOf("log-format", "text", "json")
	if err != nil {
		return err
	}
	// The old Windows console prints escape codes as they are.
	redraws := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	v.screen = &screen{out: v.Stderr, live: format == "text" && isTerminal(v.Stderr) && redraws}
	var out io.Writer = v.screen
	if format == "text" {
		plain := func(value any) string { return report.Plain(fmt.Sprint(value)) }
		out = zerolog.ConsoleWriter{Out: v.screen, NoColor: !v.screen.live || !colourWanted(), TimeFormat: time.TimeOnly, FormatMessage: plain}
	}
	level, clientLevel := zerolog.InfoLevel, zerolog.Disabled
	if v.flags.Bool("verbose") {
		// No lower: from there on, client-go logs whole requests.
		level, clientLevel = zerolog.DebugLevel, zerolog.InfoLevel
	}
	v.log = zerolog.New(out).Level(level).With().Timestamp().Logger()
	clientLog := v.log.Level(clientLevel)
	routeKlog.Do(func() { klog.SetLogger(zerologr.New(&clientLog)) })
	return nil
}

// showProgress returns the drain's progress callback: a live view on a terminal, a heartbeat elsewhere.
func (v *invocation) showProgress(ctx context.Context) func(evict.Progress) {
	const heartbeat = 10 * time.Second
	last := time.Now()
	return func(nodes evict.Progress) {
		timeLeft := "no time limit"
		if deadline, bounded := ctx.Deadline(); bounded {
			timeLeft = time.Until(deadline).Round(time.Second).String() + " left"
		}
		if v.screen.live {
			columns, rows := v.screen.size()
			view := report.Live(nodes, timeLeft, rows-2)
			for i := range view {
				view[i] = report.Clip(report.Plain(view[i]), columns-4)
			}
			v.screen.show(view)
		} else if time.Since(last) >= heartbeat {
			last = time.Now()
			v.log.Info().Msg(report.Heartbeat(nodes, timeLeft) + firstWait(nodes))
		}
	}
}

func firstWait(nodes evict.Progress) string {
	for _, n := range nodes {
		if len(n.Waiting) > 0 {
			return "; " + report.Clip(n.Waiting[0].String(), 300)
		} else if !n.Done && n.State != "" {
			return "; node " + n.Name + " " + n.State
		}
	}
	return ""
}
