package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Access is what a DryRunAccess has found.
type Access struct {
	// ClusterUID is that of the kube-system namespace. It is empty if the user may not read that.
	ClusterUID string
	// Cordoned lists the targets that take no pods, and Pools the pools of all. A node that is in none counts as an empty name.
	Cordoned, Pools []string
}

// checkAccess ends a DryRunAccess. Of the plan, it keeps only the targets and what could not be read.
func (r *run) checkAccess(ctx context.Context, snap *snapshot.Snapshot) error {
	needed := r.permissionsForAnyPod()
	unread := finding.Filter(r.result.Findings, func(f finding.Finding) bool { return f.Rule == rules.Permission && f.Undecided })
	r.result.Result = status.Result{
		Summary: plan.Summary{Verdict: plan.Unknown, Nodes: r.drain.Targets, Findings: unread},
		Context: r.result.Context,
		Run:     &status.Run{Phase: status.NotStarted},
	}
	if permitted, err := r.checkPermissions(ctx, needed); !permitted {
		return err
	}
	if len(unread) > 0 {
		r.result.fail(Undecided, ErrCannotStart)
		return nil
	}
	r.endAccess(snap)
	return nil
}

// permissionsForAnyPod do not go by the pods that are on the targets today.
func (r *run) permissionsForAnyPod() []kube.Permission {
	needed := append(r.permissions(r.edits()), kube.Permissions("poddisruptionbudgets.policy", "", "list")...)
	if len(r.drain.Scope.Namespaces) == 0 && (r.tearsDown || r.Fixes.Generated) {
		needed = append(needed, kube.Permissions("poddisruptionbudgets.policy", "", "patch")...)
	}
	if r.drain.Mode.DrainguardEvicts() {
		needed = append(needed, removal(r.drain, ""))
	}
	return needed
}

func (r *run) endAccess(snap *snapshot.Snapshot) {
	access := &r.result.Access
	access.ClusterUID = systemUID(snap)
	for _, name := range r.drain.Targets {
		access.Pools = append(access.Pools, snapshot.PoolOf(snap.Node(name)))
		if snap.Node(name).Spec.Unschedulable {
			access.Cordoned = append(access.Cordoned, name)
		}
	}
	access.Pools = slices.Compact(slices.Sorted(slices.Values(access.Pools)))
	targets := plaintext.Plural(len(r.drain.Targets), "target")
	r.result.NothingToDo = fmt.Sprintf("the cluster has %s, and no permission is missing. The drain itself was not judged", targets)
	r.result.Run.Phase = status.DryRun
	r.result.addCaveat(status.CaveatDryRun, "this was a dry run (%s)", option.DryRun)
}
