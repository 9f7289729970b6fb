package evict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// round is one scale-up, and the scale-down that removes its pods.
type round struct {
	pods []*pod
	Raised
	phase roundPhase
	// busy is set while a request is under way, and notBefore after one has failed.
	busy      bool
	notBefore time.Time
	// since is when the phase began, and troubleSince when its extra pods were last on their way.
	since, troubleSince time.Time
	// before are the workload's active pods when the round began.
	before map[types.UID]bool
	wait   status.Wait
	// missed says why the round may remove none of its pods.
	missed string
}

type roundPhase int

const (
	awaitingExtras roundPhase = iota
	scalingDown
	awaitingRemoval
	unmarking
)

// errGuarded marks a pod whose evictions something checks that the plan could not see, such as an admission policy.
var errGuarded = errors.New("its evictions are guarded")

func (r *run) startRound(s *surge) {
	current := &round{pods: s.due, before: map[types.UID]bool{}, missed: "the ReplicaSet removed other pods than the marked ones"}
	current.wait = status.Waiting(status.Surge, "stays until its replacement is available")
	for uid, member := range s.members {
		current.before[uid] = member.Active()
	}
	s.round = current
	request := Round{Workload: s.Subject, WasReverted: s.wasReverted}
	for _, p := range current.pods {
		request.Pods = append(request.Pods, p.Pod)
	}
	var raised Raised
	r.inBackground(current, func() (err error) {
		if err := r.checkUnguarded(request.Pods); err != nil {
			return err
		}
		raised, err = r.Scaler.ScaleUp(r.ctx, request)
		return err
	}, func(err error) {
		current.Raised = raised
		r.enter(current, awaitingExtras)
		if err == nil {
			return
		}
		current.missed = err.Error()
		if errors.Is(err, errGuarded) {
			r.fallBack(s, err.Error())
		}
		r.enter(current, scalingDown)
	})
}

// checkUnguarded tries each eviction as a dry run. Admission comes before the PDBs, whose answers do not matter here.
func (r *run) checkUnguarded(pods []*snapshot.Pod) error {
	if r.Planning.DisableEviction {
		return nil
	}
	return kube.Each(r.ctx, pods, func(ctx context.Context, target *snapshot.Pod) error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		options := &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
		switch a := classify(r.Client.EvictPod(ctx, target.Ref(), options)); a.kind {
		case deferred, forbidden:
			return fmt.Errorf("%w: %s", errGuarded, a.message)
		case lost, throttled:
			return errors.New(a.message)
		}
		return nil
	})
}

func (r *run) inBackground(current *round, request func() error, done func(error)) {
	current.busy = true
	r.inFlight++
	r.workers.Go(func() {
		err := request()
		r.post(func() {
			current.busy = false
			r.inFlight--
			done(err)
		})
	})
}

func (r *run) enter(current *round, phase roundPhase) {
	current.phase = phase
	current.since = r.now
	current.troubleSince = r.now
}

// advanceRounds takes each round as far as it can go now.
func (r *run) advanceRounds() {
	for _, s := range r.surges {
		current := s.round
		if current == nil || current.busy || r.now.Before(current.notBefore) {
			continue
		}
		if current.phase == awaitingExtras {
			r.awaitExtras(s)
		}
		if current.phase == awaitingRemoval && r.removalIsOver(s) {
			r.enter(current, unmarking)
		}
		switch current.phase {
		case scalingDown:
			r.scaleDown(s)
		case unmarking:
			r.unmark(s)
		}
	}
}

func (r *run) scaleDown(s *surge) {
	current := s.round
	for _, p := range current.pods {
		r.leaving[p.Pod.UID] = true
	}
	clear(r.readyCounts)
	current.wait = status.Waiting(status.Surge, "leaves as its Deployment scales down")
	r.inBackground(current, func() error { return r.Scaler.ScaleDown(r.ctx, s.Subject) }, func(err error) {
		if !r.retries(current, err) {
			r.enter(current, awaitingRemoval)
		}
	})
}

// retries reports whether a step of the undo has to be repeated, and fails the drain once that is hopeless.
func (r *run) retries(current *round, err error) bool {
	current.notBefore = time.Time{}
	if err != nil {
		current.notBefore = r.now.Add(time.Second)
	}
	if err != nil && r.now.Sub(current.since) > r.outageTimeout() {
		r.fail(err)
	}
	return err != nil
}

// removalIsOver reports whether the ReplicaSet has acted, or has had its time. Until then the marks have to stay.
func (r *run) removalIsOver(s *surge) bool {
	current := s.round
	// A pod that is gone from the members may not yet be from the targets, which another handler follows.
	othersWent := len(s.ownPods()) <= current.Replicas-len(current.pods) && r.now.Sub(current.since) > time.Second
	neverRaised := current.Replicas == 0 && r.now.Sub(current.since) > time.Second
	return current.allWent() || othersWent || neverRaised || r.now.Sub(current.since) >= r.StallTimeout
}

func (c *round) allWent() bool {
	return !slices.ContainsFunc(c.pods, func(p *pod) bool { return !went(p) })
}

func went(p *pod) bool { return p.gone || p.terminating() }

func (r *run) unmark(s *surge) {
	current := s.round
	var gone, stayed []snapshot.Ref
	for _, p := range current.pods {
		if went(p) {
			gone = append(gone, p.Pod.Ref())
			r.noteRetired(p)
		} else {
			stayed = append(stayed, p.Pod.Ref())
			delete(r.leaving, p.Pod.UID)
		}
	}
	r.inBackground(current, func() error { return r.Scaler.Unmark(r.ctx, gone, stayed) }, func(err error) {
		if !r.retries(current, err) {
			r.endRound(s, len(gone) > 0)
		}
	})
}

func (r *run) noteRetired(p *pod) {
	if p.accepted {
		return
	}
	p.accepted = true
	p.evictedAt = cmp.Or(p.terminatingSince, p.goneAt)
	r.evicted = append(r.evicted, p)
	r.lastProgress = r.now
	r.Log.Info().Func(logFields(p.Pod, nil)).Msgf("pod %s left %s by a scale-down", p.Pod.Ref().Path(), p.Pod.Node)
}

func (r *run) endRound(s *surge, anyWent bool) {
	missed := s.round.missed
	s.round = nil
	s.misses++
	if anyWent {
		s.misses = 0
	}
	if s.misses >= maxMisses && s.fellBack+s.failure == "" {
		r.fallBack(s, missed)
	}
}
