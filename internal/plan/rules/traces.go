package rules

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// LeftOver is the rule on what earlier runs have left in the cluster.
const LeftOver finding.RuleID = "changes-left-over"

var traceRules = subject{
	rules: []Rule{{ID: LeftOver}},
	drain: []check{
		checking(func(d *model.Drain) []finding.Finding { return unrestoredRuns(d.Cluster, d.RunID) }, thorough),
		checking(func(d *model.Drain) []finding.Finding { return outOfBalancers(d.Cluster) }, thorough),
		checking(handedOverPods, isExternal, clusterStays),
	},
	audit: []func(*Audit) []finding.Finding{
		func(a *Audit) []finding.Finding { return unrestoredRuns(a.Cluster, "") },
		func(a *Audit) []finding.Finding { return outOfBalancers(a.Cluster) },
		auditManagers,
	},
}

// UnrestoredRun is a run that has not undone its changes.
type UnrestoredRun struct {
	ID   string
	Kept bool
	// SeemsAlive goes by clocks, which differ between machines. A restore makes its own check.
	SeemsAlive bool
	// Roll is set if it is an unfinished roll.
	Roll *record.Roll
}

// UnreadableRecord is a record that cannot be trusted.
type UnreadableRecord struct{ Err error }

func unrestoredRuns(c *model.Cluster, ownRun string) (found []finding.Finding) {
	changed := map[string][]snapshot.Ref{}
	kept := map[string]bool{}
	for _, r := range c.State.Records {
		for _, hold := range r.Holds {
			changed[hold.Run] = append(changed[hold.Run], r.Object)
			kept[hold.Run] = hold.Kept
		}
	}
	for _, pod := range c.Snap.HandedOver() {
		changed[pod.Handover.Run] = append(changed[pod.Handover.Run], pod.Ref())
	}
	rolls := map[string]*record.Roll{}
	for _, roll := range c.State.Rolls {
		rolls[roll.Run] = roll
		changed[roll.Run] = slices.Clip(changed[roll.Run])
	}
	delete(changed, ownRun)
	for _, id := range slices.Sorted(maps.Keys(changed)) {
		run, beats := c.State.Runs[id]
		fact := UnrestoredRun{ID: id, Kept: kept[id], SeemsAlive: beats && c.Snap.TakenAt.Sub(run.Renewed) < run.Lapse()+time.Second}
		fact.Roll = rolls[id]
		found = append(found, finding.Finding{Rule: LeftOver, Severity: finding.Warning, About: id, Objects: changed[id], Fact: fact})
	}
	for _, err := range c.State.Unreadable {
		fact := UnreadableRecord{err}
		found = append(found, finding.Finding{Rule: LeftOver, Severity: finding.Warning, Subject: err.ConfigMap, Fact: fact})
	}
	return found
}

// OutOfBalancers is a node that a drain took out of the load balancers, and that has been uncordoned since.
type OutOfBalancers struct{}

func outOfBalancers(c *model.Cluster) (found []finding.Finding) {
	for _, name := range LeftOutOfBalancers(c.Snap, c.State) {
		node := snapshot.NodeRef(name)
		found = append(found, finding.Finding{Rule: LeftOver, Severity: finding.Warning, Subject: node, Fact: OutOfBalancers{}})
	}
	return found
}

// LeftOutOfBalancers names such nodes, but for those whose label a run still holds.
func LeftOutOfBalancers(s *snapshot.Snapshot, state record.State) []string {
	return slices.DeleteFunc(s.ReopenedOutOfBalancers(), func(name string) bool {
		return slices.ContainsFunc(state.Records, func(r *record.Record) bool {
			_, holdsLabel := r.Fields[record.FieldOutOfBalancers]
			return holdsLabel && r.Object == snapshot.NodeRef(name)
		})
	})
}

// OutOfReplicaSet is a handed-over pod, which another tool would refuse or take for a bare pod.
type OutOfReplicaSet struct{}

func handedOverPods(d *model.Drain) (found []finding.Finding) {
	for _, item := range d.Items {
		if pod := item.Pod; pod.Handover != nil && pod.Active() {
			found = append(found, onPods(LeftOver, finding.Blocker, OutOfReplicaSet{}, []*snapshot.Pod{pod}))
		}
	}
	return found
}

// LostFence is a fence that has no record. Copy is the record that it carries, and without one Why says what is known.
type LostFence struct {
	Copy *record.Record
	Why  string
}

// FencesUnseen is a search for such fences that failed.
type FencesUnseen struct{ Err error }

// StillManager is an object that has drainguard among its field managers, although no run holds it.
type StillManager struct{}

func auditManagers(a *Audit) (found []finding.Finding) {
	// Without the records, a held object cannot be told from one that was left.
	if !a.Snap.Knows(snapshot.KindConfigMap) {
		return nil
	}
	for _, r := range StillManaged(a.Snap) {
		found = append(found, finding.Finding{Rule: LeftOver, Severity: finding.Warning, Subject: r.Object, Fact: StillManager{}})
	}
	return found
}

// StillManaged names the objects that have drainguard among their field managers, although no run holds them.
func StillManaged(s *snapshot.Snapshot) []*record.Record {
	held := map[snapshot.Ref]bool{}
	for _, r := range record.ReadState(s.ConfigMaps).Records {
		held[r.Object] = true
	}
	var objects []*record.Record
	add := func(kind, apiVersion string, object metav1.Object) {
		if ref := snapshot.RefOf(kind, object); !held[ref] && snapshot.HasManager(object, snapshot.FieldManager) {
			objects = append(objects, &record.Record{Object: ref, APIVersion: apiVersion})
		}
	}
	for _, pdb := range s.Budgets {
		add(snapshot.KindBudget, "", pdb)
	}
	for _, w := range s.Workloads {
		if w.Kind == snapshot.KindDeployment {
			add(w.Kind, "", &w.Meta)
		}
		if hpa := s.AutoscalerOf(w.Ref); hpa != nil {
			add(snapshot.KindAutoscaler, "", &hpa.Meta)
		}
	}
	for _, kind := range slices.Concat(snapshot.PolicyKinds, record.SyncerKinds) {
		for _, object := range s.Custom[kind] {
			add(kind, object.GetAPIVersion(), object)
		}
	}
	return objects
}
