package overlay

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// An apply keeps what the server and the controllers have written to an object.

// appliedMeta keeps the annotations by which Helm and Argo CD know their objects, as those are added at install time.
func appliedMeta(old, manifest metav1.ObjectMeta) metav1.ObjectMeta {
	old.Labels = manifest.Labels
	old.Annotations = labels.Merge(old.Annotations, manifest.Annotations)
	return old
}

// applyWorkload also reports whether a policy would see an update.
func applyWorkload(old, manifest *snapshot.Workload) (applied *snapshot.Workload, differs bool) {
	if old == nil {
		return manifest, true
	}
	applied = new(*manifest)
	applied.Meta = appliedMeta(old.Meta, manifest.Meta)
	applied.Owner = old.Owner
	if !manifest.SizeGiven {
		applied.Replicas = old.Replicas
	}
	if sameTemplate(old, applied) {
		applied.Template = old.Template
		applied.Revision = old.Revision
	}
	hasItsLabels := labels.SelectorFromValidatedSet(applied.Meta.Labels).Matches(labels.Set(old.Meta.Labels))
	hasOtherPods := applied.Template != old.Template || applied.Replicas != old.Replicas || applied.HasOtherImages(old)
	return applied, hasOtherPods || !hasItsLabels
}

// sameTemplate passes over images and variables, since a change to one leaves pods that the planner takes for the same.
func sameTemplate(a, b *snapshot.Workload) bool {
	return maps.Equal(a.PodLabels, b.PodLabels) && snapshot.SameAnnotations(a.PodAnnotations, b.PodAnnotations) &&
		equality.Semantic.DeepEqual(withDefaults(a.Template), withDefaults(b.Template))
}

// withDefaults follows SetDefaults_PodSpec in pkg/apis/core/v1/defaults.go in kubernetes/kubernetes.
func withDefaults(template *snapshot.PodSpec) *corev1.PodSpec {
	spec := template.DeepCopy()
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	spec.RestartPolicy = cmp.Or(spec.RestartPolicy, corev1.RestartPolicyAlways)
	spec.SecurityContext = cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	spec.TerminationGracePeriodSeconds = new(int64(template.Grace().Seconds()))
	for _, container := range spec.Containers {
		for i := range container.Ports {
			container.Ports[i].Protocol = cmp.Or(container.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	return spec
}

// applyBudget leaves no status, so that the planner computes it. An operator's PDB is still that operator's.
func applyBudget(old, manifest *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	applied := &policyv1.PodDisruptionBudget{ObjectMeta: manifest.ObjectMeta, Spec: manifest.Spec}
	if old != nil {
		applied.ObjectMeta = appliedMeta(old.ObjectMeta, manifest.ObjectMeta)
	}
	applied.Generation = 0
	return applied
}

// keepBindings is for the kinds whose manifests say less than the cluster does of what a pod will meet.
func keepBindings(old, manifest any) any {
	if quota, is := manifest.(*corev1.ResourceQuota); is {
		applied := quota.DeepCopy()
		applied.Status.Hard = quota.Spec.Hard
		if was, existed := old.(*corev1.ResourceQuota); existed {
			applied.Status.Used = was.Status.Used
		}
		return applied
	}
	return cmp.Or(old, manifest)
}

// specOf is nil for a kind that Kubernetes has itself. Only a policy is asked whether it has changed.
func specOf(value any) any {
	if custom, is := value.(*unstructured.Unstructured); is {
		return custom.Object["spec"]
	}
	return nil
}
