package lab

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// PodChange is a pod as it was after one change.
type PodChange struct {
	Pod  *corev1.Pod
	Gone bool
}

// PodHistory is every change to every pod, in the order in which it was stored.
// Unlike polling it cannot miss a dip that lasts a moment.
type PodHistory struct {
	cluster *Cluster

	mu      sync.Mutex
	changes []PodChange
	pods    map[types.UID]*corev1.Pod
	least   map[string]int
	lists   int
}

// RecordPodHistory records from now until the test ends.
func (c *Cluster) RecordPodHistory() *PodHistory {
	c.t.Helper()
	h := &PodHistory{cluster: c, pods: map[types.UID]*corev1.Pod{}, least: map[string]int{}}
	version, err := h.list(c.Ctx)
	c.Must(err)
	c.Background(20*time.Millisecond, func(ctx context.Context) {
		if version == "" {
			version, _ = h.list(ctx)
			return
		}
		version = h.follow(ctx, version)
	})
	return h
}

// Changes starts with the pods that were there at first.
func (h *PodHistory) Changes() []PodChange {
	h.cluster.t.Helper()
	defer h.catchUp()()
	return slices.Clone(h.changes)
}

// LeastReady is the fewest Ready pods that the workload "namespace/NAME" has had.
func (h *PodHistory) LeastReady(key string) int {
	h.cluster.t.Helper()
	defer h.catchUp()()
	return h.least[key]
}

// Unbroken reports whether the watch saw it all. Otherwise changes may be missing.
func (h *PodHistory) Unbroken() bool {
	h.cluster.t.Helper()
	defer h.catchUp()()
	return h.lists == 1
}

// catchUp waits for the watch to reach the present, and returns with the lock held.
func (h *PodHistory) catchUp() (unlock func()) {
	h.cluster.t.Helper()
	h.cluster.Await("the pod history", func() error {
		now := map[types.UID]*corev1.Pod{}
		for _, pod := range h.cluster.Pods("") {
			now[pod.UID] = pod
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if !maps.EqualFunc(now, h.pods, func(a, b *corev1.Pod) bool { return a.ResourceVersion == b.ResourceVersion }) {
			return errors.New("it is behind the cluster")
		}
		return nil
	})
	h.mu.Lock()
	return h.mu.Unlock
}

func (h *PodHistory) list(ctx context.Context) (version string, err error) {
	list, err := h.cluster.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lists++
	missing := maps.Clone(h.pods)
	for _, pod := range pointers(list.Items) {
		delete(missing, pod.UID)
		h.record(PodChange{Pod: pod})
	}
	for _, pod := range missing {
		h.record(PodChange{Pod: pod, Gone: true})
	}
	h.count()
	return list.ResourceVersion, nil
}

// follow returns the version to go on from, or "" if there is none. A busy server closes a watch that lags.
func (h *PodHistory) follow(ctx context.Context, version string) string {
	stream, err := h.cluster.Client.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return ""
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return ""
		}
		version = pod.ResourceVersion
		h.mu.Lock()
		h.record(PodChange{Pod: pod, Gone: event.Type == watch.Deleted})
		h.count()
		h.mu.Unlock()
	}
	return version
}

func (h *PodHistory) record(change PodChange) {
	h.changes = append(h.changes, change)
	if h.pods[change.Pod.UID] = change.Pod; change.Gone {
		delete(h.pods, change.Pod.UID)
	}
}

func (h *PodHistory) count() {
	ready := map[string]int{}
	for _, pod := range h.pods {
		if IsReady(pod) {
			ready[pod.Namespace+"/"+pod.Labels["app"]]++
		}
	}
	for key, least := range h.least {
		h.least[key] = min(least, ready[key])
	}
	for key, n := range ready {
		if _, known := h.least[key]; !known {
			h.least[key] = n
		}
	}
}
