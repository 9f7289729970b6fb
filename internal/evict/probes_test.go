package evict_test

import (
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestProbesAreCappedAndTakeTurns(t *testing.T) {
	const workloads = 40
	var objects []snapshot.Object
	for i := range workloads {
		name := fmt.Sprint("app", i)
		objects = append(append(objects, app(name, "old-1")...), build.MaxUnavailable(name, "0"))
	}
	simulate(t, objects, func(t *testing.T, r *rig) {
		r.answerEvictions(func(kubetest.Request) error {
			return apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
		})
		r.start()

		r.after(time.Minute)

		probed := map[string]bool{}
		for _, request := range r.evictions() {
			probed[request.Name] = true
		}
		if sent := len(r.evictions()); sent > 60 || len(probed) != workloads {
			t.Errorf("%d probes of %d PDBs in a minute, want at most one a second, and each PDB tried", sent, len(probed))
		}
		r.fails("deadline")
	})
}
