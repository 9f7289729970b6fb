package watch

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// health is what the probes ask about.
type health struct {
	clock clock.Clock
	// view is nil until the cluster has been read.
	view atomic.Pointer[engine.View]
	// deadline is when the leader's next round has to have started. It is nil on a replica that stands by.
	deadline atomic.Pointer[time.Time]
}

// expectWithin takes zero for no expectation.
func (h *health) expectWithin(limit time.Duration) {
	if limit == 0 {
		h.deadline.Store(nil)
		return
	}
	h.deadline.Store(new(h.clock.Now().Add(limit)))
}

// alive does not depend on the API server, as a restart would not bring that back.
func (h *health) alive(w http.ResponseWriter, _ *http.Request) {
	if deadline := h.deadline.Load(); deadline != nil && h.clock.Now().After(*deadline) {
		http.Error(w, "the leader is stuck", http.StatusInternalServerError)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

func (h *health) ready(w http.ResponseWriter, r *http.Request) {
	if view := h.view.Load(); view == nil || view.Snapshot(r.Context(), snapshot.KindNode) == nil {
		http.Error(w, "the cluster is not being watched", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

func (w *watcher) serve() (stop func(), err error) {
	if w.MetricsAddress == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", w.MetricsAddress)
	if err != nil {
		return nil, fmt.Errorf("--metrics-address: %w; give a free HOST:PORT, such as 127.0.0.1:8080", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(w.metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", w.health.alive)
	mux.HandleFunc("GET /readyz", w.health.ready)
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
	w.Log.Info().Msgf("serving /metrics, /healthz and /readyz at http://%s", listener.Addr())
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}
