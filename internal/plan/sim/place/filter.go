package place

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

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
	Devices
)

// FilterResult is why a pod cannot go on a node. Its text is built only when it is shown.
type FilterResult struct {
	Cause    Cause
	Subject  string
	Conflict *snapshot.Pod
}

func (r FilterResult) String() string {
	switch r.Cause {
	case Cordoned:
		return "cordoned"
	case NotReady:
		return "not Ready"
	case Tainted:
		return "untolerated taint " + r.Subject
	case NodeSelector:
		return "outside its node " + cmp.Or(r.Subject, "selector or affinity")
	case VolumeAffinity, Devices:
		return r.Subject
	case HostPort:
		return fmt.Sprintf("host port %s is used by %s", r.Subject, r.Conflict.Workload)
	case Insufficient:
		return "insufficient " + r.Subject
	case AttachLimit:
		return "at its limit of " + r.Subject + " volumes"
	case Spread:
		return "topology spread over " + r.Subject
	case PodAffinity:
		return "no pod that it needs in the same " + r.Subject
	case AntiAffinity:
		return "its anti-affinity by " + r.Subject
	case Repelled:
		return fmt.Sprintf("the anti-affinity of %s by %s", r.Conflict.Workload, r.Subject)
	}
	return "fits"
}

// demand is everything about one pod's placement that is the same for every node.
type demand struct {
	pod *snapshot.Pod
	*specDemand
	volumes  volumeDemand
	spread   []spreadDemand
	affinity affinityDemand
	devices  *deviceDemand
}

func (c *Cluster) demandOf(pod *snapshot.Pod) *demand {
	d := &demand{pod: pod, specDemand: c.specDemandOf(pod.Spec), volumes: c.volumeDemandOf(pod), affinity: c.affinityDemandOf(pod)}
	d.spread = c.spreadDemandsOf(d)
	d.devices = c.deviceDemandOf(pod)
	return d
}

// specDemand is the part of a demand that no simulation changes.
type specDemand struct {
	selector      nodeaffinity.RequiredNodeAffinity
	requests      amounts
	resourceNames []corev1.ResourceName
	// candidates are the snapshot's nodes that the selector matches.
	candidates      *candidates
	toleratesCordon bool
}

func (ix *Index) specDemandOf(spec *snapshot.PodSpec) *specDemand {
	if ix.specDemands[spec] == nil {
		d := &specDemand{
			selector:        nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity),
			requests:        amountsOf(spec.Requests),
			resourceNames:   slices.Sorted(maps.Keys(spec.Requests)),
			toleratesCordon: ToleratesCordon(spec),
		}
		d.candidates = ix.candidatesFor(d, ix.selectorKey(spec))
		ix.specDemands[spec] = d
	}
	return ix.specDemands[spec]
}

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// transientTaints come from a node's present state, not from its pool: it is unwell, being removed, or still joining.
var transientTaints = regexp.MustCompile(
	`^node\.kubernetes\.io/(not-ready|unreachable|unschedulable|\w+-pressure|network-unavailable|out-of-service)$|` +
		`^karpenter\.sh/(disrupt|unregistered$)|ClusterAutoscaler$|` +
		`^(startup|ignore|status)-taint\.cluster-autoscaler\.|/uninitialized$|/agent-not-ready$|^drainguard\.io/`)

func isTransientTaint(taint corev1.Taint) bool { return transientTaints.MatchString(taint.Key) }

// ToleratesCordon reports whether a pod with this spec may be scheduled on a cordoned node.
func ToleratesCordon(spec *snapshot.PodSpec) bool {
	return corev1helpers.TolerationsTolerateTaint(klog.Logger{}, spec.Tolerations, &cordonTaint, true)
}

// filterTaints follows pkg/scheduler/framework/plugins/tainttoleration/taint_toleration.go in kubernetes/kubernetes.
func filterTaints(spec *snapshot.PodSpec, n *node) FilterResult {
	if n.cordoned && !ToleratesCordon(spec) {
		return FilterResult{Cause: Cordoned}
	}
	if len(n.taints) == 0 {
		return FilterResult{}
	}
	forbids := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	taint, found := corev1helpers.FindMatchingUntoleratedTaint(
		klog.Logger{}, n.taints, spec.Tolerations, forbids, true)
	if found {
		return FilterResult{Cause: Tainted, Subject: taint.ToString()}
	}
	return FilterResult{}
}

func (d *specDemand) selects(node *corev1.Node) bool {
	matches, _ := d.selector.Match(node)
	return matches
}

// selectsNode is selects, with the answer looked up for a node of the snapshot.
func (d *demand) selectsNode(n *node) bool {
	if n.position != addedNode {
		return d.candidates.byPosition[n.position]
	}
	if n.selectedBy != d.candidates && d.selects(n.Node) {
		n.selectedBy = d.candidates
	}
	return n.selectedBy == d.candidates
}

// filterUnresolvable runs the filters whose result no preemption can change.
func (d *demand) filterUnresolvable(n *node) FilterResult {
	if result := filterTaints(d.pod.Spec, n); result.Cause != Fits {
		return result
	}
	switch {
	case n.notReady:
		return FilterResult{Cause: NotReady}
	case !d.selectsNode(n):
		return FilterResult{Cause: NodeSelector}
	}
	return d.volumes.filter(n)
}

// filter runs the filters in order, and returns the first failure.
func (c *Cluster) filter(d *demand, n *node) FilterResult {
	result := d.filterUnresolvable(n)
	if result.Cause == Fits {
		result = d.filterHostPorts(n)
	}
	if result.Cause == Fits {
		result = d.filterResources(n)
	}
	if result.Cause == Fits {
		result = c.filterAttachLimits(d, n)
	}
	if result.Cause == Fits {
		result = d.filterSpread(n)
	}
	if result.Cause == Fits {
		result = c.filterAffinity(&d.affinity, n)
	}
	if result.Cause == Fits {
		result = c.filterDevices(d, n)
	}
	return result
}

// filterHostPorts follows pkg/scheduler/framework/plugins/nodeports/node_ports.go in kubernetes/kubernetes.
func (d *demand) filterHostPorts(n *node) FilterResult {
	for _, port := range d.pod.Spec.HostPorts {
		conflicts := func(used corev1.ContainerPort) bool { return portsConflict(port, used) }
		for _, other := range n.pods {
			if slices.ContainsFunc(other.Spec.HostPorts, conflicts) {
				return FilterResult{Cause: HostPort, Subject: fmt.Sprint(port.HostPort), Conflict: other}
			}
		}
	}
	return FilterResult{}
}

func portsConflict(a, b corev1.ContainerPort) bool {
	tcp := func(p corev1.ContainerPort) bool { return p.Protocol == "" || p.Protocol == corev1.ProtocolTCP }
	allAddresses := func(p corev1.ContainerPort) bool { return p.HostIP == "" || p.HostIP == "0.0.0.0" }
	if a.HostPort != b.HostPort {
		return false
	}
	sameProtocol := a.Protocol == b.Protocol || (tcp(a) && tcp(b))
	sameAddress := a.HostIP == b.HostIP || allAddresses(a) || allAddresses(b)
	return sameProtocol && sameAddress
}

// candidates are the snapshot's nodes within a node selector and affinity.
type candidates struct {
	nodes      []*node
	byPosition []bool
}

func (ix *Index) candidatesFor(d *specDemand, key string) *candidates {
	if ix.candidates[key] == nil {
		found := &candidates{byPosition: make([]bool, len(ix.snap.Nodes))}
		for i, source := range ix.snap.Nodes {
			if d.selects(source) {
				found.nodes = append(found.nodes, ix.sharedNodes[source.Name])
				found.byPosition[i] = true
			}
		}
		ix.candidates[key] = found
	}
	return ix.candidates[key]
}

// selectorKey is equal for the pod specs that have the same node selector and required node affinity.
func (ix *Index) selectorKey(spec *snapshot.PodSpec) string {
	key, known := ix.selectorKeys[spec]
	if !known {
		key = fmt.Sprint(spec.NodeSelector)
		if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
			key += spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.String()
		}
		ix.selectorKeys[spec] = key
	}
	return key
}

// Domains counts the values of a topology key among the nodes that a pod may use.
// If any of those nodes lacks the label, the count is -1.
func (ix *Index) Domains(pod *snapshot.Pod, key string) (count int, unlabelled bool) {
	d := ix.specDemandOf(pod.Spec)
	cacheKey := "\x00" + key + "\x00" + ix.selectorKey(pod.Spec)
	count, known := ix.domainCounts[cacheKey]
	if !known {
		values := map[string]bool{}
		for _, node := range d.candidates.nodes {
			value, labelled := node.Labels[key]
			values[value] = true
			unlabelled = unlabelled || !labelled
		}
		count = len(values)
		if unlabelled {
			count = -1
		}
		ix.domainCounts[cacheKey] = count
	}
	return count, count < 0
}
