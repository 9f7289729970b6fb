package lab

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubectl/pkg/drain"
)

// Drained is what a real drain came to.
type Drained struct {
	// Evicted lists the pods whose eviction was accepted, in order.
	Evicted []string
	// Stuck has, for each pod that never left, the last answer to its
	// eviction, or "terminating".
	Stuck map[string]string
	// Refused holds the objections of kubectl's filters. With any, nothing is evicted.
	Refused []error
	// Returned lists pods that came to a target after the cordon.
	Returned []string
	// Pending lists the pods with no node once all has gone quiet.
	Pending []string
	// LeastReady is the fewest Ready pods seen of each workload that had any.
	LeastReady map[string]int
}

// Finished reports whether kubectl drain would have exited 0.
func (d Drained) Finished() bool { return len(d.Stuck)+len(d.Refused) == 0 }

// RealDrain finds out what draining the nodes really does, with none of
// drainguard's code. It is kubectl drain --ignore-daemonsets without the
// sleeps, and it gives up when nothing more is going to happen. Of the flags it
// heeds --force and --delete-emptydir-data, and it ignores the rest.
func (c *Cluster) RealDrain(nodes []string, flags ...string) Drained {
	c.t.Helper()
	return c.RealDrainPast(0, nodes, flags...)
}

// RealDrainPast does not give up before so many evictions. A controller that waits on a timer looks like one that has nothing to do.
func (c *Cluster) RealDrainPast(evictions int, nodes []string, flags ...string) Drained {
	c.t.Helper()
	c.Cordon(nodes...)
	filters := &drain.Helper{
		Ctx: c.Ctx, Client: c.Client, Out: io.Discard, ErrOut: io.Discard, IgnoreAllDaemonSets: true,
		Force: slices.Contains(flags, "--force"), DeleteEmptyDirData: slices.Contains(flags, "--delete-emptydir-data"),
	}
	result := Drained{Stuck: map[string]string{}, LeastReady: map[string]int{}}
	list := func() (pods []corev1.Pod, refused []error) {
		for _, node := range nodes {
			found, errs := filters.GetPodsForDeletion(node)
			if refused = append(refused, errs...); found != nil {
				pods = append(pods, found.Pods()...)
			}
		}
		return pods, refused
	}
	pods, refused := list()
	if result.Refused = refused; len(refused) > 0 {
		return result
	}
	c.evictAll(pointers(pods), evictions, &result)
	if result.Finished() {
		c.Quiet()
	}
	after, _ := list()
	for _, pod := range pointers(after) {
		if !slices.ContainsFunc(pods, func(old corev1.Pod) bool { return old.UID == pod.UID }) {
			result.Returned = append(result.Returned, Key(pod))
		}
	}
	for _, pod := range c.PodsOn("") {
		result.Pending = append(result.Pending, Key(pod))
	}
	return result
}

func (c *Cluster) evictAll(pods []*corev1.Pod, atLeast int, result *Drained) {
	c.t.Helper()
	const terminating = "terminating"
	quiet := c.plane.watchQuiet()
	c.Await("the drain to end", func() error {
		present, ready := map[types.UID]bool{}, map[string]int{}
		for _, pod := range c.Pods("") {
			if present[pod.UID] = true; IsReady(pod) {
				ready[workloadOf(pod)]++
			}
		}
		if len(result.LeastReady) == 0 {
			maps.Copy(result.LeastReady, ready)
		}
		for workload, least := range result.LeastReady {
			result.LeastReady[workload] = min(least, ready[workload])
		}
		// Judged before the attempts, so that the last ones see the final state.
		stalled, evicted := quiet.observe(), len(result.Evicted)
		for _, pod := range pods {
			switch key := Key(pod); {
			case !present[pod.UID]:
				delete(result.Stuck, key)
			case result.Stuck[key] != terminating:
				if err := c.Evict(pod, false); err != nil {
					result.Stuck[key] = err.Error()
				} else {
					result.Stuck[key], result.Evicted = terminating, append(result.Evicted, key)
				}
			}
		}
		if len(result.Stuck) == 0 || stalled && evicted == len(result.Evicted) && evicted >= atLeast {
			return nil
		}
		return fmt.Errorf("these are left after %d evictions: %v", len(result.Evicted), result.Stuck)
	})
}

// Cordon cordons nodes, and waits until their taints are in place.
func (c *Cluster) Cordon(nodes ...string) {
	c.t.Helper()
	for _, name := range nodes {
		c.Patch("nodes", name, "{spec: {unschedulable: true}}")
	}
	for _, name := range nodes {
		c.Until(name+" to be tainted", func() bool {
			node, err := c.plane.kubelet.nodes.Get(name)
			return err == nil && hasTaint(node, corev1.TaintNodeUnschedulable)
		})
	}
	// The scheduler gives no sign that it has seen the same event.
	time.Sleep(100 * time.Millisecond)
}

// Evict asks once for a pod's eviction. Unlike client-go's own call it does not
// obey Retry-After, which would hold it for 100 s on a budget that is stale.
func (c *Cluster) Evict(pod *corev1.Pod, dryRun bool) error {
	request := c.Client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction")
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return request.MaxRetries(0).Body(&policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}).Do(c.Ctx).Error()
}

// EvictionNow is the API server's answer to a dry-run eviction, in the words of
// the report's evictionNow. Any other answer comes back as its message.
func (c *Cluster) EvictionNow(pod *corev1.Pod) string {
	err := c.Evict(pod, true)
	var status *apierrors.StatusError
	switch {
	case err == nil:
		return "allowed"
	case apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause):
		return "over-budget"
	case errors.As(err, &status) && status.ErrStatus.Message == overlapMessage:
		return "multiple-budgets"
	}
	return err.Error()
}

const overlapMessage = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support."
