package engine

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/status"
)

// Offer is a way out of a blocked plan.
type Offer struct {
	// Blocked is the plan under the options that were given. Its WayOut has the settings to add.
	Blocked Result
	// Proposal has the plan with those settings.
	Proposal
}

// acceptedOffer is what the caller has said yes to.
type acceptedOffer struct {
	settings []finding.Setting
	shown    status.Result
}

// attempt is one whole call of Drain or Roll. The engine and the options already have what they can take of the offered settings.
type attempt func(e *Engine, options DrainOptions, offered []finding.Setting) Result

// offeringWayOut makes a call, and if that is blocked, offers to make it again with the settings under which it passes.
func (e *Engine) offeringWayOut(ctx context.Context, options DrainOptions, call attempt) Result {
	blocked := call(e, options, nil)
	if options.Offer == nil || options.Approved || options.DryRun != NoDryRun || !blocked.mayBeOffered() {
		return blocked
	}
	settings := blocked.WayOut.Settings
	amended, amendedOptions := e.with(options, settings)

	// The search for a way out looks only for blockers. A dry run also finds the warnings, and checks the permissions.
	trial := amendedOptions
	trial.DryRun = DryRunClient
	planned := call(amended, trial, settings)
	if planned.Outcome != Succeeded || planned.NothingToDo != "" {
		return blocked
	}
	proposal := Proposal{Result: planned, Changes: len(planned.Changes), Nodes: len(planned.Nodes)}
	if !e.awaitAnswer(ctx, options, Offer{Blocked: blocked, Proposal: proposal}) {
		return blocked
	}

	// The answer may have taken long, so the run plans afresh.
	amendedOptions.accepted = &acceptedOffer{settings: settings, shown: planned.Result}
	result := call(amended, amendedOptions, settings)
	if result.WayOut != nil {
		// A way out is what to add to the options that the caller gave.
		result.WayOut.Settings = slices.Concat(settings, result.WayOut.Settings)
	}
	return result
}

// awaitAnswer gives up at the timeout, so that a terminal at which nobody sits does not hold the call for ever.
func (e *Engine) awaitAnswer(ctx context.Context, options DrainOptions, offer Offer) bool {
	if timeout := ptr.Deref(e.config.Timeout, DefaultTimeout); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	return options.Offer(ctx, offer)
}

// mayBeOffered reports whether a call was blocked before its first write, and only by what settings clear.
func (r Result) mayBeOffered() bool {
	way := r.WayOut
	if r.Outcome != Blocked || r.Run.Phase != status.NotStarted || way == nil {
		return false
	}
	passes := len(way.Settings) > 0 && len(way.Remaining()) == 0 && !way.NeedsNodes
	return passes && way.Mode == mode.Drain && !slices.ContainsFunc(way.Settings, needsOwnDecision)
}

// offeredExceptions cost no lasting outage and no volume, and a report has a line on the cost of each.
var offeredExceptions = []finding.RuleID{rules.DoNotDisrupt, rules.DrainOrder}

// needsOwnDecision reports whether the user has to give a setting, as a yes is too easily said.
func needsOwnDecision(setting finding.Setting) bool {
	return setting.Option == option.Allow && !slices.Contains(offeredExceptions, setting.Exception.Rule)
}

// with returns copies of the engine and the options that have the settings.
func (e *Engine) with(options DrainOptions, settings []finding.Setting) (*Engine, DrainOptions) {
	amended := *e
	for _, setting := range settings {
		options.Fixes.Grant(setting)
		switch setting.Option {
		case option.Force:
			options.Pods.Force = true
		case option.DeleteEmptyDir:
			options.Pods.DeleteEmptyDir = true
		case option.Allow:
			options.Rules.Allow = append(slices.Clip(options.Rules.Allow), setting.Exception)
		case option.Timeout:
			amended.config.Timeout = new(max(setting.Timeout, ptr.Deref(amended.config.Timeout, 0)))
		}
	}
	return &amended, options
}

// covers reports whether the yes holds for a fresh plan: it has no new node, change, risk, loss or warning.
func (a *acceptedOffer) covers(fresh status.Result) bool {
	shown := a.shown
	for _, change := range fresh.Changes {
		if !slices.ContainsFunc(shown.Changes, func(other fix.Change) bool { return sameChange(change, other) }) {
			return false
		}
	}
	return sets.New(shown.Nodes...).HasAll(fresh.Nodes...) &&
		len(fix.NewRisks(fresh.Changes, shown.Changes)) == 0 &&
		costs(shown.Findings).IsSuperset(costs(fresh.Findings))
}

// checkLosses refuses a later plan in which an offered switch loses the data of a workload that was not shown.
func (a *acceptedOffer) checkLosses(shown, later []finding.Finding) error {
	known := costs(shown)
	for _, f := range later {
		override := finding.Setting{Option: rules.Of(f.Rule).OverriddenBy}
		if isLoss(f) && slices.Contains(a.settings, override) && !known.Has(f.Key()) {
			return fmt.Errorf("the next batch needs %s for %s, which the plan did not show", override.Option, f.Subject)
		}
	}
	return nil
}

func isLoss(f finding.Finding) bool { return rules.Of(f.Rule).OverriddenBy != "" && !f.Awaited }

// costs identifies the warnings and the losses. A loss that an option allows is only a note.
func costs(findings []finding.Finding) sets.Set[finding.Key] {
	keys := sets.New[finding.Key]()
	for _, f := range findings {
		if f.Severity != finding.Note || isLoss(f) {
			keys.Insert(f.Key())
		}
	}
	return keys
}
