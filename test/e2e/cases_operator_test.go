package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/test/lab"
)

func nodeIsCordoned(ctx context.Context, c *lab.Cluster, name string) bool {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	return err == nil && node.Spec.Unschedulable
}

const postgresRole = "cnpg.io/instanceRole"

// cloudNativePG is a database with an instance on each node, the first being the primary.
func cloudNativePG(nodes ...string) func(*lab.Cluster) {
	return func(c *lab.Cluster) {
		c.AddPools()
		c.Apply(lab.CRD("postgresql.cnpg.io", "Cluster", "clusters", "Namespaced"))
		c.Apply(fmt.Sprintf(`{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: orders, namespace: db},
  spec: {instances: %d}}`, len(nodes)))
		owner, role := c.Get("clusters.postgresql.cnpg.io", "db/orders"), "primary"
		for i, node := range nodes {
			c.Add(lab.Pod(fmt.Sprintf("db/orders-%d", i+1)).Label("app", "orders").Label("cnpg.io/cluster", "orders").
				Label("cnpg.io/podRole", "instance").Label(postgresRole, role).OwnedBy(owner).On(node))
			role = "replica"
		}
		budget := func(name, role string, least int) *lab.Budget {
			return lab.PDB(name).Matching(map[string]string{"cnpg.io/cluster": "orders", postgresRole: role}).
				MinAvailable(fmt.Sprint(least)).Label("cnpg.io/cluster", "orders").OwnedBy(owner)
		}
		c.Add(budget("db/orders-primary", "primary", 1))
		if len(nodes) > 2 {
			c.Add(budget("db/orders", "replica", len(nodes)-2))
		}
		c.Settle()
		c.Background(100*time.Millisecond, func(ctx context.Context) { switchOverPostgres(ctx, c) })
	}
}

// switchOverPostgres moves the primary off a cordoned node, if a standby is Ready on an open one.
func switchOverPostgres(ctx context.Context, c *lab.Cluster) {
	pods := c.Client.CoreV1().Pods("db")
	list, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	find := func(role string, cordoned bool) int {
		return slices.IndexFunc(list.Items, func(pod corev1.Pod) bool {
			return pod.Labels[postgresRole] == role && lab.IsReady(&pod) && nodeIsCordoned(ctx, c, pod.Spec.NodeName) == cordoned
		})
	}
	primary, standby := find("primary", true), find("replica", false)
	if primary < 0 || standby < 0 {
		return
	}
	setRole := func(i int, role string) {
		patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, postgresRole, role)
		_, _ = pods.Patch(ctx, list.Items[i].Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	// With two primaries, the PDB would let one go.
	setRole(primary, "replica")
	setRole(standby, "primary")
}

// replaceStandby makes the second instance again once it has gone, under a new name.
func replaceStandby(c *lab.Cluster) {
	pods := c.Client.CoreV1().Pods("db")
	standby, err := pods.Get(c.Ctx, "orders-2", metav1.GetOptions{})
	c.Must(err)
	next := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.com/orders:1"}}}}
	next.Name, next.Labels, next.OwnerReferences = "orders-3", standby.Labels, standby.OwnerReferences
	c.Background(100*time.Millisecond, func(ctx context.Context) {
		if _, err := pods.Get(ctx, standby.Name, metav1.GetOptions{}); err != nil {
			_, _ = pods.Create(ctx, next, metav1.CreateOptions{})
		}
	})
}

func TestDatabaseOperatorBudgets(t *testing.T) {
	primary := budgetRef("db/orders-primary")
	runCases(t, []drainCase{{
		name:  "single instance",
		build: cloudNativePG("old-1"),
		want:  []wanted{blocker("pdb-operator-managed").naming(primary).saying("instance", "enablePDB")},
		stuck: onBudget,
	}, {
		name:  "primary with standbys elsewhere",
		build: cloudNativePG("old-1", "new-1", "new-2"),
		want:  []wanted{mention("pdb-operator-managed").naming(primary).saying("CloudNativePG")}, waits: true,
	}, {
		name: "primary with its standby on a target too", nodes: []string{"old-1", "new-1"},
		build: cloudNativePG("old-1", "new-1"), others: replaceStandby,
		want: []wanted{mention("pdb-operator-managed").naming(primary)}, waits: true,
	}, {
		name: "primary with a standby that has nowhere to go", nodes: []string{"old-1", "new-1", "new-2"},
		build: cloudNativePG("old-1", "new-1"), others: replaceStandby,
		want:  []wanted{blocker("pdb-operator-managed").naming(primary)},
		stuck: onBudget, evicts: 1,
	}, {
		name: "primary with an unready standby",
		build: func(c *lab.Cluster) {
			cloudNativePG("old-1", "new-1")(c)
			c.SetHealth(c.PodOn("db/orders", "new-1"), lab.NeverReady)
			c.Settle()
		},
		want:  []wanted{blocker("pdb-operator-managed").naming(primary)},
		stuck: onBudget,
	}, {
		name: "the operator is down",
		build: func(c *lab.Cluster) {
			inPools(
				lab.Deployment("cnpg-system/cnpg-controller-manager", 0),
				lab.StatefulSet("db/orders", 2).Label("cnpg.io/cluster", "orders").On("old-1", "new-1"),
			)(c)
			c.Patch("pods", "db/orders-0", "{metadata: {labels: {"+postgresRole+": primary}}}")
			settledWith(lab.PDB("db/orders-primary").Matching(map[string]string{postgresRole: "primary"}).MinAvailable("1"))(c)
		},
		want:  []wanted{blocker("pdb-operator-managed").saying("cnpg-controller-manager has no Ready pod")},
		stuck: onBudget,
	}, {
		name: "a standby's PDB was left behind",
		build: func(c *lab.Cluster) {
			cloudNativePG("new-1", "old-1")(c)
			standbys := map[string]string{"cnpg.io/cluster": "orders", postgresRole: "replica"}
			settledWith(lab.PDB("db/orders").Matching(standbys).MinAvailable("1"))(c)
		},
		want:  []wanted{blocker("pdb-operator-managed").saying("left it behind", "--fix-pdb=db/orders")},
		stuck: onBudget,
	}, {
		name:  "only a standby on the target",
		build: cloudNativePG("new-1", "old-1", "new-2"),
	}, {
		name: "a look-alike with no operator behind it",
		build: inPools(
			shopWeb("new-1"),
			lab.StatefulSet("shop/db", 1).Label("role", "primary").On("old-1"),
			lab.PDB("shop/db-primary").Matching(map[string]string{"role": "primary"}).MinAvailable("1"),
		),
		want:  []wanted{blocker("pdb-zero-budget").naming(budgetRef("shop/db-primary"))},
		never: []string{"pdb-operator-managed"},
		stuck: onBudget,
	}})
}

func longhornManager(node string) string { return "longhorn-system/instance-manager-" + node }

// longhornBudget has no labels and no owner, like the real ones.
func longhornBudget(namedFor, selecting string) *lab.Budget {
	return lab.PDB(longhornManager(namedFor)).MinAvailable("1").
		Matching(map[string]string{"longhorn.io/component": "instance-manager", "longhorn.io/node": selecting})
}

// longhorn is an instance manager on each node, and one volume with a replica on each node named.
func longhorn(c *lab.Cluster, replicas ...string) {
	c.AddPools()
	for kind, plural := range map[string]string{"InstanceManager": "instancemanagers", "Replica": "replicas"} {
		c.Apply(lab.CRDAt("longhorn.io", "v1beta2", kind, plural, "Namespaced"))
	}
	for _, node := range []string{"old-1", "new-1"} {
		c.Apply(fmt.Sprintf(`{apiVersion: longhorn.io/v1beta2, kind: InstanceManager,
  metadata: {name: instance-manager-%[1]s, namespace: longhorn-system}, spec: {nodeID: %[1]s}}`, node))
		c.Add(lab.Pod(longhornManager(node)).Label("longhorn.io/component", "instance-manager").Label("longhorn.io/node", node).
			OwnedBy(c.Get("instancemanagers.longhorn.io", longhornManager(node))).On(node))
	}
	for _, node := range replicas {
		c.Apply(fmt.Sprintf(`{apiVersion: longhorn.io/v1beta2, kind: Replica,
  metadata: {name: ledger-r-%[1]s, namespace: longhorn-system, labels: {longhornvolume: ledger, longhornnode: %[1]s}},
  spec: {volumeName: ledger, nodeID: %[1]s, active: true, healthyAt: "2025-01-01T00:00:00Z", failedAt: ""},
  status: {currentState: running}}`, node))
	}
}

func TestStorageOperatorBudgets(t *testing.T) {
	operated := func(replicas ...string) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			longhorn(c, replicas...)
			settledWith(longhornBudget("old-1", "old-1"), longhornBudget("new-1", "new-1"))(c)
			// The default drain policy lets a cordoned node go unless it has a last replica.
			c.Background(100*time.Millisecond, func(ctx context.Context) {
				if nodeIsCordoned(ctx, c, "old-1") && !slices.Equal(replicas, []string{"old-1"}) {
					_ = c.Client.PolicyV1().PodDisruptionBudgets("longhorn-system").
						Delete(ctx, "instance-manager-old-1", metav1.DeleteOptions{})
				}
			})
		}
	}
	own, neighbours := budgetRef(longhornManager("old-1")), budgetRef(longhornManager("new-1"))
	runCases(t, []drainCase{{
		name:  "the last replica is on the target",
		build: operated("old-1"),
		want:  []wanted{blocker("pdb-operator-managed").saying("Longhorn"), blocker("volume-stranded").saying("ledger")},
		stuck: onBudget,
	}, {
		name: "the other replica has never been healthy, and no budget guards the last",
		build: func(c *lab.Cluster) {
			longhorn(c, "old-1", "new-1")
			c.Patch("replicas.longhorn.io", "longhorn-system/ledger-r-new-1", `{spec: {healthyAt: ""}}`)
			c.Settle()
		},
		want: []wanted{blocker("volume-stranded").saying("ledger")},
		harm: func(t *testing.T, _ *lab.Cluster, drained lab.Drained) {
			if !slices.Contains(drained.Evicted, longhornManager("old-1")) {
				t.Errorf("want the last replica's manager evicted: %+v", drained)
			}
		},
	}, {
		name:  "another replica is elsewhere",
		build: operated("old-1", "new-1"),
		want:  []wanted{mention("pdb-operator-managed").naming(own).saying("Longhorn")}, waits: true,
	}, {
		name: "a neighbour's budget was rebuilt with the target's selector",
		build: func(c *lab.Cluster) {
			longhorn(c, "old-1", "new-1")
			settledWith(longhornBudget("old-1", "old-1"), longhornBudget("new-1", "old-1"))(c)
		},
		want: []wanted{blocker("pdb-overlap").naming(own, neighbours)}, may: []string{"pdb-operator-managed", "pdb-zero-budget"},
		stuck: onOverlap,
	}})
}

func TestCephOSDsThatAreTiedToTheirNodes(t *testing.T) {
	rook := func(c *lab.Cluster) {
		c.AddPools()
		for i, node := range []string{"old-1", "old-1", "new-1", "new-1", "new-2"} {
			c.Add(lab.Deployment(fmt.Sprint("rook-ceph/osd-", i), 1).
				Label("osd", fmt.Sprint(i)).Label("app", "rook-ceph-osd").OnlyOn(corev1.LabelHostname, node))
		}
		settledWith(lab.PDB("rook-ceph/rook-ceph-osd").MaxUnavailable("1"))(c)
	}
	// Once an OSD is down, Rook guards every other failure domain instead.
	swap := func(c *lab.Cluster) {
		c.Background(100*time.Millisecond, func(ctx context.Context) {
			down, err := c.Client.CoreV1().Pods("rook-ceph").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
			if err == nil && len(down.Items) > 0 {
				_ = c.Client.PolicyV1().PodDisruptionBudgets("rook-ceph").Delete(ctx, "rook-ceph-osd", metav1.DeleteOptions{})
			}
		})
	}
	runCases(t, []drainCase{{
		name:  "one failure domain",
		build: rook, others: swap,
		want: []wanted{mention("pdb-operator-managed").saying("Rook")}, waits: true,
		harm: leavesPending(2),
	}, {
		name: "two failure domains", nodes: []string{"old-1", "new-1"},
		build: rook,
		want:  []wanted{blocker("pdb-never-refills")},
		stuck: onBudget, evicts: 1,
	}})
}

func TestOperatorsThatActOnAnEviction(t *testing.T) {
	kafka := func(budget *lab.Budget, then func(*lab.Cluster)) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			inPools(lab.StatefulSet("kafka/broker", 3).On("old-1", "new-1", "new-2"), budget.Label("strimzi.io/kind", "Kafka"))(c)
			then(c)
			c.Settle()
		}
	}
	runCases(t, []drainCase{{
		name: "Drain Cleaner is registered and has no pod",
		build: kafka(lab.PDB("kafka/broker").MaxUnavailable("0"), func(c *lab.Cluster) {
			c.AddWebhook(lab.WebhookSpec{Name: "strimzi-drain-cleaner", Backend: "strimzi/cleaner", FailOpen: true})
		}),
		want:  []wanted{blocker("pdb-operator-managed").saying("Drain Cleaner has no Ready pod")},
		stuck: onBudget,
	}, {
		name: "an ordinary Kafka budget is spent on a crashing broker",
		build: kafka(lab.PDB("kafka/broker").MinAvailable("2"), func(c *lab.Cluster) {
			c.SetHealth(c.PodOn("kafka/broker", "new-2"), lab.OOMKilled)
		}),
		want:  []wanted{blocker("pdb-unhealthy").saying("OOMKilled")},
		stuck: onBudget,
	}, {
		name: "a virtual machine has no node to migrate to",
		build: func(c *lab.Cluster) {
			c.Add(
				lab.Node("old-1"),
				lab.Node("new-1").Has("cpu", "2"),
				lab.CRD("kubevirt.io", "VirtualMachineInstance", "virtualmachineinstances", "Namespaced"),
			)
			c.Apply(`{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: erp, namespace: vms}, ` +
				`spec: {evictionStrategy: LiveMigrate}}`)
			machine := map[string]string{"kubevirt.io/created-by": "1"}
			settledWith(lab.PDB("vms/erp").Matching(machine).MinAvailable("1"),
				lab.Pod("vms/virt-launcher-erp").Label("kubevirt.io", "virt-launcher").
					Label("kubevirt.io/created-by", "1").Needs("cpu", "6").
					OwnedBy(c.Get("virtualmachineinstances.kubevirt.io", "vms/erp")).On("old-1"))(c)
		},
		want:  []wanted{blocker("pdb-operator-managed").saying("no node has room")},
		stuck: onBudget,
	}})
}

func TestFixLeavesBudgetsThatGuardDataAlone(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	longhorn(c, "old-1")
	settledWith(longhornBudget("old-1", "old-1"), longhornBudget("new-1", "old-1"))(c)

	got := c.Drainguard("plan", "old-1", "--fix", "-o", "json").Want(t, 1)

	if changes := got.Report(t).Changes; len(changes) > 0 {
		t.Errorf("budgets with no labels were taken for generated ones: %+v", changes)
	}
}
