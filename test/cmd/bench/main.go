// Command bench times drainguard and kubectl on the same drains, and checks that neither
// ever breaks a budget. It also measures the load that drainguard puts on the API server.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/drainguard/drainguard/test/lab"
)

func main() {
	b := &bench{}
	flag.IntVar(&b.runs, "runs", 3, "drains of each workload by each tool; the table has the medians")
	only := flag.String("workload", "", "run only this workload: chain, pool, slow-pool, reboot, waiting-drain, waiting-fix or 300-pdbs")
	flag.IntVar(&b.pods, "plan", 0, "instead, time plan against kubectl get pods in a cluster of this many pods")
	flag.IntVar(&b.watched, "watch", 0, "instead, measure watch in a cluster of this many pods")
	flag.Parse()
	b.workloads = slices.DeleteFunc(workloads(), func(w workload) bool { return *only != "" && w.name != *only })
	b.loads = slices.DeleteFunc(loads(), func(l load) bool { return *only != "" && l.name != *only })
	b.rolls = *only == "" || *only == rebootWorkload
	if b.runs < 1 || (len(b.workloads)+len(b.loads) == 0 && !b.rolls) || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	lab.Main(b)
}

type bench struct {
	runs, pods, watched int
	workloads           []workload
	loads               []load
	rolls               bool
}

// Run is called by lab.Main, which stops the control plane afterwards.
func (b *bench) Run() int {
	if b.pods > 0 {
		return b.timePlan()
	}
	if b.watched > 0 {
		return b.measureWatch()
	}
	drains, ok := b.timeDrains()
	var rolls, costs []string
	if ok && b.rolls {
		rolls, ok = b.timeRolls()
	}
	if ok {
		costs, ok = b.measureLoads()
	}
	if !ok {
		return 1
	}
	if err := errors.Join(printTable(os.Stdout, drains), printTable(os.Stdout, rolls), printTable(os.Stdout, costs)); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		return 1
	}
	fmt.Printf("Medians of %d, on Kubernetes %s with %d CPUs. Evictions include refused ones. Least Ready is the worst of all runs.\n",
		b.runs, lab.DefaultVersion(), runtime.NumCPU())
	return 0
}

func (b *bench) timeDrains() (rows []string, ok bool) {
	rows = []string{"workload\ttool\tseconds\tagainst kubectl\tagainst the floor\tleast Ready\trequests\tevictions"}
	for _, w := range b.workloads {
		samples, ok := b.sample(w)
		if !ok {
			return nil, false
		}
		kubectl := medians(samples[tools[0].name])
		for _, tool := range tools {
			m := medians(samples[tool.name])
			rows = append(rows, fmt.Sprintf("%s\t%s\t%.1f\t%.2fx\t%.2f\t%.0f of %d\t%.0f\t%.0f", w.name, tool.name, m.seconds,
				kubectl.seconds/m.seconds, m.seconds/w.floor().Seconds(), m.leastReady, w.replicas, m.requests, m.evictions))
		}
	}
	return rows, true
}

func (b *bench) sample(w workload) (map[string][]sample, bool) {
	samples := map[string][]sample{}
	for run := range b.runs {
		for i := range tools {
			// No tool should always get the warmer server.
			tool := tools[(i+run)%len(tools)]
			var s sample
			if !scoped(func(t lab.T) { s = w.measure(t, tool) }) {
				return nil, false
			}
			fmt.Fprintf(os.Stderr, "%s, run %d of %d: %s took %.1f s and %.0f requests\n",
				w.name, run+1, b.runs, tool.name, s.seconds, s.requests)
			samples[tool.name] = append(samples[tool.name], s)
		}
	}
	return samples, true
}

func printTable(out io.Writer, rows []string) error {
	if len(rows) < 2 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(table, strings.Join(rows, "\n")+"\n"); err != nil {
		return err
	}
	return table.Flush()
}

func medians(samples []sample) sample {
	median := func(field func(sample) float64) float64 {
		var values []float64
		for _, s := range samples {
			values = append(values, field(s))
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return sample{
		seconds:    median(func(s sample) float64 { return s.seconds }),
		requests:   median(func(s sample) float64 { return s.requests }),
		evictions:  median(func(s sample) float64 { return s.evictions }),
		moves:      median(func(s sample) float64 { return s.moves }),
		lists:      median(func(s sample) float64 { return s.lists }),
		watches:    median(func(s sample) float64 { return s.watches }),
		serverCPU:  median(func(s sample) float64 { return s.serverCPU }),
		leastReady: slices.MinFunc(samples, func(a, b sample) int { return cmp.Compare(a.leastReady, b.leastReady) }).leastReady,
	}
}

// scope is to the lab what a test is: it owns one cluster, which is wiped when it ends.
type scope struct {
	cleanups []func()
	failed   bool
}

func (s *scope) Helper()             {}
func (s *scope) Logf(string, ...any) {}
func (s *scope) Failed() bool        { return s.failed }
func (s *scope) Cleanup(f func())    { s.cleanups = append(s.cleanups, f) }

func (s *scope) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...)
	s.failed = true
	runtime.Goexit()
}

func scoped(body func(lab.T)) (ok bool) {
	s := &scope{}
	// Fatalf ends its goroutine, so each step has its own.
	step := func(f func()) {
		done := make(chan struct{})
		go func() { defer close(done); f() }()
		<-done
	}
	step(func() { body(s) })
	for _, cleanup := range slices.Backward(s.cleanups) {
		step(cleanup)
	}
	return !s.failed
}
