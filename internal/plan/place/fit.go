package place

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Cause is the kind of constraint that rules a node out.
type Cause int

// The causes, in the order they are checked.
const (
	Fits Cause = iota
	Cordoned
	NotReady
	Tainted
	NodeSelector
	VolumeAffinity
	HostPort
	Insufficient
	AttachLimit
	Spread
	PodAffinity
	AntiAffinity
	Repelled
)

// Misfit is why a pod cannot go on a node. Its text is built only when it is shown.
type Misfit struct {
	Cause   Cause
	Subject string
	Holder  *snapshot.Pod
}

func (m Misfit) String() string {
	switch m.Cause {
	case Cordoned:
		return "cordoned"
	case NotReady:
		return "not Ready"
	case Tainted:
		return "untolerated taint " + m.Subject
	case NodeSelector:
		return "outside its node selector or affinity"
	case VolumeAffinity:
		return m.Subject
	case HostPort:
		return fmt.Sprintf("host port %s is held by %s", m.Subject, m.Holder.Workload)
	case Insufficient:
		return "insufficient " + m.Subject
	case AttachLimit:
		return "at its limit of " + m.Subject + " volumes"
	case Spread:
		return "topology spread over " + m.Subject
	case PodAffinity:
		return "no pod that it needs in the same " + m.Subject
	case AntiAffinity:
		return "its anti-affinity by " + m.Subject
	case Repelled:
		return fmt.Sprintf("the anti-affinity of %s by %s", m.Holder.Workload, m.Subject)
	}
	return "fits"
}

// demand is everything about one pod's placement that is the same for every node.
type demand struct {
	pod      *snapshot.Pod
	selector nodeaffinity.RequiredNodeAffinity
	wanted   []corev1.ResourceName
	volumes  volumeDemand
	spread   []spreadDemand
	affinity affinityDemand
}

func (c *Cluster) demandOf(pod *snapshot.Pod) *demand {
	d := &demand{
		pod: pod, selector: nodeaffinity.NewRequiredNodeAffinity(pod.Shape.NodeSelector, pod.Shape.Affinity),
		wanted: slices.Sorted(maps.Keys(pod.Shape.Requests)), volumes: c.volumeDemandOf(pod), affinity: c.affinityDemandOf(pod),
	}
	d.spread = c.spreadDemandsOf(d)
	return d
}

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// passing tells the taints that come from a node's condition, not from its pool.
func passing(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "karpenter.sh/disrupt") || strings.HasSuffix(taint.Key, "ClusterAutoscaler")
}

// ToleratesCordon reports whether a cordon does not keep such a pod away.
func ToleratesCordon(shape *snapshot.Shape) bool {
	return corev1helpers.TolerationsTolerateTaint(klog.Logger{}, shape.Tolerations, &cordonTaint, true)
}

func taintMisfit(shape *snapshot.Shape, n *node) Misfit {
	if n.cordoned && !ToleratesCordon(shape) {
		return Misfit{Cause: Cordoned}
	}
	if len(n.Spec.Taints) == 0 {
		return Misfit{}
	}
	forbids := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	if taint, found := corev1helpers.FindMatchingUntoleratedTaint(klog.Logger{}, n.Spec.Taints, shape.Tolerations, forbids, true); found {
		return Misfit{Cause: Tainted, Subject: taint.ToString()}
	}
	return Misfit{}
}

func (d *demand) selects(node *corev1.Node) bool {
	matches, _ := d.selector.Match(node)
	return matches
}

// lasting checks what no preemption can change.
func (d *demand) lasting(n *node) Misfit {
	if misfit := taintMisfit(d.pod.Shape, n); misfit.Cause != Fits {
		return misfit
	}
	switch {
	case snapshot.NotReady(n.Node):
		return Misfit{Cause: NotReady}
	case !d.selects(n.Node):
		return Misfit{Cause: NodeSelector}
	}
	return d.volumes.reach(n)
}

func (c *Cluster) misfit(d *demand, n *node) Misfit {
	misfit := d.lasting(n)
	if misfit.Cause == Fits {
		misfit = d.room(n)
	}
	if misfit.Cause == Fits {
		misfit = c.attachMisfit(d, n)
	}
	if misfit.Cause == Fits {
		misfit = d.spreadMisfit(n)
	}
	if misfit.Cause == Fits {
		misfit = d.affinity.misfit(n)
	}
	return misfit
}

func (d *demand) room(n *node) Misfit {
	for _, port := range d.pod.Shape.HostPorts {
		for _, other := range n.pods {
			if slices.ContainsFunc(other.Shape.HostPorts, func(held corev1.ContainerPort) bool { return clash(port, held) }) {
				return Misfit{Cause: HostPort, Subject: fmt.Sprint(port.HostPort), Holder: other}
			}
		}
	}
	// A hand-written node may leave the pod count out; a real one never does.
	if most, stated := n.allocatable[corev1.ResourcePods]; stated && int64(len(n.pods)) >= most {
		return Misfit{Cause: Insufficient, Subject: string(corev1.ResourcePods)}
	}
	for _, name := range d.wanted {
		if amount := d.pod.Shape.Requests[name]; amount > 0 && amount > n.allocatable[name]-n.requested[name] {
			return Misfit{Cause: Insufficient, Subject: string(name)}
		}
	}
	return Misfit{}
}

func clash(a, b corev1.ContainerPort) bool {
	tcp := func(p corev1.ContainerPort) bool { return p.Protocol == "" || p.Protocol == corev1.ProtocolTCP }
	everywhere := func(p corev1.ContainerPort) bool { return p.HostIP == "" || p.HostIP == "0.0.0.0" }
	return a.HostPort == b.HostPort && (a.Protocol == b.Protocol || (tcp(a) && tcp(b))) && (a.HostIP == b.HostIP || everywhere(a) || everywhere(b))
}

// candidatesFor lists the snapshot's nodes within a pod's node selector and affinity.
func (ix *Index) candidatesFor(d *demand) []*corev1.Node {
	signature := ix.signature(d.pod.Shape)
	nodes, known := ix.candidates[signature]
	if !known {
		nodes = slices.DeleteFunc(slices.Clone(ix.snap.Nodes), func(node *corev1.Node) bool { return !d.selects(node) })
		ix.candidates[signature] = nodes
	}
	return nodes
}

func (ix *Index) signature(shape *snapshot.Shape) string {
	signature, known := ix.signatures[shape]
	if !known {
		signature = fmt.Sprint(shape.NodeSelector)
		if shape.Affinity != nil && shape.Affinity.NodeAffinity != nil {
			signature += shape.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.String()
		}
		ix.signatures[shape] = signature
	}
	return signature
}

// Domains counts the values of a topology key among the nodes that a pod may use.
func (ix *Index) Domains(pod *snapshot.Pod, key string) (count int, unlabelled bool) {
	d := &demand{pod: pod, selector: nodeaffinity.NewRequiredNodeAffinity(pod.Shape.NodeSelector, pod.Shape.Affinity)}
	cacheKey := "\x00" + key + "\x00" + ix.signature(pod.Shape)
	count, known := ix.domains[cacheKey]
	if !known {
		values := map[string]bool{}
		for _, node := range ix.candidatesFor(d) {
			value, labelled := node.Labels[key]
			values[value], unlabelled = true, unlabelled || !labelled
		}
		if count = len(values); unlabelled {
			count = -1
		}
		ix.domains[cacheKey] = count
	}
	return count, count < 0
}
