package evict

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// follow calls handle, on the goroutine that owns the state, for each update to one of the cache's kinds.
// The objects are the cache's own, and must not be changed.
func follow[T any](r *run, kind string, handle func(kube.Update[*T])) {
	send := sender(r, handle)
	r.workers.Go(func() {
		r.Cache.Follow(r.ctx, kind, func(update kube.Update[*snapshot.Stored]) { send(typed[T](update)) })
	})
}

func typed[T any](update kube.Update[*snapshot.Stored]) kube.Update[*T] {
	value := func(object *snapshot.Stored) *T {
		if object == nil {
			return nil
		}
		return object.Value.(*T)
	}
	converted := kube.Update[*T]{Listed: update.Listed, Changed: value(update.Changed), Deleted: value(update.Deleted), Err: update.Err}
	for _, object := range update.All {
		converted.All = append(converted.All, value(object))
	}
	return converted
}

// watch is follow for a kind that the cache lacks, or has trimmed of what the drain needs.
func watch[T metav1.Object, L runtime.Object](r *run, from kube.ListWatcher[L], handle func(kube.Update[T])) {
	reflector := kube.Reflector[T]{Pace: kube.Closely, Clock: r.Clock, From: kube.Untyped(from), Convert: kube.As[T],
		Send: sender(r, handle)}
	r.workers.Go(func() { reflector.Run(r.ctx) })
}

func sender[T any](r *run, handle func(kube.Update[T])) func(kube.Update[T]) {
	warned := false
	return func(update kube.Update[T]) {
		if apierrors.IsForbidden(update.Err) && !warned {
			warned = true
			r.Log.Warn().Msgf("a watch was refused: %v; will try again", update.Err)
		}
		r.post(func() { handle(update) })
	}
}
