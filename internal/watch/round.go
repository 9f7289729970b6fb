package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// round looks at the cluster once, and acts.
func (l *leader) round(ctx context.Context) error {
	if err := l.loadDrains(ctx); err != nil {
		return err
	}
	snap, signals, err := l.look(ctx)
	if err != nil {
		return err
	}
	l.runs.observe(snap, l.Clock.Now())
	l.metrics.setRecords(l.runs.state.Records)
	turns := l.drains.advance(snap, signals, l.Clock.Now(), l.HoldLimit())
	turns = append(turns, l.admit(ctx, snap, signals)...)
	l.logTurns(turns)

	guarded, clearErr := l.guard.Clear(ctx, snap, l.drains.active())
	for _, node := range guarded.Held {
		// --max-hold also runs for a fix that failed, since a part of it may be in place.
		d := l.drains[node]
		d.FixFailed = !d.helped() && !slices.Contains(guarded.Helped, node)
		if !d.held() {
			d.HeldSince = l.Clock.Now().UTC()
		}
	}
	if len(turns) > 0 || (len(guarded.Changes) > 0 && l.Writes()) {
		l.lastNews = l.Clock.Now()
	}
	l.tell(ctx, snap, turns, guarded)
	if clearErr == nil || len(guarded.Blockers) > 0 {
		l.blockers = guarded.Blockers
	}
	// The metrics show a round only once a successor would know of it too.
	defer l.metrics.setDrains(l.drains, turns, l.blockers)
	if !l.Writes() {
		return clearErr
	}
	return errors.Join(clearErr, l.store.save(ctx, l.drains))
}

func (l *leader) loadDrains(ctx context.Context) (err error) {
	if l.drains != nil {
		return nil
	}
	if !l.Writes() {
		l.drains = drains{}
		return nil
	}
	l.drains, err = l.store.load(ctx)
	if errors.Is(err, errUnreadable) {
		l.Log.Warn().Msgf("--max-hold starts anew for every node, since ConfigMap %s is of no use: %v", objectName, err)
		return nil
	}
	return err
}

// look takes the whole cluster only if some node has a signal.
func (l *leader) look(ctx context.Context) (*snapshot.Snapshot, map[string]signal, error) {
	reported := func(node string) bool { return l.drains[node] != nil && l.drains[node].Signal == karpenterBlocked }
	snap := l.view.Snapshot(ctx, snapshot.KindNode, snapshot.KindNodeClaim, snapshot.KindNodePool, snapshot.KindConfigMap)
	if snap != nil && len(l.signals.in(snap, reported)) > 0 {
		snap = l.view.Snapshot(ctx)
	}
	if snap != nil {
		l.blindSince = time.Time{}
		l.blindReads = 0
		return snap, l.signals.in(snap, reported), nil
	}
	snap, err := l.listWithoutWatches(ctx)
	if err != nil {
		return nil, nil, err
	}
	return snap, l.signals.in(snap, reported), nil
}

var errBlind = errors.New("the watches are not open")

// listWithoutWatches lists the cluster now and then, so that one kind that cannot be watched does not keep a fix in place for ever.
func (l *leader) listWithoutWatches(ctx context.Context) (*snapshot.Snapshot, error) {
	if l.blindSince.IsZero() {
		l.blindSince = l.Clock.Now()
	}
	const maxDoublings = 4
	if l.Clock.Since(l.blindSince) < failurePause<<min(l.blindReads, maxDoublings) {
		return nil, errBlind
	}
	l.blindSince = l.Clock.Now()
	l.blindReads++
	return l.view.Read(ctx)
}

// admit starts on the nodes that have a new signal, unless a live run works on them.
func (l *leader) admit(ctx context.Context, snap *snapshot.Snapshot, signals map[string]signal) []transition {
	newcomers := l.drains.newcomers(snap, signals)
	if slices.ContainsFunc(newcomers, func(node string) bool { return l.runs.on(node, l.Clock.Now()) == "" }) {
		// A run's heartbeat comes before its cordon, but their watches keep no order.
		if heartbeats, err := l.view.Read(ctx, snapshot.KindConfigMap); err == nil {
			l.runs.observe(heartbeats, l.Clock.Now())
		}
	}
	leftTo := map[string]string{}
	var turns []transition
	for _, node := range slices.Concat(newcomers, l.drains.active()) {
		run := l.runs.on(node, l.Clock.Now())
		switch d := l.drains[node]; {
		case run == "" && d == nil:
			l.drains[node] = &drain{UID: snap.Node(node).UID, Signal: signals[node]}
			turns = append(turns, transition{node: node, turn: started, drain: *l.drains[node]})
		case run != "" && (d == nil || !d.held()):
			// What is held already stays, as that run's plan has counted on it.
			delete(l.drains, node)
			leftTo[node] = run
			if l.leftTo[node] != run {
				l.Log.Info().Str("node", node).Msgf("leaving %s to drainguard run %s", node, run)
				l.lastNews = l.Clock.Now()
			}
		}
	}
	l.leftTo = leftTo
	return turns
}
