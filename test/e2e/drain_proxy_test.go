package e2e

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/drainguard/drainguard/test/lab"
)

// drainFault handles a request in the API server's place, which it may pass it on to.
type drainFault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// drainProxy stands between drainguard and the lab's API server, as a load balancer would.
type drainProxy struct {
	rig    *drainRig
	server *httptest.Server
	fault  atomic.Pointer[drainFault]
	// dead hangs up on each new connection. The port stays ours, so nothing else can answer on it.
	dead atomic.Bool
	// muted swallows what watches send, and leaves them open.
	muted   atomic.Bool
	watches sync.Map // *http.Request to its context.CancelFunc
}

// proxy routes the rig's later drains through a new proxy.
func (r *drainRig) proxy() *drainProxy {
	r.t.Helper()
	target, err := url.Parse(r.Config.Host)
	r.Must(err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(r.Config))
	r.Must(err)
	quiet := log.New(io.Discard, "", 0)
	upstream := &httputil.ReverseProxy{
		Rewrite: func(q *httputil.ProxyRequest) { q.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}
	p := &drainProxy{rig: r}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) { p.serve(w, q, upstream) }))
	p.server.Config.ErrorLog = quiet
	p.server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew && p.dead.Load() {
			_ = conn.Close()
		}
	}
	p.server.StartTLS()
	r.t.Cleanup(func() { p.die(); p.server.Close() })
	p.login(&clientcmdapi.AuthInfo{Token: r.user.Token})
	return p
}

func (p *drainProxy) login(auth *clientcmdapi.AuthInfo) {
	r := p.rig
	r.t.Helper()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	r.user.Kubeconfig = filepath.Join(r.t.TempDir(), "kubeconfig")
	r.Must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{lab.ContextName: {Server: p.server.URL, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{lab.ContextName: auth},
		Contexts:       map[string]*clientcmdapi.Context{lab.ContextName: {Cluster: lab.ContextName, AuthInfo: lab.ContextName}},
		CurrentContext: lab.ContextName,
	}, r.user.Kubeconfig))
}

func (p *drainProxy) serve(w http.ResponseWriter, q *http.Request, upstream http.Handler) {
	if drainIsWatch(q) {
		ctx, cancel := context.WithCancel(q.Context())
		q, w = q.WithContext(ctx), drainMutable{w, &p.muted}
		p.watches.Store(q, cancel)
		defer p.watches.Delete(q)
	}
	if fault := p.fault.Load(); fault != nil && *fault != nil {
		(*fault)(w, q, upstream)
		return
	}
	upstream.ServeHTTP(w, q)
}

func (p *drainProxy) inject(fault drainFault) { p.fault.Store(&fault) }

func (p *drainProxy) die() {
	p.dead.Store(true)
	p.server.CloseClientConnections()
}

func (p *drainProxy) cutWatches() (cut int) {
	for _, cancel := range p.watches.Range {
		cancel.(context.CancelFunc)()
		cut++
	}
	return cut
}

// pauseAt parks the requests that match until resume is called.
func (p *drainProxy) pauseAt(match func(*http.Request) bool) (reached func() bool, resume func()) {
	var seen atomic.Bool
	gate, resume := context.WithCancel(p.rig.Ctx)
	p.rig.t.Cleanup(resume)
	p.inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		if match(q) {
			seen.Store(true)
			<-gate.Done()
		}
		server.ServeHTTP(w, q)
	})
	return seen.Load, resume
}

// refuse answers the requests whose path holds this part with an error.
func (p *drainProxy) refuse(method, path string, code int) {
	p.inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		if q.Method == method && strings.Contains(q.URL.Path, path) {
			http.Error(w, "refused by the test", code)
			return
		}
		server.ServeHTTP(w, q)
	})
}

func peekBody(q *http.Request) []byte {
	body, _ := io.ReadAll(q.Body) // a client that has gone sent no more
	q.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

type drainMutable struct {
	http.ResponseWriter
	muted *atomic.Bool
}

func (w drainMutable) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w drainMutable) Write(data []byte) (int, error) {
	if w.muted.Load() {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

func drainIsWatch(q *http.Request) bool    { return q.URL.Query().Has("watch") }
func drainIsEviction(q *http.Request) bool { return strings.HasSuffix(q.URL.Path, "/eviction") }
