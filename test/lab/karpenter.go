package lab

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// AddNodeClaim gives a node a NodeClaim of the same name, installing that kind if need be.
func (c *Cluster) AddNodeClaim(node string) {
	c.t.Helper()
	c.Apply(CRD("karpenter.sh", "NodeClaim", "nodeclaims", "Cluster"))
	c.Apply(fmt.Sprintf("{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: %s}, spec: {expireAfter: 720h}}", node))
	c.Patch("nodeclaims.karpenter.sh", node, fmt.Sprintf("{status: {nodeName: %s}}", node), "status")
}

// StartKarpenter starts a stand-in for Karpenter's disruption of one node, and returns the function that drifts that node.
// Like the real one, it never cordons. While a pod is under two PDBs, or one that allows nothing, it only
// records DisruptionBlocked, drifted or not. Otherwise it taints a drifted node, evicts, and deletes the node.
// It follows pkg/controllers/disruption and pkg/utils/pdb in kubernetes-sigs/karpenter, and launches no machine.
func (c *Cluster) StartKarpenter(node string) (drift func()) {
	c.t.Helper()
	k := &karpenter{Cluster: c, node: node}
	c.Background(200*time.Millisecond, k.step)
	return func() {
		c.Patch("nodeclaims.karpenter.sh", node, `{status: {conditions: [{type: Drifted, status: "True"}]}}`, "status")
		k.drifted.Store(true)
	}
}

type karpenter struct {
	*Cluster
	node    string
	drifted atomic.Bool
	tainted bool
	// reportedAt paces the Events, which the real one does by the minute.
	reportedAt time.Time
}

func (k *karpenter) step(ctx context.Context) {
	pods, err := k.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + k.node})
	if err != nil {
		return
	}
	if k.tainted {
		k.terminate(ctx, pods.Items)
		return
	}
	pdbs, err := k.Client.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	if why := blockedByPDB(pods.Items, pdbs.Items); why != "" {
		k.report(ctx, why)
	} else if k.drifted.Load() {
		const taint = `{"spec": {"taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]}}`
		_, err := k.Client.CoreV1().Nodes().Patch(ctx, k.node, types.MergePatchType, []byte(taint), metav1.PatchOptions{})
		k.tainted = err == nil
	}
}

func blockedByPDB(pods []corev1.Pod, pdbs []policyv1.PodDisruptionBudget) string {
	for _, pod := range pods {
		over := slices.DeleteFunc(slices.Clone(pdbs), func(pdb policyv1.PodDisruptionBudget) bool {
			selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
			return err != nil || pdb.Namespace != pod.Namespace || !selector.Matches(labels.Set(pod.Labels))
		})
		if len(over) > 1 {
			return "Eviction does not support multiple PDBs"
		}
		if len(over) == 1 && over[0].Status.DisruptionsAllowed == 0 {
			return fmt.Sprintf("Pdb prevents pod evictions (PodDisruptionBudget=[%s])", Key(&over[0]))
		}
	}
	return ""
}

func (k *karpenter) report(ctx context.Context, why string) {
	if time.Since(k.reportedAt) < 2*time.Second {
		return
	}
	k.reportedAt = time.Now()
	_, _ = k.Client.CoreV1().Events(metav1.NamespaceDefault).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: k.node + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: k.node},
		Reason:         "DisruptionBlocked",
		Message:        why,
		Source:         corev1.EventSource{Component: "karpenter"},
		LastTimestamp:  metav1.Now(),
	}, metav1.CreateOptions{})
}

func (k *karpenter) terminate(ctx context.Context, pods []corev1.Pod) {
	for _, pod := range pods {
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
		_ = k.Client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
			SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
	}
	if len(pods) == 0 {
		_ = k.Client.CoreV1().Nodes().Delete(ctx, k.node, metav1.DeleteOptions{})
	}
}
