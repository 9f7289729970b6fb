package snapshot_test

import (
	"testing"

	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestAStoreGivesWhatAFreshReadWould(t *testing.T) {
	deployment, set := build.Deployment("web", 2)
	first := build.Build(t, snapshot.Header{}, deployment, set, build.PodOf(set, "web-0", "a"), build.PodOf(set, "web-1", "a"))
	store := snapshot.NewStore(first)

	store.Put(snapshot.Stored{Ref: build.FindPod(t, first, "web-0").Ref()})
	// Enough changes for the store to drop what nothing uses.
	for range 10 {
		pod := build.PodOf(set, "web-2", "b")
		snapshot.Trim(pod)
		store.Put(snapshot.Stored{Ref: snapshot.NewPod(pod).Ref(), Value: store.Convert(pod)})
	}
	now := snapshot.Of(snapshot.Header{}, store.All(func(string) bool { return true }))

	old, added := build.FindPod(t, now, "web-1"), build.FindPod(t, now, "web-2")
	if len(now.PodsOf(old.Workload)) != 2 || len(now.PodsOn("b")) != 1 || old.LabelSet != added.LabelSet || old.Spec != added.Spec {
		t.Errorf("the pods are not indexed and shared: %+v and %+v", old, added)
	}
	if pods := first.Select("shop", snapshot.Selector(deployment.Spec.Selector)); len(pods) != 2 || pods[0].Name != "web-0" {
		t.Errorf("the first snapshot has changed: %v", pods)
	}
}
