package main

import (
	"fmt"
	"os"
)

// smallChange gives one Deployment another template, and a second PDB.
const smallChange = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: service-1, namespace: team-0}, spec: {replicas: 15,
  selector: {matchLabels: &labels {app.kubernetes.io/name: service-1, app.kubernetes.io/part-of: shop}},
  template: {metadata: {labels: *labels}, spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 100m}}}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: second, namespace: team-0},
  spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/name: service-1}}}}
`

// compareChange times the audit of a small change against that of its namespace.
func compareChange(binary, file string, nodes, runs int) error {
	change := file + ".change.yaml"
	if err := os.WriteFile(change, []byte(smallChange), 0o600); err != nil {
		return err
	}
	fmt.Printf("\n| Audit at %d nodes | Time | CPU | Peak |\n|---|---|---|---|\n", nodes)
	for _, path := range []slowPath{
		{name: "of one namespace", args: func(int) []string { return []string{"audit", "--namespace", "team-0"} }, verdict: "drainable"},
		{name: "of a change in it", args: func(int) []string { return []string{"audit", "--change", change} }, verdict: "blocked"},
	} {
		took, err := path.measure(binary, file, nodes, runs)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.1f s | %.1f s | %d MiB |\n", path.name, took.seconds, took.cpu, took.peakMiB)
	}
	return nil
}
