package snapshot_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestWhatAPodNeedsByName(t *testing.T) {
	const mounts = "containers: [{volumeMounts: [{name: v}]}], "
	for spec, want := range map[string]string{
		"serviceAccountName: app":       "[ServiceAccount shop/app]",
		"serviceAccountName: default":   "[]",
		"runtimeClassName: sandbox":     "[RuntimeClass sandbox]",
		"imagePullSecrets: [{name: a}]": "[]",

		"containers: [{env: [{valueFrom: {secretKeyRef: {name: a}}}]}]":                 "[Secret shop/a]",
		"containers: [{env: [{valueFrom: {secretKeyRef: {name: a, optional: true}}}]}]": "[]",
		"initContainers: [{env: [{valueFrom: {configMapKeyRef: {name: a}}}]}]":          "[ConfigMap shop/a]",

		mounts + "volumes: [{name: v, configMap: {name: a}}]":                        "[ConfigMap shop/a]",
		mounts + "volumes: [{name: v, secret: {secretName: a}}]":                     "[Secret shop/a]",
		mounts + "volumes: [{name: v, projected: {sources: [{secret: {name: a}}]}}]": "[Secret shop/a]",
		mounts + "volumes: [{name: other, secret: {secretName: a}}]":                 "[]",
	} {
		set := build.StatefulSet("db", 1, func(pod *corev1.Pod) {
			if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &pod.Spec); err != nil {
				t.Fatal(err)
			}
		})

		workload := build.Build(t, snapshot.Header{}, set).Workloads[0]

		if got := fmt.Sprint(workload.Needs()); got != want {
			t.Errorf("%s: needs %s, want %s", spec, got, want)
		}
	}
}
