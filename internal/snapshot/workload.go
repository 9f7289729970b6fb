package snapshot

import (
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Workload is any of Kubernetes' own kinds that create pods or, in manifests, an Argo Rollout.
type Workload struct {
	Ref
	Meta     metav1.ObjectMeta
	Owner    *Owner
	Replicas int
	// SizeGiven is false for a manifest that has no replicas.
	SizeGiven bool
	Selector  *metav1.LabelSelector
	// PodLabels, PodAnnotations and Template describe the next pod.
	PodLabels      map[string]string
	PodAnnotations map[string]string
	Template       *PodSpec
	// MaxSurge is how many extra replicas a Deployment's rollouts already run.
	MaxSurge int
	// MaxUnavailable is how many of its replicas they take away at a time.
	MaxUnavailable int
	// MinReady is how long a Deployment's pod has to be Ready before it counts as available.
	MinReady time.Duration
	// Ordered is set for a StatefulSet that starts a pod only after those with lower ordinals are Ready.
	Ordered bool
	// Revision is a StatefulSet's update revision. Pods with an ordinal below Partition keep their current one.
	Revision                string
	FirstOrdinal, Partition int
	// Retries is how many more pods a Job replaces at most before it fails, and MinRetries how many at least.
	// They differ where its failure policy goes by an exit code.
	Retries, MinRetries int
	// RetriesPerIndex is an indexed Job's backoffLimitPerIndex.
	RetriesPerIndex int
	// ReadyInStatus is what a ReplicaSet last reported, which is what its Deployment goes by in a rollout.
	ReadyInStatus int
	// CreateFailure is the error that its last attempt to create a pod failed with.
	CreateFailure string
}

// Autoscaler is a HorizontalPodAutoscaler or, in manifests, a KEDA ScaledObject.
type Autoscaler struct {
	Ref
	Meta     metav1.ObjectMeta
	Target   Ref
	Min, Max int
}

// Title names the autoscaler with its kind.
func (a *Autoscaler) Title() string {
	if a.Kind == KindScaledObject {
		return "ScaledObject " + a.Name
	}
	return "HPA " + a.Name
}

// Floor names the field that sets its least number of replicas.
func (a *Autoscaler) Floor() string {
	if a.Kind == KindScaledObject {
		return "minReplicaCount of " + a.Title()
	}
	return "minReplicas of " + a.Title()
}

// Controller resolves an owner reference. It is nil for a custom kind, and for
// an owner that is gone or was recreated.
func (s *Snapshot) Controller(owner *Owner) *Workload {
	if owner == nil || !owner.Builtin() {
		return nil
	}
	workload := Lookup[Workload](s, owner.Ref)
	if workload == nil || !sameOrUnknown(workload.Meta.UID, owner.UID) {
		return nil
	}
	return workload
}

// Orphaned reports whether a built-in owner is known to be gone.
func (s *Snapshot) Orphaned(owner *Owner) bool {
	return owner != nil && owner.Builtin() && s.Knows(owner.Kind) && s.Controller(owner) == nil
}

// WorkloadOf returns the owner of a pod's ReplicaSet, usually a Deployment, or else pod.Workload.
func (s *Snapshot) WorkloadOf(pod *Pod) Ref {
	if set := s.Controller(pod.Owner); set != nil && set.Kind == KindReplicaSet && set.Owner != nil {
		return set.Owner.Ref
	}
	return pod.Workload
}

// sameOrUnknown accepts an empty UID, because hand-written files leave UIDs out.
func sameOrUnknown(a, b types.UID) bool { return a == b || a == "" || b == "" }

func (b *Builder) workload(
	kind string,
	meta metav1.ObjectMeta,
	replicas *int32,
	selector *metav1.LabelSelector,
	template *corev1.PodTemplateSpec,
) *Workload {
	return &Workload{
		Ref:            Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name},
		Meta:           meta,
		Owner:          OwnerOf(&meta),
		Replicas:       int(ptr.Deref(replicas, 1)),
		SizeGiven:      replicas != nil,
		Selector:       selector,
		PodLabels:      template.Labels,
		PodAnnotations: template.Annotations,
		Template:       b.internSpec(template.Spec),
	}
}

func (b *Builder) deployment(d *appsv1.Deployment) *Workload {
	w := b.workload(KindDeployment, d.ObjectMeta, d.Spec.Replicas, d.Spec.Selector, &d.Spec.Template)
	w.MinReady = time.Duration(d.Spec.MinReadySeconds) * time.Second
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		w.MaxUnavailable = w.Replicas
		return w
	}
	rolling := ptr.Deref(d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
	maxSurge := ptr.Deref(rolling.MaxSurge, intstr.FromString("25%"))
	// A value that cannot be read allows none.
	w.MaxSurge, _ = intstr.GetScaledValueFromIntOrPercent(&maxSurge, max(w.Replicas, 1), true)
	maxUnavailable := ptr.Deref(rolling.MaxUnavailable, intstr.FromString("25%"))
	w.MaxUnavailable, _ = intstr.GetScaledValueFromIntOrPercent(&maxUnavailable, w.Replicas, false)
	return w
}

// replicaSet reads the condition that pkg/controller/replicaset/replica_set_utils.go in kubernetes/kubernetes sets.
func (b *Builder) replicaSet(set *appsv1.ReplicaSet) *Workload {
	w := b.workload(KindReplicaSet, set.ObjectMeta, set.Spec.Replicas, set.Spec.Selector, &set.Spec.Template)
	for _, condition := range set.Status.Conditions {
		failed := condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue
		if failed && condition.Reason == "FailedCreate" {
			w.CreateFailure = condition.Message
		}
	}
	w.ReadyInStatus = int(set.Status.ReadyReplicas)
	return w
}

func (b *Builder) replicationController(rc *corev1.ReplicationController) *Workload {
	template := ptr.Deref(rc.Spec.Template, corev1.PodTemplateSpec{})
	selector := &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}
	return b.workload(KindReplicationController, rc.ObjectMeta, rc.Spec.Replicas, selector, &template)
}

func (b *Builder) statefulSet(set *appsv1.StatefulSet) *Workload {
	w := b.workload(KindStatefulSet, set.ObjectMeta, set.Spec.Replicas, set.Spec.Selector, &set.Spec.Template)
	w.Ordered = set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	w.Revision = set.Status.UpdateRevision
	w.FirstOrdinal = int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil && ptr.Deref(rolling.Partition, 0) > 0 {
		w.Partition = w.FirstOrdinal + int(*rolling.Partition)
	}
	return w
}

// WebhookCallFailed is how the API server words a write that failed because a webhook did not answer.
const WebhookCallFailed = "failed calling webhook"

// FailsOnWebhookCall reports whether its last attempt to create a pod failed because a webhook did not answer.
func (w *Workload) FailsOnWebhookCall() bool {
	return strings.Contains(w.CreateFailure, WebhookCallFailed)
}

func convertAutoscaler(hpa *autoscalingv2.HorizontalPodAutoscaler) *Autoscaler {
	target := hpa.Spec.ScaleTargetRef
	return &Autoscaler{
		Ref:    Ref{Kind: KindAutoscaler, Namespace: hpa.Namespace, Name: hpa.Name},
		Meta:   hpa.ObjectMeta,
		Target: Ref{Kind: target.Kind, Namespace: hpa.Namespace, Name: target.Name},
		Min:    int(ptr.Deref(hpa.Spec.MinReplicas, 1)),
		Max:    int(hpa.Spec.MaxReplicas),
	}
}
