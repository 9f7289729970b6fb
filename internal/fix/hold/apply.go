package hold

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Cordons returns the edits that cordon these nodes.
func Cordons(nodes ...string) []fix.Edit {
	edits := make([]fix.Edit, len(nodes))
	for i, name := range nodes {
		edits[i] = fix.Edit{Object: snapshot.NodeRef(name), Fields: map[string]any{record.FieldUnschedulable: true}}
	}
	return edits
}

func blank(edit fix.Edit) *record.Record {
	return &record.Record{Object: edit.Object, APIVersion: edit.APIVersion, Fields: map[string]record.Change{}}
}

// Rehearse has the server try each edit as a dry run, so that a refusal comes before any change.
func (h *Holder) Rehearse(ctx context.Context, edits []fix.Edit) error {
	return kube.Each(ctx, edits, func(ctx context.Context, edit fix.Edit) error {
		err := h.try(ctx, func(ctx context.Context) error {
			r := blank(edit)
			object, err := h.fetch(ctx, r)
			if object == nil {
				return err
			}
			if _, err := h.load(ctx, edit.Object); err != nil {
				return err
			}
			if edit.Fence {
				if err := h.raiseFence(ctx, edit, true); err != nil {
					return err
				}
			}
			if err = h.write(ctx, r, object, edit, true); stoppedByFence(err, r) {
				// Another run's fence, which Apply widens.
				return nil
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("a dry run of the change to %s was refused: %w", edit.Object, err)
		}
		return nil
	})
}

// stage orders the kinds: a policy is paused before its PDBs change, and an
// HPA's floor rises before its Deployment does.
func stage(kind string) int {
	if slices.Contains(snapshot.PolicyKinds, kind) {
		return 0
	}
	return 1 + slices.Index([]string{snapshot.KindBudget, snapshot.KindNode, snapshot.KindAutoscaler, snapshot.KindDeployment}, kind)
}

const stages = 5

// Apply makes the edits, each after its record and its fence. PDBs change
// before the cordon, and replicas rise after it, so that they land elsewhere.
func (h *Holder) Apply(ctx context.Context, edits []fix.Edit) error {
	if len(edits) == 0 {
		return nil
	}
	if err := h.begin(ctx); err != nil {
		return err
	}
	// Fences take up to a second to come into force, so all go up before any is awaited.
	fenced := slices.DeleteFunc(slices.Clone(edits), func(edit fix.Edit) bool { return !edit.Fence })
	err := h.eachEdit(ctx, fenced, func(ctx context.Context, edit fix.Edit) error {
		s, _, err := h.acquire(ctx, edit)
		if s == nil {
			return err
		}
		return h.raiseFence(ctx, edit, false)
	})
	for current := 0; current < stages && err == nil; current++ {
		err = h.eachEdit(ctx, slices.DeleteFunc(slices.Clone(edits), func(edit fix.Edit) bool { return stage(edit.Object.Kind) != current }), h.change)
	}
	return err
}

func (h *Holder) eachEdit(ctx context.Context, edits []fix.Edit, step func(context.Context, fix.Edit) error) error {
	return kube.Each(ctx, edits, func(ctx context.Context, edit fix.Edit) error {
		if err := h.try(ctx, finishing(func(ctx context.Context) error { return step(ctx, edit) })); err != nil {
			return fmt.Errorf("change %s: %w", edit.Object, err)
		}
		return nil
	})
}

// finishing lets a step that has begun outlast its context for a moment. A
// write that is cut off may still land, after the undo has looked for it.
func finishing(step func(context.Context) error) func(context.Context) error {
	const grace = 5 * time.Second
	return func(ctx context.Context) error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		lasting, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
		defer cancel(nil)
		defer context.AfterFunc(ctx, func() {
			kube.Sleep(lasting, grace)
			cancel(context.Cause(ctx))
		})()
		return step(lasting)
	}
}

func (h *Holder) change(ctx context.Context, edit fix.Edit) error {
	h.setAdopted(edit.Object, false)
	s, object, err := h.acquire(ctx, edit)
	if s == nil || object == nil {
		return err
	}
	if edit.Fence && (edit.Delete || len(differing(object, edit.Fields)) > 0) {
		if err := h.awaitFence(ctx, s.Record, object); err != nil {
			return err
		}
	} else if s.Fenced && !edit.Fence {
		// The fence that stands may not admit this change.
		if err := h.raiseFence(ctx, edit, false); err != nil {
			return err
		}
	}
	err = h.write(ctx, s.Record, object, edit, false)
	if err != nil && ctx.Err() != nil {
		h.cutOff.Store(edit.Object, object.GetResourceVersion())
	}
	if stoppedByFence(err, s.Record) {
		return fmt.Errorf("%w: its fence still refuses it", kube.ErrAgain)
	}
	if err == nil {
		h.Log.Info().Msgf("%s: %s", edit.Object, s.Summary())
	}
	return err
}

func (h *Holder) write(ctx context.Context, r *record.Record, object *unstructured.Unstructured, edit fix.Edit, rehearsal bool) error {
	if edit.Delete {
		return h.remove(ctx, r, object, rehearsal)
	}
	if fields := differing(object, edit.Fields); len(fields) > 0 {
		return h.patch(ctx, r, object, fields, rehearsal)
	}
	return nil
}
