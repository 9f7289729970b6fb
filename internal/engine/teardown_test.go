package engine_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

func TestATeardownIsNotSafeToDestroyWhileARetainedDiskWouldGoWithTheCluster(t *testing.T) {
	for group, caveats := range map[string][]status.CaveatReason{"nodes": {status.CaveatVolumeReleased}, "elsewhere": nil} {
		t.Run(group, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				onAKS := newNode.DeepCopy()
				onAKS.Labels[snapshot.AzureNodeResourceGroup] = "nodes"
				r.Put(onAKS)
				disk := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
				disk.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
				disk.Spec.CSI = &corev1.CSIPersistentVolumeSource{
					Driver:       "disk.csi.azure.com",
					VolumeHandle: "/subscriptions/s/resourceGroups/" + group + "/providers/Microsoft.Compute/disks/data",
				}
				r.Put(disk)

				result := r.engine().Teardown(t.Context(), engine.TeardownOptions{DrainOptions: r.options, WholeCluster: true})

				if result.Run.SafeToDestroy != (caveats == nil) {
					t.Errorf("safeToDestroy is %t, with this left behind: %+v", result.Run.SafeToDestroy, result.Run.LeftBehind)
				}
				r.wantCaveats(r.want(result, engine.Succeeded, ""), caveats...)
			})
		})
	}
}
