package kube

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// transport retries reads across a control plane that restarts. It never
// retries a write: an eviction's 429 and 500 are answers.
type transport struct {
	next     http.RoundTripper
	retrying http.RoundTripper
	timeout  time.Duration
}

// NewRetryingClient returns an HTTP client that logs nothing, follows no
// redirect, and gives the last answer when its retries run out.
func NewRetryingClient(retries int) *retryablehttp.Client {
	client := retryablehttp.NewClient()
	client.Logger = nil
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	client.RetryMax = retries
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}

func newTransport(next http.RoundTripper, timeout time.Duration) http.RoundTripper {
	client := NewRetryingClient(6)
	client.HTTPClient.Transport = next
	client.RetryWaitMin = 50 * time.Millisecond
	client.RetryWaitMax = 2 * time.Second
	client.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if report, wanted := ctx.Value(failedReadKey{}).(func(error)); wanted && err != nil {
			report(err)
		}
		if response != nil && response.Header.Get("Retry-After") != "" {
			// client-go obeys that header itself.
			return false, nil
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	return &transport{next: next, retrying: &retryablehttp.RoundTripper{Client: client}, timeout: timeout}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("watch") == "true" {
		return t.next.RoundTrip(request)
	}
	ending := endingOf(request.Context())
	if ending.Err() != nil {
		return nil, ErrNotSent
	}
	contact := contactOf(request.Context())
	ctx, cancel := t.limit(request.Context(), contact != nil)
	next := t.next
	release := func() bool { return true }
	if request.Method == http.MethodGet {
		next = t.retrying
		release = context.AfterFunc(ending, cancel)
	}
	done := func() {
		release()
		cancel()
	}
	response, err := next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		done()
		return nil, err
	}
	if contact != nil && response.StatusCode < http.StatusInternalServerError {
		contact.noteAnswer()
	}
	response.Body = cancellingBody{response.Body, done}
	return response, nil
}

// limit applies the user's own limit on a request, if there is one.
func (t *transport) limit(ctx context.Context, watched bool) (context.Context, context.CancelFunc) {
	switch {
	case t.timeout > 0:
		return context.WithTimeout(ctx, t.timeout)
	case watched:
		return context.WithTimeout(ctx, RequestLimit)
	}
	return context.WithCancel(ctx)
}

type cancellingBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancellingBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

// cancellable gives a request up when its context ends. client-go runs a
// credential plugin without one, and that may wait for a person for ever.
type cancellable struct{ next http.RoundTripper }

func (t cancellable) RoundTrip(request *http.Request) (*http.Response, error) {
	type outcome struct {
		response *http.Response
		err      error
	}
	ctx := request.Context()
	if contactOf(ctx) != nil {
		// The limit on the request itself starts only once the plugin has answered.
		limited, cancel := context.WithTimeout(ctx, 2*RequestLimit)
		defer cancel()
		ctx = limited
	}
	done := make(chan outcome)
	go func() {
		response, err := t.next.RoundTrip(request)
		select {
		case done <- outcome{response, err}:
		case <-ctx.Done():
			if err == nil {
				_ = response.Body.Close()
			}
		}
	}()
	select {
	case o := <-done:
		return o.response, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
