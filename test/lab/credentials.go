package lab

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The users that the audit log tells apart. All are cluster administrators.
const (
	DrainguardUser = "drainguard"
	KubectlUser    = "kubectl"
	KyvernoUser    = "system:serviceaccount:kyverno:kyverno-background-controller"
)

// ContextName names the only context in each kubeconfig that the lab writes.
const ContextName = "lab"

const (
	// labUser is the control plane, the kubelets and the test itself. It is not audited.
	labUser = "lab"
	// adminGroup gets its rights through RBAC, since system:masters would
	// bypass the server's throttling.
	adminGroup = "lab:admins"
)

func (p *plane) writeCredentials() error {
	serving, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	signing, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	p.ca, p.tokens = serving, map[string]string{}
	var tokens strings.Builder
	for user, group := range map[string]string{
		labUser: "system:masters", DrainguardUser: adminGroup, KubectlUser: adminGroup, KyvernoUser: adminGroup,
	} {
		p.tokens[user] = rand.Text()
		fmt.Fprintf(&tokens, "%s,%s,%s,%s\n", p.tokens[user], user, user, group)
	}
	for name, content := range map[string][]byte{
		"serving.crt": serving, "serving.key": key, "signing.key": signing, "tokens.csv": []byte(tokens.String()),
	} {
		if err := os.WriteFile(p.path(name), content, 0o600); err != nil {
			return err
		}
	}
	for _, user := range []string{labUser, DrainguardUser, KubectlUser} {
		if err := p.writeKubeconfig(p.kubeconfig(user), p.tokens[user]); err != nil {
			return err
		}
	}
	return nil
}

func (p *plane) kubeconfig(user string) string { return p.path(user + ".kubeconfig") }

func (p *plane) writeKubeconfig(path, token string) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{ContextName: {Server: p.url(), CertificateAuthorityData: p.ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{ContextName: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{ContextName: {Cluster: ContextName, AuthInfo: ContextName}},
		CurrentContext: ContextName,
	}, path)
}

func (p *plane) config(token string) *rest.Config {
	return &rest.Config{
		Host:            p.url(),
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.ca},
		QPS:             -1,
		UserAgent:       "lab",
		WarningHandler:  rest.NoWarnings{},
	}
}
