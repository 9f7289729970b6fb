package evict

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Holder takes pods out of their ReplicaSets, and puts back those that have not gone when the run ends.
type Holder interface {
	HandOver(ctx context.Context, pod *snapshot.Pod, deployment *snapshot.Workload) error
	PutBack(ctx context.Context, pod *snapshot.Pod) error
	EndHandover(pod snapshot.Ref)
}

// maxHandovers is how often one pod is tried again, if something refuses its handover or keeps putting it back.
const maxHandovers = 3

// watchLag is how long the watch may take to show a handover. After that, the pod must have been put back unseen.
const watchLag = 10 * time.Second

// handover is a Deployment whose pods leave their ReplicaSet first, and their node once they can be spared.
type handover struct {
	// implicitBudget has its pods, wherever they run.
	*implicitBudget
	deployment *snapshot.Workload
	// replicaSets has, by name, those that are to have pods or still report some.
	replicaSets map[string]*snapshot.Workload
	// limit is how many pods may be out at a time. It is zero if only those are, which an earlier run left so.
	limit int
	// floor is the most Ready pods that it had when a handover began, without the extra ones.
	floor int
	// readySince is when each pod was first seen Ready. It is kept only for minReadySeconds.
	readySince map[types.UID]time.Time
	// fellBack says why the rest of its pods are evicted after all.
	fellBack string

	// These are counted anew in each pass.
	out, ready, available int
	rolloutIsSettling     bool
	isScalingDown         bool
	successors
}

func (r *run) watchHandovers() {
	limits := map[snapshot.Ref]int{}
	for _, item := range r.Plan.Items {
		workload := item.Pod.Workload
		if r.Plan.Handovers[workload] > 0 || (item.Pod.Handover != nil && r.Plan.Mode == mode.Drain) {
			limits[workload] = r.Plan.Handovers[workload]
		}
	}
	r.addHandovers(limits)
}

func (r *run) addHandovers(limits map[snapshot.Ref]int) {
	var members []*implicitBudget
	for workload, limit := range limits {
		w := snapshot.Lookup[snapshot.Workload](r.Plan.Snap, workload)
		if h := r.handovers[workload]; h != nil && h.limit == 0 {
			h.limit = limit
		} else if h == nil && w != nil {
			pods := &implicitBudget{ImplicitBudget: &order.ImplicitBudget{Subject: workload, Selector: snapshot.Selector(w.Selector)}}
			r.handovers[workload] = &handover{
				implicitBudget: pods,
				deployment:     w,
				replicaSets:    map[string]*snapshot.Workload{},
				limit:          limit,
				readySince:     map[types.UID]time.Time{},
			}
			members = append(members, pods)
		}
	}
	if len(members) == 0 {
		return
	}
	r.watchMembers(members...)
	// Each call begins with a list, which the new handovers need.
	follow(r, snapshot.KindDeployment, r.noteDeployments)
	follow(r, snapshot.KindReplicaSet, r.noteReplicaSets)
}

func (r *run) noteDeployments(update kube.Update[*snapshot.Workload]) {
	for _, w := range update.Current() {
		if h := r.handovers[w.Ref]; h != nil {
			h.deployment = w
		}
	}
}

// handoverLimits has a zero for each workload that has fallen back to eviction.
func (r *run) handoverLimits() map[snapshot.Ref]int {
	limits := map[snapshot.Ref]int{}
	for workload, h := range r.handovers {
		if h.fellBack != "" {
			limits[workload] = 0
		} else if h.limit > 0 {
			limits[workload] = h.limit
		}
	}
	return limits
}

// waitForHandover hands a pod over when its turn has come, and says why it must not be evicted yet.
func (r *run) waitForHandover(p *pod) status.Wait {
	h := r.handovers[p.Pod.Workload]
	switch {
	case h == nil || !p.Pod.Active() || p.accepted:
		return notWaiting
	case !h.listed:
		return queued
	case h.deployment.Replicas == 0 && p.Pod.Handover != nil && !p.wasPutBack:
		r.putBack(p)
	case p.isOut(r.now):
		return r.waitUntilSpare(p, h)
	case h.deployment.Replicas == 0:
		return notWaiting
	case h.fellBack != "":
		return r.waitForFallback(p, h)
	case h.limit == 0 || p.Pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] == "" || !p.Pod.Owner.Is(snapshot.KindReplicaSet):
		return notWaiting
	case p.handovers == maxHandovers:
		r.fallBack(h, "something keeps putting its pods back in their ReplicaSet")
	case r.now.Before(p.notBefore):
		return status.Wait{Reason: status.BackOff, Message: p.refusal.message}
	case h.isScalingDown:
		return waitsForScaleDown
	case h.out < h.limit && r.inFlight < maxInFlight:
		r.handOver(p, h)
	}
	return queued
}

// waitUntilSpare keeps a pod that is out until the Deployment has as many available without it as it had before.
// It counts pods and pairs none, since a rollout or an autoscaler may add and remove them meanwhile.
func (r *run) waitUntilSpare(p *pod, h *handover) status.Wait {
	others := h.available
	if !r.leaving[p.Pod.UID] && h.isAvailable(h.members[p.Pod.UID], r.now) {
		others--
	}
	if h.rolloutIsSettling || h.isScalingDown {
		return waitsForSuccessor
	}
	if p.Pod.Handover != nil && others >= h.wanted() {
		p.fallbackChecked = false
		return notWaiting
	}
	if h.trouble == "" {
		return waitsForSuccessor
	}
	mustStay := (h.failing || others == 0) && !r.Plan.Allow.Cover(rules.Outage, h.Subject)
	switch {
	case r.now.Sub(h.hopefulAt) < r.StallTimeout:
	case !mustStay:
		r.fallBack(h, h.trouble)
		return r.waitForFallback(p, h)
	case r.now.Sub(r.lastProgress) >= r.StallTimeout:
		// The other pods have had the time to finish moving.
		const format = "%s: %s: %s, so pod %s was not evicted; %s would evict it"
		r.block(format, rules.Outage, h.Subject, h.trouble, p.Pod.Name, allowing(rules.Outage))
	}
	return status.Waiting(status.Surge, "%s, but %s", waitsForSuccessor.Message, h.trouble)
}

func (p *pod) isOut(now time.Time) bool { return p.Pod.Handover != nil || now.Before(p.outUntil) }

func (h *handover) wanted() int { return min(h.floor, h.deployment.Replicas) }

func (r *run) handOver(p *pod, h *handover) {
	target, deployment := p.Pod, h.deployment
	// Each pod that is out may have a successor among the Ready ones.
	h.floor = max(h.floor, min(h.ready-h.out, deployment.Replicas))
	h.out++
	h.since = r.now
	p.outUntil = r.now.Add(requestTimeout)
	p.wasPutBack = false
	request := func() error { return r.Holder.HandOver(r.ctx, target, deployment) }
	r.inBackground(p, request, func(err error) { r.noteHandover(p, h, err) })
}

func (r *run) noteHandover(p *pod, h *handover, err error) {
	if err == nil {
		p.handovers++
		if !p.outUntil.IsZero() {
			p.outUntil = r.now.Add(watchLag)
		}
		r.lastProgress = r.now
		r.Log.Info().Func(logFields(p.Pod, nil)).Msgf("pod %s stays on %s until its successor is available", p.Pod.Ref().Path(), p.Pod.Node)
		return
	}
	p.outUntil = time.Time{}
	switch a := classify(err); {
	case a.kind == podGone:
		r.removePod(p.Pod.UID)
	case (a.kind == forbidden || a.kind == deferred) && p.failures >= maxHandovers:
		r.fallBack(h, "its handover was refused: "+a.message)
	default:
		r.backOff(p, nil, a)
	}
}

// putBack leaves a pod to its ReplicaSet, which deletes it. A PDB over no replicas would never allow its eviction.
func (r *run) putBack(p *pod) {
	target := p.Pod
	p.wasPutBack = true
	request := func() error { return r.Holder.PutBack(r.ctx, target) }
	r.inBackground(p, request, func(err error) {
		event := r.Log.Info()
		outcome := "is back in its ReplicaSet"
		if err != nil {
			event = r.Log.Warn()
			outcome = "could not be put back: " + classify(err).message
		}
		event.Func(logFields(target, nil)).Msgf("%s was scaled to zero, and pod %s %s", target.Workload, target.Name, outcome)
	})
}

// waitForFallback lets a pod be evicted once a plan shows that its workload survives that. The first plan may not have asked.
func (r *run) waitForFallback(p *pod, h *handover) status.Wait {
	if p.fallbackChecked {
		return notWaiting
	}
	stops := func(f finding.Finding) bool { return f.Subject == h.Subject }
	blocker, planned := r.checkByPlan(p, "could not start its replacement first", stops)
	switch {
	case !planned:
		return status.Waiting(status.Surge, "is to be evicted after all, and waits for a fresh plan")
	case blocker == nil:
		p.fallbackChecked = true
		p.needsPlanSince = time.Time{}
		return notWaiting
	case r.now.Sub(r.lastProgress) >= r.StallTimeout && r.now.Sub(p.needsPlanSince) >= r.StallTimeout:
		r.block("%s: %s: %s Its new pods could not start first, since %s",
			blocker.Rule, blocker.Subject, wording.Message(*blocker), h.fellBack)
	}
	return status.Waiting(status.Surge, "%s: %s", blocker.Rule, wording.Message(*blocker))
}

func (r *run) fallBack(h *handover, why string) {
	if h.fellBack == "" {
		h.fellBack = why
		r.Log.Warn().Stringer("object", h.Subject).Msgf("%s: its pods are to be evicted after all, since %s", h.Subject, why)
	}
}
