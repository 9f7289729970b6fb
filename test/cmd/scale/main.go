// Command scale plans the drain of a tenth of a very large cluster from a JSON
// file, and compares that with a plain typed decode and with an audit of the same file.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func main() {
	nodes := flag.Int("nodes", 5000, "the size of the large cluster; the small one is a tenth of it; 0 for only the table of searches")
	runs := flag.Int("runs", 3, "how many runs each median is of")
	keep := flag.String("write", "", "only write the large cluster to this file, for profiling")
	wide := flag.Bool("wide", false, "with -write, spread each Deployment over every node")
	decode := flag.String("decode", "", "only decode this file; the benchmark runs itself this way")
	flag.Parse()
	var err error
	switch {
	case *decode != "":
		err = plainDecode(*decode)
	case *keep != "":
		err = cluster{nodes: *nodes, wide: *wide, yaml: filepath.Ext(*keep) == ".yaml"}.write(*keep)
	default:
		err = compare(*nodes, *runs)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

// plainDecode is the least that a typed reader can do: one pass, with every item taken for a pod.
func plainDecode(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, &corev1.PodList{})
}

type sample struct {
	seconds, cpu float64
	peakMiB      int64
}

func compare(nodes, runs int) error {
	dir, err := os.MkdirTemp("", "drainguard-scale-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, file := filepath.Join(dir, "drainguard"), filepath.Join(dir, "cluster.json")
	if out, err := exec.Command("go", "build", "-C", "..", "-o", binary, "./cmd/drainguard").CombinedOutput(); err != nil {
		return fmt.Errorf("build drainguard (run this from the test folder): %w\n%s", err, out)
	}
	if err := compareSlowPaths(binary, file, runs); err != nil || nodes == 0 {
		return err
	}
	if err := compareChange(binary, file, nodes, runs); err != nil {
		return err
	}
	fmt.Println("\n| Namespaces | Nodes | File | Decode | Plan | Plan / decode | Peak | Against a tenth | Audit / plan | Peak |\n" +
		"|---|---|---|---|---|---|---|---|---|---|")
	for _, oneNamespace := range []bool{false, true} {
		var small sample
		for _, size := range []int{nodes / 10, nodes} {
			if err := (cluster{nodes: size, oneNamespace: oneNamespace}).write(file); err != nil {
				return err
			}
			decoded, planned, audited, err := measure(binary, file, size, runs)
			if err != nil {
				return err
			}
			info, err := os.Stat(file)
			if err != nil {
				return err
			}
			growth := ""
			if size == nodes {
				growth = fmt.Sprintf("%.1fx", planned.seconds/small.seconds)
			}
			small = planned
			fmt.Printf("| %s | %d | %d MiB | %.2f s | %.2f s | %.2f | %d MiB | %s | %.2f | %d MiB |\n",
				map[bool]string{false: "many", true: "one"}[oneNamespace],
				size, info.Size()>>20, decoded.seconds, planned.seconds, planned.seconds/decoded.seconds, planned.peakMiB, growth,
				audited.seconds/planned.seconds, audited.peakMiB)
		}
	}
	return nil
}

func measure(binary, file string, nodes, runs int) (decoded, planned, audited sample, err error) {
	self, err := os.Executable()
	if err != nil {
		return decoded, planned, audited, err
	}
	var decodes, plans, audits []sample
	for range runs {
		decode, _, decodeErr := timed(self, "-decode", file)
		plan, out, planErr := timed(binary, "plan", "--from", file, "--pool", targetPool, "-o", "json")
		audit, report, auditErr := timed(binary, "audit", "--from", file, "-o", "json")
		if err := errors.Join(decodeErr, planErr, auditErr, checkPlan(out, nodes), checkAudit(report, nodes)); err != nil {
			return decoded, planned, audited, err
		}
		decodes, plans, audits = append(decodes, decode), append(plans, plan), append(audits, audit)
	}
	return summarise(decodes), summarise(plans), summarise(audits), nil
}

// checkPlan keeps a plan that did no work from passing as a fast one.
func checkPlan(out []byte, nodes int) error {
	var report struct {
		Verdict string
		Nodes   []string
		Pods    []struct{}
	}
	if err := json.Unmarshal(out, &report); err != nil {
		return err
	}
	if want := nodes / 10 * podsPerNode; report.Verdict != "drainable" || len(report.Nodes) != nodes/10 || len(report.Pods) != want {
		return fmt.Errorf("the plan is %s with %d nodes and %d pods; want drainable with %d and %d",
			report.Verdict, len(report.Nodes), len(report.Pods), nodes/10, want)
	}
	return nil
}

func checkAudit(out []byte, nodes int) error {
	var report struct{ NodeReadiness []struct{} }
	if err := json.Unmarshal(out, &report); err != nil {
		return err
	}
	if len(report.NodeReadiness) != nodes {
		return fmt.Errorf("the audit covers %d of %d nodes", len(report.NodeReadiness), nodes)
	}
	return nil
}

func timed(program string, args ...string) (sample, []byte, error) {
	var out bytes.Buffer
	command := exec.Command(program, args...)
	command.Stdout, command.Stderr = &out, os.Stderr
	start := time.Now()
	// Exit 1 is a verdict, which the caller checks.
	if err := command.Run(); err != nil && command.ProcessState.ExitCode() != 1 {
		return sample{}, nil, fmt.Errorf("%s: %w", filepath.Base(program), err)
	}
	result := sample{seconds: time.Since(start).Seconds()}
	result.cpu = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	if usage, ok := command.ProcessState.SysUsage().(*syscall.Rusage); ok {
		// Linux counts in KiB, macOS in bytes.
		if result.peakMiB = usage.Maxrss >> 10; runtime.GOOS == "darwin" {
			result.peakMiB >>= 10
		}
	}
	return result, out.Bytes(), nil
}

// summarise takes the median times and the highest peak.
func summarise(samples []sample) (all sample) {
	var seconds, cpu []float64
	for _, s := range samples {
		seconds = append(seconds, s.seconds)
		cpu = append(cpu, s.cpu)
		all.peakMiB = max(all.peakMiB, s.peakMiB)
	}
	slices.Sort(seconds)
	slices.Sort(cpu)
	all.seconds = seconds[len(seconds)/2]
	all.cpu = cpu[len(cpu)/2]
	return all
}
