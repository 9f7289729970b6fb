package cli

import (
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"
)

// A pipe that nobody reads, or a terminal stopped with Ctrl-S, blocks its writer for ever.

// stalledAfter is how long a reader may take nothing before it counts as not reading.
const stalledAfter = 2 * time.Second

// queuedWriter never blocks. It drops what does not fit in its queue.
type queuedWriter struct {
	queue   chan func()
	out     io.Writer
	written atomic.Int64
	// stalledAt is one more than the count of writes at which a flush last gave up.
	stalledAt atomic.Int64
}

func newQueuedWriter(out io.Writer) *queuedWriter {
	w := &queuedWriter{queue: make(chan func(), 10_000), out: out}
	go func() {
		for write := range w.queue {
			write()
			w.written.Add(1)
		}
	}()
	return w
}

func (w *queuedWriter) Write(text []byte) (int, error) {
	line := string(text)
	w.enqueue(func() { _, _ = io.WriteString(w.out, line) })
	return len(text), nil
}

func (w *queuedWriter) enqueue(write func()) {
	select {
	case w.queue <- write:
	default:
	}
}

// flush waits for the queue to be written, for as long as the reader reads.
func (w *queuedWriter) flush() {
	if w.stalledAt.Load() == w.written.Load()+1 {
		return
	}
	flushed := make(chan struct{})
	w.enqueue(func() { close(flushed) })
	if !awaitProgress(flushed, &w.written) {
		w.stalledAt.Store(w.written.Load() + 1)
	}
}

// awaitProgress reports whether done was closed before the count stood still.
func awaitProgress(done <-chan struct{}, count *atomic.Int64) bool {
	for {
		before := count.Load()
		select {
		case <-done:
			return true
		case <-time.After(stalledAfter):
			if count.Load() == before {
				return false
			}
		}
	}
}

// impatientWriter waits for its reader until a signal or the timeout, and after that only while the reader reads.
type impatientWriter struct {
	out   io.Writer
	until <-chan struct{}
	// first is flushed beforehand, which keeps the order of the two on a terminal.
	first   *queuedWriter
	stalled bool
}

var errStalled = errors.New("nothing reads standard output")

func (w *impatientWriter) Write(text []byte) (int, error) {
	if w.stalled {
		return 0, errStalled
	}
	w.first.flush()
	var written atomic.Int64
	var err error
	done := make(chan struct{})
	chunks := slices.Chunk(slices.Clone(text), 4096)
	go func() {
		defer close(done)
		for chunk := range chunks {
			if _, err = w.out.Write(chunk); err != nil {
				return
			}
			written.Add(int64(len(chunk)))
		}
	}()
	select {
	case <-done:
	case <-w.until:
		if w.stalled = !awaitProgress(done, &written); w.stalled {
			return int(written.Load()), errStalled
		}
	}
	return int(written.Load()), err
}
