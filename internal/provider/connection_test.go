package provider

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhichClusterAGateConnectsTo(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config")
	const two = `{current-context: a, clusters: [{name: a, cluster: {server: 'https://a'}}, {name: b, cluster: {server: 'https://b'}}],
contexts: [{name: a, context: {cluster: a}}, {name: b, context: {cluster: b}}]}`
	if err := os.WriteFile(file, []byte(two), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", file)
	t.Setenv("HOME", filepath.Dir(file))
	for name, tc := range map[string]struct{ block, own, variable, want string }{
		"nothing":              {want: "nothing names the cluster"},
		"a bare address":       {block: `host: 10.0.0.1, token: "secret\n"`, want: "https://10.0.0.1 with a token"},
		"the gate's host":      {block: "host: x, token: secret", own: "host: 'https://own'", want: "https://own with a token"},
		"a variable":           {variable: "KUBE_HOST=v", want: "https://v"},
		"an empty host":        {block: "host: ''", variable: "KUBE_CONFIG_PATH=" + file, want: "nothing names the cluster"},
		"a file and a host":    {block: "config_path: ~/config, config_context: b", variable: "KUBE_HOST=v", want: "https://b"},
		"the gate's context":   {block: "config_path: ~/config, config_context: a", own: "context: b", want: "https://b"},
		"the gate's file":      {block: "host: x", own: "kubeconfig: ~/config, context: b", want: "https://b"},
		"a current context":    {block: "config_path: ~/config", want: "is not trusted"},
		"with the UID":         {block: "config_path: ~/config", own: "cluster_uid: u", want: "https://a"},
		"a context and a host": {block: "host: x", own: "context: b", want: "give only one"},
		"a key in base64":      {block: "host: x, client_key: secret", want: "client_key is not PEM"},
		"a bad proxy":          {block: "host: x, proxy_url: 'ftp://me:secret@proxy'", want: "proxy_url is not"},
		"a file's contents":    {block: "config_path: '{token: secret}'", want: "not its contents"},
		"exec with no command": {block: "host: x, exec: {args: [secret]}", want: "command must be specified"},
	} {
		t.Run(name, func(t *testing.T) {
			if variable, value, isSet := strings.Cut(tc.variable, "="); isSet {
				t.Setenv(variable, value)
			}
			c, err := providerOf(t, tc.block).newCall(t.Context(), gateOf(t, "pool: old, "+tc.own), nil)
			var got string
			switch {
			case err != nil:
				got = err.Error()
			case c.config.REST.BearerToken == "secret":
				got = c.config.REST.Host + " with a token"
			default:
				got = c.config.REST.Host
			}
			if !strings.Contains(got, tc.want) || strings.Contains(got, "secret") {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
