package fix

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
)

// WayOut is what to add to the options so that their plan passes.
type WayOut struct {
	Settings []finding.Setting
	// NeedsNodes is set if the settings are not enough. It was then planned with NewPools,
	// or if there are none, with a fresh copy of each target.
	NeedsNodes bool
	NewPools   []pool.Pool
	// Mode is the kind of drain that it was planned as.
	Mode mode.Mode
	// Findings and Changes are those of the plan with the settings.
	Findings []finding.Finding
	Changes  []Change
}

// Remaining lists the blockers that only a change to the cluster clears.
func (w *WayOut) Remaining() []finding.Finding {
	return finding.Filter(w.Findings, finding.Finding.Blocks)
}

// FindWayOut adds the remedies that blockers offer, and plans again, until no more are offered.
// known is the outcome without any, or nil if that is yet to be planned. It fails if the search was stopped.
func (s *Search) FindWayOut(options model.Options, policy Policy, known *Outcome) (*WayOut, error) {
	start := attempt{search: s, options: options, policy: policy}
	if known == nil {
		known = new(start.with(nil))
	}
	way := start.leastDowntime(*known)
	if !options.AssumeReplacements && slices.ContainsFunc(way.Findings, finding.Finding.BlocksForRoom) {
		way = start.addNodes(way)
	}
	if err := s.meter.Err(); err != nil {
		return nil, err
	}
	return way, nil
}

// attempt is the options to which remedies are added.
type attempt struct {
	search  *Search
	options model.Options
	policy  Policy
}

// addNodes tries first as few as will do, and then one for each target.
func (a attempt) addNodes(way *WayOut) *WayOut {
	given := len(a.options.NewPools) > 0
	// New nodes need a cluster to join, and would be targets too if all nodes are.
	if a.options.Selection.All && !given {
		return way
	}
	// Nobody adds nodes in order to shrink a pool, or to destroy a cluster. The size of a pool is not looked for batch by batch.
	if a.options.CloudPicks() || a.options.Mode == mode.ExternalDestroy || a.options.Roll != nil {
		return way
	}
	try := func(withNodes attempt) {
		if len(way.Remaining()) == 0 {
			return
		}
		if found := withNodes.leastDowntime(withNodes.with(nil)); len(found.Remaining()) < len(way.Remaining()) {
			way = found
			way.NeedsNodes = true
		}
	}
	sized := a
	if sized.options.NewPools = poolsToSize(a.search.cluster.Snap, a.options); len(sized.options.NewPools) > 0 {
		try(sized)
	}
	if a.options.AssumeReplacements = true; !given {
		try(a)
	}
	return way
}

// leastDowntime prefers SurgeFirst to the remedies that would take a workload down.
func (a attempt) leastDowntime(outcome Outcome) *WayOut {
	way := a.from(outcome)
	if len(way.Settings) == 0 || way.downtimes() == 0 || a.options.Mode != mode.Drain || a.policy.SurgeFirst {
		return way
	}
	surgeFirst := finding.Setting{Option: option.SurgeFirst}
	a.set(surgeFirst)
	other := a.from(a.with(nil))
	if other.downtimes() >= way.downtimes() || len(other.Remaining()) > len(way.Remaining()) {
		return way
	}
	other.Settings = append(other.Settings, surgeFirst)
	return other
}

// downtimes counts the changes and the exceptions that may take a workload down.
func (w *WayOut) downtimes() int {
	count := len(finding.Filter(w.Findings, func(f finding.Finding) bool { return f.Accepted && rules.Of(f.Rule).Downtime }))
	for _, change := range w.Changes {
		if change.Risk.Downtime() {
			count++
		}
	}
	return count
}

func (a attempt) from(outcome Outcome) *WayOut {
	// Each round uncovers the blockers that the last ones hid.
	var added []finding.Setting
	for more := a.untried(added, outcome); len(more) > 0; more = a.untried(added, outcome) {
		added = append(added, more...)
		slices.SortFunc(added, func(x, y finding.Setting) int {
			return cmp.Or(cmp.Compare(x.Option, y.Option), cmp.Compare(x.Value(), y.Value()))
		})
		outcome = a.with(added)
	}
	used := slices.DeleteFunc(slices.Clone(added), func(setting finding.Setting) bool { return !a.uses(outcome, setting) })
	if len(used) < len(added) && outcome.Plan.Verdict != plan.Blocked {
		if fewer := a.with(used); fewer.Plan.Verdict == outcome.Plan.Verdict {
			added, outcome = used, fewer
		}
	}
	return &WayOut{
		Settings: added,
		NewPools: outcome.Plan.NewPools,
		Mode:     a.options.Mode,
		Findings: outcome.Plan.Findings,
		Changes:  outcome.Changes,
	}
}

// untried takes from each blocker its first remedy that has not been tried.
func (a attempt) untried(added []finding.Setting, outcome Outcome) []finding.Setting {
	tried := sets.New(added...)
	isNew := func(setting finding.Setting) bool { return !tried.Has(setting) && !a.has(setting) }
	more := sets.New[finding.Setting]()
	for _, f := range finding.Filter(outcome.Plan.Findings, finding.Finding.Blocks) {
		offered := f.Offered()
		if i := slices.IndexFunc(offered, func(r finding.Remedy) bool { return slices.ContainsFunc(r.Settings, isNew) }); i >= 0 {
			more.Insert(offered[i].Settings...)
		}
	}
	return slices.DeleteFunc(more.UnsortedList(), func(setting finding.Setting) bool { return !isNew(setting) })
}

// has reports whether the user gave a setting.
func (a attempt) has(setting finding.Setting) bool {
	switch setting.Option {
	case option.Fix:
		return a.policy.Generated
	case option.Surge:
		return a.policy.surges()
	case option.FixPDB:
		return a.policy.names(setting.PDB)
	}
	return false
}

// uses reports whether a setting may have had a part in an outcome.
func (a attempt) uses(outcome Outcome, setting finding.Setting) bool {
	anyChange := func(test func(Change) bool) bool { return slices.ContainsFunc(outcome.Changes, test) }
	switch setting.Option {
	case option.Surge:
		return anyChange(func(c Change) bool { return c.Action == Surge })
	case option.FixPDB:
		return anyChange(func(c Change) bool { return c.Object == setting.PDB })
	case option.Fix:
		return anyChange(func(c Change) bool {
			if b := a.search.cluster.Budgets.Get(c.Object); b != nil {
				return a.search.cluster.OriginOf(b).Generated
			}
			return (c.Action != Surge && c.Action != SurgeFirst) || c.Risk.Any()
		})
	}
	return true
}

func (a attempt) with(settings []finding.Setting) Outcome {
	for _, setting := range settings {
		a.set(setting)
	}
	if a.options.Roll != nil {
		return a.search.chooseRoll(a.options, a.policy)
	}
	return a.search.sizeAndChoose(a.options, a.policy).settled()
}

// Grant allows the fix that a setting stands for. Any other setting changes nothing.
func (a *Allowed) Grant(setting finding.Setting) {
	switch setting.Option {
	case option.Fix:
		a.Generated = true
	case option.FixPDB:
		a.Named = append(slices.Clip(a.Named), setting.PDB)
	case option.Surge:
		a.Surge = true
	case option.SurgeFirst:
		a.SurgeFirst = true
	}
}

func (a *attempt) set(setting finding.Setting) {
	a.policy.Grant(setting)
	switch setting.Option {
	case option.SurgeFirst:
		a.options.DeletesOverlapped = true
	case option.Force:
		a.options.Force = true
	case option.DeleteEmptyDir:
		a.options.DeleteEmptyDir = true
	case option.Allow:
		a.options.Allow = append(slices.Clip(a.options.Allow), setting.Exception)
	case option.Timeout:
		a.options.Timeout = max(a.options.Timeout, setting.Timeout)
	case option.NodeTimeout:
		roll := *a.options.Roll
		roll.NodeTimeout = max(roll.NodeTimeout, setting.Timeout)
		a.options.Roll = &roll
	}
}
