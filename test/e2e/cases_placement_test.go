package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/lab"
)

var (
	bothOldNodes = []string{"old-1", "old-2"}
	neverRefills = blocker("pdb-never-refills").naming(shopWebBudgetRef)
	// The cause of a budget that never refills may be reported as a blocker too.
	placementRules = []string{"replacement-unschedulable", "anti-affinity-unsatisfiable"}
)

// onNodes builds the items on nodes of these names, each in the pool that its name begins with.
func onNodes(names []string, items ...any) func(*lab.Cluster) {
	return func(c *lab.Cluster) {
		for _, name := range names {
			c.Add(lab.Node(name).Pool(name[:len("old")]))
		}
		settledWith(items...)(c)
	}
}

func TestReplacementsThatRepelEachOther(t *testing.T) {
	three := []string{"old-1", "old-2", "new-1"}
	four, five := append(slices.Clone(three), "new-2"), append(slices.Clone(three), "new-2", "new-3")
	one := shopWebBudget().MaxUnavailable("1")
	apart := shopWeb(three...).Apart(corev1.LabelHostname)
	spread := func() *lab.Workload { return shopWeb(slices.Repeat(three, 2)...).Spread(corev1.LabelHostname) }
	port := func(spec *corev1.PodSpec) {
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 8443}}
	}
	hostNetwork := func(spec *corev1.PodSpec) {
		spec.HostNetwork, spec.Containers[0].Ports = true, []corev1.ContainerPort{{ContainerPort: 8443}}
	}
	runCases(t, []drainCase{{
		name: "anti-affinity with two targets and no spare node", nodes: bothOldNodes,
		build: onNodes(three, apart, one),
		want:  []wanted{neverRefills, mention(placementRules...).saying("anti-affinity")}, may: placementRules,
		stuck: onBudget, evicts: 1,
	}, {
		name: "anti-affinity with two targets and one spare node", nodes: bothOldNodes,
		build: onNodes(four, apart, one),
		want:  []wanted{warning(placementRules...)},
		harm:  leavesPending(1),
	}, {
		name: "anti-affinity with two targets and two spare nodes", nodes: bothOldNodes,
		build: onNodes(five, apart, one),
		never: placementRules,
	}, {
		name:  "anti-affinity with one target",
		build: onNodes(three, apart, one),
		want:  []wanted{warning(placementRules...)},
		harm:  leavesPending(1),
	}, {
		name: "anti-affinity with a replica already Pending",
		build: func(c *lab.Cluster) {
			onNodes(three, apart, one)(c)
			c.Patch("deployments", "shop/web", "{spec: {replicas: 4}}")
			c.Until("a fourth pod", func() bool { return len(c.Pods("shop/web")) == 4 })
			c.Quiet()
		},
		want:  []wanted{blocker("pdb-unhealthy", "pdb-never-refills").naming(shopWebBudgetRef), mention(placementRules...)},
		may:   placementRules,
		stuck: onBudget,
	}, {
		name: "another workload's anti-affinity keeps it out",
		build: onNodes([]string{"old-1", "new-1"}, shopWeb("old-1", "old-1"), one,
			lab.Deployment("shop/loner", 1).On("new-1").Apart(corev1.LabelHostname).With(func(spec *corev1.PodSpec) {
				spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].
					LabelSelector.MatchLabels = map[string]string{"app": "web"}
			})),
		want: []wanted{neverRefills, mention(placementRules...).saying("anti-affinity")}, may: placementRules,
		stuck: onBudget, evicts: 1,
	}, {
		name:  "spread counts the cordoned node",
		build: onNodes(three, spread(), one),
		want:  []wanted{neverRefills, mention("replacement-unschedulable").saying("spread", "nodeTaintsPolicy")},
		stuck: onBudget, evicts: 1,
	}, {
		name: "spread that honours taints",
		build: onNodes(three, one, spread().With(func(spec *corev1.PodSpec) {
			spec.TopologySpreadConstraints[0].NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		})),
		never: placementRules,
	}, {
		name: "host port taken everywhere", nodes: bothOldNodes,
		build: onNodes(three, shopWeb(three...).With(port), one),
		want:  []wanted{neverRefills, mention("replacement-unschedulable").saying("8443")},
		stuck: onBudget, evicts: 1,
	}, {
		name: "container port on the host's network", nodes: bothOldNodes,
		build: onNodes(three, shopWeb(three...).With(hostNetwork), one),
		want:  []wanted{neverRefills, mention("replacement-unschedulable").saying("8443")},
		stuck: onBudget, evicts: 1,
	}, {
		name: "host port free on spare nodes", nodes: bothOldNodes,
		build: onNodes(five, shopWeb(three...).With(port), one),
		never: placementRules,
	}})
}

func TestReplacementsWithNowhereToGo(t *testing.T) {
	one := shopWebBudget().MaxUnavailable("1")
	pair := func() *lab.Workload { return shopWeb("old-1", "old-1") }
	beside := func(survivor *lab.NodeBuilder, items ...any) func(*lab.Cluster) {
		return settledWith(append([]any{lab.Node("old-1").Pool("old"), survivor.Pool("new"), one}, items...)...)
	}
	hangs := func(name string, build func(*lab.Cluster), reason string) drainCase {
		return drainCase{
			name: name, build: build, stuck: onBudget, evicts: 1,
			want: []wanted{neverRefills, mention("replacement-unschedulable").saying("new-1", reason)},
		}
	}
	initNeeds := func(cpu string, sidecar bool) *lab.Workload {
		return pair().Needs("cpu", "1").With(func(spec *corev1.PodSpec) {
			init := lab.Pod("shop/init").Needs("cpu", cpu).Object().(*corev1.Pod).Spec.Containers[0]
			init.Name = "init"
			init.ReadinessProbe = nil
			if sidecar {
				init.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
			spec.InitContainers = []corev1.Container{init}
		})
	}
	dns := []any{lab.Deployment("kube-system/coredns", 2).On(bothOldNodes...), lab.PDB("kube-system/coredns").MaxUnavailable("1")}
	addOns := func(survivors ...string) func(*lab.Cluster) {
		var items []any
		for _, name := range []string{"coredns", "konnectivity-agent", "metrics-server", "azure-policy"} {
			items = append(items, lab.Deployment("kube-system/"+name, 2).On(bothOldNodes...),
				lab.PDB("kube-system/"+name).MinAvailable("1").Label("addonmanager.kubernetes.io/mode", "Reconcile"))
		}
		return onNodes(append(survivors, bothOldNodes...), items...)
	}
	runCases(t, []drainCase{
		hangs("surviving pool is tainted", beside(lab.Node("new-1").Taint("dedicated", "gpu"), pair()), "dedicated"),
		{
			name:  "surviving pool's taint is tolerated",
			build: beside(lab.Node("new-1").Taint("dedicated", "gpu"), pair().Tolerate("dedicated")),
		},
		hangs("surviving pool is outside the selector", beside(lab.Node("new-1"), pair().OnlyOn(lab.PoolLabel, "old")), "selector"),
		hangs("surviving pool is short of CPU", beside(lab.Node("new-1").Has("cpu", "1999m"), pair().Needs("cpu", "2")), "cpu"),
		{
			name:  "surviving pool has just the CPU",
			build: beside(lab.Node("new-1").Has("cpu", "4"), pair().Needs("cpu", "2")),
			never: placementRules,
		},
		hangs("surviving pool is out of pod slots",
			beside(lab.Node("new-1").Has("pods", "1"), pair(), lab.Deployment("shop/cart", 1).On("new-1")), "pods"),
		hangs("a sidecar adds to the request", beside(lab.Node("new-1").Has("cpu", "1500m"), initNeeds("1", true)), "cpu"),
		{
			name:  "an init container does not add to it",
			build: beside(lab.Node("new-1").Has("cpu", "2"), initNeeds("1", false)),
			never: placementRules,
		},
		{
			name:  "a zero budget does not hide that nothing fits",
			build: inPools(pair().OnlyOn(lab.PoolLabel, "old"), shopWebBudget().MinAvailable("2")),
			want:  []wanted{blocker("pdb-zero-budget"), neverRefills.saying("selector")},
			stuck: onBudget,
		},
		{
			name: "the last nodes of the cluster", nodes: bothOldNodes,
			build: onNodes(bothOldNodes, dns...),
			want:  []wanted{blocker("pdb-never-refills").naming(budgetRef("kube-system/coredns"))}, may: placementRules,
			stuck: onBudget, evicts: 1,
		},
		{name: "one node survives", nodes: bothOldNodes, build: onNodes([]string{"old-1", "old-2", "new-1"}, dns...)},
		{
			name: "the provider's add-ons on the whole system pool", nodes: bothOldNodes,
			build: addOns(),
			want: []wanted{
				blocker("pdb-never-refills").naming(budgetRef("kube-system/coredns")).saying("add-on"),
				blocker("pdb-never-refills").naming(budgetRef("kube-system/azure-policy")),
			},
			may:   append([]string{"webhook-lockout"}, placementRules...),
			stuck: onBudget, evicts: 4,
		},
		{name: "the provider's add-ons with a node to go to", nodes: bothOldNodes, build: addOns("new-1")},
	})
}

func TestReplacementsTiedToVolumes(t *testing.T) {
	zonal := func(spareZone string) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			c.Add(
				lab.Node("old-1").Zone("zone-3"),
				lab.Node("new-1").Zone("zone-1"),
				lab.Node("new-2").Zone("zone-2"),
				lab.Node("new-3").Zone(spareZone),
			)
			c.AddVolume("shop/data-db-0", corev1.LabelTopologyZone, "zone-3")
			settledWith(lab.StatefulSet("shop/db", 1).Claim("data").On("old-1"))(c)
		}
	}
	local := func(node string) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			c.AddPools()
			c.AddVolume("shop/data-db-0", corev1.LabelHostname, node)
			settledWith(lab.StatefulSet("shop/db", 1).Claim("data"), shopWeb("old-1", "new-1"))(c)
		}
	}
	runCases(t, []drainCase{{
		// The disk outlives the node, so nothing is lost.
		name:  "zonal disk with the spare node in another zone",
		build: zonal("zone-1"),
		want:  []wanted{blocker("workload-outage").saying("data-db-0", "zone-3")},
		never: []string{"volume-stranded"},
		harm:  leavesPending(1),
	}, {
		name:  "zonal disk with the spare node in its zone",
		build: zonal("zone-3"),
		never: []string{"replacement-unschedulable", "volume-stranded"},
	}, {
		name:  "local volume on the target",
		build: local("old-1"),
		want:  []wanted{blocker("volume-stranded").saying("data-db-0"), blocker("workload-outage")}, may: placementRules,
		harm: leavesPending(1),
	}, {
		name:  "local volume elsewhere",
		build: local("new-1"),
		never: []string{"volume-stranded"},
	}})
}

func TestReplacementsThatAreNeverCreated(t *testing.T) {
	quota := func(pods int) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			inPools(shopWeb("old-1", "old-1", "new-1"), shopWebBudget().MaxUnavailable("1"))(c)
			c.Apply(fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: pod-cap, namespace: shop}, `+
				`spec: {hard: {pods: "%d"}}}`, pods))
			c.Until("the quota's status", func() bool {
				return len(c.Get("resourcequotas", "shop/pod-cap").Object["status"].(map[string]any)) == 2
			})
		}
	}
	// web-0 is unready and stays, and a budget of two leaves room for one eviction.
	ordinals := func(set *lab.Workload) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			inPools(set.On("new-1", "old-1", "old-1", "new-2"), shopWebBudget().MaxUnavailable("2"))(c)
			c.SetHealth(c.PodOn("shop/web", "new-1"), lab.NeverReady)
			c.Settle()
		}
	}
	runCases(t, []drainCase{{
		name:  "quota lowered below use",
		build: quota(2),
		want:  []wanted{neverRefills, mention("pdb-never-refills", "replacement-unschedulable").saying("pod-cap")},
		stuck: onBudget, evicts: 1,
	}, {
		name:  "quota exactly used",
		build: quota(3),
	}, {
		name:  "ordered StatefulSet behind an unready ordinal",
		build: ordinals(lab.StatefulSet("shop/web", 4)),
		want:  []wanted{blocker("pdb-never-refills", "pdb-unhealthy").naming(shopWebBudgetRef).saying("web-0")}, may: placementRules,
		stuck: onBudget, evicts: 1,
	}, {
		name:  "parallel StatefulSet beside an unready ordinal",
		build: ordinals(lab.StatefulSet("shop/web", 4).Parallel()),
	}, {
		name: "bare pods under a budget", flags: []string{"--force"},
		build: inPools(shopWebBudget().MinAvailable("1"),
			lab.Pod("shop/web-a").Label("app", "web").On("old-1"), lab.Pod("shop/web-b").Label("app", "web").On("old-1")),
		want:  []wanted{neverRefills},
		stuck: onBudget, evicts: 1,
	}})
}

func TestReplacementsThatPreempt(t *testing.T) {
	full := func(class string) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			c.Apply(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: important}, ` + class + `}`)
			settledWith(lab.Node("old-1").Has("cpu", "2"), lab.Node("new-1").Has("cpu", "2"),
				lab.Deployment("shop/batch", 1).Needs("cpu", "2").On("new-1"))(c)
			settledWith(shopWebBudget().MaxUnavailable("1"),
				shopWeb("old-1", "old-1").Needs("cpu", "1").With(func(spec *corev1.PodSpec) { spec.PriorityClassName = "important" }))(c)
		}
	}
	runCases(t, []drainCase{{
		name:  "higher priority makes room, at another's cost",
		build: full("value: 1000"),
		want:  []wanted{blocker("workload-outage").naming("Deployment shop/batch")},
		never: []string{"pdb-never-refills"},
		harm: func(t *testing.T, c *lab.Cluster, _ lab.Drained) {
			if web, batch := c.CountReady("shop/web"), c.CountReady("shop/batch"); web != 2 || batch != 0 {
				t.Errorf("web has %d Ready and batch %d, want 2 and 0", web, batch)
			}
		},
	}, {
		name:  "equal priority does not",
		build: full("value: 0"),
		want:  []wanted{neverRefills}, may: placementRules,
		stuck: onBudget, evicts: 1,
	}, {
		name:  "nor does a class that never preempts",
		build: full("value: 1000, preemptionPolicy: Never"),
		want:  []wanted{neverRefills}, may: placementRules,
		stuck: onBudget, evicts: 1,
	}})
}
