package undo_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/undo"
)

func TestOnlyOneAttemptWritesARoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := kubetest.New(t)
		attempt := func() *undo.Holder {
			holder := undo.New(server.Client(), undo.Options{ID: "run", Namespace: "kube-system", Clock: clock.RealClock{}})
			t.Cleanup(holder.StepDown)
			return holder
		}
		want := func(what string, got, wanted error) {
			t.Helper()
			if !errors.Is(got, wanted) {
				t.Fatalf("%s: got %v, want %v", what, got, wanted)
			}
		}
		ctx, first, second := t.Context(), attempt(), attempt()
		begun := record.Roll{Run: "run", Attempt: "first", Targets: "pool apps"}
		twin := record.Roll{Run: "twin", Attempt: "twin", Targets: begun.Targets}

		want("the first write", first.SaveRoll(ctx, &begun), nil)
		want("an equal roll", second.SaveRoll(ctx, &twin), undo.ErrRollTaken)

		unanswered := begun
		want("a later write", first.SaveRoll(ctx, &begun), nil)
		want("the write after one whose answer was lost", first.SaveRoll(ctx, &unanswered), nil)

		resumed := unanswered
		resumed.Attempt = "second"
		want("a takeover", second.SaveRoll(ctx, &resumed), nil)
		want("a write after it", first.SaveRoll(ctx, &unanswered), undo.ErrRollTaken)
		want("a deletion after it", first.DeleteRoll(ctx, &unanswered), undo.ErrRollTaken)

		want("a restore", second.DeleteRoll(ctx, &resumed), nil)
		want("a write after that", second.SaveRoll(ctx, &resumed), undo.ErrRollAbandoned)
	})
}
