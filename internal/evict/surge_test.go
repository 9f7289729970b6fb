package evict_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
	"github.com/drainguard/drainguard/internal/status"
)

// scaler plays the controllers too: a scale-up makes the pods that extra gives, and a scale-down removes those that goes picks.
type scaler struct {
	*rig
	replicas int32
	rounds   atomic.Int32
	added    []*corev1.Pod
	marked   []*snapshot.Pod
	// node and options describe the extra pods, and ignoresMarks has a scale-down remove those instead.
	node         string
	options      []build.PodOption
	ignoresMarks bool
	unmarked     atomic.Int32
}

func (r *rig) surgeFirst(replicas int32) *scaler {
	s := &scaler{rig: r, replicas: replicas, node: "new-1"}
	r.Scaler = s
	r.Planning.SurgeFirst = map[snapshot.Ref]int{{Kind: snapshot.KindDeployment, Namespace: "shop", Name: "web"}: 1}
	return s
}

func (s *scaler) ScaleUp(_ context.Context, round evict.Round) (evict.Raised, error) {
	generation := int64(s.rounds.Add(1))
	deployment, _ := build.Deployment("web", s.replicas+1)
	deployment.Generation = generation
	deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: generation, Replicas: s.replicas + 1, AvailableReplicas: s.replicas + 1}
	s.marked = round.Pods
	s.added = []*corev1.Pod{podOf("web", fmt.Sprint("extra-", generation), s.node, s.options...)}
	s.Put(s.added[0], deployment)
	return evict.Raised{Replicas: int(s.replicas) + 1, Generation: generation}, nil
}

func (s *scaler) ScaleDown(context.Context, snapshot.Ref) error {
	if s.ignoresMarks || s.options != nil {
		s.Remove(s.added[0])
	} else {
		s.Remove(podOf("web", s.marked[0].Name, "old-1"))
	}
	return nil
}

func (s *scaler) Unmark(_ context.Context, _, stayed []snapshot.Ref) error {
	s.unmarked.Add(int32(len(stayed)))
	return nil
}

// realEvictions leaves out the dry runs, which this answers.
func (r *rig) realEvictions() func() int {
	r.answerEvictions(func(q kubetest.Request) error {
		if q.DryRun {
			return kubetest.ErrHandled
		}
		return nil
	})
	return func() int {
		return len(slices.DeleteFunc(r.evictions(), func(q kubetest.Request) bool { return q.DryRun }))
	}
}

func TestRoundsThatMissTheirPodsEndInEviction(t *testing.T) {
	simulate(t, app("web", "old-1"), func(t *testing.T, r *rig) {
		s, evictions := r.surgeFirst(1), r.realEvictions()
		s.ignoresMarks = true
		r.start()

		r.succeeds()

		if s.rounds.Load() != 3 || s.unmarked.Load() != 3 || evictions() != 1 {
			t.Errorf("%d rounds, %d marks taken off, %d evictions", s.rounds.Load(), s.unmarked.Load(), evictions())
		}
	})
}

func TestWithNoRoomOnlyAFreshPlanLetsAPodBeEvicted(t *testing.T) {
	for name, outage := range map[string]bool{"the replacement would run": false, "it would not": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, app("web", "old-1"), func(t *testing.T, r *rig) {
				s, evictions := r.surgeFirst(1), r.realEvictions()
				s.node, s.options = "", []build.PodOption{build.Pending}
				r.Replan = func(_ context.Context, request evict.ReplanRequest) (found evict.Replanned, _ error) {
					for workload, surging := range request.Surging {
						if !surging && (outage || !request.Afresh) {
							found.Blockers = []finding.Finding{{Rule: finding.Outage, Subject: workload}}
						}
					}
					return found, nil
				}
				r.start()
				r.after(stallTimeout - time.Second)
				r.wantWait("web-0", status.Surge)

				if outage {
					r.fails("no node fits pod extra-1")
				} else {
					r.succeeds()
				}
				if (evictions() == 0) != outage {
					t.Errorf("%d evictions", evictions())
				}
			})
		})
	}
}

func TestExtraPodsAreNoGroundForEvictingOthersUnderTheSamePDB(t *testing.T) {
	shared := build.MinAvailable("web", "2")
	shared.Spec.Selector = &metav1.LabelSelector{}
	simulate(t, append(slices.Concat(app("web", "old-1"), app("api", "old-1")), shared), func(t *testing.T, r *rig) {
		s, evictions := r.surgeFirst(1), r.realEvictions()
		s.options = []build.PodOption{build.Pending}
		r.timeout = time.Minute
		r.start()
		shared.Status.DisruptionsAllowed = 1
		r.Put(shared)

		r.fails("deadline")

		if evictions() > 0 {
			t.Error("a pod was evicted while the surge lasted")
		}
	})
}
