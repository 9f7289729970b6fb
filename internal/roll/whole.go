package roll

import (
	"context"
	"slices"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// awaitWhole waits until each disturbed workload has the Ready pods that it had, or all that it still wants.
func (r *Roll) awaitWhole(ctx context.Context) error {
	began := r.Clock.Now()
	err := r.await(ctx, func(now *snapshot.Snapshot) status.Wait {
		for _, d := range r.State.Disturbed {
			pods := now.PodsOf(d.Ref)
			ready := len(model.Healthy(pods))
			wanted, isKnown := wantedOf(now, d)
			isStarting := func(pod *snapshot.Pod) bool { return pod.Node != "" && pod.Starting(now.TakenAt) }
			isUnready := func(pod *snapshot.Pod) bool { return pod.Active() && !pod.Ready }
			mayStayShort := r.Allow.Cover(finding.Degraded, d.Ref) || r.Allow.Cover(finding.Outage, d.Ref)
			// An operator may not mean to replace a pod at all.
			mayStayShort = mayStayShort || (!isKnown && !slices.ContainsFunc(pods, isUnready))
			hasHadItsTime := r.Clock.Since(began) >= r.StallTimeout && !slices.ContainsFunc(pods, isStarting)
			if ready < wanted && (!mayStayShort || !hasHadItsTime) {
				return status.Waiting(status.ReplacementsReady, "waits for %s, which has %d of %d Ready", d.Ref, ready, wanted)
			}
		}
		return r.waitForNodesDone(now)
	})
	if err == nil {
		r.State.Disturbed = nil
	}
	return err
}

// waitForNodesDone keeps a command that breaks a node only after a while from going on to the others.
func (r *Roll) waitForNodesDone(now *snapshot.Snapshot) status.Wait {
	for _, name := range slices.Concat(r.State.Done, r.State.Successors) {
		if node := now.Node(name); node != nil && snapshot.NotReady(node) {
			return status.Waiting(status.NodeBack, "waits for node %s, which was back and is no longer Ready", name)
		}
	}
	return status.Wait{}
}

// wantedOf allows for a workload that has been scaled down or deleted since. The size of a custom kind is known only from its ReplicaSets.
func wantedOf(now *snapshot.Snapshot, d record.Disturbed) (wanted int, isKnown bool) {
	if w := snapshot.Lookup[snapshot.Workload](now, d.Ref); w != nil {
		return min(d.Ready, w.Replicas), true
	}
	if d.Kind == snapshot.KindDeployment || d.Kind == snapshot.KindReplicaSet {
		return 0, true
	}
	for _, w := range now.Workloads {
		if w.Owner != nil && w.Owner.Ref == d.Ref {
			wanted += w.Replicas
			isKnown = true
		}
	}
	if !isKnown {
		return d.Ready, false
	}
	return min(d.Ready, wanted), true
}
