package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/pager"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// ListWatcher is a typed client's List and Watch.
type ListWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// EachItem visits every item of a list, reading options.Limit at a time.
func EachItem(ctx context.Context, page pager.ListPageFunc, options metav1.ListOptions, visit func(runtime.Object) error) error {
	pages := pager.New(page)
	// Pages of pods are large, so only one is read ahead.
	pages.PageBufferSize = 0
	// Each item is copied out, or one that is kept would pin its whole page in memory.
	return pages.EachListItemWithAlloc(ctx, options, visit)
}

// ListAll reads a whole list, and the resourceVersion from which to watch it.
func ListAll[T metav1.Object, L runtime.Object](
	ctx context.Context, from ListWatcher[L], options metav1.ListOptions,
) ([]T, string, error) {
	return listAs(ctx, from, options, As[T])
}

// As gives an item of a list or a watch its type. It trims a pod, as all those of a large cluster do not fit in memory whole.
func As[T metav1.Object](item runtime.Object) T {
	if pod, isPod := item.(*corev1.Pod); isPod {
		snapshot.Trim(pod)
	}
	typed, _ := item.(T)
	return typed
}

func listAs[T any, L runtime.Object](
	ctx context.Context, from ListWatcher[L], options metav1.ListOptions, convert func(runtime.Object) T,
) (all []T, version string, err error) {
	page := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		list, err := from.List(ctx, options)
		if err != nil {
			return nil, err
		}
		version, err = meta.NewAccessor().ResourceVersion(list)
		return list, err
	}
	options.Limit = 1000
	err = EachItem(ctx, page, options, func(item runtime.Object) error {
		all = append(all, convert(item))
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	return all, version, nil
}

// Untyped lets a typed client serve a Reflector.
func Untyped[L runtime.Object](from ListWatcher[L]) ListWatcher[runtime.Object] {
	return untyped[L]{from}
}

type untyped[L runtime.Object] struct{ ListWatcher[L] }

func (u untyped[L]) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return u.ListWatcher.List(ctx, options)
}
