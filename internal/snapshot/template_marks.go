package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// noProbeAnnotation is what Trim keeps of a template's probes, which may have commands and headers.
// It marks their absence, so that an older snapshot does not read as having none.
const noProbeAnnotation = "drainguard.io/no-readiness-probe"

// imagesAnnotation is a digest of its images, which shows that a manifest has others.
const imagesAnnotation = "drainguard.io/images"

func markTemplate(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	// A template that has been trimmed has no image.
	var images string
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		images += container.Image
	}
	if images == "" {
		return
	}
	digest := sha256.Sum256([]byte(images))
	metav1.SetMetaDataAnnotation(meta, imagesAnnotation, hex.EncodeToString(digest[:4]))
	isProbed := func(c corev1.Container) bool { return c.ReadinessProbe != nil || c.StartupProbe != nil }
	if len(spec.ReadinessGates) == 0 && !slices.ContainsFunc(spec.Containers, isProbed) {
		metav1.SetMetaDataAnnotation(meta, noProbeAnnotation, "true")
	}
}

// ReadyAtOnce reports whether nothing keeps its pods from being Ready as soon as their containers have started.
func (w *Workload) ReadyAtOnce() bool { return w.PodAnnotations[noProbeAnnotation] != "" }

// HasOtherImages is false if either was read from a snapshot that does not tell.
func (w *Workload) HasOtherImages(than *Workload) bool {
	own, other := w.PodAnnotations[imagesAnnotation], than.PodAnnotations[imagesAnnotation]
	return own != "" && other != "" && own != other
}

// SameAnnotations compares those of two templates, but for these marks.
func SameAnnotations(a, b map[string]string) bool {
	unmarked := func(all map[string]string) map[string]string {
		kept := maps.Clone(all)
		delete(kept, noProbeAnnotation)
		delete(kept, imagesAnnotation)
		return kept
	}
	return maps.Equal(unmarked(a), unmarked(b))
}
