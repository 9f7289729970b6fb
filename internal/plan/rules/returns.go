package rules

import (
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Returns is the rule on replacements that can land on a target again.
const Returns finding.RuleID = "pod-returns"

var returnRules = subject{rules: []Rule{{ID: Returns}}, drain: []check{checking(returning, movesPods)}}

// Comeback says whether a replacement lands on a target.
type Comeback struct {
	Outlook place.Outlook
	// OnlyTargetsFit is set if no other node takes it. WasPending is set if it is the drain that makes room for it there.
	OnlyTargetsFit, WasPending bool
}

func returning(d *model.Drain) (found []finding.Finding) {
	var grouped model.Groups[snapshot.Ref]
	worst := map[snapshot.Ref]Comeback{}
	for _, r := range d.Result.Returned {
		workload := r.Pod.Workload
		grouped.Add(workload, r.Original)
		if comeback := comebackOf(d.Result.Cluster, r); comeback.Outlook >= worst[workload].Outlook {
			worst[workload] = comeback
		}
	}
	for workload, pods := range grouped.All() {
		outlook := worst[workload].Outlook
		// A roll fills the nodes that it has done, so the scheduler comes to like an emptied one best.
		isLikely := outlook == place.ComesBack || (d.InRoll && outlook == place.MayComeBack)
		blocks := isLikely && d.Mode.ClusterStays() && !d.Mode.IsExternal()
		found = append(found, onPods(Returns, blockerIf(blocks), worst[workload], pods))
	}
	return found
}

func comebackOf(cluster *place.Cluster, r *sim.Replacement) Comeback {
	switch {
	case !r.OnTarget:
		return Comeback{Outlook: cluster.Outlook(r.Original, r.Pod)}
	case cluster.RetriedLate(r.Original, r.Pod.Node):
		return Comeback{Outlook: place.MayComeBack, OnlyTargetsFit: true, WasPending: true}
	}
	return Comeback{Outlook: place.ComesBack, OnlyTargetsFit: true}
}
