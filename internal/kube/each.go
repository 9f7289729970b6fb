package kube

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Parallelism bounds the requests of one kind that are in flight.
const Parallelism = 16

// Each does one thing for every item, several at a time. After an error it
// starts no more, but lets those under way finish, so that no write is cut off
// with its outcome unknown.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(Parallelism)
	for _, item := range items {
		group.Go(func() error {
			if failed.Err() != nil {
				return context.Cause(failed)
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}
