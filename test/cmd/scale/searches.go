package main

import (
	"encoding/json"
	"fmt"
	"slices"
)

// slowPath is a command whose cost could grow faster than the cluster.
type slowPath struct {
	name    string
	cluster cluster
	args    func(nodes int) []string
	verdict string
}

func replaceAll(count string) []string {
	return []string{"plan", "--all-nodes", "--add-pool", "like=" + targetPool + ",count=" + count}
}

func replaceEach(nodes int) []string { return replaceAll(fmt.Sprint(nodes)) }

func audit(int) []string { return []string{"audit"} }

func roll(maxUnavailable string) func(int) []string {
	return func(int) []string {
		return []string{"roll", "--all-nodes", "--dry-run", "--max-unavailable", maxUnavailable}
	}
}

var slowPaths = []slowPath{
	{name: "plan of all nodes", args: replaceEach, verdict: "drainable"},
	{name: "the same from YAML", cluster: cluster{yaml: true}, args: replaceEach, verdict: "drainable"},
	{name: "the same with count=auto", args: func(int) []string { return replaceAll("auto") }, verdict: "drainable"},
	{name: "roll of all nodes", args: roll("25%"), verdict: "drainable"},
	{name: "the same, one node at a time", args: roll("1"), verdict: "drainable"},
	{name: "audit of wide spreads", cluster: cluster{wide: true}, args: audit, verdict: "blocked"},
}

func compareSlowPaths(binary, file string, runs int) error {
	const nodes = 480
	fmt.Println("| Work | Time | CPU | CPU against a tenth of the nodes | Peak |\n|---|---|---|---|---|")
	for _, path := range slowPaths {
		small, err := path.measure(binary, file, nodes/10, runs)
		if err != nil {
			return err
		}
		large, err := path.measure(binary, file, nodes, runs)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.1f s | %.1f s | %.1fx | %d MiB |\n", path.name, large.seconds, large.cpu, large.cpu/small.cpu, large.peakMiB)
	}
	return nil
}

func (p slowPath) measure(binary, file string, nodes, runs int) (sample, error) {
	p.cluster.nodes = nodes
	if err := p.cluster.write(file); err != nil {
		return sample{}, err
	}
	var samples []sample
	for range runs {
		took, out, err := timed(binary, slices.Concat(p.args(nodes), []string{"--from", file, "-o", "json"})...)
		if err != nil {
			return sample{}, err
		}
		var report struct{ Verdict string }
		if err := json.Unmarshal(out, &report); err != nil || report.Verdict != p.verdict {
			return sample{}, fmt.Errorf("%s: the verdict is %q, and not %s", p.name, report.Verdict, p.verdict)
		}
		samples = append(samples, took)
	}
	return summarise(samples), nil
}
