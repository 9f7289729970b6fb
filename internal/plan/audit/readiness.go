package audit

import (
	"cmp"
	"context"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Readiness says whether one node, or one pool, could be drained today.
type Readiness struct {
	Name, Pool, Zone string
	Verdict          plan.Verdict
	// Rules are those of its blockers, and Needs the options of kubectl drain that it would take.
	Rules []finding.RuleID
	Needs []option.Name
	// NeedsNewNodes is set for a pool whose pods have no room elsewhere if it goes all at once.
	NeedsNewNodes bool
	// BlockedOutsideScope is set if it has a blocker in a namespace that the audit leaves out.
	BlockedOutsideScope bool
	// lastingRules are those of its blockers that more nodes would not clear.
	lastingRules []finding.RuleID
}

// verdictOn is all that an audit keeps of a plan.
type verdictOn struct {
	verdict   plan.Verdict
	findings  []finding.Finding
	lacksRoom bool
}

// planNodesAndPools plans a drain of each node, and then of each pool.
// Every blocker that it meets becomes a finding, so that no row is worse than the verdict.
func (a *auditor) planNodesAndPools(ctx context.Context, drains *sample) (nodes, pools []Readiness) {
	a.reported = map[finding.Key]bool{}
	for _, f := range finding.Filter(a.findings, finding.Finding.Blocks) {
		a.reported[f.Key()] = true
	}
	var alone []*corev1.Node
	members := map[string][]string{}
	for _, node := range a.snap.Nodes {
		if drains.hasNode(node) {
			alone = append(alone, node)
		}
		if pool := snapshot.PoolOf(node); pool != "" && drains.drainsWithPool(node) {
			members[pool] = append(members[pool], node.Name)
		}
	}
	nodePlans := planEach(ctx, a, alone, func(c *model.Cluster, node *corev1.Node) verdictOn {
		return judge(ctx, c, a.drainOf(node.Name))
	})
	byPool := map[string][]Readiness{}
	for i, node := range alone {
		readiness := a.readinessOf(finding.Target{Node: node.Name}, nodePlans[i])
		readiness.Pool = snapshot.PoolOf(node)
		readiness.Zone = node.Labels[corev1.LabelTopologyZone]
		nodes = append(nodes, readiness)
		byPool[readiness.Pool] = append(byPool[readiness.Pool], readiness)
	}
	names := slices.Sorted(maps.Keys(members))
	poolPlans := planEach(ctx, a, names, func(c *model.Cluster, pool string) verdictOn { return a.planPool(ctx, c, pool, members[pool]) })
	for i, pool := range names {
		pools = append(pools, a.poolReadiness(pool, byPool[pool], poolPlans[i]))
	}
	return nodes, pools
}

func judge(ctx context.Context, c *model.Cluster, options model.Options) verdictOn {
	// A quick plan searches for nothing, so it needs no limit.
	p := plan.Make(model.NewMeter(ctx, math.MaxInt), c, options)
	matters := func(f finding.Finding) bool { return f.Stops() || rules.Of(f.Rule).OverriddenBy != "" }
	return verdictOn{verdict: p.Verdict, findings: slices.Clone(finding.Filter(p.Findings, matters))}
}

// planEach makes a plan for each target, on several cores. Each gets a cluster of its own, as those keep caches.
func planEach[T any](ctx context.Context, a *auditor, targets []T, judge func(*model.Cluster, T) verdictOn) []verdictOn {
	const maxCores = 4
	for len(a.clusters) < min(len(targets), runtime.GOMAXPROCS(0), maxCores) && ctx.Err() == nil {
		a.clusters = append(a.clusters, model.NewCluster(a.snap, a.GeneratedBy))
	}
	verdicts := make([]verdictOn, len(targets))
	var workers sync.WaitGroup
	for first, cluster := range a.clusters {
		workers.Go(func() {
			for i := first; i < len(targets) && ctx.Err() == nil; i += len(a.clusters) {
				verdicts[i] = judge(cluster, targets[i])
			}
		})
	}
	workers.Wait()
	return verdicts
}

func (a *auditor) drainOf(targets ...string) model.Options {
	return model.Options{
		Options:            order.Options{Mode: a.Mode, Filters: order.Filters{Force: true, DeleteEmptyDir: true}, Allow: a.Allow},
		Targets:            targets,
		AssumeReplacements: a.AssumeReplacements,
		NewPools:           a.NewPools,
		Depth:              model.Quick,
	}
}

// planPool does not hold it against a pool that the rest of the cluster has no room for it.
// Few clusters do, and a rotation adds nodes first.
func (a *auditor) planPool(ctx context.Context, c *model.Cluster, pool string, nodes []string) verdictOn {
	options := a.drainOf(nodes...)
	options.Selection.Pools = []string{pool}
	asItIs := judge(ctx, c, options)
	forRoom := finding.Filter(asItIs.findings, finding.Finding.BlocksForRoom)
	if options.AssumeReplacements || len(forRoom) == 0 {
		return asItIs
	}
	options.AssumeReplacements = true
	withNewNodes := judge(ctx, c, options)
	withNewNodes.lacksRoom = slices.ContainsFunc(forRoom, a.checks.Covers)
	return withNewNodes
}

func (a *auditor) poolReadiness(pool string, nodes []Readiness, judged verdictOn) Readiness {
	readiness := a.readinessOf(finding.Target{Pool: pool}, judged)
	readiness.NeedsNewNodes = judged.lacksRoom
	if judged.lacksRoom && readiness.Verdict == plan.Drainable {
		readiness.Verdict = plan.Waits
	}
	for _, node := range nodes {
		blockers := node.Rules
		if judged.lacksRoom {
			blockers = node.lastingRules
		}
		readiness.Rules = model.SortedSet(append(readiness.Rules, blockers...))
		if len(blockers) > 0 && node.Verdict == plan.Blocked && readiness.Verdict != plan.Unknown {
			readiness.Verdict = plan.Blocked
		}
	}
	return readiness
}

// readinessOf sums a plan up, and reports those of its blockers that are new.
func (a *auditor) readinessOf(target finding.Target, judged verdictOn) Readiness {
	readiness := Readiness{Name: cmp.Or(target.Node, target.Pool), Verdict: judged.verdict}
	for _, f := range judged.findings {
		if !a.checks.Covers(f) {
			readiness.BlockedOutsideScope = readiness.BlockedOutsideScope || f.Blocks()
			continue
		}
		if needed := rules.Of(f.Rule).OverriddenBy; needed != "" {
			readiness.Needs = append(readiness.Needs, needed)
		}
		if f.Blocks() {
			readiness.Rules = append(readiness.Rules, f.Rule)
		}
		if f.Blocks() && !f.BlocksForRoom() {
			readiness.lastingRules = append(readiness.lastingRules, f.Rule)
		}
		if f.Stops() && !a.reported[f.Key()] {
			a.reported[f.Key()] = true
			f.InDrainOf = target
			a.findings = append(a.findings, f)
		}
	}
	if len(readiness.Rules) == 0 && judged.verdict == plan.Blocked {
		// All the blockers are in namespaces that the user did not ask about.
		readiness.Verdict = plan.Drainable
	}
	readiness.Rules = model.SortedSet(readiness.Rules)
	readiness.Needs = model.SortedSet(readiness.Needs)
	return readiness
}
