package engine

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// scaler makes and undoes the changes of each round of --surge-first.
type scaler struct {
	*run
	changes []fix.Change
}

func (s scaler) ScaleUp(ctx context.Context, round evict.Round) (evict.Raised, error) {
	workload := round.Workload
	deployment, err := s.client.AppsV1().Deployments(workload.Namespace).Get(ctx, workload.Name, metav1.GetOptions{})
	if err != nil {
		return evict.Raised{}, kube.WithoutURL(err)
	}
	raised := evict.Raised{Replicas: int(*deployment.Spec.Replicas) + len(round.Pods), Generation: deployment.Generation + 1}
	scale, hpa := fix.RoundEdits(s.changes, s.planner.Snap, workload, raised.Replicas)
	if round.WasReverted && s.planner.Snap.NoFence == "" {
		why, err := s.whyNoFence(ctx, []fix.Change{{Action: fix.Fence}})
		scale.Fence = scale.Fence || (why == "" && err == nil)
	}
	s.holder.SetRetryTimeout(kube.DefaultRetryTimeout)
	// The Deployment goes before its HPA, or the HPA might raise it first, and there would be no record to scale down by.
	if err := s.holder.Apply(ctx, append(fix.Marks(round.Pods...), scale)); err != nil {
		return raised, err
	}
	return raised, s.holder.Apply(ctx, hpa)
}

func (s scaler) ScaleDown(ctx context.Context, workload snapshot.Ref) error {
	refs := []snapshot.Ref{workload}
	if hpa := s.planner.Snap.AutoscalerOf(workload); hpa != nil {
		refs = append(refs, hpa.Ref)
	}
	s.holder.SetRetryTimeout(kube.DefaultRetryTimeout)
	return firstFailure(s.holder.Return(ctx, refs...))
}

func (s scaler) Unmark(ctx context.Context, went, stayed []snapshot.Ref) error {
	s.holder.SetRetryTimeout(kube.DefaultRetryTimeout)
	return errors.Join(s.holder.Discard(ctx, went...), firstFailure(s.holder.Return(ctx, stayed...)))
}

func firstFailure(results []record.Result) error {
	for _, result := range results {
		if err := result.Err(); err != nil {
			return err
		}
	}
	return nil
}

// roundEdits stand for all that the rounds will write, in the check of permissions and in the dry run.
func (r *run) roundEdits() []fix.Edit {
	var edits []fix.Edit
	seen := map[snapshot.Ref]bool{}
	for _, item := range r.chosen.Plan.Items {
		workload := item.Pod.Workload
		extra := r.chosen.Plan.SurgeFirst[workload]
		if extra == 0 || seen[workload] || !item.MustLeave() {
			continue
		}
		seen[workload] = true
		replicas := snapshot.Lookup[snapshot.Workload](r.planner.Snap, workload).Replicas + extra
		scale, hpa := fix.RoundEdits(r.chosen.Changes, r.planner.Snap, workload, replicas)
		edits = slices.Concat(edits, fix.Marks(item.Pod), []fix.Edit{scale}, hpa)
	}
	return edits
}
