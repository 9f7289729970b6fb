package evict

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// maxReturns is how often one pod's successors may land on the targets again.
const maxReturns = 3

// everyNode stands for a node's name where the pods of all are meant.
const everyNode = ""

// pod is a pod on a target. It is known by its UID, so a successor of the same name is another.
type pod struct {
	order.Item
	wait     status.Wait
	inFlight bool
	accepted bool
	gone     bool
	// keptAsItReturns is set when a whole teardown, or --allow, has stopped evicting its owner's pods.
	keptAsItReturns bool

	evictedAt, goneAt time.Time
	// terminatingSince is when it was first known to be terminating.
	terminatingSince time.Time
	// needsPlanSince is when nothing but a fresh plan was left to wait for.
	needsPlanSince time.Time
	// outUntil is how long it counts as out of its ReplicaSet before the watch shows that. handovers counts the successes.
	outUntil  time.Time
	handovers int
	// wasPutBack is set once its return to its ReplicaSet has been sent.
	wasPutBack bool
	// fallbackChecked is set once a plan has shown that it may be evicted, although its successor is not available.
	fallbackChecked bool
	// lastReadySince is since when it has been kept as its workload's last Ready pod.
	lastReadySince *moment

	// refusal is the last answer to its eviction that was not a success.
	refusal   answer
	failures  int
	notBefore time.Time
	// forbiddenSince is since when the server has given an answer that waiting does not change.
	forbiddenSince time.Time

	// pdbs select it, as of pdbsEpoch.
	pdbs      []*pdb
	pdbsEpoch int
}

func (p *pod) terminating() bool { return !p.terminatingSince.IsZero() }

func (r *run) indexPlan() {
	for _, item := range r.Plan.Items {
		r.planned[item.Pod.UID] = item
		if item.Pod.Owner != nil {
			r.returnsLeft[item.Pod.Owner.Ref] += maxReturns
		}
	}
}

// watchPodsOn follows the pods of one node that has joined, or with everyNode those of the first targets.
func (r *run) watchPodsOn(nodeName string) {
	covers := func(n *node) bool { return n != nil && (n.name == nodeName || (nodeName == everyNode && !n.joined)) }
	follow(r, snapshot.KindPod, func(update kube.Update[*snapshot.Pod]) {
		switch {
		case update.Listed:
			r.replacePods(covers, update.All)
		case update.Changed != nil && covers(r.nodes[update.Changed.Node]):
			r.updatePod(update.Changed)
		case update.Deleted != nil:
			r.removePod(update.Deleted.UID)
		}
	})
}

func (r *run) replacePods(covers func(*node) bool, all []*snapshot.Pod) {
	present := map[types.UID]bool{}
	for _, current := range all {
		if covers(r.nodes[current.Node]) {
			present[current.UID] = true
			r.updatePod(current)
		}
	}
	for uid, p := range r.pods {
		if !present[uid] && covers(r.nodes[p.Pod.Node]) {
			r.removePod(uid)
		}
	}
	for _, n := range r.nodes {
		n.listed = n.listed || covers(n)
	}
}

func (r *run) removePod(uid types.UID) {
	p := r.pods[uid]
	if p == nil {
		return
	}
	r.Holder.EndHandover(p.Pod.Ref())
	p.gone = true
	p.goneAt = r.now
	r.lastProgress = r.now
	if r.nodes[p.Pod.Node].noKubelet && p.MustLeave() && !p.Pod.Finished() {
		r.vanished = append(r.vanished, p)
	}
	delete(r.pods, uid)
}

func (r *run) updatePod(object *snapshot.Pod) {
	n := r.nodes[object.Node]
	unplanned := r.planned[object.UID] == nil
	item := r.itemFor(new(*object))
	p := r.pods[object.UID]
	switch {
	case p == nil:
		p = r.addPod(n, item)
		if unplanned && n.listed {
			r.noteLanding(p)
		}
	case p.keptAsItReturns:
		return
	default:
		p.Item = *item
		p.pdbsEpoch = 0
	}
	if object.Handover != nil {
		p.outUntil = time.Time{}
	}
	if object.DeletionTimestamp != nil && !p.terminating() {
		p.terminatingSince = r.now
	}
}

func (r *run) addPod(n *node, item *order.Item) *pod {
	p := &pod{Item: *item}
	r.pods[item.Pod.UID] = p
	r.queue = append(r.queue, p)
	r.unsorted = true
	if item.MustLeave() {
		n.total++
	}
	return p
}

// itemFor applies the filters to a pod as it is now.
func (r *run) itemFor(current *snapshot.Pod) *order.Item {
	planned := r.planned[current.UID]
	// An exception may name the workload, so that comes first.
	if planned == nil {
		current.Workload = r.Plan.Snap.WorkloadOf(current)
	} else {
		current.Workload = planned.Pod.Workload
	}
	item := r.Plan.Sorter.Item(current, r.now)
	if planned == nil {
		r.planned[current.UID] = item
	} else {
		// These were settled with the whole cluster in view.
		item.Tier = planned.Tier
		item.ImplicitBudgets = planned.ImplicitBudgets
		item.After = planned.After
	}
	newlyReady := current.Healthy() && (planned == nil || !planned.Pod.Healthy())
	if newlyReady && item.ImplicitBudgets == nil {
		r.Plan.Sorter.SetImplicitBudgets(item)
		r.watchLateImplicitBudgets(item)
		r.planned[current.UID] = item
	}
	return item
}

// noteLanding counts a pod that was scheduled to a target in spite of the cordon.
func (r *run) noteLanding(p *pod) {
	landed := p.Pod
	if !p.MustLeave() || !landed.Active() || landed.Owner == nil {
		return
	}
	owner := landed.Owner.Ref
	if _, known := r.returnsLeft[owner]; !known {
		r.returnsLeft[owner] = maxReturns
	}
	r.returnsLeft[owner]--
	switch {
	case r.returnsLeft[owner] > 0:
		r.Log.Warn().Func(logFields(landed, nil)).Msgf("pod %s has landed on target %s", landed.Ref().Path(), landed.Node)
	case r.Plan.Mode.ClusterStays() && !r.Plan.Allow.Cover(rules.Returns, landed.Workload):
		const format = "pod-returns: pod %s is on %s again, as the pods of %s keep coming back through the cordon; " +
			"narrow its tolerations, scale it down, or leave it there with %s"
		r.block(format, landed.Ref().Path(), landed.Node, landed.Workload, allowing(rules.Returns))
	default:
		p.keptAsItReturns = true
		p.Handling = order.Keep
		p.Why = "it tolerates the cordon, and comes back when evicted"
	}
}

// unconfirmed reports whether the wait for a pod that no kubelet will stop is over.
func (r *run) unconfirmed(p *pod) bool {
	if !p.MustLeave() || !p.terminating() || !r.nodes[p.Pod.Node].noKubelet {
		return false
	}
	return r.now.Sub(p.terminatingSince) >= r.UnreachableWait
}

// awaits reports whether the drain still waits for a pod to go.
func (r *run) awaits(p *pod) bool {
	if p.gone || !p.MustLeave() || r.unconfirmed(p) {
		return false
	}
	r.skipIfLongTerminating(p)
	return p.MustLeave()
}

// skipIfLongTerminating applies --skip-wait-for-delete-timeout as time passes, with no event to prompt it.
func (r *run) skipIfLongTerminating(p *pod) {
	if r.Plan.SkipDeletedAfter <= 0 || p.Pod.DeletionTimestamp == nil {
		return
	}
	if item := r.Plan.Sorter.Item(p.Pod, r.now); !item.MustLeave() {
		p.Handling = item.Handling
		p.Why = item.Why
	}
}

func (r *run) sortedQueue() []*pod {
	r.queue = slices.DeleteFunc(r.queue, func(p *pod) bool { return p.gone })
	if r.unsorted {
		slices.SortFunc(r.queue, func(a, b *pod) int { return order.Compare(&a.Item, &b.Item) })
		r.unsorted = false
	}
	return r.queue
}
