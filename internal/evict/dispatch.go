package evict

import (
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/status"
)

const maxInFlight = 32

var (
	notWaiting = status.Wait{}
	queued     = status.Waiting(status.Queued, "queued")
	evicting   = status.Waiting(status.Evicting, "being evicted")
	// waitsForPDB gets its figures only when it is shown, as most passes show nothing.
	waitsForPDB       = status.Waiting(status.PDB, "waits for its PDB")
	waitsForNode      = status.Waiting(status.NodeTurn, "its node waits its turn")
	waitsForSurge     = status.Waiting(status.Surge, "waits while its PDB counts the extra pod of a handover")
	waitsForSuccessor = status.Waiting(status.Surge, "stays until its successor is available")
	waitsForScaleDown = status.Waiting(status.Surge, "waits while its ReplicaSet scales down")
	waitsForDetach    = status.Waiting(status.VolumeDetach, "stays until the volumes have detached")
)

// dispatch sends every eviction that may go now, and notes why the others wait.
func (r *run) dispatch() {
	if !r.allListed() {
		// The order of evictions needs the whole picture.
		return
	}
	queue := r.sortedQueue()
	tier := r.currentTier(queue)
	detaching := tier == order.Storage && r.detaching()
	inflated := r.countHandovers(tier)
	for _, p := range queue {
		if !r.awaits(p) || p.inFlight || r.failure != nil {
			continue
		}
		p.wait = r.waitForTurn(p, tier, detaching)
		if p.wait.Reason == status.NotWaiting {
			p.wait = r.waitForHandover(p)
		}
		if p.wait.Reason != status.NotWaiting {
			continue
		}
		over := r.pdbsOver(p)
		if inflated[only(over)] && p.Pod.Ready && p.Pod.Handover == nil {
			p.wait = waitsForSurge
			continue
		}
		p.wait = r.waitForBudgets(p, over)
		if p.wait.Reason == status.NotWaiting {
			r.send(p, only(over))
		}
	}
	r.sendProbe()
}

func (r *run) allListed() bool {
	for _, n := range r.nodes {
		if !n.listed {
			return false
		}
	}
	return r.pdbs.listed
}

// currentTier is the earliest tier that still has a pod on a node whose turn it is.
func (r *run) currentTier(queue []*pod) order.Tier {
	for _, p := range queue {
		if r.awaits(p) && r.nodes[p.Pod.Node].active {
			return p.Tier
		}
	}
	return order.Network
}

// detaching reports whether storage helpers still have volumes to detach.
func (r *run) detaching() bool {
	if r.volumes.watching && !r.volumes.listed {
		return true
	}
	for name := range r.stillAttached() {
		if n := r.nodes[name]; n.active && !n.noKubelet {
			return true
		}
	}
	return false
}

// waitForTurn covers what keeps a pod waiting before its budgets are looked at.
func (r *run) waitForTurn(p *pod, tier order.Tier, detaching bool) status.Wait {
	n := r.nodes[p.Pod.Node]
	switch {
	case p.terminating() && !r.shortensGrace(p):
		return waitForTermination(p, n)
	case p.Handling == order.Await:
		return status.Waiting(status.RunsToCompletion, "waits for it to finish: %s", p.Why)
	case p.Handling == order.Refuse:
		return status.Waiting(status.NeedsFlag, "may not be evicted: it %s", p.Why)
	case !n.active || n.schedulable():
		return waitsForNode
	case p.Tier > tier:
		return status.Wait{Reason: status.EarlierTier, Message: "goes after the " + tier.Describe(p.Tier)}
	case detaching:
		return waitsForDetach
	case r.health.Reason != status.NotWaiting:
		return r.health
	case r.now.Before(r.throttledUntil):
		return status.Wait{Reason: status.Throttled, Message: throttledMessage}
	}
	return notWaiting
}

// shortensGrace reports whether --grace-period is less than what a pod that was
// already terminating has left. Another eviction then cuts its time short.
func (r *run) shortensGrace(p *pod) bool {
	grace, deadline := r.Plan.Grace, p.Pod.DeletionTimestamp
	return grace != nil && !p.accepted && deadline != nil && deadline.After(r.now.Add(*grace))
}

func waitForTermination(p *pod, n *node) status.Wait {
	switch {
	case n.noKubelet:
		return status.Waiting(status.NoKubelet, "evicted, but no kubelet confirms that it stopped")
	case len(p.Pod.Finalizers) > 0:
		return status.Waiting(status.Terminating, "terminating, with finalizer %s", strings.Join(p.Pod.Finalizers, ", "))
	}
	return status.Wait{Reason: status.Terminating, Message: "terminating"}
}

// pdbsOver lists the PDBs that the server will consult for a pod.
func (r *run) pdbsOver(p *pod) []*pdb {
	if r.Plan.DisableEviction || budget.Exempt(p.Pod) {
		return nil
	}
	return r.pdbs.over(p)
}

// only returns the PDB that an eviction draws on. Under several, the server refuses it outright.
func only(over []*pdb) *pdb {
	if len(over) != 1 {
		return nil
	}
	return over[0]
}

// waitForBudgets says why a pod whose turn it is should not be evicted yet.
func (r *run) waitForBudgets(p *pod, over []*pdb) status.Wait {
	if r.now.Before(p.notBefore) {
		return status.Wait{Reason: status.BackOff, Message: p.refusal.message}
	}
	if r.inFlight >= maxInFlight {
		return queued
	}
	if wait := r.waitForImplicitBudgets(p); wait.Reason != status.NotWaiting {
		// The replacement that it waits for may take its place on a node, so an earlier plan no longer clears it.
		p.needsPlanSince = time.Time{}
		p.lastReadySince = nil
		return wait
	}
	if wait := r.waitForSuccessor(p); wait.Reason != status.NotWaiting {
		return wait
	}
	if wait := r.waitForLockoutCheck(p); wait.Reason != status.NotWaiting {
		return wait
	}
	if b := only(over); b != nil {
		return r.waitForPDB(p, b)
	}
	return notWaiting
}
