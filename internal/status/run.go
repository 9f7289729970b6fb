// Package status describes a run that writes, while it lasts and once it has
// ended. The engine fills these values in, and report renders them.
package status

import (
	"time"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Phase says how far a run got. The values are part of the JSON output.
type Phase string

// The phases in which a run can end.
const (
	NotStarted Phase = "not-started"
	DryRun     Phase = "dry-run"
	Done       Phase = "done"
	Failed     Phase = "failed"
)

// Run is how a drain, teardown or fix ended.
type Run struct {
	Phase Phase
	// ID names the run to restore. It is empty if the run stopped before its first write.
	ID string
	// SafeToDestroy is set only when the targets are empty with no caveat.
	SafeToDestroy bool
	Caveats       []Caveat
	Evicted       int
	Evictions     []Eviction
	// Workloads has the rows of the plan's table, as they were observed.
	Workloads []model.Availability
	Took      time.Duration
	// Cordoned are the targets that stay cordoned.
	Cordoned []string
	// OutOfBalancers are those of them that drainguard has taken out of the load balancers.
	OutOfBalancers []string
	// Roll is set for a roll.
	Roll *Roll

	// Deleted are the objects that a teardown released, and LeftBehind is what it leaves in the cloud or stuck.
	Deleted    []snapshot.Ref
	LeftBehind []leftover.Item

	// Remaining are the pods that had to leave, and have not.
	Remaining []Pod
	// Unconfirmed are the pods for which no kubelet confirmed that they stopped.
	Unconfirmed []Pod
	// Kept are the pods that stay on purpose.
	Kept []Pod

	// Blockers are what the last plan of a failed run found.
	Blockers []finding.Finding
	// Waits are what a failed run still waited for, apart from pods.
	Waits []Wait
}

// Eviction is one pod's eviction.
type Eviction struct {
	Workload snapshot.Ref
	// At is when it was accepted, and Gone when the pod was seen to be gone. Gone is zero if it never was.
	At, Gone time.Time
}

// Caveat is a way in which a success promises less than empty, stopped nodes with no harm done.
type Caveat struct {
	Reason  CaveatReason
	Message string
}

// Losses counts the disks that were meant to stay, and that the destroy will delete.
func (r *Run) Losses() (count int) {
	for _, item := range r.LeftBehind {
		if item.Category == leftover.LostDisk {
			count++
		}
	}
	return count
}

// CaveatReason is the kind of a Caveat.
type CaveatReason string

// The kinds of caveat.
const (
	CaveatDryRun             CaveatReason = "DryRun"
	CaveatSkipDrain          CaveatReason = "SkipDrain"
	CaveatPodSelector        CaveatReason = "PodSelector"
	CaveatTargetMissing      CaveatReason = "TargetMissing"
	CaveatPodsUnconfirmed    CaveatReason = "PodsUnconfirmed"
	CaveatNodeUnreachable    CaveatReason = "NodeUnreachable"
	CaveatNodesAdded         CaveatReason = "NodesAdded"
	CaveatNodesGone          CaveatReason = "NodesGone"
	CaveatCommandUnconfirmed CaveatReason = "CommandUnconfirmed"
	CaveatPodsKept           CaveatReason = "PodsKept"
	CaveatVolumesAttached    CaveatReason = "VolumesAttached"
	CaveatVolumeStranded     CaveatReason = "VolumeStranded"
	CaveatVolumeReleased     CaveatReason = "VolumeReleased"
	// CaveatBlockerStays is a blocker that a best-effort fix has left.
	CaveatBlockerStays CaveatReason = "BlockerStays"
	// CaveatNoNodeRemoved and CaveatPoolsNotEmptied concern a Terraform plan.
	CaveatNoNodeRemoved   CaveatReason = "NoNodeRemoved"
	CaveatPoolsNotEmptied CaveatReason = "PoolsNotEmptied"
	// CaveatWorkloadDown is a workload with no pod that is Ready or starting.
	CaveatWorkloadDown CaveatReason = "WorkloadDown"
	// CaveatWorkloadShort is a workload with replacements that do not run.
	CaveatWorkloadShort CaveatReason = "WorkloadShort"
	// CaveatClusterGone is a cluster that did not answer from the start.
	CaveatClusterGone CaveatReason = "ClusterGone"
	// CaveatClusterLost is a cluster that stopped answering midway, so it may still have the run's changes.
	CaveatClusterLost CaveatReason = "ClusterLost"
)
