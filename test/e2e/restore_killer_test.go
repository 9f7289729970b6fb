package e2e

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

// restoreIsWrite leaves out what stores nothing, and what comes in no fixed number.
func restoreIsWrite(r *http.Request) bool {
	path := r.URL.Path
	renewal := strings.Contains(path, "/configmaps/drainguard-run-") && r.Method != http.MethodDelete
	if r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || renewal ||
		strings.HasSuffix(path, "reviews") || strings.Contains(path, "/events") {
		return false
	}
	if r.Body == nil || r.Method != http.MethodDelete && !strings.HasSuffix(path, "/eviction") {
		return true
	}
	// Deletions ask for a dry run in the body, as JSON or as protobuf's field 5.
	body := peekBody(r)
	return !bytes.Contains(body, []byte(`"dryRun"`)) && !bytes.Contains(body, []byte("\x2a\x03All"))
}

// restoreKill runs a command and kills it once its nth write is stored, before
// it hears so. With fewer than n writes returned, it ran to its end.
func restoreKill(t *testing.T, c *lab.Cluster, n int, line string) (got lab.Result, writes []string) {
	t.Helper()
	return killAfterWrite(t, c, n, strings.Fields(line))
}

func killAfterWrite(t *testing.T, c *lab.Cluster, n int, args []string) (got lab.Result, writes []string) {
	t.Helper()
	r := &drainRig{Cluster: c, t: t, user: c.DrainguardIdentity()}
	proxy := r.proxy()
	defer proxy.die()
	var victim *lab.Running
	var killed atomic.Bool
	// Writes go through one at a time, so that none slips past the fatal one.
	var turn sync.Mutex
	proxy.inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		counts := restoreIsWrite(q)
		if counts {
			turn.Lock()
			defer turn.Unlock()
		}
		if killed.Load() {
			return
		} else if !counts {
			server.ServeHTTP(w, q)
			return
		}
		answer := httptest.NewRecorder()
		if server.ServeHTTP(answer, q); answer.Code < http.StatusMultipleChoices {
			if writes = append(writes, q.Method+" "+q.URL.Path); len(writes) == n {
				killed.Store(true)
				victim.Kill()
				return
			}
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
	turn.Lock()
	victim = r.launch("", args...)
	turn.Unlock()
	got = victim.Wait()
	turn.Lock()
	defer turn.Unlock()
	return got, writes
}
