package undo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// A handover has no record: the pod itself carries what its undo needs.

// Handovers has pods that are out of their ReplicaSets.
type Handovers map[snapshot.Ref]*snapshot.Handover

const handedOver = "out of its ReplicaSet"

// HandOver takes a pod out of its ReplicaSet, which then starts a successor. Release puts it back, unless it has gone.
func (h *Holder) HandOver(ctx context.Context, pod *snapshot.Pod, deployment *snapshot.Workload) error {
	if err := h.startHeartbeat(ctx); err != nil {
		return err
	}
	h.lock.Lock()
	h.out[pod.Ref()] = true
	h.lock.Unlock()
	err := h.takeOut(kube.FinishingWrites(h.retrier.contact.Watch(ctx)), pod, deployment, persist)
	if errors.Is(err, context.DeadlineExceeded) {
		h.noteUnanswered(pod.Ref(), "")
	}
	return err
}

// DryRunHandover has the server try a handover without storing it.
func (h *Holder) DryRunHandover(ctx context.Context, pod *snapshot.Pod, deployment *snapshot.Workload) error {
	return h.retrier.do(ctx, func(ctx context.Context) error { return h.takeOut(ctx, pod, deployment, dryRun) })
}

// takeOut makes the Deployment an owner, though no controller. So the pod goes when that does, and Argo CD does not prune it.
//
// The ReplicaSet lets go of the pod by itself, once it misses the label. If its reference were removed here just as it
// deleted the pod, it would never hear of that deletion, and would make and delete no pod for five minutes.
func (h *Holder) takeOut(ctx context.Context, pod *snapshot.Pod, deployment *snapshot.Workload, mode writeMode) error {
	handover := snapshot.Handover{
		Version:    snapshot.HandoverVersion,
		Run:        h.ID,
		Pod:        pod.UID,
		Hash:       pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey],
		ReplicaSet: snapshot.Identity{Name: pod.Owner.Name, UID: pod.Owner.UID},
		Deployment: snapshot.Identity{Name: deployment.Name, UID: deployment.Meta.UID},
	}
	// It has only strings and a number.
	note, _ := json.Marshal(handover)
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: snapshot.KindDeployment, Name: deployment.Name, UID: deployment.Meta.UID}
	patched, err := h.patchPod(ctx, pod.Ref(), mode, map[string]any{
		"uid":             pod.UID,
		"labels":          map[string]any{appsv1.DefaultDeploymentUniqueLabelKey: nil},
		"annotations":     map[string]any{snapshot.HandoverAnnotation: string(note)},
		"ownerReferences": []any{owner},
	})
	if err != nil || snapshot.HandoverOf(patched) != nil {
		return err
	}
	if mode == persist {
		// Without its annotation, nothing would find it again.
		err = h.takeBack(ctx, pod.Ref(), &handover)
	}
	return cmp.Or[error](err, apierrors.NewBadRequest("a mutating webhook or policy alters the patch"))
}

// PutBack ends a handover whose pod is no longer wanted.
func (h *Holder) PutBack(ctx context.Context, pod *snapshot.Pod) error {
	return h.retrier.do(ctx, func(ctx context.Context) error { return ignoreNotFound(h.takeBack(ctx, pod.Ref(), pod.Handover)) })
}

// takeBack leaves the ReplicaSet with a pod too many, and that drops one that is not Ready before one that is.
func (h *Holder) takeBack(ctx context.Context, pod snapshot.Ref, handover *snapshot.Handover) error {
	if handover.Version != snapshot.HandoverVersion {
		return fmt.Errorf("its annotation %s has format %d; use the drainguard that wrote it, or a newer one",
			snapshot.HandoverAnnotation, handover.Version)
	}
	set := &metav1.ObjectMeta{Name: handover.ReplicaSet.Name, UID: handover.ReplicaSet.UID}
	owner := metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind(snapshot.KindReplicaSet))
	_, err := h.patchPod(ctx, pod, persist, map[string]any{
		"uid":             handover.Pod,
		"labels":          map[string]any{appsv1.DefaultDeploymentUniqueLabelKey: handover.Hash},
		"annotations":     map[string]any{snapshot.HandoverAnnotation: nil},
		"ownerReferences": []any{map[string]any{"$patch": "delete", "uid": handover.Deployment.UID}, owner},
	})
	return err
}

func (h *Holder) patchPod(ctx context.Context, pod snapshot.Ref, mode writeMode, metadata map[string]any) (*corev1.Pod, error) {
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return nil, err
	}
	return h.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, mode.patchOptions())
}

// EndHandover is for a pod that is going, and so has nothing to put back.
func (h *Holder) EndHandover(pod snapshot.Ref) {
	h.lock.Lock()
	defer h.lock.Unlock()
	delete(h.out, pod)
}

// AdoptHandovers takes over the pods that dead runs left out of their ReplicaSets.
func (h *Holder) AdoptHandovers(ctx context.Context, pods []*snapshot.Pod) error {
	var runs []string
	for _, pod := range pods {
		runs = append(runs, pod.Handover.Run)
	}
	if err := h.findDead(ctx, runs); err != nil {
		return fmt.Errorf("look for dead runs: %w", err)
	}
	for _, pod := range pods {
		// One under this run's own ID is from an earlier attempt at a roll.
		if h.isDead(pod.Handover.Run) || pod.Handover.Run == h.ID {
			h.lock.Lock()
			h.out[pod.Ref()] = true
			h.lock.Unlock()
		}
	}
	return nil
}

// FindHandovers reads which pods one run, or with an empty ID any, has left out of their ReplicaSets.
func (h *Holder) FindHandovers(ctx context.Context, run string) (Handovers, error) {
	var pods []*metav1.PartialObjectMetadata
	err := h.retrier.do(ctx, func(ctx context.Context) (err error) {
		unlabelled := metav1.ListOptions{LabelSelector: "!" + appsv1.DefaultDeploymentUniqueLabelKey}
		pods, _, err = kube.ListAll[*metav1.PartialObjectMetadata](ctx, h.client.Metadata(record.ResourceOf(snapshot.KindPod)), unlabelled)
		return err
	})
	found := Handovers{}
	for _, pod := range pods {
		if handover := snapshot.HandoverOf(pod); handover != nil && pod.DeletionTimestamp == nil && (run == "" || run == handover.Run) {
			found[snapshot.Ref{Kind: snapshot.KindPod, Namespace: pod.Namespace, Name: pod.Name}] = handover
		}
	}
	return found, err
}

// Results lists the pods as Recorded.
func (all Handovers) Results() []record.Result {
	var results []record.Result
	for _, pod := range slices.SortedFunc(maps.Keys(all), snapshot.Ref.Compare) {
		results = append(results, record.Result{Object: pod, Change: handedOver, Status: record.Recorded, Runs: []string{all[pod].Run}})
	}
	return results
}

func (all Handovers) runs() (runs []string) {
	for _, handover := range all {
		runs = append(runs, handover.Run)
	}
	return runs
}

// releaseHandovers reads before it writes, as a handover may have been refused, or its pod have gone.
func (p *pass) releaseHandovers(ctx context.Context) {
	if len(p.out) == 0 {
		return
	}
	found, err := p.FindHandovers(ctx, "")
	for pod := range p.out {
		if err != nil {
			p.fail(pod, err)
		} else if found[pod] == nil && p.mayYetChange(pod, "") {
			p.fail(pod, errors.New("its handover got no answer, and may yet take effect"))
		}
	}
	maps.DeleteFunc(found, func(pod snapshot.Ref, _ *snapshot.Handover) bool { return !p.out[pod] })
	p.restoreHandovers(ctx, found)
}

// restoreHandovers spares the pods of other runs that are alive.
func (p *pass) restoreHandovers(ctx context.Context, pods Handovers) {
	p.each(ctx, slices.Collect(maps.Keys(pods)), func(ctx context.Context, pod snapshot.Ref) error {
		result := record.Result{Object: pod, Change: handedOver, Status: record.Shared, Runs: []string{pods[pod].Run}}
		if pods[pod].Run == p.ID || p.isDead(pods[pod].Run) {
			result.Status = record.Restored
			result.Runs = nil
			if err := p.takeBack(ctx, pod, pods[pod]); err != nil {
				return ignoreNotFound(err)
			}
		}
		p.resultsLock.Lock()
		defer p.resultsLock.Unlock()
		p.results[pod] = result
		return nil
	})
}
