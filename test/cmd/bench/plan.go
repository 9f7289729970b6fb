package main

import (
	"fmt"
	"time"

	"github.com/drainguard/drainguard/test/lab"
)

func largeCluster(t lab.T, pods int) *lab.Cluster {
	const podsPerNode, replicas = 50, 25
	c := lab.New(t)
	for i := range pods / podsPerNode {
		c.Add(lab.Node(fmt.Sprint("node-", i)).Pool(fmt.Sprint("pool", i%10)))
	}
	for i := range pods / replicas {
		app := fmt.Sprint("shop/app-", i)
		c.Add(lab.Deployment(app, replicas), lab.PDB(app).MaxUnavailable("1"))
	}
	c.Settle()
	return c
}

// timePlan compares a plan of a tenth of the nodes with only listing the pods.
func (b *bench) timePlan() int {
	ok := scoped(func(t lab.T) {
		c := largeCluster(t, b.pods)
		var theirs, ours []sample
		for range b.runs {
			theirs = append(theirs, timeCommand(t, c, lab.KubectlUser,
				lab.Program(t, c.KubectlPath(), "get", "pods", "-A", "-o", "json").As(c.KubectlIdentity())))
			ours = append(ours, timeCommand(t, c, lab.DrainguardUser, c.Command("plan", "--pool", "pool0", "-o", "json")))
		}
		list, plan := medians(theirs), medians(ours)
		fmt.Printf("%d pods, medians of %d: kubectl get pods %.2f s in %.0f requests; plan %.2f s in %.0f requests\n",
			len(c.List("pods")), b.runs, list.seconds, list.requests, plan.seconds, plan.requests)
	})
	if !ok {
		return 1
	}
	return 0
}

func timeCommand(t lab.T, c *lab.Cluster, user string, command *lab.Command) sample {
	mark, start := c.Mark(), time.Now()
	result := command.Run()
	took := time.Since(start)
	result.Want(t, 0)
	return sample{seconds: took.Seconds(), requests: float64(len(c.Audit(mark).By(user)))}
}
