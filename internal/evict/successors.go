package evict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// successors is what is known of the pods that a handover waits for.
type successors struct {
	// since is when the last handover began, and hopefulAt when a successor was last on its way.
	since, hopefulAt time.Time
	// trouble says why none is available. failing is set if one has a node and does not work,
	// since the replacement of an evicted pod would then do the same.
	trouble string
	failing bool
	// createFailure is the last word of its ReplicaSet.
	createFailure string
}

// countHandovers begins a pass. It returns the PDBs that count an extra pod, on whose strength no other pod may go.
func (r *run) countHandovers(tier order.Tier) (inflated map[*pdb]bool) {
	inflated = map[*pdb]bool{}
	for _, h := range r.handovers {
		h.out = 0
		h.ready = 0
		h.available = 0
		for uid, member := range h.members {
			p := r.pods[uid]
			// A pod that another run has handed over is about to go.
			counts := r.belongsTo(h, member) && !r.leaving[uid] && (member.Handover == nil || p != nil)
			if counts && member.Serving() {
				h.ready++
			}
			if counts && h.isAvailable(member, r.now) {
				h.available++
			}
			// One that an earlier run took out must not hold up the pods whose turn comes before its own.
			if p != nil && p.isOut(r.now) && r.awaits(p) && r.nodes[p.Pod.Node].active && p.Tier <= tier {
				r.countOut(h, p, inflated)
			}
		}
		h.rolloutIsSettling = h.out > 0 && r.rolloutIsSettling(h)
		h.isScalingDown = r.isScalingDown(h)
		h.trouble = ""
		if h.out == 0 || h.available > h.wanted() || r.successorIsComing(h) {
			h.hopefulAt = r.now
		}
	}
	return inflated
}

func (r *run) countOut(h *handover, p *pod, inflated map[*pdb]bool) {
	if p.terminating() {
		// A quota counts a pod until it has stopped, and a ReplicaSet that it refuses backs off for long.
		if len(r.Plan.Snap.Quotas[p.Pod.Namespace]) > 0 {
			h.out++
		}
		return
	}
	h.out++
	for _, b := range r.pdbs.over(p) {
		inflated[b] = true
	}
	if h.since.IsZero() {
		// An earlier run took it out.
		h.since = r.now
		h.floor = r.Plan.Table.Of(h.Subject).Ready
	}
}

// countAsLeaving corrects the counts for the rest of a pass.
func (h *handover) countAsLeaving(pod *snapshot.Pod, now time.Time) {
	if pod != nil && pod.Serving() {
		h.ready--
	}
	if h.isAvailable(pod, now) {
		h.available--
	}
}

// belongsTo tells a Deployment's pods from others that its selector matches.
func (r *run) belongsTo(h *handover, pod *snapshot.Pod) bool { return r.workloadOf(pod) == h.Subject }

// isAvailable goes by our own clock for a pod that turned Ready during the drain, as a node's may differ.
func (h *handover) isAvailable(pod *snapshot.Pod, now time.Time) bool {
	minReady := h.deployment.MinReady
	switch {
	case pod == nil:
		return false
	case !pod.Serving():
		delete(h.readySince, pod.UID)
		return false
	case minReady == 0:
		return true
	case h.since.IsZero():
		h.readySince[pod.UID] = pod.Created.Add(pod.Startup)
	}
	if _, seen := h.readySince[pod.UID]; !seen {
		h.readySince[pod.UID] = now
	}
	return now.Sub(h.readySince[pod.UID]) >= minReady
}

// successorIsComing reports whether waiting may help. It also notes the trouble, if there is any.
func (r *run) successorIsComing(h *handover) (coming bool) {
	var lacking []*snapshot.Pod
	for _, member := range h.members {
		if r.belongsTo(h, member) && member.Active() && member.Handover == nil && !h.isAvailable(member, r.now) {
			lacking = append(lacking, member)
		}
	}
	slices.SortFunc(lacking, func(a, b *snapshot.Pod) int { return strings.Compare(a.Name, b.Name) })
	// A pod that is still stopping may have the quota or the place that a successor needs.
	coming = r.memberIsStopping(h.implicitBudget)
	h.failing = false
	// A busy control plane needs a moment to make a successor and to try it, however short the stall timeout is.
	isEarly := r.now.Sub(h.since) < settleTime
	coming = coming || (isEarly && len(lacking) == 0 && h.createFailure == "")
	if r.now.Sub(h.since) > time.Second {
		h.trouble = strings.TrimSuffix("its ReplicaSet has made no successor: "+h.createFailure, ": ")
	}
	for _, pod := range lacking {
		switch {
		case pod.Ready || pod.Nominated || (pod.Node != "" && pod.Starting(r.now) && !pod.Crashed):
			h.trouble = ""
			return true
		case pod.Node != "":
			h.trouble = fmt.Sprintf("its pod %s on %s fails (%s)", pod.Name, pod.Node, cmp.Or(pod.WaitingReason, "not Ready"))
			h.failing = true
		case !h.failing:
			h.trouble = "no node has been found for its pod " + pod.Name
		}
		mayGetNode := (isEarly && !pod.Unschedulable) || (r.MayScaleUp && r.now.Sub(h.since) < scaleUpTime)
		coming = coming || (pod.Node == "" && mayGetNode)
	}
	return coming
}
