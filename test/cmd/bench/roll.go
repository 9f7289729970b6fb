package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// The pool that is rebooted is 40% full, and each of its Deployments has a budget of maxUnavailable: 1.
const (
	rebootWorkload = "reboot"
	rebootNodes    = 12
	rebootApps     = 24
	rebootReplicas = 4
)

// roller is one way to reboot the pool. The first is a loop of kubectl drain, the reboot and kubectl uncordon.
type roller struct {
	name    string
	flags   string
	mayLack int
}

var rollers = []roller{
	{name: "kubectl loop", mayLack: 1},
	{name: "roll", flags: "--pool apps", mayLack: 1},
	{name: "roll 50%", flags: "--pool apps --max-unavailable 50%", mayLack: 1},
	{name: "roll 50%, --max-surge 100%", flags: "--pool apps --max-unavailable 50% --surge-first --max-surge 100% --yes"},
}

func (b *bench) timeRolls() (rows []string, ok bool) {
	rows = []string{"workload\ttool\tseconds\tagainst kubectl\tmoves of the average pod\tleast Ready\trequests"}
	samples := make([][]sample, len(rollers))
	for run := range b.runs {
		for i, r := range rollers {
			var s sample
			if !scoped(func(t lab.T) { s = r.measure(t) }) {
				return nil, false
			}
			const format = "%s, run %d of %d: %s took %.1f s, and moved the average pod %.2f times\n"
			fmt.Fprintf(os.Stderr, format, rebootWorkload, run+1, b.runs, r.name, s.seconds, s.moves)
			samples[i] = append(samples[i], s)
		}
	}
	for i, r := range rollers {
		m := medians(samples[i])
		rows = append(rows, fmt.Sprintf("%s\t%s\t%.1f\t%.2fx\t%.2f\t%.0f of %d\t%.0f", rebootWorkload, r.name, m.seconds,
			medians(samples[0]).seconds/m.seconds, m.moves, m.leastReady, rebootReplicas, m.requests))
	}
	return rows, true
}

// buildRebootPool leaves it to the scheduler where the pods start.
func buildRebootPool(c *lab.Cluster) (nodes, apps []string) {
	for i := range rebootNodes {
		nodes = append(nodes, fmt.Sprintf("node-%02d", i))
		c.Add(lab.Node(nodes[i]).Pool("apps").Zone("zone-a").Has(corev1.ResourceCPU, "4"))
	}
	for i := range rebootApps {
		apps = append(apps, fmt.Sprint("shop/app-", i))
		c.Add(lab.Deployment(apps[i], rebootReplicas).Needs(corev1.ResourceCPU, "200m"), lab.PDB(apps[i]).MaxUnavailable("1"))
	}
	c.Settle()
	c.ReadyAfter(5 * time.Second)
	return nodes, apps
}

func (r roller) measure(t lab.T) sample {
	c := lab.New(t)
	nodes, apps := buildRebootPool(c)
	machines := c.AddMachines(lab.MachineSpec{Takes: 15 * time.Second})
	command := c.Command(slices.Concat([]string{"roll"}, strings.Fields(r.flags), []string{"--"}, machines.Command())...)
	history, mark := c.RecordPodHistory(), c.Mark()
	user := lab.DrainguardUser

	start := time.Now()
	if r.flags == "" {
		user = lab.KubectlUser
		loopWithKubectl(t, c, machines, nodes)
	} else {
		command.Run().Want(t, 0)
	}
	took := time.Since(start)

	if faults := machines.Faults(); len(faults) > 0 || len(machines.Calls()) != len(nodes) || !history.Unbroken() {
		const format = "%s rebooted %d nodes, with the faults %q; the pods' history is whole: %t"
		t.Fatalf(format, r.name, len(machines.Calls()), faults, history.Unbroken())
	}
	least := rebootReplicas
	for _, app := range apps {
		if least = min(least, history.LeastReady(app)); least < rebootReplicas-r.mayLack {
			t.Fatalf("%s left %s with %d of %d Ready", r.name, app, least, rebootReplicas)
		}
	}
	gone := slices.DeleteFunc(history.Changes(), func(change lab.PodChange) bool { return !change.Gone })
	return sample{
		seconds:    took.Seconds(),
		moves:      float64(len(gone)) / (rebootApps * rebootReplicas),
		requests:   float64(len(c.Audit(mark).By(user))),
		leastReady: float64(least),
	}
}

// loopWithKubectl learns of each reboot's end at once, which no script does.
func loopWithKubectl(t lab.T, c *lab.Cluster, machines *lab.Machines, nodes []string) {
	for _, node := range nodes {
		c.Kubectl("drain", node, "--ignore-daemonsets").Want(t, 0)
		c.Must(machines.Take(c.Ctx, node))
		machines.Faults()
		c.Kubectl("uncordon", node).Want(t, 0)
	}
}
