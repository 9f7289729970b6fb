package lab

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// KarpenterPool is the label of the nodes that Karpenter makes.
const KarpenterPool = "karpenter.sh/nodepool"

var karpenterBinary = sync.OnceValues(func() (string, error) {
	root, rootErr := Root()
	dir, dirErr := scratchDir("karpenter-")
	if err := errors.Join(rootErr, dirErr); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "karpenter")
	build := exec.Command("go", "build", "-o", path, ".")
	build.Dir = filepath.Join(root, "test", "karpenter")
	return path, runToEnd(build)
})

// StartKarpenter runs the real Karpenter with its kwok provider, which makes Node objects and no machines. Its one NodePool,
// "auto", consolidates at once. It installs kinds of its own, so it needs a [Dedicated] cluster.
// A restart makes it forget which Events it has sent.
func (c *Cluster) StartKarpenter() (restart func()) {
	c.t.Helper()
	path, err := karpenterBinary()
	c.Must(err)
	start := func() *Running { return Program(c.t, path).Env("KUBECONFIG=" + c.plane.kubeconfig(labUser)).Start() }
	running := start()
	c.Await("Karpenter's kinds", func() error {
		if running.Exited() {
			c.t.Fatalf("Karpenter has ended: %s", running.Wait())
		}
		_, err := c.Client.Discovery().ServerResourcesForGroupVersion("karpenter.kwok.sh/v1alpha1")
		return err
	})
	c.Background(100*time.Millisecond, c.turnNewNodesReady)
	c.Apply(`{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: auto}}`)
	c.Apply(`{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: auto}, spec: {
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s, budgets: [{nodes: "100%"}]},
  template: {spec: {nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: auto}, requirements: [
    {key: kubernetes.io/os, operator: In, values: [linux]}, {key: kubernetes.io/arch, operator: In, values: [amd64]}]}}}}`)
	c.awaitNodePool()
	return func() {
		running.Kill()
		running = start()
	}
}

// EditNodePool patches the spec of the NodePool, and returns once Karpenter has judged the result.
func (c *Cluster) EditNodePool(spec string) {
	c.t.Helper()
	c.Patch("nodepools.karpenter.sh", "auto", "{spec: "+spec+"}")
	c.awaitNodePool()
}

// awaitNodePool waits out the moment after each edit in which Ready is Unknown, and Karpenter adds no node.
func (c *Cluster) awaitNodePool() {
	c.t.Helper()
	c.Until("Karpenter to judge its NodePool", func() bool {
		pool := c.Get("nodepools.karpenter.sh", "auto")
		var read struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		c.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(pool.Object, &read))
		ready := meta.FindStatusCondition(read.Status.Conditions, "Ready")
		return ready != nil && ready.ObservedGeneration == pool.GetGeneration() && ready.Status != metav1.ConditionUnknown
	})
}

// MachinesBootIn sets the time from Karpenter's launch of a machine to its Node.
func (c *Cluster) MachinesBootIn(delay time.Duration) {
	c.t.Helper()
	c.Patch("kwoknodeclasses.karpenter.kwok.sh", "auto", fmt.Sprintf("{spec: {nodeRegistrationDelay: %s}}", delay))
}

// turnNewNodesReady is the kubelet's part.
func (c *Cluster) turnNewNodesReady(ctx context.Context) {
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: KarpenterPool})
	if err != nil {
		return
	}
	for _, node := range nodes.Items {
		if len(node.Status.Conditions) == 0 {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}}
			// A conflict is tried again at the next step.
			_, _ = c.Client.CoreV1().Nodes().UpdateStatus(ctx, &node, metav1.UpdateOptions{})
		}
	}
}
