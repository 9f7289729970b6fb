package engine

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
	"github.com/drainguard/drainguard/internal/undo"
)

// Drain plans, fixes, cordons, evicts, verifies, and puts the fixes back.
func (e *Engine) Drain(ctx context.Context, options DrainOptions) Result {
	return e.offeringWayOut(ctx, options, func(e *Engine, options DrainOptions, _ []finding.Setting) Result {
		return e.drainOnce(ctx, options)
	})
}

func (e *Engine) drainOnce(ctx context.Context, options DrainOptions) Result {
	return e.do(ctx, options.Validate(), func(ctx context.Context, c *call) error {
		r := c.newDrain("drain", options)
		r.work = func(ctx context.Context) error {
			if err := r.evict(ctx); err != nil {
				return err
			}
			// The wait must not be what fails a drain that has finished in time.
			return r.leaveBalancers(ctx, r.untimed)
		}
		return r.execute(ctx, nil)
	})
}

// drainRun is a run whose work is to evict.
type drainRun struct {
	*run
	options DrainOptions
}

func (c *call) newDrain(name string, options DrainOptions) *drainRun {
	r := &drainRun{run: c.newRun(name, options.PlanOptions, options.WriteOptions), options: options}
	r.work = r.evict
	r.onSuccess = undo.Ending{Fixes: keptIf(options.KeepFixes), Cordons: record.Dropped}
	if options.KeepCordon {
		r.onFailure.Cordons = record.Dropped
	}
	return r
}

func (r *drainRun) evict(ctx context.Context) error {
	options := r.options
	pacing := evict.Options{
		MaxParallelNodes: r.Pacing.parallelNodes(),
		Soak:             r.Pacing.Soak,
		// Where the whole cluster goes, no replacement will run.
		WaitReady:       r.Pacing.WaitReady && r.drain.Mode.ClusterStays(),
		UnreachableWait: ptr.Deref(r.Pacing.UnreachableWait, DefaultUnreachableWait),
		StallTimeout:    r.Pacing.stallTimeout(),
		HealthCheck:     r.Pacing.HealthCheck,
	}
	r.cache = r.source().NewCache(r.cluster.Snap).Relist()
	drain := evict.Drain{
		Cache:          r.cache,
		Options:        pacing,
		Client:         r.client,
		Clock:          r.Clock,
		Log:            r.Log,
		Targets:        r.Targets,
		Plan:           r.chosen.Plan,
		Holder:         r.holder,
		Cordon:         r.cordon,
		IsExcludedNode: r.isExcludedNode,
		Stranded:       r.strandedNow,
		Shortages:      r.shortageReader(),
		MayScaleUp:     r.cluster.MayScaleUp(r.drain),
		Progress:       options.Progress,
		Replan: func(ctx context.Context, request evict.ReplanRequest) (evict.Replanned, error) {
			found, err := r.fixNewBlockers(ctx, request)
			return found.Replanned, err
		},
	}

	started := make(chan struct{})
	go func() {
		defer close(started)
		message := "drainguard run " + r.holder.ID + " is draining this node"
		r.recordEvents(r.drain.Targets, corev1.EventTypeNormal, "DrainStarted", message)
	}()
	stopCache := r.cache.Start(ctx)
	result := drain.Run(ctx)
	stopCache()
	<-started
	if options.Progress != nil {
		options.Progress(status.Progress{})
	}

	r.noteEvictions(result)
	if options.Observe {
		r.observe(result.Nodes)
	}
	r.recheck = func(ctx context.Context) ([]string, error) { return drain.Recheck(ctx, result) }
	// A watch is slow to tell of an outage, so the server is asked.
	r.failedWhileAnswered = result.Err != nil && !r.clusterIsGone()
	if result.Err != nil {
		r.recordEvents(result.Nodes, corev1.EventTypeWarning, "DrainFailed", "drainguard did not finish: "+result.Err.Error())
	} else {
		r.recordEvents(result.Nodes, corev1.EventTypeNormal, "DrainSucceeded", "drainguard has emptied this node")
	}
	return result.Err
}

func (r *drainRun) cordon(ctx context.Context, node string) error {
	// An outage that an earlier step gave up on may be over.
	r.holder.SetRetryTimeout(kube.DefaultRetryTimeout)
	return r.holder.Apply(ctx, undo.Cordons(node))
}

// strandedNow looks for local data on the targets as they are now: a node may have
// joined them since the plan, or a volume have been bound.
func (r *drainRun) strandedNow(ctx context.Context, nodes []string) ([]finding.Finding, error) {
	planned := r.cluster.Snap
	if !r.drain.Mode.ClusterStays() || !planned.Knows(snapshot.KindVolume) {
		return nil, nil
	}
	kinds := []string{snapshot.KindNode, snapshot.KindVolume}
	if len(planned.Custom[snapshot.KindLonghornReplica]) > 0 {
		kinds = append(kinds, snapshot.KindLonghornReplica)
	}
	now, err := r.readKinds(ctx, kinds)
	if err != nil {
		return nil, err
	}
	return rules.StrandedSince(r.cluster, now, nodes, r.drain), nil
}

// shortageReader returns nil for a drain that expects no replacement.
func (r *drainRun) shortageReader() func(context.Context, bool) ([]plan.Shortage, error) {
	planned := r.chosen.Plan
	if !r.drain.Mode.ClusterStays() || len(planned.Table.Rows) == 0 {
		return nil
	}
	kinds := []string{snapshot.KindPod}
	for _, row := range planned.Table.Rows {
		if pod := row.Pods[0]; pod.Owner.Builtin() && !slices.Contains(kinds, pod.Owner.Kind) {
			kinds = append(kinds, pod.Owner.Kind)
		}
	}
	var last []plan.Shortage
	return func(ctx context.Context, afresh bool) ([]plan.Shortage, error) {
		if !afresh {
			if now := r.cache.Snapshot(ctx, kinds...); now != nil && slices.Equal(planned.Shortages(now), last) {
				return slices.Clone(last), nil
			}
		}
		now, err := r.readKinds(ctx, kinds)
		if err != nil {
			return nil, err
		}
		last = planned.Shortages(now)
		return slices.Clone(last), nil
	}
}

// observe is only for the report, so it gets little time, and its failure leaves the simulated layout.
func (r *drainRun) observe(targets []string) {
	ctx, cancel := context.WithTimeout(r.untimed, 10*time.Second)
	defer cancel()
	now, err := r.readKinds(ctx, []string{snapshot.KindNode, snapshot.KindPod, snapshot.KindReplicaSet, snapshot.KindJob})
	if err != nil {
		r.Log.Warn().Msgf("could not read where the pods went: %v", err)
		return
	}
	r.result.Layout.Observe(r.cluster.Snap, now, targets)
}

func (r *drainRun) noteEvictions(result evict.Result) {
	r.mayHaveEvicted = result.MayHaveEvicted
	r.result.Nodes = result.Nodes
	r.addDrainCaveats(result)
	r.addHarmCaveats(result)
	r.addLossCaveats(result)

	summary := r.result.Run
	summary.Evicted = len(result.Evictions)
	summary.Workloads = result.Workloads
	summary.Evictions = result.Evictions
	summary.Cordoned = slices.Clone(result.Nodes)
	summary.Remaining = result.Remaining
	summary.Unconfirmed = result.Unconfirmed
	summary.Kept = result.Kept
	summary.Blockers = result.Blockers
	summary.Waits = result.Waits
}
