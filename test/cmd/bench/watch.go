package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/drainguard/drainguard/test/lab"
)

// measureWatch gives every tenth Deployment a generated PDB beside its own, and cordons nodes in turn.
func (b *bench) measureWatch() int {
	ok := scoped(func(t lab.T) {
		c := largeCluster(t, b.watched)
		c.AddKyvernoCRD()
		c.Apply(lab.GeneratePDBPolicy("generate-pdb", "-pdb", true))
		for i := 0; i < len(c.List("deployments")); i += 10 {
			app := fmt.Sprint("app-", i)
			c.Add(lab.PDB("shop/" + app + "-pdb").For(app).MinAvailable("1").GeneratedBy("generate-pdb"))
		}
		c.Settle()
		watcher := c.Command("watch", "--fix", "--yes", "--metrics-address", "127.0.0.1:0").Start()
		peak := make(chan int)
		go func() { peak <- watcher.PeakMiB() }()
		c.Until("it to lead", func() bool { return strings.Contains(watcher.Stderr(), "watching for drains") })

		mark := c.Mark()
		idle := loadDuring(c, func() { time.Sleep(time.Minute) })
		writes := c.Audit(mark).By(lab.DrainguardUser).Writes()
		var samples []sample
		for _, pod := range c.Pods("shop/app-0")[:b.runs] {
			samples = append(samples, timeFix(c, pod.Spec.NodeName))
		}
		watcher.Signal(os.Interrupt)
		watcher.Wait().Want(t, 0)
		fmt.Printf("An idle minute: %.0f lists, %.0f requests, and %d writes beside the Lease's.\n",
			idle.lists, idle.requests, len(writes)-len(writes.To("leases")))
		fmt.Printf("%d pods, median of %d: %.2f s from the cordon until the last PDB is changed. Peak memory: %d MiB.\n",
			len(c.List("pods")), b.runs, medians(samples).seconds, <-peak)
	})
	if !ok {
		return 1
	}
	return 0
}

// timeFix goes by the API server's audit log. It starts and ends with nothing held.
func timeFix(c *lab.Cluster, node string) sample {
	mark := c.Mark()
	ours := func() lab.Requests { return c.Audit(mark).By(lab.DrainguardUser).Writes().Succeeded() }
	start := time.Now()
	c.Cordon(node)
	c.Until("the Event that follows the fixes", func() bool { return len(ours().To("events")) > 0 })
	patches := ours().To("poddisruptionbudgets")
	took := patches[len(patches)-1].Time.Sub(start)
	fmt.Fprintf(os.Stderr, "%s: %d PDBs changed after %.2f s\n", node, len(patches), took.Seconds())

	c.Patch("nodes", node, "{spec: {unschedulable: null}}")
	c.Until("the undo", func() bool {
		return len(ours().Where(func(r lab.Request) bool { return r.Verb == "delete" && r.Name == "drainguard-run-watch" })) > 0
	})
	return sample{seconds: took.Seconds()}
}
