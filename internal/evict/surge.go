package evict

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/order"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Scaler makes the changes of --surge-first, which moves a Deployment's pods in rounds.
type Scaler interface {
	// ScaleUp marks a round's pods to go first, and adds as many replicas.
	ScaleUp(ctx context.Context, round Round) (Raised, error)
	// ScaleDown takes the added replicas off again, as far as there are any.
	ScaleDown(ctx context.Context, workload snapshot.Ref) error
	// Unmark ends a round.
	Unmark(ctx context.Context, went, stayed []snapshot.Ref) error
}

// Round is the pods that one scale-down is to remove.
type Round struct {
	Workload snapshot.Ref
	Pods     []*snapshot.Pod
	// WasReverted is set if someone took the replicas of an earlier round off again.
	WasReverted bool
}

// Raised is what a Deployment was scaled to, and the least generation that has those replicas.
type Raised struct {
	Replicas   int
	Generation int64
}

// maxMisses is how many rounds in a row may remove no pod from the targets.
const maxMisses = 3

// surge is a Deployment whose new pods start before the old ones go.
type surge struct {
	// implicitBudget has its pods, wherever they run.
	*implicitBudget
	extra      int
	deployment *appsv1.Deployment
	// due are the pods whose turn it is in this pass, up to extra.
	due   []*pod
	round *round

	misses      int
	wasReverted bool
	// fellBack says why the rest of its pods are evicted after all, and failure why they must not go at all.
	fellBack, failure string
}

func (r *run) watchSurges() (budgets []*implicitBudget) {
	for workload, extra := range r.Plan.SurgeFirst {
		selector := snapshot.Selector(snapshot.Lookup[snapshot.Workload](r.Snap, workload).Selector)
		members := &implicitBudget{ImplicitBudget: &order.ImplicitBudget{Subject: workload, Selector: selector}}
		r.surges[workload] = &surge{implicitBudget: members, extra: extra}
		budgets = append(budgets, members)
	}
	if len(r.surges) == 0 {
		return nil
	}
	watch(r, r.Client.Deployments(), func(update kube.Update[*appsv1.Deployment]) {
		for _, d := range update.Current() {
			if s := r.surges[snapshot.Ref{Kind: snapshot.KindDeployment, Namespace: d.Namespace, Name: d.Name}]; s != nil {
				s.deployment = d
			}
		}
	})
	return budgets
}

// surging has the workloads whose pods need no eviction.
func (r *run) surging() map[snapshot.Ref]bool {
	workloads := map[snapshot.Ref]bool{}
	for workload, s := range r.surges {
		workloads[workload] = s.fellBack == ""
	}
	return workloads
}

func (r *run) anyRound() bool {
	for _, s := range r.surges {
		if s.round != nil {
			return true
		}
	}
	return false
}

// waitForSurge says why a pod whose turn it is must not be evicted, for the sake of a surge.
func (r *run) waitForSurge(p *pod) status.Wait {
	s := r.surges[p.Pod.Workload]
	switch {
	case s == nil || !p.Pod.Active():
		return notWaiting
	case s.round != nil:
		return s.round.wait
	case s.failure != "":
		// The other pods get to finish moving first.
		if r.now.Sub(r.lastProgress) >= r.StallTimeout {
			const format = "%s: %s: %s, so pod %s was not removed; %s would evict it"
			r.block(format, finding.Outage, s.Subject, s.failure, p.Pod.Name, finding.AllowFlag(finding.Outage))
		}
		return status.Waiting(status.Surge, "is kept, as %s", s.failure)
	case s.fellBack != "":
		return r.waitForFallback(p, s)
	}
	if len(s.due) < s.extra {
		s.due = append(s.due, p)
	}
	return queued
}

// waitForFallback lets a pod be evicted once a plan shows that its workload survives that. The first plan never asked.
func (r *run) waitForFallback(p *pod, s *surge) status.Wait {
	if p.fallbackChecked {
		return notWaiting
	}
	stops := func(f finding.Finding) bool { return f.Subject == s.Subject }
	blocker, planned := r.checkByPlan(p, "could not start its replacement first", stops)
	switch {
	case !planned:
		return status.Waiting(status.Surge, "is to be evicted after all, and waits for a fresh plan")
	case blocker == nil:
		p.fallbackChecked = true
		p.needsPlanSince = time.Time{}
		return notWaiting
	case r.now.Sub(r.lastProgress) >= r.StallTimeout && r.now.Sub(p.needsPlanSince) >= r.StallTimeout:
		r.block("%s: %s: %s Its new pods could not start first, since %s", blocker.Rule, blocker.Subject, blocker.Message, s.fellBack)
	}
	return status.Waiting(status.Surge, "%s: %s", blocker.Rule, blocker.Message)
}

// inflatedPDBs are those that count extra pods as healthy. An eviction on their strength would break the PDB when the extras go.
func (r *run) inflatedPDBs() map[*pdb]bool {
	inflated := map[*pdb]bool{}
	for _, s := range r.surges {
		if s.round != nil {
			for _, b := range r.pdbs.over(s.round.pods[0]) {
				inflated[b] = true
			}
		}
	}
	return inflated
}

// startRounds ends a pass.
func (r *run) startRounds() {
	for _, s := range r.surges {
		if len(s.due) > 0 && s.listed && r.inFlight < maxInFlight && r.failure == nil {
			r.startRound(s)
		}
		s.due = nil
	}
}

func (r *run) fallBack(s *surge, why string) {
	s.fellBack = why
	r.Log.Warn().Stringer("object", s.Subject).Msgf("%s: its pods are to be evicted after all, since %s", s.Subject, why)
}
