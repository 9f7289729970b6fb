package lab

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Workload builds a pod or an owner of pods for [Cluster.Add]. For the key
// "namespace/NAME" its pods are labelled app=NAME.
type Workload struct {
	kind     string
	meta     metav1.ObjectMeta
	replicas int32
	template corev1.PodTemplateSpec
	nodes    []string
	parallel bool
	claims   []corev1.PersistentVolumeClaim
}

func workload(kind, key string, replicas int) *Workload {
	w := &Workload{kind: kind, meta: objectMeta(key), replicas: int32(replicas)}
	w.template.ObjectMeta = objectMeta("")
	w.template.Spec.Containers = []corev1.Container{{Name: "main", Image: "example.com/" + w.meta.Name + ":1"}}
	// The stand-in kubelet runs no probe, but an audit warns of a workload without one.
	probe := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}
	w.template.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: probe}
	return w.Label("app", w.meta.Name)
}

// Deployment starts building a Deployment.
func Deployment(key string, replicas int) *Workload { return workload("Deployment", key, replicas) }

// StatefulSet starts building a StatefulSet, by default with ordered pods.
func StatefulSet(key string, replicas int) *Workload { return workload("StatefulSet", key, replicas) }

// ReplicaSet starts building a ReplicaSet with no Deployment.
func ReplicaSet(key string, replicas int) *Workload { return workload("ReplicaSet", key, replicas) }

// DaemonSet starts building a DaemonSet.
func DaemonSet(key string) *Workload { return workload("DaemonSet", key, 0) }

// Job starts building a Job with one pod, which runs for ever unless it is [Completed].
func Job(key string) *Workload { return workload("Job", key, 1) }

// Pod starts building a single pod.
func Pod(key string) *Workload { return workload("Pod", key, 1) }

// On places the first pods on these nodes, one each in order. Later pods,
// replacements included, go where the scheduler likes.
func (w *Workload) On(nodes ...string) *Workload { w.nodes = nodes; return w }

// Label sets a label on the pods, which the owner selects too.
func (w *Workload) Label(key, value string) *Workload { w.template.Labels[key] = value; return w }

// Annotate sets an annotation on the pods.
func (w *Workload) Annotate(key, value string) *Workload {
	w.template.Annotations[key] = value
	return w
}

// Health says what becomes of every pod.
func (w *Workload) Health(health Health) *Workload {
	return w.Annotate(HealthAnnotation, string(health))
}

// StopAfter says how long each pod takes to stop.
func (w *Workload) StopAfter(delay time.Duration) *Workload {
	return w.Annotate(StopAfterAnnotation, delay.String())
}

// Helm marks the owner as part of a release.
func (w *Workload) Helm(release string) *Workload { markHelm(&w.meta, release); return w }

// OwnedBy sets the controlling owner.
func (w *Workload) OwnedBy(owner *unstructured.Unstructured) *Workload {
	w.meta.OwnerReferences = controllerRef(owner)
	return w
}

// Parallel lets a StatefulSet start its pods in any order.
func (w *Workload) Parallel() *Workload { w.parallel = true; return w }

// With makes any other change to the pods' spec.
func (w *Workload) With(edit func(*corev1.PodSpec)) *Workload { edit(&w.template.Spec); return w }

// Needs sets the request and the limit for a resource.
func (w *Workload) Needs(name corev1.ResourceName, quantity string) *Workload {
	resources := &w.template.Spec.Containers[0].Resources
	if resources.Requests == nil {
		resources.Requests, resources.Limits = corev1.ResourceList{}, corev1.ResourceList{}
	}
	resources.Requests[name], resources.Limits[name] = resource.MustParse(quantity), resource.MustParse(quantity)
	return w
}

// OnlyOn sets a node selector, which binds replacements too.
func (w *Workload) OnlyOn(label, value string) *Workload {
	w.template.Spec.NodeSelector = map[string]string{label: value}
	return w
}

// Tolerate tolerates a NoSchedule taint; with an empty key, all of them.
func (w *Workload) Tolerate(key string) *Workload {
	w.template.Spec.Tolerations = append(w.template.Spec.Tolerations,
		corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	return w
}

// Apart requires the pods to be in different domains of a topology label.
func (w *Workload) Apart(topology string) *Workload {
	w.template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: topology, LabelSelector: w.selector()}},
	}}
	return w
}

// Spread requires a skew of at most 1 over a topology label.
func (w *Workload) Spread(topology string) *Workload {
	w.template.Spec.TopologySpreadConstraints = append(w.template.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: topology, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: w.selector(),
	})
	return w
}

// EmptyDir gives the pods scratch space.
func (w *Workload) EmptyDir() *Workload {
	w.template.Spec.Volumes = append(w.template.Spec.Volumes,
		corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	return w
}

// Claim mounts a claim made by [Cluster.AddVolume]. For a StatefulSet it is a
// claim template, so the claims are named "CLAIM-NAME-ORDINAL".
func (w *Workload) Claim(name string) *Workload {
	if w.kind != "StatefulSet" {
		w.template.Spec.Volumes = append(w.template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}})
		return w
	}
	w.claims = append(w.claims, corev1.PersistentVolumeClaim{ObjectMeta: objectMeta(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}})
	return w
}

func (w *Workload) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: w.template.Labels}
}

// Object returns the Deployment, StatefulSet or other object.
func (w *Workload) Object() runtime.Object {
	id, template, replicas := *w.meta.DeepCopy(), *w.template.DeepCopy(), new(w.replicas)
	switch w.kind {
	case "Deployment":
		return &appsv1.Deployment{
			ObjectMeta: id,
			Spec:       appsv1.DeploymentSpec{Replicas: replicas, Selector: w.selector(), Template: template},
		}
	case "ReplicaSet":
		return &appsv1.ReplicaSet{
			ObjectMeta: id,
			Spec:       appsv1.ReplicaSetSpec{Replicas: replicas, Selector: w.selector(), Template: template},
		}
	case "DaemonSet":
		return &appsv1.DaemonSet{ObjectMeta: id, Spec: appsv1.DaemonSetSpec{Selector: w.selector(), Template: template}}
	case "StatefulSet":
		spec := appsv1.StatefulSetSpec{
			Replicas: replicas, Selector: w.selector(), Template: template, ServiceName: id.Name, VolumeClaimTemplates: w.claims,
		}
		if w.parallel {
			spec.PodManagementPolicy = appsv1.ParallelPodManagement
		}
		return &appsv1.StatefulSet{ObjectMeta: id, Spec: spec}
	case "Job":
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
		return &batchv1.Job{ObjectMeta: id, Spec: batchv1.JobSpec{Template: template}}
	}
	id.Labels, id.Annotations = template.Labels, template.Annotations
	if len(w.nodes) > 0 {
		template.Spec.NodeName = w.nodes[0]
	}
	return &corev1.Pod{ObjectMeta: id, Spec: template.Spec}
}
