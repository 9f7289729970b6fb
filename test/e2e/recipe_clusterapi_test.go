package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/test/lab"
)

func recipeMachine(name, deployment, node string) string {
	return fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: %s
  namespace: fleet
  labels: {cluster.x-k8s.io/cluster-name: prod, cluster.x-k8s.io/deployment-name: %s}
  finalizers: [machine.cluster.x-k8s.io]
spec: {clusterName: prod}
status: {phase: Running, nodeRef: {name: %s}}`, name, deployment, node)
}

func inClusterProd(node *corev1.Node) {
	node.Annotations = map[string]string{"cluster.x-k8s.io/cluster-namespace": "fleet", "cluster.x-k8s.io/cluster-name": "prod"}
}

func recipeDrainRule(app, drain string) string {
	return fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDrainRule
metadata: {name: %[1]s, namespace: fleet}
spec:
  drain: %[2]s
  machines: [{clusterSelector: {matchLabels: {stage: prod}}}]
  pods: [{selector: {matchLabels: {app: %[1]s}}}]`, app, drain)
}

// recipeMachineController stands in for Cluster API: it replaces a deleted Machine
// and its node. It reports how many pods each node had at that moment.
// A successor is not Running until mayRun is closed.
func recipeMachineController(management, workload *lab.Cluster, mayRun <-chan struct{}) (released func() []string) {
	machines := management.Dynamic.
		Resource(schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: "v1beta2", Resource: "machines"}).
		Namespace("fleet")
	var mu sync.Mutex
	var log []string
	release := func(ctx context.Context, name, node string) error {
		pods, err := workload.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
		if err != nil {
			return err
		}
		log = append(log, fmt.Sprintf("%s with %d pods", name, len(pods.Items)))
		err = workload.Try(func(c *lab.Cluster) {
			c.Delete("nodes", node)
			c.Add(lab.Node(node + "-next").Pool("old").Zone("zone-a").With(inClusterProd))
		})
		if err != nil {
			return err
		}
		if _, err := machines.Patch(ctx, name, types.MergePatchType,
			[]byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}); err != nil {
			return err
		}
		var fresh unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(recipeMachine(name+"-next", "workers", node+"-next")), &fresh); err != nil {
			return err
		}
		if _, err := machines.Create(ctx, &fresh, metav1.CreateOptions{}); err != nil {
			return err
		}
		select {
		case <-mayRun:
		case <-ctx.Done():
		}
		_, err = machines.Patch(ctx, fresh.GetName(), types.MergePatchType,
			fmt.Appendf(nil, `{"status":{"phase":"Running","nodeRef":{"name":"%s-next"}}}`, node), metav1.PatchOptions{}, "status")
		return err
	}
	management.Background(50*time.Millisecond, func(ctx context.Context) {
		list, err := machines.List(ctx, metav1.ListOptions{})
		if err != nil {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		for _, machine := range list.Items {
			if machine.GetDeletionTimestamp() != nil {
				node, _, _ := unstructured.NestedString(machine.Object, "status", "nodeRef", "name")
				if err := release(ctx, machine.GetName(), node); err != nil {
					log = append(log, err.Error())
				}
			}
		}
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(log)
	}
}

func TestRecipeClusterAPIReleasesOnlyDrainedMachines(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	management := lab.New(t, lab.Dedicated())
	r.Add(lab.Node("old-2").Pool("old").With(inClusterProd), lab.Deployment("kube-system/dns", 1).On("old-2").EmptyDir(),
		lab.Deployment("kube-system/agent", 1).On("old-2"), lab.Deployment("kube-system/last", 1).On("old-2"))
	lab.DaprKyverno(r.Cluster)
	before := foundingState(r.Cluster)
	management.Add(
		lab.CRDAt("cluster.x-k8s.io", "v1beta2", "Machine", "machines", "Namespaced"),
		lab.CRDAt("cluster.x-k8s.io", "v1beta2", "MachineDeployment", "machinedeployments", "Namespaced"),
		`{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: workers, namespace: fleet}, `+
			`spec: {clusterName: prod, replicas: 2}}`,
		lab.CRDAt("cluster.x-k8s.io", "v1beta2", "Cluster", "clusters", "Namespaced"),
		lab.CRDAt("cluster.x-k8s.io", "v1beta2", "MachineDrainRule", "machinedrainrules", "Namespaced"),
		`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: prod, namespace: fleet, labels: {stage: prod}}}`,
		recipeDrainRule("agent", "{behavior: Skip}"), recipeDrainRule("last", "{behavior: Drain, order: 100}"),
		recipeMachine("a", "workers", "old-1"), recipeMachine("b", "workers", "old-2"), recipeMachine("other", "gpus", "new-2"))
	mayRun := make(chan struct{})
	released := recipeMachineController(management, r.Cluster, mayRun)
	manager := management.KubectlIdentity().Kubeconfig
	// A StatefulSet pod may be evicted twice, and its budget can count the first eviction for two minutes.
	rotate := func(workload string, env ...string) lab.Result {
		return r.script("examples/cluster-api/rotate-machines.sh", manager, workload, "fleet", "workers").
			Env(r.login(), "MACHINE_TIMEOUT_SECONDS=60", "DRAINGUARD_TIMEOUT=200s").Env(env...).Run()
	}
	workload := r.kubeconfig("prod")

	recipeSays(t, rotate(manager).Want(t, 2).Stderr, "belongs to Cluster fleet/prod")
	recipeSays(t, rotate(workload).Want(t, 1).Stdout, "pdb-overlap")
	if got := released(); len(got) > 0 {
		t.Fatalf("a Machine was deleted although the plan was blocked: %v", got)
	}

	// old-2 has fewer pods, and goes first.
	mark := r.Mark()
	running := r.script("examples/cluster-api/rotate-machines.sh", manager, workload, "fleet", "workers").
		Env(r.login(), "DRAINGUARD_FIX=true", "DRAINGUARD_STALL_TIMEOUT=1s").Start()
	r.Until("the first Machine to be replaced", func() bool {
		return strings.Contains(running.Stderr(), "has been replaced by") || running.Exited()
	})
	evictions := r.Audit(mark).To("pods/eviction").Succeeded()
	relent := r.spoilDrain()
	close(mayRun)
	recipeSays(t, running.Wait().Want(t, 3).Stdout, "1 of 2 nodes done")
	if last := evictions[len(evictions)-1]; !strings.HasPrefix(last.Name, "last-") {
		t.Errorf("the pod with the highest order did not go last: %v", evictions)
	}
	if got, want := released(), []string{"b with 1 pods"}; !slices.Equal(got, want) {
		t.Fatalf("Cluster API went on with %q, want %q", got, want)
	}
	relent()

	rotate(workload, "DRAINGUARD_FIX=true").Want(t, 0)
	if got, want := released(), []string{"b with 1 pods", "a with 0 pods"}; !slices.Equal(got, want) {
		t.Errorf("Cluster API went on with %q, want %q", got, want)
	}
	for _, node := range r.List("nodes") {
		if node.GetLabels()["drainguard-rotate"] != "" {
			t.Errorf("%s is still labelled", node.GetName())
		}
	}
	r.wantState(before)
}
