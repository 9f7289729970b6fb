package evict

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// run is the state of a Drain. Only the goroutine in loop touches it.
type run struct {
	Drain
	observed observed
	// began is when the evictions could, and estimate how long the plan gives them.
	began    time.Time
	estimate time.Duration
	ctx      context.Context
	workers  sync.WaitGroup
	inbox    chan func()
	// now is the time of the current pass through the loop.
	now time.Time

	nodes map[string]*node
	// added are the nodes that came to a targeted pool, and that are not drained.
	added   map[string]bool
	pods    map[types.UID]*pod
	planned map[types.UID]*order.Item
	// queue has the pods in eviction order; unsorted is set when one has been added.
	queue     []*pod
	unsorted  bool
	pdbs      pdbs
	implicit  map[*order.ImplicitBudget]*implicitBudget
	handovers map[snapshot.Ref]*handover
	volumes   volumes
	// daemonSets are those that the last check found.
	daemonSets map[snapshot.Ref]bool

	// leaving are the pods whose eviction has, or may have, been accepted.
	leaving map[types.UID]bool
	// vanished are the pods that were removed with no kubelet to stop them.
	vanished []*pod
	// readyCounts caches each implicit budget's count for one pass.
	readyCounts map[*order.ImplicitBudget]int
	// returnsLeft is how many more pods of an owner may land on the targets.
	returnsLeft map[snapshot.Ref]int
	inFlight    int
	evicted     []*pod

	throttledUntil time.Time
	probes         probes
	// health is set while the health check pauses evictions.
	health status.Wait

	lastProgress time.Time
	lastCordon   time.Time
	nextVerify   time.Time
	// verifyFailingSince is when the reads of verify began to fail, and binding what the last of them waits for.
	verifyFailingSince time.Time
	binding            status.Wait
	stall              stall
	shortages          shortages
	stranded           []finding.Finding
	failure            error
}

func newRun(ctx context.Context, d Drain) *run {
	now := d.Clock.Now()
	if deadline, bounded := ctx.Deadline(); bounded {
		d.UnreachableWait = min(d.UnreachableWait, deadline.Sub(now)/2)
	}
	return &run{
		Drain:        d,
		ctx:          ctx,
		inbox:        make(chan func(), 1024),
		now:          now,
		lastProgress: now,
		lastCordon:   now,
		nodes:        map[string]*node{},
		added:        map[string]bool{},
		pods:         map[types.UID]*pod{},
		planned:      map[types.UID]*order.Item{},
		implicit:     map[*order.ImplicitBudget]*implicitBudget{},
		handovers:    map[snapshot.Ref]*handover{},
		leaving:      map[types.UID]bool{},
		readyCounts:  map[*order.ImplicitBudget]int{},
		returnsLeft:  map[snapshot.Ref]int{},
	}
}

func (r *run) start() {
	r.indexPlan()
	for _, name := range r.Plan.Targets {
		r.addNode(name).cordoned = true
	}
	r.watchPodsOn(everyNode)
	r.watchNodes()
	r.watchPDBs()
	r.watchImplicitBudgets()
	r.watchHandovers()
	r.observeAvailability()
	r.began = r.Clock.Now()
	r.estimate = r.Plan.EstimateTime().Likely
	if len(r.Plan.Snap.Volumes) > 0 {
		r.watchVolumes()
	}
	if r.HealthCheck != nil {
		r.health = status.Waiting(status.HealthCheck, "the health URL has not answered yet")
		r.workers.Go(r.pollHealth)
	}
}

func (r *run) loop() error {
	// The tick serves back-offs and bounded waits. Progress itself is woken by events.
	tick := r.Clock.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	var reported time.Time
	for r.failure == nil {
		select {
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		case handle := <-r.inbox:
			r.now = r.Clock.Now()
			handle()
		case <-tick.C():
			r.now = r.Clock.Now()
		}
		for range len(r.inbox) {
			handle := <-r.inbox
			handle()
		}

		r.now = r.Clock.Now()
		clear(r.readyCounts)
		allDone := r.updateNodes()
		r.dispatch()
		if r.replacementsSettled(allDone) && r.failure == nil && r.verify() {
			return nil
		}
		r.checkForStall()
		// Until its pods are listed, a node would look empty.
		if r.Progress != nil && r.allListed() && r.now.Sub(reported) > 250*time.Millisecond {
			reported = r.now
			r.Progress(r.progress())
		}
	}
	return r.failure
}

// shareOfTimeLeft shortens a wait that no PDB asks for to half the time that the drain had left when it began.
func (r *run) shareOfTimeLeft(since time.Time, limit time.Duration) time.Duration {
	if deadline, bounded := r.ctx.Deadline(); bounded {
		return min(limit, deadline.Sub(since)/2)
	}
	return limit
}

// post hands work to the goroutine that owns the state.
func (r *run) post(handle func()) {
	if r.ctx.Err() != nil {
		// A request that our own deadline cut short says nothing about the server.
		return
	}
	select {
	case r.inbox <- handle:
	case <-r.ctx.Done():
	}
}

// fail ends the drain. The first failure is the one reported.
func (r *run) fail(err error) {
	if r.failure == nil {
		r.failure = err
	}
}

// block fails the drain on something that the cluster has said, as against its silence.
func (r *run) block(format string, args ...any) {
	r.fail(&finding.Obstacle{Why: fmt.Sprintf(format, args...)})
}

func (r *run) pollHealth() {
	for {
		var wait status.Wait
		if err := r.HealthCheck(r.ctx); err != nil {
			wait = status.Waiting(status.HealthCheck, "paused: %v", err)
		}
		r.post(func() {
			if wait.Reason != status.NotWaiting && wait != r.health {
				r.Log.Warn().Msgf("evictions are %s", wait.Message)
			}
			r.health = wait
		})
		if !kube.Sleep(r.ctx, r.Clock, time.Second) {
			return
		}
	}
}
