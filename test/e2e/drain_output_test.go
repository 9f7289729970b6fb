package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

func TestDrainSummarisesItsWorkAndLeavesEvents(t *testing.T) {
	r := newDrainRig(t, drainTwoNodes(lab.DaemonSet("ops/agent")))

	e := r.drain(0, "--pool=old")

	if !e.SafeToDestroy || e.Evicted != 4 || e.Run == "" || e.Cause != "" || e.Seconds <= 0 || e.Seconds > e.took.Seconds()+1 ||
		!slices.Equal(e.Cordoned, bothOldNodes) || !slices.Equal(e.Report(t).Nodes, bothOldNodes) {
		t.Errorf("wrong summary: %+v", e.drainSummary)
	}
	var raw struct{ Result map[string]json.RawMessage }
	r.Must(json.Unmarshal([]byte(e.Stdout), &raw))
	for _, list := range []string{"caveats", "remaining", "notConfirmedStopped", "kept"} {
		if got := string(raw.Result[list]); got != "[]" {
			t.Errorf("%s is %q, want []", list, got)
		}
	}
	for _, node := range bothOldNodes {
		// kubectl describe node finds events this way.
		described := r.Kubectl("describe", "node", node).Want(t, 0).Stdout
		if !strings.Contains(described[strings.LastIndex(described, "Events:"):], "drainguard") {
			t.Errorf("%s shows no event of drainguard's:\n%s", node, described)
		}
	}
	r.wantLeastReady("shop/web", 4)
	r.wantNoRecords()

	if again := r.drain(0, "--pool=old"); again.Evicted != 0 || !again.SafeToDestroy || again.Run == e.Run {
		t.Errorf("wrong summary of a second run: %+v", again.drainSummary)
	}
}

func TestFailedDrainLeavesAWarningOnTheNode(t *testing.T) {
	r := newDrainRig(t, drainChain())
	p := r.midway("old-1")

	p.Signal(os.Interrupt)

	p.end(3)
	events, err := r.Client.CoreV1().Events("").
		List(r.Ctx, metav1.ListOptions{FieldSelector: "involvedObject.kind=Node,involvedObject.name=old-1,type=Warning"})
	r.Must(err)
	if len(events.Items) == 0 {
		t.Error("old-1 has no warning")
	}
}

func TestDrainEndsWithItsCauseWhereTerraformKeepsIt(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) {
		c.AddPools()
		for i := range 60 {
			c.Add(lab.Pod(fmt.Sprintf("a-namespace-with-a-name-as-long-as-some-are/"+
				"a-pod-whose-name-takes-up-a-good-part-of-a-line-%d", i)).On("old-1"))
		}
		settledWith(drainOperator("new-1"))(c)
	})
	r.denyEvictions(http.StatusBadRequest)
	binary, err := lab.Binary()
	r.Must(err)
	for _, tc := range []struct {
		flag, says string
		code       int
	}{
		{"--ignore-daemonsets", "--force", 1},
		{"--force", drainDenial, 3},
	} {
		// Terraform joins the two streams, and keeps the last 8 KiB.
		out := lab.Program(t, "sh", "-c", `exec "$0" "$@" 2>&1`, binary, "drain", "old-1", drainShortTimeout, tc.flag).
			As(r.user).Run().Want(t, tc.code).Stdout
		if tail := out[max(0, len(out)-8192):]; !strings.Contains(strings.Join(strings.Fields(tail), " "), tc.says) {
			t.Errorf("the output ends without %q:\n%s", tc.says, tail)
		}
		if strings.ContainsAny(out, "\x1b\r") {
			t.Errorf("terminal controls were sent to a pipe:\n%q", out)
		}
	}
}

const drainSecret = "s3cr3t"

// secretURL serves a URL with a secret in each place where services put one.
func (r *drainRig) secretURL(handler http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		if _, password, _ := q.BasicAuth(); password != drainSecret || q.URL.RequestURI() != "/hooks/"+drainSecret+"?token="+drainSecret {
			r.t.Errorf("the URL arrived as %s with password %q", q.URL, password)
		}
		handler(w, q)
	}))
	r.t.Cleanup(server.Close)
	return fmt.Sprintf("http://bot:%[1]s@%[2]s/hooks/%[1]s?token=%[1]s", drainSecret, server.Listener.Addr())
}

func (r *drainRig) wantSecretKept(e drainEnd) {
	r.t.Helper()
	if strings.Contains(e.Stdout+e.Stderr, drainSecret) {
		r.t.Error("the URL's secret was printed")
	}
	for _, q := range r.requests() {
		if strings.Contains(string(q.Body), drainSecret) {
			r.t.Errorf("%s stored the URL's secret", q)
		}
	}
}

func TestDrainNotifiesOfFailureAndOfSuccess(t *testing.T) {
	r := newDrainRig(t, drainChain())
	var mu sync.Mutex
	var last string
	flag := "--notify-url=" + r.secretURL(func(_ http.ResponseWriter, q *http.Request) {
		var message struct{ Text string }
		if err := json.NewDecoder(q.Body).Decode(&message); err != nil || q.Method != http.MethodPost ||
			!strings.HasPrefix(q.Header.Get("Content-Type"), "application/json") {
			t.Errorf("not a JSON POST: %s %v: %v", q.Method, q.Header, err)
		}
		mu.Lock()
		defer mu.Unlock()
		last = message.Text
	})
	lastText := func() string { mu.Lock(); defer mu.Unlock(); return last }

	p := r.midway("old-1", flag)
	p.Signal(os.Interrupt)
	failed := p.end(3)
	failure := lastText()
	r.release()
	done := r.drain(0, "old-1", flag)

	if cause, _, _ := strings.Cut(failed.Cause, "; "); !strings.Contains(failure, "old-1") || !strings.Contains(failure, cause) {
		t.Errorf("the failure was announced as %q", failure)
	}
	if success := lastText(); success == failure || !strings.Contains(success, "old-1") {
		t.Errorf("the success was announced as %q", success)
	}
	r.wantSecretKept(failed)
	r.wantSecretKept(done)
}

func TestDrainSucceedsThoughItsNotificationFails(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"an error that echoes the URL": func(w http.ResponseWriter, q *http.Request) { http.Error(w, q.URL.String(), http.StatusNotFound) },
		"a dropped connection":         func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"no answer": func(_ http.ResponseWriter, q *http.Request) {
			_, _ = io.Copy(io.Discard, q.Body)
			<-q.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDrainRig(t, inPools(shopWeb("old-1")))
			var calls atomic.Int64
			url := r.secretURL(func(w http.ResponseWriter, q *http.Request) { calls.Add(1); handler(w, q) })

			r.wantSecretKept(r.drain(0, "old-1", "--notify-url", url, "--timeout=15s"))

			if calls.Load() == 0 {
				t.Error("no notification was tried")
			}
		})
	}
}

func TestDrainPausesWhileTheHealthURLFails(t *testing.T) {
	r := newDrainRig(t, drainChain())
	var healthy atomic.Bool
	var refusals atomic.Int64
	url := r.secretURL(func(w http.ResponseWriter, _ *http.Request) {
		if !healthy.Load() {
			refusals.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	r.hold()
	p := r.start("old-1", "--health-url", url, "--stall-timeout=300ms")

	p.until("a health check", func() bool { return refusals.Load() > 0 })
	p.keepsWaiting()
	r.wantRunning("shop/web", 3)

	healthy.Store(true)
	p.until("the first eviction", func() bool { return r.hasStarting("shop/web") })
	before := refusals.Load()
	healthy.Store(false)
	// The second failure shows that the first has been taken in.
	p.until("two more health checks", func() bool { return refusals.Load() > before+1 })
	r.release()
	r.Until("the budget to refill", func() bool { return r.CountReady("shop/web") == 4 })
	p.keepsWaiting()
	r.wantRunning("shop/web", 2)

	healthy.Store(true)
	r.wantSecretKept(p.end(0))
}

func TestDrainTimesOutOnAHealthURLThatNeverAnswers(t *testing.T) {
	r := newDrainRig(t, drainChain())
	url := r.secretURL(func(http.ResponseWriter, *http.Request) {
		time.Sleep(50 * time.Millisecond)
		panic(http.ErrAbortHandler)
	})

	e := r.drain(3, "old-1", "--health-url", url, drainShortTimeout)

	e.wantCause("health")
	r.wantSecretKept(e)
	r.wantRunning("shop/web", 3)
	r.wantCordoned()
}

func TestDrainRefusesAMalformedURLWithoutPrintingIt(t *testing.T) {
	r := newDrainRig(t, drainChain())
	for _, flag := range []string{"--notify-url", "--health-url"} {
		e := r.drain(2, "old-1", flag, "http://127.0.0.1:port/hooks/"+drainSecret)
		e.wantSaid(flag)
		r.wantSecretKept(e)
	}
	r.wantNoWrites()
}
