package snapshot

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAPoolMayBeAMachineDeployment(t *testing.T) {
	for _, tc := range []struct {
		kind, owner, pool string
		want              bool
	}{
		{"MachineSet", "workers-x7k2p", "workers", true},
		{"MachineSet", "workers-x7k2p", "workers-x7k2p", true},
		{"MachineSet", "workers-gpu-x7k2p", "workers", false},
		{"MachineSet", "workers-large", "workers", false},
		{"KubeadmControlPlane", "workers-x7k2p", "workers", false},
	} {
		node := &corev1.Node{}
		node.Annotations = map[string]string{"cluster.x-k8s.io/owner-kind": tc.kind, "cluster.x-k8s.io/owner-name": tc.owner}
		if got := (Targets{Pools: []string{tc.pool}}).Includes(node); got != tc.want {
			t.Errorf("%+v: %t", tc, got)
		}
	}
}
