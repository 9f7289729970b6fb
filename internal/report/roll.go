package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/status"
)

func (d *Document) roll() *status.Roll {
	if d.Run == nil {
		return nil
	}
	return d.Run.Roll
}

func countBatches(count int) string {
	if count == 1 {
		return "1 batch"
	}
	return strconv.Itoa(count) + " batches"
}

// batchTable lists the batches of a roll that passes. Of one that does not, it names the first that is in the way.
func batchTable(p page, d *Document, l limits) {
	if roll := d.roll(); roll != nil && roll.Resumed != nil {
		p.line(0, "Resumes", fmt.Sprintf("a roll that has done %d of %s", len(roll.Done), plaintext.Plural(roll.Total(), "node")))
	}
	if i := slices.IndexFunc(d.Batches, func(batch plan.Batch) bool { return !batch.Verdict.Passes() }); i >= 0 {
		p.line(0, "Stops at", fmt.Sprintf("batch %d of %d (%s)", i+1, len(d.Batches), plaintext.List(d.Batches[i].Nodes)))
		return
	}
	if len(d.Batches) == 0 {
		return
	}
	rows := [][]string{{"BATCH", "ZONE", "PODS", "DRAIN", "NODES"}}
	limit := capOn(p, min(max(l.rows, 6), 20))
	namesShown := capOn(p, 6)
	for i, batch := range first(limit, d.Batches) {
		drain := batch.Estimate.Likely.Round(time.Second).String()
		nodes := strings.Join(first(namesShown, batch.Nodes), ", ")
		if more := len(batch.Nodes) - namesShown; more > 0 {
			nodes += fmt.Sprintf(" and %d more", more)
		}
		rows = append(rows, []string{strconv.Itoa(i + 1), cmp.Or(batch.Zone, "-"), strconv.Itoa(batch.Pods), drain, nodes})
	}
	p.table(rows)
	if more := len(d.Batches) - limit; more > 0 {
		p.line(1, "", fmt.Sprintf("And %d more; -o json lists them all.", more))
	}
}

// balancerTime explains why the roll takes longer than the drains in its table.
func balancerTime(p page, batches []plan.Batch) {
	var total time.Duration
	for _, batch := range batches {
		total += batch.BalancerWait
	}
	if total > 0 {
		p.line(1, "", fmt.Sprintf("Of that, %s is the wait for the load balancers.", total))
	}
}

func rollHeadline(d *Document, roll *status.Roll) string {
	took := d.Run.Took.Round(100 * time.Millisecond)
	pods := plaintext.Plural(d.Run.Evicted, "pod")
	nodes := plaintext.Plural(roll.Total(), "node")
	rolled := plaintext.Plural(roll.Total()-len(roll.Gone), "node")
	switch {
	case d.Run.Phase == status.DryRun:
		return "nothing was changed, and no command was run."
	case d.Run.Phase != status.Done:
		return fmt.Sprintf("the roll has stopped, with %d of %s done. It moved %s in %s.", len(roll.Done), nodes, pods, took)
	case roll.Resumed != nil:
		const format = "rolled %s, of which an earlier attempt had done %d. This one moved %s in %s."
		return fmt.Sprintf(format, rolled, *roll.Resumed, pods, took)
	}
	return fmt.Sprintf("rolled %s in %s, and moved %s in %s.", rolled, countBatches(len(roll.Batches)), pods, took)
}

// stillOut says why each node of a roll that has stopped stays cordoned.
func stillOut(d *Document) []string {
	if d.roll() == nil {
		return nil
	}
	return mapped(d.roll().Out, func(node status.Node) string {
		return "node " + node.Name + ": " + cmp.Or(node.Wait.Message, "it is not done")
	})
}

// howToGoOn ends the summary of a roll that can be resumed.
func howToGoOn(p page, d *Document) {
	if d.roll().Abandoned {
		p.heading("Its progress has been deleted, so it cannot be resumed. To reopen its nodes:")
	} else {
		p.heading("To resume it, run the same command again, from any machine. To abandon it:")
	}
	p.command(1, d.Restore)
}

// rollLine is a running roll in one line.
func rollLine(roll *status.Roll) string {
	nodes := plaintext.Plural(roll.Total(), "node")
	line := fmt.Sprintf("%d of %s done, %d out, %d to come", len(roll.Done), nodes, len(roll.Out), len(roll.ToCome))
	left := roll.Left.Round(time.Second)
	switch {
	case left == 0:
		return line
	case len(roll.Batches) == 0:
		return fmt.Sprintf("%s, at least %s left", line, left)
	}
	return fmt.Sprintf("%s, about %s left", line, left)
}

// rollWaits lists what a roll waits for while it drains nothing.
func rollWaits(roll *status.Roll) (lines []string) {
	if roll.Wait.Message != "" {
		lines = append(lines, "the roll "+roll.Wait.Message)
	}
	for _, node := range roll.Out {
		lines = append(lines, "node "+node.Name+": "+cmp.Or(node.Wait.Message, "is cordoned"))
	}
	return lines
}

type jsonBatch struct {
	Nodes    []string     `json:"nodes"`
	Zone     string       `json:"zone"`
	Pods     int          `json:"pods"`
	Verdict  plan.Verdict `json:"verdict"`
	Estimate jsonEstimate `json:"estimate"`
}

func jsonBatchOf(batch plan.Batch) jsonBatch {
	estimate := jsonEstimateOf(batch.Estimate)
	return jsonBatch{Nodes: batch.Nodes, Zone: batch.Zone, Pods: batch.Pods, Verdict: batch.Verdict, Estimate: estimate}
}

type jsonRoll struct {
	Resumed bool                `json:"resumed"`
	Done    []string            `json:"done"`
	Out     []jsonOutNode       `json:"out"`
	ToCome  []string            `json:"toCome"`
	Batches []jsonFinishedBatch `json:"batches"`
}

type jsonOutNode struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

type jsonFinishedBatch struct {
	Nodes   []string `json:"nodes"`
	Seconds float64  `json:"seconds"`
}

func jsonRollOf(roll *status.Roll) *jsonRoll {
	if roll == nil {
		return nil
	}
	return &jsonRoll{
		Resumed: roll.Resumed != nil,
		Done:    list(roll.Done),
		Out:     mapped(roll.Out, func(node status.Node) jsonOutNode { return jsonOutNode{Name: node.Name, Reason: node.Wait.Message} }),
		ToCome:  list(roll.ToCome),
		Batches: mapped(roll.Batches, func(batch status.Batch) jsonFinishedBatch {
			return jsonFinishedBatch{Nodes: batch.Nodes, Seconds: batch.Took.Round(time.Millisecond).Seconds()}
		}),
	}
}
