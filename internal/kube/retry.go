package kube

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
)

// ErrNotYet is returned by an attempt that waits for the cluster to catch up.
var ErrNotYet = errors.New("not yet")

// DefaultRetryTimeout is how long a write is tried across transient failures.
const DefaultRetryTimeout = 30 * time.Second

// Pending reports whether the server is well, and the attempt only came too early or lost a race.
func Pending(err error) bool { return errors.Is(err, ErrNotYet) || apierrors.IsConflict(err) }

// Retry repeats an idempotent attempt while it fails transiently.
type Retry struct {
	Clock clock.Clock
	// Timeout is how long failures in a row are retried. Zero means one attempt.
	Timeout time.Duration
	// PendingTimeout is how long in all Pending errors are retried, if that is longer than Timeout.
	PendingTimeout time.Duration
}

// A step that fails while the server answers other requests gets this many attempts, however slow they are.
const minAttempts = 4

// Do returns the last real error, not that of an attempt that was cancelled.
func (r Retry) Do(ctx context.Context, attempt func(context.Context) error) error {
	contact := contactOf(ctx)
	start := r.Clock.Now()
	failingSince := start
	pause := 20 * time.Millisecond
	var previous error
	for attempts := 1; ; attempts++ {
		answers := contact.count()
		err := r.untilSilent(ctx, attempt)
		if err != nil && ctx.Err() != nil {
			return cmp.Or(previous, err)
		}

		startingUp := startingUp(previous, err)
		if !Transient(err) && !startingUp {
			return err
		}
		timeLeft := r.Timeout - r.Clock.Since(failingSince)
		if Pending(err) {
			timeLeft = max(r.Timeout, r.PendingTimeout) - r.Clock.Since(start)
		}
		serverAnswers := contact.count() > answers && r.Timeout > 0
		if serverAnswers && attempts < minAttempts {
			timeLeft = max(timeLeft, time.Second)
		}
		if timeLeft <= 0 {
			return err
		}

		pause = min(2*pause, 500*time.Millisecond)
		if seconds, suggested := apierrors.SuggestsClientDelay(err); suggested || startingUp {
			pause = time.Duration(max(1, seconds)) * time.Second
		}
		if !Sleep(ctx, r.Clock, min(wait.Jitter(pause, 0.25), timeLeft)) {
			return err
		}
		if Pending(err) {
			failingSince = r.Clock.Now()
		}
		previous = err
	}
}

// untilSilent ends an attempt once the server has been away for the timeout.
// The transport and client-go both retry a read, and together would take most of a minute over each.
func (r Retry) untilSilent(ctx context.Context, attempt func(context.Context) error) error {
	contact := contactOf(ctx)
	if contact == nil {
		return attempt(ctx)
	}
	limited, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	onFailedRead := func(err error) {
		if contact.noteFailure(r.Clock.Now()) >= r.Timeout {
			giveUp(&url.Error{Op: http.MethodGet, Err: err})
		}
	}
	err := attempt(context.WithValue(limited, failedReadKey{}, onFailedRead))
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return context.Cause(limited)
	}
	return err
}

// startingUp recognises an API server that is back from an outage. It refuses
// everything for a moment, until it has read its RBAC roles.
func startingUp(previous, err error) bool {
	wasDown := previous != nil && !errors.Is(previous, ErrNotYet) && !apierrors.IsForbidden(previous)
	return wasDown && apierrors.IsForbidden(err)
}

// Sleep waits, and reports whether the context outlived the wait.
func Sleep(ctx context.Context, clock clock.Clock, duration time.Duration) bool {
	if duration <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-ctx.Done():
		return false
	case <-clock.After(duration):
		return true
	}
}
