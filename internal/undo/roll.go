package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
)

// The errors of a process that no longer owns a roll.
var (
	ErrRollTaken     = errors.New("another process has taken this roll over; let that one finish")
	ErrRollAbandoned = errors.New("the roll's progress was deleted meanwhile, as a restore does; run it again to begin anew")
)

// IsAlive watches another run's heartbeat until it can tell.
func (h *Holder) IsAlive(ctx context.Context, run string) (bool, error) {
	// A renewal that was sent just before a kill must not keep the next attempt from resuming.
	h.distrustsLateRenewals = true
	defer func() { h.distrustsLateRenewals = false }()
	dead, err := h.watchHeartbeat(ctx, run)
	return !dead, err
}

// SaveRoll writes a roll's progress, unless another attempt has written it since. The heartbeat comes first,
// so whoever reads this attempt's progress also finds it alive.
func (h *Holder) SaveRoll(ctx context.Context, roll *record.Roll) error {
	h.SetRetryTimeout(kube.DefaultRetryTimeout)
	if err := h.startHeartbeat(ctx); err != nil {
		return err
	}
	return h.retrier.do(ctx, func(ctx context.Context) error {
		saved, err := h.writeRoll(kube.FinishingWrites(ctx), roll)
		switch {
		case err == nil:
			roll.Version = saved.ResourceVersion
			return nil
		case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
			return h.catchUp(ctx, roll)
		case kube.NotFound(err) && roll.Version != "":
			return ErrRollAbandoned
		}
		return err
	})
}

func (h *Holder) writeRoll(ctx context.Context, roll *record.Roll) (*corev1.ConfigMap, error) {
	if roll.Version == "" {
		return h.configMaps().Create(ctx, roll.ConfigMap(), metav1.CreateOptions{FieldManager: kube.FieldManager})
	}
	return h.configMaps().Update(ctx, roll.ConfigMap(), metav1.UpdateOptions{FieldManager: kube.FieldManager})
}

// catchUp is for a write that met a newer version. That may be this attempt's own, from a write whose answer was lost.
func (h *Holder) catchUp(ctx context.Context, roll *record.Roll) error {
	configMap, err := h.configMaps().Get(ctx, record.RollName(roll.Targets), metav1.GetOptions{})
	if kube.NotFound(err) {
		return kube.ErrNotYet
	}
	if err != nil {
		return err
	}
	stored, err := record.DecodeRoll(configMap)
	if err != nil {
		return err
	}
	if stored.Attempt != roll.Attempt {
		return ErrRollTaken
	}
	roll.Version = stored.Version
	return kube.ErrNotYet
}

// DeleteRoll forgets a roll's progress, unless another attempt has written it since.
func (h *Holder) DeleteRoll(ctx context.Context, roll *record.Roll) error {
	return h.retrier.do(ctx, func(ctx context.Context) error {
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &roll.Version}}
		err := h.configMaps().Delete(ctx, record.RollName(roll.Targets), options)
		if apierrors.IsConflict(err) {
			return h.catchUp(ctx, roll)
		}
		return ignoreNotFound(err)
	})
}

// RollsOf lists one run's roll, or with an empty ID every roll.
func RollsOf(state record.State, run string) []*record.Roll {
	return filter(state.Rolls, func(roll *record.Roll) bool { return run == "" || roll.Run == run })
}

// abandonRolls comes before their nodes are put back, so that no attempt resumes one whose nodes are no longer as it says.
func (p *pass) abandonRolls(ctx context.Context, rolls []*record.Roll) error {
	for _, roll := range rolls {
		result := record.Result{Object: roll.Ref(p.Namespace), Change: roll.Summary(), Status: record.Shared, Runs: []string{roll.Run}}
		if p.isDead(roll.Run) {
			if err := p.DeleteRoll(ctx, roll); err != nil {
				return fmt.Errorf("abandon %s: %w", roll.Summary(), err)
			}
			result = record.Result{Object: result.Object, Status: record.Restored, Detail: roll.Summary() + ", is abandoned"}
		}
		p.results[result.Object] = result
	}
	return nil
}

func runsOf(rolls []*record.Roll) (runs []string) {
	for _, roll := range rolls {
		runs = append(runs, roll.Run)
	}
	return slices.Compact(runs)
}
