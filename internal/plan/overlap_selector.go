package plan

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/drainguard/drainguard/internal/plan/budget"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// perPodLabels change with each pod or revision, so no selector should use them.
var perPodLabels = []string{
	appsv1.DefaultDeploymentUniqueLabelKey,
	appsv1.ControllerRevisionHashLabelKey,
	appsv1.StatefulSetPodNameLabel,
	appsv1.PodIndexLabel,
	"rollouts-pod-template-hash",
}

// dependents are the pods that have no PDB but one.
type dependents struct {
	labelSets []*snapshot.LabelSet
	workloads []string
}

// adviseNarrowerSelector explains each of the overlapping budgets that is the only one over other workloads,
// and so cannot just be deleted. It reports whether it found a label that would end the overlap.
func (p *Planner) adviseNarrowerSelector(f *finding.Finding, budgets []*budget.Budget, pods []*snapshot.Pod) bool {
	narrowed := false
	for _, b := range budgets {
		others := p.dependentsOf(b)
		if len(others.workloads) == 0 || slices.Contains(others.workloads, f.Subject.Name) {
			continue
		}
		f.Details = append(f.Details, fmt.Sprintf("without %s, %s would have no PDB", b.Ref.Name, finding.List(others.workloads)))
		if requirement := separatingLabel(others.labelSets, pods); requirement != "" {
			narrowed = true
			f.Permanent = append(f.Permanent, finding.Advice("Add %q to the selector of %s, so that it leaves out %s.",
				requirement, b.Ref.Name, f.Subject.Name))
		}
	}
	return narrowed
}

func (p *Planner) dependentsOf(b *budget.Budget) dependents {
	found, known := p.dependents[b]
	if known {
		return found
	}
	seen := map[*snapshot.LabelSet]bool{}
	names := map[string]bool{}
	for _, pod := range p.Budgets.Pods(b) {
		if !seen[pod.LabelSet] && evictable(pod) && len(p.Budgets.Over(pod.LabelSet)) == 1 {
			seen[pod.LabelSet] = true
			names[pod.Workload.Name] = true
			found.labelSets = append(found.labelSets, pod.LabelSet)
		}
	}
	found.workloads = slices.Sorted(maps.Keys(names))
	p.dependents[b] = found
	return found
}

// separatingLabel returns a requirement that all of the kept labels meet and none of the pods does, or "".
func separatingLabel(kept []*snapshot.LabelSet, pods []*snapshot.Pod) string {
	var excluded []*snapshot.LabelSet
	for _, pod := range pods {
		excluded = append(excluded, pod.LabelSet)
	}
	if key := labelOnlyOf(kept, excluded); key != "" {
		return key + "=" + kept[0].Labels[key]
	}
	if key := labelOnlyOf(excluded, kept); key != "" {
		return fmt.Sprintf("%s notin (%s)", key, excluded[0].Labels[key])
	}
	return ""
}

// labelOnlyOf returns the key of a label that all of these have, with one value, and none of the others has.
func labelOnlyOf(these, others []*snapshot.LabelSet) string {
	for _, key := range slices.Sorted(maps.Keys(these[0].Labels)) {
		has := func(set *snapshot.LabelSet) bool {
			return set.Labels.Has(key) && set.Labels[key] == these[0].Labels[key]
		}
		lacks := func(set *snapshot.LabelSet) bool { return !has(set) }
		if !slices.Contains(perPodLabels, key) && !slices.ContainsFunc(these, lacks) && !slices.ContainsFunc(others, has) {
			return key
		}
	}
	return ""
}
