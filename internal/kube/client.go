// Package kube connects to a cluster, and tells its kinds of failure apart.
package kube

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC, and a clear error for the cloud providers that kubectl dropped.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// FieldManager is not "kubectl", whose fields Flux removes.
const FieldManager = "drainguard"

// Options are kubectl's connection flags.
type Options struct {
	Kubeconfig string
	Overrides  clientcmd.ConfigOverrides
	UserAgent  string
	// RequestTimeout bounds each request but a watch; zero leaves that to the run's deadline.
	RequestTimeout time.Duration
}

// Client is a connection to one cluster.
type Client struct {
	kubernetes.Interface
	Dynamic dynamic.Interface
	// Context names the cluster for people, and Server is its address without credentials.
	Context, Server string
	// Ambient is set when nothing but a current context chose the cluster.
	Ambient bool
}

// Connect reads the kubeconfig. It sends no request.
func Connect(options Options) (*Client, error) {
	loader := options.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig names a cluster; pass --kubeconfig or --context, set KUBECONFIG, or read files with --from")
	} else if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w; check --kubeconfig, --context and KUBECONFIG", err)
	}
	config.UserAgent, config.WarningHandler = options.UserAgent, rest.NoWarnings{}
	// The server's own fairness decides the pace, not a limiter here.
	config.QPS = -1
	config.Dial = (&net.Dialer{Timeout: 5 * time.Second, KeepAlive: 15 * time.Second}).DialContext
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return newTransport(next, options.RequestTimeout) })

	client := &Client{Server: Redact(config.Host), Context: options.Overrides.CurrentContext}
	raw, _ := loader.RawConfig()
	named := client.Context != "" || options.Overrides.ClusterInfo.Server != ""
	client.Ambient = !named && (options.Kubeconfig == "" || len(raw.Contexts) != 1)
	if !named {
		client.Context = raw.CurrentContext
	}
	if client.Context == "" || options.Overrides.ClusterInfo.Server != "" {
		client.Context = client.Server
	}
	return client, client.dial(config)
}

func (o *Options) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing, rules.MigrationRules = o.Kubeconfig, false, nil
	usual := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &o.Overrides)
	raw, err := usual.RawConfig()
	if o.Kubeconfig == "" || err != nil {
		return usual
	}
	// In a pod, the usual loader takes a file that chooses no context to mean the pod's own cluster.
	if raw.CurrentContext == "" && len(raw.Contexts) == 1 {
		raw.CurrentContext = slices.Collect(maps.Keys(raw.Contexts))[0]
	}
	return clientcmd.NewNonInteractiveClientConfig(raw, raw.CurrentContext, &o.Overrides, rules)
}

func (c *Client) dial(config *rest.Config) error {
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return fmt.Errorf("cannot use the kubeconfig's credentials: %w", err)
	}
	if config.ExecProvider != nil {
		shared.Transport = impatient{shared.Transport}
	}
	if c.Dynamic, err = dynamic.NewForConfigAndClient(config, shared); err != nil {
		return fmt.Errorf("connect to %s: %w", c.Server, err)
	}
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	if c.Interface, err = kubernetes.NewForConfigAndClient(config, shared); err != nil {
		return fmt.Errorf("connect to %s: %w", c.Server, err)
	}
	return nil
}

// Redact cuts an address down to its scheme and host; the rest may be a secret.
func Redact(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		if parsed, err = url.Parse("https://" + address); err != nil {
			return "an invalid address"
		}
	}
	return parsed.Scheme + "://" + parsed.Host
}
