package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

func twoCPUs(name, pool string) *lab.NodeBuilder { return lab.Node(name).Pool(pool).Has("cpu", "2") }

// growPool stands in for an autoscaler: while a pod is unschedulable, it adds nodes to pool "new".
func growPool(room int) func(*lab.Cluster) {
	return func(c *lab.Cluster) {
		added := 0
		c.Background(200*time.Millisecond, func(ctx context.Context) {
			waiting, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
			if err != nil || added == room || !slices.ContainsFunc(waiting.Items, func(pod corev1.Pod) bool { return len(pod.Status.Conditions) > 0 }) {
				return
			}
			node := twoCPUs(fmt.Sprint("added-", added), "new").Object().(*corev1.Node)
			if _, err := c.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err == nil {
				added++
			}
		})
	}
}

func TestReplacementsThatWaitForAnAutoscaler(t *testing.T) {
	full := func(room int, web *lab.Workload) func(*lab.Cluster) {
		status := fmt.Sprintf("nodeGroups: [{name: aks-new-1234-vmss, health: {cloudProviderTarget: 1, maxSize: %d}}]", 1+room)
		return settledWith(lab.Node("old-1").Pool("old"), twoCPUs("new-1", "new"), lab.Deployment("shop/batch", 1).Needs("cpu", "2").On("new-1"),
			web, shopWebBudget().MaxUnavailable("1"),
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cluster-autoscaler-status"}, Data: map[string]string{"status": status}})
	}
	pair := func(cpu string) *lab.Workload { return shopWeb("old-1", "old-1").Needs("cpu", cpu) }
	runCases(t, []drainCase{{
		name:  "the pool can grow",
		build: full(1, pair("1")), others: growPool(1),
		waits: true, want: []wanted{warning("replacement-unschedulable").saying("cluster-autoscaler", "pool new")},
	}, {
		name:  "the pool is at its maximum",
		build: full(0, pair("1")), others: growPool(0),
		want:  []wanted{neverRefills},
		stuck: onBudget, evicts: 1,
	}, {
		name:  "the pool can grow by too little",
		build: full(1, shopWeb("old-1", "old-1", "old-1").Needs("cpu", "2")), others: growPool(1),
		want:  []wanted{neverRefills},
		stuck: onBudget, evicts: 2,
	}, {
		name:  "its nodes are too small",
		build: full(1, pair("3")), others: growPool(1),
		want:  []wanted{neverRefills.saying("cpu")},
		stuck: onBudget, evicts: 1,
	}})
}

func TestReplacementsInASurgeUpgrade(t *testing.T) {
	assume := []string{"--assume-replacements"}
	twin := func(c *lab.Cluster) { c.Add(lab.Node("fresh-1").Pool("old").Zone("a")) }
	alone := func(web *lab.Workload) func(*lab.Cluster) {
		return settledWith(lab.Node("old-1").Pool("old").Zone("a"), web, shopWebBudget().MaxUnavailable("1"))
	}
	pair := func() *lab.Workload { return shopWeb("old-1", "old-1") }
	runCases(t, []drainCase{{
		name: "the twin takes the pods", flags: assume,
		build: alone(pair().OnlyOn(corev1.LabelTopologyZone, "a")), others: twin,
		never: placementRules,
	}, {
		name:  "no twin is assumed",
		build: alone(pair()),
		want:  []wanted{neverRefills},
		stuck: onBudget, evicts: 1,
	}, {
		name: "the pods want the old host", flags: assume,
		build: alone(pair().OnlyOn(corev1.LabelHostname, "old-1")), others: twin,
		want:  []wanted{neverRefills.saying("selector")},
		stuck: onBudget, evicts: 1,
	}})
}
