package evict

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Recheck reads the targets of a finished drain once more. The error is a *finding.Obstacle if they have changed.
func (d Drain) Recheck(ctx context.Context, drained Result) (reopened []string, err error) {
	pods, err := d.PodsToMove(ctx, drained.Nodes)
	if err != nil {
		return nil, err
	}
	// The nodes come last: a pod can land only on one that is open.
	nodes, _, err := kube.ListAll[*corev1.Node](ctx, d.Client.Nodes(), metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	changed := func(format string, args ...any) error {
		return &finding.Obstacle{Why: fmt.Sprintf(format, args...) + " while the run put its fixes back; run it again"}
	}
	for _, node := range nodes {
		switch {
		case slices.Contains(drained.Nodes, node.Name) && !node.Spec.Unschedulable:
			reopened = append(reopened, node.Name)
			err = changed("node %s was uncordoned", finding.List(reopened))
		case !slices.Contains(drained.Nodes, node.Name) && d.Targets.Includes(node) && (d.Spares == nil || !d.Spares(node)):
			err = changed("node %s joined the targets", node.Name)
		}
	}
	reported := slices.Concat(drained.Kept, drained.Unconfirmed)
	for _, pod := range pods {
		isSame := func(other status.Pod) bool { return other.Namespace == pod.Namespace && other.Name == pod.Name }
		if err == nil && !slices.ContainsFunc(reported, isSame) {
			err = changed("pod %s came to node %s", pod.Ref().Path(), pod.Node)
		}
	}
	return reopened, err
}

// PodsToMove reads afresh which pods on these nodes have not finished, and would have to leave.
func (d Drain) PodsToMove(ctx context.Context, nodes []string) ([]*snapshot.Pod, error) {
	scopes := nodes
	if len(nodes) > maxWatches {
		scopes = []string{everyNode}
	}
	var lock sync.Mutex
	var found []*snapshot.Pod
	err := kube.Each(ctx, scopes, func(ctx context.Context, nodeName string) error {
		objects, _, err := kube.ListAll[*corev1.Pod](ctx, d.Client.Pods(metav1.NamespaceAll), podsOn(nodeName))
		lock.Lock()
		defer lock.Unlock()
		for _, object := range objects {
			if !slices.Contains(nodes, object.Spec.NodeName) {
				continue
			}
			pod := snapshot.NewPod(object)
			if !pod.Finished() && d.Plan.Sorter.Item(pod, d.Clock.Now()).MustLeave() {
				found = append(found, pod)
			}
		}
		return err
	})
	return found, err
}
