package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drainguard/drainguard/test/lab"
)

func drainAnswer(code int) drainFault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, http.StatusText(code), code)
	}
}

func TestDrainFinishesThoughEveryRequestFailsOnce(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]drainFault{
		"429":          drainAnswer(http.StatusTooManyRequests),
		"502":          drainAnswer(http.StatusBadGateway),
		"503":          drainAnswer(http.StatusServiceUnavailable),
		"request lost": func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
		"answer lost": func(_ http.ResponseWriter, q *http.Request, server http.Handler) {
			if !drainIsWatch(q) {
				server.ServeHTTP(httptest.NewRecorder(), q)
			}
			panic(http.ErrAbortHandler)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDrainRig(t, drainChain())
			var tried sync.Map
			r.proxy().inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
				if _, again := tried.LoadOrStore(fmt.Sprint(q.Method, q.URL.Path, drainIsWatch(q)), true); again {
					server.ServeHTTP(w, q)
					return
				}
				fault(w, q, server)
			})

			r.drain(0, "old-1")

			r.wantLeastReady("shop/web", 3)
			r.wantCordoned("old-1")
			r.wantNoRecords()
		})
	}
}

func TestDrainUndoesACordonWhoseAnswerWasLost(t *testing.T) {
	r := newDrainRig(t, drainChain())
	var lost atomic.Bool
	r.proxy().inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		if q.Method != http.MethodGet && strings.HasSuffix(q.URL.Path, "/nodes/old-1") && !lost.Swap(true) {
			server.ServeHTTP(httptest.NewRecorder(), q)
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, q)
	})
	p := r.midway("old-1")

	p.Signal(os.Interrupt)

	p.end(3)
	r.wantCordoned()
	r.wantNoRecords()
}

func TestDrainObeysTheServersThrottling(t *testing.T) {
	r := newDrainRig(t, inPools(shopWeb("old-1")))
	var throttled atomic.Pointer[time.Time]
	r.proxy().inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		if drainIsEviction(q) && throttled.CompareAndSwap(nil, new(time.Now())) {
			w.Header().Set("Retry-After", "2")
			http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
			return
		}
		server.ServeHTTP(w, q)
	})

	r.drain(0, "old-1")

	if waited := r.removals()[0].Time.Sub(*throttled.Load()); waited < 2*time.Second {
		t.Errorf("came back after %s, when told to wait 2s", waited)
	}
}

func TestDrainKeepsToItsTimeoutWhenEvictionsNeverGetThrough(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]drainFault{
		"told to come back in a minute": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Retry-After", "60")
			w.WriteHeader(http.StatusServiceUnavailable)
		},
		"accepted and not carried out": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusCreated)
			_, _ = io.WriteString(w, `{"kind": "Status", "apiVersion": "v1", "status": "Success", "code": 201}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDrainRig(t, inPools(lab.StatefulSet("shop/db", 1).On("old-1")))
			r.proxy().inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
				if drainIsEviction(q) {
					fault(w, q, server)
					return
				}
				server.ServeHTTP(w, q)
			})

			e := r.drain(3, "old-1", drainShortTimeout)

			e.wantPods("remaining", e.Remaining, "shop/db-0")
			r.wantCordoned()
		})
	}
}

func TestDrainKeepsToItsTimeoutWhenTheServerHangs(t *testing.T) {
	r := newDrainRig(t, drainChain())
	proxy := r.proxy()
	// The undo gives a request its full time before it takes the server for silent.
	p := r.midway("old-1", drainShortTimeout, "--request-timeout=4s")

	proxy.inject(func(_ http.ResponseWriter, q *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, q.Body)
		<-q.Context().Done()
	})

	p.end(4).wantSaid("restore")
	r.wantCordoned("old-1")
}

// landLatePod puts a pod on the cordoned old-1. Its replacement goes elsewhere.
func (r *drainRig) landLatePod() {
	r.t.Helper()
	r.Add(lab.Deployment("shop/late", 1).Tolerate("").On("old-1", "new-1"))
	r.Until("the late pod to land", func() bool { pods := r.Pods("shop/late"); return len(pods) > 0 && pods[0].Spec.NodeName != "" })
}

func TestDrainFinishesThoughItsWatchesKeepClosing(t *testing.T) {
	r := newDrainRig(t, drainChain())
	proxy := r.proxy()
	p := r.midway("old-1")

	p.until("a watch", func() bool { return proxy.cutWatches() > 0 })
	r.landLatePod()
	r.release()
	for cut := 0; cut < 3 && !p.Exited(); cut++ {
		time.Sleep(200 * time.Millisecond)
		proxy.cutWatches()
	}

	p.end(0)
	r.wantLeastReady("shop/web", 3)
}

func TestDrainListsAgainWhenItsWatchesExpire(t *testing.T) {
	r := newDrainRig(t, drainChain())
	proxy := r.proxy()
	p := r.midway("old-1")

	// What happens while the watches are muted can be learnt only from a new list.
	proxy.muted.Store(true)
	r.landLatePod()
	r.release()
	var expired sync.Map
	proxy.inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		if drainIsWatch(q) {
			if _, again := expired.LoadOrStore(q.URL.Path, true); !again {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, `{"type": "ERROR", "object": {"kind": "Status", "apiVersion": "v1",
					"status": "Failure", "reason": "Expired", "message": "too old resource version", "code": 410}}`)
				return
			}
		}
		server.ServeHTTP(w, q)
	})
	proxy.cutWatches()
	proxy.muted.Store(false)

	p.end(0)
	r.wantLeastReady("shop/web", 3)
	if _, met := expired.Load("/api/v1/pods"); !met {
		t.Error("no watch of pods met the expiry")
	}
}

func TestDrainFinishesThoughItsWatchesFallSilent(t *testing.T) {
	r := newDrainRig(t, inPools(drainSlowPod("shop/web", "old-1")))
	proxy := r.proxy()
	// The wait for a silent watch is 50 times as long as its list took.
	p := r.midway("old-1", "--max-surge=0", "--timeout=4m")

	proxy.muted.Store(true)
	r.letStop()

	p.end(0)
}
