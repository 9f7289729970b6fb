package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/status"
)

// Live renders a running drain or roll in at most so many lines.
func Live(progress status.Progress, rows int) []string {
	switch roll := progress.Roll; {
	case roll == nil:
		return liveDrain(progress, rows)
	case len(progress.Nodes) == 0:
		return first(rows, append([]string{rollLine(roll)}, rollWaits(roll)...))
	default:
		return append([]string{rollLine(roll)}, liveDrain(progress, rows-1)...)
	}
}

func liveDrain(progress status.Progress, rows int) []string {
	nodes := progress.Nodes
	lines := append([]string{totals(progress)}, outlook(progress)...)
	// With rows to spare, nodes that are done stay on the screen.
	showDone := len(nodes) < rows/2
	for _, n := range nodes {
		if n.Done && !showDone {
			continue
		}
		state := n.Wait.Message
		if n.Done {
			state = "empty"
		}
		lines = append(lines, fmt.Sprintf("[%s] %d/%d %s %s", bar(n), n.Total-n.Left, n.Total, n.Name, state))
		podsPerNode := max(1, rows/len(nodes)-1)
		for _, pod := range first(podsPerNode, n.Pods) {
			lines = append(lines, fmt.Sprintf("  %s: %s", pod.Name, pod.Wait.Message))
		}
	}
	return first(rows, lines)
}

func bar(n status.Node) string {
	const width = 16
	filled := width
	if n.Total > 0 {
		filled = width * max(0, n.Total-n.Left) / n.Total
	}
	return strings.Repeat("#", filled) + strings.Repeat("-", width-filled)
}

// ProgressLine is a running drain or roll in one line, with the first thing that it waits for.
func ProgressLine(progress status.Progress) string {
	switch roll := progress.Roll; {
	case roll == nil:
		return drainLine(progress)
	case len(progress.Nodes) == 0:
		return strings.Join(append([]string{rollLine(roll)}, first(1, rollWaits(roll))...), "; ")
	default:
		return rollLine(roll) + "; " + drainLine(progress)
	}
}

func drainLine(progress status.Progress) string {
	line := strings.Join(append([]string{totals(progress)}, outlook(progress)...), "; ")
	for _, n := range progress.Nodes {
		if len(n.Pods) > 0 {
			return line + "; " + describePod(n.Pods[0])
		}
		if n.Wait.Reason != status.NotWaiting {
			return line + "; node " + n.Name + " " + n.Wait.Message
		}
	}
	return line
}

func totals(progress status.Progress) string {
	var done, left int
	for _, n := range progress.Nodes {
		left += n.Left
		done += oneIf(n.Done)
	}
	timeLeft := "no time limit"
	if progress.TimeLeft != nil {
		timeLeft = progress.TimeLeft.Round(time.Second).String() + " left"
	}
	if progress.Roll != nil && progress.TimeLeft != nil {
		timeLeft = "the batch times out in " + progress.TimeLeft.Round(time.Second).String()
	}
	nodes := plaintext.Plural(len(progress.Nodes), "node")
	return fmt.Sprintf("%d of %s empty, %s to go, %s", done, nodes, plaintext.Plural(left, "pod"), timeLeft)
}

// outlook has the plan's estimate, and the workloads as the drain sees them now, in one line or none.
func outlook(progress status.Progress) []string {
	var parts []string
	if progress.Estimate > 0 {
		parts = append(parts, fmt.Sprintf("%s of about %s", progress.Elapsed.Round(time.Second), progress.Estimate.Round(time.Second)))
	}
	if progress.Down > 0 {
		parts = append(parts, plaintext.Plural(progress.Down, "workload")+" with no Ready pod")
	}
	if progress.Short > 0 {
		parts = append(parts, plaintext.Plural(progress.Short, "workload")+" short")
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{strings.Join(parts, ", ")}
}
