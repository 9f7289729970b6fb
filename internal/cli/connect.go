package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/kube"
)

// connectionSettings are kubectl's connection flags.
type connectionSettings struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	// usedFile and usedContext are what KUBECONFIG and the current context chose, once the kubeconfig has been read.
	usedFile, usedContext string
}

func (f flagValues) connection() connectionSettings {
	return connectionSettings{
		kubeconfig: f.String("kubeconfig"),
		overrides: clientcmd.ConfigOverrides{
			CurrentContext: f.String("context"),
			Context:        clientcmdapi.Context{Cluster: f.String("cluster"), AuthInfo: f.String("user")},
			ClusterInfo: clientcmdapi.Cluster{
				Server:                f.String("server"),
				CertificateAuthority:  f.String("certificate-authority"),
				TLSServerName:         f.String("tls-server-name"),
				InsecureSkipTLSVerify: f.Bool("insecure-skip-tls-verify"),
				DisableCompression:    f.Bool("disable-compression"),
			},
			AuthInfo: clientcmdapi.AuthInfo{
				Token:             f.String("token"),
				ClientCertificate: f.String("client-certificate"),
				ClientKey:         f.String("client-key"),
				Impersonate:       f.String("as"),
				ImpersonateUID:    f.String("as-uid"),
				ImpersonateGroups: f.list("as-group"),
			},
		},
	}
}

func (s common) offline() bool { return len(s.config.Files.Paths) > 0 }

// newEngine reads the kubeconfig, unless the command reads files.
func (v *invocation) newEngine() (*engine.Engine, error) {
	config := v.config
	// The first apply of a cluster comes before there is a kubeconfig for it.
	config.NoCluster = v.terraform != nil && !v.terraform.TouchesNodes()
	if v.offline() || config.NoCluster {
		if slices.Contains(config.Files.Paths, "-") && isTerminal(v.Stdin) {
			return nil, errors.New("--from - reads standard input, which is a terminal; pipe the objects in, or name a file")
		}
		return engine.New(config)
	}

	var err error
	config.RequestTimeout, err = clientcmd.ParseTimeout(v.flags.text("request-timeout", "0"))
	if err != nil {
		return nil, fmt.Errorf("--request-timeout: %w", err)
	}
	loaded, err := kube.LoadKubeconfig(v.connection.kubeconfig, v.connection.overrides)
	if err != nil {
		return nil, err
	}
	if files := filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar)); len(files) == 1 {
		v.connection.usedFile = files[0]
	}
	v.connection.usedContext = loaded.CurrentContext
	config.REST = loaded.REST
	config.REST.UserAgent = "drainguard/" + v.Version
	config.Context = loaded.Context
	config.Implicit = loaded.Implicit
	return engine.New(config)
}
