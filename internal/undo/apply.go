package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// applyOrder tells GitOps tools and pauses a policy before their objects change, and raises an HPA's floor
// before its Deployment's replicas. Those rise after the cordon, so that the new pods land elsewhere.
var applyOrder = [][]string{
	record.SyncerKinds,
	snapshot.PolicyKinds,
	{snapshot.KindBudget, record.KindCreations},
	{snapshot.KindNode},
	{snapshot.KindAutoscaler},
	{snapshot.KindDeployment},
}

// Apply makes the edits, each after its record and its fence.
func (h *Holder) Apply(ctx context.Context, edits []fix.Edit) error {
	if len(edits) == 0 {
		return nil
	}
	known := slices.Concat(applyOrder...)
	for _, edit := range edits {
		if !slices.Contains(known, edit.Object.Kind) {
			return fmt.Errorf("drainguard cannot change and put back %s; report this as a bug", edit.Object)
		}
	}
	h.setUnmade(true, edits...)
	if err := h.startHeartbeat(ctx); err != nil {
		return err
	}
	// Fences take up to a second to come into force, so all go up before any is awaited.
	fences, err := h.putUpFences(ctx, filter(edits, func(edit fix.Edit) bool { return edit.Fence }))
	if err != nil {
		return err
	}
	change := func(ctx context.Context, edit fix.Edit) error { return h.change(ctx, edit, fences) }
	for _, kinds := range applyOrder {
		stage := filter(edits, func(edit fix.Edit) bool { return slices.Contains(kinds, edit.Object.Kind) })
		for _, part := range leadersFirst(stage, func(edit fix.Edit) string { return fences.of[edit.Object] }) {
			if err := h.eachEdit(ctx, part, change); err != nil {
				return err
			}
		}
		if err := kube.Each(ctx, filter(stage, tellsSyncer), h.awaitSyncer); err != nil {
			return err
		}
	}
	return nil
}

// Unmade reports whether the last attempt to change an object did not change it.
// It may be held all the same, as the record comes first.
func (h *Holder) Unmade(object snapshot.Ref) bool {
	h.lock.Lock()
	defer h.lock.Unlock()
	return h.unmade[object]
}

func (h *Holder) setUnmade(unmade bool, edits ...fix.Edit) {
	h.lock.Lock()
	defer h.lock.Unlock()
	for _, edit := range edits {
		h.unmade[edit.Object] = unmade
	}
}

// leadersFirst has one member of each shared fence wait for it to start or stop, so that the others need not each ask.
func leadersFirst[T any](items []T, sharedFence func(T) string) [][]T {
	var leaders, rest []T
	led := map[string]bool{"": true}
	for _, item := range items {
		if fence := sharedFence(item); led[fence] {
			rest = append(rest, item)
		} else {
			led[fence] = true
			leaders = append(leaders, item)
		}
	}
	return [][]T{leaders, rest}
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func (h *Holder) eachEdit(ctx context.Context, edits []fix.Edit, step func(context.Context, fix.Edit) error) error {
	return kube.Each(h.inBulk(ctx, objectsOf(edits)), edits, func(ctx context.Context, edit fix.Edit) error {
		err := h.retrier.do(ctx, func(ctx context.Context) error {
			return step(kube.FinishingWrites(ctx), edit)
		})
		if err != nil {
			return fmt.Errorf("change %s: %w", edit.Object, err)
		}
		return nil
	})
}

func (h *Holder) change(ctx context.Context, edit fix.Edit, fences *newFences) error {
	h.setAdopted(edit.Object, false)
	s, object, err := h.acquire(ctx, edit, "")
	if s != nil && (edit.HoldsOff != nil || edit.Refuses != nil) {
		err = h.awaitHeldOff(ctx, s.Record)
		h.setUnmade(err != nil, edit)
		return err
	}
	if s == nil || object == nil {
		// An object that someone else has deleted meanwhile needs no change, but has not had one either.
		h.setUnmade(s == nil || !s.Deleted, edit)
		return err
	}
	switch {
	case edit.Fence && changes(edit, object):
		err = fences.await(edit.Object, func() error { return h.awaitFence(ctx, s.Record, object) })
	case s.Fenced && !edit.Fence:
		// The fence that stands may not admit this change.
		err = h.applyFence(ctx, edit, s.Record, persist)
	}
	if err != nil {
		return err
	}

	err = h.write(ctx, s.Record, object, edit, persist)
	h.setUnmade(err != nil, edit)
	if errors.Is(err, context.DeadlineExceeded) {
		h.noteUnanswered(edit.Object, object.GetResourceVersion())
	}
	if stoppedByFence(err, s.Record) {
		return fmt.Errorf("%w: its fence still refuses it", kube.ErrNotYet)
	}
	if err == nil {
		h.Log.Info().Func(LogField(edit.Object)).Msgf("%s: %s", edit.Object, s.Summary())
	}
	return err
}

func (h *Holder) awaitHeldOff(ctx context.Context, r *record.Record) error {
	err := h.awaitFence(ctx, r, nil)
	if err == nil {
		h.Log.Info().Func(LogField(r.Object)).Msgf("%s: %s", r.Object, r.Summary())
	}
	return err
}

// LogField names an object in a log line, under the key for its kind.
func LogField(object snapshot.Ref) func(*zerolog.Event) {
	return func(event *zerolog.Event) {
		switch object.Kind {
		case snapshot.KindNode:
			event.Str("node", object.Name)
		case snapshot.KindBudget:
			event.Str("pdb", object.Path())
		default:
			event.Stringer("object", object)
		}
	}
}

func (h *Holder) write(
	ctx context.Context, r *record.Record, object *unstructured.Unstructured, edit fix.Edit, mode writeMode,
) error {
	if edit.Delete {
		return h.remove(ctx, r, object, mode)
	}
	if fields := record.Differing(object, edit.Fields); len(fields) > 0 {
		_, err := h.patch(ctx, r, object, fields, mode.patchOptions())
		return err
	}
	return nil
}
