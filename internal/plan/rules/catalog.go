// Package rules looks at a simulated drain, or at a cluster, and returns typed facts. Each file has one subject: its rules,
// its facts and its checks. No check sees another's findings. Only Weigh sets them against each other.
package rules

import (
	"fmt"
	"slices"
	"sync"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Rule is one kind of finding, with its traits.
type Rule struct {
	ID finding.RuleID
	// Hangs is set if its blockers keep a drain from finishing. The others are harm that a drain does.
	Hangs bool
	// Permanent is set if no wait clears its blockers.
	Permanent bool
	// FaultOfPDB is set if it is the PDB that is wrong, and not what it guards.
	FaultOfPDB bool
	// KeepsLastPod is set if its blockers stop a drain before the workload is down.
	KeepsLastPod bool
	// Downtime is set if an exception to it lets a workload go down.
	Downtime bool
	// LosesVolume is set if its blockers cost the data of a volume.
	LosesVolume bool
	// OverriddenBy is the option of kubectl drain that evicts such pods, and loses what they hold.
	OverriddenBy option.Name
	// NoException is set if no exception accepts it.
	NoException bool
	// ClusterWide is set if it concerns every namespace, whichever its subject is in.
	ClusterWide bool
}

// subject is one file's part of the catalog.
type subject struct {
	rules []Rule
	drain []check
	audit []func(*Audit) []finding.Finding
}

var subjects = []subject{
	budgetRules,
	latentBudgetRules,
	podRules,
	returnRules,
	replacementRules,
	guessRules,
	availabilityRules,
	volumeRules,
	webhookRules,
	generatorRules,
	leftoverRules,
	inputRules,
	traceRules,
	cloudRules,
}

// Catalog lists every rule.
func Catalog() (all []Rule) {
	for _, s := range subjects {
		all = append(all, s.rules...)
	}
	return all
}

// IDs lists every rule's ID.
func IDs() (ids []string) {
	for _, rule := range Catalog() {
		ids = append(ids, string(rule.ID))
	}
	return ids
}

var byID = sync.OnceValue(func() map[finding.RuleID]Rule {
	index := map[finding.RuleID]Rule{}
	for _, rule := range Catalog() {
		index[rule.ID] = rule
	}
	return index
})

// Of returns a rule's traits. A rule that does not exist has none, and no ID.
func Of(id finding.RuleID) Rule { return byID()[id] }

// Lookup is Of for an ID that a user gave.
func Lookup(id string) (Rule, error) {
	rule := Of(finding.RuleID(id))
	if rule.ID == "" {
		return rule, fmt.Errorf("there is no rule %q; did you mean %s? 'drainguard explain' lists them", id, snapshot.Nearest(id, IDs())[0])
	}
	return rule, nil
}

// check is one look at a simulated drain.
type check struct {
	find func(*model.Drain) []finding.Finding
	when []condition
}

type condition func(*model.Drain) bool

func checking(find func(*model.Drain) []finding.Finding, when ...condition) check {
	return check{find: find, when: when}
}

func movesPods(d *model.Drain) bool         { return d.Mode.MovesPods() }
func skipsDrain(d *model.Drain) bool        { return !d.Mode.MovesPods() }
func drainguardEvicts(d *model.Drain) bool  { return d.Mode.DrainguardEvicts() }
func isExternal(d *model.Drain) bool        { return d.Mode.IsExternal() }
func clusterStays(d *model.Drain) bool      { return d.Mode.ClusterStays() }
func clusterGoes(d *model.Drain) bool       { return !d.Mode.ClusterStays() }
func destroysNodes(d *model.Drain) bool     { return d.Mode.DestroysNodes() }
func keepsAvailability(d *model.Drain) bool { return d.Mode.KeepsAvailability() }

// thorough is for the checks that look past the targets, and never block.
func thorough(d *model.Drain) bool { return d.Depth == model.Thorough && !d.OnlyTargets }

// Judge runs the checks that apply to a drain, and weighs what they find.
func Judge(d *model.Drain) []finding.Finding {
	var found []finding.Finding
	for _, s := range subjects {
		for _, c := range s.drain {
			if d.Err() == nil && !slices.ContainsFunc(c.when, func(holds condition) bool { return !holds(d) }) {
				found = append(found, c.find(d)...)
			}
		}
	}
	return weigh(d, found)
}

// Audit is a cluster, or manifests, to be checked with no one drain in mind.
type Audit struct {
	*model.Cluster
	Scope model.Scope
	// EvalErrs has why a policy could not be evaluated for a manifest.
	EvalErrs map[GeneratorKey]error
	// Shipped, if set, picks the objects of a change.
	Shipped func(snapshot.Ref) bool
}

// Findings runs the checks that need no drain. It applies no exception, and leaves nothing out for its scope.
func (a *Audit) Findings() (found []finding.Finding) {
	for _, s := range subjects {
		for _, find := range s.audit {
			found = append(found, find(a)...)
		}
	}
	return withoutRepeatedKyverno(found)
}

// Covers reports whether a finding is within the audit's scope.
func (a *Audit) Covers(f finding.Finding) bool {
	_, isOurRecord := f.Fact.(UnreadableRecord)
	return f.Subject.Namespace == "" || Of(f.Rule).ClusterWide || isOurRecord || a.Scope.Covers(f.Subject.Namespace)
}
