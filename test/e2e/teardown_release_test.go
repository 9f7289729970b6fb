package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/test/cloud"
	"github.com/drainguard/drainguard/test/lab"
)

const releaseAll = " --delete-load-balancers --delete-volumes --delete-node-claims"

func balancerYAML(key, annotations string) string {
	namespace, name, _ := strings.Cut(key, "/")
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s, annotations: {%s}}, "+
		"spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}}", namespace, name, annotations)
}

func claimYAML(key, class string) string {
	namespace, name, _ := strings.Cut(key, "/")
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s}, "+
		"spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}", namespace, name, class)
}

func ingressYAML(name, class string) string {
	return fmt.Sprintf("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {namespace: shop, name: %s}, "+
		"spec: {ingressClassName: %s, defaultBackend: {service: {name: web, port: {number: 80}}}}}", name, class)
}

const (
	gatewayYAML = "{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {namespace: shop, name: edge}, " +
		"spec: {gatewayClassName: alb}}"
	nodePoolYAML = "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: spot}, spec: {}}"
)

// releaseRig is a cluster whose cloud resources are in a ledger.
type releaseRig struct {
	*lab.Cluster
	*cloud.Controllers
	t *testing.T
	// teardown is the command line up to the release flags.
	teardown string
}

func newReleaseRig(t *testing.T, options ...lab.Option) *releaseRig {
	r := &releaseRig{Cluster: lab.New(t, options...), t: t}
	r.Add(lab.Node("old-1").Pool("old"))
	r.Controllers = cloud.StartControllers(r.Cluster, "old-1")
	r.teardown = "teardown --all-nodes --cluster-uid=" + string(r.Get("namespaces", "kube-system").GetUID()) + restoreQuickly
	return r
}

func (r *releaseRig) awaitLedger(count int) []string {
	r.t.Helper()
	r.Until("the cloud to have it all", func() bool { return len(r.Ledger()) == count })
	return r.Ledger()
}

// fill gives it one of everything, under a GitOps tool that makes it all again.
func (r *releaseRig) fill() (ledger []string) {
	cloud.GitOps(r.Cluster, balancerYAML("shop/web", ""), ingressYAML("public", "alb"), ingressYAML("proxied", "nginx"), gatewayYAML,
		claimYAML("db/archive", "retained"), claimYAML("shop/idle", "disk"), nodePoolYAML)
	r.Add(lab.StatefulSet("db/postgres", 1).Claim("data").On("old-1"), lab.PDB("db/postgres").MinAvailable("1"))
	ledger = r.awaitLedger(7)
	r.Until("Karpenter's node", func() bool { return len(r.List("nodes")) == 2 })
	r.Add(lab.Service("shop/internal"),
		lab.Deployment("db/backup", 1).Claim("archive").On("old-1"),
		lab.Deployment("shop/web", 2).On("spot-1", "spot-1"), lab.PDB("shop/web").MaxUnavailable("0"),
		lab.Deployment("shop/trainer", 1).Annotate("karpenter.sh/do-not-disrupt", "true").On("spot-1"))
	r.Settle()
	return ledger
}

type teardownResult struct {
	Deleted    []lab.Object
	Kept       []struct{ Name, Reason string }
	LeftBehind []struct {
		Object lab.Object
		Why    string
	}
}

func (r *releaseRig) run(flags string, code int) teardownResult {
	r.t.Helper()
	return resultOfTeardown(r.t, fixRun(r.Cluster, r.teardown+flags+" -o=json").Want(r.t, code))
}

func resultOfTeardown(t *testing.T, got lab.Result) teardownResult {
	t.Helper()
	got.Report(t)
	var report struct{ Result teardownResult }
	if err := json.Unmarshal([]byte(got.Stdout), &report); err != nil {
		t.Fatal(err)
	}
	return report.Result
}

func (got teardownResult) left() (names []string) {
	for _, item := range got.LeftBehind {
		names = append(names, item.Object.String())
	}
	slices.Sort(names)
	return names
}

func (got teardownResult) why(object string) (reasons string) {
	for _, item := range got.LeftBehind {
		if item.Object.String() == object {
			reasons += item.Why + "\n"
		}
	}
	return reasons
}

func (r *releaseRig) wantLedger(got teardownResult, want ...string) {
	r.t.Helper()
	if !slices.Equal(r.Ledger(), want) || !slices.Equal(got.left(), want) {
		r.t.Errorf("want %v left; the cloud has %v, and the report says %+v", want, r.Ledger(), got.LeftBehind)
	}
}

func TestSmokeTeardownReleasesAllButRetainedDisks(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, fixWithFences)
	r.fill()
	mark := r.Mark()
	got := r.run(releaseAll, 0)
	r.wantLedger(got, "PersistentVolumeClaim db/archive")
	if len(got.Kept) > 0 || len(r.PodsOn("old-1")) > 0 || len(r.List("persistentvolumes")) != 1 || len(r.List("ingresses")) != 1 {
		t.Errorf("a controller that is no longer needed was kept, or the wrong objects went: %+v", got)
	}
	cordoned := false
	for _, write := range r.Audit(mark).By(lab.DrainguardUser).Writes() {
		cordoned = cordoned || write.Resource == "nodes"
		releases := slices.Contains([]string{"services", "persistentvolumeclaims", "persistentvolumes", "nodeclaims"}, write.Resource)
		if releases && (cordoned || write.Verb != "delete" || write.Resource == "persistentvolumes") {
			t.Errorf("a release after the cordon, or other than by deleting: %+v", write)
		}
	}

	r.Add(lab.Service("shop/plain"))
	fixRun(r.Cluster, "restore --all"+restoreQuickly).Want(t, 0)
	r.Until("GitOps to get through again", func() bool { return slices.Contains(r.Ledger(), "Service shop/web") })
	if fences := r.List("validatingadmissionpolicies"); len(fences) > 0 {
		t.Errorf("restore left %s", fences[0].GetName())
	}
}

func TestTeardownWithoutTheFlagsListsTheLedger(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t)
	ledger := r.fill()
	config := filepath.Join(t.TempDir(), "config.yaml")
	r.Must(os.WriteFile(config, []byte("delete-volumes: true\n"), 0o600))

	mark := r.Mark()
	uid, _, _ := strings.Cut(strings.TrimPrefix(r.teardown, "teardown --all-nodes "), " ")
	for line, says := range map[string]string{
		"teardown old-1 --yes --delete-load-balancers " + uid:                "only 1 of 2 nodes",
		"teardown --all-nodes --delete-load-balancers " + uid:                "needs consent",
		"teardown --all-nodes --yes --context=lab --delete-volumes":          "need --cluster-uid",
		"teardown --all-nodes --yes --context=lab --delete-node-claims":      "need --cluster-uid",
		"teardown --all-nodes --yes --config=" + config + " " + uid:          "cannot come from a file",
		"drain --all-nodes --yes --delete-load-balancers --context=lab":      "does not take",
		"teardown --all-nodes --yes --delete-volumes --cluster-uid=mistaken": "another cluster",
	} {
		recipeSays(t, fixRun(r.Cluster, line).Want(t, 2).Stderr, says)
	}
	recipeSays(t, fixRun(r.Cluster, r.teardown+releaseAll+" --dry-run=server").Want(t, 0).Stdout, "Deleted first, with no undo",
		"Service shop/web,", "Ingress shop/public,", "Gateway shop/edge,", "PersistentVolumeClaim db/data-postgres-0, with all the data",
		"pod db/postgres-0", "NodePool spot", "NodeClaim spot-1, with node spot-1")
	if writes := r.Audit(mark).By(lab.DrainguardUser).Writes(); len(writes) > 0 {
		t.Errorf("want no writes, got %v", writes)
	}

	got := r.run("", 0)
	r.wantLedger(got, ledger...)
	if len(got.Deleted) > 0 || len(got.Kept) != 3 {
		t.Errorf("want nothing deleted and the three controllers kept, got %+v", got)
	}
	recipeSays(t, fixRun(r.Cluster, r.teardown).Want(t, 0).Stdout,
		"3 load balancers: Service shop/web, Ingress shop/public, Gateway shop/edge.",
		"1 Karpenter machine: spot-1", "2 disks:", "db/data", "shop/idle", "1 retained disk: db/archive")

	// The controllers still run, so it is not too late.
	r.wantLedger(r.run(releaseAll, 0), "PersistentVolumeClaim db/archive")
}

func TestTeardownReleasesInAClusterWithNoNodeLeft(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.Add(balancerYAML("shop/web", ""))
	got := resultOfTeardown(t, fixRun(c, teardownLab+"--all-nodes --missing-ok --delete-load-balancers -o=json").Want(t, 0))
	if len(got.Deleted) != 1 || strings.Contains(fmt.Sprint(c.List("services")), "LoadBalancer") {
		t.Errorf("got %+v", got)
	}
}

func TestTeardownReleasesOnlyInItsNamespaces(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"--namespace=shop", "--exclude-namespace=db"} {
		t.Run(scope, func(t *testing.T) {
			t.Parallel()
			r := newReleaseRig(t, fixWithFences)
			cloud.GitOps(r.Cluster, balancerYAML("shop/web", ""), balancerYAML("db/sql", ""), claimYAML("shop/a", "disk"),
				claimYAML("db/a", "disk"))
			r.awaitLedger(4)
			r.Settle()
			r.wantLedger(r.run(releaseAll+" --skip-drain "+scope, 0), "PersistentVolumeClaim db/a", "Service db/sql")
			r.Add(claimYAML("db/b", "disk"))
		})
	}
}

func TestTeardownNamesWhoHoldsWhatDoesNotGo(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t)
	const protection = "service.beta.kubernetes.io/aws-load-balancer-attributes: deletion_protection.enabled=true"
	r.Add(balancerYAML("shop/web", protection), claimYAML("db/data", "disk"))
	ledger := r.awaitLedger(2)
	r.Patch("deployments", cloud.DiskController, "{spec: {replicas: 0}}")
	r.Settle()
	before := foundingState(r.Cluster)

	got := fixRun(r.Cluster, r.teardown+releaseAll+" --stall-timeout=2s").Want(t, 3)
	recipeSays(t, got.Stderr, "Service shop/web: it has deletion protection",
		"has yet to be deleted; its controller, Deployment "+cloud.DiskController+", has no Ready pod")
	recipeSays(t, got.Stdout, "Deleted, with no undo: PersistentVolumeClaim db/data, Service shop/web", "Do not destroy")
	if !slices.Equal(r.Ledger(), ledger) || len(r.Get("services", "shop/web").GetFinalizers()) == 0 {
		t.Errorf("a finalizer was stripped: the cloud has %v", r.Ledger())
	}
	if after := foundingState(r.Cluster); !maps.Equal(before, after) {
		t.Errorf("a fence or a record is left: %v", after)
	}
}

func TestTeardownFailsOnWhatComesBackWhereThereCanBeNoFence(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, fixWithoutFences)
	stop := cloud.GitOps(r.Cluster, balancerYAML("shop/web", ""))
	r.awaitLedger(1)
	r.Settle()
	got := fixRun(r.Cluster, r.teardown+" --delete-load-balancers").Want(t, 3)
	recipeSays(t, got.Stdout, "There can be no fence against new balancers")
	recipeSays(t, got.Stderr, "makes Service shop/web again")
	stop()
	r.wantLedger(r.run(" --delete-load-balancers", 0))
}

func TestTeardownReleaseSurvivesAKillAfterEveryWrite(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, fixWithFences)
	r.Add(lab.Deployment("db/postgres", 1).Claim("data"))
	cloud.GitOps(r.Cluster, balancerYAML("shop/web", ""), claimYAML("db/data", "disk"), nodePoolYAML)
	line := r.teardown + releaseAll + " --skip-drain"
	for n := 1; ; n++ {
		r.awaitLedger(3)
		r.Settle()
		got, writes := restoreKill(t, r.Cluster, n, line)
		finished := len(writes) < n
		if finished {
			got.Want(t, 0)
			recipeSays(t, strings.Join(writes, "\n"), fixFences, "/services/web", "/persistentvolumeclaims/data", "/pods/", "/nodeclaims/")
			t.Logf("killed at %d points", n-1)
		}
		// Odd kills are followed by a rerun, and even ones by the restore alone, unless LAB_SCALE asks for both.
		if n%2 == 1 || finished || os.Getenv("LAB_SCALE") != "" {
			r.wantLedger(r.run(releaseAll+" --skip-drain", 0))
		}
		fixRun(r.Cluster, "restore --all"+restoreQuickly).Want(t, 0)
		if left := slices.Concat(r.List("validatingadmissionpolicies"), r.List("validatingadmissionpolicybindings")); len(left) > 0 {
			t.Fatalf("after write %d, restore left %s", n, left[0].GetName())
		}
		if finished {
			return
		}
	}
}

func TestTeardownKeepsWhatDeletingANamespaceNeeds(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Dedicated())
	const api, operator = "kube-system/metrics-server", "ops/widget-operator"
	c.Add(lab.Node("old-1"), lab.Deployment(api, 1), lab.Deployment(operator, 1), lab.Deployment("shop/web", 1), lab.Service("empty/a"),
		"{apiVersion: lab.example.com/v1, kind: Widget, metadata: {namespace: shop, name: w, finalizers: [example.com/cleanup]}}",
		"{apiVersion: lab.example.com/v1, kind: Gadget, metadata: {namespace: old, name: g, finalizers: [acme.io/gone]}}")
	c.Settle()
	c.AddAggregatedAPI("metrics.example.com", api)
	c.Delete("namespaces", "old")
	terminatesFor := func(namespace string, cause corev1.NamespaceConditionType) func() bool {
		return func() bool {
			return strings.Contains(fmt.Sprint(c.Get("namespaces", namespace).Object["status"]), "status:True type:"+string(cause))
		}
	}
	c.Until("the namespace to be stuck", terminatesFor("old", corev1.NamespaceFinalizersRemaining))
	warning("deletion-stuck").naming("Namespace old").check(t, fixRun(c, "audit -o=json").Report(t))

	got := resultOfTeardown(t, fixRun(c, teardownLab+"--all-nodes -o=json").Want(t, 0))
	if c.CountReady(api) != 1 || c.CountReady(operator) != 1 || c.CountReady("shop/web") != 0 ||
		!slices.Equal(got.left(), []string{"Gadget old/g", "Namespace old"}) {
		t.Errorf("want the API and the operator kept, and only namespace old stuck; got %+v", got)
	}
	recipeSays(t, got.why("Namespace old"), "finalizer acme.io/gone holds it", "no controller")
	c.Delete("namespaces", "empty")
	c.Until("the namespace to go", func() bool { return !strings.Contains(fmt.Sprint(c.List("namespaces")), "name:empty") })

	got = resultOfTeardown(t, fixRun(c, teardownLab+"--all-nodes --evict-webhooks -o=json").Want(t, 0))
	recipeSays(t, got.why("APIService v1.metrics.example.com"), "no namespace can finish deleting")
	recipeSays(t, got.why("Widget shop/w"), "Deployment "+operator)
	c.Delete("namespaces", "ops")
	c.Until("the loss of the API to stop a deletion", terminatesFor("ops", corev1.NamespaceDeletionDiscoveryFailure))
}
