package evict

import (
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/snapshot"
)

func (r *run) noteReplicaSets(update kube.Update[*snapshot.Workload]) {
	if update.Listed {
		for _, h := range r.handovers {
			clear(h.replicaSets)
		}
	}
	for _, set := range update.Current() {
		h := r.handoverOf(set)
		if h == nil {
			continue
		}
		h.replicaSets[set.Name] = set
		if set.Replicas > 0 {
			h.createFailure = set.CreateFailure
		} else if set.ReadyInStatus == 0 {
			delete(h.replicaSets, set.Name)
		}
	}
	if h := r.handoverOf(update.Deleted); h != nil {
		delete(h.replicaSets, update.Deleted.Name)
	}
}

func (r *run) handoverOf(set *snapshot.Workload) *handover {
	if set == nil || set.Owner == nil {
		return nil
	}
	return r.handovers[set.Owner.Ref]
}

// rolloutIsSettling reports whether a rollout may be about to stop a Ready pod, so that the spare pod is already spent.
// Either it has scaled a ReplicaSet down, or it may yet do so on a status that still counts a pod which was handed over.
func (r *run) rolloutIsSettling(h *handover) bool {
	ready := map[string]int{}
	for name := range h.replicaSets {
		ready[name] = 0
	}
	for _, member := range h.members {
		if member.Handover == nil && member.Serving() && r.belongsTo(h, member) {
			ready[member.Owner.Name]++
		}
	}
	if len(ready) < 2 {
		return false
	}
	for name, count := range ready {
		set := h.replicaSets[name]
		if set == nil || count > set.Replicas || count < set.ReadyInStatus {
			return true
		}
	}
	return false
}

// isScalingDown reports whether a Deployment's only ReplicaSet has pods to delete. It may have picked one that looks like the spare.
func (r *run) isScalingDown(h *handover) bool {
	owner, active := "", 0
	for _, member := range h.members {
		if member.Handover != nil || !member.Active() || !r.belongsTo(h, member) {
			continue
		}
		if active > 0 && member.Owner.Name != owner {
			return false
		}
		owner = member.Owner.Name
		active++
	}
	return active > h.deployment.Replicas
}
