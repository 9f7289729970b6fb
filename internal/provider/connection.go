package provider

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
)

const defaultExecVersion = "client.authentication.k8s.io/v1beta1"

var errUnknown = errors.New("the provider block has values that are not known yet")

// connect sends no request, and puts no credential in an error.
func (p *Provider) connect(g gate) (kube.Kubeconfig, error) {
	if path := g.Text(option.Kubeconfig); path != "" {
		path = cmp.Or(os.Getenv(settings.Variable(option.Kubeconfig)), path)
		return kube.LoadKubeconfig(inHome(path), clientcmd.ConfigOverrides{CurrentContext: g.Text(option.Context)})
	}
	if p.unknown {
		return kube.Kubeconfig{}, errUnknown
	}
	overrides, err := p.connectionOverrides(g)
	switch path := p.connectionText("config_path"); {
	case err != nil:
		return kube.Kubeconfig{}, err
	case g.host != "" && p.block.has("config_path"):
		return kube.Kubeconfig{}, errors.New("the gate's host and the provider's config_path both name the cluster; give only one")
	case g.host != "":
		return kube.FromOverrides(overrides)
	case strings.ContainsAny(path, "\n{"):
		return kube.Kubeconfig{}, errors.New("config_path takes the path of a kubeconfig, and not its contents")
	case overrides.ClusterInfo.Server != "" && overrides.CurrentContext != "":
		return kube.Kubeconfig{}, errors.New("both a host and a context name the cluster; give only one")
	case path != "":
		return kube.LoadKubeconfig(inHome(path), overrides)
	case overrides.ClusterInfo.Server == "":
		return kube.Kubeconfig{}, errors.New("nothing names the cluster; set host, or in the provider block config_path")
	}
	return kube.FromOverrides(overrides)
}

// connectionText lets no variable name another cluster than the block does, even if the block's value is empty.
func (p *Provider) connectionText(name string) string {
	rival := map[string]string{"config_path": argumentHost, "config_context": argumentHost, argumentHost: "config_path"}[name]
	if p.block.has(name) || p.block.has(rival) {
		// A value that was read from a file ends in a line break.
		return strings.TrimSpace(p.block.text(name))
	}
	return strings.TrimSpace(os.Getenv(connectionArguments[name].variable))
}

func (p *Provider) connectionOverrides(g gate) (clientcmd.ConfigOverrides, error) {
	overrides := clientcmd.ConfigOverrides{
		CurrentContext: cmp.Or(g.Text(option.Context), p.connectionText("config_context")),
		ClusterInfo: clientcmdapi.Cluster{
			Server:                   cmp.Or(g.host, p.connectionText(argumentHost)),
			CertificateAuthorityData: []byte(cmp.Or(g.authority, p.connectionText(argumentCA))),
			TLSServerName:            p.connectionText("tls_server_name"),
			ProxyURL:                 p.connectionText("proxy_url"),
		},
		AuthInfo: clientcmdapi.AuthInfo{
			Token:                 p.connectionText("token"),
			ClientCertificateData: []byte(p.connectionText("client_certificate")),
			ClientKeyData:         []byte(p.connectionText("client_key")),
			Exec:                  p.exec(),
		},
	}
	if g.host != "" {
		overrides.CurrentContext = ""
	}
	cluster := &overrides.ClusterInfo
	if cluster.Server != "" && !strings.Contains(cluster.Server, "://") {
		// GKE gives a bare address, and client-go would send no credentials to that.
		cluster.Server = "https://" + cluster.Server
	}
	var err error
	if cluster.InsecureSkipTLSVerify, err = strconv.ParseBool(cmp.Or(p.connectionText("insecure"), "false")); err != nil {
		return overrides, errors.New("KUBE_INSECURE takes true or false")
	}
	for name, data := range map[string][]byte{
		argumentCA:           cluster.CertificateAuthorityData,
		"client_certificate": overrides.AuthInfo.ClientCertificateData,
		"client_key":         overrides.AuthInfo.ClientKeyData,
	} {
		if len(data) > 0 && !strings.Contains(string(data), "-----BEGIN") {
			return overrides, fmt.Errorf("%s is not PEM; a cloud's value often needs base64decode()", name)
		}
	}
	// client-go's own error quotes the address, with any password.
	proxy, err := url.Parse(cmp.Or(cluster.ProxyURL, "http:"))
	if err != nil || !slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme) {
		return overrides, errors.New("proxy_url is not an http://, https:// or socks5:// address; correct it")
	}
	return overrides, nil
}

func (p *Provider) exec() *clientcmdapi.ExecConfig {
	if !p.block.has(blockExec) {
		return nil
	}
	block := p.block.block(blockExec)
	exec := &clientcmdapi.ExecConfig{
		APIVersion:      cmp.Or(block.text("api_version"), defaultExecVersion),
		Command:         block.text("command"),
		Args:            block.texts("args"),
		InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}
	env, _ := block["env"].(types.Map)
	variables := arguments(env.Elements())
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		exec.Env = append(exec.Env, clientcmdapi.ExecEnvVar{Name: name, Value: variables.text(name)})
	}
	return exec
}

// inHome does for a path what a shell would have.
func inHome(path string) string {
	rest, isInHome := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); isInHome && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
