package undo

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// No run may join a record that another is undoing. The last holder shows that by a mark on the record.
// A run with many PDBs marks its heartbeat instead, if no other run has one. That is as safe: a run writes
// its own heartbeat before it joins anything, so either that is seen here, or that run sees the mark.

// claimAllPDBs reports whether the mark on the heartbeat is enough. If it is not, each record has to be marked.
func (h *Holder) claimAllPDBs(ctx context.Context) bool {
	// This only saves requests, so it is tried once, and a failure does not count as an outage.
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	h.heartbeat.restoring.Store(true)
	// An earlier renewal could still land, and take the mark off. A run that was taken for dead could still join.
	reliable := h.heartbeat.unconfirmed.Load() == 0 && !h.foundAnyDead()
	claimed := reliable && h.renewHeartbeat(ctx) == nil && h.hasOnlyHeartbeat(ctx)
	h.heartbeat.restoring.Store(claimed)
	return claimed
}

func (h *Holder) hasOnlyHeartbeat(ctx context.Context) bool {
	heartbeats, err := h.configMaps().List(ctx, metav1.ListOptions{LabelSelector: snapshot.StateLabel + "=" + record.StateRun})
	return err == nil && len(heartbeats.Items) == 1 && heartbeats.Items[0].Name == record.RunName(h.ID)
}

// awaitRestorer keeps a run from joining a record that a live run is undoing.
func (h *Holder) awaitRestorer(ctx context.Context, r *record.Record) error {
	runs, err := h.restorersOf(ctx, r)
	if err != nil {
		return err
	}
	if err := h.findDead(ctx, runs); err != nil {
		return err
	}
	if slices.ContainsFunc(runs, func(run string) bool { return !h.isDead(run) }) {
		return fmt.Errorf("%w: another run is restoring it", kube.ErrNotYet)
	}
	return nil
}

// restorersOf lists the other runs that have begun to undo a record. They may have died since.
func (h *Holder) restorersOf(ctx context.Context, r *record.Record) ([]string, error) {
	others := filter(holdersOf(r), func(run string) bool { return run != h.ID && !h.isDead(run) })
	if r.Restoring {
		return others, nil
	}
	if !r.MarkedByHeartbeat() {
		return nil, nil
	}
	var restorers []string
	for _, run := range others {
		heartbeat, err := h.readHeartbeat(ctx, run)
		if ignoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil && record.DecodeRun(heartbeat).Restoring {
			restorers = append(restorers, run)
		}
	}
	return restorers, nil
}
