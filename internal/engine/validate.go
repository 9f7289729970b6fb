package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
	"github.com/drainguard/drainguard/internal/roll"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Each call checks its own options. A front end may do so first, since no check needs a cluster.

// Validate checks the configuration.
func (c Config) Validate() error { return notNegative(option.Timeout, c.Timeout) }

func notNegative(name option.Name, value *time.Duration) error {
	if value != nil && *value < 0 {
		return fmt.Errorf("%s is negative; give a length of time such as 10m", name)
	}
	return nil
}

func positive(name option.Name, value *time.Duration) error {
	if value != nil && *value <= 0 {
		return fmt.Errorf("%s is not above zero; give a length of time such as 4h", name)
	}
	return nil
}

// CheckException refuses one that can match nothing.
func CheckException(e finding.Exception) error {
	if _, err := rules.Lookup(string(e.Rule)); err != nil {
		return err
	}
	if e.Rule == rules.NotUnderstood && e.Namespace == "" {
		// The key in a resource's address may have any character.
		return nil
	}
	// A volume has no namespace.
	if e.Name != "" && e.Namespace == "" && e.Rule != rules.VolumeReleased {
		return fmt.Errorf("the exception for %s has a name and no namespace; add the namespace", e.Rule)
	}
	if strings.ContainsAny(e.Namespace+e.Name, "*/:, ") {
		return fmt.Errorf("%q cannot match; give one namespace, and the name of one workload or PDB without its kind", e)
	}
	return nil
}

func (r Rules) validate() error {
	for _, e := range r.Allow {
		if err := CheckException(e); err != nil {
			return fmt.Errorf("%s: %w", option.Allow, err)
		}
	}
	for _, selector := range r.GeneratedBy {
		if selector.Matches(labels.Set{}) {
			return fmt.Errorf("%s %q would match a PDB with no labels; name a label that the generator sets", option.GeneratedBy, selector)
		}
	}
	return nil
}

var share = regexp.MustCompile(`^(100|\d?\d)%$`)

func isCountOrShare(n *intstr.IntOrString) bool {
	return n.IntVal >= 0 && (n.Type == intstr.Int || share.MatchString(n.StrVal))
}

// validateFixes takes whether the drain is another tool's.
func validateFixes(f Fixes, external bool) error {
	for _, pdb := range f.Named {
		if pdb.Kind != snapshot.KindBudget || pdb.Namespace == "" || pdb.Name == "" {
			return fmt.Errorf("%s %q lacks a part; write it as NAMESPACE/NAME", option.FixPDB, strings.TrimSuffix(pdb.Path(), "/"))
		}
	}
	if n := f.MaxSurge; n != nil && !isCountOrShare(n) {
		return fmt.Errorf("%s %q is no count of pods; give a whole number such as 2, or a share from 0%% to 100%%", option.MaxSurge, n)
	}
	const format = "%s is for a drain that drainguard runs, and this plan is of another tool's; use %s"
	switch {
	case external && f.SurgeFirst:
		return fmt.Errorf(format, option.SurgeFirst, option.Surge)
	case external && f.MaxSurge != nil:
		return fmt.Errorf(format, option.MaxSurge, option.Surge)
	}
	return nil
}

func (p Pacing) validate() error {
	if p.parallelNodes() < 0 {
		return fmt.Errorf("%s is negative; give a count, or 0 for all", option.MaxParallelNodes)
	}
	return cmp.Or(
		notNegative(option.Soak, &p.Soak),
		notNegative(option.StallTimeout, p.StallTimeout),
		notNegative(option.UnreachableWait, p.UnreachableWait),
	)
}

func (o PlanOptions) validateTargets() error {
	t := o.Targets
	ways := []bool{len(t.Names) > 0, t.Selector != nil, len(t.Pools) > 0, t.All, o.Terraform != nil}
	names := []any{option.Pool, option.Selector, option.AllNodes, option.TerraformPlan}
	switch used := len(slices.DeleteFunc(ways, func(used bool) bool { return !used })); {
	case o.TerraformCluster != "" && o.Terraform == nil:
		return fmt.Errorf("%s needs %s", option.TerraformCluster, option.TerraformPlan)
	case used == 0:
		return fmt.Errorf("no targets; give node names, %s NAME, %s SELECTOR, %s or %s FILE", names...)
	case used > 1:
		return fmt.Errorf("give only one of node names, %s, %s, %s and %s; DRAINGUARD_* variables count too", names...)
	case t.Selector != nil && t.Selector.Empty():
		return fmt.Errorf("%s is empty, and would match every node; give a label, or use %s", option.Selector, option.AllNodes)
	}
	return nil
}

func (o PlanOptions) validate(external bool) error {
	return cmp.Or(o.Pacing.validate(), o.Rules.validate(), o.validateTargets(), validateFixes(o.Fixes, external))
}

// Validate checks the options of Plan.
func (o PlanOptions) Validate() error { return o.validate(o.External || o.Terraform != nil) }

func (o WriteOptions) validate() error {
	if every := o.RenewEvery; every != nil && (*every < 50*time.Millisecond || *every > time.Minute) {
		return fmt.Errorf("%s must be between 50ms and 1m", option.RenewEvery)
	}
	return nil
}

// Validate checks the options of Drain and Teardown.
func (o DrainOptions) Validate() error {
	switch {
	case len(o.AddPools) > 0:
		return fmt.Errorf("%s is for a plan: a drain cannot evict pods to nodes that do not exist; add them first", option.AddPool)
	case o.External || o.AllPDBs:
		return fmt.Errorf("%s and %s are for another tool's drain; leave them out, or use fix", option.External, option.AllPDBs)
	}
	return cmp.Or(o.WriteOptions.validate(), o.PlanOptions.validate(false), notNegative(option.BalancerWait, o.BalancerWait))
}

// Validate checks the options of Roll.
func (o RollOptions) Validate() error {
	known := []Expect{roll.ExpectEither, roll.ExpectReboot, roll.ExpectReplace, roll.ExpectNothing}
	switch n := o.MaxUnavailable; {
	case n != nil && (!isCountOrShare(n) || n.String() == "0" || n.String() == "0%"):
		return fmt.Errorf("%s %q is no count of nodes; give a whole number from 1, or a share from 1%% to 100%%", option.MaxUnavailable, n)
	case !slices.Contains(known, o.Expect):
		return fmt.Errorf("%s is %q; use reboot, replace or nothing, or leave it out for either of the first two", option.Expect, o.Expect)
	case o.Returning && o.Expect == roll.ExpectReplace:
		return fmt.Errorf("%s says that nodes come back, and %s that they are replaced; give only one", option.Returning, option.Expect)
	case o.Terraform != nil || o.AssumeReplacements:
		return fmt.Errorf("%s and %s are for what another tool replaces; leave them out", option.TerraformPlan, option.AssumeReplacements)
	case o.Pods.PodSelector != nil:
		return fmt.Errorf("%s would leave pods on a node while its command runs; leave it out, and unset its variable", option.PodSelector)
	case o.Command == nil && o.DryRun == NoDryRun:
		return fmt.Errorf("a roll needs a command to run for each node; give it last, after two dashes, or plan with %s", option.DryRun)
	}
	return cmp.Or(o.DrainOptions.Validate(), positive(option.NodeTimeout, o.NodeTimeout))
}

// Validate checks the options of Fix.
func (o FixOptions) Validate() error {
	switch {
	case o.For != nil && o.Command != nil:
		return fmt.Errorf("%s and a command both say how long to hold the fixes; give one of them", option.For)
	case o.For != nil && o.KeepFixes:
		return fmt.Errorf("%s puts the fixes back and %s leaves them; give one of them", option.For, option.KeepFixes)
	}
	return cmp.Or(o.WriteOptions.validate(), o.PlanOptions.validate(true), positive(option.For, o.For))
}

// Validate checks the options of Audit.
func (o AuditOptions) Validate() error {
	if slices.ContainsFunc(o.AddPools, func(spec pool.Spec) bool { return spec.Auto }) {
		return fmt.Errorf("%s: an audit has no one drain to size a pool for; give count=N, or use drainguard plan", option.AddPool)
	}
	return o.Rules.validate()
}

// Validate checks the options of Restore.
func (o RestoreOptions) Validate() error {
	if o.All && o.Run != "" {
		return fmt.Errorf("give a run's ID or %s, not both", option.All)
	}
	if o.FieldManagers && (o.All || o.Run != "") {
		return fmt.Errorf("%s is for objects that no run holds; give it by itself, after any other restore", option.FieldManagers)
	}
	return o.validate()
}

// Validate checks the options of a Guard.
func (o GuardOptions) Validate() error {
	return cmp.Or(o.Rules.validate(), validateFixes(o.Fixes, true), positive(option.MaxHold, o.MaxHold))
}
