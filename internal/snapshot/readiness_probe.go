package snapshot

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// noProbeAnnotation is what Trim keeps of a template's probes, which may have commands and headers.
// It marks their absence, so that an older snapshot does not read as having none.
const noProbeAnnotation = "drainguard.io/no-readiness-probe"

func noteNoProbe(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	// A template that has been trimmed has no image.
	isWhole := slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return c.Image != "" })
	isProbed := func(c corev1.Container) bool { return c.ReadinessProbe != nil || c.StartupProbe != nil }
	if isWhole && len(spec.ReadinessGates) == 0 && !slices.ContainsFunc(spec.Containers, isProbed) {
		metav1.SetMetaDataAnnotation(meta, noProbeAnnotation, "true")
	}
}

// ReadyAtOnce reports whether nothing keeps its pods from being Ready as soon as their containers have started.
func (w *Workload) ReadyAtOnce() bool { return w.PodAnnotations[noProbeAnnotation] != "" }

// SameAnnotations compares those of two templates, but for what only says something of their probes.
func SameAnnotations(a, b map[string]string) bool {
	a, b = maps.Clone(a), maps.Clone(b)
	delete(a, noProbeAnnotation)
	delete(b, noProbeAnnotation)
	return maps.Equal(a, b)
}
