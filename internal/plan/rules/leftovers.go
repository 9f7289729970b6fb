package rules

import (
	"slices"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// The rules on what a destroy leaks or hangs on.
const (
	CloudOrphan   finding.RuleID = "cloud-resource-orphaned"
	DeletionStuck finding.RuleID = "deletion-stuck"
)

var leftoverRules = subject{
	rules: []Rule{{ID: CloudOrphan}, {ID: DeletionStuck}},
	drain: []check{checking(cloudResources, clusterGoes, thorough), checking(stuckDeletions, destroysNodes, thorough)},
	audit: []func(*Audit) []finding.Finding{auditDeletions},
}

// LeftInCloud is the things of one category that outlive the cluster.
type LeftInCloud struct {
	Category leftover.Category
	Paths    []string
}

func cloudResources(d *model.Drain) (found []finding.Finding) {
	for _, category := range []leftover.Category{
		leftover.LoadBalancer, leftover.Disk, leftover.RetainedDisk, leftover.Machine, leftover.Managed,
	} {
		f := finding.Finding{Rule: CloudOrphan, Severity: finding.Warning, About: string(category)}
		fact := LeftInCloud{Category: category}
		for _, item := range d.Survey.Left {
			if item.Category == category {
				fact.Paths = append(fact.Paths, item.Object.Path())
				f.Objects = append(f.Objects, item.Objects()...)
			}
		}
		if f.Fact = fact; len(fact.Paths) > 0 {
			found = append(found, f)
		}
	}
	return found
}

// Unfenced is a teardown that cannot keep new objects from being made.
type Unfenced struct {
	record.Creations
	Why string
}

// WillNotDelete is objects of one namespace that stay for one reason.
type WillNotDelete struct{ Why string }

// FinalizersUnseen is the kinds that could not be searched for finalizers.
type FinalizersUnseen struct{ Kinds []string }

func stuckDeletions(d *model.Drain) []finding.Finding {
	return willNotDelete(d.Cluster, d.StuckDeletions())
}

func auditDeletions(a *Audit) []finding.Finding {
	// Manifests are not being deleted, and may leave out the controllers.
	if a.Snap.Derived {
		return nil
	}
	items := slices.DeleteFunc(a.SurveyFor(model.Options{}).Stuck(leftover.Outlook{}), func(item leftover.Item) bool {
		return item.Object.Kind == snapshot.KindNamespace && !a.Scope.Covers(item.Object.Name)
	})
	return willNotDelete(a.Cluster, items)
}

func willNotDelete(c *model.Cluster, items []leftover.Item) (found []finding.Finding) {
	type cause struct{ namespace, why string }
	position := map[cause]int{}
	for _, item := range items {
		key := cause{item.Object.Namespace, item.Why}
		if _, seen := position[key]; !seen {
			position[key] = len(found)
			fact := WillNotDelete{Why: item.Why}
			found = append(found, finding.Finding{Rule: DeletionStuck, Severity: finding.Warning, Subject: item.Object, Fact: fact})
		}
		found[position[key]].Objects = append(found[position[key]].Objects, item.Object)
	}
	if unsearched := c.Snap.Deletions.Unsearched; len(unsearched) > 0 {
		found = append(found, finding.Finding{Rule: Permission, Severity: finding.Note, Fact: FinalizersUnseen{Kinds: unsearched}})
	}
	return found
}
