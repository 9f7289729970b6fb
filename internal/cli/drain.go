package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/fix/hold"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/snapshot"
)

func (v *invocation) drain(ctx context.Context) error {
	s, err := v.newSession()
	if err != nil {
		return err
	}
	s.evicts, s.work, s.onSuccess = true, s.evict, hold.Ending{Fixes: s.fateOfFixes(), Cordons: record.Dropped}
	return s.perform(ctx, nil)
}

func (s *session) fateOfFixes() record.Status {
	if s.flags.Bool("keep-fixes") {
		return record.Kept
	}
	return record.Restored
}

func (v *invocation) teardown(ctx context.Context) error {
	s, err := v.newSession()
	if err != nil {
		return err
	}
	o := &s.options
	o.Teardown, o.Force, o.DeleteEmptyDir, o.SkipDrain = true, true, true, v.flags.Bool("skip-drain")
	o.Namespaces, o.Excluded, o.AllowLockout = v.names("namespace"), v.names("exclude-namespace"), o.AllowLockout || v.flags.Bool("evict-webhooks")
	return s.perform(ctx, func(snap *snapshot.Snapshot) error {
		o.WholeCluster = v.flags.Bool("whole-cluster") || len(o.Targets) == len(snap.Nodes)
		o.KeepWebhooks, o.OverrideMarks = o.WholeCluster && !v.flags.Bool("evict-webhooks") && !o.SkipDrain, o.OverrideMarks || o.WholeCluster
		s.evicts, s.work, s.onSuccess = true, s.evict, hold.Ending{Fixes: s.fateOfFixes(), Cordons: record.Dropped}
		if o.WholeCluster || o.SkipDrain {
			s.onSuccess = hold.Ending{Fixes: record.Kept, Cordons: record.Kept}
		}
		if o.SkipDrain {
			s.evicts, s.work = false, s.confirm
			s.result.Caveats = append(s.result.Caveats, "--skip-drain: only the budgets were cleared, and the pods are still running")
		}
		return checkNamespacesExist(snap, slices.Concat(o.Namespaces, o.Excluded))
	})
}

func (s *session) evict(ctx context.Context) error {
	options := evict.Options{
		Targets: s.targets, MaxParallelNodes: s.flags.Int("max-parallel-nodes"), Soak: s.flags.Duration("soak"), WaitReady: s.flags.Bool("wait-ready") && !s.options.WholeCluster,
		UnreachableWait: s.flags.Duration("unreachable-wait"), StallTimeout: s.flags.Duration("stall-timeout"),
	}
	if options.Soak > 0 && !s.flags.IsSet("max-parallel-nodes") {
		options.MaxParallelNodes = 1
	}
	announced := s.announce(s.options.Targets, "DrainStarted", "Normal", "drainguard run "+s.holder.ID+" is draining this node")
	result := evict.Drain{
		Options: options, Client: s.client, Log: s.log, Snap: s.planner.Snap, Plan: s.outcome.Plan, Planning: s.options,
		Healthy: s.healthCheck(), Progress: s.showProgress(ctx),
		Cordon: func(ctx context.Context, node string) error {
			s.holder.SetPatience(kube.Patience)
			return s.holder.Apply(ctx, hold.Cordons(node))
		},
		Review: func(ctx context.Context) ([]finding.Finding, error) {
			blockers, _, err := s.review(ctx)
			return blockers, err
		},
	}.Run(ctx)
	announced()
	if result.Err == nil {
		result.Err = s.checkLateData(ctx, result.Nodes)
	}
	s.takeResult(result)
	if result.Err != nil {
		s.announce(result.Nodes, "DrainFailed", "Warning", "drainguard did not finish: "+result.Err.Error())()
	} else {
		s.announce(result.Nodes, "DrainSucceeded", "Normal", "drainguard has emptied this node")()
	}
	return result.Err
}

// checkLateData looks for local data that the plan did not see: on a node that
// joined the targets, or in a volume that was bound since.
func (s *session) checkLateData(ctx context.Context, nodes []string) error {
	first := s.planner.Snap
	if s.options.WholeCluster || slices.Contains(s.allow, finding.VolumeStranded) || !first.Knows(snapshot.KindVolume) {
		return nil
	}
	cluster := s.cluster()
	cluster.Only = []string{snapshot.KindNode, snapshot.KindVolume}
	var snap *snapshot.Snapshot
	for snap == nil || len(snap.Unread) > 0 {
		if snap, _ = cluster.Snapshot(ctx); (snap == nil || len(snap.Unread) > 0) && !kube.Sleep(ctx, 200*time.Millisecond) {
			return fmt.Errorf("%w while checking for local data on the targets", context.Cause(ctx))
		}
	}
	for _, f := range plan.New(snap, nil).Stranded(nodes) {
		volume, node := f.Objects[0], f.Objects[2]
		known := snapshot.Lookup[corev1.PersistentVolume](first, volume)
		if known == nil || known.Spec.ClaimRef == nil || !slices.Contains(s.options.Targets, node.Name) {
			return errors.New(f.Rule + ": " + f.Message)
		}
	}
	return nil
}

func (s *session) takeResult(result evict.Result) {
	r := s.result
	s.doc.Nodes, r.Cordoned, r.Evicted = result.Nodes, slices.Clone(result.Nodes), result.Evicted
	r.Remaining, r.Unconfirmed, r.Kept = result.Remaining, result.Unconfirmed, result.Kept
	caveat := func(applies bool, format string, args ...any) {
		if applies {
			r.Caveats = append(r.Caveats, fmt.Sprintf(format, args...))
		}
	}
	caveat(s.options.PodSelector != nil, "--pod-selector: only the pods that match were evicted")
	caveat(len(r.Unconfirmed) > 0, "not confirmed stopped: %s on nodes that are unreachable or deleted", podCount(r.Unconfirmed))
	caveat(len(r.Kept) > 0, "kept on purpose: %s still on the targets", podCount(r.Kept))
	caveat(len(result.Undetached) > 0, "not confirmed detached: volume %s", finding.List(result.Undetached))
	caveat(slices.ContainsFunc(s.doc.Findings, func(f finding.Finding) bool { return f.Rule == finding.VolumeStranded }), "volume-stranded: local data is still on the targets")
	r.SafeToDestroy = result.Err == nil && len(r.Caveats) == 0

	const few = 3
	s.explanation = slices.Concat(report.Digest(result.Blockers), result.Waits[:min(few, len(result.Waits))])
	// A pod that only waits its turn is not the cause.
	causes := slices.DeleteFunc(slices.Clone(r.Remaining), func(pod report.PodState) bool { return strings.HasPrefix(pod.Reason, "goes after") })
	for _, pod := range causes[:min(few, len(causes))] {
		s.explanation = append(s.explanation, report.Clip("pod "+pod.String(), 400))
	}
}
