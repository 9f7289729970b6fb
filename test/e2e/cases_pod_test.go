package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

func TestPodsThatKubectlFilters(t *testing.T) {
	bare := inPools(lab.Pod("shop/debug").On("old-1"))
	scratch := inPools(shopWeb("old-1", "new-1").EmptyDir())
	runCases(t, []drainCase{
		{name: "bare pod", build: bare, want: []wanted{blocker("pod-unmanaged").saying("debug", "--force")}, stuck: "--force"},
		{name: "bare pod with force", build: bare, flags: []string{"--force"}},
		{
			name:  "emptyDir",
			build: scratch,
			want:  []wanted{blocker("pod-local-storage").saying("--delete-emptydir-data")},
			stuck: "--delete-emptydir-data",
		},
		{name: "emptyDir given up", build: scratch, flags: []string{"--delete-emptydir-data"}},
		{name: "finished bare pod with emptyDir", build: inPools(lab.Pod("shop/done").EmptyDir().Health(lab.Completed).On("old-1"))},
		{
			name:  "DaemonSet under a zero budget",
			build: inPools(lab.DaemonSet("ops/agent").EmptyDir(), lab.PDB("ops/agent").MinAvailable("3")),
		},
	})
}

func TestPodsThatComeBack(t *testing.T) {
	// The scheduler's favourite is the node with the most CPU to spare.
	tolerating := func(taint, oldCPU, newCPU string) func(*lab.Cluster) {
		return settledWith(
			lab.Node("old-1").Has("cpu", oldCPU),
			lab.Node("new-1").Has("cpu", newCPU),
			shopWeb("old-1").Needs("cpu", "1").Tolerate(taint),
		)
	}
	runCases(t, []drainCase{{
		name:  "tolerates every taint",
		build: tolerating("", "64", "1"),
		want:  []wanted{blocker("pod-returns").saying("web", "keeps coming back")},
		harm: func(t *testing.T, _ *lab.Cluster, drained lab.Drained) {
			if len(drained.Returned) != 1 {
				t.Errorf("want the replacement back on the target: %+v", drained)
			}
		},
	}, {
		name:  "tolerates every taint, and another node is better",
		build: tolerating("", "2", "64"),
		want:  []wanted{warning("pod-returns").saying("web", "should not come back")},
	}, {
		name:  "tolerates another taint",
		build: tolerating("dedicated", "64", "1"),
		never: []string{"pod-returns"},
	}})
}

func TestPodsThatAreSlowToGo(t *testing.T) {
	grace := func(seconds int64) *lab.Workload {
		return shopWeb("old-1", "new-1").With(func(spec *corev1.PodSpec) { spec.TerminationGracePeriodSeconds = &seconds })
	}
	stopping := func(web *lab.Workload, node string, overdue time.Duration, more ...any) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			inPools(append(more, web)...)(c)
			pod := c.PodOn("shop/web", node)
			c.Patch("pods", lab.Key(pod), "{metadata: {annotations: {"+lab.StopAfterAnnotation+": 200h}}}")
			c.Must(c.Client.CoreV1().Pods("shop").Delete(c.Ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(200 * 3600))}))
			if c.BackdateDeletion(lab.Key(pod), overdue); overdue > 0 {
				c.Quiet()
			}
		}
	}
	unreachable := func(node string) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			inPools(lab.StatefulSet("shop/db", 1).On(node), lab.Deployment("shop/cart", 1).On("old-1"),
				lab.Deployment("shop/slow", 1).On(node).With(func(spec *corev1.PodSpec) {
					spec.TerminationGracePeriodSeconds = new(int64(86400))
				}))(c)
			c.MarkUnreachable(node)
			for _, pod := range c.PodsOn(node) {
				c.Delete("pods", lab.Key(pod))
			}
			c.Quiet()
		}
	}
	runCases(t, []drainCase{{
		name: "an overdue finalizer",
		build: func(c *lab.Cluster) {
			inPools(shopWeb("old-1", "new-1"))(c)
			pod := lab.Key(c.PodOn("shop/web", "old-1"))
			c.Patch("pods", pod, "{metadata: {finalizers: [example.com/cleanup]}}")
			c.Delete("pods", pod)
			c.Settle()
			c.BackdateDeletion(pod, 72*time.Hour)
		},
		want:  []wanted{blocker("pod-stuck-terminating").saying("example.com/cleanup")},
		stuck: onTerminating, evicts: 1,
	}, {
		name:  "days overdue with no finalizer",
		build: stopping(shopWeb("old-1", "new-1"), "old-1", 96*time.Hour),
		want:  []wanted{blocker("pod-stuck-terminating").saying("kubelet")},
		stuck: onTerminating, evicts: 1,
	}, {
		name: "an overdue sibling elsewhere keeps the budget spent",
		build: stopping(
			lab.StatefulSet("shop/web", 3).On("old-1", "new-1", "new-2"),
			"new-1",
			96*time.Hour,
			shopWebBudget().MaxUnavailable("1"),
		),
		want:  []wanted{blocker("pdb-unhealthy")},
		stuck: onBudget,
	}, {
		name:   "terminating with a day of grace left",
		build:  stopping(shopWeb("old-1", "new-1"), "old-1", -24*time.Hour),
		others: func(c *lab.Cluster) { c.LetStop(lab.Key(c.PodsOn("old-1")[0])) },
		want:   []wanted{warning("pod-slow-stop")},
	}, {
		name: "terminating within its grace period",
		build: func(c *lab.Cluster) {
			inPools(grace(300))(c)
			pod := lab.Key(c.PodOn("shop/web", "old-1"))
			c.Patch("pods", pod, "{metadata: {annotations: {"+lab.StopAfterAnnotation+": 5m}}}")
			c.Delete("pods", pod)
			c.Until("the replacement", func() bool { return c.CountReady("shop/web") == 2 })
			c.OnCordon("old-1", func() { c.LetStop(pod) })
		},
		never: []string{"pod-stuck-terminating"},
	}, {
		name:  "a day's grace under the default timeout",
		build: inPools(grace(86400)),
		want:  []wanted{warning("pod-slow-stop").saying("web")},
	}, {
		name: "a day's grace under a longer timeout", flags: []string{"--timeout=48h"},
		build: inPools(grace(86400)),
		never: []string{"pod-slow-stop"},
	}, {
		name:  "an unreachable target",
		build: unreachable("old-1"),
		want:  []wanted{warning("node-unreachable").naming("Node old-1")},
		stuck: onTerminating, evicts: 3, bounded: true,
	}, {
		name:  "an unreachable node elsewhere",
		build: unreachable("new-1"),
	}})
}

func TestDrainsThatFinishButTakeAServiceDown(t *testing.T) {
	three := []string{"old-1", "old-2", "new-1"}
	slowly := func(items ...any) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			onNodes(three, append(items, lab.Service("shop/web"))...)(c)
			c.ReadyAfter(5 * time.Second)
		}
	}
	outage := func(want bool) func(*testing.T, *lab.Cluster, lab.Drained) {
		return func(t *testing.T, _ *lab.Cluster, drained lab.Drained) {
			if got := drained.LeastReady["shop/web"] == 0; got != want {
				t.Errorf("outage is %t, want %t: %+v", got, want, drained)
			}
		}
	}
	runCases(t, []drainCase{{
		name: "no budget", nodes: bothOldNodes,
		build: slowly(shopWeb(bothOldNodes...)),
		want:  []wanted{warning("replicas-colocated").saying("web")},
		harm:  outage(true),
	}, {
		name: "a budget that selects nothing", nodes: bothOldNodes,
		build: slowly(shopWeb(bothOldNodes...), lab.PDB("shop/misspelt").For("wbe").MinAvailable("1")),
		want:  []wanted{warning("replicas-colocated").saying("web", "misspelt")},
		harm:  outage(true),
	}, {
		name: "one replica stays", nodes: bothOldNodes,
		build: slowly(shopWeb("old-1", "new-1")),
		never: []string{"replicas-colocated"},
		harm:  outage(false),
	}})
}
