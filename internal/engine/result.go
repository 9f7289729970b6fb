package engine

import (
	"errors"
	"fmt"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/status"
)

// Outcome is how a call ended.
type Outcome int

// The outcomes. Those up to ChangesLeft have the value of their exit code.
const (
	Succeeded Outcome = iota
	// Blocked is a plan that does not pass. Nothing was changed.
	Blocked
	// Undecided is a call that could not decide or start. Nothing was changed.
	Undecided
	// Unfinished is a run that started and failed. Its fixes and cordons were undone.
	Unfinished
	// ChangesLeft is a run that could not undo all its changes.
	ChangesLeft
	// CommandFailed is a Fix whose command failed. The fixes were undone, and Err is a *CommandError.
	CommandFailed
)

// The errors of a call that a plan or a permission check stopped. The findings say why.
var (
	ErrBlocked     = errors.New("blocked, and nothing was changed")
	ErrWarnings    = fmt.Errorf("the plan has warnings and %s is warning, so nothing was changed", option.FailOn)
	ErrCannotStart = errors.New("cannot start, and nothing was changed")
)

// CommandError is a command of Fix that ran, and did not exit 0.
type CommandError struct {
	Name string
	Code int
}

func (e *CommandError) Error() string { return fmt.Sprintf("%s exited with code %d", e.Name, e.Code) }

// Result is how a call ended, with all that it found and did.
type Result struct {
	status.Result
	Outcome Outcome
	// Err is nil if the call succeeded, or if only its undo failed; Records then say why.
	Err error
	// Access is set by a DryRunAccess.
	Access Access
}

// ExitCode is the code with which a command should end.
func (r Result) ExitCode() int {
	if failed, isCommand := errors.AsType[*CommandError](r.Err); isCommand && r.Outcome == CommandFailed {
		return failed.Code
	}
	return int(r.Outcome)
}

// Stopped reports whether the findings stopped the call.
func (r Result) Stopped() bool { return r.Outcome == Blocked || errors.Is(r.Err, ErrCannotStart) }

// StillFailing lists the findings that keep the plan from passing, even with the settings of its WayOut.
func (r Result) StillFailing(failOnWarning bool) []finding.Finding {
	findings := r.Findings
	if r.WayOut != nil {
		findings = r.WayOut.Findings
	}
	return finding.Filter(findings, func(f finding.Finding) bool {
		return f.Severity == finding.Blocker || (f.Severity == finding.Warning && failOnWarning)
	})
}

func (r *Result) setPlan(chosen fix.Outcome) {
	r.Summary = chosen.Plan.Summary()
	r.Changes = chosen.Changes
	r.Cleared = chosen.Cleared
	if survey := chosen.Plan.Survey; survey != nil && r.Run != nil {
		r.Releases = survey.Released
		r.Run.LeftBehind = chosen.Plan.LeftBehind()
	}
}

// gate turns the verdict into an outcome, and reports whether the call may go on.
func (r *Result) gate(judging Rules) bool {
	switch r.Verdict {
	case plan.Unknown:
		r.fail(Undecided, ErrCannotStart)
	case plan.Blocked:
		r.fail(Blocked, ErrBlocked)
	default:
		return r.gateWarnings(judging)
	}
	return false
}

func (r *Result) gateWarnings(judging Rules) bool {
	if judging.FailOnWarning && finding.Count(r.Findings, finding.Warning) > 0 {
		r.fail(Blocked, ErrWarnings)
	}
	return r.Outcome == Succeeded
}

func (r *Result) fail(outcome Outcome, err error) {
	r.Outcome = outcome
	r.Err = err
}

// addCaveat does nothing in a call that is not a run.
func (r *Result) addCaveat(reason status.CaveatReason, format string, args ...any) {
	if r.Run != nil {
		r.Run.Caveats = append(r.Run.Caveats, status.Caveat{Reason: reason, Message: fmt.Sprintf(format, args...)})
	}
}
