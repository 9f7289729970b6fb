package snapshot

import (
	"cmp"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// ReadCustomWorkloads puts a Workload in the place of each Argo Rollout, and an Autoscaler in that of each KEDA ScaledObject.
func (s *Snapshot) ReadCustomWorkloads() error { return cmp.Or(s.addRollouts(), s.addScaledObjects()) }

// addRollouts makes a workload of each Argo Rollout.
// In argoproj/argo-rollouts, see pkg/apis/rollouts/v1alpha1/types.go.
func (s *Snapshot) addRollouts() error {
	for _, object := range s.Custom[KindRollout] {
		var spec struct {
			Replicas    *int32                 `json:"replicas"`
			Selector    *metav1.LabelSelector  `json:"selector"`
			Template    corev1.PodTemplateSpec `json:"template"`
			WorkloadRef struct {
				Kind      string `json:"kind"`
				Name      string `json:"name"`
				ScaleDown string `json:"scaleDown"`
			} `json:"workloadRef"`
		}
		ref, err := s.readSpec(object, &spec)
		if err != nil {
			return err
		}
		w := &Workload{
			Ref:       ref,
			Meta:      metav1.ObjectMeta{Labels: object.GetLabels()},
			Replicas:  int(ptr.Deref(spec.Replicas, 1)),
			SizeGiven: spec.Replicas != nil,
			Selector:  spec.Selector,
			PodLabels: spec.Template.Labels,
			Template:  NewPodSpec(spec.Template.Spec),
		}
		source := Lookup[Workload](s, Ref{Kind: spec.WorkloadRef.Kind, Namespace: ref.Namespace, Name: spec.WorkloadRef.Name})
		if source != nil {
			w.Selector = cmp.Or(w.Selector, source.Selector)
			w.PodLabels = source.PodLabels
			w.Template = source.Template
			if cmp.Or(spec.WorkloadRef.ScaleDown, "never") != "never" {
				source.Replicas = 0
			}
		}
		s.objects[ref] = entry{value: w, place: s.PlaceOf(ref)}
		s.Workloads = append(s.Workloads, w)
	}
	return nil
}

// addScaledObjects stands each KEDA ScaledObject in for the HPA that it will make, whose floor is at least 1.
// In kedacore/keda, see apis/keda/v1alpha1/scaledobject_types.go.
func (s *Snapshot) addScaledObjects() error {
	const defaultMax = 100
	for _, object := range s.Custom[KindScaledObject] {
		var spec struct {
			Target autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
			Min    int                                       `json:"minReplicaCount"`
			Max    int                                       `json:"maxReplicaCount"`
		}
		ref, err := s.readSpec(object, &spec)
		if err != nil {
			return err
		}
		target := Ref{Kind: cmp.Or(spec.Target.Kind, KindDeployment), Namespace: ref.Namespace, Name: spec.Target.Name}
		s.autoscalers[target] = &Autoscaler{Ref: ref, Target: target, Min: max(spec.Min, 1), Max: cmp.Or(spec.Max, defaultMax)}
		s.objects[ref] = entry{value: s.autoscalers[target], place: s.PlaceOf(ref)}
	}
	return nil
}

func (s *Snapshot) readSpec(object *unstructured.Unstructured, spec any) (Ref, error) {
	ref := RefOf(object.GetKind(), object)
	fields, _ := object.Object["spec"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, spec); err != nil {
		place := s.PlaceOf(ref)
		return ref, fmt.Errorf("%s:%d: the spec of %s has a field of the wrong type (%w); correct it", place.File, place.Line, ref, err)
	}
	return ref, nil
}
