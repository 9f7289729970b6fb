package terraform

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/pool"
)

// resource is one entry of resource_changes, while it is being read.
type resource struct {
	*tfjson.ResourceChange
	diff    diff
	cloud   *cloud
	cluster clusterName
	// others has every resource of the plan by type, with the data sources.
	others map[string][]diff
	plan   *Plan
}

func interpret(doc *document) (*Plan, error) {
	p := new(Plan)
	others := map[string][]diff{}
	var resources []*resource
	for _, change := range doc.ResourceChanges {
		d := diff{valuesOf(change.Change.Before), valuesOf(change.Change.After), valuesOf(change.Change.AfterUnknown)}
		others[change.Type] = append(others[change.Type], d)
		p.addCluster(change.Type, change.Address, d.before)
		if change.Mode != tfjson.DataResourceMode {
			resources = append(resources, &resource{ResourceChange: change, diff: d, others: others, plan: p})
		}
	}
	for modules := []*tfjson.StateModule{doc.PriorState.Values.RootModule}; len(modules) > 0; modules = modules[1:] {
		module := cmp.Or(modules[0], new(tfjson.StateModule))
		for _, known := range slices.DeleteFunc(module.Resources, func(r *tfjson.StateResource) bool { return r == nil }) {
			others[known.Type] = append(others[known.Type], diff{before: known.AttributeValues, after: known.AttributeValues})
			p.addCluster(known.Type, known.Address, known.AttributeValues)
		}
		modules = append(modules, module.ChildModules...)
	}
	for _, r := range resources {
		if err := r.read(); err != nil {
			return nil, err
		}
	}
	for _, deferred := range doc.DeferredChanges {
		if change := deferred.ResourceChange; change != nil && cloudOf(change.Type) != nil {
			r := resource{ResourceChange: change, plan: p}
			r.notUnderstood("Its change is deferred to a later apply, whose plan has to be judged too.")
		}
	}
	return p, nil
}

// related finds another resource by what it is before the apply, and returns one side of it.
func (r *resource) related(resourceType string, after bool, matches func(values) bool) values {
	for _, other := range r.others[resourceType] {
		if other.before == nil || !matches(other.before) {
			continue
		}
		if after {
			return other.after
		}
		return other.before
	}
	return nil
}

// generatedName stands in for a name that the provider will make up.
func (r *resource) generatedName(prefix string) string {
	return cmp.Or(strings.TrimRight(prefix, "-"), r.Name) + "-new"
}

func (r *resource) read() error {
	actions := r.Change.Actions
	has := func(action tfjson.Action) bool { return slices.Contains(actions, action) }
	r.cloud = cloudOf(r.Type)
	known := actions.NoOp() || has(tfjson.ActionCreate) || has(tfjson.ActionDelete) || actions.Update() || actions.Forget()
	switch {
	case r.cloud == nil:
		if (has(tfjson.ActionDelete) || actions.Update()) && r.mayHoldNodes() {
			r.notUnderstood("It may hold nodes, and drainguard does not know its type, " + r.Type + ".")
		}
		return nil
	case !known:
		return fmt.Errorf("%s has an action that this drainguard does not know; upgrade drainguard", r.Address)
	case (has(tfjson.ActionDelete) || actions.Update()) && r.diff.before == nil:
		return fmt.Errorf("%s lacks its present attributes; make the plan again with %s", r.Address, showCommand)
	}
	present := r.diff.before
	if present == nil {
		present = r.diff.after
	}
	if r.Type == r.cloud.clusterType {
		r.cluster = r.cloud.identify(present).clusterName
		r.readCluster()
		return nil
	}
	r.cluster = r.cloud.clusterOf(present)
	r.readPool()
	return nil
}

var nodeHoldingTypes = regexp.MustCompile(`(node_?pool|node_?group|worker_pool|fargate_profile|(kubernetes|k8s|lke)_cluster)$`)

func (r *resource) mayHoldNodes() bool {
	changed := slices.DeleteFunc(r.diff.changed(), func(path string) bool { return strings.HasPrefix(path, "tag") })
	switch {
	case len(changed) == 0:
		return false
	case r.Type == "aws_autoscaling_group":
		return slices.ContainsFunc(r.diff.before.blocks("tag"), func(tag values) bool {
			return strings.HasPrefix(tag.text("key"), "kubernetes.io/cluster/")
		}) || len(r.others[eks.clusterType]) > 0
	case strings.HasPrefix(r.Type, "azapi_"):
		return strings.HasPrefix(strings.ToLower(r.diff.before.text("type")), "microsoft.containerservice/managedclusters")
	}
	return nodeHoldingTypes.MatchString(r.Type)
}

// removal is the effect of a delete or a replace. It is empty if the object is left in the cloud.
func (r *resource) removal() Change {
	actions := r.Change.Actions
	if !slices.Contains(actions, tfjson.ActionDelete) || r.diff.before.text("deletion_policy") == "ABANDON" {
		return Change{}
	}
	if r.diff.before.flag("deletion_protection") || r.diff.before.text("deletion_policy") == "PREVENT" {
		r.fails(finding.Blocker, "It is protected from deletion.", "Turn that off, and apply it, before you delete it.")
	}
	if actions.Replace() {
		return Change{Effect: Replace, CreatesFirst: actions.CreateBeforeDestroy()}
	}
	return Change{Effect: Delete}
}

func (r *resource) readPool() {
	switch change := r.removal(); {
	case change.Effect != "":
		r.addPoolChange(change, r.diff)
	case r.Change.Actions.Update():
		r.updatePool(r.diff, "")
	case slices.Contains(r.Change.Actions, tfjson.ActionCreate):
		r.addPoolChange(Change{Effect: Create}, diff{after: r.diff.after, unknown: r.diff.unknown})
	}
}

func (r *resource) readCluster() {
	if change := r.removal(); change.Effect != "" {
		// No cloud drains the nodes of a cluster that it deletes.
		change.PDBs.Overrides = true
		r.add(change)
	}
	if !r.Change.Actions.Update() {
		return
	}
	sorted := r.cloud.clusterAttributes.sort(r.diff)
	r.unknownAttributes(sorted[notUnderstood])
	r.cloud.updateCluster(r)
	if attributes := sorted[upgrades]; attributes != nil {
		r.add(Change{Effect: Upgrade, Attributes: attributes, next: shape{surges: true}})
	}
}

func (r *resource) add(change Change) {
	change.Address = r.Address
	change.Deposed = r.DeposedKey != ""
	change.cloud = r.cloud
	change.cluster = r.cluster
	r.plan.changes = append(r.plan.changes, change)
}

func (r *resource) shapes(pool diff) (old, next shape) {
	if pool.before != nil {
		old = r.cloud.shapeOf(r, pool.before, false)
	}
	if pool.after != nil {
		next = r.cloud.shapeOf(r, pool.after, true)
	}
	if next.autoscaled && r.Change.Actions.Update() && pool.after["node_count"] == nil {
		next.count = max(next.count, old.count)
	}
	return old, next
}

func (r *resource) addPoolChange(change Change, pool diff) {
	change.old, change.next = r.shapes(pool)
	change.Pool = cmp.Or(change.old.name, change.next.name, r.Name)
	if change.removesNodes() {
		change.PDBs = r.cloud.handling(change.Effect, pool)
	}
	if change.CreatesFirst && change.old.name == change.next.name {
		r.fails(finding.Warning, "The new pool is to be made first, under the name that the old one still has.", "Give it another name.")
	}
	if pool.after != nil && (hasTrue(pool.unknown["node_taints"]) || hasTrue(pool.unknown["taint"])) {
		r.remark(remark{onlyWithDrain: true, Finding: finding.Finding{
			Rule:     finding.NotUnderstood,
			Severity: finding.Warning,
			Message:  "Its taints are not known before the apply, and may keep pods off its nodes.",
		}})
	}
	if change.Effect == Cycle && change.next.temporaryName == "" && !pool.unknown.flag("temporary_name_for_rotation") {
		r.fails(finding.Blocker, fmt.Sprintf("A change to %s needs a temporary pool, and none is named.", finding.List(change.Attributes)),
			"Set temporary_name_for_rotation.")
	}
	r.add(change)
}

// updatePool reads an update in place. prefix is the block that the pool is, in a cluster's resource.
func (r *resource) updatePool(pool diff, prefix string) {
	sorted := r.cloud.poolAttributes.sort(pool)
	if changesOSFamily(pool) {
		sorted[cycles] = append(sorted[cycles], "os_sku")
	}
	for _, paths := range sorted {
		for i := range paths {
			paths[i] = prefix + paths[i]
		}
	}
	r.unknownAttributes(sorted[notUnderstood])
	old, next := r.shapes(pool)
	if sorted[cycles] != nil {
		r.addPoolChange(Change{Effect: Cycle, Attributes: sorted[cycles]}, pool)
		return
	}
	if sorted[relabels] != nil {
		r.relabel(old, next, sorted[relabels])
	}
	if sorted[resizes] != nil {
		r.resize(pool, old, next, sorted[resizes])
	}
	if sorted[upgrades] != nil {
		r.addPoolChange(Change{Effect: Upgrade, Attributes: sorted[upgrades]}, pool)
	}
}

func (r *resource) resize(d diff, old, next shape, attributes []string) {
	// A limit that is not lower than the count in the plan may still be lower than the count in the cluster.
	limitFalls := next.autoscaled && next.most > 0 && (next.most < max(old.most, old.count) || old.perZone != next.perZone)
	countFalls := !old.countKnown || (next.count < old.count && old.perZone == next.perZone)
	shrink := Change{Effect: Shrink, Attributes: attributes, keep: pool.MaxNodes}
	switch {
	case hasTrue(d.unknown["node_locations"]) || (d.unknown.flag("node_count") && !next.autoscaled) || !next.countKnown:
		r.unknownCount()
	case countFalls:
		shrink.keep = next.kept()
		r.addPoolChange(shrink, d)
	case limitFalls:
		shrink.keep = next.most
		r.addPoolChange(shrink, d)
	case zonesLeft(old, next) != nil:
		r.addPoolChange(shrink, d)
	case next.count > old.count:
		r.addPoolChange(Change{Effect: Create, Attributes: attributes}, d)
	}
}

func zonesLeft(old, next shape) (zones []string) {
	for _, zone := range old.zones {
		if !slices.Contains(next.zones, zone) {
			zones = append(zones, zone)
		}
	}
	return zones
}

func (r *resource) unknownCount() {
	r.remark(remark{Finding: finding.Finding{
		Rule:      finding.NotUnderstood,
		Severity:  finding.Blocker,
		Message:   "How many nodes it will have is not known before the apply, so it may lose any of them.",
		Immediate: []finding.Remedy{finding.Advice("Apply what the number depends on first, as with -target, and plan again.")},
	}})
}

// limit gives a pool an autoscaler.
func (s *shape) limit(least, most int) {
	s.autoscaled = true
	s.least, s.most = least, most
	s.count = max(s.count, least)
	s.countKnown = true
}

// kept is the most nodes that a pool is left with. An autoscaler keeps those that it has, up to its limit.
func (s shape) kept() int {
	if s.autoscaled && s.most > 0 {
		return min(s.count, s.most)
	}
	return s.count
}

func (r *resource) relabel(old, next shape, attributes []string) {
	const format = "The change to %s may keep pods off pool %s. The drain was planned with its labels and taints as they are now."
	r.remark(remark{onlyWithDrain: true, Finding: finding.Finding{
		Rule:      finding.NotUnderstood,
		Severity:  finding.Warning,
		Message:   fmt.Sprintf(format, finding.List(attributes), old.name),
		Immediate: []finding.Remedy{finding.Advice("Apply that change on its own first.")},
	}})
	evicts := slices.DeleteFunc(next.taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectNoExecute || slices.Contains(old.taints, taint)
	})
	if len(evicts) > 0 {
		r.remark(remark{evicts: evicts, pool: old.name, Finding: finding.Finding{Rule: finding.Overridden, Severity: finding.Blocker}})
	}
}

func (r *resource) remark(said remark) {
	said.Subject = resourceRef(r.Address)
	said.cluster = r.cluster
	r.plan.remarks = append(r.plan.remarks, said)
}

func (r *resource) fails(severity finding.Severity, message, advice string) {
	remedies := []finding.Remedy{{Text: advice}}
	r.remark(remark{Finding: finding.Finding{Rule: finding.ApplyFails, Severity: severity, Message: message, Immediate: remedies}})
}

func (r *resource) unknownAttributes(paths []string) {
	if len(paths) > 0 {
		r.notUnderstood(fmt.Sprintf("It is not known whether a change to %s replaces nodes.", strings.Join(paths, ", ")))
	}
}

func (r *resource) notUnderstood(message string) {
	r.remark(remark{Finding: finding.Finding{
		Rule:      finding.NotUnderstood,
		Severity:  finding.Warning,
		Message:   message,
		Immediate: []finding.Remedy{finding.Advice("If it replaces nodes, plan their drain with --pool NAME --assume-replacements.")},
	}})
}
