package main

import (
	"fmt"
	"time"

	"github.com/drainguard/drainguard/test/lab"
)

// workload is a pool to drain into a new one of the same size. Each Deployment
// has a budget of maxUnavailable: 1.
type workload struct {
	name                         string
	nodes, deployments, replicas int
	// readyAfter is the time from a replacement's binding to its being Ready.
	readyAfter time.Duration
}

func workloads() []workload {
	return []workload{
		{name: "chain", nodes: 1, deployments: 1, replicas: 10, readyAfter: time.Second},
		{name: "pool", nodes: 10, deployments: 40, replicas: 5, readyAfter: time.Second},
		{name: "slow-pool", nodes: 10, deployments: 40, replicas: 5, readyAfter: 5 * time.Second},
	}
}

// floor is the least time that the budgets allow.
func (w workload) floor() time.Duration { return time.Duration(w.replicas-1) * w.readyAfter }

// tool is one way to drain.
type tool struct {
	name, user string
	flags      []string
	// mayLack is how many pods short it may leave a workload.
	mayLack int
}

var tools = []tool{
	{name: "kubectl", user: lab.KubectlUser, mayLack: 1},
	{name: "drainguard", user: lab.DrainguardUser, mayLack: 1},
	{name: "--surge-first", user: lab.DrainguardUser, flags: []string{"--surge-first", "--yes"}},
	{name: "--max-surge 100%", user: lab.DrainguardUser, flags: []string{"--surge-first", "--max-surge=100%", "--yes"}},
}

type sample struct{ seconds, requests, evictions, moves, leastReady, lists, watches, serverCPU float64 }

func (w workload) build(c *lab.Cluster) (targets, apps []string) {
	for i := range w.nodes {
		targets = append(targets, fmt.Sprintf("old-%d", i))
		c.Add(lab.Node(targets[i]).Pool("old"), lab.Node(fmt.Sprintf("new-%d", i)).Pool("new"))
	}
	for i := range w.deployments {
		var nodes []string
		for replica := range w.replicas {
			nodes = append(nodes, targets[(i+replica)%w.nodes])
		}
		apps = append(apps, fmt.Sprintf("shop/app-%d", i))
		c.Add(lab.Deployment(apps[i], w.replicas).On(nodes...), lab.PDB(apps[i]).MaxUnavailable("1"))
	}
	c.Settle()
	c.ReadyAfter(w.readyAfter)
	return targets, apps
}

// measure drains a fresh cluster with a tool.
func (w workload) measure(t lab.T, tool tool) sample {
	c := lab.New(t)
	targets, apps := w.build(c)
	if have, want := len(c.PodsOn(targets...)), w.deployments*w.replicas; have != want {
		t.Fatalf("%s starts with %d pods on its targets, not %d", w.name, have, want)
	}
	// Preparing the command builds drainguard, which must stay off the clock.
	args := []string{"drain", "--selector", lab.PoolLabel + "=old", "--ignore-daemonsets", "--timeout", "3m"}
	command := c.Command(append(args, tool.flags...)...)
	if tool.user == lab.KubectlUser {
		command = lab.Program(t, c.KubectlPath(), args...).As(c.KubectlIdentity())
	}
	history, mark := c.RecordPodHistory(), c.Mark()

	start := time.Now()
	result := command.Run()
	took := time.Since(start)

	if left := c.PodsOn(targets...); result.Code != 0 || len(left) > 0 {
		t.Fatalf("%s left %d pods of %s: %s", tool.name, len(left), w.name, result)
	}
	least := w.replicas
	for _, app := range apps {
		if least = min(least, history.LeastReady(app)); least < w.replicas-tool.mayLack {
			t.Fatalf("%s left %s with %d of %d Ready", tool.name, app, least, w.replicas)
		}
	}
	if !history.Unbroken() {
		t.Fatalf("the watch on pods broke off, so nothing shows that %s kept the budgets", tool.name)
	}
	requests := c.Audit(mark).By(tool.user)
	return sample{
		seconds:    took.Seconds(),
		requests:   float64(len(requests)),
		evictions:  float64(len(requests.To("pods/eviction").Writes())),
		leastReady: float64(least),
	}
}
