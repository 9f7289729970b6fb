package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Lister is a typed client's List and Watch.
type Lister[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Update is news from a Mirror. One field is set.
type Update[T any] struct {
	// All replaces everything known; Listed tells an empty list from no list.
	All              []T
	Listed           bool
	Changed, Deleted T
	Err              error
}

// relistEvery is the slow poll that catches a watch gone silent.
const relistEvery = 8 * time.Second

// Mirror lists and then watches until the context ends. It lists afresh after
// any break, so nothing is missed; unlike an informer it does so at once, and
// it never trusts one watch for long.
func Mirror[T metav1.Object, L runtime.Object](ctx context.Context, from Lister[L], options metav1.ListOptions, send func(Update[T])) {
	for pause := time.Duration(0); Sleep(ctx, pause); {
		start := time.Now()
		all, version, err := ListAll[T](ctx, from, options)
		if err == nil {
			send(Update[T]{All: all, Listed: true})
			err = follow(ctx, from, options, version, max(relistEvery, 50*time.Since(start)), send)
		}
		if err != nil && ctx.Err() == nil && !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
			send(Update[T]{Err: err})
		}
		if time.Since(start) > 2*time.Second {
			pause = 0
		} else {
			pause = wait.Jitter(min(2*pause+25*time.Millisecond, 500*time.Millisecond), 0.5)
		}
	}
}

// ListAll reads every page of a list.
func ListAll[T metav1.Object, L runtime.Object](ctx context.Context, from Lister[L], options metav1.ListOptions) (all []T, version string, err error) {
	for options.Limit = 1000; ; {
		page, err := from.List(ctx, options)
		if err != nil {
			return nil, "", err
		}
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			if pod, isPod := item.(*corev1.Pod); isPod {
				// All the pods of a large cluster do not fit in memory whole.
				snapshot.Trim(pod)
			}
			if typed, ok := item.(T); ok {
				all = append(all, typed)
			}
			return nil
		})
		list, isList := any(page).(metav1.ListInterface)
		if err != nil || !isList {
			return nil, "", err
		}
		if options.Continue = list.GetContinue(); options.Continue == "" {
			return all, list.GetResourceVersion(), nil
		}
	}
}

func follow[T metav1.Object, L runtime.Object](ctx context.Context, from Lister[L], options metav1.ListOptions, version string, span time.Duration, send func(Update[T])) error {
	ctx, cancel := context.WithTimeout(ctx, wait.Jitter(span, 0.5))
	defer cancel()
	options.ResourceVersion = version
	watcher, err := from.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, typed := event.Object.(T)
		switch {
		case event.Type == watch.Error || !typed:
			return nil
		case event.Type == watch.Deleted:
			send(Update[T]{Deleted: object})
		default:
			send(Update[T]{Changed: object})
		}
	}
	return nil
}
