// Command lab starts a local control plane with a cluster that is hard to drain.
package main

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/test/lab"
)

const usage = `Usage:
  lab demo        show kubectl drain failing and drainguard succeeding
  lab up [CASE]   leave a cluster running until Ctrl-C
  lab dump CASE   print a cluster as YAML, for drainguard plan --from

Cases: %s
`

func main() { lab.Main(&program{args: os.Args[1:]}) }

// program plays the part of both testing.M and testing.T for the lab.
type program struct {
	args     []string
	cleanups []func()
	failed   bool
}

func (p *program) Helper()             {}
func (p *program) Logf(string, ...any) {}
func (p *program) Failed() bool        { return p.failed }
func (p *program) Cleanup(f func())    { p.cleanups = append(p.cleanups, f) }

func (p *program) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	p.failed = true
	runtime.Goexit()
}

func (p *program) Run() int {
	action := p.choose()
	if action == nil {
		fmt.Fprintf(os.Stderr, usage, strings.Join(slices.Sorted(maps.Keys(lab.Scenarios)), ", "))
		return 2
	}
	survive(func() {
		fmt.Fprintf(os.Stderr, "Starting Kubernetes %s on loopback...\n", lab.DefaultVersion())
		action(lab.New(p, lab.Dedicated()))
	})
	for _, cleanup := range slices.Backward(p.cleanups) {
		survive(cleanup)
	}
	if p.failed {
		return 1
	}
	return 0
}

// survive runs f in a goroutine of its own, which Fatalf may end.
func survive(f func()) {
	done := make(chan struct{})
	go func() { defer close(done); f() }()
	<-done
}

func (p *program) choose() func(*lab.Cluster) {
	switch strings.Join(p.args, " ") {
	case "demo":
		return p.demo
	case "up":
		p.args = append(p.args, "dapr-kyverno")
	}
	if len(p.args) != 2 || lab.Scenarios[p.args[1]] == nil {
		return nil
	}
	build := lab.Scenarios[p.args[1]]
	switch p.args[0] {
	case "up":
		return func(c *lab.Cluster) { build(c); up(c) }
	case "dump":
		return func(c *lab.Cluster) {
			build(c)
			_, err := os.Stdout.Write(c.Dump())
			c.Must(err)
		}
	}
	return nil
}

func up(c *lab.Cluster) {
	fmt.Printf("export KUBECONFIG=%q\n", c.KubectlIdentity().Kubeconfig)
	fmt.Fprintf(os.Stderr, "\nPaste that line in another shell, then try:\n  %s get pdb -A\n"+
		"  go run ./cmd/drainguard plan --pool old\n\ndocs/tutorial.md has more. Ctrl-C stops the lab.\n", c.KubectlPath())
	<-c.Ctx.Done()
}

func (p *program) demo(c *lab.Cluster) {
	lab.DaprKyverno(c)
	show := func(code int, command string) {
		fmt.Printf("\n$ %s\n", command)
		words, run := strings.Fields(command), c.Drainguard
		if words[0] == "kubectl" {
			run = c.Kubectl
		}
		result := run(words[1:]...)
		fmt.Printf("%s%s[exit %d]\n", result.Stderr, result.Stdout, result.Code)
		if result.Code != code {
			p.Fatalf("lab: expected exit %d", code)
		}
	}
	show(0, "kubectl get pdb -A")
	show(1, "kubectl drain old-1 --ignore-daemonsets --timeout=6s")
	show(0, "kubectl uncordon old-1")
	c.Settle()
	show(1, "drainguard plan --pool old")
	show(0, "drainguard drain --pool old --fix --yes")
	c.Settle()
	show(0, "kubectl get pods -A --field-selector spec.nodeName=old-1")
	show(0, "kubectl get pdb -A")
}
