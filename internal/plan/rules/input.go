package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// The rules on what a plan was given.
const (
	Permission       finding.RuleID = "permission-missing"
	InputIncomplete  finding.RuleID = "input-incomplete"
	ExceptionExpired finding.RuleID = "exception-expired"
)

var inputRules = subject{
	rules: []Rule{{ID: Permission, NoException: true}, {ID: InputIncomplete, NoException: true}, {ID: ExceptionExpired}},
	drain: []check{checking(incompleteInput)},
	audit: []func(*Audit) []finding.Finding{auditInput},
}

// Unread is a list that was refused or failed.
type Unread struct{ snapshot.Unread }

// Unreadable reports such a list. If it matters, the verdict is unknown.
func Unreadable(unread snapshot.Unread, matters bool) finding.Finding {
	f := finding.Finding{
		Rule:      Permission,
		Severity:  finding.Note,
		About:     unread.Kind + unread.File,
		Fact:      Unread{unread},
		Undecided: matters,
	}
	if unread.File != "" {
		f.Rule = InputIncomplete
	} else if unread.Forbidden {
		f.Root.Denied.Action = "list " + unread.Resource
	}
	if matters {
		f.Severity = finding.Blocker
	}
	return f
}

// MayNot is a permission that a run needs. StateNamespace is set if it is on the run's own records.
type MayNot struct{ Permission, StateNamespace string }

// Expired is an exception that no longer applies.
type Expired struct{ finding.Exception }

// HeadroomUnread is a drain that needs a new node, where it is not known whether the autoscaler may add one.
type HeadroomUnread struct{ Why string }

// VolumesAbsent is files that have pods with claims, and no volume.
type VolumesAbsent struct{}

func incompleteInput(d *model.Drain) []finding.Finding {
	found := gapsInFiles(d.Cluster)
	for _, unread := range d.Snap.Unread {
		found = append(found, Unreadable(unread, dependsOn(d, unread.Kind)))
	}
	if why := d.Snap.AutoscalerUnread; why != "" && d.Result.AssumedHeadroom {
		found = append(found, finding.Finding{Rule: Permission, Severity: finding.Blocker, Fact: HeadroomUnread{Why: why}, Undecided: true})
	}
	if slices.Contains(d.Snap.Absent, snapshot.KindVolume) && anyPod(d, mountsClaims) {
		found = append(found, finding.Finding{Rule: InputIncomplete, Severity: finding.Warning, Fact: VolumesAbsent{}})
	}
	return found
}

func auditInput(a *Audit) []finding.Finding {
	optional := []string{
		snapshot.KindConfigMap, snapshot.KindApplication, snapshot.KindKustomization,
		snapshot.KindHelmRelease, snapshot.KindNodePool, snapshot.KindAPIService, snapshot.KindRayJob,
	}
	optional = append(optional, snapshot.DeviceKinds...)
	found := gapsInFiles(a.Cluster)
	for _, unread := range a.Snap.Unread {
		found = append(found, Unreadable(unread, !slices.Contains(optional, unread.Kind)))
	}
	return found
}

// KindsAbsent is the kinds of which the files have nothing.
type KindsAbsent struct{ Kinds []string }

// FilesSkipped is the files that have nothing for the planner.
type FilesSkipped struct{ Files []string }

// NotRendered is the kinds in a change that install other manifests.
type NotRendered struct{ Kinds []string }

// NodesAbsent is the nodes that the files lack, although they have their pods.
type NodesAbsent struct{ Nodes []string }

func gapsInFiles(c *model.Cluster) (found []finding.Finding) {
	if len(c.Snap.Absent) > 0 && !c.Snap.Derived {
		found = append(found, finding.Finding{Rule: InputIncomplete, Severity: finding.Note, Fact: KindsAbsent{Kinds: c.Snap.Absent}})
	}
	if skipped := c.Snap.Skipped; len(skipped) > 0 {
		f := finding.Finding{Rule: InputIncomplete, Severity: finding.Note, Fact: FilesSkipped{Files: skipped}}
		for _, name := range skipped {
			f.Objects = append(f.Objects, snapshot.Ref{Kind: "File", Name: name})
		}
		found = append(found, f)
	}
	if nodes := c.NodesLeftOut(); len(nodes) > 0 {
		found = append(found, finding.Finding{Rule: InputIncomplete, Severity: finding.Warning, Fact: NodesAbsent{Nodes: nodes}})
	}
	return found
}

// dependsOn reports whether objects of a kind could change the verdict.
func dependsOn(d *model.Drain, kind string) bool {
	needsReplacement := func(pod *snapshot.Pod) bool { return needsReplacement(d, pod) }
	if slices.Contains(d.Release.Kinds(), kind) {
		return true
	}
	switch kind {
	case snapshot.KindNode, snapshot.KindPod, snapshot.KindBudget, snapshot.KindValidatingWebhooks, snapshot.KindMutatingWebhooks:
		return true
	case snapshot.KindService:
		return len(d.Webhooks.Backends) > 0
	case snapshot.KindVolume:
		// A claim that no pod mounts may still have its data on a target.
		return d.Mode.ClusterStays() && (!d.Snap.Knows(snapshot.KindClaim) || d.Snap.HasAny(snapshot.KindClaim))
	case snapshot.KindClaim, snapshot.KindStorageClass, snapshot.KindCSINode:
		return anyPod(d, mountsClaims)
	case snapshot.KindQuota, snapshot.KindLimitRange, snapshot.KindPriorityClass:
		return anyPod(d, needsReplacement)
	case snapshot.KindNamespace:
		return len(d.Webhooks.Backends) > 0 || anyPod(d, needsReplacement)
	case snapshot.KindDeployment:
		return anyPod(d, func(pod *snapshot.Pod) bool { return pod.Owner.Is(snapshot.KindReplicaSet) && needsReplacement(pod) })
	case snapshot.KindLonghornReplica:
		return d.Mode.ClusterStays() && anyPod(d, func(pod *snapshot.Pod) bool { return pod.Labels["longhorn.io/component"] != "" })
	case snapshot.KindVirtualMachine:
		return len(d.Result.Waits) > 0
	case snapshot.KindNodePool:
		isKarpenters := func(node *corev1.Node) bool { return node.Labels[snapshot.KarpenterPool] != "" }
		return (stuckOnReplacement(d) || d.NeedsScaleUp()) && slices.ContainsFunc(d.Snap.Nodes, isKarpenters)
	}
	return anyPod(d, func(pod *snapshot.Pod) bool { return pod.Owner.Is(kind) })
}

func anyPod(d *model.Drain, test func(*snapshot.Pod) bool) bool {
	return slices.ContainsFunc(d.Items, func(item *order.Item) bool { return test(item.Pod) })
}

func mountsClaims(pod *snapshot.Pod) bool { return len(pod.Claims()) > 0 }

// needsReplacement reports whether the verdict depends on a pod's replacement running.
// That is so under a budget, behind a webhook, and where the workload has no other Ready pod.
func needsReplacement(d *model.Drain, pod *snapshot.Pod) bool {
	if len(d.Budgets.Over(pod.LabelSet))+len(d.Webhooks.ServedBy(pod.LabelSet)) > 0 {
		return true
	}
	return outageBlocks(d, pod.Workload) && pod.Owner != nil && !order.IsBatch(pod) && d.LosesEveryReadyPod(pod.Workload)
}

func outageBlocks(d *model.Drain, workload snapshot.Ref) bool {
	return d.Mode.KeepsAvailability() && d.Mode.ClusterStays() && !d.Allow.Cover(Outage, workload)
}

func stuckOnReplacement(d *model.Drain) bool {
	return slices.ContainsFunc(d.Result.Outages, func(o sim.Outage) bool { return outageBlocks(d, o.Workload) }) ||
		slices.ContainsFunc(d.Result.Stuck, func(stuck sim.Stuck) bool { return len(stuck.Outstanding) > 0 })
}
