// Package evict empties nodes at the pace that their PDBs allow, and hands pods over where the plan says so.
// One goroutine owns all state; watches and requests report to it.
//
// It has its own filters and eviction, since kubectl's send a request for each DaemonSet pod, sleep, and name no UID.
// kubectl's filters are still the last check. Each PDB has one eviction under way at a time: two would conflict on its
// status, and the server then sleeps half a second.
package evict

import (
	"context"
	"time"

	"github.com/rs/zerolog"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Client is what a drain needs of a cluster. Removing a pod is its only write.
type Client interface {
	Nodes() kube.ListWatcher[*corev1.NodeList]
	Pods(namespace string) kube.ListWatcher[*corev1.PodList]
	DaemonSets() kube.ListWatcher[*appsv1.DaemonSetList]
	VolumeAttachments() kube.ListWatcher[*storagev1.VolumeAttachmentList]
	Claims() kube.ListWatcher[*corev1.PersistentVolumeClaimList]
	EvictPod(ctx context.Context, pod snapshot.Ref, options *metav1.DeleteOptions) error
	DeletePod(ctx context.Context, pod snapshot.Ref, options *metav1.DeleteOptions) error
}

// Cache has the watches that the drain shares with its replans.
type Cache interface {
	// Follow sends all objects of a kind, as listed since the cordons, and then each change, until the context ends.
	Follow(ctx context.Context, kind string, send func(kube.Update[*snapshot.Stored]))
}

// Options set a drain's pace, and when it gives up.
type Options struct {
	// MaxParallelNodes is how many nodes are drained at a time; zero means all.
	MaxParallelNodes int
	// Soak is the pause between one node's end and the next one's start.
	Soak time.Duration
	// WaitReady makes a node done only when its pods' replacements are Ready.
	WaitReady bool
	// UnreachableWait bounds waits that no kubelet can end.
	UnreachableWait time.Duration
	// StallTimeout is how long a blocker that waiting cannot clear is tolerated.
	StallTimeout time.Duration
	// HealthCheck, if set, is polled; evictions pause while it returns an error.
	HealthCheck func(context.Context) error
}

// Drain is one run. The targets that the plan names must already be cordoned.
type Drain struct {
	Options
	Client Client
	Cache  Cache
	Clock  clock.WithTicker
	Log    zerolog.Logger

	Targets snapshot.Targets
	Plan    *plan.Plan

	Holder Holder
	// Cordon is called for a node that joins the targets, or is uncordoned midway.
	Cordon func(ctx context.Context, node string) error
	// IsExcludedNode, if set, picks the new nodes that do not join the targets, although Targets includes them.
	IsExcludedNode func(node *corev1.Node) bool
	// Replan plans again, and applies the fixes that it may.
	Replan func(ctx context.Context, request ReplanRequest) (Replanned, error)
	// Stranded reads afresh what data lives only on these nodes.
	Stranded func(ctx context.Context, nodes []string) ([]finding.Finding, error)
	// Shortages, if set, reads which of the moving workloads lack Ready pods. Unless afresh is set, it may repeat
	// its last answer if the cache still bears that out.
	Shortages func(ctx context.Context, afresh bool) ([]plan.Shortage, error)
	// MayScaleUp is set when an autoscaler could add a node for a replacement that fits nowhere.
	MayScaleUp bool
	// Progress, if set, is called a few times a second. The drain waits for it.
	Progress func(status.Progress)
}

// ReplanRequest says how to plan in mid-run.
type ReplanRequest struct {
	// Afresh rules out a plan from the cache, for an eviction that turns on it.
	Afresh bool
	// Handovers is as in model.Options, with a zero for each workload whose handover has failed.
	Handovers map[snapshot.Ref]int
}

// Replanned is what a plan in mid-run found.
type Replanned struct {
	// Blockers are those that no fix removed.
	Blockers []finding.Finding
	// Unscheduled is set while some replacements have no node yet, so that the plan could only guess theirs.
	Unscheduled bool
	// Handovers may have more than the request had, for a PDB that has come to block.
	Handovers map[snapshot.Ref]int
}

// Run drains until the targets are empty, the context ends, or a pod can never go.
func (d Drain) Run(ctx context.Context) Result {
	ctx, cancel := context.WithCancel(ctx)
	r := newRun(ctx, d)
	r.start()
	err := r.loop()
	cancel()
	// A cordon or a fix under way must end before the caller undoes what is held.
	r.workers.Wait()
	return r.result(err)
}
