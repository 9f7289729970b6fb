package undo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
)

// holdersOf lists the runs whose holds on these records last only while they live.
func holdersOf(records ...*record.Record) []string {
	runs := map[string]bool{}
	for _, r := range records {
		for _, hold := range r.Holds {
			if !hold.Kept {
				runs[hold.Run] = true
			}
		}
	}
	return slices.Collect(maps.Keys(runs))
}

// runsIn lists the runs that have a heartbeat, and the holders of these records.
func runsIn(state record.State, records []*record.Record) []string {
	return slices.AppendSeq(holdersOf(records...), maps.Keys(state.Runs))
}

// isDead knows only of the runs that findDead has looked at.
func (h *Holder) isDead(run string) bool {
	h.lock.Lock()
	defer h.lock.Unlock()
	return h.dead[run]
}

func (h *Holder) lapsed(hold record.Hold) bool { return !hold.Lasts() && h.isDead(hold.Run) }

// findDead settles which of these runs are dead.
func (h *Holder) findDead(ctx context.Context, runs []string) error {
	runs = slices.Compact(slices.Sorted(slices.Values(runs)))
	unknown := filter(runs, func(run string) bool { return run != h.ID && !h.isDead(run) })
	return kube.Each(ctx, unknown, func(ctx context.Context, run string) error {
		dead, err := h.watchHeartbeat(ctx, run)
		if dead {
			h.lock.Lock()
			defer h.lock.Unlock()
			h.dead[run] = true
		}
		return err
	})
}

// Liveness tells, for each run that holds one of these records and did not keep it, whether it is alive.
func (h *Holder) Liveness(ctx context.Context, records []*record.Record) (map[string]bool, error) {
	runs := holdersOf(records...)
	if err := h.findDead(ctx, runs); err != nil {
		return nil, err
	}
	alive := map[string]bool{}
	for _, run := range runs {
		alive[run] = !h.isDead(run)
	}
	return alive, nil
}

// watchHeartbeat polls a run's heartbeat until it is renewed or lapses. It
// compares no clocks, since those of two machines may differ by any amount.
func (h *Holder) watchHeartbeat(ctx context.Context, id string) (dead bool, err error) {
	var version string
	var unchangedSince time.Time
	start := h.Clock.Now()
	// A server that stays slow has had time to take a renewal by then.
	const maxSlowReads = 3
	slowReads := 0
	for {
		asked := h.Clock.Now()
		configMap, err := h.readHeartbeat(ctx, id)
		if err != nil {
			return kube.NotFound(err), ignoreNotFound(err)
		}
		run := record.DecodeRun(configMap)
		// If the server was slow or away for us, it may have been for that run too.
		serverWasSlow := h.Clock.Since(asked) > max(run.Every, time.Second)
		if serverWasSlow {
			slowReads++
		}
		renewed := version != "" && version != configMap.ResourceVersion
		switch {
		case renewed && (!h.distrustsLateRenewals || h.Clock.Since(start) > run.Lapse()):
			return false, nil
		case renewed || version == "" || (serverWasSlow && slowReads <= maxSlowReads):
			version = configMap.ResourceVersion
			unchangedSince = h.Clock.Now()
		case h.Clock.Since(unchangedSince) > run.Lapse():
			return true, nil
		}
		if !kube.Sleep(ctx, h.Clock, run.Every/8) {
			return false, context.Cause(ctx)
		}
	}
}

func (h *Holder) readHeartbeat(ctx context.Context, id string) (configMap *corev1.ConfigMap, err error) {
	err = h.retrier.do(ctx, func(ctx context.Context) (err error) {
		configMap, err = h.configMaps().Get(ctx, record.RunName(id), metav1.GetOptions{})
		return err
	})
	return configMap, err
}

func (h *Holder) deleteDeadHeartbeats(ctx context.Context, state record.State) error {
	for id := range state.Runs {
		if !h.isDead(id) {
			continue
		}
		if err := h.deleteHeartbeat(ctx, id); err != nil {
			return fmt.Errorf("remove the heartbeat of dead run %s: %w", id, err)
		}
	}
	return nil
}
