package lab

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// placer is a scheduler extender that steers a workload's first pods to chosen
// nodes. It leaves no trace in any object, so replacements are free to go
// anywhere, and it can only choose among nodes that the scheduler accepts.
type placer struct {
	server *httptest.Server

	mu      sync.Mutex
	waiting map[string][]string // by workload
	chosen  map[types.UID]string
	offered map[types.UID][]string // at the scheduler's first attempt
}

func startPlacer() *placer {
	p := &placer{}
	p.forget()
	p.server = httptest.NewServer(p)
	return p
}

func (p *placer) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting, p.chosen, p.offered = map[string][]string{}, map[types.UID]string{}, map[types.UID][]string{}
}

func (p *placer) expect(workload string, nodes []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting[workload] = nodes
}

// Place steers the next pods of a workload to these nodes, one each. It is
// [Workload.On] for workloads written as YAML, and for replacements.
func (c *Cluster) Place(workload string, nodes ...string) { c.plane.placer.expect(workload, nodes) }

// Feasible waits for the scheduler to try a pod, and lists the nodes that passed its filters.
func (c *Cluster) Feasible(pod *corev1.Pod) []string {
	c.t.Helper()
	c.Until("the scheduler to try "+Key(pod), func() bool {
		now, err := c.plane.kubelet.pods.Pods(pod.Namespace).Get(pod.Name)
		return err == nil && condition(now, corev1.PodScheduled).Status != ""
	})
	c.plane.placer.mu.Lock()
	defer c.plane.placer.mu.Unlock()
	return c.plane.placer.offered[pod.UID]
}

func (p *placer) nodeFor(pod *corev1.Pod, offered []string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.offered[pod.UID] == nil {
		p.offered[pod.UID] = slices.Sorted(slices.Values(offered))
	}
	workload := workloadOf(pod)
	if nodes := p.waiting[workload]; len(nodes) > 0 && p.chosen[pod.UID] == "" {
		p.chosen[pod.UID], p.waiting[workload] = nodes[0], nodes[1:]
	}
	return p.chosen[pod.UID]
}

func workloadOf(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOf(pod); owner != nil {
		return pod.Namespace + "/" + strings.TrimSuffix(owner.Name, "-"+pod.Labels["pod-template-hash"])
	}
	return Key(pod)
}

func (p *placer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var args struct {
		Pod       corev1.Pod
		NodeNames []string
	}
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if node := p.nodeFor(&args.Pod, args.NodeNames); node != "" {
		args.NodeNames = slices.DeleteFunc(args.NodeNames, func(name string) bool { return name != node })
	}
	_ = json.NewEncoder(w).Encode(map[string][]string{"NodeNames": args.NodeNames})
}
