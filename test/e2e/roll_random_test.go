package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/test/lab"
)

// TestRollThatIsPlannedAsPassingFinishes rolls the random clusters of the differential test. LAB_SEEDS=1-100 runs more of them.
func TestRollThatIsPlannedAsPassingFinishes(t *testing.T) {
	t.Parallel()
	tally := &seedTally{counts: map[string]int{}}
	t.Cleanup(func() {
		if tally.counts["rolled"] == 0 {
			t.Error("no roll was planned as passing, so nothing was tested")
		}
	})
	eachSeed(t, 4, tally, func(t *testing.T, seed uint64) {
		w := diffBuild(lab.New(t), seed)
		// Few of these clusters could lose any node as they are.
		for i := range diffPick(w, 1, 2, 3) {
			name := fmt.Sprint("spare", i)
			w.Add(lab.Node(name).Zone(w.zones[i%len(w.zones)]).Label(corev1.LabelTopologyRegion, "r1").
				Label("disk", "ssd").Label("gen", "2").
				Has("cpu", "4").Has("memory", "8Gi").Has("ephemeral-storage", "20Gi").Has(diffGPU, "2"))
			w.nodes = append(w.nodes, name)
		}
		// A Job keeps each evicted pod for twice as long as the last, so a roll that moves one often takes many minutes.
		for _, job := range w.List("jobs") {
			if limit, _, _ := unstructured.NestedInt64(job.Object, "spec", "backoffLimit"); limit > 2 {
				w.Patch("jobs", lab.Key(&job), "{spec: {backoffLimit: 2}}")
			}
		}
		spec := lab.MachineSpec{Takes: 300 * time.Millisecond, DaemonsTake: 100 * time.Millisecond}
		r := newRollRig(t, w.Cluster, spec)
		flags := fmt.Sprint(" --force --delete-emptydir-data --allow=job-interrupted --surge --yes --node-timeout=80s -o json",
			" --max-unavailable=", diffPick(w, "2", "50%", "100%"), diffPick(w, "", " --expect=reboot", " --expect=reboot"),
			diffPick(w, "", "", " --surge-first"))
		for _, pdb := range w.List("poddisruptionbudgets") {
			flags += " --fix-pdb=" + lab.Key(&pdb)
		}

		// Most of these clusters have a node that cannot be drained, so the roll is tried without each that stops it.
		for targets := slices.Clone(w.nodes); len(targets) > 1; {
			line := strings.Join(targets, " ") + flags
			planned := w.Drainguard(strings.Fields("roll --dry-run " + line)...)
			if planned.Code != 0 {
				for _, f := range planned.Report(t).Find("", "blocker") {
					tally.add("blockers: " + f.Rule)
				}
				stopping := firstBlockedBatch(t, planned)
				targets = slices.DeleteFunc(targets, func(name string) bool { return name == stopping })
				continue
			}
			w.Drainguard("snapshot", filepath.Join(t.ArtifactDir(), "before.json")).Want(t, 0)
			got := r.roll(line)
			if got.Code != 0 {
				t.Fatalf("roll %s was planned as passing: %s", line, got)
			}
			r.wantRolled(targets...)
			tally.add("rolled", fmt.Sprint("rolled, with a largest batch of ", slices.Max(rollReportOf(t, got).sizes())))
			tally.add(slices.Repeat([]string{"nodes rolled"}, len(targets))...)
			return
		}
		tally.add("blocked for any two nodes")
	})
}

func firstBlockedBatch(t *testing.T, planned lab.Result) string {
	t.Helper()
	var report struct {
		Batches []struct {
			Nodes   []string
			Verdict string
		}
	}
	if err := json.Unmarshal([]byte(planned.Stdout), &report); err != nil {
		t.Fatal(err)
	}
	for _, batch := range report.Batches {
		if batch.Verdict == "blocked" || batch.Verdict == "unknown" {
			return batch.Nodes[0]
		}
	}
	t.Fatalf("the roll does not pass, and all its batches do: %s", planned)
	return ""
}
