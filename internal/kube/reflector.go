package kube

import (
	"context"
	"math"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

// Update is news from a Reflector: a whole list, one object, an error, or that a watch is open.
type Update[T any] struct {
	// All replaces everything known; Listed tells an empty list from no list.
	All      []T
	Listed   bool
	Changed  T
	Deleted  T
	Err      error
	Watching bool
}

// Current lists the objects that the update brings, whether in a list or alone.
func (u Update[T]) Current() []T {
	if reflect.ValueOf(&u.Changed).Elem().IsZero() {
		return u.All
	}
	return []T{u.Changed}
}

// Signal wakes whoever waits on a channel with room for one, and never waits itself.
func Signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Pace says how closely a Reflector follows its kind.
type Pace struct {
	// Renew is the least time for which a watch is asked. The next goes on from its last bookmark, with no list.
	Renew time.Duration
	// MaxSilence, if set, is after how long without an event or a bookmark the kind is listed again.
	MaxSilence time.Duration
	MaxBackoff time.Duration
}

var (
	// Closely is for the kinds that a drain waits on. It gets past a proxy that stalls or swallows watches.
	Closely = Pace{Renew: 10 * time.Second, MaxSilence: 30 * time.Second, MaxBackoff: 500 * time.Millisecond}
	// Loosely is for the others.
	Loosely = Pace{Renew: 5 * time.Minute, MaxBackoff: 10 * time.Second}
)

// Reflector lists and then watches one kind, with client-go's reflector.
type Reflector[T any] struct {
	Pace
	Clock   clock.Clock
	From    ListWatcher[runtime.Object]
	Options metav1.ListOptions
	// ResumeFrom, if set, is the resourceVersion of a list that the caller has, and saves the first.
	ResumeFrom string
	// Convert sees each object as it arrives, so that a list is never in memory whole.
	Convert func(runtime.Object) T
	Send    func(Update[T])
}

// Run sends updates until the context ends.
func (r Reflector[T]) Run(ctx context.Context) {
	ctx, cancel := context.WithCancel(klog.NewContext(ctx, logr.Discard()))
	defer cancel()
	state := &reflection[T]{Reflector: r, ctx: ctx, endWatch: func() {}}
	backoff := wait.Backoff{Duration: r.MaxBackoff / 16, Cap: r.MaxBackoff, Factor: 2, Jitter: 0.5, Steps: math.MaxInt32}
	options := cache.ReflectorOptions{Name: "drainguard", Clock: r.Clock, Backoff: &backoff}
	source := &cache.ListWatch{ListWithContextFunc: state.list, WatchFuncWithContext: state.watch}
	reflector := cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(source, state), nil, state, options)
	delay := backoff.DelayWithReset(r.Clock, time.Minute)
	for pause := time.Duration(0); Sleep(ctx, r.Clock, pause); pause = delay() {
		// Each error has been sent on already.
		_ = reflector.ListAndWatchWithContext(ctx)
	}
}

// reflection is a Reflector at work. client-go calls it for its requests, and as its store.
type reflection[T any] struct {
	Reflector[T]
	ctx       context.Context
	lastHeard time.Time
	listTook  time.Duration
	endWatch  context.CancelFunc
}

// IsWatchListSemanticsUnSupported keeps to plain lists, which every release of Kubernetes and etcd serves.
func (*reflection[T]) IsWatchListSemanticsUnSupported() bool { return true }

// list ignores client-go's options, with which the server may answer from a stale cache.
// It sends the items on itself, and gives client-go only their resourceVersion.
func (r *reflection[T]) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	start := r.Clock.Now()
	version := r.ResumeFrom
	r.ResumeFrom = ""
	if version == "" {
		var all []T
		var err error
		if all, version, err = listAs(ctx, r.From, r.Options, r.Convert); err != nil {
			r.send(Update[T]{Err: err})
			return nil, err
		}
		r.send(Update[T]{All: all, Listed: true})
	}
	r.listTook = r.Clock.Since(start)
	r.lastHeard = r.Clock.Now()
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: version}}, nil
}

// watch waits out a refusal itself, as client-go would list again before each try.
func (r *reflection[T]) watch(ctx context.Context, asked metav1.ListOptions) (watch.Interface, error) {
	for pause := time.Second; ; pause = min(4*pause, r.Renew) {
		// A slow list is repeated less often, so that listing takes at most 2% of the time.
		if r.MaxSilence > 0 && r.Clock.Since(r.lastHeard) > max(r.MaxSilence, 50*r.listTook) {
			return nil, apierrors.NewResourceExpired("the watch has gone silent")
		}
		watcher, err := r.open(ctx, asked.ResourceVersion)
		if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
			r.send(Update[T]{Err: err, Watching: err == nil})
		}
		if !apierrors.IsForbidden(err) || !Sleep(ctx, r.Clock, pause) {
			return watcher, err
		}
	}
}

func (r *reflection[T]) open(ctx context.Context, version string) (watch.Interface, error) {
	// The server ends a watch on time. One that outlasts this has stalled on the way.
	const grace = 5 * time.Second
	lifetime := wait.Jitter(r.Renew, 0.5)
	r.endWatch()
	ctx, r.endWatch = context.WithTimeout(ctx, lifetime+grace)
	options := r.Options
	options.ResourceVersion = version
	options.AllowWatchBookmarks = true
	options.TimeoutSeconds = new(int64(lifetime.Seconds()))
	return r.From.Watch(ctx, options)
}

func (r *reflection[T]) send(update Update[T]) {
	if r.ctx.Err() == nil {
		r.Send(update)
	}
}

func (r *reflection[T]) Add(object any) error { return r.Update(object) }

func (r *reflection[T]) Update(object any) error {
	r.send(Update[T]{Changed: r.Convert(object.(runtime.Object))})
	return nil
}

func (r *reflection[T]) Delete(object any) error {
	r.send(Update[T]{Deleted: r.Convert(object.(runtime.Object))})
	return nil
}

// UpdateResourceVersion is called for each event and bookmark.
func (r *reflection[T]) UpdateResourceVersion(string) { r.lastHeard = r.Clock.Now() }

func (*reflection[T]) Replace([]any, string) error { return nil }

func (*reflection[T]) Resync() error { return nil }
