package engine_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
	"github.com/drainguard/drainguard/internal/terraform"
)

func retainedDiskIn(resourceGroup string) *corev1.PersistentVolume {
	disk := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
	disk.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	disk.Spec.CSI = &corev1.CSIPersistentVolumeSource{
		Driver:       "disk.csi.azure.com",
		VolumeHandle: "/subscriptions/s/resourceGroups/" + resourceGroup + "/providers/Microsoft.Compute/disks/data",
	}
	return disk
}

// putOnAKS makes the cluster one whose node resource group is "nodes".
func (r *rig) putOnAKS() {
	onAKS := newNode.DeepCopy()
	onAKS.Labels[snapshot.AzureNodeResourceGroup] = "nodes"
	r.Put(onAKS)
}

func (r *rig) tearDownAKS() engine.Result {
	r.putOnAKS()
	return r.engine().Teardown(r.t.Context(), engine.TeardownOptions{DrainOptions: r.options, WholeCluster: true})
}

func TestARetainedDiskThatWouldGoWithTheClusterBlocksATeardown(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		r.Put(retainedDiskIn("nodes"))
		// This names a namespace, and not the volume.
		r.options.Rules.Allow = finding.Exceptions{finding.ParseException("volume-released:data")}

		r.want(r.tearDownAKS(), engine.Blocked, "")

		r.wantNoWrites()
	})
}

func TestSuchADiskIsLostByTheChangeThatDestroysTheCluster(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.putOnAKS()
		r.Put(retainedDiskIn("nodes"))
		r.options.Fixes.MaxSurge = nil
		r.targetPlan(`{"address": "azurerm_kubernetes_cluster.this", "type": "azurerm_kubernetes_cluster",
			"change": {"actions": ["delete"], "before": {"name": "a", "node_resource_group": "nodes"}}}`)

		result := r.want(r.engine().Plan(t.Context(), r.options.PlanOptions), engine.Blocked, "")

		if len(result.Terraform) != 1 || result.Terraform[0].Outcome != terraform.LosesData {
			t.Errorf("got %+v", result.Terraform)
		}
	})
}

func TestARetainedDiskInAnotherResourceGroupDoesNot(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		r.Put(retainedDiskIn("elsewhere"))

		r.wantCaveats(r.want(r.tearDownAKS(), engine.Succeeded, ""))
	})
}

func TestAnAllowedLossOfSuchADiskIsACaveat(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.Put(retainedDiskIn("nodes"))
		r.options.Rules.Allow = finding.Exceptions{finding.ParseException("volume-released:/data")}

		result := r.want(r.tearDownAKS(), engine.Succeeded, "")

		r.wantCaveats(result, status.CaveatVolumeReleased)
		if result.Run.SafeToDestroy {
			t.Error("safeToDestroy is true")
		}
	})
}

func TestSuchADiskThatComesAfterThePlanFailsTheTeardown(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		r.onEviction(func(kubetest.Request) error {
			r.Put(retainedDiskIn("nodes"))
			return nil
		})

		r.want(r.tearDownAKS(), engine.Unfinished, "a disk that should stay")

		r.wantPutBack(false)
	})
}
