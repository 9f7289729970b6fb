// Package roll takes nodes out in batches: it has each batch drained, runs the user's command, waits for the nodes and
// the workloads, and goes on. It saves its progress before each step that a later attempt must know of.
package roll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Kinds are those that a roll reads while it waits.
var Kinds = []string{
	snapshot.KindNode, snapshot.KindPod, snapshot.KindDaemonSet, snapshot.KindDeployment,
	snapshot.KindReplicaSet, snapshot.KindReplicationController, snapshot.KindStatefulSet,
}

// Holder keeps the roll's progress, and its changes to nodes.
type Holder interface {
	SaveRoll(ctx context.Context, progress *record.Roll) error
	MarkForRoll(ctx context.Context, nodes []*corev1.Node, toDo []string) error
	Reopen(ctx context.Context, node string) error
}

// Node is what the user's command is told.
type Node struct{ Name, IP, Zone, ProviderID string }

// Batch is a drain that has been planned, and that passes.
type Batch struct {
	Plan *plan.Plan
	// StaysShort are the workloads that the user has allowed not to be whole again.
	StaysShort []snapshot.Ref
	// Drain ends with the nodes empty, cordoned and out of the load balancers, and with its fixes put back.
	Drain func(context.Context) error
}

// BlockedError is the error of a batch whose plan does not pass. MayClear is set if waiting could help.
type BlockedError struct{ MayClear bool }

func (*BlockedError) Error() string { return "the next batch is blocked" }

// Options are the user's.
type Options struct {
	Expect Expect
	// Command runs for each node of a batch, all at once. It has to end soon after its context.
	Command func(context.Context, Node) error
	// Check, if set, has to pass before each batch and after the last.
	Check func(context.Context) error
	// NodeTimeout bounds each batch, and each wait for the check. Soak is the pause between batches.
	NodeTimeout, Soak time.Duration
	// SignTimeout is how long a command that failed may take to show on its node all the same.
	// UnseenTimeout is that for one whose end nobody saw, and which may still be running.
	SignTimeout, UnseenTimeout time.Duration
	// StallTimeout is how long a workload that need not be whole gets to start a pod.
	StallTimeout time.Duration
	Allow        finding.Exceptions
}

// Roll is one attempt at a roll. It is not safe for concurrent use.
type Roll struct {
	Options
	State  *record.Roll
	Holder Holder
	Clock  clock.Clock
	Log    zerolog.Logger
	// Read returns the Kinds, which may come from a cache unless afresh is set.
	Read func(ctx context.Context, afresh bool) (*snapshot.Snapshot, error)
	// PlanBatch plans the next batch of State on a fresh read.
	PlanBatch func(context.Context) (Batch, error)
	// Progress, if set, is called whenever there is news.
	Progress func(*status.Roll)
	// Planned are the batches that the roll is expected to take.
	Planned []plan.Batch

	// waits has what each node that is out waits for, and wait what the roll itself does.
	waits map[string]status.Wait
	wait  status.Wait
	// looksBack is since when each node has looked as if it were back.
	looksBack  map[string]time.Time
	batchBegan time.Time
	finished   []status.Batch
	// commandTime is how much longer those took than their drains should have.
	commandTime time.Duration
}

// Run does the nodes that are left. After an error, State says how far it has come.
func (r *Roll) Run(ctx context.Context) error {
	for first := true; len(r.State.Unfinished()) > 0; first = false {
		if !first {
			if err := r.between(ctx); err != nil {
				return err
			}
		}
		if err := r.within(ctx, r.rollBatch); err != nil {
			return err
		}
		if err := r.AwaitCheck(ctx); err != nil {
			return err
		}
	}
	return nil
}

// between checks again after a pause, as what the pause was for may have gone wrong in it.
func (r *Roll) between(ctx context.Context) error {
	if r.Soak == 0 {
		return nil
	}
	r.setWait(status.Waiting(status.NodeTurn, "pauses for %s", r.Soak))
	if !kube.Sleep(ctx, r.Clock, r.Soak) {
		return context.Cause(ctx)
	}
	if err := r.within(ctx, r.awaitWhole); err != nil {
		return err
	}
	return r.AwaitCheck(ctx)
}

// within gives a step the time of one batch, and says what it still waited for if that ends it.
func (r *Roll) within(ctx context.Context, step func(context.Context) error) error {
	timedOut := fmt.Errorf("%w after %s (%s)", errTimedOut, r.NodeTimeout, option.NodeTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, r.NodeTimeout, timedOut)
	defer cancel()
	err := step(ctx)
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err)
	}
	if err != nil && ctx.Err() != nil && r.wait.Message != "" {
		err = fmt.Errorf("%w: the roll %s", err, r.wait.Message)
	}
	r.setWait(status.Wait{})
	return err
}

var errTimedOut = errors.New("timed out")

func (r *Roll) rollBatch(ctx context.Context) error {
	r.batchBegan = r.Clock.Now()
	if err := r.mark(ctx); err != nil || len(r.State.Unfinished()) == 0 {
		return err
	}
	batch, err := r.awaitPassingPlan(ctx)
	if err != nil {
		return err
	}
	nodes := batch.Plan.Targets
	r.Log.Info().Msgf("next batch: %s (%d of %d done)", plaintext.List(nodes), len(r.State.Done), r.State.Total())
	r.takeOut(batch)
	if err := r.Holder.SaveRoll(ctx, r.State); err != nil {
		return err
	}
	if err := batch.Drain(ctx); err != nil {
		return err
	}
	if err := r.runCommands(ctx); err != nil {
		return err
	}
	if err := r.awaitWhole(ctx); err != nil {
		return err
	}
	took := r.Clock.Since(r.batchBegan)
	r.finished = append(r.finished, status.Batch{Nodes: nodes, Took: took})
	r.commandTime += max(0, took-batch.Plan.EstimateTime().Likely)
	return nil
}

// mark drops the nodes that have gone, and before the first batch marks the others.
func (r *Roll) mark(ctx context.Context) error {
	now, err := r.Read(ctx, true)
	if err != nil {
		return err
	}
	r.DropGone(now)
	if len(r.finished) > 0 {
		return nil
	}
	var nodes []*corev1.Node
	for _, name := range slices.Compact(slices.Sorted(slices.Values(r.State.Nodes()))) {
		if node := now.Node(name); node != nil {
			nodes = append(nodes, node)
		}
	}
	return r.Holder.MarkForRoll(ctx, nodes, r.State.Unfinished())
}

// DropGone counts as done the nodes that have gone before their command ran. One that has the name of such a node
// may be the same machine, registered again, so it takes that one's place among those to come.
func (r *Roll) DropGone(now *snapshot.Snapshot) {
	state := r.State
	var again []snapshot.Identity
	isGone := func(was snapshot.Identity) bool {
		switch named := now.Node(was.Name); {
		case named == nil:
			r.Log.Warn().Str("node", was.Name).Msgf("node %s has gone, so the command does not run for it", was.Name)
			state.Done = append(state.Done, was.Name)
			state.Gone = append(state.Gone, was.Name)
		case named.UID != was.UID:
			again = append(again, snapshot.Identity{Name: named.Name, UID: named.UID})
		default:
			return false
		}
		return true
	}
	state.ToDo = slices.DeleteFunc(state.ToDo, isGone)
	state.Out = slices.DeleteFunc(state.Out, func(node *record.OutNode) bool { return isGone(node.Identity) })
	state.ToDo = append(state.ToDo, again...)
}

// awaitPassingPlan can afford to wait, as a batch that is blocked has changed nothing.
func (r *Roll) awaitPassingPlan(ctx context.Context) (Batch, error) {
	var blockedBy error
	for {
		began := r.Clock.Now()
		batch, err := r.PlanBatch(ctx)
		if ctx.Err() != nil && blockedBy != nil {
			return batch, blockedBy
		}
		if blocked, is := errors.AsType[*BlockedError](err); !is || !blocked.MayClear {
			r.setWait(status.Wait{})
			return batch, err
		}
		if blockedBy == nil {
			r.Log.Warn().Msgf("%v; planning again until that clears", err)
		}
		blockedBy = err
		r.setWait(status.Waiting(status.PDB, "waits for a blocker to clear"))
		if !kube.Sleep(ctx, r.Clock, max(2*time.Second, 5*r.Clock.Since(began))) {
			return batch, err
		}
	}
}

// takeOut notes what will tell whether the batch's nodes are back, and its workloads whole.
func (r *Roll) takeOut(batch Batch) {
	state := r.State
	before := batch.Plan.Snap
	if len(state.Out) == 0 {
		state.Known = nil
		for _, node := range before.Nodes {
			state.Known = append(state.Known, node.UID)
		}
		for _, name := range batch.Plan.Targets {
			state.Out = append(state.Out, outNode(before, before.Node(name)))
		}
		state.ToDo = slices.DeleteFunc(state.ToDo, func(node snapshot.Identity) bool { return batch.Plan.IsTarget[node.Name] })
	}
	for _, row := range batch.Plan.Table.Rows {
		// An earlier attempt's count is from before it took any pod.
		isKnown := slices.ContainsFunc(state.Disturbed, func(d record.Disturbed) bool { return d.Ref == row.Ref })
		if !isKnown && !slices.Contains(batch.StaysShort, row.Ref) {
			state.Disturbed = append(state.Disturbed, record.Disturbed{Ref: row.Ref, Ready: row.Ready})
		}
	}
}

// AwaitCheck tries the user's check until it passes.
func (r *Roll) AwaitCheck(ctx context.Context) error {
	if r.Check == nil {
		return nil
	}
	return r.within(ctx, func(ctx context.Context) error {
		r.setWait(status.Waiting(status.HealthCheck, "waits for %s", option.Check))
		for pause := 500 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
			err := r.Check(ctx)
			if err == nil {
				return nil
			}
			if ctx.Err() == nil {
				r.setWait(status.Waiting(status.HealthCheck, "waits for %s, which fails: %v", option.Check, err))
			}
			if !kube.Sleep(ctx, r.Clock, pause) {
				return context.Cause(ctx)
			}
		}
	})
}
