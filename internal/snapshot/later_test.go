package snapshot_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

// indexesOf writes out what each index has for the keys of randomPods.
func indexesOf(s *snapshot.Snapshot) string {
	var text strings.Builder
	list := func(key string, pods []*snapshot.Pod) {
		fmt.Fprintf(&text, "%s:", key)
		for _, pod := range pods {
			fmt.Fprintf(&text, " %s/%t", pod.Name, snapshot.Lookup[snapshot.Pod](s, pod.Ref()) == pod)
		}
		fmt.Fprintln(&text)
	}
	list("all", s.Pods)
	for _, name := range laterNames {
		selector := labels.SelectorFromSet(labels.Set{"app": name})
		list("on "+name, s.PodsOn(name))
		list("of "+name, s.PodsOf(snapshot.Ref{Kind: snapshot.KindStatefulSet, Namespace: build.Namespace, Name: name}))
		list("using "+name, s.PodsUsing(snapshot.Ref{Kind: snapshot.KindClaim, Namespace: build.Namespace, Name: name}))
		list("labelled "+name, s.Select(build.Namespace, selector))
		fmt.Fprintln(&text, "label sets:", len(s.LabelSets.Select(build.Namespace, selector)))
	}
	return text.String()
}

var laterNames = []string{"a", "b", "c", "d"}

func mounting(claim string) build.PodOption {
	return func(pod *corev1.Pod) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
	}
}

// randomPods have so few names that some come twice.
func randomPods(t *testing.T, random *rand.Rand) []*snapshot.Pod {
	pick := func() string { return laterNames[random.IntN(len(laterNames))] }
	var objects []snapshot.Object
	for _, number := range random.Perm(10)[:random.IntN(5)] {
		owner := build.StatefulSet(pick(), 1, mounting(pick()))
		objects = append(objects, build.PodOf(owner, fmt.Sprint("pod-", number), pick()))
	}
	return build.Build(t, snapshot.Header{}, objects...).Pods
}

func TestALaterSnapshotIsIndexedAsAFreshOneIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := build.Build(t, snapshot.Header{})
	for range 300 {
		before := indexesOf(s)
		pods := slices.DeleteFunc(slices.Clone(s.Pods), func(*snapshot.Pod) bool { return random.IntN(3) == 0 })
		pods = append(pods, randomPods(t, random)...)

		later := s.Later(nil, pods)

		fresh := snapshot.Of(snapshot.Header{}, later.All())
		if got, want := indexesOf(later), indexesOf(fresh); got != want || len(later.Pods) != len(pods) {
			t.Fatalf("of %d pods, it has\n%swant\n%s", len(pods), got, want)
		}
		if after := indexesOf(s); after != before {
			t.Fatalf("the earlier snapshot has changed from\n%sto\n%s", before, after)
		}
		s = later
	}
}
