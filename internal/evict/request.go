package evict

import (
	"context"
	"time"

	"github.com/rs/zerolog"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// requestTimeout is above the ten seconds for which the server retries a PDB's status.
const requestTimeout = 30 * time.Second

// inBackground makes a request about a pod, which counts as in flight until the loop handles the answer.
func (r *run) inBackground(p *pod, request func() error, handle func(error)) {
	p.inFlight = true
	r.inFlight++
	r.workers.Go(func() {
		err := request()
		r.post(func() {
			p.inFlight = false
			r.inFlight--
			handle(err)
		})
	})
}

// send evicts a pod in the background. b is its one PDB, or nil.
func (r *run) send(p *pod, b *pdb) {
	target := p.Pod
	p.wait = evicting
	if h := r.handovers[target.Workload]; h != nil && !r.leaving[target.UID] {
		h.countAsLeaving(h.members[target.UID], r.now)
	}
	r.leaving[target.UID] = true
	for _, implicit := range p.ImplicitBudgets {
		delete(r.readyCounts, implicit)
	}
	var pdbVersion string
	if b != nil {
		b.inFlight = true
		pdbVersion = b.PDB.ResourceVersion
	}

	mayDelete := r.Plan.DeletesOverlapped && target.Handover != nil && r.handovers[target.Workload] != nil && !p.fallbackChecked
	request := func() error {
		err := r.remove(target, r.Plan.DisableEviction)
		if mayDelete && classify(err).kind == overlap {
			// Admission comes before the PDBs, so this answer shows that no webhook or policy objects.
			return r.remove(target, true)
		}
		return err
	}
	r.inBackground(p, request, func(err error) {
		a := classify(err)
		if b != nil {
			r.updatePDB(b, pdbVersion, target, a)
		}
		r.handleAnswer(p, b, a)
	})
}

// remove sends one request. The UID keeps it from ever taking a successor of the same name.
func (r *run) remove(target *snapshot.Pod, deletes bool) error {
	ctx, cancel := context.WithTimeout(r.ctx, requestTimeout)
	defer cancel()
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &target.UID}}
	if r.Plan.Grace != nil {
		seconds := int64(r.Plan.Grace.Seconds())
		options.GracePeriodSeconds = &seconds
	}
	if deletes {
		return r.Client.DeletePod(ctx, target.Ref(), options)
	}
	return r.Client.EvictPod(ctx, target.Ref(), options)
}

// updatePDB notes what an answer shows of the PDB as it was at one resourceVersion.
func (r *run) updatePDB(b *pdb, version string, target *snapshot.Pod, a answer) {
	b.inFlight = false
	b.nextProbe = r.probeTime()
	if a.kind == overBudget || (a.kind == accepted && target.Ready) {
		b.usedVersion = version
	}
	if a.kind == overBudget && !target.Ready {
		// That answer can come from a change to the pod, which the PDB will not show.
		b.nextProbe = r.now.Add(time.Second)
	}
}

func (r *run) handleAnswer(p *pod, b *pdb, a answer) {
	if a.kind != accepted && a.kind != lost && a.kind != podGone {
		delete(r.leaving, p.Pod.UID)
	}
	if a.kind != forbidden {
		p.forbiddenSince = time.Time{}
	}
	switch a.kind {
	case accepted:
		r.noteEvicted(p, b)
		return
	case podGone:
		r.removePod(p.Pod.UID)
		return
	case overBudget:
		// That is a PDB doing its job, which needs no warning.
		p.refusal = a
		if b != nil {
			// The PDB's watch says when to try again.
			return
		}
	case throttled:
		r.throttledUntil = r.now.Add(a.delay)
	case overlap:
		r.stall.replanNow = r.stall.replanNow || p.refusal.kind != overlap
	case forbidden:
		r.noteForbidden(p, a)
	}
	r.backOff(p, b, a)
}

func (r *run) noteEvicted(p *pod, b *pdb) {
	r.evicted = append(r.evicted, p)
	p.evictedAt = r.now
	r.lastProgress = r.now
	p.accepted = true
	if !p.terminating() {
		p.terminatingSince = r.now
	}
	r.Log.Info().Func(logFields(p.Pod, b)).Msgf("evicted pod %s from %s", p.Pod.Ref().Path(), p.Pod.Node)
}

func (r *run) noteForbidden(p *pod, a answer) {
	if p.forbiddenSince.IsZero() {
		p.forbiddenSince = r.now
	} else if r.now.Sub(p.forbiddenSince) >= r.StallTimeout {
		r.block("pod %s cannot be evicted: %s", p.Pod.Ref().Path(), a.message)
	}
}

func (r *run) backOff(p *pod, b *pdb, a answer) {
	if p.refusal.message != a.message {
		r.Log.Warn().Func(logFields(p.Pod, b)).Msgf("pod %s: %s; will try again", p.Pod.Ref().Path(), a.message)
	}
	p.refusal = a
	p.failures++
	exponential := min(100*time.Millisecond<<min(p.failures, 6), probeEvery/2)
	p.notBefore = r.now.Add(max(a.delay, wait.Jitter(exponential, 0.5)))
}

// logFields names a pod, its node, and its PDB if b is not nil.
func logFields(pod *snapshot.Pod, b *pdb) func(*zerolog.Event) {
	return func(event *zerolog.Event) {
		event.Str("pod", pod.Ref().Path()).Str("node", pod.Node)
		if b != nil {
			event.Str("pdb", b.Ref.Path())
		}
	}
}
