// Package kube connects to a cluster, lists and watches it, and tells its kinds of failure apart.
//
// The transport retries reads, and Retry all else but evictions, whose 429 and 500 are answers. client-go trusts a silent
// watch for minutes, so Reflector renews the vital ones from their last bookmark, which costs no list.
package kube

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// FieldManager is not "kubectl", whose fields Flux removes.
const FieldManager = snapshot.FieldManager

// Options adjust a Client. All are optional.
type Options struct {
	// Context names the cluster for people. The default is the server's address.
	Context string
	// RequestTimeout bounds each request but a watch; zero leaves that to the run's deadline.
	RequestTimeout time.Duration
	Clock          clock.Clock
}

// Client is a connection to one cluster.
type Client struct {
	kubernetes.Interface
	Clock   clock.Clock
	Context string
	// Server is the address without credentials.
	Server string

	dynamic  dynamic.Interface
	metadata metadata.Interface
}

// NewClient prepares a connection. It sends no request, and does not change config.
func NewClient(config *rest.Config, options Options) (*Client, error) {
	client := &Client{Clock: cmp.Or[clock.Clock](options.Clock, clock.RealClock{}), Server: Redact(config.Host)}
	client.Context = cmp.Or(options.Context, client.Server)

	// client-go's own error quotes the address.
	if _, _, err := rest.DefaultServerUrlFor(config); err != nil || client.Server == invalidAddress {
		return nil, fmt.Errorf("the server's address is not a valid URL; check %s and the kubeconfig", option.Server)
	}
	config = tuned(config, options.RequestTimeout)
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig's credentials: %w", err)
	}
	if config.ExecProvider != nil {
		shared.Transport = cancellable{shared.Transport}
	}
	client.dynamic, err = dynamic.NewForConfigAndClient(config, shared)
	if err == nil {
		client.metadata, err = metadata.NewForConfigAndClient(config, shared)
	}
	if err == nil {
		config.ContentType = runtime.ContentTypeProtobuf
		config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
		client.Interface, err = kubernetes.NewForConfigAndClient(config, shared)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", client.Server, err)
	}
	return client, nil
}

func tuned(original *rest.Config, requestTimeout time.Duration) *rest.Config {
	config := rest.CopyConfig(original)
	config.WarningHandler = rest.NoWarnings{}
	// The server's priority and fairness sets the pace, not a rate limiter here.
	config.QPS = -1
	if config.Dial == nil {
		dialer := &net.Dialer{Timeout: 5 * time.Second, KeepAlive: 15 * time.Second}
		config.Dial = dialer.DialContext
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return newTransport(next, requestTimeout) })
	return config
}
