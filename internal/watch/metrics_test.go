package watch

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
)

// lead starts a leader as Run does, but with no socket, which would keep simulated time from passing.
func (c *cluster) lead() (w *watcher, resign func()) {
	c.t.Helper()
	e := c.engine()
	w = newWatcher(e, c.options)
	// Nothing listens. A leader audits only if it has an address.
	w.MetricsAddress = "127.0.0.1:0"
	view, err := e.NewView(c.t.Context())
	if err != nil {
		c.t.Fatal(err)
	}
	w.view = view
	w.health.view.Store(view)
	term, resign := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	running.Go(func() { view.Follow(c.t.Context(), w.signals.noteNodes, w.pdbsChanged) })
	running.Go(func() { _ = w.lead(context.Background(), term) })
	c.t.Cleanup(running.Wait)
	pass(moment)
	return w, resign
}

func get(handler http.HandlerFunc) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler(response, httptest.NewRequest(http.MethodGet, "/", nil))
	return response
}

func scrape(w *watcher) []string {
	body := get(promhttp.HandlerFor(w.metrics.registry, promhttp.HandlerOpts{}).ServeHTTP).Body.String()
	return slices.DeleteFunc(strings.Split(body, "\n"), func(line string) bool { return !strings.HasPrefix(line, "drainguard_") })
}

func wantMetrics(t *testing.T, w *watcher, want ...string) {
	t.Helper()
	got := scrape(w)
	for _, line := range want {
		if !slices.Contains(got, "drainguard_"+line) {
			t.Errorf("no drainguard_%s in:\n%s", line, strings.Join(got, "\n"))
		}
	}
}

func TestADrainCountsAsHelpedOnlyOnceItHasFinished(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		w, _ := c.lead()
		wantMetrics(t, w, "leader 1", `drains{state="helped"} 0`, `blockers{namespace="shop",rule="pdb-overlap"} 2`)

		c.cordon("old")
		c.cordon("other")
		wantMetrics(t, w, `drains{state="helped"} 2`, `changes_held{holder="watch"} 2`, "drains_helped_total 0")

		c.uncordon("other")
		wantMetrics(t, w, `drains{state="helped"} 1`, `drains{state="resting"} 1`, "drains_helped_total 0")

		c.evict("web")
		pass(longestPause)
		wantMetrics(t, w, `drains{state="helped"} 0`, `changes_held{holder="watch"} 0`, "drains_helped_total 1")
		wantMetrics(t, w, "drains_stuck_total 0", "failures_total 0")
	})
}

func TestADrainIsStuckWhileItsBlockerLastsAndIsCountedOnce(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		c.options.Fixes = engine.Fixes{}
		w, _ := c.lead()

		c.cordon("old")
		pass(time.Minute)
		wantMetrics(t, w, `drains{state="stuck"} 1`, `drains{state="clear"} 0`, "drains_stuck_total 1")

		c.Remove(generatedPDB("web"))
		pass(longestPause)
		wantMetrics(t, w, `drains{state="stuck"} 0`, `drains{state="clear"} 1`, "drains_stuck_total 1")

		c.evict("web")
		wantMetrics(t, w, `drains{state="clear"} 0`, "drains_helped_total 0")
	})
}

func TestARoundThatFailsIsCounted(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		w, _ := c.lead()
		c.failOn(changesPDB)

		c.cordon("old")
		pass(longestPause)

		failures := c.log.count("will try again: change PDB shop/web-generated")
		if failures == 0 {
			t.Fatalf("no round failed:\n%s", &c.log)
		}
		wantMetrics(t, w, fmt.Sprint("failures_total ", failures), `drains{state="stuck"} 1`)
	})
}

func TestAFormerLeaderReportsNoGaugesOfTheCluster(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		w, resign := c.lead()
		c.cordon("old")

		resign()
		pass(moment)

		gauges := slices.DeleteFunc(scrape(w), func(line string) bool { return strings.Contains(line, "_total ") })
		if !slices.Equal(gauges, []string{"drainguard_leader 0"}) {
			t.Errorf("the gauges are %q", gauges)
		}
	})
}

func TestADrainWhoseFixFailedDoesNotCountAsHelped(t *testing.T) {
	changesForReal := func(q kubetest.Request) bool { return changesPDB(q) && !q.DryRun }
	for name, tc := range map[string]struct {
		then func(*cluster)
		want string
	}{
		"its pods go all the same": {func(*cluster) {}, "0"},
		"someone deletes the PDB":  {func(c *cluster) { c.Remove(generatedPDB("web")) }, "0"},
		"a later attempt succeeds": {func(c *cluster) { c.Intercept(nil) }, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c *cluster) {
				w, _ := c.lead()
				c.failOn(changesForReal)
				c.cordon("old")
				pass(longestPause)
				wantMetrics(t, w, `drains{state="helped"} 0`)

				tc.then(c)
				pass(2 * longestPause)
				wantMetrics(t, w, `drains{state="helped"} `+tc.want)

				c.evict("web")
				pass(2 * longestPause)
				wantMetrics(t, w, "drains_helped_total "+tc.want)
			})
		})
	}
}
