// Package report renders one Document as text, JSON, Markdown, HTML, SARIF, a policy report or Prometheus metrics.
package report

import (
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/status"
)

// Document is everything that a command has to say.
type Document struct {
	status.Result
	Command string
	Version string
	// By is who ran the command, and on which machine, as the records have it.
	By string
	// Words is how the front end has options and commands spelt.
	Words wording.Style

	HasTerraformPlan bool
	// FailsOnWarnings is set if only its warnings keep the plan from passing.
	FailsOnWarnings bool

	// Cause says why Run failed or did not start.
	Cause string
	// Error is set when the command ended before it had a report to give.
	Error string

	// Next is the command to paste, and Restore the one that undoes Run.
	Next    []string
	Restore []string
	// Reopen has the commands that open the nodes again, if they come back.
	Reopen [][]string
	// NextPasses is set if Next has the flags of WayOut.
	NextPasses bool
	// Instead, if set, stands for such a Next in a report for people who have no command line to change.
	Instead []Step
	// NextAssumesNodes is set if Next plans with nodes that do not exist.
	NextAssumesNodes bool
	// NextIsLive is set if Next reads the cluster, where this command read files.
	NextIsLive bool
	// NextDrains is set if Next is a drain, for which the new pools have to exist.
	NextDrains bool
}

// Step is a sentence, and the command or the lines to paste, if it has any.
type Step struct {
	Text    string
	Command []string
	Lines   []string
}

// judgesApply reports whether the verdict is on a Terraform apply, and not on a drain that comes before it.
func (d *Document) judgesApply() bool {
	return d.HasTerraformPlan && (d.Command == "plan" || d.Command == "fix")
}

func (d *Document) findings() []wording.Finding { return d.Words.All(d.Findings) }

func (d *Document) hasEstimate() bool {
	hangs := slices.ContainsFunc(d.Pods, func(pod plan.Pod) bool { return pod.Outcome == plan.OutcomeBlocked })
	return d.Estimate.Waves > 0 && d.Verdict.Passes() && !hangs
}

// Shell quotes a command for a POSIX shell.
func Shell(command []string) string { return shellescape.QuoteCommand(command) }
