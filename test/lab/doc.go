// Package lab runs real Kubernetes control planes on loopback, for tests.
//
// Each has an embedded etcd and the released kube-apiserver,
// kube-controller-manager and kube-scheduler, so budgets, evictions, admission
// and placement are the real thing. Kubelets, machines, Kyverno, Karpenter, Argo CD, Flux, and the
// backends of webhooks and aggregated APIs are stand-ins.
//
//	func TestMain(m *testing.M) { lab.Main(m) }
//
//	func TestLoneReplicaBlocks(t *testing.T) {
//		t.Parallel()
//		c := lab.New(t)
//		c.Add(
//			lab.Node("old-1").Pool("old"),
//			lab.Node("new-1").Pool("new"),
//			lab.Deployment("shop/web", 1).On("old-1"),
//			lab.PDB("shop/web").MinAvailable("1"),
//		)
//		c.Settle()
//		mark := c.Mark()
//		got := c.Drainguard("plan", "old-1", "-o", "json")
//		// Judge got.Code, got.Report(t) and c.Audit(mark).By(lab.DrainguardUser).Writes(),
//		// and compare them with c.RealDrain([]string{"old-1"}).
//	}
//
// Namespaced objects are named "namespace/name", and namespaces are made as
// needed. Helpers fail the test instead of returning errors, so call them from
// the test's goroutine; elsewhere use [Cluster.Client].
//
// [New] borrows a control plane from a pool and wipes it when the test ends.
// Every plane serves two custom kinds in lab.example.com/v1 for use as owners:
// Widget, with a scale subresource, and Gadget, without.
//
// # Environment
//
//	LAB_KUBERNETES  1.34 (default) or 1.29
//	LAB_BIN         a folder with that version's three servers and kubectl;
//	                without it they are installed in the user's cache, from
//	                conda-forge or else from the official release
//	LAB_PARALLEL    control planes in the pool (default 3)
//	LAB_DRAINGUARD  the binary to test; by default it is built from this checkout
//	LAB_RACE        1 builds it with the race detector
package lab
