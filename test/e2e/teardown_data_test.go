package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// staticDisk is a volume that was made by hand for a disk, with its claim.
func staticDisk(claim, volume, policy, driver, handle string) string {
	namespace, name, _ := strings.Cut(claim, "/")
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[3]s}, spec: {persistentVolumeReclaimPolicy: %[4]s,
  capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], claimRef: {namespace: %[1]s, name: %[2]s},
  csi: {driver: %[5]s, volumeHandle: %[6]s}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %[1]s, name: %[2]s},
  spec: {storageClassName: "", volumeName: %[3]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
		namespace, name, volume, policy, driver, handle)
}

func (r *releaseRig) wantClaims(want ...string) {
	r.t.Helper()
	var have []string
	for _, claim := range r.List("persistentvolumeclaims") {
		if claim.GetDeletionTimestamp() == nil {
			have = append(have, lab.Key(&claim))
		}
	}
	if !slices.Equal(have, want) {
		r.t.Errorf("want the claims %v, have %v", want, have)
	}
}

func (r *releaseRig) writeFile(content string) string {
	path := filepath.Join(r.t.TempDir(), "file")
	r.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// terraformPlan deletes resources of these types, and keeps the cluster prod unless it is among them.
func terraformPlan(server string, deleted ...string) string {
	attributes := map[string]string{
		"aws_eks_cluster":    fmt.Sprintf(`{"name": "prod", "endpoint": %q}`, server),
		"aws_eks_node_group": `{"cluster_name": "prod", "node_group_name": "old", "scaling_config": [{"desired_size": 1}]}`,
		"helm_release":       `{"name": "shop"}`,
	}
	var changes []string
	for _, kind := range []string{"aws_eks_cluster", "aws_eks_node_group", "helm_release"} {
		action, after := "no-op", attributes[kind]
		if slices.Contains(deleted, kind) {
			action, after = "delete", "null"
		}
		changes = append(changes, fmt.Sprintf(`{"address": "%[1]s.this", "mode": "managed", "type": %[1]q, "name": "this",
  "change": {"actions": [%q], "before": %s, "after": %s}}`, kind, action, attributes[kind], after))
	}
	return `{"format_version": "1.2", "planned_values": {}, "resource_changes": [` + strings.Join(changes, ",") + "]}"
}

func TestTeardownDeletesNothingUnlessTheClusterGoes(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t)
	r.Patch("nodes", "old-1", "{metadata: {labels: {eks.amazonaws.com/nodegroup: old}}}")
	r.Add(claimYAML("shop/data", "disk"))
	r.awaitLedger(1)
	r.Settle()
	teardown := strings.Replace(r.teardown, "--all-nodes", "--delete-volumes", 1)
	keepsCluster := " --terraform-plan=" + r.writeFile(terraformPlan(r.Config.Host, "aws_eks_node_group"))

	fixWantSaid(t, fixReadOnly(t, r.Cluster, 2, teardown+keepsCluster), "plan keeps the cluster")
	fixWantSaid(t, fixReadOnly(t, r.Cluster, 2, teardown+keepsCluster+" --whole-cluster"), "plan keeps the cluster")
	fixWantSaid(t, fixReadOnly(t, r.Cluster, 2, teardown+" --pool=old"), "nothing says that this one does")
	r.wantClaims("shop/data")

	destroys := " --terraform-plan=" + r.writeFile(terraformPlan(r.Config.Host, "aws_eks_node_group", "aws_eks_cluster"))
	fixRun(r.Cluster, teardown+destroys).Want(t, 0)
	r.wantClaims()
}

func TestTeardownSparesWhatAnySourceProtects(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t)
	const ebs = "ebs.csi.aws.com"
	r.Apply(staticDisk("shop/twin", "twin", "Delete", ebs, "vol-1"))
	r.Apply(staticDisk("file/original", "original", "Retain", ebs, "vol-1"))
	r.Apply(staticDisk("shop/single", "single", "Delete", ebs, "vol-2"))
	r.Add(claimYAML("file/data", "disk"), claimYAML("variable/data", "disk"), claimYAML("flag/data", "disk"))
	r.Until("the claims to be bound", func() bool {
		return strings.Count(fmt.Sprint(r.List("persistentvolumeclaims")), "phase:Bound") == 6
	})
	r.Settle()

	limited := r.teardown + " --delete-volumes --namespace=flag --config=" + r.writeFile("namespace: [shop]")
	fixWantSaid(t, fixReadOnly(t, r.Cluster, 2, limited), "--config limits this teardown to other namespaces than flag")
	line := r.teardown + " --delete-volumes -o=json --exclude-namespace=flag --config=" + r.writeFile("exclude-namespace: [file]")
	got := r.Command(strings.Fields(line)...).Env("DRAINGUARD_EXCLUDE_NAMESPACE=variable").Run().Want(t, 0)

	r.wantClaims("file/data", "file/original", "flag/data", "shop/twin", "variable/data")
	recipeSays(t, resultOfTeardown(t, got).why("PersistentVolumeClaim shop/twin"), "also that of volume original")
}

func TestTeardownDeletesOnlyTheVeryObjectsThatItListed(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, fixWithFences)
	r.Add(claimYAML("shop/data", "disk"), claimYAML("shop/scratch", "disk"))
	r.awaitLedger(2)
	r.Settle()
	rig := &drainRig{Cluster: r.Cluster, t: t, user: r.DrainguardIdentity()}
	// The run's first write comes after its consent.
	remake := sync.OnceValue(func() error {
		return r.Try(func(c *lab.Cluster) {
			c.Delete("persistentvolumeclaims", "shop/data")
			c.Until("the old claim to go", func() bool { return len(c.List("persistentvolumeclaims")) == 1 })
			c.Apply(staticDisk("shop/data", "precious", "Delete", "ebs.csi.aws.com", "vol-1"))
		})
	})
	rig.proxy().inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		if restoreIsWrite(q) {
			_ = remake()
		}
		server.ServeHTTP(w, q)
	})

	got := rig.launch(r.teardown + " --delete-volumes").Wait()

	r.Must(remake())
	r.wantClaims("shop/data")
	recipeSays(t, got.Want(t, 3).Stderr, "made or changed after the list was shown: PersistentVolumeClaim shop/data")
}

func TestTeardownOnAKSIsBlockedWhileARetainedDiskWouldBeLost(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.Add(lab.Node("old-1").Label("kubernetes.azure.com/cluster", "MC_prod"))
	const disk = "/subscriptions/0/resourceGroups/%s/providers/Microsoft.Compute/disks/a"
	c.Apply(staticDisk("db/inside", "inside", "Retain", "disk.csi.azure.com", fmt.Sprintf(disk, "mc_prod")))
	c.Apply(staticDisk("db/outside", "outside", "Retain", "disk.csi.azure.com", fmt.Sprintf(disk, "data")))

	const allow = "--allow=volume-released:db/inside"
	text := fixRun(c, teardownLab+"--all-nodes").Want(t, 1).Stdout
	got := resultOfTeardown(t, fixRun(c, teardownLab+"--all-nodes -o=json "+allow).Want(t, 0))

	recipeSays(t, strings.Join(strings.Split(text, "\n")[:15], "\n"), "The data of volume inside is lost", allow)
	recipeSays(t, got.why("PersistentVolumeClaim db/inside"), "is lost although its reclaim policy is Retain")
	recipeSays(t, got.why("PersistentVolumeClaim db/outside"), "can only be deleted in the cloud")
}

func TestTeardownLeavesTheMachinesOfAPoolThatStays(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, fixWithFences)
	r.Add(nodePoolYAML)
	ledger := r.awaitLedger(1)
	r.Settle()
	r.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: keep}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [karpenter.sh], apiVersions: [v1], operations: [DELETE], resources: [nodepools]}]},
  validations: [{expression: "request.userInfo.username != 'drainguard'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: keep},
  spec: {policyName: keep, validationActions: [Deny]}}`)
	probe := strings.Fields("delete nodepool spot --dry-run=server --as=drainguard --as-group=system:masters")
	r.Until("the policy", func() bool { return strings.Contains(r.Kubectl(probe...).Stderr, "keep") })
	mark := r.Mark()

	got := fixRun(r.Cluster, r.teardown+" --delete-node-claims --stall-timeout=1s").Want(t, 3)

	if deleted := fixWrites(r.Cluster, mark).To("nodeclaims"); len(deleted) > 0 || !slices.Equal(r.Ledger(), ledger) {
		t.Errorf("a machine was deleted: %v", deleted)
	}
	recipeSays(t, got.Stderr, "NodePool spot: its deletion is refused", "since NodePool spot would replace it")
}

func TestDrainThatFailsStillTellsOfTheDataThatItReleased(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	c.Apply(staticDisk("shop/data", "disk", "Delete", "ebs.csi.aws.com", "vol-1"))
	settledWith(shopWeb("old-1").Claim("data"), drainSlowPod("shop/slow", "old-1"))(c)
	c.Delete("persistentvolumeclaims", "shop/data")
	c.Quiet()

	got := fixRun(c, "drain old-1 --allow=volume-released --allow=workload-outage "+drainShortTimeout).Want(t, 3)

	recipeSays(t, got.Stdout, "Caveat: volume-released: PersistentVolume disk was released, and its data is deleted")
}

func TestEveryPrintedCommandHasTheRunsConnection(t *testing.T) {
	r := newDrainRig(t, inPools(shopWeb("old-1", "new-1"), lab.Deployment("shop/held", 1).On("old-1")))
	pod := r.PodOn("shop/held", "old-1")
	r.Patch("pods", lab.Key(pod), "{metadata: {finalizers: [example.com/hold]}}")
	t.Cleanup(func() { r.Patch("pods", lab.Key(pod), "{metadata: {finalizers: null}}") })
	r.OnCordon("old-1", func() {
		_ = r.Client.CoreV1().Pods("shop").Delete(r.Ctx, pod.Name, *metav1.NewDeleteOptions(0))
	})

	got := fixRun(r.Cluster, "drain old-1 --context=lab --as=someone --as-group=system:masters --stall-timeout=1s --timeout=60s").Want(t, 3)

	_, command, found := strings.Cut(got.Stderr, "kubectl patch pod")
	command, _, _ = strings.Cut(command, "\n")
	if !found {
		t.Fatalf("no command: %s", got)
	}
	recipeSays(t, command, "--context=lab", "--kubeconfig=", "--as=someone", "--as-group=system:masters")
}
