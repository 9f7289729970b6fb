package undo

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Return puts objects back while the run goes on. One that fails is still held, and Release tries it again.
func (h *Holder) Return(ctx context.Context, refs ...snapshot.Ref) []record.Result {
	held := h.Held()
	p := h.newPass(func(hold record.Hold) bool { return hold.Run == h.ID })
	p.restore(ctx, filter(refs, func(ref snapshot.Ref) bool { return slices.Contains(held, ref) }))
	results := p.sortedResults()
	for _, result := range results {
		if result.Status != record.Failed {
			h.forget(result)
		}
	}
	return results
}

// Discard deletes the records of pods that are being deleted, and so have nothing left to put back.
func (h *Holder) Discard(ctx context.Context, pods ...snapshot.Ref) error {
	return kube.Each(ctx, pods, func(ctx context.Context, pod snapshot.Ref) error {
		err := h.retrier.do(ctx, func(ctx context.Context) error {
			return ignoreNotFound(h.configMaps().Delete(ctx, record.Name(pod), metav1.DeleteOptions{}))
		})
		if err == nil {
			h.forget(record.Result{Object: pod})
		}
		return err
	})
}

// forget keeps the result for the end of the run, but for a pod's: there may be thousands.
func (h *Holder) forget(result record.Result) {
	h.lock.Lock()
	defer h.lock.Unlock()
	delete(h.held, result.Object)
	delete(h.memory, result.Object)
	delete(h.unanswered, result.Object)
	if result.Object.Kind != snapshot.KindPod {
		h.returned[result.Object] = result
	}
}
