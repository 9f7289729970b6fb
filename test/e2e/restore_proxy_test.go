package e2e

import (
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/drainguard/drainguard/test/lab"
)

// restoreProxy stands between drainguard and the API server, to kill the one
// at an exact write or to make the other vanish.
type restoreProxy struct {
	user     lab.User
	close    func()
	upstream http.RoundTripper
	cut      atomic.Bool

	// mu lets writes through one at a time, so that none slips past the fatal one.
	mu     sync.Mutex
	victim *lab.Running
	fatal  int
	writes []string
}

func restoreNewProxy(t *testing.T, c *lab.Cluster) *restoreProxy {
	t.Helper()
	target, err := url.Parse(c.Config.Host)
	c.Must(err)
	p := &restoreProxy{user: c.DrainguardIdentity()}
	p.upstream, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	c.Must(err)
	quiet := log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: p, FlushInterval: -1, ErrorLog: quiet,
	})
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	p.close = func() { _ = server.Config.Close() }
	t.Cleanup(p.close)

	config, err := clientcmd.LoadFromFile(p.user.Kubeconfig)
	c.Must(err)
	cluster := config.Clusters[lab.ContextName]
	cluster.Server = server.URL
	cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	p.user.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	c.Must(clientcmd.WriteToFile(*config, p.user.Kubeconfig))
	return p
}

var errRestoreCut = errors.New("the client has been killed")

func (p *restoreProxy) RoundTrip(r *http.Request) (*http.Response, error) {
	counts, err := restoreIsWrite(r)
	if err != nil {
		return nil, err
	}
	if counts {
		p.mu.Lock()
		defer p.mu.Unlock()
	}
	if p.cut.Load() {
		return nil, errRestoreCut
	}
	response, err := p.upstream.RoundTrip(r)
	if !counts || err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	if p.writes = append(p.writes, r.Method+" "+r.URL.Path); len(p.writes) != p.fatal {
		return response, nil
	}
	p.cut.Store(true)
	p.victim.Kill()
	return nil, errors.Join(errRestoreCut, response.Body.Close())
}

// restoreIsWrite leaves out what stores nothing, and what comes in no fixed number.
func restoreIsWrite(r *http.Request) (bool, error) {
	path := r.URL.Path
	renewal := strings.Contains(path, "/configmaps/drainguard-run-") && r.Method != http.MethodDelete
	if r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || renewal ||
		strings.HasSuffix(path, "reviews") || strings.Contains(path, "/events") {
		return false, nil
	}
	if r.Body == nil || r.Method != http.MethodDelete && !strings.HasSuffix(path, "/eviction") {
		return true, nil
	}
	// Deletions ask for a dry run in the body, as JSON or as protobuf's field 5.
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return !bytes.Contains(body, []byte(`"dryRun"`)) && !bytes.Contains(body, []byte("\x2a\x03All")), err
}

// restoreKill runs a command and kills it once its nth write is stored, before
// it hears so. With fewer than n writes returned, it ran to its end.
func restoreKill(t *testing.T, c *lab.Cluster, n int, line string) (got lab.Result, writes []string) {
	t.Helper()
	p := restoreNewProxy(t, c)
	defer p.close()
	command := c.Command(strings.Fields(line)...).As(p.user)
	p.mu.Lock()
	p.fatal, p.victim = n, command.Start()
	p.mu.Unlock()
	got = p.victim.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	return got, p.writes
}
