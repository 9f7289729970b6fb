package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/undo"
)

func (g *Guard) apply(ctx context.Context) error {
	r := g.run
	if err := g.join(ctx); err != nil {
		return err
	}
	if err := r.hold(ctx, fix.Edits(r.chosen.Changes), r.chosen.Changes); err != nil {
		return err
	}
	switch {
	case len(r.chosen.Changes) > 0:
		r.refreshStale(ctx, r.chosen.Plan.Cluster, onlyAfterOverlap)
		g.refreshedAt = r.Clock.Now()
	case len(r.holder.Held()) > 0 && r.Clock.Since(g.refreshedAt) > answersLast:
		// That refresh may have failed, or its leader have been killed first.
		r.refreshStale(ctx, r.chosen.Plan.Cluster, anyWithConsent)
		g.refreshedAt = r.Clock.Now()
	}
	return nil
}

// join keeps another run's change in place if that run ends before these drains do.
func (g *Guard) join(ctx context.Context) error {
	r := g.run
	relied := map[snapshot.Ref]bool{}
	anyNew := false
	for _, change := range r.cluster.State.Records {
		mayJoin := !change.HeldBy(WatchRun) && !change.Restoring
		if mayJoin && r.reliesOn(r.cluster.Snap, change) && !g.exposes(change) {
			relied[change.Object] = true
			anyNew = anyNew || !g.joined[change.Object]
		}
	}
	if anyNew && g.options.Fixes.Any() {
		if err := r.join(ctx, r.cluster); err != nil {
			return err
		}
	}
	g.joined = relied
	return nil
}

// holds lists the Guard's records. One that it has just written may be missing.
func (g *Guard) holds() []*record.Record { return undo.RecordsOf(g.run.cluster.State, WatchRun) }

// unneeded lists the holds that no drain relies on, and those that would now let a workload go down.
func (g *Guard) unneeded() []snapshot.Ref {
	r := g.run
	var objects []snapshot.Ref
	holds := g.holds()
	seesAll := len(holds) >= len(r.holder.Held())
	for _, held := range holds {
		switch {
		case !seesAll && record.IsSyncer(held.Object):
			// The record that relies on it may be one that the cache still lacks.
		case slices.ContainsFunc(r.chosen.Changes, func(change fix.Change) bool { return change.Object == held.Object }):
		case !r.reliesOn(r.cluster.Snap, held):
			objects = append(objects, held.Object)
		case g.exposes(held):
			objects = append(objects, held.Object)
			g.withdrawn[held.Object] = r.Clock.Now()
		}
	}
	return objects
}

// exposes reports whether a changed PDB covers a workload that the plan expects to go down.
func (g *Guard) exposes(change *record.Record) bool {
	if change.Budget == nil || change.HeldOff() {
		return false
	}
	current := g.run.chosen.Plan
	return slices.ContainsFunc(podsAffected(g.run.cluster.Snap, change), func(pod *snapshot.Pod) bool {
		blocks := func(rule finding.RuleID) bool {
			return slices.ContainsFunc(current.Findings, func(f finding.Finding) bool {
				return f.Rule == rule && f.Severity == finding.Blocker && f.Subject == pod.Workload
			})
		}
		// A PDB that never refills keeps the last pod where it is.
		return blocks(rules.Outage) || (current.Table.Of(pod.Workload).Down() && !blocks(rules.NeverRefills))
	})
}

// helped lists the targets for which a change has really been made.
func (g *Guard) helped(applyErr error) []string {
	r := g.run
	made := slices.DeleteFunc(g.holds(), func(held *record.Record) bool { return r.holder.Unmade(held.Object) })
	anyUnmade := slices.ContainsFunc(r.chosen.Changes, func(change fix.Change) bool { return r.holder.Unmade(change.Object) })
	if applyErr == nil && !anyUnmade {
		return g.relyingOn(made, r.chosen.Cleared)
	}
	// A fix may take several changes, and is of no help until all are made.
	failed := g.relyingOn(nil, r.chosen.Cleared)
	return slices.DeleteFunc(g.relyingOn(made, nil), func(node string) bool { return slices.Contains(failed, node) })
}

// relyingOn lists the targets that have a pod of these holds or findings, or none if nothing is held.
func (g *Guard) relyingOn(holds []*record.Record, cleared []finding.Finding) []string {
	r := g.run
	var pods []*snapshot.Pod
	for _, f := range cleared {
		pods = append(pods, f.Pods...)
	}
	for _, held := range holds {
		pods = append(pods, podsAffected(r.cluster.Snap, held)...)
	}
	return slices.DeleteFunc(slices.Clone(r.drain.Targets), func(node string) bool {
		return len(r.holder.Held()) == 0 || !slices.ContainsFunc(pods, func(pod *snapshot.Pod) bool { return pod.Node == node })
	})
}

func (g *Guard) putBack(ctx context.Context, objects []snapshot.Ref) error {
	if len(objects) > 0 {
		g.run.holder.FindDeadPeers(ctx)
	}
	var failures []error
	for _, result := range g.run.holder.Return(ctx, objects...) {
		if err := result.Err(); err != nil {
			failures = append(failures, err)
			continue
		}
		if result.Status == record.LeftAlone || result.Unsynced != nil {
			g.loose = append(g.loose, result)
		}
		// Otherwise the next drain that needs this change would take it for reverted.
		delete(g.run.applied, result.Object)
		delete(g.run.policy.Reverted, result.Object)
	}
	return errors.Join(failures...)
}
