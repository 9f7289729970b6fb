package rules

import (
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// The rules on pods that may not go, or are slow to.
const (
	Unmanaged                      = finding.Unmanaged
	LocalStorage                   = finding.LocalStorage
	DoNotDisrupt                   = finding.DoNotDisrupt
	JobInterrupted                 = finding.JobInterrupted
	DrainOrder      finding.RuleID = "drain-order-impossible"
	StuckStopping   finding.RuleID = "pod-stuck-terminating"
	SlowStop        finding.RuleID = "pod-slow-stop"
	Unreachable     finding.RuleID = "node-unreachable"
	TimeoutTooShort finding.RuleID = "timeout-too-short"
)

// overrides are the options of kubectl drain that evict a pod in spite of a rule.
var overrides = map[finding.RuleID]option.Name{Unmanaged: option.Force, LocalStorage: option.DeleteEmptyDir}

var podRules = subject{
	rules: []Rule{
		{ID: Unmanaged, Permanent: true, OverriddenBy: overrides[Unmanaged]},
		{ID: LocalStorage, Permanent: true, OverriddenBy: overrides[LocalStorage]},
		{ID: DoNotDisrupt, Permanent: true},
		{ID: JobInterrupted},
		{ID: DrainOrder},
		{ID: StuckStopping, Hangs: true, Permanent: true},
		{ID: SlowStop},
		{ID: Unreachable},
		{ID: TimeoutTooShort},
	},
	drain: []check{
		checking(filters, movesPods),
		checking(impossibleOrder, drainguardEvicts),
		checking(stopping, movesPods),
		checking(unreachableNodes, movesPods),
		checking(outlastsTimeout, drainguardEvicts),
	},
}

// Filtered is pods that one of the drain's filters objects to.
type Filtered struct{ order.Concern }

// EvictsAnyway is the effect of a remedy that overrides a filter.
type EvictsAnyway struct{}

// NoPodSelected is a pod selector that matches nothing to evict.
type NoPodSelected struct{}

// filters follows staging/src/k8s.io/kubectl/pkg/drain/filters.go in kubernetes/kubernetes, as far as that goes.
func filters(d *model.Drain) (found []finding.Finding) {
	type cause struct {
		workload snapshot.Ref
		concern  order.Concern
	}
	var grouped model.Groups[cause]
	for _, item := range d.Items {
		for _, concern := range item.Concerns {
			grouped.Add(cause{workload: item.Pod.Workload, concern: concern}, item.Pod)
		}
	}
	if d.PodSelector != nil && len(d.Items) > 0 && !slices.ContainsFunc(d.Items, (*order.Item).MustLeave) {
		found = append(found, finding.Finding{Rule: DoNotDisrupt, Severity: finding.Warning, Fact: NoPodSelected{}})
	}
	for key, pods := range grouped.All() {
		found = append(found, filtered(d, key.concern, pods))
	}
	return found
}

func filtered(d *model.Drain, concern order.Concern, pods []*snapshot.Pod) finding.Finding {
	f := onPods(concern.Rule, finding.Warning, Filtered{concern}, pods)
	f.Awaited = concern.Handling == order.Await
	override, losesData := overrides[concern.Rule]
	switch {
	case (concern.Rule == JobInterrupted && concern.Handling != order.Refuse) || concern.Handling == order.Keep:
	case f.Awaited:
		f.Severity = finding.Note
	case concern.Handling == order.Refuse:
		f.Severity = blockerIf(!d.Mode.IsExternal())
		setting := finding.Exception{Rule: concern.Rule, Namespace: f.Subject.Namespace, Name: f.Subject.Name}.Setting()
		if losesData {
			setting = finding.Setting{Option: override}
		}
		f.Remedies = remedy(EvictsAnyway{}, setting)
	case d.Allow.Cover(concern.Rule, f.Subject):
		// The exception then accepts it.
		f.Severity = finding.Blocker
	case losesData:
		// By giving the option, the user has already said that this is what they want.
		f.Severity = finding.Note
	}
	return f
}

// OrderImpossible is MachineDrainRules that put a pod ahead of one whose move it waits for.
type OrderImpossible struct{}

// DropsOrder is the effect of accepting that.
type DropsOrder struct{}

func impossibleOrder(d *model.Drain) []finding.Finding {
	if !d.IgnoreRuleOrder {
		return nil
	}
	remedies := remedy(DropsOrder{}, finding.Allowing(DrainOrder))
	return only(finding.Finding{Rule: DrainOrder, Severity: finding.Blocker, Fact: OrderImpossible{}, Remedies: remedies})
}

// Overdue is a pod that should have stopped so long ago.
type Overdue struct{ Late time.Duration }

// LongGrace is pods that may take longer to stop than the run has.
type LongGrace struct{ Grace, Timeout time.Duration }

func stopping(d *model.Drain) (found []finding.Finding) {
	reportIfSlow := func(pods []*snapshot.Pod, grace time.Duration) {
		if d.Timeout > 0 && grace > d.Timeout {
			found = append(found, onPods(SlowStop, finding.Warning, LongGrace{Grace: grace, Timeout: d.Timeout}, pods))
		}
	}
	for _, item := range d.Items {
		pod := item.Pod
		switch {
		case !item.MustLeave() || pod.DeletionTimestamp == nil:
		case sim.Overdue(d.Snap, pod):
			late := d.Snap.TakenAt.Sub(*pod.DeletionTimestamp).Round(time.Second)
			found = append(found, onPods(StuckStopping, finding.Blocker, Overdue{Late: late}, []*snapshot.Pod{pod}))
		case d.Grace == nil && !d.Snap.OnUnreachableNode(pod):
			reportIfSlow([]*snapshot.Pod{pod}, pod.DeletionTimestamp.Sub(d.Snap.TakenAt).Round(time.Minute))
		}
	}
	for _, pods := range d.Moving.All() {
		reportIfSlow(pods, d.GraceOf(pods[0]))
	}
	return found
}

// NoKubelet is a target whose kubelet does not answer.
type NoKubelet struct{}

func unreachableNodes(d *model.Drain) (found []finding.Finding) {
	for _, name := range d.Targets {
		if snapshot.Unreachable(d.Snap.Node(name)) {
			node := snapshot.NodeRef(name)
			found = append(found, finding.Finding{Rule: Unreachable, Severity: finding.Warning, Subject: node, Fact: NoKubelet{}})
		}
	}
	return found
}

// TakesTooLong is a drain that its timeout would cut short.
type TakesTooLong struct {
	Likely, Timeout time.Duration
	// Pauses is set if so many of Soak alone use the time up.
	Pauses int
	Soak   time.Duration
}

// GivesTime is the effect of a longer timeout.
type GivesTime struct{}

func outlastsTimeout(d *model.Drain) []finding.Finding {
	if d.Timeout <= 0 {
		return nil
	}
	pauses := 0
	if d.Pauses() >= d.Timeout {
		pauses = d.Batches() - 1
	}
	return OutlastsTimeout(d.EstimateTime(), TakesTooLong{Timeout: d.Timeout, Soak: d.Soak, Pauses: pauses})
}

// OutlastsTimeout reports an estimate that is above the fact's timeout, if there is one.
func OutlastsTimeout(estimate model.Estimate, fact TakesTooLong) []finding.Finding {
	if fact.Timeout <= 0 || estimate.Likely <= fact.Timeout {
		return nil
	}
	fact.Likely = estimate.Likely
	enough := finding.Setting{Option: option.Timeout, Timeout: estimate.Longest.Truncate(time.Minute) + time.Minute}
	remedies := remedy(GivesTime{}, enough)
	return only(finding.Finding{Rule: TimeoutTooShort, Severity: blockerIf(fact.Pauses > 0), Fact: fact, Remedies: remedies})
}
