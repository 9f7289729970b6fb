package hold

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// restoreOrder has nodes first, since a webhook that guards the rest may need
// somewhere to run, and policies last, so that they resume on the original PDBs.
var restoreOrder = [][]string{{snapshot.KindNode}, {snapshot.KindAutoscaler}, {snapshot.KindBudget, snapshot.KindDeployment}, snapshot.PolicyKinds}

func (u *undo) restore(ctx context.Context, refs []snapshot.Ref) {
	for _, kinds := range restoreOrder {
		group := slices.DeleteFunc(slices.Clone(refs), func(ref snapshot.Ref) bool { return !slices.Contains(kinds, ref.Kind) })
		// All fences come down before any is awaited.
		u.each(ctx, group, u.claim)
		u.each(ctx, slices.DeleteFunc(group, func(ref snapshot.Ref) bool { return u.status(ref) != record.Recorded }), u.putBack)
	}
}

// claim leaves a record. The last to leave marks it, so that no run joins it midway.
func (u *undo) claim(ctx context.Context, ref snapshot.Ref) error {
	s, err := u.load(ctx, ref)
	if s == nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(s.Holds), func(hold record.Hold) bool { return u.leaves(hold) || u.lapsed(hold) })
	if len(others) > 0 {
		left := len(others) < len(s.Holds) && !s.Restoring
		s.Holds = others
		if u.set(s.Record, record.Shared, ""); left {
			return u.save(ctx, s)
		}
		return nil
	}
	// The earlier holds stay, so that a restore that fails can be repeated by the same run ID.
	u.addHold(s.Record)
	s.Restoring = true
	u.set(s.Record, record.Recorded, "")
	if err := u.save(ctx, s); err != nil && (ref.Kind != snapshot.KindNode || !kube.WebhookDown(err)) {
		return err
	}
	if s.Fenced {
		return u.lowerFence(ctx, s.Record)
	}
	return nil
}

func (u *undo) putBack(ctx context.Context, ref snapshot.Ref) error {
	s, err := u.load(ctx, ref)
	if s == nil {
		if err == nil && u.status(ref) == record.Recorded {
			u.set(&record.Record{Object: ref}, record.Restored, "")
		}
		return err
	}
	if slices.ContainsFunc(s.Holds, func(hold record.Hold) bool { return !u.leaves(hold) && !u.lapsed(hold) }) && !s.Restoring {
		// A run took this one for dead, and has taken the record over.
		u.set(s.Record, record.Shared, "")
		return nil
	}
	// An attempt that only failed to delete the record must not see its own work as someone else's.
	if u.status(ref) == record.Recorded {
		detail, err := u.revert(ctx, s.Record)
		if stoppedByFence(err, s.Record) {
			return fmt.Errorf("%w: its fence is still in force", kube.ErrAgain)
		} else if err != nil {
			return err
		}
		if u.set(s.Record, record.Restored, ""); detail != "" {
			u.set(s.Record, record.LeftAlone, detail)
		}
	}
	return u.discard(ctx, s)
}

// revert puts back the fields that still hold our values, and says what it left alone.
func (u *undo) revert(ctx context.Context, r *record.Record) (leftAlone string, err error) {
	object, err := u.fetch(ctx, r)
	pending, _ := u.cutOff.Load(r.Object)
	switch {
	case err != nil:
		return "", err
	case object != nil && pending == object.GetResourceVersion():
		return "", errors.New("the change got no answer and may yet be made, so its record stays")
	case object == nil && r.Deleted:
		return u.recreate(ctx, r)
	case object != nil && r.Deleted && object.GetDeletionTimestamp() != nil:
		return "", fmt.Errorf("%w: a finalizer holds up its deletion, so it cannot be made anew", kube.ErrAgain)
	case object == nil && r.Fenced:
		return "it was deleted meanwhile; if its maker still wants it, it comes back at the maker's next sync", nil
	case object == nil:
		return "it was deleted meanwhile", nil
	case object.GetUID() != r.UID:
		return "it was made anew meanwhile", nil
	}
	originals := map[string]any{}
	var edited []string
	for _, field := range slices.Sorted(maps.Keys(r.Fields)) {
		switch change, current := r.Fields[field], record.Get(object.Object, field); {
		case record.Same(current, change.Original):
		case change.Ours(current):
			originals[field] = change.Original
		default:
			edited = append(edited, field)
		}
	}
	if len(edited) > 0 {
		leftAlone = "someone else edited " + strings.Join(edited, " and ") + " meanwhile, and that edit stays"
	}
	if len(originals) > 0 {
		err = u.patch(ctx, r, object, originals, false)
	}
	return leftAlone, err
}

func (u *undo) recreate(ctx context.Context, r *record.Record) (leftAlone string, err error) {
	_, err = u.client.PolicyV1().PodDisruptionBudgets(r.Object.Namespace).Create(ctx, recreatable(r, r.Budget), metav1.CreateOptions{FieldManager: kube.FieldManager})
	if kube.NotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return "its namespace is gone", nil
	}
	return "", err
}
