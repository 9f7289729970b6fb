package snapshot

import (
	"encoding/json"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Trim cuts an object down, in place, to what the planner reads, and reports
// whether it is wanted at all. Plans and saved snapshots both see only trimmed
// objects, so they agree, and neither contains environment values, commands or keys.
func Trim(object Object) bool {
	switch o := object.(type) {
	case *corev1.Pod:
		trimPod(o)
		return true
	case *unstructured.Unstructured:
		trimCustom(o)
		// The API server serves the other APIServices itself.
		return o.GetKind() != KindAPIService || Field(o.Object, "spec", "service") != nil
	case *corev1.ConfigMap:
		if o.Labels[StateLabel] == "" && o.Name != AutoscalerStatus {
			return false
		}
		trimRecord(o)
	}
	trimMeta(object)
	trimWorkload(object)
	trimOther(object)
	trimDevices(object)
	return true
}

// trimRecord drops the annotations and the field managers of the PDB in an undo record. Only a restore
// needs them, and it reads the record itself.
func trimRecord(configMap *corev1.ConfigMap) {
	var record map[string]any
	if json.Unmarshal([]byte(configMap.Data[RecordKey]), &record) != nil {
		return
	}
	unstructured.RemoveNestedField(record, "budget", "metadata", "annotations")
	unstructured.RemoveNestedField(record, "budget", "metadata", "managedFields")
	if encoded, err := json.Marshal(record); err == nil {
		configMap.Data[RecordKey] = string(encoded)
	}
}

// The annotations that say how Argo CD applies an object, and how it compares it with git.
const (
	ArgoSyncOptions    = "argocd.argoproj.io/sync-options"
	ArgoCompareOptions = "argocd.argoproj.io/compare-options"
)

var keptAnnotationPrefixes = []string{
	corev1.MirrorPodAnnotationKey,
	batchv1.JobIndexFailureCountAnnotation,
	"karpenter.sh/do-not-",
	"cluster-autoscaler.kubernetes.io/safe-to-evict",
	"cluster.x-k8s.io/owner-",
	"ownedBy",
	"meta.helm.sh/",
	"argocd.argoproj.io/tracking-id",
	ArgoSyncOptions, ArgoCompareOptions, HandoverAnnotation, nodeNeedsAnnotation, hostDataAnnotation, rayJobAnnotation,
	noProbeAnnotation, imagesAnnotation,
	"kustomize.toolkit.fluxcd.io/reconcile",
	"helm.toolkit.fluxcd.io/driftDetection",
	"storageclass.kubernetes.io/is-default-class",
	"volume.beta.kubernetes.io/storage-class",
	IngressClass, AWSBalancerAttributes, AWSIngressAttributes, AzureAddressGroup, AzurePrivateLinkGroup, GKEEndpointGroups,
	corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix,
}

func trimAnnotations(all map[string]string) map[string]string {
	var kept map[string]string
	for key, value := range all {
		if !slices.ContainsFunc(keptAnnotationPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			continue
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[key] = value
	}
	return kept
}

// The field managers whose names are kept. One shows that Argo CD manages an object, and the other that drainguard has changed it.
const (
	ArgoManager  = "argocd-controller"
	FieldManager = "drainguard"
)

// HasManager reports whether a field manager has an entry on an object.
func HasManager(object metav1.Object, manager string) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager })
}

func keptManagers(object metav1.Object) (kept []metav1.ManagedFieldsEntry) {
	for _, manager := range []string{ArgoManager, FieldManager} {
		if HasManager(object, manager) {
			kept = append(kept, metav1.ManagedFieldsEntry{Manager: manager})
		}
	}
	return kept
}

func trimMeta(object metav1.Object) {
	object.SetAnnotations(trimAnnotations(object.GetAnnotations()))
	object.SetResourceVersion("")
	object.SetManagedFields(keptManagers(object))
}

func trimPod(pod *corev1.Pod) {
	trimMeta(pod)
	noteNodeNeeds(&pod.ObjectMeta, &pod.Spec)
	noteHostData(&pod.ObjectMeta, &pod.Spec)
	noteRayJob(pod)
	trimSpec(&pod.Spec)
	if pod.Spec.NodeName != "" && pod.Spec.Affinity != nil && OwnerOf(pod).Is(KindDaemonSet) {
		// A DaemonSet pod's node affinity only names its own node, and would keep every such spec unique.
		pod.Spec.Affinity.NodeAffinity = nil
	}
	status := corev1.PodStatus{
		Phase:                 pod.Status.Phase,
		NominatedNodeName:     pod.Status.NominatedNodeName,
		InitContainerStatuses: trimContainerStatuses(pod.Status.InitContainerStatuses),
		ContainerStatuses:     trimContainerStatuses(pod.Status.ContainerStatuses),
	}
	if pod.Annotations[KarpenterDoNotDisrupt] != "" {
		status.StartTime = pod.Status.StartTime
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady || (c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse) {
			status.Conditions = append(status.Conditions, corev1.PodCondition{
				Type:               c.Type,
				Status:             c.Status,
				LastTransitionTime: c.LastTransitionTime,
			})
		}
	}
	keepResize(&status, pod)
	pod.Status = status
}

// trimContainerStatuses keeps only the containers that fail, and only the reason why.
func trimContainerStatuses(all []corev1.ContainerStatus) []corev1.ContainerStatus {
	var kept []corev1.ContainerStatus
	for _, status := range all {
		var state corev1.ContainerState
		switch {
		case wasOOMKilled(status):
			state.Terminated = &corev1.ContainerStateTerminated{Reason: reasonOOMKilled}
		case failsToStart(status.State):
			state.Waiting = &corev1.ContainerStateWaiting{Reason: status.State.Waiting.Reason}
		case hasCrashed(status):
			state.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1}
		default:
			continue
		}
		kept = append(kept, corev1.ContainerStatus{Name: status.Name, State: state})
	}
	return kept
}

// TemplateOf returns a workload's pod template. It is nil for any other object.
func TemplateOf(object Object) *corev1.PodTemplateSpec {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *appsv1.ReplicaSet:
		return &o.Spec.Template
	case *corev1.ReplicationController:
		return o.Spec.Template
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *appsv1.DaemonSet:
		return &o.Spec.Template
	case *batchv1.Job:
		return &o.Spec.Template
	case *batchv1.CronJob:
		return &o.Spec.JobTemplate.Spec.Template
	}
	return nil
}

func trimWorkload(object Object) {
	trimTemplate(TemplateOf(object))
	switch o := object.(type) {
	case *appsv1.Deployment:
		o.Status = appsv1.DeploymentStatus{}
	case *appsv1.ReplicaSet:
		if o.Spec.Replicas != nil && *o.Spec.Replicas == 0 {
			// Most ReplicaSets are old revisions, which create no pods.
			o.Labels = nil
			o.Spec = appsv1.ReplicaSetSpec{Replicas: o.Spec.Replicas}
		}
		o.Status = appsv1.ReplicaSetStatus{ReadyReplicas: o.Status.ReadyReplicas, Conditions: o.Status.Conditions}
	case *appsv1.StatefulSet:
		o.Spec.VolumeClaimTemplates = nil
		o.Status = appsv1.StatefulSetStatus{UpdateRevision: o.Status.UpdateRevision}
	case *appsv1.DaemonSet:
		o.Status = appsv1.DaemonSetStatus{}
	case *batchv1.Job:
		o.Status = batchv1.JobStatus{Failed: o.Status.Failed}
	case *batchv1.CronJob:
		o.Spec.JobTemplate.ObjectMeta = metav1.ObjectMeta{}
		o.Status = batchv1.CronJobStatus{}
	case *autoscalingv2.HorizontalPodAutoscaler:
		o.Spec.Metrics = nil
		o.Spec.Behavior = nil
		o.Status = autoscalingv2.HorizontalPodAutoscalerStatus{}
	}
}

func trimOther(object Object) {
	switch o := object.(type) {
	case *corev1.Node:
		trimNode(o)
	case *corev1.Service:
		o.Spec = corev1.ServiceSpec{
			Type:                     o.Spec.Type,
			Selector:                 o.Spec.Selector,
			ExternalTrafficPolicy:    o.Spec.ExternalTrafficPolicy,
			PublishNotReadyAddresses: o.Spec.PublishNotReadyAddresses,
		}
		o.Status = corev1.ServiceStatus{}
	case *corev1.PersistentVolume:
		trimVolume(o)
	case *storagev1.StorageClass:
		o.Parameters = nil
		o.MountOptions = nil
	case *admissionv1.ValidatingWebhookConfiguration:
		for i := range o.Webhooks {
			o.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{Service: o.Webhooks[i].ClientConfig.Service}
		}
	case *admissionv1.MutatingWebhookConfiguration:
		for i := range o.Webhooks {
			o.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{Service: o.Webhooks[i].ClientConfig.Service}
		}
	}
}

func trimNode(node *corev1.Node) {
	node.Spec = corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints, ProviderID: node.Spec.ProviderID}
	status := corev1.NodeStatus{Allocatable: node.Status.Allocatable, Addresses: node.Status.Addresses}
	status.NodeInfo.BootID = node.Status.NodeInfo.BootID
	if status.Allocatable == nil {
		status.Allocatable = node.Status.Capacity
	} else {
		status.Capacity = node.Status.Capacity
	}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status}}
		}
	}
	node.Status = status
}

// trimVolume names an in-tree disk by the CSI driver that now serves it.
func trimVolume(pv *corev1.PersistentVolume) {
	source := corev1.PersistentVolumeSource{Local: pv.Spec.Local, HostPath: pv.Spec.HostPath}
	switch {
	case pv.Spec.CSI != nil:
		source.CSI = trimmedDisk(pv.Spec.CSI.Driver, pv.Spec.CSI.VolumeHandle)
		if id := DiskID(pv); id != "" {
			// It has been trimmed before, and its handle is gone.
			source.CSI.VolumeAttributes = map[string]string{diskID: id}
		}
	case pv.Spec.AWSElasticBlockStore != nil:
		source.CSI = trimmedDisk(awsDisks, pv.Spec.AWSElasticBlockStore.VolumeID)
	case pv.Spec.AzureDisk != nil:
		source.CSI = trimmedDisk("disk.csi.azure.com", pv.Spec.AzureDisk.DataDiskURI)
	case pv.Spec.GCEPersistentDisk != nil:
		source.CSI = trimmedDisk(gceDisks, pv.Spec.GCEPersistentDisk.PDName)
	}
	pv.Spec.PersistentVolumeSource = source
	pv.Spec.MountOptions = nil
}
