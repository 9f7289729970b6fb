package rules

import (
	"k8s.io/apimachinery/pkg/util/sets"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/ecosystem/operator"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// The rules on data that a drain loses.
const (
	VolumeReleased finding.RuleID = "volume-released"
	VolumeStranded finding.RuleID = "volume-stranded"
)

var volumeRules = subject{
	rules: []Rule{{ID: VolumeReleased, LosesVolume: true}, {ID: VolumeStranded, LosesVolume: true}},
	drain: []check{
		checking(releasedVolumes, movesPods, clusterStays),
		checking(func(d *model.Drain) []finding.Finding { return LostDisks(d.Survey.Left) }, clusterGoes),
		checking(strandedVolumes, clusterStays),
		checking(strandedDirectories, clusterStays),
	},
}

// Released is a disk that is deleted once the drain has removed the pods that use it.
type Released struct{ Claim, Volume snapshot.Ref }

func releasedVolumes(d *model.Drain) (found []finding.Finding) {
	leaving := map[*snapshot.Pod]bool{}
	var users model.Groups[snapshot.Ref]
	for _, item := range d.Items {
		// The claims of a namespace that is being deleted go with or without a drain.
		if !item.MustLeave() || d.Snap.NamespaceTerminating(item.Pod.Namespace) {
			continue
		}
		leaving[item.Pod] = true
		for _, claim := range item.Pod.Claims() {
			if item.Pod.DeletionTimestamp == nil && deletedOnRelease(d.Cluster, claim) {
				users.Add(claim, item.Pod)
			}
		}
	}
	// Any pod that has a node keeps a claim, even one that has finished: see
	// pkg/controller/volume/pvcprotection/pvc_protection_controller.go in kubernetes/kubernetes.
	keepsClaim := func(pod *snapshot.Pod) bool { return pod.Node != "" && pod.DeletionTimestamp == nil && !leaving[pod] }
	for claim, pods := range users.All() {
		if !slices.ContainsFunc(d.Snap.PodsUsing(claim), keepsClaim) {
			volume := snapshot.Ref{Kind: snapshot.KindVolume, Name: place.VolumeOf(d.Snap, claim).Name}
			found = append(found, onPods(VolumeReleased, finding.Blocker, Released{Claim: claim, Volume: volume}, pods, volume, claim))
		}
	}
	return found
}

func deletedOnRelease(c *model.Cluster, claim snapshot.Ref) bool {
	pvc := snapshot.Lookup[corev1.PersistentVolumeClaim](c.Snap, claim)
	if pvc == nil || pvc.DeletionTimestamp == nil || c.IsEphemeral(claim) {
		return false
	}
	pv := place.VolumeOf(c.Snap, claim)
	return pv != nil && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

// GoesWithCluster is a disk that was meant to stay, and that the destroy deletes.
type GoesWithCluster struct{ leftover.Item }

// LostDisks has a blocker for each such disk among what a teardown leaves behind.
func LostDisks(left []leftover.Item) (found []finding.Finding) {
	for _, item := range left {
		if item.Category != leftover.LostDisk {
			continue
		}
		found = append(found, finding.Finding{
			Rule:     VolumeReleased,
			Severity: finding.Blocker,
			Subject:  item.Object,
			Objects:  item.Objects(),
			Fact:     GoesWithCluster{Item: item},
		})
	}
	return found
}

// Stranded is a local volume that only the targets can reach.
type Stranded struct{ model.LocalVolume }

// LastReplica is a Longhorn volume that has no healthy replica off the targets.
type LastReplica struct{ operator.LonghornReplica }

func strandedVolumes(d *model.Drain) []finding.Finding { return strandedOn(d.Cluster, d.Targets) }

func strandedOn(c *model.Cluster, targets []string) (found []finding.Finding) {
	isTarget := sets.New(targets...)
	for _, node := range targets {
		// This does not rely on Longhorn's PDB, which a setting or a fix may have removed.
		for _, last := range c.Longhorn.LastOn(node, isTarget.Has) {
			objects := []snapshot.Ref{snapshot.NodeRef(last.Node)}
			f := finding.Finding{
				Rule:     VolumeStranded,
				Severity: finding.Blocker,
				Subject:  last.Ref,
				Objects:  objects,
				Fact:     LastReplica{last},
			}
			found = append(found, f)
		}
		for _, volume := range c.LocalVolumesOn(node) {
			if volume.Unpinned {
				volume.Nodes = slices.DeleteFunc(slices.Clone(volume.Nodes), func(name string) bool { return !isTarget.Has(name) })
			}
			if volume.Nodes[0] == node && isTarget.HasAll(volume.Nodes...) {
				found = append(found, stranded(c, volume))
			}
		}
	}
	return found
}

func stranded(c *model.Cluster, volume model.LocalVolume) finding.Finding {
	objects := []snapshot.Ref{volume.Ref, volume.Claim, snapshot.NodeRef(volume.Nodes[0])}
	if users := c.Snap.PodsUsing(volume.Claim); len(users) > 0 {
		return onPods(VolumeStranded, finding.Blocker, Stranded{volume}, users, objects...)
	}
	return finding.Finding{Rule: VolumeStranded, Severity: finding.Blocker, Subject: volume.Claim, Objects: objects, Fact: Stranded{volume}}
}

// InHostDirectory is pods that write to these directories of their nodes, with no claim.
type InHostDirectory struct{ Paths []string }

func strandedDirectories(d *model.Drain) []finding.Finding { return inHostDirectories(d.Items) }

// inHostDirectories leaves out the pods that belong to their node, and storage systems, which keep copies elsewhere.
func inHostDirectories(items []*order.Item) (found []finding.Finding) {
	var grouped model.Groups[snapshot.Ref]
	paths := map[snapshot.Ref][]string{}
	for _, item := range items {
		pod := item.Pod
		isDisposable := func(directory snapshot.HostDirectory) bool { return order.IsDisposable(pod, directory.Volume) }
		directories := slices.DeleteFunc(pod.HostDirectories(), isDisposable)
		if len(directories) == 0 || item.Handling == order.Skip || pod.Finished() || order.HelpsStorage(pod) {
			continue
		}
		grouped.Add(pod.Workload, pod)
		for _, directory := range directories {
			paths[pod.Workload] = append(paths[pod.Workload], directory.Path)
		}
	}
	for workload, pods := range grouped.All() {
		fact := InHostDirectory{Paths: model.SortedSet(paths[workload])}
		found = append(found, onPods(VolumeStranded, finding.Blocker, fact, pods, snapshot.NodeRef(pods[0].Node)))
	}
	return found
}

// StrandedSince reports the data on these nodes in a later snapshot, which need not contain any pods.
func StrandedSince(first *model.Cluster, later *snapshot.Snapshot, targets []string, options model.Options) []finding.Finding {
	found := strandedOn(model.NewCluster(later, nil), targets)
	found = slices.DeleteFunc(found, func(f finding.Finding) bool { return first.IsEphemeral(f.Subject) })
	for i, f := range found {
		found[i] = weighReturn(options.Returning, f)
		// An exception may name the workload, which only the first snapshot knows.
		if users := first.Snap.PodsUsing(f.Subject); len(users) > 0 {
			found[i].Subject = users[0].Workload
			found[i].Pods = users
		}
	}
	return Accept(found, options.Allow)
}
