package roll

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/ecosystem/karpenter"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Expect says how a node is known to be done.
type Expect string

// The zero value accepts a reboot or a replacement.
const (
	ExpectEither  Expect = ""
	ExpectReboot  Expect = "reboot"
	ExpectReplace Expect = "replace"
	ExpectNothing Expect = "nothing"
)

// KeepsDisk reports whether the nodes come back with their data.
func (e Expect) KeepsDisk() bool { return e == ExpectReboot || e == ExpectNothing }

// staleReadiness is how long a kubelet that has just started may take to report on its pods. Until then they read as before the reboot.
const staleReadiness = 5 * time.Second

func outNode(before *snapshot.Snapshot, node *corev1.Node) *record.OutNode {
	out := &record.OutNode{Identity: snapshot.Identity{Name: node.Name, UID: node.UID}, Pools: snapshot.Pools(node)}
	isItsPool := func(pool *karpenter.Pool) bool { return pool.Name == node.Labels[snapshot.KarpenterPool] }
	out.OnDemand = slices.ContainsFunc(karpenter.Pools(before), isItsPool)
	for _, pod := range before.PodsOn(node.Name) {
		switch daemon, is := daemonOf(pod); {
		case !is:
		case pod.Ready || pod.Starting(before.TakenAt):
			out.Daemons = append(out.Daemons, daemon)
		default:
			out.Broken = append(out.Broken, daemon)
		}
	}
	return out
}

// daemonOf names what a pod that stays on its node stands for: its DaemonSet, or a static pod such as etcd's.
func daemonOf(pod *snapshot.Pod) (daemon snapshot.Ref, is bool) {
	if pod.Static() {
		return pod.Ref(), pod.Active()
	}
	return pod.Workload, pod.Owner.IsDaemon() && pod.Active()
}

// sameNode returns nil for a node that has gone, even if another has its name.
func sameNode(now *snapshot.Snapshot, was snapshot.Identity) *corev1.Node {
	if node := now.Node(was.Name); node != nil && node.UID == was.UID {
		return node
	}
	return nil
}

func hasRebooted(node *corev1.Node, out *record.OutNode) bool {
	return node != nil && node.Status.NodeInfo.BootID != "" && node.Status.NodeInfo.BootID != out.BootID
}

// showsSign reports whether a node's command has taken effect, or is about to.
func (e Expect) showsSign(now *snapshot.Snapshot, out *record.OutNode) bool {
	switch {
	case out.Command == record.CommandSucceeded:
		return true
	case out.Command == record.CommandNotStarted || e == ExpectNothing:
		return false
	}
	if e == ExpectReboot && out.Command == record.CommandFailed && now.Node(out.Name) == nil {
		// It will never reboot, and would hold up every attempt.
		return false
	}
	node := sameNode(now, out.Identity)
	isDown := node == nil || node.DeletionTimestamp != nil || (out.Ready && snapshot.NotReady(node))
	return isDown || (e != ExpectReplace && hasRebooted(node, out))
}

// standIns lists the nodes that could count for one that is out: itself or its successors. Without any, it says why not.
func (r *Roll) standIns(now *snapshot.Snapshot, out *record.OutNode) (nodes []*corev1.Node, why string) {
	named := now.Node(out.Name)
	isThere := sameNode(now, out.Identity) != nil
	switch {
	case r.Expect == ExpectNothing && named == nil:
		return nil, ""
	case r.Expect == ExpectNothing, r.Expect != ExpectReplace && hasRebooted(named, out):
		return []*corev1.Node{named}, ""
	case r.Expect == ExpectReboot && named == nil:
		return nil, "has gone, and was expected to reboot"
	case r.Expect == ExpectReboot:
		return nil, "has no new boot ID yet"
	case isThere && r.Expect == ExpectReplace:
		return nil, "has not gone yet"
	case isThere && r.isUntouched(named, out):
		return nil, fmt.Sprintf("has no new boot ID yet, and has not gone (a command that does neither needs %s nothing)", option.Expect)
	case isThere:
		return nil, "has no new boot ID yet, and has not gone"
	}
	for _, node := range now.Nodes {
		pools := snapshot.Pools(node)
		inPool := len(out.Pools) == 0 || slices.ContainsFunc(pools, func(pool string) bool { return slices.Contains(out.Pools, pool) })
		// A node that has another's name is that one's successor.
		isAnothers := node.Name != out.Name && slices.Contains(r.State.OutNames(), node.Name)
		if inPool && !isAnothers && !slices.Contains(r.State.Known, node.UID) {
			nodes = append(nodes, node)
		}
	}
	if out.OnDemand {
		return nodes, ""
	}
	return nodes, "has gone, and its pool has no new node yet"
}

// isUntouched reports whether a node is still Ready long after a command that succeeded.
func (r *Roll) isUntouched(node *corev1.Node, out *record.OutNode) bool {
	return out.Command == record.CommandSucceeded && !snapshot.NotReady(node) && r.Clock.Since(out.Started) > r.SignTimeout
}

// backAs returns the node that has taken a node's place, or says what that still waits for. Both are empty if nothing has to.
func (r *Roll) backAs(now *snapshot.Snapshot, out *record.OutNode) (back *corev1.Node, why string) {
	nodes, why := r.standIns(now, out)
	for _, node := range nodes {
		if why = whyNotServing(now, node, out); why == "" && r.hasSettled(now, node, out) {
			return node, ""
		}
		if why == "" {
			return nil, "waits for its kubelet to report on its pods"
		}
		if node.UID != out.UID {
			why = "has a successor, " + node.Name + ", which " + why
		}
	}
	delete(r.looksBack, out.Name)
	return nil, why
}

func whyNotServing(now *snapshot.Snapshot, node *corev1.Node, out *record.OutNode) string {
	switch taint := place.PassingTaint(node); {
	case node.DeletionTimestamp != nil:
		return "is being deleted"
	case len(node.Status.Conditions) == 0 || snapshot.NotReady(node):
		return "is not Ready"
	case taint != "":
		return "has the taint " + taint
	case node.UID != out.UID && node.Spec.Unschedulable:
		return "is cordoned"
	}
	ready := map[snapshot.Ref]bool{}
	awaited := slices.DeleteFunc(slices.Clone(out.Daemons), func(daemon snapshot.Ref) bool {
		if daemon.Kind == snapshot.KindPod {
			// A static pod's name has its node's in it.
			return node.Name != out.Name
		}
		set := snapshot.Lookup[snapshot.Workload](now, daemon)
		return set == nil || !place.RunsDaemon(set.Template, node)
	})
	for _, pod := range now.PodsOn(node.Name) {
		if daemon, is := daemonOf(pod); is && !slices.Contains(out.Broken, daemon) {
			awaited = append(awaited, daemon)
			ready[daemon] = ready[daemon] || pod.Ready
		}
	}
	switch i := slices.IndexFunc(awaited, func(daemon snapshot.Ref) bool { return !ready[daemon] }); {
	case i < 0:
		return ""
	case awaited[i].Kind == snapshot.KindPod:
		return "has a static pod that is not Ready, " + awaited[i].Path()
	default:
		return "has no Ready pod of " + awaited[i].String()
	}
}

// hasSettled distrusts for a moment a pod that turned Ready before its node rebooted.
func (r *Roll) hasSettled(now *snapshot.Snapshot, node *corev1.Node, out *record.OutNode) bool {
	isStale := func(pod *snapshot.Pod) bool {
		_, stays := daemonOf(pod)
		return stays && pod.Ready && pod.Created.Add(pod.Startup).Before(out.Started)
	}
	if node.Name != out.Name || !hasRebooted(node, out) || !slices.ContainsFunc(now.PodsOn(node.Name), isStale) {
		return true
	}
	if r.looksBack == nil {
		r.looksBack = map[string]time.Time{}
	}
	if r.looksBack[out.Name].IsZero() {
		r.looksBack[out.Name] = r.Clock.Now()
	}
	return r.Clock.Since(r.looksBack[out.Name]) >= staleReadiness
}

// reopenThoseBack takes from a list the nodes that are back. A cache only ever says to keep waiting, so a fresh read decides.
func (r *Roll) reopenThoseBack(ctx context.Context, awaited *[]*record.OutNode) error {
	if len(*awaited) == 0 {
		return nil
	}
	cached := r.readOrWait(ctx, false)
	if cached == nil {
		return nil
	}
	anyBack := false
	for _, out := range *awaited {
		_, why := r.backAs(cached, out)
		r.setNodeWait(out, why)
		anyBack = anyBack || why == ""
	}
	if !anyBack {
		return nil
	}
	now := r.readOrWait(ctx, true)
	if now == nil {
		return nil
	}
	var reopened []string
	var successors []*corev1.Node
	*awaited = slices.DeleteFunc(*awaited, func(out *record.OutNode) bool {
		node, why := r.backAs(now, out)
		if why != "" {
			return false
		}
		r.noteDone(out, node)
		reopened = append(reopened, out.Name)
		if node != nil && node.UID != out.UID {
			successors = append(successors, node)
		}
		return true
	})
	return r.reopen(ctx, reopened, successors)
}

func (r *Roll) noteDone(out *record.OutNode, back *corev1.Node) {
	state := r.State
	state.Out = slices.DeleteFunc(state.Out, func(other *record.OutNode) bool { return other == out })
	state.Done = append(state.Done, out.Name)
	if out.Command == record.CommandSucceeded {
		state.Proven = true
	} else {
		state.Unconfirmed = append(state.Unconfirmed, out.Name)
	}
	log := r.Log.Info().Str("node", out.Name)
	switch {
	case back == nil:
		log.Msgf("node %s has gone", out.Name)
	case back.UID == out.UID:
		log.Msgf("node %s is back", out.Name)
	default:
		state.Known = append(state.Known, back.UID)
		state.Successors = append(state.Successors, back.Name)
		log.Msgf("node %s has been replaced by %s", out.Name, back.Name)
	}
}

// reopen saves first. A later attempt reopens a node that is done, but would run the command again for one that is out.
func (r *Roll) reopen(ctx context.Context, names []string, successors []*corev1.Node) error {
	if len(names) == 0 {
		return nil
	}
	if err := r.Holder.SaveRoll(ctx, r.State); err != nil {
		return err
	}
	if err := kube.Each(ctx, names, r.Holder.Reopen); err != nil || len(r.State.ToDo) == 0 {
		return err
	}
	return r.Holder.MarkForRoll(ctx, successors, nil)
}
