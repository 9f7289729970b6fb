package sim

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/ecosystem/karpenter"
	"github.com/drainguard/drainguard/internal/ecosystem/operator"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// PoolRefusal says why one of Karpenter's pools adds no node for a pod.
type PoolRefusal struct {
	Pool string
	// NotReady is set if Karpenter does not try the pool at all.
	NotReady bool
	// Limit is the one that a node for the pod would exceed. If it is empty, Misfit says why no node of the pool fits.
	Limit  corev1.ResourceName
	Misfit place.FilterResult
}

// scalableNodeGroups lists the node groups whose autoscaler the drain has not taken down.
func (s *sim) scalableNodeGroups() []*operator.NodeGroup {
	if s.nodeGroups == nil {
		// An empty list must not be nil, or it would be computed again.
		s.nodeGroups = append([]*operator.NodeGroup{}, operator.NodeGroups(s.operatorView())...)
		s.nodeGroups = append(s.nodeGroups, s.NewGroups...)
	}
	return slices.DeleteFunc(slices.Clone(s.nodeGroups), s.autoscalerDown)
}

func (s *sim) autoscalerDown(group *operator.NodeGroup) bool {
	running := func(w *snapshot.Workload) bool { return s.hasHealthyPod(w.Namespace, snapshot.Selector(w.Selector)) }
	return len(group.Deployments) > 0 && !slices.ContainsFunc(group.Deployments, running)
}

// scaleUp adds a node for each pending pod that one would fit, where an autoscaler can.
func (s *sim) scaleUp() bool {
	if len(s.pending) == 0 {
		return false
	}
	before := len(s.pending)
	groups := s.scalableNodeGroups()
	unschedulable := map[*snapshot.PodSpec]bool{}
	s.pending = slices.DeleteFunc(s.pending, func(r *Replacement) bool {
		delaysDrain := s.underAwaitedBudget(r.Pod)
		if len(groups) == 0 || unschedulable[r.Pod.Spec] || (r.preexisting && !delaysDrain) || s.stopped() {
			return false
		}
		choice := s.cluster.Choose(r.Pod, s.Strategy)
		node := choice.Node
		if node == "" || len(choice.Victims) > 0 {
			node = s.addNodeFor(r, groups)
		}
		if node == "" {
			unschedulable[r.Pod.Spec] = true
			return false
		}
		s.bind(r, node)
		return true
	})
	return len(s.pending) < before
}

func (s *sim) underAwaitedBudget(pod *snapshot.Pod) bool {
	return slices.ContainsFunc(s.Budgets.Over(pod.LabelSet), func(b *budget.Budget) bool { return s.awaitedBudgets[b] })
}

// addNodeFor adds the first node that the replacement fits, and returns its name, or "".
func (s *sim) addNodeFor(r *Replacement, groups []*operator.NodeGroup) string {
	group, name, machine := s.tryNewNodes(r, groups)
	if group == nil {
		return ""
	}
	group.Headroom--
	s.result.Waits = append(s.result.Waits, Wait{Pod: r.Original, NodeGroup: group})
	if group.HeadroomAssumed && s.queue.size+len(s.downBackends) > 0 {
		s.result.AssumedHeadroom = true
	}
	if group.NodePool != nil {
		group.NodePool.Launch(machine)
	}
	if machine.Guessed {
		s.result.GuessedSizes[name] = group.Pool
	}
	if risk := s.cluster.MayNotRun(r.Pod, name, s.ranOn(r)); risk != "" {
		s.result.Risks[r.Pod.Workload] = risk
	}
	return name
}

// tryNewNodes leaves the first node that the replacement fits in the cluster. The group is nil if there is none.
func (s *sim) tryNewNodes(r *Replacement, groups []*operator.NodeGroup) (_ *operator.NodeGroup, name string, _ karpenter.Machine) {
	r.PoolRefusals = nil
	for _, group := range groups {
		if group.NodePool != nil {
			if name, machine := s.tryMachines(r, group.NodePool); name != "" {
				return group, name, machine
			}
		}
		for _, template := range group.TemplateNodes {
			if group.Headroom == 0 {
				break
			}
			name := s.nameNewNode(group.Pool)
			s.cluster.AddNode(name, template)
			if s.cluster.FitsOn(r.Pod, name) {
				return group, name, karpenter.Machine{}
			}
			s.cluster.DropLastNode()
		}
	}
	return nil, "", karpenter.Machine{}
}

func (s *sim) nameNewNode(pool string) string {
	s.nodesTried++
	return fmt.Sprintf("%s-added-%d", pool, s.nodesTried)
}

// tryMachines is tryNewNodes for one of Karpenter's pools. It notes in the replacement why the nearest miss was one.
func (s *sim) tryMachines(r *Replacement, pool *karpenter.Pool) (string, karpenter.Machine) {
	if pool.NotReady {
		r.PoolRefusals = append(r.PoolRefusals, PoolRefusal{Pool: pool.Name, NotReady: true})
		return "", karpenter.Machine{}
	}
	refusal := PoolRefusal{Pool: pool.Name}
	for machine := range pool.Machines(r.Pod.Spec, s.Snap.Node(r.Original.Node)) {
		if s.operatorView().MayAddTarget(machine.Node) {
			continue
		}
		node := place.NewNode{Node: place.FreshCopy(s.nameNewNode(pool.Name), machine.Node), Like: machine.Name}
		// Most machines fail this test, which costs less than adding one.
		misfit := s.cluster.FilterIfEmpty(r.Pod, node)
		if limit := pool.ExceededBy(machine, 1); misfit.Cause == place.Fits && limit != "" {
			refusal.Limit = limit
		} else if misfit.Cause == place.Fits {
			s.addNewNode(node)
			if misfit = s.cluster.Filter(r.Pod, node.Name); misfit.Cause == place.Fits {
				return node.Name, machine
			}
			s.cluster.DropLastNode()
		}
		if misfit.Cause > refusal.Misfit.Cause {
			refusal.Misfit = misfit
		}
	}
	if refusal != (PoolRefusal{Pool: pool.Name}) {
		r.PoolRefusals = append(r.PoolRefusals, refusal)
	}
	return "", karpenter.Machine{}
}

// getsNewNode reports whether an autoscaler would add a node for a pending pod. It adds none.
func (s *sim) getsNewNode(r *Replacement) bool {
	group, _, _ := s.tryNewNodes(r, s.scalableNodeGroups())
	if group != nil {
		s.cluster.DropLastNode()
	}
	return group != nil
}
