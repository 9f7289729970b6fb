package snapshot

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Builder collects objects into a Snapshot. It is not safe for concurrent use.
type Builder struct {
	objects   map[Ref]entry
	labelSets *LabelSets
	podSpecs  map[[sha256.Size]byte]*PodSpec
}

// NewBuilder returns an empty Builder.
func NewBuilder() *Builder {
	return &Builder{
		objects:   map[Ref]entry{},
		labelSets: NewLabelSets(),
		podSpecs:  map[[sha256.Size]byte]*PodSpec{},
	}
}

// Add takes an object that Trim has kept. A second copy must agree with the first.
func (b *Builder) Add(kind string, object Object, place Place) error {
	ref := RefOf(kind, object)
	value := b.convert(object)
	if first, seen := b.objects[ref]; seen {
		if sameObject(first.value, value) {
			return nil
		}
		return fmt.Errorf("%s is also at %s:%d, with other content; remove one of the two",
			ref, first.place.File, first.place.Line)
	}
	b.objects[ref] = entry{value: value, place: place}
	return nil
}

// Remove takes an object out again, to make room for a newer copy.
func (b *Builder) Remove(ref Ref) { delete(b.objects, ref) }

func sameObject(a, b any) bool {
	if first, isPod := a.(*Pod); isPod {
		second, _ := b.(*Pod)
		return second != nil && samePod(first, second)
	}
	return equality.Semantic.DeepEqual(a, b)
}

// samePod compares label sets and specs by pointer, because the Builder interns both.
func samePod(a, b *Pod) bool {
	return a.LabelSet == b.LabelSet &&
		a.Spec == b.Spec &&
		a.UID == b.UID &&
		a.Node == b.Node &&
		a.Phase == b.Phase &&
		a.Healthy() == b.Healthy() &&
		a.Workload == b.Workload &&
		maps.Equal(a.Annotations, b.Annotations)
}

func (b *Builder) convert(object Object) any {
	switch o := object.(type) {
	case *corev1.Pod:
		labelSet := b.labelSets.Intern(o.Namespace, o.Labels)
		spec := b.internSpec(specWithoutNode(o))
		return convertPod(o, labelSet, spec)
	case *appsv1.Deployment:
		return b.deployment(o)
	case *appsv1.ReplicaSet:
		return b.replicaSet(o)
	case *corev1.ReplicationController:
		return b.replicationController(o)
	case *appsv1.StatefulSet:
		return b.statefulSet(o)
	case *appsv1.DaemonSet:
		return b.workload(KindDaemonSet, o.ObjectMeta, nil, o.Spec.Selector, &o.Spec.Template)
	case *batchv1.Job:
		return b.job(o)
	case *batchv1.CronJob:
		return b.workload(KindCronJob, o.ObjectMeta, nil, nil, &o.Spec.JobTemplate.Spec.Template)
	case *autoscalingv2.HorizontalPodAutoscaler:
		return convertAutoscaler(o)
	}
	return object
}

// internSpec shares one PodSpec among equal specs, which is what lets 150,000 pods fit in memory.
func (b *Builder) internSpec(spec corev1.PodSpec) *PodSpec {
	encoded, err := spec.Marshal()
	if err != nil {
		return NewPodSpec(spec)
	}
	key := sha256.Sum256(encoded)
	if b.podSpecs[key] == nil {
		b.podSpecs[key] = NewPodSpec(spec)
	}
	return b.podSpecs[key]
}

// Build indexes what was added. The Builder must not be used afterwards.
func (b *Builder) Build(header Header) *Snapshot {
	s := &Snapshot{
		Header:      header,
		LabelSets:   b.labelSets,
		objects:     b.objects,
		podSpecs:    b.podSpecs,
		Quotas:      map[string][]*corev1.ResourceQuota{},
		LimitRanges: map[string][]*corev1.LimitRange{},
		Custom:      map[string][]*unstructured.Unstructured{},
		autoscalers: map[Ref]*Autoscaler{},
		podIndex:    newPodIndex(),

		specSelectors: &sync.Map{},
	}
	for _, ref := range slices.SortedFunc(maps.Keys(b.objects), Ref.Compare) {
		s.index(ref, b.objects[ref].value)
	}
	return s
}

func (s *Snapshot) index(ref Ref, value any) {
	switch o := value.(type) {
	case *Pod:
		o.Workload = s.WorkloadOf(o)
		s.indexPod(o)
	case *corev1.Node:
		s.Nodes = append(s.Nodes, o)
	case *policyv1.PodDisruptionBudget:
		s.Budgets = append(s.Budgets, o)
	case *Workload:
		s.Workloads = append(s.Workloads, o)
	case *Autoscaler:
		s.autoscalers[o.Target] = o
	case *corev1.Namespace:
		s.Namespaces = append(s.Namespaces, o)
	case *corev1.Service:
		s.Services = append(s.Services, o)
	case *corev1.PersistentVolume:
		s.Volumes = append(s.Volumes, o)
	case *corev1.PersistentVolumeClaim:
		s.Claims = append(s.Claims, o)
	case *corev1.ConfigMap:
		s.ConfigMaps = append(s.ConfigMaps, o)
	case *admissionv1.ValidatingWebhookConfiguration:
		s.Validating = append(s.Validating, o)
	case *admissionv1.MutatingWebhookConfiguration:
		s.Mutating = append(s.Mutating, o)
	case *corev1.ResourceQuota:
		s.Quotas[ref.Namespace] = append(s.Quotas[ref.Namespace], o)
	case *corev1.LimitRange:
		s.LimitRanges[ref.Namespace] = append(s.LimitRanges[ref.Namespace], o)
	case *resourcev1.DeviceClass:
		s.DeviceClasses = append(s.DeviceClasses, o)
	case *resourcev1.ResourceSlice:
		s.DeviceSlices = append(s.DeviceSlices, o)
	case *resourcev1.DeviceTaintRule:
		s.DeviceTaints = append(s.DeviceTaints, o)
	case *resourcev1.ResourceClaim:
		s.DeviceClaims = append(s.DeviceClaims, o)
	case *unstructured.Unstructured:
		s.Custom[ref.Kind] = append(s.Custom[ref.Kind], o)
	}
}

func (s *Snapshot) indexPod(pod *Pod) {
	s.Pods = append(s.Pods, pod)
	s.add(pod)
}
