package watch

import (
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// otherRuns tells which of drainguard's other runs are alive, from when their heartbeats were seen to change.
// It compares no clocks, since those of two machines may differ by any amount.
type otherRuns struct {
	state record.State
	beats map[string]beat
}

type beat struct{ renewed, seen time.Time }

func (o *otherRuns) observe(snap *snapshot.Snapshot, now time.Time) {
	o.state = record.ReadState(snap.ConfigMaps)
	beats := map[string]beat{}
	for id, run := range o.state.Runs {
		last, known := o.beats[id]
		if !known || run.Renewed.After(last.renewed) {
			last = beat{renewed: run.Renewed, seen: now}
		}
		beats[id] = last
	}
	o.beats = beats
}

// on names a live run that works on a node, or a roll that has it out, if there is one.
func (o *otherRuns) on(node string, now time.Time) string {
	for _, roll := range o.state.Rolls {
		if slices.Contains(roll.OutNames(), node) {
			return roll.Run
		}
	}
	for id, run := range o.state.Runs {
		// A node may have joined the run's targets after it began.
		holdsCordon := func(r *record.Record) bool { return r.Object == snapshot.NodeRef(node) && r.HeldBy(id) }
		alive := id != engine.WatchRun && now.Sub(o.beats[id].seen) <= run.Lapse()
		if alive && (run.Covers(node) || slices.ContainsFunc(o.state.Records, holdsCordon)) {
			return id
		}
	}
	return ""
}
