package record

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// The samples were written in the lab by the first release of each format. Never regenerate them.
func samples(t *testing.T, version int) []*corev1.ConfigMap {
	t.Helper()
	return configMapsIn(t, fmt.Sprintf("testdata/records-v%d.yaml", version))
}

func configMapsIn(t *testing.T, path string) []*corev1.ConfigMap {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var all []*corev1.ConfigMap
	for _, document := range strings.Split(string(text), "---\n")[1:] {
		configMap := &corev1.ConfigMap{}
		if err := yaml.Unmarshal([]byte(document), configMap); err != nil {
			t.Fatal(err)
		}
		all = append(all, configMap)
	}
	return all
}

func TestRecordsOfEveryFormatOpenWhole(t *testing.T) {
	var got []string
	for _, sample := range slices.Concat(samples(t, 1), samples(t, 2), samples(t, 3), samples(t, 4), samples(t, 5), samples(t, 6)) {
		r, err := Decode(sample)
		if err != nil {
			t.Fatal(err)
		}
		values := map[string]string{}
		for field, change := range r.Fields {
			values[field] = fmt.Sprintf("{%v %v}", change.Original, change.Applied)
		}
		got = append(got, fmt.Sprintf("%s: %s %v, %d holds", r.Object, r.Summary(), values, len(r.Holds)))
		upgraded := strings.Replace(sample.Data[snapshot.RecordKey],
			fmt.Sprint(`"formatVersion": `, r.FormatVersion), fmt.Sprint(`"formatVersion": `, FormatVersion), 1)
		again, err := r.ConfigMap()
		if err != nil || again.Data[snapshot.RecordKey] != strings.TrimSpace(upgraded) {
			t.Errorf("%s loses something when it is read and written: %v", r.Object, err)
		}
	}
	const want = `Deployment shop/checkout: scaled up map[spec.replicas:{1 [2]}], 2 holds
HorizontalPodAutoscaler shop/checkout: floor raised map[spec.maxReplicas:{1 [2]} spec.minReplicas:{1 [2]}], 2 holds
Node old-1: cordoned map[spec.unschedulable:{<nil> [true]}], 1 holds
PDB shop/checkout-pdb: suspended and fenced map[spec.selector:{map[matchLabels:map[app:checkout]] [<nil>]}], 1 holds
PDB kong/kong-kong-pdb: deleted and fenced map[], 2 holds
PDB w/lone-auto: held off by a fence map[], 1 holds
Creations of-balancers-e317215a: refused by a fence map[], 1 holds
PDB team-0/app3-pdb: suspended and fenced map[spec.selector:{map[matchLabels:map[app:app3]] [<nil>]}], 1 holds
Pod team-0/app3-86746f54c8-8vrcx: marked to go first ` +
		`map[annotation:controller.kubernetes.io/pod-deletion-cost:{<nil> [-2147483648]}], 1 holds
Application argocd/replace: told to ignore the changes map[spec.ignoreDifferences:{<nil> [` +
		`map[group:policy jsonPointers:[/spec/minAvailable /spec/maxUnavailable /spec/unhealthyPodEvictionPolicy] ` +
		`kind:PodDisruptionBudget name:erp namespace:replace] ` +
		`map[group:policy jsonPointers:[/spec/selector] kind:PodDisruptionBudget name:web2 namespace:replace] ` +
		`map[group:apps jsonPointers:[/spec/replicas] kind:Deployment name:lone namespace:replace]]} ` +
		`spec.syncPolicy.syncOptions:{<nil> [RespectIgnoreDifferences=true]}], 1 holds
Deployment fluxfenced/lone: scaled up and fenced map[spec.replicas:{1 [2]}], 1 holds
Deployment csa/lone: scaled up map[spec.replicas:{1 [2]}], 1 holds
Node app-1: cordoned, and out of the load balancers map[` +
		`annotation:cluster-autoscaler.kubernetes.io/scale-down-disabled:{<nil> [true]} ` +
		`annotation:karpenter.sh/do-not-disrupt:{<nil> [true]} ` +
		`label:node.kubernetes.io/exclude-from-external-load-balancers:{<nil> [drainguard]} ` +
		`spec.taints:{<nil> [map[effect:PreferNoSchedule key:drainguard.io/roll]]} spec.unschedulable:{<nil> [true]}], 1 holds`
	if joined := strings.Join(got, "\n"); joined != want {
		t.Errorf("got:\n%s", joined)
	}
}

func TestARecordCannotAskForMoreThanDrainguardChanges(t *testing.T) {
	for name, tc := range map[string]struct {
		kind, field string
		original    any
	}{
		"another kind":         {"Secret", "data", "x"},
		"another field":        {snapshot.KindDeployment, "spec.template", map[string]any{}},
		"another annotation":   {snapshot.KindBudget, annotation + "anything", "x"},
		"a cordon as original": {snapshot.KindNode, FieldUnschedulable, true},
		"a wrong type":         {snapshot.KindDeployment, FieldReplicas, "many"},
	} {
		r := &Record{
			Object: snapshot.Ref{Kind: tc.kind, Name: "a"},
			Fields: map[string]Change{tc.field: {Original: tc.original, Applied: []any{nil}}},
		}
		configMap, _ := r.ConfigMap()
		if _, err := Decode(configMap); err == nil || errors.Is(err, ErrNewerFormat) {
			t.Errorf("%s: %v", name, err)
		}
	}
	otherGroup := &Record{Object: snapshot.Ref{Kind: snapshot.KindPolicy}, APIVersion: "other.example/v9"}
	if got := otherGroup.Resource(); got != ResourceOf(snapshot.KindPolicy) {
		t.Errorf("a record chose the resource %s", got)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	sample := samples(t, 1)[0]
	sample.Data[snapshot.RecordKey] = `{"formatVersion": 99, "object": ["in a new shape"]}`
	if _, err := Decode(sample); !errors.Is(err, ErrNewerFormat) {
		t.Error(err)
	}
}
