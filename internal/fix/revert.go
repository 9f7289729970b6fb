package fix

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/kyverno"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// maxReverts is how often a change may be reverted before the run gives up on it.
const maxReverts = 3

// preventRevert returns the changes that keep a change to an object from being
// reverted: an opt-out, a fence or a pause of Kyverno's sync. The error says why none can.
func (c *chooser) preventRevert(ref snapshot.Ref, meta *metav1.ObjectMeta, deletes bool) ([]Change, error) {
	if err := c.refusalOf(ref); err != nil {
		return nil, err
	}
	origin := c.base.Origins.Of(ref.Kind, meta)
	reverted := c.Reverted[ref]
	canFence := c.whyNoFence() == ""
	// A PDB that is only recreated, never reverted, is fenced if possible, and deleted either way.
	fenceDeletion := deletes && origin.Recreates && canFence
	if !origin.Reverts && reverted == 0 && !fenceDeletion {
		return nil, nil
	}
	manager := cmp.Or(origin.Manager, "a controller")
	reason := manager + " would revert the change"
	if reverted > 0 {
		reason = manager + " was seen to revert the change"
	}
	switch {
	case reverted >= maxReverts:
		return nil, fmt.Errorf("nothing holds a change to %s: %s keeps reverting it", ref.Name, manager)
	case origin.OptOutField != "" && reverted == 0 && !deletes:
		return []Change{optOut(ref, origin.OptOutField, reason)}, nil
	case canFence:
		fence := Change{Action: Fence, Object: ref, Reason: reason}
		if origin.Source.Kind == snapshot.KindApplication || origin.OptOutField != "" {
			fence.Warning = fmt.Sprintf("the sync of %s fails while the fence stands", origin.Manager)
		}
		return []Change{fence}, nil
	case origin.Generator != nil && origin.Generator.Synchronize:
		return c.pauseSync(ref, origin.Generator)
	case origin.Generator != nil && reverted == 1:
		// A revert that was already under way when the pause began gets one more try.
		return nil, nil
	}
	return nil, fmt.Errorf("nothing holds a change to %s: %s would revert it, and %s",
		ref.Name, manager, c.whyNoFence())
}

// fenceCreations keeps what a teardown releases from being made again, or says that nothing can.
func (c *chooser) fenceCreations(outcome *Outcome) {
	release := c.options.Release
	if !release.Any() {
		return
	}
	refused := record.Creations{
		LoadBalancers: release.LoadBalancers,
		Volumes:       release.Volumes,
		NodeClaims:    release.NodeClaims,
		Namespaces:    slices.Sorted(slices.Values(c.options.Namespaces)),
		Excluded:      slices.Sorted(slices.Values(c.options.Excluded)),
	}
	nouns := finding.List(refused.Nouns())
	if why := c.whyNoFence(); why != "" {
		const format = "There can be no fence against new %s, since %s. If one is made again three times, the teardown fails."
		outcome.Plan.Add(c.options.Allow, finding.Finding{
			Rule:      finding.CloudOrphan,
			Severity:  finding.Warning,
			Message:   fmt.Sprintf(format, nouns, why),
			Immediate: []finding.Remedy{finding.Advice("Suspend your GitOps tools, and scale StatefulSets to zero, first.")},
		})
		return
	}
	outcome.Changes = append(outcome.Changes, Change{
		Action:  Fence,
		Object:  refused.Ref(),
		Reason:  "GitOps tools and controllers would make the " + nouns + " again",
		Warning: "nobody can create " + nouns + " until a restore",
		Refuses: &refused,
	})
}

// whyNoFence is empty if a fence can be used.
func (c *chooser) whyNoFence() string { return cmp.Or(c.base.Snap.NoFence, c.NoFence) }

func optOut(ref snapshot.Ref, field, reason string) Change {
	return Change{
		Action: OptOut,
		Object: ref,
		Reason: reason,
		Before: map[string]any{field: nil},
		After:  map[string]any{field: "disabled"},
	}
}

// pauseSync turns off synchronize on the Kyverno rule that generates a PDB.
func (c *chooser) pauseSync(pdb snapshot.Ref, g *kyverno.Generator) ([]Change, error) {
	if err := c.refusalOf(g.Policy); err != nil {
		return nil, err
	}
	field := record.FieldRuleSync + g.Rule
	if g.Rule == "" {
		field = record.FieldSynchronize
	}
	pause := Change{
		Action:     PauseSync,
		Object:     g.Policy,
		APIVersion: g.APIVersion,
		Before:     map[string]any{field: true},
		After:      map[string]any{field: false},
		Reason:     "it would revert the changes, and " + c.whyNoFence(),
		Warning:    "none of this rule's PDBs is kept in sync until the restore",
	}
	origin := c.base.Origins.Of(g.Policy.Kind, &g.Meta)
	if !origin.Reverts {
		return []Change{pause}, nil
	}
	if origin.OptOutField == "" {
		return nil, fmt.Errorf("nothing holds a change to %s: there can be no fence, and %s would revert a pause of %s",
			pdb.Name, origin.Manager, g.Policy)
	}
	return []Change{pause, optOut(g.Policy, origin.OptOutField, origin.Manager+" would revert the pause")}, nil
}
