package evict_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
	"github.com/drainguard/drainguard/internal/status"
)

// holder plays the ReplicaSet too: each handover of pod NAME makes a pod NAME-next, which has no node yet.
type holder struct {
	*rig
	refusal error
}

func (h *holder) HandOver(_ context.Context, pod *snapshot.Pod, _ *snapshot.Workload) error {
	if h.refusal == nil {
		h.Put(takenOut(pod.Name), podOf("web", pod.Name+"-next", "", build.Pending))
	}
	return h.refusal
}

func (h *holder) PutBack(_ context.Context, pod *snapshot.Pod) error {
	h.Remove(podOf("web", pod.Name, pod.Node))
	return nil
}

func (*holder) EndHandover(snapshot.Ref) {}

func takenOut(name string) *corev1.Pod {
	pod := podOf("web", name, "old-1")
	note, _ := json.Marshal(snapshot.Handover{
		Version: 1, Run: "a-run", Pod: pod.UID, Hash: "v1",
		ReplicaSet: snapshot.Identity{Name: "web-v1"}, Deployment: snapshot.Identity{Name: "web"},
	})
	pod.OwnerReferences = nil
	pod.Annotations = map[string]string{snapshot.HandoverAnnotation: string(note)}
	delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return pod
}

func (r *rig) handOverWeb(atOnce int) {
	r.planning.Handovers = map[snapshot.Ref]int{{Kind: snapshot.KindDeployment, Namespace: "shop", Name: "web"}: atOnce}
}

func (r *rig) turnReady(name string) {
	r.Put(podOf("web", name, "new-1"))
	r.after(500 * time.Millisecond)
}

func TestEachHandoverBeginsAsSoonAsAnotherEnds(t *testing.T) {
	simulate(t, app("web", "old-1", "old-1", "old-1"), func(t *testing.T, r *rig) {
		r.handOverWeb(2)
		r.start()
		r.after(time.Second)
		r.wantEvictions()
		r.wantWait("web-2", status.Queued)

		r.turnReady("web-1-next")

		r.wantEvictions("web-0")
		r.wantWait("web-2", status.Surge)
		r.turnReady("web-0-next")
		r.Put(podOf("web", "web-2-next", "new-1"))
		r.succeeds()
	})
}

func TestASuccessorCountsOnlyAfterMinReadySeconds(t *testing.T) {
	objects := app("web", "old-1")
	objects[0].(*appsv1.Deployment).Spec.MinReadySeconds = 60
	simulate(t, objects, func(t *testing.T, r *rig) {
		// The old pod is itself too new to be available, and is no less needed.
		r.Put(podOf("web", "web-0", "old-1"))
		r.handOverWeb(1)
		r.start()
		r.turnReady("web-0-next")

		r.succeeds()

		r.wantTook(time.Minute, time.Minute+2*time.Second)
	})
}

func TestAPodThatWasNeverReadyIsNotWaitedFor(t *testing.T) {
	simulate(t, app("web", "old-1", "old-1", "old-1", "new-1"), func(t *testing.T, r *rig) {
		r.Put(podOf("web", "web-3", "new-1", build.Unready))
		r.handOverWeb(2)
		r.start()
		r.after(time.Second)

		r.Put(podOf("web", "web-0-next", "new-1"), podOf("web", "web-1-next", "new-1"))
		r.after(time.Second)
		r.Put(podOf("web", "web-2-next", "new-1"))

		r.succeeds()
		r.wantTook(0, 5*time.Second)
	})
}

func TestAScaleDownLowersWhatAHandoverWaitsFor(t *testing.T) {
	simulate(t, app("web", "old-1", "new-1"), func(t *testing.T, r *rig) {
		r.handOverWeb(1)
		r.start()
		r.after(time.Second)
		r.wantEvictions()

		smaller, _ := build.Deployment("web", 1)
		r.Put(smaller)
		r.after(time.Second)
		r.wantEvictions()
		r.Remove(podOf("web", "web-0-next", ""))

		r.succeeds()
	})
}

func TestNoHandoverBeginsWhileTheReplicaSetPicksPodsToDelete(t *testing.T) {
	simulate(t, app("web", "old-1", "new-1"), func(t *testing.T, r *rig) {
		smaller, _ := build.Deployment("web", 1)
		r.Put(smaller)
		r.handOverWeb(1)
		r.start()
		r.after(time.Second)
		r.wantWait("web-0", status.Surge)

		r.Remove(podOf("web", "web-1", "new-1"))
		r.after(time.Second)
		r.wantEvictions()
		r.Put(podOf("web", "web-0-next", "new-1"))

		r.succeeds()
	})
}

func TestAScaleToZeroLeavesThePodToItsReplicaSet(t *testing.T) {
	simulate(t, app("web", "old-1"), func(t *testing.T, r *rig) {
		r.answerEvictions(overBudget)
		r.handOverWeb(1)
		r.start()
		r.after(time.Second)

		none, _ := build.Deployment("web", 0)
		r.Put(none)

		r.succeeds()
	})
}

func TestTheLastReadyPodNeverGoesForANodeThatHasNotCome(t *testing.T) {
	simulate(t, app("web", "old-1"), func(t *testing.T, r *rig) {
		r.handOverWeb(1)
		r.MayScaleUp = true
		r.timeout = time.Hour
		r.start()

		r.fails("no node has been found for its pod web-0-next")

		r.wantTook(10*time.Minute, 11*time.Minute)
		r.wantEvictions()
	})
}

func TestAShortStallTimeoutLeavesTheSchedulerTimeToTryASuccessor(t *testing.T) {
	simulate(t, app("web", "old-1"), func(_ *testing.T, r *rig) {
		r.handOverWeb(1)
		r.StallTimeout = 300 * time.Millisecond
		r.start()

		r.after(5 * time.Second)
		r.Put(podOf("web", "web-0-next", "new-1"))

		r.succeeds()
	})
}

func TestWithNoRoomOnlyAFreshPlanLetsAPodBeEvicted(t *testing.T) {
	for name, outage := range map[string]bool{"the replacement would run": false, "it would not": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, app("web", "old-1", "new-1"), func(t *testing.T, r *rig) {
				r.handOverWeb(1)
				r.Replan = func(_ context.Context, request evict.ReplanRequest) (found evict.Replanned, _ error) {
					for workload, limit := range request.Handovers {
						if limit == 0 && (outage || !request.Afresh) {
							found.Blockers = []finding.Finding{{Rule: finding.Outage, Subject: workload}}
						}
					}
					return found, nil
				}
				r.start()
				r.after(stallTimeout - time.Second)
				r.wantEvictions()

				if outage {
					r.fails("no node has been found for its pod web-0-next")
					r.wantEvictions()
				} else {
					r.succeeds()
				}
			})
		})
	}
}

func TestAnEvictionThatGotNoAnswerIsNotRepeatedOnceTheSuccessorFails(t *testing.T) {
	simulate(t, app("web", "old-1"), func(t *testing.T, r *rig) {
		r.handOverWeb(1)
		r.timeout = time.Minute
		r.answerEvictions(func(kubetest.Request) error {
			r.Put(podOf("web", "web-0-next", "new-1", build.Unready))
			return apierrors.NewServiceUnavailable("restarting")
		})
		r.start()
		r.Put(podOf("web", "web-0-next", "new-1"))

		r.fails("deadline")

		r.wantEvictions("web-0")
	})
}

func TestAPodThatIsOutOnALaterNodeHoldsUpNoOther(t *testing.T) {
	later := takenOut("web-1")
	later.Spec.NodeName = "old-2"
	objects := append(app("web", "old-1", "new-1"), target("old-2"), later, podOf("web", "web-1-next", "new-1"))
	simulate(t, objects, func(t *testing.T, r *rig) {
		r.handOverWeb(1)
		r.MaxParallelNodes = 1
		r.start()
		r.after(time.Second)

		r.Put(podOf("web", "web-0-next", "new-1"))

		r.succeeds()
	})
}

type unseenHolder struct{ holder }

func (*unseenHolder) HandOver(context.Context, *snapshot.Pod, *snapshot.Workload) error { return nil }

func TestAPodThatIsPutBackUnseenIsEvictedInTheEnd(t *testing.T) {
	simulate(t, app("web", "old-1"), func(t *testing.T, r *rig) {
		r.handOverWeb(1)
		r.Holder = &unseenHolder{}
		r.start()

		r.succeeds()

		r.wantTook(30*time.Second, 40*time.Second)
	})
}

func TestAPodWhoseHandoverIsRefusedIsEvicted(t *testing.T) {
	simulate(t, app("web", "old-1"), func(t *testing.T, r *rig) {
		r.handOverWeb(1)
		r.Holder = &holder{rig: r, refusal: apierrors.NewBadRequest("pods are immutable here")}
		r.start()

		r.succeeds()

		r.wantEvictions("web-0")
	})
}

func TestAPodThatAnEarlierRunTookOutWaitsForItsSuccessor(t *testing.T) {
	objects := append(app("web", "old-1")[:2], takenOut("web-0"), podOf("web", "web-0-next", "new-1", build.Unready))
	simulate(t, objects, func(t *testing.T, r *rig) {
		r.Put(podOf("web", "web-0-next", "new-1", build.Unready))
		r.start()
		r.after(2 * stallTimeout)
		r.wantEvictions()

		r.Put(podOf("web", "web-0-next", "new-1"))

		r.succeeds()
	})
}

func TestAPodUnderTwoPDBsIsDeletedOnlyWithConsentAndAfterAdmission(t *testing.T) {
	overlap := &apierrors.StatusError{ErrStatus: metav1.Status{Code: 500, Message: "This pod has more than one PodDisruptionBudget"}}
	denial := apierrors.NewBadRequest(`admission webhook "guard" denied the request`)
	for name, tc := range map[string]struct {
		answer            error
		consents, deletes bool
	}{
		"with consent": {answer: overlap, consents: true, deletes: true},
		"without it":   {answer: overlap},
		"if denied":    {answer: denial, consents: true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, app("web", "old-1"), func(t *testing.T, r *rig) {
				r.handOverWeb(1)
				r.planning.DeletesOverlapped = tc.consents
				r.answerEvictions(func(kubetest.Request) error { return tc.answer })
				r.start()
				r.Put(podOf("web", "web-0-next", "new-1"))

				result := <-r.done

				if deleted := len(r.Requests(kubetest.Is("delete", "pods"))) > 0; deleted != tc.deletes || deleted != (result.Err == nil) {
					t.Errorf("deleted: %t, with %v", deleted, result.Err)
				}
			})
		})
	}
}

func TestExtraPodsAreNoGroundForEvictingOthersUnderTheSamePDB(t *testing.T) {
	shared := build.MinAvailable("web", "2")
	shared.Spec.Selector = &metav1.LabelSelector{}
	simulate(t, append(slices.Concat(app("web", "old-1"), app("api", "old-1")), shared), func(t *testing.T, r *rig) {
		r.handOverWeb(1)
		r.timeout = 4 * time.Second
		r.start()
		shared.Status.DisruptionsAllowed = 1
		r.Put(shared)

		r.fails("deadline")

		r.wantEvictions()
	})
}

func TestAHandoverLeavesTheSparePodToARollout(t *testing.T) {
	for name, tc := range map[string]struct{ replicas, reported int32 }{
		"that has scaled the old ReplicaSet down":    {replicas: 0, reported: 1},
		"that still counts the pod which is leaving": {replicas: 2, reported: 2},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, app("web", "old-1", "new-1"), func(t *testing.T, r *rig) {
				r.handOverWeb(1)
				r.start()
				r.after(time.Second)
				_, old := build.Deployment("web", tc.replicas)
				old.Status.ReadyReplicas = tc.reported
				_, next := build.Deployment("web", 1)
				next.Name = "web-v2"
				next.UID = "web-v2"
				r.Put(old, next)
				r.after(time.Second)

				r.Put(build.PodOf(next, "web-v2-0", "new-1", build.Label(appsv1.DefaultDeploymentUniqueLabelKey, "v2")))

				r.after(time.Second)
				r.wantEvictions()
				old.Spec.Replicas = new(int32(1))
				old.Status.ReadyReplicas = 1
				r.Put(old)
				r.succeeds()
				r.wantEvictions("web-0")
			})
		})
	}
}
