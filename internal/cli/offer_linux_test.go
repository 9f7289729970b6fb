package cli

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube/kubetest"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
	"github.com/drainguard/drainguard/internal/terminaltest"
)

// userAtTerminal has a screen of 24 lines, and a cluster whose node old-1 has a bare pod.
type userAtTerminal struct {
	*kubetest.Server
	t       *testing.T
	address string
	// answers are typed in turn, and beforeAnswer, if set, runs before the first.
	answers      []string
	beforeAnswer func()
	// redirect, if set, takes streams off the terminal.
	redirect func(*Process)
}

func atTerminal(t *testing.T, answers ...string) *userAtTerminal {
	t.Setenv("TERM", "dumb")
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "kube-system", UID: "this-cluster"}}
	cluster := kubetest.New(t, system, build.Node("old-1"), build.Node("new-1"), build.Pod("scratch", "old-1"))
	server := httptest.NewServer(&httputil.ReverseProxy{Transport: cluster, Rewrite: func(*httputil.ProxyRequest) {}, FlushInterval: -1})
	t.Cleanup(server.Close)
	return &userAtTerminal{Server: cluster, t: t, address: server.URL, answers: answers}
}

// run fails unless the command has this exit code, and asks as many questions as there are answers.
func (s *userAtTerminal) run(code int, args ...string) (screen string) {
	s.t.Helper()
	terminal := terminaltest.New(s.t, 24, func(question int) string {
		if question == 0 && s.beforeAnswer != nil {
			s.beforeAnswer()
		}
		if question >= len(s.answers) {
			return "n\n"
		}
		return s.answers[question]
	})
	process := Process{Stdin: terminal.File, Stdout: terminal.File, Stderr: terminal.File}
	process.Args = append([]string{"drainguard", "--server", s.address}, args...)
	if s.redirect != nil {
		s.redirect(&process)
	}
	got := Run(s.t.Context(), process)
	screen = terminal.Close()
	if asked := strings.Count(screen, terminaltest.Question); got != code || asked != len(s.answers) {
		s.t.Fatalf("want exit %d and %d questions, got %d and %d:\n%s", code, len(s.answers), got, asked, screen)
	}
	return strings.ReplaceAll(screen, s.address, "SERVER")
}

func (s *userAtTerminal) wantNoWrites() {
	s.t.Helper()
	if writes := s.Requests(kubetest.Request.IsWrite); len(writes) > 0 {
		s.t.Errorf("want no writes, got %v", writes)
	}
}

func wantText(t *testing.T, screen string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(screen), " "), want) {
			t.Errorf("want %q in:\n%s", want, screen)
		}
	}
}

func TestYesToTheOfferDrains(t *testing.T) {
	s := atTerminal(t, "y\n")

	screen := s.run(0, "drain", "old-1")

	wantText(t, screen,
		"The plan passes with --force:",
		"Beware: --force evicts shop/scratch, which nothing brings back. May drainguard add 1 flag and empty 1 node in SERVER? [y/N]",
	)
	if pods := s.Names("pods"); len(pods) > 0 || strings.Count(screen, "DRAINABLE") != 1 {
		t.Errorf("want the plan once and no pod, got %v:\n%s", pods, screen)
	}
}

func TestTheOfferNamesWhatAnExceptionEvicts(t *testing.T) {
	s := atTerminal(t, "y\n")
	s.Put(build.Pod("scratch", "old-1", build.Annotation("karpenter.sh/do-not-disrupt", "true")))

	screen := s.run(0, "drain", "old-1", "--force")

	wantText(t, screen,
		"The plan passes with --allow=pod-do-not-disrupt:shop/scratch:",
		"Beware: --allow=pod-do-not-disrupt evicts shop/scratch despite the do-not-disrupt annotation. May drainguard",
	)
}

func TestAnyOtherAnswerToTheOfferChangesNothing(t *testing.T) {
	for _, answer := range []string{"n\n", "\n", "yep\n", terminaltest.EndOfInput} {
		s := atTerminal(t, answer)

		_, after, _ := strings.Cut(s.run(1, "drain", "old-1"), terminaltest.Question)

		wantText(t, after, "Next, with the flags under which the plan passes: drainguard drain old-1", "--force", "nothing was changed")
		s.wantNoWrites()
	}
}

func TestWhenNoOfferIsMade(t *testing.T) {
	for name, tc := range map[string]struct {
		args     string
		redirect func(*Process)
	}{
		"with --yes":              {args: "drain old-1 --yes"},
		"in a dry run":            {args: "drain old-1 --dry-run"},
		"in a plan":               {args: "plan old-1"},
		"with yes piped in":       {"drain old-1", func(p *Process) { p.Stdin = strings.NewReader("y\n") }},
		"with stderr sent to log": {"drain old-1", func(p *Process) { p.Stderr = &bytes.Buffer{} }},
	} {
		t.Run(name, func(t *testing.T) {
			s := atTerminal(t)
			s.redirect = tc.redirect

			wantText(t, s.run(1, strings.Fields(tc.args)...), "Next, with the flags under which the plan passes:")
			s.wantNoWrites()
		})
	}
}

func TestALossThatAppearsDuringTheOfferIsShownAndAskedFor(t *testing.T) {
	s := atTerminal(t, "y\n", "n\n")
	s.beforeAnswer = func() { s.Put(build.Pod("latecomer", "old-1")) }

	screen := s.run(2, "drain", "old-1")

	_, afterOffer, _ := strings.Cut(screen, terminaltest.Question)
	wantText(t, afterOffer, "the cluster has changed", "shop/latecomer", "May drainguard empty 1 node in")
	s.wantNoWrites()
}

func TestTheOfferLeavesStandardOutputToJSON(t *testing.T) {
	var stdout bytes.Buffer
	s := atTerminal(t, "y\n")
	s.redirect = func(p *Process) { p.Stdout = &stdout }

	wantText(t, s.run(0, "drain", "old-1", "-o", "json"), "Beware: --force evicts shop/scratch")

	if report := parse(t, ran{stdout: stdout.String()}); report.Verdict != "drainable" {
		t.Errorf("got %+v", report)
	}
}

func TestARollIsOfferedItsWayOut(t *testing.T) {
	s := atTerminal(t, "y\n")

	screen := s.run(3, "roll", "old-1", "--expect=nothing", "--", "false")

	wantText(t, screen, "May drainguard add 1 flag and roll 1 node in SERVER?", "with the flags that you accepted, add: --force")
}

func TestThePlanBeforeAQuestionFitsTheTerminal(t *testing.T) {
	s := atTerminal(t, "n\n")
	for i := range 30 {
		name := fmt.Sprint("app-", i)
		s.Put(append(build.Replicas(name, 2, "old-1", build.Ready, build.Ready), build.MaxUnavailable(name, "1"))...)
	}

	screen, _, _ := strings.Cut(s.run(2, "teardown", "--all-nodes"), terminaltest.Question)

	if lines := strings.Count(screen, "\n") + 1; lines > 24 {
		t.Errorf("it takes %d lines:\n%s", lines, screen)
	}
	wantText(t, screen, "more; see --details.", "shop/scratch")
	s.wantNoWrites()
}

func TestAQuestionShowsItsPlanAlthoughStandardOutputGoesElsewhere(t *testing.T) {
	var stdout bytes.Buffer
	s := atTerminal(t, "n\n")
	s.redirect = func(p *Process) { p.Stdout = &stdout }

	wantText(t, s.run(2, "teardown", "--all-nodes"), "shop/scratch")
	wantText(t, stdout.String(), "shop/scratch")
}
