package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

const (
	// drainShortTimeout is for runs that are meant to time out. It leaves a busy machine time to start.
	drainShortTimeout = "--timeout=10s"
	// drainLongTimeout is used up only by a failing test.
	drainLongTimeout = "--timeout=90s"
	// drainOverrun is far less than the 100 s that one retried eviction can take.
	drainOverrun = 15 * time.Second
)

type drainPodRef struct{ Namespace, Name, Node, Reason string }

// drainSummary is the "result" of a drain's JSON report.
type drainSummary struct {
	Status, Run, Cause                   string
	SafeToDestroy                        bool
	Evicted                              int
	Seconds                              float64
	Caveats, Cordoned                    []string
	Remaining, NotConfirmedStopped, Kept []drainPodRef
	Workloads                            []lab.Availability
	Reopen                               string
}

type drainProcess struct {
	*lab.Running
	rig     *drainRig
	args    []string
	started time.Time
	timeout time.Duration
}

// start runs drain with JSON output. A timeout must be given as --timeout=VALUE.
func (r *drainRig) start(args ...string) *drainProcess {
	r.t.Helper()
	isTimeout := func(arg string) bool { return strings.HasPrefix(arg, "--timeout=") }
	if !slices.ContainsFunc(args, isTimeout) {
		args = append(slices.Clone(args), drainLongTimeout)
	}
	timeout, err := time.ParseDuration(strings.TrimPrefix(args[slices.IndexFunc(args, isTimeout)], "--timeout="))
	r.Must(err)
	running := r.Command(append([]string{"drain", "-o", "json"}, args...)...).As(r.user).Env(r.env...).Start()
	return &drainProcess{Running: running, rig: r, args: args, started: time.Now(), timeout: timeout}
}

func (r *drainRig) drain(code int, args ...string) drainEnd {
	r.t.Helper()
	return r.start(args...).end(code)
}

// until waits for something that must happen while the drain runs.
func (p *drainProcess) until(what string, holds func() bool) {
	p.rig.t.Helper()
	p.rig.Until(what, func() bool {
		exited := p.Exited()
		if holds() {
			return true
		}
		if exited {
			p.rig.t.Fatalf("ended before %s: %s", what, p.Wait())
		}
		return false
	})
}

// keepsWaiting gives the drain time to do what it must not. No event marks an omission.
func (p *drainProcess) keepsWaiting() {
	p.rig.t.Helper()
	time.Sleep(700 * time.Millisecond)
	if p.Exited() {
		p.rig.t.Fatalf("did not wait: %s", p.Wait())
	}
}

// drainEnd is how a drain ended.
type drainEnd struct {
	lab.Result
	drainSummary
	t    *testing.T
	took time.Duration
}

// exit waits for the end and checks the exit code, the deadline and the summary.
func (p *drainProcess) exit(code int) drainEnd {
	t := p.rig.t
	t.Helper()
	e := drainEnd{Result: p.Wait(), t: t, took: time.Since(p.started)}
	t.Cleanup(func() {
		if t.Failed() && e.Code == code {
			t.Logf("drain %v: %s", p.args, e.Result)
		}
	})
	e.Want(t, code)
	if e.took > p.timeout+drainOverrun {
		t.Errorf("ran for %s with a timeout of %s", e.took, p.timeout)
	}
	if code == 2 && e.Stdout == "" {
		return e
	}
	var report struct{ Result *drainSummary }
	if err := json.Unmarshal([]byte(e.Stdout), &report); err != nil || report.Result == nil {
		t.Fatalf("stdout is not a report with a result: %v", err)
	}
	e.drainSummary = *report.Result
	if code != 0 && (e.SafeToDestroy || e.Cause == "" || e.Status != map[bool]string{true: "failed", false: "not-started"}[code > 2]) {
		t.Errorf("exit %d does not fit %+v", code, e.drainSummary)
	}
	return e
}

// end is exit, with the promises that hold whatever went wrong on the way.
func (p *drainProcess) end(code int) drainEnd {
	p.rig.t.Helper()
	e := p.exit(code)
	if code == 0 {
		p.wantEmpty(e)
	}
	p.rig.wantOnlyTargetsTouched()
	return e
}

func (p *drainProcess) wantEmpty(e drainEnd) {
	e.t.Helper()
	if e.Status != "done" || len(e.Remaining) > 0 {
		e.t.Errorf("exit 0 does not fit %+v", e.drainSummary)
	}
	declared := drainKeys(slices.Concat(e.Kept, e.NotConfirmedStopped))
	if len(declared) > 0 && len(e.Caveats) == 0 {
		e.t.Errorf("no caveat, though %v are left", declared)
	}
	for _, pod := range p.rig.Pods("") {
		node, owner := pod.Spec.NodeName, metav1.GetControllerOf(pod)
		targeted := slices.Contains(p.args, node) || drainIsTarget(node) && slices.Contains(p.args, "--pool=old")
		if targeted && !slices.Contains(declared, lab.Key(pod)) && (owner == nil || owner.Kind != "DaemonSet") {
			e.t.Errorf("exit 0 with %s left on %s", lab.Key(pod), node)
		}
	}
}

func drainKeys(pods []drainPodRef) []string {
	var keys []string
	for _, pod := range pods {
		keys = append(keys, pod.Namespace+"/"+pod.Name)
	}
	slices.Sort(keys)
	return keys
}

func (e drainEnd) wantPods(list string, got []drainPodRef, want ...string) {
	e.t.Helper()
	if keys := drainKeys(got); !slices.Equal(keys, slices.Sorted(slices.Values(want))) {
		e.t.Errorf("%s: %v, want %v", list, keys, want)
	}
}

// wantCause looks in the cause and in the reasons of the remaining pods, in any letter case.
func (e drainEnd) wantCause(words ...string) {
	e.t.Helper()
	text := e.Cause
	for _, pod := range e.Remaining {
		text += "\n" + pod.Reason
	}
	for _, word := range words {
		if !strings.Contains(strings.ToLower(text), strings.ToLower(word)) {
			e.t.Errorf("the cause does not say %q: %s", word, text)
		}
	}
}

func (e drainEnd) wantSaid(words ...string) {
	e.t.Helper()
	for _, word := range words {
		if !strings.Contains(e.Stdout+e.Stderr, word) {
			e.t.Errorf("the output does not say %q", word)
		}
	}
}

// wantEarly checks that a run with the long timeout gave up by itself.
func (e drainEnd) wantEarly() {
	e.t.Helper()
	if e.took > 80*time.Second {
		e.t.Errorf("waited %s for what could never clear", e.took)
	}
}

// interruptOnce runs a command line, and presses Ctrl-C once something has happened.
func interruptOnce(c *lab.Cluster, line, what string, happened func() bool) lab.Result {
	running := c.Command(strings.Fields(line)...).Start()
	c.Until(what, func() bool { return running.Exited() || happened() })
	running.Signal(syscall.SIGINT)
	return running.Wait()
}
