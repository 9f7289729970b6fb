package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/operator"
	"github.com/drainguard/drainguard/internal/plan/order"
	"github.com/drainguard/drainguard/internal/plan/place"
	"github.com/drainguard/drainguard/internal/plan/replace"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// SurgeCandidate is a workload whose Ready pods have to move, with how it could start their replacements first.
type SurgeCandidate struct {
	Workload snapshot.Ref
	// Extra is how many more pods it may run at a time, unless Refusal says why it may run none.
	Extra   int
	Refusal error
}

// SurgeCandidates judges the workloads that a plan moves. Whether there is room, only a plan with them shows.
func (p *Planner) SurgeCandidates(moving *Plan) []SurgeCandidate {
	activeSets := map[snapshot.Ref]int{}
	for _, w := range p.Snap.Workloads {
		if w.Kind == snapshot.KindReplicaSet && w.Owner != nil && w.Replicas > 0 {
			activeSets[w.Owner.Ref]++
		}
	}
	var candidates []SurgeCandidate
	for workload, pods := range moving.drain.moving.all() {
		if len(healthy(pods)) == 0 || order.IsBatch(pods[0]) || !replace.Expected(p.Snap, pods[0]) {
			continue
		}
		w := snapshot.Lookup[snapshot.Workload](p.Snap, workload)
		candidate := SurgeCandidate{Workload: workload, Refusal: p.toleratesExtraPods(w)}
		if candidate.Refusal == nil {
			candidate.Extra = min(w.MaxSurge, len(pods))
			candidate.Refusal = cmp.Or(p.guardedOtherwise(moving.Sorter, workload), p.scalesDownAsTold(w, activeSets[workload]))
		}
		candidates = append(candidates, candidate)
	}
	return candidates
}

// guardedOtherwise finds what a scale-down would go round, and must not. It looks at the pods on
// other nodes too, since the ReplicaSet has the last word on which one goes.
func (p *Planner) guardedOtherwise(sorter *order.Sorter, workload snapshot.Ref) error {
	checked := map[*snapshot.LabelSet]bool{}
	for _, pod := range p.Snap.PodsOf(workload) {
		if !pod.Active() {
			continue
		}
		if why := sorter.Protected(pod); why != "" {
			return fmt.Errorf("pod %s is %s", pod.Name, why)
		}
		if place.ToleratesCordon(pod.Spec) || pod.Spec.NodeName != "" {
			return errors.New("its new pods could land on the targets")
		}
		if checked[pod.LabelSet] {
			continue
		}
		checked[pod.LabelSet] = true
		if webhook := p.Webhooks.GuardsEviction(pod.LabelSet); webhook != nil {
			return fmt.Errorf("webhook %s checks its evictions", webhook.Name)
		}
		if o := operator.Intercepting(pod); o != nil {
			return fmt.Errorf("%s decides when its pods go", o.Name)
		}
		for _, b := range p.Budgets.Over(pod.LabelSet) {
			if o := operator.Of(b.PDB); o != nil && (o.GuardsData || o.BlocksOnPurpose(p.Budgets.NeverAllows(b))) {
				return fmt.Errorf("%s guards it with PDB %s", o.Name, b.Ref.Name)
			}
		}
	}
	return nil
}

// scalesDownAsTold says why a scale-down would not remove the marked pods. Unready pods go before any mark
// counts: see ActivePodsWithRanks in pkg/controller/controller_utils.go in kubernetes/kubernetes.
func (p *Planner) scalesDownAsTold(w *snapshot.Workload, activeSets int) error {
	if activeSets != 1 {
		return errors.New("it is in the middle of a rollout")
	}
	wasSurged := false
	hpa := p.Snap.AutoscalerOf(w.Ref)
	for _, r := range p.State.Records {
		if r.Object != w.Ref && (hpa == nil || r.Object != hpa.Ref) {
			continue
		}
		wasSurged = true
		if slices.ContainsFunc(r.Holds, func(hold record.Hold) bool { return hold.Kept }) {
			return errors.New("an earlier run keeps it scaled up")
		}
	}
	for _, pod := range p.Snap.PodsOf(w.Ref) {
		// A pod that runs and is not Ready is taken to stay so, unless a surge has just made it.
		starting := pod.Starting(p.Snap.TakenAt) && !pod.Unschedulable && (pod.Phase == corev1.PodPending || wasSurged)
		if pod.Active() && !pod.Ready && !starting {
			return fmt.Errorf("pod %s is not Ready", pod.Name)
		}
	}
	return nil
}

// CannotSurge reports a workload that --surge-first leaves to eviction.
func CannotSurge(workload snapshot.Ref, why error) finding.Finding {
	return finding.Finding{
		Rule:     finding.CannotSurge,
		Severity: finding.Warning,
		Subject:  workload,
		Message:  fmt.Sprintf("Its pods are evicted before their replacements start, since %v.", why),
	}
}
