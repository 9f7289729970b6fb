package status

import (
	"fmt"
	"time"
)

// Progress is a drain at one moment.
type Progress struct {
	Nodes []Node
	// Elapsed counts from the first eviction that could be sent, and Estimate is the plan's.
	Elapsed, Estimate time.Duration
	// Down counts the workloads that have no Ready pod now, and Short the others that have fewer than at the start.
	Down, Short int
	// TimeLeft is nil if the run has no time limit.
	TimeLeft *time.Duration
	// Roll is set during a roll. The rest is then set only while a batch is drained.
	Roll *Roll
}

// Node is one target of a running drain.
type Node struct {
	Name string
	// Total counts the pods that had to leave it, and Left those that still have to.
	Total int
	Left  int
	Done  bool
	// Wait is what the node itself waits for, if anything.
	Wait Wait
	// Pods are the first few that are left.
	Pods []Pod
}

// Pod is a pod that is still on a target, and why.
type Pod struct {
	Namespace string
	Name      string
	Node      string
	Wait      Wait
}

func (p Pod) String() string {
	return fmt.Sprintf("%s/%s on %s: %s", p.Namespace, p.Name, p.Node, p.Wait.Message)
}

// Wait is why a pod or a node is not done. As in a Kubernetes condition, code
// goes by the reason and people read the message. The zero value is no wait.
type Wait struct {
	Reason  WaitReason
	Message string
}

// Waiting makes a Wait.
func Waiting(reason WaitReason, format string, args ...any) Wait {
	return Wait{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// WaitReason is the kind of a Wait.
type WaitReason int

// The kinds of wait.
const (
	NotWaiting WaitReason = iota

	// Queued is a pod behind the limit on requests in flight.
	Queued
	// Evicting is a pod whose eviction has been sent.
	Evicting
	Terminating
	// NoKubelet is a pod on a node that is unreachable or deleted.
	NoKubelet
	// RunsToCompletion is a pod that is left to finish by itself.
	RunsToCompletion
	// NeedsFlag is a pod that may not be evicted without a further flag.
	NeedsFlag
	// Stays is a pod that is left on its node on purpose.
	Stays
	// EarlierTier is a pod that goes after others which have not left yet.
	EarlierTier
	// PDB is a pod whose PodDisruptionBudget allows no disruption.
	PDB
	// ImplicitBudget is a pod that waits for a sibling's replacement, although no PDB asks it to.
	ImplicitBudget
	// LastReadyPod is a workload's last Ready pod, whose siblings' replacements do not turn Ready.
	LastReadyPod
	// LastBackend is a webhook's last pod, which is not known to be able to come back.
	LastBackend
	// Surge is a pod that stays until its replacement is available, or whose replacement did not get so far.
	Surge
	// BackOff is a pod whose last eviction failed.
	BackOff
	Throttled
	HealthCheck

	// NodeTurn is a node behind the limit on parallel nodes, or a pod on one.
	NodeTurn
	Cordon
	VolumeDetach
	// ReplacementsReady is a node whose pods' replacements are not Ready yet.
	ReplacementsReady
	// NodeBack is a node that a roll has taken out, and that is not back.
	NodeBack
)
