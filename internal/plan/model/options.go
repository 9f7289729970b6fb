package model

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Options describe one drain.
type Options struct {
	order.Options
	Targets []string
	// Selection is how the targets were chosen. The zero value stands for their names.
	Selection          snapshot.Targets
	AssumeReplacements bool
	// Returning says that the targets will come back, as after a reboot.
	Returning bool
	// Replaced says that they will not, and that new nodes take their places.
	Replaced bool
	// Roll, if set, has the targets go in batches. InRoll is set for one such batch, and InLargeRoll too if the roll has many pods.
	Roll                *Roll
	InRoll, InLargeRoll bool
	// OnlyTargets leaves out the checks that look at the rest of the cluster.
	OnlyTargets bool
	// NewPools join the cluster before the drain.
	NewPools []pool.Pool
	// Removals, LatePools and Given come from a Terraform plan. Given are the findings that need no simulation.
	Removals  []Removal
	LatePools []LatePool
	Given     []finding.Finding
	// AllBudgets makes a blocker of each PDB in the cluster that never allows an eviction, as AKS may before an upgrade.
	AllBudgets bool
	// Scope narrows which budgets a teardown clears, and Release is what a whole teardown deletes first within it.
	Scope   Scope
	Release leftover.Release
	Timeout time.Duration
	// MaxParallelNodes is how many nodes are drained at a time; zero means all. Soak is the pause after each.
	MaxParallelNodes int
	Soak             time.Duration
	StateNamespace   string
	// RunID is the ID of the calling run. Its own changes are not reported as left over.
	RunID string
	// Handovers has the Deployments whose pods leave their ReplicaSet first, and how many of each at a time.
	Handovers map[snapshot.Ref]int
	// DeletesOverlapped lets such a pod be deleted if it is under several PDBs, as no eviction can then succeed.
	DeletesOverlapped bool
	Depth             Depth
}

// Depth says how far a plan looks into the other choices that the scheduler might make.
type Depth int

// The depths.
const (
	// Thorough finds every warning too.
	Thorough Depth = iota
	// BlockersOnly has the blockers of a Thorough plan, and costs far less.
	BlockersOnly
	// Quick takes the scheduler's likely choice, and tries no other.
	Quick
)

// Scope is some of the namespaces. The zero value is all.
type Scope struct{ Namespaces, Excluded []string }

// Covers reports whether a namespace is in scope.
func (s Scope) Covers(namespace string) bool {
	included := len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, namespace)
	return included && !slices.Contains(s.Excluded, namespace)
}

// SurgesByHandover reports whether a surge adds no replica. A check of all PDBs is of their status before the drain, so needs replicas.
func (o Options) SurgesByHandover() bool { return o.Mode == mode.Drain && !o.AllBudgets }

// GraceOf is how long a pod gets to stop.
func (o Options) GraceOf(pod *snapshot.Pod) time.Duration {
	return ptr.Deref(o.Grace, pod.Spec.Grace())
}

func (o Options) targetSet() map[string]bool {
	targets := map[string]bool{}
	for _, name := range o.Targets {
		targets[name] = true
	}
	return targets
}
