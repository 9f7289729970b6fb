package kube

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// RequestLimit is how long one request of a change or an undo may take. A step takes as many as it needs.
const RequestLimit = 15 * time.Second

// ErrNotSent is the error of a request that was held back, and so cannot have changed anything.
var ErrNotSent = errors.New("the run is ending")

// Contact counts the answers that a caller gets, which tells a server that lost one request from one that is away.
type Contact struct {
	answers atomic.Int64
	// silentSince is the time of the first failed read since the last answer.
	silentSince atomic.Pointer[time.Time]
}

func (c *Contact) noteAnswer() {
	c.answers.Add(1)
	c.silentSince.Store(nil)
}

// noteFailure returns for how long reads have failed with no answer between them.
func (c *Contact) noteFailure(now time.Time) time.Duration {
	c.silentSince.CompareAndSwap(nil, &now)
	return now.Sub(*cmp.Or(c.silentSince.Load(), &now))
}

func (c *Contact) count() int64 {
	if c == nil {
		return 0
	}
	return c.answers.Load()
}

type (
	contactKey struct{}
	endingKey  struct{}
	// The value is a func(error), which the transport calls for each try of a read that fails.
	failedReadKey struct{}
)

// Watch returns a context whose requests are each held to RequestLimit, and whose answers are counted.
func (c *Contact) Watch(ctx context.Context) context.Context {
	return context.WithValue(ctx, contactKey{}, c)
}

func contactOf(ctx context.Context) *Contact {
	contact, _ := ctx.Value(contactKey{}).(*Contact)
	return contact
}

// FinishingWrites returns a context in which the end of its parent stops every request but a write that is
// under way. A write that is cut off may still land, after the undo has looked for it.
func FinishingWrites(parent context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(parent), endingKey{}, parent)
}

func endingOf(ctx context.Context) context.Context {
	if parent, is := ctx.Value(endingKey{}).(context.Context); is {
		return parent
	}
	return context.Background()
}
