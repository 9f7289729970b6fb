package status

import (
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/audit"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/terraform"
)

// Result is all that a call found and did, as far as it got.
type Result struct {
	plan.Summary
	Context string
	Cluster Cluster
	// Started is when the call began.
	Started time.Time
	// NothingToDo says why, if an option made a success of a missing target or cluster.
	NothingToDo string

	Changes []fix.Change
	// Cleared are the blockers that Changes remove.
	Cleared []finding.Finding
	// Releases are what a teardown is to delete first.
	Releases []leftover.Resource
	// Terraform has what a Terraform plan does to this cluster's pools.
	Terraform []terraform.Change
	// WayOut is set by a plan, and by a run that its plan stopped, unless the verdict is unknown.
	WayOut *fix.WayOut

	// Audit is set by an audit, and Run by a drain, a teardown and a fix.
	Audit *audit.Audit
	Run   *Run
	// Records say what became of each recorded change.
	Records []record.Result
}

// Cluster tells one cluster from another, which the name of a context does not. What is not known is empty.
type Cluster struct {
	// Server is the address without credentials.
	Server  string
	Version string
	// UID is that of the kube-system namespace.
	UID string
	// Files names what was read in place of a live cluster. TakenAt is set if that was a saved snapshot.
	Files   string
	TakenAt time.Time
}

// RecordsWith lists the records that ended in a status.
func (r Result) RecordsWith(wanted record.Status) []record.Result {
	return slices.DeleteFunc(slices.Clone(r.Records), func(result record.Result) bool { return result.Status != wanted })
}
