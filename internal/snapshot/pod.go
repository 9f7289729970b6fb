package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/storage/ephemeral"
)

// Pod is a pod with the parts that its replicas have in common shared.
type Pod struct {
	*Cohort
	Name        string
	UID         types.UID
	Annotations map[string]string
	Shape       *Shape
	Node        string
	// Owner is the controller; nil for a bare pod.
	Owner *Owner
	// Workload is what people call it by: its Deployment, else its owner, else itself.
	Workload   Ref
	Phase      corev1.PodPhase
	Ready      bool
	Created    time.Time
	Deleted    *time.Time
	Finalizers []string
	// Startup is how long it took to turn Ready.
	Startup time.Duration
	// Trouble says why a container fails, such as "OOMKilled at its 384Mi limit".
	Trouble       string
	Unschedulable bool
}

// Owner is a controller reference.
type Owner struct {
	Ref
	Group string
	UID   types.UID
}

// OwnerOf returns an object's controller, or nil.
func OwnerOf(object metav1.Object) *Owner {
	ref := metav1.GetControllerOfNoCopy(object)
	if ref == nil {
		return nil
	}
	group := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
	return &Owner{Ref: Ref{Kind: ref.Kind, Namespace: object.GetNamespace(), Name: ref.Name}, Group: group, UID: ref.UID}
}

// Builtin tells Kubernetes' own workloads from custom kinds of the same name.
func (o *Owner) Builtin() bool {
	switch o.Kind {
	case KindDeployment, KindReplicaSet, KindStatefulSet, KindDaemonSet:
		return o.Group == "apps" || o.Group == "extensions"
	case KindJob, KindCronJob:
		return o.Group == "batch"
	}
	return o.Kind == KindReplicationController && o.Group == ""
}

// Is reports whether there is an owner, and of this built-in kind.
func (o *Owner) Is(kind string) bool { return o != nil && o.Kind == kind && o.Builtin() }

// NewPod converts a pod, sharing nothing with others.
func NewPod(pod *corev1.Pod) *Pod {
	trimPod(pod)
	return convertPod(pod, &Cohort{Namespace: pod.Namespace, Labels: pod.Labels}, NewShape(unbound(pod)))
}

func unbound(pod *corev1.Pod) corev1.PodSpec {
	spec := pod.Spec
	spec.NodeName = ""
	return spec
}

func convertPod(pod *corev1.Pod, cohort *Cohort, shape *Shape) *Pod {
	p := &Pod{
		Cohort: cohort, Name: pod.Name, UID: pod.UID, Annotations: pod.Annotations, Shape: shape,
		Node: pod.Spec.NodeName, Owner: OwnerOf(pod), Phase: pod.Status.Phase,
		Created: pod.CreationTimestamp.Time, Finalizers: pod.Finalizers, Trouble: troubleOf(pod),
	}
	p.Workload = p.Ref()
	if p.Owner != nil {
		p.Workload = p.Owner.Ref
	}
	if pod.DeletionTimestamp != nil {
		p.Deleted = &pod.DeletionTimestamp.Time
	}
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue:
			p.Ready = true
			p.Startup = max(0, condition.LastTransitionTime.Sub(p.Created))
		case condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse:
			// A nominated pod only waits for those that it preempted to stop.
			p.Unschedulable = pod.Status.NominatedNodeName == ""
		}
	}
	return p
}

// OOMKilled starts the Trouble of a pod that ran out of memory.
const OOMKilled = "OOMKilled"

func troubleOf(pod *corev1.Pod) string {
	trouble := ""
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if ranOutOfMemory(status.State) || ranOutOfMemory(status.LastTerminationState) {
			for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				if limit := container.Resources.Limits.Memory(); container.Name == status.Name && !limit.IsZero() {
					return fmt.Sprintf("%s at its %s limit", OOMKilled, limit)
				}
			}
			return OOMKilled
		}
		if failing(status.State) {
			trouble = status.State.Waiting.Reason
		}
	}
	return trouble
}

func ranOutOfMemory(state corev1.ContainerState) bool {
	return state.Terminated != nil && state.Terminated.Reason == OOMKilled
}

func failing(state corev1.ContainerState) bool {
	return state.Waiting != nil && (strings.Contains(state.Waiting.Reason, "Err") || strings.Contains(state.Waiting.Reason, "BackOff") || strings.HasPrefix(state.Waiting.Reason, "Invalid"))
}

// Ref names the pod.
func (p *Pod) Ref() Ref { return Ref{Kind: KindPod, Namespace: p.Namespace, Name: p.Name} }

// Finished reports whether its containers have ended for good.
func (p *Pod) Finished() bool { return p.Phase == corev1.PodSucceeded || p.Phase == corev1.PodFailed }

// Active reports whether its owner still counts it as a replica.
func (p *Pod) Active() bool { return !p.Finished() && p.Deleted == nil }

// Healthy reports whether a budget or a Service counts it.
func (p *Pod) Healthy() bool { return p.Ready && p.Deleted == nil }

// Starting reports whether it is on its way to Ready, as far as one can tell.
func (p *Pod) Starting(now time.Time) bool {
	const slowestStart = 10 * time.Minute
	return p.Active() && !p.Ready && p.Trouble == "" && now.Sub(p.Created) < slowestStart
}

// Claims lists the claims that it mounts.
func (p *Pod) Claims() []Ref {
	var claims []Ref
	for i := range p.Shape.Volumes {
		if claim, ok := p.ClaimOf(&p.Shape.Volumes[i]); ok {
			claims = append(claims, claim)
		}
	}
	return claims
}

// ClaimOf names the claim behind one of its volumes.
func (p *Pod) ClaimOf(volume *corev1.Volume) (Ref, bool) {
	ref := Ref{Kind: KindClaim, Namespace: p.Namespace}
	switch {
	case volume.PersistentVolumeClaim != nil:
		ref.Name = volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		ref.Name = ephemeral.VolumeClaimName(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: p.Name}}, volume)
	}
	return ref, ref.Name != ""
}

// Resources are amounts as the scheduler counts them: CPU in millicores, the rest in units.
type Resources map[corev1.ResourceName]int64

// ResourcesOf converts quantities.
func ResourcesOf(list corev1.ResourceList) Resources {
	amounts := make(Resources, len(list))
	for name, quantity := range list {
		if name == corev1.ResourceCPU {
			amounts[name] = quantity.MilliValue()
		} else {
			amounts[name] = quantity.Value()
		}
	}
	return amounts
}

// Shape is a pod spec with its sums. It is shared, so never changed.
type Shape struct {
	corev1.PodSpec
	Requests  Resources
	HostPorts []corev1.ContainerPort
}

// NewShape sums up a spec.
func NewShape(spec corev1.PodSpec) *Shape {
	requests := resourcehelper.PodRequests(&corev1.Pod{Spec: spec}, resourcehelper.PodResourcesOptions{})
	shape := &Shape{PodSpec: spec, Requests: ResourcesOf(requests)}
	for _, container := range spec.InitContainers {
		// Of the init containers, only sidecars keep their ports.
		if container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			shape.HostPorts = append(shape.HostPorts, container.Ports...)
		}
	}
	for _, container := range spec.Containers {
		shape.HostPorts = append(shape.HostPorts, container.Ports...)
	}
	return shape
}

// Limits sums up the limits.
func (s *Shape) Limits() Resources {
	return ResourcesOf(resourcehelper.PodLimits(&corev1.Pod{Spec: s.PodSpec}, resourcehelper.PodResourcesOptions{}))
}

// Rank is the pod's priority.
func (s *Shape) Rank() int32 {
	if s.Priority == nil {
		return 0
	}
	return *s.Priority
}

// Grace is how long the pod may take to stop.
func (s *Shape) Grace() time.Duration {
	if s.TerminationGracePeriodSeconds == nil {
		return corev1.DefaultTerminationGracePeriodSeconds * time.Second
	}
	// The cap keeps an absurd value from overflowing.
	return time.Duration(min(*s.TerminationGracePeriodSeconds, 1<<31)) * time.Second
}

// AntiAffinity lists the required anti-affinity terms.
func (s *Shape) AntiAffinity() []corev1.PodAffinityTerm {
	if s.Affinity == nil || s.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return s.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}
