package hold

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/budget"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Refresh has the controller recompute a budget that an overlap left stale. It
// refreshes only one of a pod's PDBs on each event, so the one that stays may
// allow nothing until its pod next changes. The PDB is its owner's and is not
// touched: an annotation is put on a pod that is about to go, and taken off.
func (h *Holder) Refresh(ctx context.Context, pdb snapshot.Ref, pod *snapshot.Pod) error {
	return kube.Retry(ctx, 5*time.Second, func(ctx context.Context) error {
		current, err := h.client.PolicyV1().PodDisruptionBudgets(pdb.Namespace).Get(ctx, pdb.Name, metav1.GetOptions{})
		if err != nil || current.Status.DisruptionsAllowed > 0 {
			return ignoreNotFound(err)
		}
		for _, value := range []string{`"now"`, "null"} {
			patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{"drainguard.io/refresh-pdb":%s}}}`, pod.UID, value)
			if _, err := h.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.FieldManager}); err != nil {
				return ignoreNotFound(err)
			}
		}
		kube.Sleep(ctx, 50*time.Millisecond)
		return fmt.Errorf("%w: its status has not caught up", kube.ErrAgain)
	})
}

// AwaitEffect waits until someone else's drain can rely on the edits: the
// controller has seen each loosened budget, and each added replica is Ready.
func (h *Holder) AwaitEffect(ctx context.Context, edits []fix.Edit) error {
	return kube.Each(ctx, edits, func(ctx context.Context, edit fix.Edit) error {
		replicas, surged := edit.Fields[record.FieldReplicas].(int64)
		if !surged && edit.Fields[record.FieldUnhealthy] == nil {
			return nil
		}
		const untilTheDeadline = time.Duration(1<<63 - 1)
		err := kube.Retry(ctx, untilTheDeadline, func(ctx context.Context) error {
			if surged {
				deployment, err := h.client.AppsV1().Deployments(edit.Object.Namespace).Get(ctx, edit.Object.Name, metav1.GetOptions{})
				if err == nil && int64(deployment.Status.ReadyReplicas) < replicas && int64(*deployment.Spec.Replicas) >= replicas {
					return fmt.Errorf("%w: %d of %d replicas are Ready", kube.ErrAgain, deployment.Status.ReadyReplicas, replicas)
				}
				return ignoreNotFound(err)
			}
			pdb, err := h.client.PolicyV1().PodDisruptionBudgets(edit.Object.Namespace).Get(ctx, edit.Object.Name, metav1.GetOptions{})
			if err != nil {
				return ignoreNotFound(err)
			}
			if status, _ := budget.New(pdb).Stored(); status.Stale && status.Failure == "" {
				return fmt.Errorf("%w: the disruption controller has not seen the change", kube.ErrAgain)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("wait for %s: %w", edit.Object, err)
		}
		return nil
	})
}
