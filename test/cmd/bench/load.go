package main

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/drainguard/drainguard/test/lab"
)

// load is one way in which drainguard costs the API server.
type load struct {
	name    string
	measure func(lab.T) sample
}

func loads() []load {
	return []load{
		{"waiting-drain", func(t lab.T) sample { return waitAMinute(t, "drain") }},
		{"waiting-fix", func(t lab.T) sample { return waitAMinute(t, "fix", "--yes", "--", "sleep", "90") }},
		{"300-pdbs", fixMany},
	}
}

func (b *bench) measureLoads() (rows []string, ok bool) {
	rows = []string{"workload\tlists\twatches\tall requests\tAPI server CPU s"}
	for _, load := range b.loads {
		var samples []sample
		for range b.runs {
			if !scoped(func(t lab.T) { samples = append(samples, load.measure(t)) }) {
				return nil, false
			}
		}
		m := medians(samples)
		rows = append(rows, fmt.Sprintf("%s\t%.0f\t%.0f\t%.0f\t%.1f", load.name, m.lists, m.watches, m.requests, m.serverCPU))
		fmt.Fprintln(os.Stderr, rows[len(rows)-1])
	}
	return rows, true
}

func loadDuring(c *lab.Cluster, work func()) sample {
	mark, cpu := c.Mark(), c.APIServerCPU()
	work()
	cpu = c.APIServerCPU() - cpu
	requests := c.Audit(mark).By(lab.DrainguardUser)
	count := func(verb string) float64 {
		return float64(len(requests.Where(func(r lab.Request) bool { return r.Verb == verb })))
	}
	return sample{lists: count("list"), watches: count("watch"), requests: float64(len(requests)), serverCPU: cpu.Seconds()}
}

// waitAMinute counts from when the command has planned and done what it can. No new pod turns Ready.
func waitAMinute(t lab.T, command string, more ...string) sample {
	c := lab.New(t)
	workload{nodes: 20, deployments: 40, replicas: 5, readyAfter: time.Hour}.build(c)
	mark := c.Mark()
	running := c.Command(append([]string{command, "--pool", "old"}, more...)...).Start()
	c.Until("the first eviction, or the command", func() bool {
		requests := c.Audit(mark).By(lab.DrainguardUser)
		watches := requests.Where(func(r lab.Request) bool { return r.Verb == "watch" })
		return len(requests.To("pods/eviction")) > 0 || (command == "fix" && len(watches) > 0)
	})
	load := loadDuring(c, func() { time.Sleep(time.Minute) })
	if running.Exited() {
		t.Fatalf("%s did not wait: %s", command, running.Wait())
	}
	running.Signal(syscall.SIGTERM)
	running.Wait()
	return load
}

// fixMany has a synchronized policy with no Kyverno behind it, so that all the load is drainguard's.
func fixMany(t lab.T) sample {
	const count = 300
	c := lab.New(t)
	c.AddKyvernoCRD()
	c.Apply(lab.GeneratePDBPolicy("generate-pdb", "-pdb", true))
	for i := range 5 {
		c.Add(lab.Node(fmt.Sprint("old-", i)).Pool("old"), lab.Node(fmt.Sprint("new-", i)).Pool("new"))
	}
	for i := range count {
		app := fmt.Sprint("app-", i)
		key := fmt.Sprintf("team-%d/%s", i%10, app)
		generated := lab.PDB(key + "-pdb").For(app).MinAvailable("1").GeneratedBy("generate-pdb")
		c.Add(lab.Deployment(key, 1).On(fmt.Sprint("old-", i%5)), lab.PDB(key).MaxUnavailable("1"), generated)
	}
	c.Settle()
	command := c.Command("fix", "--pool", "old", "--yes", "-o", "json", "--", "true")
	return loadDuring(c, func() {
		if changes := command.Run().Want(t, 0).Report(t).Changes; len(changes) != 2*count {
			t.Fatalf("%d changes, want a fence and a suspension for each of %d PDBs", len(changes), count)
		}
	})
}
