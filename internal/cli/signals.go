package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

type signalError struct{ signal os.Signal }

func (e signalError) Error() string { return fmt.Sprintf("stopped by a signal (%s)", e.signal) }

// watchSignals returns a context that the first signal ends. The second ends untilSecondSignal.
func (v *invocation) watchSignals(parent context.Context) (ctx context.Context, stop func()) {
	untilSecond, abandon := context.WithCancelCause(parent)
	untilFirst, interrupt := context.WithCancelCause(untilSecond)
	v.untilSecondSignal = untilSecond
	go func() {
		var first time.Time
		for {
			var signal os.Signal
			select {
			case <-untilSecond.Done():
				return
			case signal = <-v.Signals:
			}
			switch child := v.child.Load(); {
			case child != nil:
				v.forward(child, signal)
			case first.IsZero():
				first = time.Now()
				interrupt(signalError{signal})
			case time.Since(first) > time.Second:
				// Any sooner, it may be a wrapper passing on the very signal that the terminal also sent.
				abandon(errors.New("stopped by a second signal"))
			}
		}
	}()
	return untilFirst, func() { abandon(nil) }
}

func (v *invocation) forward(child *os.Process, signal os.Signal) {
	// A terminal has already sent Ctrl-C to the child, and Terraform takes a second one as "abort".
	if signal == os.Interrupt && isTerminal(v.Stdin) && inForeground() {
		return
	}
	if err := child.Signal(signal); err != nil {
		v.log.Debug().Err(err).Msg("could not pass the signal on")
	}
}
