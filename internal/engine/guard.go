package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/undo"
)

// WatchRun is the run ID of every Guard, so that one goes on with the holds of another. Only one may work at a time.
const WatchRun = "watch"

const (
	// guardRenewal lets the heartbeat outlast a change of leader.
	guardRenewal = 5 * time.Second
	// guardRetryTimeout is short, since a Guard soon tries again anyway.
	guardRetryTimeout = 5 * time.Second
)

// GuardOptions are those of a Guard.
type GuardOptions struct {
	// The exceptions of Rules only keep blockers from being reported. They never justify a fix.
	Rules Rules
	Fixes Fixes
	// MaxHold is the longest that fixes should be held for one node. The default is DefaultMaxHold.
	MaxHold *time.Duration
	DryRun  DryRun
	// By is as in WriteOptions.
	By string
}

// Writes reports whether this is no dry run.
func (o GuardOptions) Writes() bool { return o.DryRun == NoDryRun }

// HoldLimit is MaxHold, or its default.
func (o GuardOptions) HoldLimit() time.Duration { return ptr.Deref(o.MaxHold, DefaultMaxHold) }

// patience is how long a blocker that waiting may clear is left alone.
func (o GuardOptions) patience() time.Duration { return min(10*time.Minute, o.HoldLimit()/2) }

// Guard holds the fixes for drains that other tools run, as those come and go. It never cordons or evicts.
// It is not safe for concurrent use.
type Guard struct {
	options GuardOptions
	view    *View
	// run is nil while there is no drain and no hold. resumed is set once it has looked for a predecessor's holds.
	run     *holding
	resumed bool
	// loose are the undos that left something for a person to look at, until they are taken.
	loose []record.Result
	memory
}

// Guarded is where the drains stand.
type Guarded struct {
	// Changes are those just made, or in a dry run those that would be.
	Changes []fix.Change
	// Held are the nodes for whose drains something is held. Helped leaves out those whose fixes failed.
	Held, Helped []string
	// Blockers are those that stay.
	Blockers []finding.Finding
}

// NewGuard writes nothing.
func (v *View) NewGuard(options GuardOptions) *Guard { return &Guard{options: options, view: v} }

// NewUndoGuard returns a Guard that is only for Release, and so needs no View.
func (e *Engine) NewUndoGuard(ctx context.Context, options GuardOptions) (*Guard, error) {
	v := &View{call: e.newCall(ctx)}
	return v.NewGuard(options), v.checkCluster(ctx)
}

// Permissions are those without which no fix that the options allow could be made.
func (o GuardOptions) Permissions(stateNamespace string) []kube.Permission {
	var edits []fix.Edit
	for _, pdb := range o.Fixes.Named {
		edits = append(edits, fix.Edit{Object: pdb})
	}
	if o.Fixes.Generated {
		edits = append(edits, fix.Edit{Object: snapshot.Ref{Kind: snapshot.KindBudget}})
	}
	if o.Fixes.Surge {
		edits = append(edits, fix.Edit{Object: snapshot.Ref{Kind: snapshot.KindDeployment}})
	}
	if len(edits) == 0 || o.DryRun == DryRunClient {
		return nil
	}
	return slices.Concat(undo.EditPermissions(edits), undo.StatePermissions(stateNamespace))
}

// Clear makes the changes that the drain of these nodes needs, and puts back all others that it holds.
// With no nodes, the snapshot needs only the ConfigMaps. The result is good as far as it goes, even with an error.
func (g *Guard) Clear(ctx context.Context, snap *snapshot.Snapshot, nodes []string) (Guarded, error) {
	if len(nodes) == 0 {
		state := record.ReadState(snap.ConfigMaps)
		if _, beats := state.Runs[WatchRun]; g.run == nil && !beats && len(undo.RecordsOf(state, WatchRun)) == 0 {
			return Guarded{}, nil
		}
		return Guarded{}, g.Release(ctx)
	}
	if err := g.start(ctx); err != nil {
		return Guarded{}, err
	}
	r := g.run
	r.Targets.Names = nodes
	if err := g.plan(ctx, snap); err != nil {
		return Guarded{}, err
	}
	guarded := Guarded{Changes: r.chosen.Changes, Blockers: g.blockers()}
	if !g.options.Writes() {
		return guarded, nil
	}
	applyErr := g.apply(ctx)
	if applyErr != nil {
		guarded.Changes = nil
		guarded.Blockers = slices.Concat(guarded.Blockers, withFailure(r.chosen.Cleared, applyErr))
	}
	returnErr := g.putBack(ctx, g.unneeded())
	guarded.Held = g.relyingOn(g.holds(), r.chosen.Cleared)
	guarded.Helped = g.helped(applyErr)
	return guarded, errors.Join(applyErr, returnErr)
}

func withFailure(findings []finding.Finding, err error) (remarked []finding.Finding) {
	for _, f := range findings {
		remarked = append(remarked, f.WithRemark(err))
	}
	return remarked
}

func (g *Guard) start(ctx context.Context) error {
	if err := g.options.Validate(); err != nil {
		return err
	}
	if g.run == nil {
		planOptions := PlanOptions{External: true, Fixes: g.options.Fixes, Rules: Rules{GeneratedBy: g.options.Rules.GeneratedBy}}
		// The other tool decides whether such pods go.
		planOptions.Pods = Pods{Force: true, DeleteEmptyDir: true}
		c := &call{Config: g.view.Config, client: g.view.client, untimed: g.view.untimed}
		g.run = c.newHolding("watch", planOptions, WriteOptions{RunID: WatchRun, By: g.options.By, RenewEvery: new(guardRenewal)})
		g.run.read = func(ctx context.Context) (*snapshot.Snapshot, error) { return g.view.Read(ctx) }
		g.run.consented = g.options.Fixes.Generated || len(g.options.Fixes.Named) > 0
		g.run.policy.BestEffort = true
		g.run.policy.LastingOnly = true
		g.resumed = !g.options.Writes()
		g.memory = memory{withdrawn: map[snapshot.Ref]time.Time{}, joined: map[snapshot.Ref]bool{}}
	}
	g.run.holder.SetRetryTimeout(guardRetryTimeout)
	if g.resumed {
		return nil
	}
	err := g.run.holder.Resume(ctx)
	g.resumed = err == nil
	return err
}

// Release puts back all that this Guard holds, or that one before it left. What fails is still held.
func (g *Guard) Release(ctx context.Context) error {
	if err := g.start(ctx); err != nil {
		return err
	}
	if err := g.putBack(ctx, g.run.holder.Held()); err != nil {
		return err
	}
	// Only the heartbeat is left.
	g.run.holder.Release(ctx, restoreAll)
	g.run = nil
	return nil
}

// TakeLooseEnds returns the undos since the last call that did not put an object back as it was, or left a sync stopped.
func (g *Guard) TakeLooseEnds() []record.Result {
	loose := g.loose
	g.loose = nil
	return loose
}

// HandOver stops, and leaves every change in place for the next Guard.
func (g *Guard) HandOver() {
	if g.run != nil {
		g.run.holder.StepDown()
	}
	g.run = nil
}
