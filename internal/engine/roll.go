package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/roll"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/source"
	"github.com/drainguard/drainguard/internal/status"
)

// Roll plans the drains of all the targets in batches, and then takes each batch out, has the command run, and waits for it.
// If the cluster has an unfinished roll of the same targets, it resumes that. Unless Config gives it one, it has no timeout.
func (e *Engine) Roll(ctx context.Context, options RollOptions) Result {
	untimed := *e
	untimed.config.Timeout = new(ptr.Deref(e.config.Timeout, 0))
	return untimed.offeringWayOut(ctx, options.DrainOptions, func(e *Engine, drain DrainOptions, offered []finding.Setting) Result {
		options.DrainOptions = drain
		for _, setting := range offered {
			if setting.Option == option.NodeTimeout {
				options.NodeTimeout = new(max(setting.Timeout, ptr.Deref(options.NodeTimeout, 0)))
			}
		}
		return e.rollOnce(ctx, options)
	})
}

func (e *Engine) rollOnce(ctx context.Context, options RollOptions) Result {
	return e.do(ctx, options.Validate(), func(ctx context.Context, c *call) error {
		if options.Returning && options.Expect == roll.ExpectEither {
			options.Expect = roll.ExpectReboot
		}
		options.Returning = options.Expect.KeepsDisk()
		r := &rollRun{drainRun: c.newDrain(record.CommandRoll, options.DrainOptions), rollOptions: options}
		r.roll = r.newRoll()
		defer r.stopFollowing()
		return r.execute(ctx)
	})
}

// rollRun is a run whose work is a drain for each batch. They all hold their changes under its ID.
type rollRun struct {
	*drainRun
	rollOptions RollOptions
	roll        *roll.Roll
	// resumed counts the nodes that earlier attempts did, if there were any.
	resumed *int
	// following has the roll's kinds, from the first wait on.
	following *source.Cache
	unfollow  func()
}

func (r *rollRun) newRoll() *roll.Roll {
	options := r.rollOptions
	nodeTimeout := ptr.Deref(options.NodeTimeout, DefaultNodeTimeout)
	loop := &roll.Roll{
		Options: roll.Options{
			Expect:        options.Expect,
			Command:       options.Command,
			Check:         options.Check,
			NodeTimeout:   nodeTimeout,
			UnseenTimeout: ptr.Deref(options.Pacing.UnreachableWait, nodeTimeout),
			Soak:          options.Pacing.Soak,
			SignTimeout:   ptr.Deref(options.Pacing.UnreachableWait, DefaultUnreachableWait),
			StallTimeout:  options.Pacing.stallTimeout(),
			Allow:         r.drain.Allow,
		},
		Holder:    r.holder,
		Clock:     r.Clock,
		Log:       r.Log,
		Read:      r.readForRoll,
		PlanBatch: r.planBatch,
	}
	if options.Progress != nil {
		loop.Progress = func(now *status.Roll) { options.Progress(status.Progress{Roll: now}) }
	}
	return loop
}

func (r *rollRun) execute(ctx context.Context) error {
	if r.offline() && r.DryRun != DryRunClient {
		return fmt.Errorf("files can only be planned with; add %s, or leave out %s", option.DryRun, option.From)
	}
	snap, err := r.readCluster(ctx)
	if snap == nil {
		return err
	}
	state := record.ReadState(snap.ConfigMaps)
	if len(state.Rolls) > 0 && r.DryRun == NoDryRun {
		// A snapshot lacks the version at which a roll is taken over.
		if state, err = r.holder.State(ctx); err != nil {
			return err
		}
	}
	r.roll.State = state.RollOf(r.Targets.String())
	if r.roll.State != nil && snap.Knows(snapshot.KindNode) {
		return r.resume(ctx, snap)
	}
	if goOn, err := r.resolveTargets(ctx, snap); !goOn {
		return err
	}
	r.roll.State = r.begin(snap)
	if err := r.checkNoOtherRoll(state); err != nil {
		return err
	}
	if goOn, err := r.planAndAsk(ctx, snap); !goOn {
		return err
	}
	if err := r.roll.AwaitCheck(ctx); err != nil {
		r.endProgress()
		return fmt.Errorf("%w. Nothing was changed", err)
	}
	err = r.claim(ctx)
	if err == nil {
		err = r.roll.Run(ctx)
	}
	r.finish(ctx, err)
	return nil
}

func (r *rollRun) begin(snap *snapshot.Snapshot) *record.Roll {
	state := &record.Roll{Run: r.holder.ID, Targets: r.Targets.String(), By: r.By, Since: r.started.UTC().Truncate(time.Second)}
	for _, name := range r.drain.Targets {
		state.ToDo = append(state.ToDo, snapshot.Identity{Name: name, UID: snap.Node(name).UID})
	}
	return state
}

// claim makes the roll this attempt's, and then looks again for another: of two that begin together, at least one sees the other.
func (r *rollRun) claim(ctx context.Context) error {
	r.result.Run.ID = r.holder.ID
	r.holder.Nodes = r.roll.State.Unfinished()
	r.roll.State.Attempt = rand.Text()
	if err := r.holder.SaveRoll(ctx, r.roll.State); err != nil {
		return err
	}
	state, err := r.holder.State(ctx)
	if err != nil {
		return err
	}
	return r.checkNoOtherRoll(state)
}

func (r *rollRun) checkNoOtherRoll(state record.State) error {
	own := r.roll.State
	for _, other := range state.Rolls {
		theirs := other.Nodes()
		shared := slices.DeleteFunc(own.Unfinished(), func(name string) bool { return !slices.Contains(theirs, name) })
		if other.Run != own.Run && len(shared) > 0 {
			const format = "%s, has %s too; let its own command finish it, or abandon it with 'drainguard restore %s'"
			return fmt.Errorf(format, other.Summary(), plaintext.Named("node", shared), other.Run)
		}
	}
	for _, unreadable := range state.Unreadable {
		if record.IsRollName(unreadable.ConfigMap.Name) {
			return fmt.Errorf("cannot tell whether another roll has these nodes: %w", unreadable)
		}
	}
	return nil
}

// nextBatches describes what is left of the roll to the planner.
func (r *rollRun) nextBatches(nextOnly bool) model.Options {
	state := r.roll.State
	share := ptr.Deref(r.rollOptions.MaxUnavailable, intstr.FromString(DefaultMaxUnavailable))
	// The value has been checked.
	limit, _ := intstr.GetScaledValueFromIntOrPercent(&share, state.Total(), false)
	options := r.drain
	options.Targets = model.SortedSet(state.Unfinished())
	options.MaxParallelNodes = ptr.Deref(r.Pacing.MaxParallelNodes, 0)
	options.Replaced = r.rollOptions.Expect == roll.ExpectReplace
	options.Roll = &model.Roll{
		MaxUnavailable: max(1, limit),
		Canary:         !state.Proven,
		Out:            state.OutNames(),
		NodeTimeout:    r.roll.NodeTimeout,
		BalancerWait:   ptr.Deref(r.options.BalancerWait, DefaultBalancerWait),
		NextOnly:       nextOnly,
	}
	return options
}

// planAndAsk plans all that is left of the roll, and reports whether it may start.
func (r *rollRun) planAndAsk(ctx context.Context, snap *snapshot.Snapshot) (goOn bool, err error) {
	if len(r.roll.State.Unfinished()) > 0 {
		r.drain = r.nextBatches(false)
	}
	if err := r.makePlan(ctx, snap); err != nil {
		return false, err
	}
	r.roll.Planned = r.result.Batches
	r.noteStatus()
	if !r.passes() {
		return false, r.findWayOut(ctx)
	}
	edits := r.edits()
	if !r.offline() {
		if permitted, err := r.checkPermissions(ctx, r.permissions(edits)); !permitted {
			return false, err
		}
	}
	if r.DryRun != NoDryRun {
		return false, r.endDryRun(ctx, edits)
	}
	if err := r.seekApproval(ctx); err != nil {
		return false, err
	}
	if err := r.holder.DryRunSample(ctx, edits); err != nil {
		return false, fmt.Errorf("%w. Nothing was changed", err)
	}
	return true, nil
}

// resume takes over the roll of an attempt that has ended. It first finishes what that left half done,
// which needs no consent, and without which the rest could not be planned.
func (r *rollRun) resume(ctx context.Context, snap *snapshot.Snapshot) error {
	state := r.roll.State
	r.resumed = new(len(state.Done))
	r.drain.RunID = state.Run
	if r.DryRun != NoDryRun {
		r.roll.DropGone(snap)
		if len(state.Unfinished()) == 0 {
			r.nothingToDo(status.CaveatDryRun, state.Summary()+", has only its last checks left")
			return nil
		}
		_, err := r.planAndAsk(ctx, snap)
		return err
	}
	alive, err := r.holder.IsAlive(ctx, state.Run)
	if err != nil {
		return err
	}
	if alive {
		return fmt.Errorf("%s, is running as run %s of %s; wait for that to end. Nothing was changed", state.Summary(), state.Run, state.By)
	}
	r.Log.Info().Msgf("resuming %s, which began at %s", state.Summary(), state.Since.Format(time.RFC3339))
	r.holder.ID = state.Run
	r.result.Verdict = plan.Drainable
	state.By = r.By
	r.finish(ctx, r.carryOn(ctx))
	return nil
}

func (r *rollRun) carryOn(ctx context.Context) error {
	// A batch that was only being drained begins again, with the check.
	r.roll.State.CallOff()
	if err := r.claim(ctx); err != nil {
		return err
	}
	if err := r.holder.Resume(ctx); err != nil {
		return err
	}
	r.returnAllButOutNodes(ctx)
	if err := r.roll.Resume(ctx); err != nil {
		return err
	}
	snap, err := r.readAndCheck(ctx)
	if err != nil || len(r.roll.State.Unfinished()) == 0 {
		return err
	}
	if err := r.drain.DrainRules.Cover(r.roll.State.Unfinished()); err != nil {
		return err
	}
	r.endProgress()
	if goOn, err := r.planAndAsk(ctx, snap); !goOn {
		r.result.Run.Blockers = finding.Filter(r.result.Findings, finding.Finding.Blocks)
		return cmp.Or(err, errors.New("the rest of the roll is blocked"))
	}
	return r.roll.Run(ctx)
}

// readAndCheck leaves out the check while a node is out, as that may be what the check misses.
func (r *rollRun) readAndCheck(ctx context.Context) (*snapshot.Snapshot, error) {
	for checked := r.roll.Check == nil; ; checked = true {
		snap, err := r.load(ctx, r.source())
		if err != nil {
			return nil, err
		}
		if !snap.Knows(snapshot.KindNode) {
			return nil, errors.New("the nodes could not be read; run it again")
		}
		if r.roll.DropGone(snap); checked || len(r.roll.State.Out) > 0 {
			return snap, nil
		}
		if err := r.roll.AwaitCheck(ctx); err != nil {
			return nil, err
		}
	}
}

func (r *rollRun) readForRoll(ctx context.Context, afresh bool) (*snapshot.Snapshot, error) {
	if r.following != nil && !afresh {
		if cached := r.following.Snapshot(ctx, roll.Kinds...); cached != nil {
			return cached, nil
		}
		// Without watches, each look is a list of every pod.
		kube.Sleep(ctx, r.Clock, time.Second)
	}
	now, err := r.readKinds(ctx, roll.Kinds)
	if err == nil && r.following == nil {
		r.following = r.source().NewCache(now)
		r.unfollow = r.following.Start(r.untimed)
	}
	return now, err
}

func (r *rollRun) stopFollowing() {
	if r.unfollow != nil {
		r.unfollow()
	}
}
