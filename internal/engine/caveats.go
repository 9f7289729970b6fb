package engine

import (
	"slices"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// addDrainCaveats lists every way in which the targets may be less than empty and stopped.
func (r *drainRun) addDrainCaveats(result evict.Result) {
	add := r.result.addCaveat
	if r.drain.PodSelector != nil {
		add(status.CaveatPodSelector, "%s: only the pods that match were evicted", option.PodSelector)
	}
	if count := len(result.Unconfirmed); count > 0 {
		const format = "not confirmed stopped: %s on nodes that are unreachable or deleted"
		add(status.CaveatPodsUnconfirmed, format, plaintext.Plural(count, "pod"))
	} else if len(result.Unreachable) > 0 {
		const format = "not confirmed stopped: whatever still runs on unreachable node %s"
		add(status.CaveatNodeUnreachable, format, plaintext.List(result.Unreachable))
	}
	// A whole teardown keeps what the destroy needs, and those pods are meant to go with the cluster.
	if count := len(result.Kept); count > 0 && r.drain.Mode.ClusterStays() {
		add(status.CaveatPodsKept, "kept on purpose: %s still on the targets", plaintext.Plural(count, "pod"))
	}
	if len(result.Added) > 0 {
		add(status.CaveatNodesAdded, "not drained: node %s, which Karpenter added to the pool meanwhile", plaintext.List(result.Added))
	}
	if len(result.Undetached) > 0 {
		add(status.CaveatVolumesAttached, "not confirmed detached: volume %s", plaintext.List(result.Undetached))
	}
	isStranded := func(f finding.Finding) bool { return f.Rule == rules.VolumeStranded }
	if slices.ContainsFunc(slices.Concat(r.result.Findings, result.Stranded), isStranded) {
		add(status.CaveatVolumeStranded, "volume-stranded: local data is still on the targets")
	}
}

// addHarmCaveats lists what a drain that finished has left down or short.
func (r *drainRun) addHarmCaveats(result evict.Result) {
	if result.Err != nil {
		return
	}
	add := r.result.addCaveat
	for _, shortage := range result.Shortages {
		if shortage.Down() {
			add(status.CaveatWorkloadDown, "%s: %s", rules.Outage, shortage)
		} else {
			add(status.CaveatWorkloadShort, "replacements do not run: %s", shortage)
		}
	}
}

// addLossCaveats lists the disks that the evictions have released, whether or not the drain then finished.
func (r *drainRun) addLossCaveats(result evict.Result) {
	isRemaining := func(pod *snapshot.Pod) bool {
		return slices.ContainsFunc(result.Remaining, func(left status.Pod) bool {
			return left.Namespace == pod.Namespace && left.Name == pod.Name
		})
	}
	for _, f := range r.result.Findings {
		switch {
		case f.Rule != rules.VolumeReleased || len(f.Pods) == 0 || !result.MayHaveEvicted:
		case result.Err == nil || !slices.ContainsFunc(f.Pods, isRemaining):
			r.result.addCaveat(status.CaveatVolumeReleased, "%s: %s was released, and its data is deleted", f.Rule, f.Objects[0])
		default:
			r.result.addCaveat(status.CaveatVolumeReleased, "%s: %s is released, and its data deleted, as soon as pod %s has gone",
				f.Rule, f.Objects[0], f.Pods[slices.IndexFunc(f.Pods, isRemaining)].Ref().Path())
		}
	}
}

// addLostDisksCaveat takes back the promise that the destroy is safe. It has to follow the last look at what is left behind.
func (r teardownRun) addLostDisksCaveat() {
	summary := r.result.Run
	if count := summary.Losses(); count > 0 && summary.Phase == status.Done {
		const format = "%s: the destroy will delete %s that should stay"
		r.result.addCaveat(status.CaveatVolumeReleased, format, rules.VolumeReleased, plaintext.Plural(count, "disk"))
		summary.SafeToDestroy = false
	}
}
