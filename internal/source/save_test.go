package source

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/internal/snapshot"
)

func TestASnapshotContainsNothingThatMayBeSecret(t *testing.T) {
	const meta = `metadata: {name: a, annotations: {kubectl.kubernetes.io/last-applied-configuration: SECRET}}`
	const spec = `{containers: [{name: c, image: SECRET, command: [SECRET], args: [SECRET], ` +
		`readinessProbe: {httpGet: {httpHeaders: [{name: A, value: SECRET}]}}, lifecycle: {preStop: {exec: {command: [SECRET]}}}, ` +
		`env: [{name: A, value: SECRET}]}], securityContext: {windowsOptions: {gmsaCredentialSpec: SECRET}}, ` +
		`volumes: [{name: v, secret: {secretName: SECRET}}, {name: f, flexVolume: {driver: d, options: {password: SECRET}}}]}`
	const template = `{metadata: {annotations: {a: SECRET}}, spec: ` + spec + `}`
	const config = `config: [{opaque: {driver: d, parameters: {a: SECRET}}}]`
	objects := []string{
		`apiVersion: v1, kind: Secret, stringData: {a: SECRET}`,
		`apiVersion: v1, kind: ConfigMap, data: {a: SECRET}`,
		`apiVersion: apps/v1, kind: Deployment, spec: {template: ` + template + `}`,
		`apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: ` + template + `}}}`,
		`apiVersion: v1, kind: PersistentVolume, spec: {csi: {driver: d, volumeAttributes: {a: SECRET}}}`,
		`apiVersion: storage.k8s.io/v1, kind: StorageClass, parameters: {a: SECRET}`,
		`apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, ` +
			`webhooks: [{name: w, clientConfig: {url: "https://a.example/SECRET"}}]`,
		`apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {source: {helm: {values: SECRET}}}`,
		`apiVersion: kyverno.io/v1, kind: ClusterPolicy, spec: {rules: [{name: r, generate: {kind: Secret, data: {a: SECRET}}}]}`,
		`apiVersion: resource.k8s.io/v1, kind: DeviceClass, spec: {` + config + `}`,
		`apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, ` +
			`spec: {metadata: {annotations: {a: SECRET}}, spec: {devices: {` + config + `}}}`,
		`apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: {devices: {` + config + `}}, ` +
			`status: {allocation: {devices: {` + config + `}}, devices: [{data: {a: SECRET}}]}`,
		`apiVersion: v1, kind: Pod, spec: ` + spec + `, status: {phase: Running, message: SECRET}`,
	}
	const undoRecord = `--- {apiVersion: v1, kind: ConfigMap, metadata: {name: r, labels: {drainguard.io/state: record}}, ` +
		`data: {record.json: '{"budget": {"metadata": {"annotations": {"a": "SECRET"}}}}'}}`
	var saver Saver
	c := newCollector(saver.Add, "default")
	input := undoRecord + "\n--- {" + strings.Join(objects, ", "+meta+"}\n--- {") + ", " + meta + "}\n"
	if err := c.readInput("test", strings.NewReader(input)); err != nil {
		t.Fatal(err)
	}
	var saved bytes.Buffer
	err := saver.Write(&saved, snapshot.Header{})
	if err != nil || saver.Len() != len(objects)-1 || strings.Contains(saved.String(), "SECRET") {
		t.Errorf("%v, %d objects:\n%s", err, saver.Len(), &saved)
	}
}

// The sample was saved from the lab by the first release. Never regenerate it.
func TestASnapshotOfFormatOneOpensWhole(t *testing.T) {
	s, err := Files{Paths: []string{"testdata/snapshot-v1.json"}}.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	got := []int{
		len(s.Nodes), len(s.Pods), len(s.Budgets), len(s.Workloads),
		len(s.Custom[snapshot.KindClusterPolicy]), len(s.Absent),
	}
	want := []int{3, 18, 11, 12, 1, 0}
	if !slices.Equal(got, want) || s.ServerVersion != "v1.34.3" || s.TakenAt.IsZero() {
		t.Errorf("counts %v, want %v; header %+v", got, want, s.Header)
	}
	if slices.ContainsFunc(snapshot.DeviceKinds, s.Knows) {
		t.Error("it passes for a snapshot of a cluster without devices")
	}
	for _, pod := range s.Pods {
		if !pod.Healthy() || s.Node(pod.Node) == nil || s.Controller(pod.Owner) == nil {
			t.Errorf("%s lost its state, node or owner", pod.Ref())
		}
	}
}
