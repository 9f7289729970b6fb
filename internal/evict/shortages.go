package evict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

const (
	// settleTime is how long a replacement is given to find a node, or to show that it fails.
	// It is the scheduler's longest back-off.
	settleTime = 10 * time.Second
	// scaleUpTime is how long an autoscaler is given for a node that the plan counted on.
	scaleUpTime = 10 * time.Minute
)

// shortages is the safety net for what no plan can see: what the drain knows of the replacements that do not run.
type shortages struct {
	reading bool
	started int
	// A read lists every pod, so reads back off.
	notBefore time.Time
	repeats   int
	// failingSince is when reads began to fail.
	failingSince time.Time

	// last is what the last read that succeeded found, and lastStarted when it began.
	last        []plan.Shortage
	lastStarted moment
	// stuckSince has, for each workload with no pod on its way, the time of the first read that found it so.
	stuckSince map[snapshot.Ref]time.Time

	// allDoneSince is since when every target has been done.
	allDoneSince *moment
	// wait is what the drain waits for once they are.
	wait status.Wait
}

// moment is a point in the drain. The count of reads begun tells what came first where the clock cannot.
type moment struct {
	time  time.Time
	reads int
}

func (r *run) thisMoment() *moment { return &moment{time: r.now, reads: r.shortages.started} }

func (s *shortages) readSince(m *moment) bool { return s.lastStarted.reads > m.reads }

// observedFor is how long after a moment the last read began.
func (s *shortages) observedFor(m *moment) time.Duration { return s.lastStarted.time.Sub(m.time) }

// shortagesSince keeps the shortages up to date, and reports whether they were read after a moment.
func (r *run) shortagesSince(since *moment) bool {
	s := &r.shortages
	if !s.readSince(since) && s.failingSince.IsZero() {
		s.repeats = 0
		s.notBefore = time.Time{}
	}
	if !s.reading && !r.now.Before(s.notBefore) {
		s.reading = true
		s.started++
		start := *r.thisMoment()
		afresh := !s.readSince(since)
		r.workers.Go(func() { r.readShortages(start, afresh) })
	}
	return s.readSince(since)
}

func (r *run) readShortages(start moment, afresh bool) {
	found, err := r.Shortages(r.ctx, afresh)
	r.post(func() {
		s := &r.shortages
		s.reading = false
		s.notBefore = r.now.Add(max(50*time.Millisecond<<min(s.repeats, 5), 3*r.Clock.Since(start.time)))
		s.repeats++
		switch {
		case err == nil:
			r.noteShortages(start, found)
		case s.failingSince.IsZero():
			s.failingSince = r.now
		case r.now.Sub(s.failingSince) > r.outageTimeout():
			r.fail(fmt.Errorf("cannot tell whether the replacements run: %w", err))
		}
	})
}

func (r *run) noteShortages(start moment, found []plan.Shortage) {
	s := &r.shortages
	stuckSince := map[snapshot.Ref]time.Time{}
	for _, shortage := range found {
		awaitsNode := shortage.Cause == plan.PodsUnschedulable && r.MayScaleUp
		if !shortage.Recovering() && !awaitsNode {
			stuckSince[shortage.Workload] = cmp.Or(s.stuckSince[shortage.Workload], start.time)
		}
	}
	s.stuckSince = stuckSince
	s.last = found
	s.lastStarted = start
	s.failingSince = time.Time{}
}

// guardedFloor is how many Ready pods the safety net keeps, and the rule whose exception would lower that.
func (r *run) guardedFloor(b *order.ImplicitBudget) (int, finding.RuleID) {
	switch {
	case !b.OfWorkload || r.mayGoDown(b.Subject):
		return 0, ""
	case r.Plan.Allow.Cover(rules.Degraded, b.Subject) || r.readyIn(b) <= 1:
		return 1, rules.Outage
	}
	return b.Floor, rules.Degraded
}

func (r *run) mayGoDown(workload snapshot.Ref) bool {
	return r.Plan.Allow.Cover(rules.Outage, workload) || r.Plan.Table.Of(workload).Down()
}

// waitForSuccessor keeps a workload at its floor once the wait for a replacement has been given up.
func (r *run) waitForSuccessor(p *pod) status.Wait {
	workload := p.Pod.Workload
	atFloor := slices.IndexFunc(p.ImplicitBudgets, func(b *order.ImplicitBudget) bool {
		floor, _ := r.guardedFloor(b)
		return floor > 0 && r.readyIn(b) < b.Full && r.readyIn(b) <= floor
	})
	if r.Shortages == nil || !p.Pod.Ready || r.leaving[p.Pod.UID] || atFloor < 0 {
		p.lastReadySince = nil
		return notWaiting
	}
	b := p.ImplicitBudgets[atFloor]
	_, rule := r.guardedFloor(b)
	role := "the last Ready pod"
	if rule == rules.Degraded {
		role = "one of the last " + plaintext.Plural(r.readyIn(b), "Ready pod")
	}
	if r.memberIsStopping(r.implicit[b]) {
		// A StatefulSet's replacement cannot even be made before then.
		p.lastReadySince = nil
		return status.Waiting(status.LastReadyPod, "is %s of %s, and waits for another to stop", role, workload)
	}
	if p.lastReadySince == nil {
		p.lastReadySince = r.thisMoment()
	}
	if !r.shortagesSince(p.lastReadySince) {
		return status.Waiting(status.LastReadyPod, "is %s of %s, whose other pods are being read", role, workload)
	}

	i := slices.IndexFunc(r.shortages.last, func(s plan.Shortage) bool { return s.Workload == workload })
	if i < 0 || r.plannedToGoLower(r.shortages.last[i], r.readyIn(b)) {
		return notWaiting
	}
	shortage := r.shortages.last[i]
	// The other pods get to finish moving first.
	if r.now.Sub(r.lastProgress) >= r.StallTimeout && r.willNotRecover(shortage, p.lastReadySince) {
		kept := "Its last Ready pod, " + p.Pod.Name + ", was not evicted"
		if rule == rules.Degraded {
			kept = fmt.Sprintf("Its floor is %d, so pod %s was not evicted", b.Floor, p.Pod.Name)
		}
		r.block("%s: %s. %s; %s would take it", rule, shortage, kept, allowing(rule))
	}
	return status.Waiting(status.LastReadyPod, "is kept as %s: %s", role, shortage)
}

// plannedToGoLower reports whether the plan showed that the replacements need what another pod has,
// such as its disk or its share of a quota. One that has got as far as running does not.
func (r *run) plannedToGoLower(s plan.Shortage, ready int) bool {
	isPlanned := r.Plan.Result.GivenUp[s.Workload] && ready > r.Plan.Table.Of(s.Workload).Likely
	return isPlanned && s.Cause != plan.PodsUnready && s.Cause != plan.PodsFailing
}

// willNotRecover reports whether a shortage has outlasted --stall-timeout with nothing on its way.
func (r *run) willNotRecover(s plan.Shortage, since *moment) bool {
	stuckSince, stuck := r.shortages.stuckSince[s.Workload]
	stuckFor := r.shortages.lastStarted.time.Sub(stuckSince)
	limit := r.StallTimeout
	if s.Cause == plan.PodsExpected {
		// Its controller has yet to say why.
		limit = max(limit, settleTime)
	}
	return stuck && min(stuckFor, r.shortages.observedFor(since)) >= limit
}

// replacementsSettled reports whether the targets are done, and it is known what became of the replacements.
// It fails the drain on a workload below its floor that the user did not allow, so that the cordons are lifted.
func (r *run) replacementsSettled(allDone bool) bool {
	s := &r.shortages
	s.wait = notWaiting
	if !allDone || r.Shortages == nil {
		s.allDoneSince = nil
		return allDone
	}
	if s.allDoneSince == nil {
		s.allDoneSince = r.thisMoment()
	}
	if s.readSince(s.allDoneSince) && !slices.ContainsFunc(s.last, r.unsettled) {
		return true
	}
	if !r.shortagesSince(s.allDoneSince) {
		s.wait = status.Waiting(status.ReplacementsReady, "the replacements could not be read")
		return false
	}
	shortage := s.last[slices.IndexFunc(s.last, r.unsettled)]
	s.wait = status.Waiting(status.ReplacementsReady, "%s", shortage)
	if rule := r.brokenRule(shortage); rule != "" && r.willNotRecover(shortage, s.allDoneSince) {
		r.block("%s: %s", rule, shortage)
	}
	return false
}

// unsettled reports whether the end of the drain has to wait for a shortage.
func (r *run) unsettled(s plan.Shortage) bool {
	limit := min(settleTime, r.StallTimeout)
	switch {
	case s.Recovering() && s.Ready > 0:
		return false
	case r.brokenRule(s) != "":
		return true
	case r.Plan.Table.Of(s.Workload).Short() && s.Cause != plan.PodsExpected:
		return false
	case s.Cause == plan.PodsUnschedulable && r.Plan.NeedsScaleUp():
		limit = scaleUpTime
	}
	since := r.shortages.allDoneSince
	if deadline, bounded := r.ctx.Deadline(); bounded {
		// This wait must not be what fails the drain.
		limit = min(limit, deadline.Sub(since.time)/3)
	}
	return r.shortages.observedFor(since) < limit
}

// brokenRule names the harm in a shortage that neither the user nor the plan has accepted, if there is any.
func (r *run) brokenRule(s plan.Shortage) finding.RuleID {
	planned := r.Plan.Table.Of(s.Workload)
	switch {
	case !r.Plan.Mode.KeepsAvailability() || r.mayGoDown(s.Workload):
		return ""
	case s.Down():
		return rules.Outage
	case s.BelowFloor() && s.Ready+s.Starting < planned.After && !r.Plan.Allow.Cover(rules.Degraded, s.Workload):
		return rules.Degraded
	}
	return ""
}
