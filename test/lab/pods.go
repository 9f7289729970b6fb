package lab

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pods lists the pods labelled app=NAME for the key "namespace/NAME", which is
// how the builders label them. The empty key lists every pod.
func (c *Cluster) Pods(key string) []*corev1.Pod {
	c.t.Helper()
	id, options := objectMeta(key), metav1.ListOptions{}
	if key != "" {
		options.LabelSelector = "app=" + id.Name
	}
	list, err := c.Client.CoreV1().Pods(id.Namespace).List(c.Ctx, options)
	c.Must(err)
	return pointers(list.Items)
}

// PodsOn lists the pods bound to any of the nodes.
func (c *Cluster) PodsOn(nodes ...string) []*corev1.Pod {
	c.t.Helper()
	return slices.DeleteFunc(c.Pods(""), func(pod *corev1.Pod) bool { return !slices.Contains(nodes, pod.Spec.NodeName) })
}

// PodOn returns a workload's first pod on a node.
func (c *Cluster) PodOn(key, node string) *corev1.Pod {
	c.t.Helper()
	for _, pod := range c.Pods(key) {
		if pod.Spec.NodeName == node {
			return pod
		}
	}
	c.t.Fatalf("lab: %s has no pod on %s", key, node)
	return nil
}

// CountReady counts a workload's pods that a budget would count as healthy.
func (c *Cluster) CountReady(key string) int {
	c.t.Helper()
	return len(slices.DeleteFunc(c.Pods(key), func(pod *corev1.Pod) bool { return !IsReady(pod) }))
}

// IsReady reports whether a pod is Ready and not terminating.
func IsReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func pointers(items []corev1.Pod) []*corev1.Pod {
	pods := make([]*corev1.Pod, len(items))
	for i := range items {
		pods[i] = &items[i]
	}
	return sorted(pods)
}

func sorted(pods []*corev1.Pod) []*corev1.Pod {
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(Key(a), Key(b)) })
	return pods
}
