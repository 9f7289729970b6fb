package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// rollRig is a cluster whose machines can be rebooted or replaced.
type rollRig struct {
	*lab.Cluster
	*lab.Machines
	t       *testing.T
	history *lab.PodHistory
	before  map[string]string
}

var quickReboot = lab.MachineSpec{Takes: 600 * time.Millisecond, DaemonsTake: 500 * time.Millisecond}

// addApps adds the nodes app-0 and so on, in the pool "apps", dealt out over the zones.
func addApps(c *lab.Cluster, count int, zones ...string) (names []string) {
	for i := range count {
		node := lab.Node(fmt.Sprint("app-", i)).Pool("apps")
		if len(zones) > 0 {
			node.Zone(zones[i%len(zones)])
		}
		c.Add(node)
		names = append(names, fmt.Sprint("app-", i))
	}
	return names
}

func newRollRig(t *testing.T, c *lab.Cluster, spec lab.MachineSpec) *rollRig {
	t.Helper()
	c.Quiet()
	r := &rollRig{Cluster: c, Machines: c.AddMachines(spec), t: t, history: c.RecordPodHistory()}
	r.before = r.nodeMarks()
	return r
}

func (r *rollRig) args(flags string) []string {
	return slices.Concat([]string{"roll"}, strings.Fields(flags), []string{"--"}, r.Machines.Command())
}

func (r *rollRig) start(flags string) *lab.Running {
	return r.Cluster.Command(r.args(flags)...).Start()
}

func (r *rollRig) roll(flags string) lab.Result { return r.start(flags).Wait() }

func (r *rollRig) node(name string) *corev1.Node {
	r.t.Helper()
	node, err := r.Client.CoreV1().Nodes().Get(r.Ctx, name, metav1.GetOptions{})
	r.Must(err)
	return node
}

// nodeMarks has all that a roll may change of each node.
func (r *rollRig) nodeMarks() map[string]string {
	marks := map[string]string{}
	for _, object := range r.List("nodes") {
		node := r.node(object.GetName())
		isOurs := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "drainguard" }
		taints := slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
		delete(node.Annotations, "node.alpha.kubernetes.io/ttl")
		managed := slices.ContainsFunc(node.ManagedFields, isOurs)
		marks[node.Name] = fmt.Sprint(node.Spec.Unschedulable, taints, node.Labels, node.Annotations, managed)
	}
	return marks
}

func (r *rollRig) called() (nodes []string) {
	for _, call := range r.Calls() {
		nodes = append(nodes, call.Node.Name)
	}
	return nodes
}

// wantRolled checks that the command ran once for each node, when that was empty, and that nothing is left of the roll.
func (r *rollRig) wantRolled(nodes ...string) {
	r.t.Helper()
	if got := r.called(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(nodes))) {
		r.t.Errorf("the command ran for %v, want once for each of %v", got, nodes)
	}
	r.wantNoTrace()
}

func (r *rollRig) wantNoTrace() {
	r.t.Helper()
	for _, fault := range r.Faults() {
		r.t.Error(fault)
	}
	after := r.nodeMarks()
	if r.Replace {
		if all := fmt.Sprint(after); strings.Contains(all, "true") || strings.Contains(all, "drainguard") {
			r.t.Errorf("the roll has left marks on the nodes: %v", after)
		}
	} else if !maps.Equal(r.before, after) {
		r.t.Errorf("the nodes differ\nbefore: %v\nafter:  %v", r.before, after)
	}
	for _, configMap := range r.List("configmaps") {
		if strings.HasPrefix(configMap.GetName(), "drainguard-") {
			r.t.Errorf("ConfigMap %s is left: %v", configMap.GetName(), configMap.Object["data"])
		}
	}
}

func (r *rollRig) wantLeastReady(app string, least int) {
	r.t.Helper()
	if got := r.history.LeastReady(app); got < least || !r.history.Unbroken() {
		r.t.Errorf("%s fell to %d Ready, want at least %d (unbroken: %t)", app, got, least, r.history.Unbroken())
	}
}

// rollReport is the part of the JSON that only a roll has.
type rollReport struct {
	Batches []struct {
		Nodes []string
		Zone  string
	}
	Result struct {
		SafeToDestroy bool
		Cordoned      []string
		Caveats       []string
		Run           string
		Roll          struct {
			Resumed      bool
			Done, ToCome []string
			Out          []struct{ Name, Reason string }
			Batches      []struct{ Nodes []string }
		}
	}
}

func rollReportOf(t *testing.T, result lab.Result) (report rollReport) {
	t.Helper()
	// This checks the schema.
	result.Report(t)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

func (r rollReport) sizes() (sizes []int) {
	for _, batch := range r.Result.Roll.Batches {
		sizes = append(sizes, len(batch.Nodes))
	}
	return sizes
}
