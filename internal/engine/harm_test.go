package engine_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plan/finding"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
	"github.com/drainguard/drainguard/internal/status"
)

func unschedulable(pod *corev1.Pod) {
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}
}

func TestAReplacementThatStaysPendingIsACaveat(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		_, set := build.Deployment("web", 2)
		r.replacement = build.PodOf(set, "web-2", "", unschedulable)

		result := r.want(r.drain(), engine.Succeeded, "")

		r.wantCaveats(result, status.CaveatWorkloadShort)
		if message := result.Run.Caveats[0].Message; !strings.Contains(message, "web-2 is Pending") {
			t.Errorf("the caveat does not name the pod: %s", message)
		}
	})
}

func TestAnOutageThatNoPlanSawFailsTheDrainUnlessItIsAllowed(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		simulate(t, func(t *testing.T, r *rig) {
			deployment, set := build.Deployment("cache", 1)
			r.Put(deployment, set, build.PodOf(set, "cache-0", oldNode.Name))
			if !allowed {
				r.want(r.drain(), engine.Unfinished, "workload-outage: Deployment shop/cache has 0 of 1 Ready")
				r.wantPutBack(false)
				return
			}
			r.options.Rules.Allow = finding.Exceptions{{Rule: finding.Outage}}
			r.wantCaveats(r.want(r.drain(), engine.Succeeded, ""), status.CaveatWorkloadDown)
		})
	}
}
