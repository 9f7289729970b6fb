package engine_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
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

// tearDownAKS takes the cluster to be one whose node resource group is "nodes".
func (r *rig) tearDownAKS() engine.Result {
	onAKS := newNode.DeepCopy()
	onAKS.Labels[snapshot.AzureNodeResourceGroup] = "nodes"
	r.Put(onAKS)
	return r.engine().Teardown(r.t.Context(), engine.TeardownOptions{DrainOptions: r.options, WholeCluster: true})
}

func TestARetainedDiskThatWouldGoWithTheClusterBlocksATeardown(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		r.Put(retainedDiskIn("nodes"))

		r.want(r.tearDownAKS(), engine.Blocked, "")

		r.wantNoWrites()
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
		r.options.Rules.Allow = finding.Exceptions{{Rule: rules.VolumeReleased}}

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
