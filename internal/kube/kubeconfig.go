package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC, and a clear error for the cloud providers that kubectl dropped.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/drainguard/drainguard/internal/option"
)

// Kubeconfig is the cluster that kubectl's connection flags choose.
type Kubeconfig struct {
	REST *rest.Config
	// Context names the cluster for people.
	Context string
	// CurrentContext is the kubeconfig's, if that chose the cluster.
	CurrentContext string
	// Implicit is set when nothing but a current context chose the cluster.
	Implicit bool
}

// LoadKubeconfig reads the file at path, or kubectl's default files if path is empty. It sends no request.
func LoadKubeconfig(path string, overrides clientcmd.ConfigOverrides) (Kubeconfig, error) {
	loader := newLoader(path, &overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return Kubeconfig{}, fmt.Errorf("no kubeconfig names a cluster; pass %s or %s, set KUBECONFIG, or read files with %s",
			option.Kubeconfig, option.Context, option.From)
	}
	if err != nil {
		return Kubeconfig{}, fmt.Errorf("cannot use the kubeconfig: %w; check %s, %s and KUBECONFIG",
			err, option.Kubeconfig, option.Context)
	}

	loaded := Kubeconfig{REST: config}
	switch {
	case overrides.ClusterInfo.Server != "":
	case overrides.CurrentContext != "":
		loaded.Context = overrides.CurrentContext
	default:
		// ClientConfig has just read the same files.
		raw, _ := loader.RawConfig()
		loaded.Context = raw.CurrentContext
		loaded.CurrentContext = raw.CurrentContext
		loaded.Implicit = path == "" || len(raw.Contexts) != 1
	}
	loaded.Context = cmp.Or(loaded.Context, Redact(config.Host))
	return loaded, nil
}

// FromOverrides reads no file, so the overrides have to name the server. It sends no request.
func FromOverrides(overrides clientcmd.ConfigOverrides) (Kubeconfig, error) {
	config, err := clientcmd.NewNonInteractiveClientConfig(*clientcmdapi.NewConfig(), "", &overrides, nil).ClientConfig()
	if err != nil {
		return Kubeconfig{}, fmt.Errorf("cannot use the connection: %w", err)
	}
	return Kubeconfig{REST: config, Context: Redact(config.Host)}, nil
}

func newLoader(path string, overrides *clientcmd.ConfigOverrides) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	rules.WarnIfAllMissing = false
	rules.MigrationRules = nil
	deferred := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	raw, err := deferred.RawConfig()
	if path == "" || err != nil {
		return deferred
	}
	// In a pod, the deferred loader would take a file with no current context to mean the pod's own cluster.
	if raw.CurrentContext == "" && len(raw.Contexts) == 1 {
		raw.CurrentContext = slices.Collect(maps.Keys(raw.Contexts))[0]
	}
	return clientcmd.NewNonInteractiveClientConfig(raw, raw.CurrentContext, overrides, rules)
}
