package engine

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/audit"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Audit finds what will hurt future drains, in the cluster or in manifests. It writes nothing.
func (e *Engine) Audit(ctx context.Context, options AuditOptions) Result {
	return e.do(ctx, options.Validate(), func(ctx context.Context, c *call) error {
		change, err := c.readChange(ctx, options.Change)
		if err != nil {
			return err
		}
		snap, err := c.load(ctx, c.withDeletions())
		if err != nil {
			return err
		}
		run := audit.Run
		if change != nil {
			err = checkChangeFits(snap, change, options.Change)
			run = func(ctx context.Context, s *snapshot.Snapshot, options audit.Options) (*audit.Audit, error) {
				return audit.RunChange(ctx, s, change, options)
			}
		} else if c.offline() {
			err = derivePods(snap)
		}
		if err != nil {
			return err
		}
		scope := slices.Concat(options.Scope.Namespaces, options.Scope.Excluded)
		if err := checkNamespacesExist(snap, slices.DeleteFunc(scope, func(name string) bool { return brings(change, name) })); err != nil {
			return err
		}
		if c.result.NewPools, err = pool.Resolve(snap, options.AddPools); err != nil {
			return err
		}

		allow, expired := c.exceptionsInForce(options.Rules)
		c.result.Audit, err = run(ctx, snap, audit.Options{
			Scope:              options.Scope,
			Allow:              allow,
			GeneratedBy:        options.Rules.GeneratedBy,
			Mode:               drainMode(options.External),
			AssumeReplacements: options.AssumeReplacements,
			NewPools:           c.result.NewPools,
		})
		if err != nil {
			return err
		}
		c.result.Verdict = c.result.Audit.Verdict
		c.result.Findings = c.result.Audit.Findings
		if change == nil {
			c.result.Findings = slices.Concat(c.result.Findings, expired, c.lostFences(ctx, snap))
		} else {
			c.result.Audit.Change.InDefault = options.Change.DefaultNamespace == "" && brings(change, metav1.NamespaceDefault)
		}
		for _, node := range snap.Nodes {
			c.result.Nodes = append(c.result.Nodes, node.Name)
		}
		c.result.gate(options.Rules)
		return nil
	})
}

// lostFences reports the fences that have no record, if the user may list fences.
func (c *call) lostFences(ctx context.Context, snap *snapshot.Snapshot) (found []finding.Finding) {
	if c.offline() || !snap.Knows(snapshot.KindConfigMap) {
		return nil
	}
	fences, err := c.newHolder("audit", WriteOptions{}, nil).LostFences(ctx, record.ReadState(snap.ConfigMaps))
	if err != nil {
		return []finding.Finding{{Rule: rules.LeftOver, Severity: finding.Note, Fact: rules.FencesUnseen{Err: err}}}
	}
	for _, lost := range fences {
		fact := rules.LostFence{Copy: lost.Record, Why: lost.Why}
		found = append(found, finding.Finding{Rule: rules.LeftOver, Severity: finding.Warning, Subject: lost.Fence, Fact: fact})
	}
	return rules.Accept(found, nil)
}

// derivePods gives manifests the pods that they would run, and refuses a mix of manifests and a dump.
func derivePods(snap *snapshot.Snapshot) error {
	// A pod with no node and no owner, such as a chart's test hook, does not make a dump.
	fromCluster := func(pod *snapshot.Pod) bool { return pod.Node != "" || pod.Owner != nil }
	if !slices.ContainsFunc(snap.Pods, fromCluster) {
		return snap.DerivePods()
	}
	if snap.Pods[0].UID == "" {
		// Without UIDs, a manifest cannot be told from a dumped object.
		return nil
	}
	for _, w := range snap.Workloads {
		if w.Meta.UID == "" && w.Replicas > 0 && len(snap.PodsOf(w.Ref)) == 0 {
			place := snap.PlaceOf(w.Ref)
			const format = "%s:%d: %s is a manifest, and the other files are a cluster's dump; give manifests with %s"
			return fmt.Errorf(format, place.File, place.Line, w.Ref, option.Change)
		}
	}
	return nil
}
