package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/drainguard/drainguard/internal/cleanup"
	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/undo"
)

// permissions lists all that the run needs beyond reading the cluster, its undo included.
func (r *run) permissions(edits []fix.Edit) []kube.Permission {
	permissions := undo.EditPermissions(edits)
	if r.drain.Release.Any() {
		permissions = append(permissions, cleanup.Permissions(r.result.Releases)...)
	}
	if len(edits) > 0 || r.drain.Mode.DrainguardEvicts() {
		permissions = append(permissions, undo.StatePermissions(r.StateNamespace)...)
	}
	if r.drain.Mode.DrainguardEvicts() {
		permissions = append(permissions, undo.EditPermissions(undo.Cordons(r.drain.Targets...))...)
		permissions = append(permissions, r.evictPermissions()...)
	}
	return permissions
}

func (r *run) evictPermissions() []kube.Permission {
	permissions := slices.Concat(
		kube.Permissions("pods", "", "watch"),
		kube.Permissions("nodes", "", "watch"),
		kube.Permissions("poddisruptionbudgets.policy", "", "watch"),
		kube.Permissions("volumeattachments.storage.k8s.io", "", "list", "watch"),
	)
	for _, pod := range r.result.Pods {
		if pod.Outcome != plan.OutcomeSkip {
			permissions = append(permissions, removal(r.drain, pod.Namespace))
		}
	}
	return permissions
}

// removal is the permission by which a drain removes a namespace's pods.
func removal(options model.Options, namespace string) kube.Permission {
	if options.DisableEviction {
		return kube.Permission{Verb: "delete", Resource: "pods", Namespace: namespace}
	}
	return kube.Permission{Verb: "create", Resource: "pods/eviction", Namespace: namespace}
}

// checkPermissions stops the call, with a finding for each permission that the user lacks.
func (c *call) checkPermissions(ctx context.Context, needed []kube.Permission) (permitted bool, err error) {
	missing, err := c.client.MissingPermissions(ctx, needed)
	if err != nil {
		return false, err
	}
	if len(missing) == 0 {
		return true, nil
	}
	for _, permission := range missing {
		fact := rules.MayNot{Permission: permission.String()}
		if permission.Resource == "configmaps" {
			fact.StateNamespace = c.StateNamespace
		}
		f := finding.Finding{Rule: rules.Permission, Severity: finding.Blocker, About: fact.Permission, Fact: fact}
		f.Root.Denied = finding.Denied{Action: permission.Verb + " " + permission.Resource, Namespace: permission.Namespace}
		c.result.Findings = append(c.result.Findings, f)
	}
	c.result.Verdict = plan.Unknown
	c.result.fail(Undecided, ErrCannotStart)
	return false, nil
}

// firstMissing finds, for each object, the first of the permissions for it that the user lacks.
func (c *call) firstMissing(ctx context.Context, needs map[snapshot.Ref][]kube.Permission) (map[snapshot.Ref]kube.Permission, error) {
	lacking := map[snapshot.Ref]kube.Permission{}
	if c.offline() || len(needs) == 0 {
		return lacking, nil
	}
	missing, err := c.client.MissingPermissions(ctx, slices.Concat(slices.Collect(maps.Values(needs))...))
	for object, needed := range needs {
		if i := slices.IndexFunc(needed, func(p kube.Permission) bool { return slices.Contains(missing, p) }); i >= 0 {
			lacking[object] = needed[i]
		}
	}
	return lacking, err
}
