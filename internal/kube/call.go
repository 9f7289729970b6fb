package kube

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// CallURL reports anything but a 2xx answer as an error, which has no part of the address but its host.
// A redirect is not followed: it may be to a login page, whose 200 says nothing.
func CallURL(ctx context.Context, method, address string, body []byte, retries int) error {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	client := NewRetryingClient(retries)
	client.RetryWaitMin = 100 * time.Millisecond
	client.RetryWaitMax = time.Second
	defer client.HTTPClient.CloseIdleConnections()

	request, err := retryablehttp.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return WithoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if response == nil {
		return fmt.Errorf("%s does not answer: %w", Redact(address), WithoutURL(err))
	}
	_, _ = io.CopyN(io.Discard, response.Body, 4096)
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answers %d", Redact(address), response.StatusCode)
	}
	return nil
}
