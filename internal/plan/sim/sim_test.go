package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/drainguard/drainguard/internal/plan/order"
	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/snapshot"
)

const plain = "containers: [{name: c, resources: {requests: {cpu: 1}}}]"

func object(version, kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {namespace: a, name: %s}\n%s", version, kind, name, rest)
}

func node(name, labels string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Node\nmetadata: {name: %s, labels: {%s}}\nstatus: {allocatable: {cpu: 4}, conditions: [{type: Ready, status: 'True'}]}", name, labels)
}

// workload is an owner with one pod on each of the nodes. The node "" leaves a
// pod Pending, and a trailing "!" makes it terminating.
func workload(kind, name, size, spec string, nodes ...string) []string {
	version := map[bool]string{true: "batch/v1", false: "apps/v1"}[kind == "Job"]
	all := []string{object(version, kind, name, fmt.Sprintf(
		"spec: {%s, selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}}, spec: {%s}}}", size, name, spec))}
	for i, on := range nodes {
		deleted, status := "null", "phase: Running, conditions: [{type: Ready, status: 'True'}]"
		if on == "" {
			status = "phase: Pending"
		} else if strings.HasSuffix(on, "!") {
			deleted = "'2026-01-01T00:00:00Z'"
		}
		all = append(all, fmt.Sprintf(`apiVersion: v1
kind: Pod
metadata: {namespace: a, name: %[1]s-%[2]d, labels: {app: %[1]s}, deletionTimestamp: %[3]s, ownerReferences: [{apiVersion: %[4]s, kind: %[5]s, name: %[1]s, controller: true}]}
spec: {nodeName: '%[6]s', %[7]s}
status: {%[8]s}`, name, i, deleted, version, kind, strings.TrimSuffix(on, "!"), spec, status))
	}
	return all
}

func pdb(app string, minAvailable int) string {
	return object("policy/v1", "PodDisruptionBudget", app, fmt.Sprintf("spec: {minAvailable: %d, selector: {matchLabels: {app: %s}}}", minAvailable, app))
}

func TestWhetherADrainFinishes(t *testing.T) {
	const mounting = plain + ", volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
	pair := append(workload("ReplicaSet", "web", "replicas: 2", plain, "old", "old"), pdb("web", 1))
	limited := func(limits string) []string {
		return append([]string{object("v1", "LimitRange", "range", "spec: {limits: [{"+limits+"}]}")}, pair...)
	}
	sharing := func(mode, labels, phase string) []string {
		return append(workload("ReplicaSet", "web", "replicas: 2", mounting, "old", "old"), pdb("web", 1),
			object("v1", "PersistentVolumeClaim", "data", fmt.Sprintf("spec: {volumeName: pv, accessModes: [%s]}\nstatus: {phase: %s}", mode, phase)),
			fmt.Sprintf("apiVersion: v1\nkind: PersistentVolume\nmetadata: {name: pv, labels: {%s}}\nspec: {accessModes: [%s], csi: {driver: d}}", labels, mode))
	}
	const daemon = "containers: [{name: c, resources: {requests: {cpu: 4}}}], nodeSelector: {pool: old}, tolerations: [{operator: Exists}]"
	for name, tc := range map[string]struct {
		objects  []string
		finishes bool
	}{
		"inside a LimitRange":          {limited("type: Container, min: {cpu: 1}"), true},
		"below a LimitRange":           {limited("type: Container, min: {cpu: 2}"), false},
		"above a default limit":        {limited("type: Container, default: {cpu: 500m}"), false},
		"a bound claim":                {sharing("ReadWriteMany", "", "Bound"), true},
		"a lost claim":                 {sharing("ReadWriteMany", "", "Lost"), false},
		"a disk that a sibling keeps":  {sharing("ReadWriteOnce", "", "Bound"), false},
		"the zone by its old label":    {sharing("ReadWriteMany", "failure-domain.beta.kubernetes.io/zone: z2", "Bound"), true},
		"another zone by that label":   {sharing("ReadWriteMany", "failure-domain.beta.kubernetes.io/zone: z1", "Bound"), false},
		"a region that the node lacks": {sharing("ReadWriteMany", "topology.kubernetes.io/region: r1", "Bound"), false},
		"a daemon waiting for room":    {append(workload("DaemonSet", "agent", "minReadySeconds: 0", daemon, ""), pair...), true},
		"an ordinal being restarted":   {append(workload("StatefulSet", "db", "replicas: 2", plain, "old", "new!"), pdb("db", 1)), true},
		"an ordinal being scaled away": {append(workload("StatefulSet", "db", "replicas: 1", plain, "old", "old!"), pdb("db", 1)), false},
		"a Job that fails as a whole":  {append(workload("Job", "batch", "parallelism: 2, backoffLimit: 0", plain, "old", "old"), pdb("batch", 1)), true},
	} {
		t.Run(name, func(t *testing.T) {
			builder := snapshot.NewBuilder()
			for _, text := range append(tc.objects, node("old", "pool: old"), node("new", "topology.kubernetes.io/zone: z2")) {
				decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(text), nil, nil)
				if err != nil {
					t.Fatalf("%v in\n%s", err, text)
				}
				snapshot.Trim(decoded.(snapshot.Object))
				if err := builder.Add(kind.Kind, decoded.(snapshot.Object), snapshot.Place{}); err != nil {
					t.Fatal(err)
				}
			}
			m := sim.NewModel(builder.Build(snapshot.Header{}))
			items := order.NewSorter(m.Snap, m.Budgets, m.Webhooks, nil, order.Options{}).Items([]string{"old"})
			if result := m.Run(sim.Input{Targets: map[string]bool{"old": true}, Items: items}); result.Finishes() != tc.finishes {
				t.Errorf("finishes is %t, want %t: %+v", result.Finishes(), tc.finishes, result)
			}
		})
	}
}
