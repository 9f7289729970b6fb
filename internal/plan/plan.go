// Package plan says whether a drain will finish, and why not.
package plan

import (
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/plan/budget"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/order"
	"github.com/drainguard/drainguard/internal/plan/place"
	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Verdict is the answer.
type Verdict string

// The verdicts.
const (
	Drainable Verdict = "drainable"
	Waits     Verdict = "waits"
	Blocked   Verdict = "blocked"
	Unknown   Verdict = "unknown"
)

// Options describe one drain.
type Options struct {
	order.Options
	Targets            []string
	AssumeReplacements bool
	DisableEviction    bool
	// Delegated is set when someone else drains, with filters of their own.
	Delegated bool
	// WholeCluster is set when a teardown leaves no node behind.
	WholeCluster bool
	// SkipDrain is set when only the budgets are to be cleared.
	SkipDrain bool
	// Namespaces, if set, and Excluded narrow which budgets a teardown clears.
	Namespaces, Excluded []string
	Allow                []string
	Timeout              time.Duration
	// Grace overrides each pod's grace period; nil keeps it.
	Grace          *time.Duration
	StateNamespace string
	// RunID is the ID of the run that asks, whose own changes are not left over.
	RunID string
	// Quick skips the probes of whether the scheduler's choice matters.
	Quick bool
}

// Clears reports whether a teardown clears the budgets of a namespace.
func (o Options) Clears(namespace string) bool {
	return (len(o.Namespaces) == 0 || slices.Contains(o.Namespaces, namespace)) && !slices.Contains(o.Excluded, namespace)
}

// Plan is the simulated drain.
type Plan struct {
	Verdict  Verdict
	Nodes    []string
	Pods     []Pod
	Findings []finding.Finding
	Estimate Estimate
	// Items and Sorter let the real drain follow the same order.
	Items  []*order.Item
	Sorter *order.Sorter
	// Grows is set when the drain counts on an autoscaler's new nodes.
	Grows bool
}

// Pod is what the simulation did with one pod.
type Pod struct {
	Namespace   string        `json:"namespace"`
	Name        string        `json:"name"`
	Node        string        `json:"node"`
	Budgets     []string      `json:"budgets"`
	EvictionNow budget.Answer `json:"evictionNow"`
	Outcome     string        `json:"outcome"`
}

// The outcomes.
const (
	OutcomeEvict   = "evict"
	OutcomeWait    = "wait"
	OutcomeSkip    = "skip"
	OutcomeBlocked = "blocked"
)

// drain is one plan in the making.
type drain struct {
	*Planner
	Options
	targets map[string]bool
	items   []*order.Item
	// moving are the pods that have to leave, by workload.
	moving groups[snapshot.Ref]
	result *sim.Result
	chances
	findings []finding.Finding
	waiting  map[*snapshot.Pod]bool
	unknown  bool
}

// drainRules is every rule that concerns a drain. All of them run.
var drainRules = []func(*drain){
	(*drain).stuckOnBudgets, (*drain).waits, (*drain).budgetsAtRisk, (*drain).filters, (*drain).stopping,
	(*drain).unreachableNodes, (*drain).returning, (*drain).homeless, (*drain).unmodelled, (*drain).strandedVolumes, (*drain).availability,
	(*drain).webhooksDown, (*drain).failedCalls, (*drain).lockouts, (*drain).fragileWebhooks,
}

// clusterRules look past the targets, and only ever warn or leave the verdict unknown.
var clusterRules = []func(*drain){(*drain).budgetsElsewhere, (*drain).generators, (*drain).cloudResources, (*drain).state}

// Plan simulates a drain and applies the rules.
func (p *Planner) Plan(options Options) *Plan {
	d := &drain{Planner: p, Options: options, targets: map[string]bool{}, waiting: map[*snapshot.Pod]bool{}}
	for _, name := range options.Targets {
		d.targets[name] = true
	}
	sorter := d.simulate()
	if d.result.Interlocked {
		d.Flat = true
		sorter = d.simulate()
	}
	d.probeChoices()
	rules := drainRules
	if d.SkipDrain {
		rules = []func(*drain){(*drain).unclearedBudgets, (*drain).strandedVolumes}
	}
	if !d.Quick {
		rules = slices.Concat(rules, clusterRules)
	}
	for _, rule := range rules {
		rule(d)
	}
	d.unread()
	plan := &Plan{Nodes: options.Targets, Findings: d.findings, Items: d.items, Sorter: sorter, Estimate: d.estimate(), Pods: d.outcomes()}
	plan.Grows = slices.ContainsFunc(d.result.Waits, func(w sim.Wait) bool { return w.Growth != nil })
	plan.Verdict = Drainable
	if d.unknown {
		plan.Verdict = Unknown
	} else if len(d.waiting) > 0 {
		plan.Verdict = Waits
	}
	plan.Add(options.Allow)
	return plan
}

// Add takes in further findings, applies --allow, and settles the verdict.
func (p *Plan) Add(allow []string, more ...finding.Finding) {
	p.Findings = append(p.Findings, more...)
	settle(p.Findings, allow)
	if p.Verdict != Unknown && finding.Count(p.Findings, finding.Blocker) > 0 {
		p.Verdict = Blocked
	}
}

func settle(findings []finding.Finding, allow []string) {
	for i := range findings {
		f := &findings[i]
		// What could not be read is never a pass.
		if f.Severity == finding.Blocker && f.Rule != finding.Permission && slices.Contains(allow, f.Rule) {
			f.Severity = finding.Warning
		}
		if f.Subject.Name != "" && !slices.Contains(f.Objects, f.Subject) {
			f.Objects = append(f.Objects, f.Subject)
		}
	}
	finding.Sort(findings)
}

func (d *drain) simulate() *order.Sorter {
	sorter := order.NewSorter(d.Snap, d.Budgets, d.Webhooks, d.suspended, d.Options.Options)
	d.items, d.moving = sorter.Items(d.Targets), groups[snapshot.Ref]{}
	for _, item := range d.items {
		if item.Goes() && item.Pod.Active() {
			d.moving.add(item.Pod.Workload, item.Pod)
		}
	}
	d.result = d.run(d.items, place.Taste{})
	return sorter
}

func (d *drain) report(f finding.Finding) { d.findings = append(d.findings, f) }

func (d *drain) outcomes() []Pod {
	blocked := map[*snapshot.Pod]bool{}
	for _, stuck := range d.result.Stuck {
		blocked[stuck.Pod] = stuck.Guard == nil
	}
	for _, f := range d.findings {
		for _, pod := range f.Pods {
			blocked[pod] = blocked[pod] || (f.Severity == finding.Blocker && !slices.Contains(d.Allow, f.Rule))
		}
	}
	pods := make([]Pod, 0, len(d.items))
	for _, item := range slices.SortedFunc(slices.Values(d.items), func(a, b *order.Item) int { return a.Pod.Ref().Compare(b.Pod.Ref()) }) {
		source := item.Pod
		pod := Pod{Namespace: source.Namespace, Name: source.Name, Node: source.Node, Budgets: []string{}, EvictionNow: d.actual.Budgets.Now(source), Outcome: OutcomeEvict}
		for _, b := range d.actual.Budgets.Over(source.Cohort) {
			pod.Budgets = append(pod.Budgets, b.Ref.Name)
		}
		switch {
		case !item.Goes() || d.SkipDrain:
			pod.Outcome = OutcomeSkip
		case blocked[source]:
			pod.Outcome = OutcomeBlocked
		case d.waiting[source]:
			pod.Outcome = OutcomeWait
		}
		pods = append(pods, pod)
	}
	return pods
}
