package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

func (d *drain) unread() {
	for _, unread := range d.Snap.Unread {
		matters := d.dependsOn(unread.Kind)
		d.unknown = d.unknown || matters
		d.report(Unreadable(unread, matters))
	}
	d.findings = append(d.findings, d.absent()...)
}

// Unreadable reports a list that was refused or failed.
func Unreadable(unread snapshot.Unread, matters bool) finding.Finding {
	f := finding.Finding{Rule: finding.Permission, Severity: finding.Note}
	f.Message = fmt.Sprintf("Could not list %s: %s.", unread.Resource, unread.Error)
	f.Now = []finding.Remedy{finding.Advice("Check the API server, then try again.")}
	if unread.Forbidden {
		f.Message = fmt.Sprintf("The right to list %s is missing.", unread.Resource)
		f.Now = []finding.Remedy{finding.Advice("Grant list on %s; examples/rbac has a role for each job.", unread.Resource)}
	}
	if matters {
		f.Severity, f.Message = finding.Blocker, f.Message+" The verdict could depend on them."
	}
	return f
}

func (p *Planner) absent() []finding.Finding {
	if len(p.Snap.Absent) == 0 || p.Snap.Derived {
		return nil
	}
	return []finding.Finding{{
		Rule: finding.InputIncomplete, Severity: finding.Note,
		Message: "The files hold none of these kinds, which count as empty: " + strings.Join(p.Snap.Absent, ", ") + ".",
	}}
}

// dependsOn reports whether objects of a kind could change the verdict.
func (d *drain) dependsOn(kind string) bool {
	anyPod := func(test func(*snapshot.Pod) bool) bool {
		return slices.ContainsFunc(d.items, func(item *order.Item) bool { return test(item.Pod) })
	}
	// Whether a replacement runs decides the verdict only under a budget or behind a webhook.
	needsReplacement := func(pod *snapshot.Pod) bool {
		return len(d.Budgets.Over(pod.Cohort))+len(d.Webhooks.ServedBy(pod.Cohort)) > 0
	}
	switch kind {
	case snapshot.KindNode, snapshot.KindPod, snapshot.KindBudget, snapshot.KindValidatingWebhooks, snapshot.KindMutatingWebhooks:
		return true
	case snapshot.KindService:
		return len(d.Webhooks.Backends) > 0
	case snapshot.KindVolume:
		// A claim that no pod mounts may still have its data on a target.
		return !d.WholeCluster && (!d.Snap.Knows(snapshot.KindClaim) || d.Snap.Holds(snapshot.KindClaim))
	case snapshot.KindClaim, snapshot.KindStorageClass, snapshot.KindCSINode:
		return anyPod(func(pod *snapshot.Pod) bool { return len(pod.Claims()) > 0 })
	case snapshot.KindQuota, snapshot.KindLimitRange, snapshot.KindPriorityClass:
		return anyPod(needsReplacement)
	case snapshot.KindNamespace:
		return len(d.Webhooks.Backends) > 0 || anyPod(needsReplacement)
	case snapshot.KindDeployment:
		return anyPod(func(pod *snapshot.Pod) bool { return pod.Owner.Is(snapshot.KindReplicaSet) && needsReplacement(pod) })
	case snapshot.KindLonghornReplica, snapshot.KindVirtualMachine:
		return len(d.result.Waits) > 0
	}
	return anyPod(func(pod *snapshot.Pod) bool { return pod.Owner.Is(kind) })
}
