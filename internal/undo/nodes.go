package undo

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

func nodeEdits(nodes []string, field string, value any) []fix.Edit {
	edits := make([]fix.Edit, len(nodes))
	for i, name := range nodes {
		edits[i] = fix.Edit{Object: snapshot.NodeRef(name), Fields: map[string]any{field: value}}
	}
	return edits
}

// Cordons returns the edits that cordon these nodes.
func Cordons(nodes ...string) []fix.Edit { return nodeEdits(nodes, record.FieldUnschedulable, true) }

// OutOfBalancers returns the edits that take these nodes out of the load balancers.
func OutOfBalancers(nodes ...string) []fix.Edit {
	return nodeEdits(nodes, record.FieldOutOfBalancers, snapshot.ExcludedByUs)
}

// MarkForRoll keeps the autoscalers from removing these nodes. Those that are yet to be done get the soft taint too.
func (h *Holder) MarkForRoll(ctx context.Context, nodes []*corev1.Node, toDo []string) error {
	var edits []fix.Edit
	for _, node := range nodes {
		fields := map[string]any{record.FieldNoScaleDown: "true"}
		if node.Labels[snapshot.KarpenterPool] != "" {
			fields[record.FieldDoNotDisrupt] = "true"
		}
		if slices.Contains(toDo, node.Name) {
			fields[record.FieldTaints] = []any{map[string]any{"key": snapshot.RollTaint.Key, "effect": string(snapshot.RollTaint.Effect)}}
		}
		edits = append(edits, fix.Edit{Object: snapshot.NodeRef(node.Name), UID: node.UID, Fields: fields})
	}
	return h.Apply(ctx, edits)
}

// Reopen puts back all of a node but what keeps the autoscalers off it, since it is empty until later batches fill it.
func (h *Holder) Reopen(ctx context.Context, node string) error {
	h.SetRetryTimeout(kube.DefaultRetryTimeout)
	err := h.retrier.do(ctx, func(ctx context.Context) error { return h.reopen(kube.FinishingWrites(ctx), snapshot.NodeRef(node)) })
	if err != nil {
		return fmt.Errorf("reopen node %s: %w", node, err)
	}
	return nil
}

func (h *Holder) reopen(ctx context.Context, ref snapshot.Ref) error {
	s, err := h.loadOrRecall(ctx, ref)
	if s == nil || !s.HeldBy(h.ID) {
		return err
	}
	object, err := h.fetch(ctx, s.Record)
	if object == nil || !s.IsOf(object) {
		return err
	}
	isShared := len(s.Holds) > 1
	stays := func(field string, _ record.Change) bool {
		// Another run is draining it.
		isNeeded := isShared && field != record.FieldTaints
		return isNeeded || field == record.FieldNoScaleDown || field == record.FieldDoNotDisrupt
	}
	ended := *s.Record
	ended.Fields = maps.Clone(s.Fields)
	maps.DeleteFunc(ended.Fields, stays)
	if err := h.writeBack(ctx, &ended, object, ended.Reverse(object)); err != nil {
		return err
	}
	maps.DeleteFunc(s.Fields, func(field string, change record.Change) bool { return !stays(field, change) })
	if len(s.Fields) == 0 {
		h.forget(record.Result{Object: ref, Status: record.Restored})
		return h.discard(ctx, s)
	}
	h.remember(s.Record)
	return h.save(ctx, s)
}

// removeRollMarks is for the last run on a node, if that leaves its cordon, and a roll has let go of the node before it.
func (h *Holder) removeRollMarks(ctx context.Context, r *record.Record) error {
	if r.Object.Kind != snapshot.KindNode || len(r.Fields) == 0 {
		return nil
	}
	object, err := h.fetch(ctx, r)
	if object == nil || !r.IsOf(object) {
		return err
	}
	return h.writeBack(ctx, r, object, r.Reverse(object))
}

// BackIntoBalancers removes the label from a node that an earlier drain left with it, and that has been uncordoned since.
func (h *Holder) BackIntoBalancers(ctx context.Context, node string) error {
	r := &record.Record{Object: snapshot.NodeRef(node)}
	return h.retrier.do(ctx, func(ctx context.Context) error {
		object, err := h.fetch(ctx, r)
		if object == nil {
			return err
		}
		isOurs := record.Get(object.Object, record.FieldOutOfBalancers) == snapshot.ExcludedByUs
		if !isOurs || record.Get(object.Object, record.FieldUnschedulable) == true {
			return nil
		}
		_, err = h.patch(ctx, r, object, map[string]any{record.FieldOutOfBalancers: nil}, persist.patchOptions())
		return err
	})
}
