package snapshot

import (
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func trimTemplate(template *corev1.PodTemplateSpec) {
	if template != nil {
		template.ObjectMeta = metav1.ObjectMeta{
			Labels:      template.Labels,
			Annotations: trimAnnotations(template.Annotations),
		}
		if needs := needsOf(&template.Spec); needs != "" {
			metav1.SetMetaDataAnnotation(&template.ObjectMeta, needsAnnotation, needs)
		}
		noteNodeNeeds(&template.ObjectMeta, &template.Spec)
		noteHostData(&template.ObjectMeta, &template.Spec)
		markTemplate(&template.ObjectMeta, &template.Spec)
		trimSpec(&template.Spec)
	}
}

// trimSpec keeps what the scheduler, quotas and Pod Security look at.
func trimSpec(spec *corev1.PodSpec) {
	if spec.SecurityContext != nil {
		trimWindowsOptions(spec.SecurityContext.WindowsOptions)
	}
	*spec = corev1.PodSpec{
		NodeName:                      spec.NodeName,
		NodeSelector:                  spec.NodeSelector,
		Affinity:                      spec.Affinity,
		Tolerations:                   spec.Tolerations,
		TopologySpreadConstraints:     spec.TopologySpreadConstraints,
		SchedulerName:                 spec.SchedulerName,
		SchedulingGates:               spec.SchedulingGates,
		SchedulingGroup:               spec.SchedulingGroup,
		Priority:                      spec.Priority,
		PriorityClassName:             spec.PriorityClassName,
		PreemptionPolicy:              spec.PreemptionPolicy,
		Overhead:                      spec.Overhead,
		Resources:                     spec.Resources,
		ResourceClaims:                spec.ResourceClaims,
		RestartPolicy:                 spec.RestartPolicy,
		TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
		ActiveDeadlineSeconds:         spec.ActiveDeadlineSeconds,
		SecurityContext:               spec.SecurityContext,
		OS:                            spec.OS,
		HostNetwork:                   spec.HostNetwork,
		HostPID:                       spec.HostPID,
		HostIPC:                       spec.HostIPC,
		HostUsers:                     spec.HostUsers,
		InitContainers:                trimContainers(spec.InitContainers, spec.HostNetwork),
		Containers:                    trimContainers(spec.Containers, spec.HostNetwork),
		Volumes:                       trimPodVolumes(spec.Volumes),
	}
	defaultPodRequests(spec)
}

// trimContainers also fills in the defaults that the server gives pods but not templates.
// They follow pkg/apis/core/v1/defaults.go in kubernetes/kubernetes.
func trimContainers(all []corev1.Container, hostNetwork bool) []corev1.Container {
	var kept []corev1.Container
	for _, c := range all {
		trimmed := corev1.Container{
			Name:            c.Name,
			RestartPolicy:   c.RestartPolicy,
			Resources:       c.Resources,
			SecurityContext: c.SecurityContext,
		}
		if c.SecurityContext != nil {
			trimWindowsOptions(c.SecurityContext.WindowsOptions)
		}
		if len(c.Resources.Limits) > 0 {
			trimmed.Resources.Requests = maps.Clone(c.Resources.Limits)
			maps.Copy(trimmed.Resources.Requests, c.Resources.Requests)
		}
		for _, port := range c.Ports {
			if hostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				trimmed.Ports = append(trimmed.Ports, corev1.ContainerPort{
					HostPort: port.HostPort,
					HostIP:   port.HostIP,
					Protocol: port.Protocol,
				})
			}
		}
		kept = append(kept, trimmed)
	}
	return kept
}

func trimWindowsOptions(options *corev1.WindowsSecurityContextOptions) {
	if options != nil {
		*options = corev1.WindowsSecurityContextOptions{HostProcess: options.HostProcess}
	}
}

func trimPodVolumes(all []corev1.Volume) []corev1.Volume {
	var kept []corev1.Volume
	for _, v := range all {
		switch {
		case !affectsPlan(&v.VolumeSource):
			// A token volume's random name would also keep every spec unique.
			continue
		case v.CSI != nil:
			v.CSI = &corev1.CSIVolumeSource{Driver: v.CSI.Driver}
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
			v.Ephemeral.VolumeClaimTemplate.ObjectMeta = metav1.ObjectMeta{}
		case v.EmptyDir == nil && v.PersistentVolumeClaim == nil:
			keepOnlyType(v.VolumeSource)
		}
		kept = append(kept, v)
	}
	return kept
}

// affectsPlan is false for the volume types that no check reads, and for a volume with no type.
func affectsPlan(source *corev1.VolumeSource) bool {
	switch {
	case source.ConfigMap != nil, source.Secret != nil, source.Projected != nil, source.DownwardAPI != nil, source.Image != nil:
		return false
	}
	return *source != corev1.VolumeSource{}
}

// keepOnlyType empties whichever source is set, because its options may contain credentials.
func keepOnlyType(source corev1.VolumeSource) {
	for _, field := range reflect.ValueOf(source).Fields() {
		if field.Kind() == reflect.Pointer && !field.IsNil() {
			field.Elem().SetZero()
		}
	}
}
