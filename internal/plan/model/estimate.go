package model

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Estimate is how long a drain should take.
type Estimate struct {
	// Likely assumes that pods stop at once, and Longest that each uses its whole grace period.
	Likely, Longest time.Duration
	// SetBy is the slowest workload, and Waves the number of rounds in which its pods are evicted.
	SetBy snapshot.Ref
	Waves int
}

// EstimateTime adds up the slowest workload of each tier, as tiers go in turn.
func (d *Drain) EstimateTime() Estimate {
	byTier := d.EstimateTiers()
	var total, slowest Estimate
	for tier := range order.Network + 1 {
		e := byTier[tier]
		total.Likely += e.Likely
		total.Longest += e.Longest
		if e.Likely > slowest.Likely {
			slowest = e
		}
	}
	// Each batch of nodes waits for its own pods to stop.
	stopping := time.Duration(d.Batches()) * (total.Longest - total.Likely)
	total.Likely += d.Pauses()
	total.Longest = total.Likely + stopping
	total.SetBy = slowest.SetBy
	total.Waves = slowest.Waves
	return total
}

// Batches is in how many turns MaxParallelNodes takes the targets. A node with nothing to evict needs none.
func (d *Drain) Batches() int {
	if d.MaxParallelNodes == 0 || !d.Mode.DrainguardEvicts() {
		return 1
	}
	occupied := map[string]bool{}
	for _, item := range d.Items {
		if item.MustLeave() {
			occupied[item.Pod.Node] = true
		}
	}
	return 1 + max(0, len(occupied)-1)/d.MaxParallelNodes
}

// Pauses is the time that Soak adds. There is no pause after the last batch.
func (d *Drain) Pauses() time.Duration { return time.Duration(d.Batches()-1) * d.Soak }

// LeavesBalancers reports whether the emptied targets have load balancers to leave. They stay in if no other node would take the traffic.
func (d *Drain) LeavesBalancers() bool {
	leaves := func(node *corev1.Node) bool { return d.IsTarget[node.Name] && snapshot.MayLeaveBalancers(node) }
	reopened := d.Snap.ReopenedOutOfBalancers()
	takesTraffic := func(node *corev1.Node) bool {
		isIn := !snapshot.IsOutOfBalancers(node) || slices.Contains(reopened, node.Name)
		return isIn && !snapshot.NotReady(node) && !d.IsTarget[node.Name]
	}
	return d.Snap.HasLoadBalancer() && slices.ContainsFunc(d.Snap.Nodes, leaves) && slices.ContainsFunc(d.Snap.Nodes, takesTraffic)
}

// EstimateTiers finds each tier's slowest workload. The tier's Longest may come from another of its workloads.
func (d *Drain) EstimateTiers() map[order.Tier]Estimate {
	byTier := map[order.Tier]Estimate{}
	seen := map[snapshot.Ref]bool{}
	for _, item := range d.Items {
		pod := item.Pod
		// Nothing tells how long an awaited pod has yet to run.
		evicted := item.MustLeave() && item.Handling != order.Await
		if !evicted || !pod.Active() || seen[pod.Workload] || !d.Mode.MovesPods() {
			continue
		}
		seen[pod.Workload] = true
		e := d.EstimateWorkload(pod)
		slowest := byTier[item.Tier]
		longest := max(slowest.Longest, e.Longest)
		if e.Likely > slowest.Likely {
			slowest = e
		}
		slowest.Longest = longest
		byTier[item.Tier] = slowest
	}
	return byTier
}

// EstimateWorkload is how long a pod's workload takes to move.
func (d *Drain) EstimateWorkload(pod *snapshot.Pod) Estimate {
	waves := max(1, d.Result.Waves[pod.Workload])
	gracePeriods := 1
	if pod.Owner.Is(snapshot.KindStatefulSet) {
		// A StatefulSet's replacement cannot start until the old pod has stopped.
		gracePeriods = waves
	}
	likely := time.Duration(waves-1)*d.startup(pod.Workload) + time.Second
	if d.Handovers[pod.Workload] > 0 {
		// Even the first pod waits for its replacement.
		likely += d.startup(pod.Workload)
		likely += time.Duration(waves) * snapshot.Lookup[snapshot.Workload](d.Snap, pod.Workload).MinReady
	}
	return Estimate{
		Likely:  likely,
		Longest: likely + time.Duration(gracePeriods)*d.GraceOf(pod),
		SetBy:   pod.Workload,
		Waves:   waves,
	}
}

// startup is the median time that a workload's pods took to turn Ready.
func (d *Drain) startup(workload snapshot.Ref) time.Duration {
	const (
		typical = 30 * time.Second
		// A longer time comes from a pod that turned Ready again long after it started.
		maxPlausible = 15 * time.Minute
	)
	var times []time.Duration
	for _, pod := range Healthy(d.Snap.PodsOf(workload)) {
		if pod.Startup < maxPlausible && !pod.Created.IsZero() {
			times = append(times, cmp.Or(pod.Startup, time.Second))
		}
	}
	if len(times) == 0 {
		return typical
	}
	slices.Sort(times)
	return times[len(times)/2]
}
