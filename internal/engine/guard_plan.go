package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// lessonsLast is how long a Guard believes what the server has said of a new pod or a change.
const lessonsLast = time.Minute

// withdrawnFor keeps a danger that comes and goes from having a PDB changed each time.
const withdrawnFor = 5 * time.Minute

// lessons are what a Guard keeps from one plan to the next, so that it does not ask the server the same every few seconds.
type lessons struct {
	probed   snapshot.Probed
	probedAt time.Time
	// probedFor are the targets at that time.
	probedFor []string
	// blockingSince has each PDB that the last plan found in the way.
	blockingSince map[snapshot.Ref]time.Time
	// withdrawn has when each PDB was put back to keep its workload up.
	withdrawn   map[snapshot.Ref]time.Time
	refreshedAt time.Time
	// joined has the other runs' changes that the Guard has tried to join.
	joined map[snapshot.Ref]bool
}

// plan leaves in the run a plan whose changes the server has accepted in a dry run.
func (g *Guard) plan(ctx context.Context, snap *snapshot.Snapshot) error {
	r := g.run
	if r.Clock.Since(g.probedAt) > lessonsLast || !slices.Equal(g.probedFor, r.drain.Targets) {
		g.probed = snapshot.Probed{}
		g.probedFor = nil
		r.policy.Refused = map[snapshot.Ref]string{}
	}
	maps.DeleteFunc(g.withdrawn, func(_ snapshot.Ref, at time.Time) bool { return r.Clock.Since(at) > withdrawnFor })
	for pdb := range g.withdrawn {
		r.policy.Refused[pdb] = pdb.Name + " was put back a moment ago, since its workload would have gone down"
	}
	r.policy.Overdue = g.overdue()
	if err := g.choose(ctx, snap, quickly); err != nil || len(r.chosen.Changes) == 0 {
		return err
	}
	if slices.ContainsFunc(r.chosen.Changes, func(change fix.Change) bool { return r.applied[change.Object] == change.Action }) {
		// The cache may be behind, so it takes a fresh read to show a revert.
		var err error
		if snap, err = g.view.Read(ctx); err != nil {
			return err
		}
		r.drain.Targets = slices.DeleteFunc(slices.Clone(r.drain.Targets), func(node string) bool { return snap.Node(node) == nil })
		if err := g.choose(ctx, snap, quickly); err != nil {
			return err
		}
		r.countReverts(r.chosen.Changes)
	}
	if g.probedFor == nil {
		r.probeReplacements(ctx)
		g.probed = snap.Probed
		g.probedAt = r.Clock.Now()
		g.probedFor = r.drain.Targets
	}
	for {
		if err := g.choose(ctx, snap, thoroughly); err != nil || g.options.DryRun == DryRunClient {
			return err
		}
		if again, err := g.tryChanges(ctx); !again {
			return err
		}
	}
}

// A thorough plan also tries the other choices that the scheduler might make.
const quickly, thoroughly = true, false

func (g *Guard) choose(ctx context.Context, snap *snapshot.Snapshot, quick bool) (err error) {
	r := g.run
	snap.Probed = g.probed
	r.planner = plan.New(snap, r.Rules.GeneratedBy)
	r.drain.Quick = quick
	r.chosen, err = r.chooseFixes(ctx, r.planner, r.drain, &r.policy)
	return err
}

// tryChanges makes a dry run. If the server refuses some changes, it asks for a plan without them, so that the others are still made.
func (g *Guard) tryChanges(ctx context.Context) (planAgain bool, err error) {
	r := g.run
	edits := fix.Edits(r.chosen.Changes)
	refusal := r.holder.DryRun(ctx, edits)
	if refusal == nil {
		return false, nil
	}
	if kube.Transient(refusal) && !kube.Denied(refusal) && !kube.WebhookDown(refusal) {
		return false, refusal
	}
	known := len(r.policy.Refused)
	var lock sync.Mutex
	_ = kube.Each(ctx, edits, func(ctx context.Context, edit fix.Edit) error {
		if err := r.holder.DryRun(ctx, []fix.Edit{edit}); err != nil {
			lock.Lock()
			defer lock.Unlock()
			r.policy.Refused[edit.Object] = err.Error()
		}
		return nil
	})
	if len(r.policy.Refused) > known {
		return true, nil
	}
	// No plan does without the refused change, so none is made.
	r.chosen.Plan.Add(nil, withDetail(r.chosen.Cleared, refusal.Error())...)
	r.chosen.Changes = nil
	r.chosen.Cleared = nil
	return false, context.Cause(ctx)
}

func (g *Guard) overdue() []snapshot.Ref {
	return slices.DeleteFunc(slices.Collect(maps.Keys(g.blockingSince)), func(pdb snapshot.Ref) bool {
		return g.run.Clock.Since(g.blockingSince[pdb]) < g.options.Patience
	})
}

// blockers lists those of the plan that are worth telling of: no exception covers them, and waiting will not clear them, or has not.
func (g *Guard) blockers() []finding.Finding {
	r := g.run
	now := r.Clock.Now()
	allow := g.options.Rules.Allow.InForce(now)
	since := map[snapshot.Ref]time.Time{}
	var blockers []finding.Finding
	for _, f := range r.chosen.Plan.Findings {
		if f.Severity != finding.Blocker {
			continue
		}
		if f.Rule == finding.Unhealthy && len(f.Budgets) > 0 {
			pdb := f.Budgets[0].Object
			since[pdb] = now
			if first, known := g.blockingSince[pdb]; known {
				since[pdb] = first
			}
			// Every drain uses a budget up for a while.
			if !slices.Contains(r.policy.Overdue, pdb) {
				continue
			}
		}
		if allow.For(&f) == nil {
			blockers = append(blockers, f)
		}
	}
	g.blockingSince = since
	return blockers
}
