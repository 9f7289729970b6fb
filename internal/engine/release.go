package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/cleanup"
	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/undo"
)

// checkRelease refuses what has no undo, unless the cluster is named beyond doubt.
func (c *call) checkRelease(release leftover.Release) error {
	if (release.Volumes || release.NodeClaims) && c.ClusterUID == "" {
		return fmt.Errorf("%s and %s cannot be undone, so they need %s; "+
			"'kubectl get namespace kube-system -o jsonpath={.metadata.uid}' prints it",
			option.DeleteVolumes, option.DeleteNodeClaims, option.ClusterUID)
	}
	return nil
}

// deleteCloudResourcesFirst returns the work of a teardown that deletes cloud resources before it cordons.
func (r teardownRun) deleteCloudResourcesFirst(rest func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		r.mayHaveDeleted = true
		fenced := slices.ContainsFunc(r.chosen.Changes, func(change fix.Change) bool { return change.Refuses != nil })
		result := cleanup.Cleanup{
			Client:       r.client,
			Clock:        r.Clock,
			Log:          r.Log,
			Survey:       r.chosen.Plan.Survey,
			Read:         r.readResources,
			Fenced:       fenced,
			StallTimeout: r.Pacing.stallTimeout(),
			MakerOf:      r.makerOf,
		}.Run(ctx)
		r.result.Run.Deleted = result.Deleted
		if result.Err != nil {
			r.failedWhileAnswered = !r.clusterIsGone()
			return result.Err
		}
		// Later plans have nothing left to release.
		r.drain.Release = leftover.Release{}
		if !r.drain.Mode.DrainguardEvicts() {
			return rest(ctx)
		}
		if err := r.planAfterRelease(ctx); err != nil || len(r.drain.Targets) == 0 {
			return err
		}
		return rest(ctx)
	}
}

func (r teardownRun) readResources(ctx context.Context, part leftover.Release) ([]leftover.Resource, error) {
	now, err := r.readKinds(ctx, part.Kinds())
	if err != nil {
		return nil, err
	}
	return leftover.Resources(now), nil
}

func (r teardownRun) makerOf(object snapshot.Ref) string {
	snap := r.cluster.Snap
	if users := snap.PodsUsing(object); len(users) > 0 && users[0].Owner.Is(snapshot.KindStatefulSet) {
		return users[0].Workload.String()
	}
	if claim := snapshot.Lookup[corev1.PersistentVolumeClaim](snap, object); claim != nil {
		return r.cluster.Origins.Of(object.Kind, &claim.ObjectMeta).Manager
	}
	if service := snapshot.Lookup[corev1.Service](snap, object); service != nil {
		return r.cluster.Origins.Of(object.Kind, &service.ObjectMeta).Manager
	}
	return ""
}

// planAfterRelease starts the drain afresh, since nodes and pods have gone, and fewer controllers are needed.
func (r teardownRun) planAfterRelease(ctx context.Context) error {
	snap, err := r.beforeDestroy().Snapshot(ctx)
	if err != nil {
		return err
	}
	r.cluster = model.NewCluster(snap, r.Rules.GeneratedBy)
	r.drain.Targets, _ = r.Targets.Resolve(snap.Nodes)
	if r.chosen, err = r.chooseFixes(ctx, fix.NewSearch(ctx, r.cluster), r.drain, &r.policy); err != nil {
		return err
	}
	if !r.chosen.Plan.Verdict.Passes() {
		r.result.Run.Blockers = r.chosen.Plan.Findings
		return &finding.Obstacle{Why: "the cloud resources were deleted, but the drain is now blocked"}
	}
	if err := r.applyLateFixes(ctx, r.chosen); err != nil {
		return err
	}
	return r.holder.Apply(ctx, undo.Cordons(r.drain.Targets...))
}

// thenCheckLeftovers makes the work fail if a disk that the destroy would lose has come since the plan.
func (r teardownRun) thenCheckLeftovers(work func(context.Context) error, release leftover.Release) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := work(ctx); err != nil {
			return err
		}
		r.observeLeftovers(release)
		r.sawLeftovers = true
		lost := rules.Accept(rules.LostDisks(r.result.Run.LeftBehind), r.drain.Allow)
		if !slices.ContainsFunc(lost, finding.Finding.Blocks) {
			return nil
		}
		r.result.Run.Blockers = finding.Filter(lost, finding.Finding.Blocks)
		r.failedWhileAnswered = true
		return &finding.Obstacle{Why: "the destroy would delete a disk that should stay, and that came after the plan"}
	}
}

// observeLeftovers replaces what the plan foresaw by what is really left. If the read fails, the plan's list stands.
func (r teardownRun) observeLeftovers(release leftover.Release) {
	if r.drain.Mode.ClusterStays() || (!r.mayHaveEvicted && !r.mayHaveDeleted) || r.untimed.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(r.untimed, max(10*time.Second, 3*r.readTook))
	defer cancel()
	now, err := r.beforeDestroy().Snapshot(ctx)
	if err != nil {
		r.Log.Warn().Msgf("could not read what is left behind, so the summary has what the plan foresaw: %v", err)
		return
	}
	options := r.drain
	options.Release = release
	r.result.Run.LeftBehind = model.NewCluster(now, r.Rules.GeneratedBy).SurveyFor(options).Remaining()
}
