package engine

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/undo"
)

// leaveBalancers takes the emptied nodes out of the load balancers, which go on sending traffic through a node that is only cordoned.
// Its wait ends early only with until.
func (r *drainRun) leaveBalancers(ctx, until context.Context) error {
	wait := ptr.Deref(r.options.BalancerWait, DefaultBalancerWait)
	if wait == 0 || !r.cluster.Snap.HasLoadBalancer() {
		return nil
	}
	now, err := r.readKinds(ctx, []string{snapshot.KindNode})
	if err != nil {
		return err
	}
	r.holder.SetRetryTimeout(kube.DefaultRetryTimeout)
	reopened := rules.LeftOutOfBalancers(now, r.cluster.State)
	for _, name := range reopened {
		r.Log.Warn().Str("node", name).Msgf("node %s was uncordoned after a drain, and goes back into the load balancers", name)
	}
	if err := kube.Each(ctx, reopened, r.holder.BackIntoBalancers); err != nil {
		return err
	}

	var leaving []string
	for _, name := range r.result.Nodes {
		node := now.Node(name)
		if node != nil && snapshot.MayLeaveBalancers(node) {
			leaving = append(leaving, name)
		}
	}
	takesTraffic := func(node *corev1.Node) bool {
		isIn := !snapshot.IsOutOfBalancers(node) || slices.Contains(reopened, node.Name)
		return isIn && !snapshot.NotReady(node) && !slices.Contains(leaving, node.Name)
	}
	if len(leaving) == 0 || !slices.ContainsFunc(now.Nodes, takesTraffic) {
		// The label would leave the load balancers with no node at all.
		return nil
	}
	if err := r.holder.Apply(ctx, undo.OutOfBalancers(leaving...)); err != nil {
		return err
	}
	r.result.Run.OutOfBalancers = leaving
	r.Log.Info().Msgf("waiting %s for the load balancers to drop %s (%s)", wait, plaintext.Named("node", leaving), option.BalancerWait)
	if !kube.Sleep(until, r.Clock, wait) {
		return context.Cause(until)
	}
	return nil
}
