package kube

import (
	"context"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Explain words a failure to talk to the cluster at all.
func (c *Client) Explain(err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%s refused the login (%w); renew the credentials of context %s", c.Server, err, c.Context)
	case Gone(err):
		return fmt.Errorf("cannot reach the cluster at %s: %w; check the context and the network", c.Server, WithoutURL(err))
	}
	const advice = "check the kubeconfig and the server's health"
	return fmt.Errorf("cannot talk to the cluster at %s: %w; %s", c.Server, WithoutURL(err), advice)
}

// StaysGone reports whether, for a whole second, nothing answers at the server's address.
func (c *Client) StaysGone(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	start := c.Clock.Now()
	for c.Clock.Since(start) < time.Second {
		// The transport does not retry a HEAD, so the answer is prompt.
		err := c.Discovery().RESTClient().Verb(http.MethodHead).AbsPath("/version").Do(ctx).Error()
		if !Gone(err) || ctx.Err() != nil {
			return false
		}
		Sleep(ctx, c.Clock, 200*time.Millisecond)
	}
	return true
}
