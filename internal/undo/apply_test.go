package undo_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
	"github.com/drainguard/drainguard/internal/undo"
)

type statuses = map[snapshot.Ref]record.Status

func TestEachChangeComesAfterItsRecordAndInOrder(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		start := time.Now()
		h := r.apply("a", surge, cordon, fenced)

		var got []string
		for _, q := range r.Requests(kubetest.Request.IsWrite) {
			if q.Verb != "update" {
				got = append(got, q.Resource+" "+q.Name)
			}
			if q.Resource == pdbs && q.Time.Sub(start) < time.Second {
				t.Error("the PDB was changed before its fence was in force")
			}
		}
		fence := record.Name(pdbRef)
		want := []string{
			"configmaps " + record.RunName("a"),
			"configmaps " + fence, policies + " " + fence, bindings + " " + fence, pdbs + " web",
			"configmaps " + record.Name(nodeRef), "nodes old-1",
			"configmaps " + record.Name(webRef), "deployments web",
		}
		if !slices.Equal(got, want) {
			t.Errorf("the writes were\n%s", strings.Join(got, "\n"))
		}

		r.want(h.Release(t.Context(), restoreAll), statuses{pdbRef: record.Restored, nodeRef: record.Restored, webRef: record.Restored})
		r.wantAsAtFirst()
	})
}

func TestRunThatFailsAtAnyWriteIsRolledBack(t *testing.T) {
	for name, edits := range map[string][]fix.Edit{"patch": {fenced, cordon, surge}, "delete": {deletePDB, cordon}} {
		failures := 0
		for failed := true; failed; {
			simulate(t, func(t *testing.T, r *rig) {
				writes := 0
				r.inject(func(q kubetest.Request) error {
					if !q.IsWrite() || q.Verb == "update" {
						return nil
					}
					writes++
					if writes == failures+1 {
						return forbidden(q)
					}
					return nil
				})
				h := r.holder("a")
				failed = h.Apply(t.Context(), edits) != nil
				r.inject(nil)

				h.Release(t.Context(), restoreAll)

				r.wantAsAtFirst()
			})
			failures++
		}
		// The heartbeat, then a record and a change for each object. The last round has no failure.
		if least := 1 + 2*len(edits); failures-1 < least {
			t.Errorf("%s: only %d writes were made to fail", name, failures-1)
		}
	}
}

func TestDryRunStoresNothingAndReportsARefusal(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		h := r.holder("a")
		if err := h.DryRun(t.Context(), []fix.Edit{fenced, deletePDB, cordon, surge}); err != nil {
			t.Fatal(err)
		}
		r.inject(func(q kubetest.Request) error {
			if q.Resource == "nodes" && q.DryRun {
				return forbidden(q)
			}
			return nil
		})
		if err := h.DryRun(t.Context(), []fix.Edit{suspend, cordon}); err == nil || !strings.Contains(err.Error(), "old-1") {
			t.Errorf("got %v", err)
		}
		if writes := r.Requests(kubetest.Request.IsWrite); len(writes) > 0 {
			t.Errorf("a dry run wrote %v", writes)
		}
	})
}

func TestWhatIsNotOursToChangeGetsNoRecord(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		cordonedByHand := node.DeepCopy()
		cordonedByHand.Spec.Unschedulable = true
		scaledUpSince, _ := build.Deployment("web", 5)
		r.Put(cordonedByHand, scaledUpSince)
		plannedWithAnother := suspend
		plannedWithAnother.UID = "an-earlier-pdb"

		h := r.apply("a", cordon, surge, plannedWithAnother)

		r.want(h.Release(t.Context(), restoreAll), statuses{})
		if !r.cordoned() || r.suspended() || *kubetest.Get(r.Server, web).Spec.Replicas != 5 {
			t.Error("something was changed")
		}
	})
}

func TestWriteWithNoAnswerKeepsItsRecord(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.inject(func(q kubetest.Request) error {
			if q.Resource == "nodes" && q.IsWrite() {
				return kubetest.ErrHang
			}
			return nil
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		h := r.holder("a")
		start := time.Now()

		err := h.Apply(ctx, []fix.Edit{cordon})

		if took := time.Since(start); err == nil || took != kube.RequestLimit {
			t.Errorf("got %v after %s, want the write to get its full time past the deadline", err, took)
		}
		r.inject(nil)
		r.want(h.Release(t.Context(), restoreAll), statuses{nodeRef: record.Failed})
		if len(r.state().Records) != 1 {
			t.Error("the record is gone")
		}
	})
}

// A write that is cut off could land after the run has removed its heartbeat.
func TestFirstHeartbeatIsLeftToFinish(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.inject(func(q kubetest.Request) error {
			if q.Name == record.RunName("a") && q.IsWrite() {
				return kubetest.ErrHang
			}
			return nil
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()

		err := r.holder("a").Apply(ctx, []fix.Edit{cordon})

		if took := time.Since(start); err == nil || took != kube.RequestLimit {
			t.Errorf("got %v after %s, want the write to get its full time past the deadline", err, took)
		}
	})
}

func TestOutageIsWaitedOutOnceForAllObjects(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var names []string
		for i := range 200 {
			names = append(names, fmt.Sprint("node-", i))
			r.Put(build.Node(names[i]))
		}
		h := r.apply("a", undo.Cordons(names...)...)
		r.inject(func(kubetest.Request) error { return kubetest.ErrDown })
		h.SetRetryTimeout(10 * time.Second)
		start := time.Now()

		results := h.Release(t.Context(), restoreAll)

		if took := time.Since(start); took < 10*time.Second || took > 12*time.Second {
			t.Errorf("the undo gave up after %s", took)
		}
		if len(results) != 200 || slices.ContainsFunc(results, func(x record.Result) bool { return x.Status != record.Failed }) {
			t.Fatalf("want 200 failures, got %v", results)
		}
		r.inject(nil)
		results = r.restore("a")
		if len(results) != 200 || slices.ContainsFunc(results, func(x record.Result) bool { return x.Status != record.Restored }) {
			t.Fatalf("want 200 restored, got %v", results)
		}
		r.wantNothingOfOurs()
	})
}

func TestAwaitEffectLastsUntilTheReplicasAreReadyAndThePDBIsSeen(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		scaled, _ := build.Deployment("web", 2)
		scaled.Status.ReadyReplicas = 1
		relaxed := pdb.DeepCopy()
		relaxed.Generation = 2
		relaxed.Status.ObservedGeneration = 1
		r.Put(scaled, relaxed)
		go func() {
			time.Sleep(time.Minute)
			scaled.Status.ReadyReplicas = 2
			r.Put(scaled)
			time.Sleep(time.Minute)
			relaxed.Status.ObservedGeneration = 2
			r.Put(relaxed)
		}()

		relax := fix.Edit{Object: pdbRef, Fields: map[string]any{record.FieldUnhealthy: "AlwaysAllow"}}
		for _, edit := range []fix.Edit{surge, relax} {
			start := time.Now()
			err := r.holder("a").AwaitEffect(t.Context(), []fix.Edit{edit, cordon})
			if took := time.Since(start).Round(10 * time.Second); err != nil || took != time.Minute {
				t.Errorf("%s: got %v after %s", edit.Object, err, took)
			}
		}
	})
}

func TestRefreshLeavesNoAnnotationEvenIfThePDBStaysStale(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		pod := build.Pod("web", node.Name)
		r.Put(pod)

		err := r.holder("a").Refresh(t.Context(), pdbRef, snapshot.NewPod(pod))

		patches := r.Requests(kubetest.Is("patch", "pods"))
		if err == nil || len(patches) == 0 || len(kubetest.Get(r.Server, pod).Annotations) > 0 {
			t.Errorf("got %v after %d patches, and %v", err, len(patches), kubetest.Get(r.Server, pod).Annotations)
		}
	})
}
