package e2e

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

const (
	diffBackend = "hooks/backend"
	diffWebhook = "guard"
)

// addWebhook covers the creation of pods, at times its own backend's too.
func (w *diffWorld) addWebhook() {
	if !w.odds(0.3) {
		return
	}
	backend := lab.Deployment(diffBackend, diffPick(w, 1, 2, 2, 3)).Needs("cpu", diffPick(w, "10m", "250m"))
	if w.odds(0.2) {
		backend.Apart(corev1.LabelHostname)
	}
	w.Add(backend)
	if w.odds(0.5) {
		w.Add(lab.PDB(diffBackend).MaxUnavailable("1"))
	}
	spec := lab.WebhookSpec{Name: diffWebhook, Backend: diffBackend, FailOpen: w.odds(0.15)}
	if w.odds(0.6) {
		spec.Except = []string{"hooks"}
	}
	w.Quiet()
	if w.CountReady(diffBackend) > 0 {
		w.AddWebhook(spec)
		w.hooked = !spec.FailOpen
	}
}

// removeWebhook lets the placement probes be created, whatever the drains did to the backend.
func (w *diffWorld) removeWebhook() {
	if !w.hooked {
		return
	}
	w.Delete("validatingwebhookconfigurations", diffWebhook)
	w.hooked = false
	probe := lab.Pod("a/admitted").With(func(spec *corev1.PodSpec) { spec.NodeName = "elsewhere" }).Object().(*corev1.Pod)
	w.Await("the webhook to go", func() error {
		_, err := w.Client.CoreV1().Pods("a").Create(w.Ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	w.Quiet()
}

// readyPod picks a pod of one of the apps, or returns nil.
func (w *diffWorld) readyPod() *corev1.Pod {
	ready := slices.DeleteFunc(w.Pods(diffPick(w, w.apps...).key()), func(pod *corev1.Pod) bool { return !lab.IsReady(pod) })
	if len(ready) == 0 {
		return nil
	}
	return ready[0]
}

func (w *diffWorld) terminate(pod *corev1.Pod, stopAfter time.Duration) {
	w.Patch("pods", lab.Key(pod), fmt.Sprintf("{metadata: {annotations: {%s: %s}}}", lab.StopAfterAnnotation, stopAfter))
	grace := metav1.DeleteOptions{GracePeriodSeconds: new(int64(stopAfter.Seconds()))}
	w.Must(w.Client.CoreV1().Pods(pod.Namespace).Delete(w.Ctx, pod.Name, grace))
}

// addStuckPod leaves a pod terminating for good.
func (w *diffWorld) addStuckPod() {
	if pod := w.readyPod(); w.odds(0.15) && pod != nil {
		w.terminate(pod, 200*time.Hour)
		w.BackdateDeletion(lab.Key(pod), 72*time.Hour)
	}
}

// startTermination deletes a pod that will still be stopping when the drain is planned, and reports whether it did.
func (w *diffWorld) startTermination() bool {
	pod := w.readyPod()
	if !w.odds(0.15) || pod == nil {
		return false
	}
	w.terminate(pod, 3*time.Second)
	w.awaitLull()
	return true
}
