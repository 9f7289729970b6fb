package lab

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// Settle waits until every workload has all its pods, each pod is as Ready as
// it will get, and every PDB's status is current. For a cluster with pods that
// cannot be created or placed, use [Cluster.Quiet].
func (c *Cluster) Settle() {
	c.t.Helper()
	c.Must(c.plane.settle())
}

// Quiet waits until the cluster has settled or nothing more is going to happen.
func (c *Cluster) Quiet() {
	c.t.Helper()
	quiet := c.plane.watchQuiet()
	c.Until("the cluster to go quiet", func() bool { return c.plane.workloadsSettled() == nil || quiet.observe() })
	c.Must(c.plane.refreshBudgets())
}

func (p *plane) settle() error {
	if err := p.await("workloads to settle", p.workloadsSettled); err != nil {
		return err
	}
	return p.refreshBudgets()
}

// quietWatch decides that nothing more will happen. It counts looks as well as
// time, so that a starved machine does not pass for a quiet cluster.
type quietWatch struct {
	kubelet *kubelet
	changes int64
	since   time.Time
	looks   int
}

func (p *plane) watchQuiet() *quietWatch { return &quietWatch{kubelet: p.kubelet, changes: -1} }

func (q *quietWatch) observe() bool {
	if changes := q.kubelet.changes.Load(); changes != q.changes || q.kubelet.busy() {
		q.changes, q.since, q.looks = changes, time.Now(), 0
	}
	q.looks++
	// The scheduler may hold a pod for a backoff of 1 s, which it checks once a second.
	return q.looks > 12 && time.Since(q.since) > 2200*time.Millisecond
}

func (p *plane) workloadsSettled() error {
	if p.kubelet.busy() {
		return errors.New("pods are starting or stopping")
	}
	list, err := p.client.CoreV1().Pods("").List(p.ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	have, ready := map[string]int32{}, map[string]int32{}
	for _, pod := range pointers(list.Items) {
		if pod.Spec.NodeName == "" {
			return fmt.Errorf("%s has no node: %s", Key(pod), condition(pod, corev1.PodScheduled).Message)
		}
		if needsKubelet(pod) && !p.kubelet.unreachable(pod) {
			return fmt.Errorf("%s is starting or stopping", Key(pod))
		}
		if pod.DeletionTimestamp == nil {
			have[workloadOf(pod)]++
		}
		if IsReady(pod) {
			ready[workloadOf(pod)]++
		}
	}
	scales, err := p.scales()
	for _, s := range scales {
		key := Key(s.owner)
		if have[key] != s.want || ready[key] != s.ready || s.observed != s.owner.GetGeneration() {
			return fmt.Errorf("%s wants %d pods, has %d and reports %d of %d Ready", key, s.want, have[key], s.ready, ready[key])
		}
	}
	return err
}

type scale struct {
	owner       metav1.Object
	want, ready int32
	observed    int64
}

func (p *plane) scales() ([]scale, error) {
	apps, all := p.client.AppsV1(), metav1.ListOptions{}
	deployments, err1 := apps.Deployments("").List(p.ctx, all)
	statefulSets, err2 := apps.StatefulSets("").List(p.ctx, all)
	daemonSets, err3 := apps.DaemonSets("").List(p.ctx, all)
	replicaSets, err4 := apps.ReplicaSets("").List(p.ctx, all)
	jobs, err5 := p.client.BatchV1().Jobs("").List(p.ctx, all)
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		return nil, err
	}
	var scales []scale
	for _, o := range deployments.Items {
		scales = append(scales, scale{&o, *o.Spec.Replicas, o.Status.ReadyReplicas, o.Status.ObservedGeneration})
	}
	for _, o := range statefulSets.Items {
		scales = append(scales, scale{&o, *o.Spec.Replicas, o.Status.ReadyReplicas, o.Status.ObservedGeneration})
	}
	for _, o := range daemonSets.Items {
		scales = append(scales, scale{&o, o.Status.DesiredNumberScheduled, o.Status.NumberReady, o.Status.ObservedGeneration})
	}
	for _, o := range replicaSets.Items {
		if o.Labels["pod-template-hash"] == "" {
			scales = append(scales, scale{&o, *o.Spec.Replicas, o.Status.ReadyReplicas, o.Status.ObservedGeneration})
		}
	}
	for _, o := range jobs.Items {
		if o.Status.Active+o.Status.Succeeded+o.Status.Failed == 0 {
			return nil, fmt.Errorf("job %s has not started", Key(&o))
		}
	}
	return scales, nil
}

// refreshBudgets has every status recomputed. Waiting is not enough: for a pod
// under several budgets, the controller requeues only one of them.
func (p *plane) refreshBudgets() error {
	asked := map[types.UID]bool{}
	return p.await("budgets to be current", func() error {
		budgets, err1 := p.client.PolicyV1().PodDisruptionBudgets("").List(p.ctx, metav1.ListOptions{})
		pods, err2 := p.client.CoreV1().Pods("").List(p.ctx, metav1.ListOptions{})
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		var stale error
		for _, budget := range budgets.Items {
			allowed := meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition)
			switch {
			case allowed != nil && allowed.Reason == policyv1.SyncFailedReason:
			case budget.Status.ObservedGeneration != budget.Generation:
				stale = fmt.Errorf("%s has not been computed", Key(&budget))
			case !asked[budget.UID] || budget.Status.CurrentHealthy != healthy(&budget, pods.Items):
				budget.Status.ObservedGeneration = 0
				_, err := p.client.PolicyV1().PodDisruptionBudgets(budget.Namespace).UpdateStatus(p.ctx, &budget, metav1.UpdateOptions{})
				asked[budget.UID] = err == nil
				stale = errors.Join(fmt.Errorf("%s is out of date", Key(&budget)), err)
			}
		}
		return stale
	})
}

func healthy(budget *policyv1.PodDisruptionBudget, pods []corev1.Pod) (n int32) {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return 0
	}
	for i := range pods {
		pod := &pods[i]
		_, disrupted := budget.Status.DisruptedPods[pod.Name]
		if pod.Namespace == budget.Namespace && !disrupted && IsReady(pod) && selector.Matches(labels.Set(pod.Labels)) {
			n++
		}
	}
	return n
}
