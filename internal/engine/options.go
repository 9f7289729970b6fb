package engine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
	"github.com/drainguard/drainguard/internal/roll"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
	"github.com/drainguard/drainguard/internal/terraform"
)

// The defaults. With them, the zero value of every options type is safe.
const (
	DefaultTimeout         = 30 * time.Minute
	DefaultStallTimeout    = 30 * time.Second
	DefaultUnreachableWait = 30 * time.Second
	DefaultBalancerWait    = 30 * time.Second
	DefaultNodeTimeout     = 30 * time.Minute
	DefaultMaxUnavailable  = "25%"
	DefaultMaxHold         = 2 * time.Hour
)

// Rules say how findings are made and weighed.
type Rules struct {
	// GeneratedBy selects the PDBs of generators other than Kyverno.
	GeneratedBy []labels.Selector
	// Allow turns the blockers that it covers into warnings.
	Allow         finding.Exceptions
	FailOnWarning bool
}

// Fixes say what may be changed to let a drain finish.
type Fixes = fix.Allowed

// Pods say which pods go, and how.
type Pods = order.Filters

// Scope narrows a call to some namespaces.
type Scope = model.Scope

// PlanOptions describe a drain.
type PlanOptions struct {
	Targets snapshot.Targets
	// Terraform, if set, gives the targets and the new pools instead. TerraformCluster says which of its clusters this is.
	Terraform        *terraform.Plan
	TerraformCluster string
	// MissingOK makes it a success that a target matches no node.
	MissingOK bool
	// Returning says that the targets will come back, so that data and lone replicas may wait for them.
	Returning bool
	// AssumeReplacements plans as if each target first gets a fresh copy, as in a surge upgrade.
	AssumeReplacements bool
	// AddPools are nodes that do not exist yet. They are for Plan and Fix.
	AddPools []pool.Spec
	// AllPDBs requires that no PDB in the cluster rules out every eviction, as AKS may before an upgrade.
	AllPDBs bool
	// External has Plan judge a drain that another tool runs, as Fix does.
	External bool
	// AssumeNoPDBs accepts files that contain no PDB.
	AssumeNoPDBs bool
	// NoProbe sends no dry-run pod.
	NoProbe bool
	// DrainRules is the path of a file of Cluster API's MachineDrainRules, or empty.
	DrainRules string

	Rules  Rules
	Fixes  Fixes
	Pods   Pods
	Pacing Pacing
}

// DryRun says whether a run stops before its first write.
type DryRun int

// The kinds of dry run, as in kubectl.
const (
	NoDryRun DryRun = iota
	DryRunClient
	// DryRunServer also has the API server check each change.
	DryRunServer
	// DryRunAccess is for Drain and Teardown. It checks only the cluster, the targets and the permissions,
	// for a run that is to come much later, when the cluster's blockers will be others.
	DryRunAccess
)

// WriteOptions are common to the calls that write.
type WriteOptions struct {
	// RunID names the run in its records. The default is a new one. No two live runs may share one.
	RunID string
	// By says in the records who started the run, and on which machine.
	By string
	// RenewEvery is the heartbeat's interval. The default is record.DefaultRenewal.
	RenewEvery *time.Duration
	DryRun     DryRun

	// Approved gives consent in advance, which also covers fixes that turn out to be needed midway.
	Approved bool
	// Approve is asked otherwise, before anything but a cordon or an eviction. An error
	// refuses, and so does a nil Approve. Its consent covers later fixes too, but for one that has a warning.
	Approve func(context.Context, Proposal) error
	// Planned, if set, is given the plan of a run that is about to ask or start. An error stops the run.
	Planned func(Result) error
	// accepted is set in the run that follows a yes to an Offer.
	accepted *acceptedOffer

	// Abandon, if set, stops the undo when it is closed. The call's context does
	// not: a run that is cancelled still puts its changes back.
	Abandon <-chan struct{}
}

// Proposal is what a run asks approval for.
type Proposal struct {
	// Result has the plan, or the records to restore.
	Result Result
	// Changes counts the changes to make or undo.
	Changes int
	// Nodes counts the nodes to empty.
	Nodes int
	// Late is set for changes that turn out to be needed midway. Result then has only those.
	Late bool
}

// Pacing sets a drain's pace, and when it gives up.
type Pacing struct {
	// MaxParallelNodes is how many nodes are drained at a time; zero means all. The default is all, or one if there is a Soak.
	MaxParallelNodes *int
	// Soak is the pause between one node's end and the next one's start.
	Soak time.Duration
	// WaitReady makes a node done only when its pods' replacements are Ready.
	WaitReady bool
	// StallTimeout is how long a blocker that waiting cannot clear is tolerated. The default is DefaultStallTimeout.
	StallTimeout *time.Duration
	// UnreachableWait bounds the waits that no kubelet can end. The default is DefaultUnreachableWait.
	UnreachableWait *time.Duration
	// HealthCheck, if set, is polled; evictions pause while it returns an error.
	HealthCheck func(context.Context) error
}

func (p Pacing) parallelNodes() int {
	if p.MaxParallelNodes == nil && p.Soak > 0 {
		return 1
	}
	return ptr.Deref(p.MaxParallelNodes, 0)
}

func (p Pacing) stallTimeout() time.Duration { return ptr.Deref(p.StallTimeout, DefaultStallTimeout) }

// DrainOptions are those of Drain.
type DrainOptions struct {
	PlanOptions
	WriteOptions
	// KeepFixes leaves the fixes after a success, until a restore.
	KeepFixes bool
	// KeepCordon leaves the cordons after a failure.
	KeepCordon bool
	// BalancerWait is how long the load balancers get to drop the emptied nodes. Zero leaves the nodes in them.
	// The default is DefaultBalancerWait. A teardown has none.
	BalancerWait *time.Duration
	// Observe reads the nodes and pods once more after the evictions, so that the result's Layout is the real one.
	Observe bool
	// Progress, if set, is called a few times a second while pods are evicted, and
	// with no nodes once that is over. The drain waits for it.
	Progress func(status.Progress)
	// Offer, if set, is asked whether a Drain or a Roll that only settings keep from passing may run with them. Its yes stands
	// for Approve's, unless the plan then has something that the offer lacked. A dry run and an Approved one make no offer.
	Offer func(context.Context, Offer) bool
}

// RollOptions are those of Roll. Pacing's Soak is the pause between batches, and Returning stands for an Expect of a reboot.
type RollOptions struct {
	DrainOptions
	// MaxUnavailable is the most nodes that are out at once. The default is DefaultMaxUnavailable, and at least one.
	MaxUnavailable *intstr.IntOrString
	Expect         Expect
	// Command is run for each node once that is empty, for all of a batch at once. A dry run needs none.
	Command func(context.Context, RolledNode) error
	// Check, if set, has to pass before each batch and after the last.
	Check func(context.Context) error
	// NodeTimeout bounds each batch. The default is DefaultNodeTimeout.
	NodeTimeout *time.Duration
}

// Expect says how a roll knows that a node is done.
type Expect = roll.Expect

// RolledNode is what a roll's command is told.
type RolledNode = roll.Node

// TeardownOptions are those of Teardown.
type TeardownOptions struct {
	DrainOptions
	// WholeCluster says that the other nodes will be destroyed too. Targets.All implies it.
	WholeCluster bool
	// SkipDrain only clears the PDBs. If it is nil, a Terraform plan that still destroys objects in the cluster sets it.
	SkipDrain *bool
	// Release is what to delete first, with no undo. It is only for a whole cluster.
	Release leftover.Release
	// EvictWebhooks evicts the backends of fail-closed webhooks too, last, and the controllers that the destroy needs.
	EvictWebhooks bool
	// Scope narrows which PDBs are suspended, and what is released.
	Scope Scope
}

// FixOptions are those of Fix.
type FixOptions struct {
	PlanOptions
	WriteOptions
	// Command, if set, runs while the fixes are held, and they are put back after it.
	// Its context has no timeout. It returns a *CommandError if it ran and failed.
	Command func(context.Context) error
	// For, if set, holds the fixes for that long instead, and then puts them back.
	For *time.Duration
	// KeepFixes leaves the fixes after Command succeeds. With neither Command nor For they always stay.
	KeepFixes bool
	// BestEffort makes the fixes that are safe, and succeeds, although other blockers stay.
	BestEffort bool
}

// RestoreOptions are those of Restore. Unless they say what to undo, it only lists.
type RestoreOptions struct {
	WriteOptions
	// Run is the ID of the run to undo.
	Run string
	All bool
	// FieldManagers instead takes drainguard out of the field managers of objects that no run holds.
	FieldManagers bool
}

// AuditOptions are those of Audit.
type AuditOptions struct {
	Rules Rules
	// Change, if it has paths, is laid over the cluster, and only what it adds counts.
	Change Files
	// Scope narrows the findings.
	Scope Scope
	// These are as in PlanOptions.
	AssumeReplacements bool
	AddPools           []pool.Spec
	External           bool
}
