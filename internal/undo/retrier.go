package undo

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/kube"
)

// retrier is a circuit breaker over kube.Retry. Once one step has waited an
// outage out in vain, thousands of others do not each wait again.
type retrier struct {
	clock   clock.Clock
	contact kube.Contact

	lock    sync.Mutex
	timeout time.Duration
	// outage is the failure of the last step that ran out of time, and failures counts such steps.
	outage   error
	failures int
}

// SetRetryTimeout forgets any outage, and gives each step so long to get past a transient failure.
func (h *Holder) SetRetryTimeout(timeout time.Duration) {
	h.retrier.lock.Lock()
	h.retrier.timeout = timeout
	h.retrier.lock.Unlock()
	h.retrier.reset()
}

func (r *retrier) reset() {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.outage = nil
	r.failures = 0
}

// do repeats an idempotent step across transient failures.
func (r *retrier) do(ctx context.Context, step func(context.Context) error) error {
	retry, outage := r.next()
	if outage != nil {
		return outage
	}
	err := retry.Do(r.contact.Watch(ctx), step)
	if ctx.Err() == nil && kube.Transient(err) && !kube.Pending(err) && !kube.Denied(err) {
		r.noteOutage(kube.WithoutURL(err))
	}
	return kube.WithoutURL(err)
}

// next says how to retry the next step, or gives the outage that makes it pointless.
func (r *retrier) next() (kube.Retry, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	retry := kube.Retry{
		Clock:          r.clock,
		Timeout:        r.timeout,
		PendingTimeout: kube.DefaultRetryTimeout,
	}
	// A server that answers may be failing only some objects, so the others get one try each.
	fewFailed := r.failures <= 2*kube.Parallelism
	if kube.WebhookDown(r.outage) || (fewFailed && apierrors.IsInternalError(r.outage)) {
		retry.Timeout = 0
		return retry, nil
	}
	return retry, r.outage
}

func (r *retrier) noteOutage(err error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.outage = err
	r.failures++
}
