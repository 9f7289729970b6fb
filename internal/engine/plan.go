package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/source"
	"github.com/drainguard/drainguard/internal/status"
	"github.com/drainguard/drainguard/internal/terraform"
)

// Plan simulates a drain, with the fixes that the options allow. It writes nothing.
func (e *Engine) Plan(ctx context.Context, options PlanOptions) Result {
	return e.do(ctx, options.Validate(), func(ctx context.Context, c *call) error {
		options.External = options.External || options.Terraform != nil
		p := c.newPlanning(options)
		snap, err := p.loadTargets(ctx)
		if snap == nil || err != nil {
			return err
		}
		if err := p.makePlan(ctx, snap); err != nil {
			return err
		}
		c.result.gate(options.Rules)
		if !c.offline() && options.Terraform == nil && (options.External || options.AssumeReplacements || options.AllPDBs) {
			return p.findWayToFix(ctx)
		}
		return p.findWayOut(ctx)
	})
}

func drainMode(external bool) mode.Mode {
	if external {
		return mode.External
	}
	return mode.Drain
}

// planning is the part of a call that plans a drain.
type planning struct {
	*call
	PlanOptions
	// drain and policy are the options as the cluster takes them.
	drain  model.Options
	policy fix.Policy
	// expired reports the exceptions that no longer apply.
	expired []finding.Finding
	// tfApply is this cluster's part of the Terraform plan. Only a teardown may empty a cluster that it destroys.
	tfApply   *terraform.Apply
	tearsDown bool
	// checksAccess is set by a DryRunAccess, which has work to do even without a target.
	checksAccess bool
	// leavesPools is set if the apply also removes nodes that this drain cannot empty.
	leavesPools bool
	// readTook is how long the first read took.
	readTook time.Duration

	// cluster is as it was first read, and chosen the plan that search made of that.
	cluster *model.Cluster
	search  *fix.Search
	chosen  fix.Outcome
}

func (c *call) newPlanning(options PlanOptions) *planning {
	allow, expired := c.exceptionsInForce(options.Rules)
	return &planning{
		call:        c,
		PlanOptions: options,
		expired:     expired,
		drain: model.Options{
			Options:            order.Options{Filters: options.Pods, Mode: drainMode(options.External), Allow: allow},
			Selection:          options.Targets,
			AssumeReplacements: options.AssumeReplacements,
			Returning:          options.Returning,
			DeletesOverlapped:  options.Fixes.SurgeFirst,
			AllBudgets:         options.AllPDBs,
			MaxParallelNodes:   options.Pacing.parallelNodes(),
			Soak:               options.Pacing.Soak,
			Timeout:            c.timeout,
			StateNamespace:     c.StateNamespace,
		},
		policy: fix.Policy{Allowed: options.Fixes, Refused: map[snapshot.Ref]error{}, Reverted: map[snapshot.Ref]int{}},
	}
}

// loadTargets reads the cluster and resolves the targets. It returns no snapshot if the result is settled without a plan.
func (p *planning) loadTargets(ctx context.Context) (*snapshot.Snapshot, error) {
	snap, err := p.readCluster(ctx)
	if snap == nil {
		return nil, err
	}
	if goOn, err := p.resolveTargets(ctx, snap); !goOn {
		return nil, err
	}
	return snap, nil
}

func (p *planning) readCluster(ctx context.Context) (*snapshot.Snapshot, error) {
	if p.Terraform != nil {
		if goOn, err := p.chooseApply(); !goOn {
			return nil, err
		}
	}
	if path := p.DrainRules; path != "" {
		var err error
		if p.drain.DrainRules, err = source.ReadDrainRules(path); err != nil {
			return nil, err
		}
	}
	from := p.source()
	if p.tearsDown || (p.tfApply != nil && p.tfApply.DestroysCluster()) {
		from = p.beforeDestroy()
	}
	snap, err := p.load(ctx, from)
	p.readTook = p.Clock.Since(p.started)
	if err != nil {
		return nil, p.excuseIfGone(err)
	}
	if p.offline() {
		if err := p.checkDump(snap); err != nil {
			return nil, err
		}
	}
	return snap, nil
}

// resolveTargets reports whether there is a drain to plan.
func (p *planning) resolveTargets(ctx context.Context, snap *snapshot.Snapshot) (goOn bool, err error) {
	if !snap.Knows(snapshot.KindNode) {
		// The plan reports the missing permission. An unread list is not a missing target.
		return true, nil
	}
	resolve := p.targetNodes
	if p.Terraform != nil {
		resolve = func(snap *snapshot.Snapshot) (bool, error) { return p.targetApply(ctx, snap) }
	}
	if goOn, err := resolve(snap); !goOn {
		return false, err
	}
	err = p.drain.DrainRules.Cover(p.drain.Targets)
	return err == nil, err
}

// targetNodes resolves the targets that the user gave. It reports whether there is a drain to plan.
func (p *planning) targetNodes(snap *snapshot.Snapshot) (goOn bool, err error) {
	if p.drain.NewPools, err = pool.Resolve(snap, p.AddPools); err != nil {
		return false, err
	}
	p.drain.Targets, err = p.Targets.Resolve(snap.Nodes)
	// A cluster with no node left may still have something to release.
	ends := p.MissingOK && len(p.drain.Targets) == 0 && !p.drain.Release.Any() && !p.checksAccess
	if missing, is := errors.AsType[*snapshot.NoMatchError](err); is && ends {
		p.nothingToDo(status.CaveatTargetMissing, missing.Cause()+acceptedAsMissing)
		return false, nil
	}
	err = p.acceptMissing(err)
	return err == nil, err
}

var acceptedAsMissing = fmt.Sprintf(", which %s accepts", option.MissingOK)

// acceptMissing makes a caveat of a target that matches no node, if the user allows that.
func (p *planning) acceptMissing(err error) error {
	missing, isMissing := errors.AsType[*snapshot.NoMatchError](err)
	if !isMissing || !p.MissingOK {
		return err
	}
	why := missing.Cause() + acceptedAsMissing
	p.Log.Warn().Msg(why)
	p.result.addCaveat(status.CaveatTargetMissing, "%s", why)
	return nil
}

// checkDump refuses files that lack what every plan needs.
func (p *planning) checkDump(snap *snapshot.Snapshot) error {
	absent := func(kind string) bool { return slices.Contains(snap.Absent, kind) }
	if absent(snapshot.KindNode) || absent(snapshot.KindPod) {
		const dump = "kubectl get nodes,pods,pdb,deploy,rs,sts,ds,pv,pvc,svc," +
			"validatingwebhookconfigurations,mutatingwebhookconfigurations -A -o yaml"
		return fmt.Errorf("the files contain no nodes or no pods, so there is no drain to plan; "+
			"use 'drainguard snapshot' or '%s', or for manifests 'drainguard audit %s'", dump, option.From)
	}
	if absent(snapshot.KindBudget) && !p.AssumeNoPDBs {
		return fmt.Errorf("the files contain no PodDisruptionBudgets, so they may have been left out; "+
			"add them with another %s, or pass %s if the cluster has none", option.From, option.AssumeNoPDBs)
	}
	if nodes := snap.NodesLeftOut(); len(nodes) > 0 && len(p.Targets.Names) == 0 {
		return fmt.Errorf("pods run on nodes that the files lack, and that may be targets: %s; "+
			"add the output of 'kubectl get nodes -o yaml', or give the targets by name", plaintext.List(nodes))
	}
	return nil
}

// makePlan makes the first plan, and puts it in the result.
func (p *planning) makePlan(ctx context.Context, snap *snapshot.Snapshot) (err error) {
	p.cluster = model.NewCluster(snap, p.Rules.GeneratedBy)
	snap.Probed = p.probeReplacements(ctx, p.cluster, p.drain)
	p.search = fix.NewSearch(ctx, p.cluster)
	for _, ref := range p.policy.Named {
		if p.cluster.Budgets.Get(ref) == nil {
			p.Log.Warn().Str("pdb", ref.Path()).Msgf("%s names %s, which does not exist", option.FixPDB, ref.Path())
		}
	}
	p.chosen, err = p.chooseFixes(ctx, p.search, p.drain, &p.policy)
	if err != nil {
		return err
	}
	p.drain.NewPools = p.chosen.Plan.NewPools
	p.warnOfUnknownNames(snap)
	p.chosen.Plan.Add(p.expired...)
	p.result.setPlan(p.chosen)
	p.judgeApply()
	return nil
}

// probeReplacements adds to what a snapshot has what only the server can say of the new pods.
// A teardown goes ahead whether they run or not, so it does not ask.
func (p *planning) probeReplacements(ctx context.Context, cluster *model.Cluster, options model.Options) snapshot.Probed {
	if p.offline() || !options.Mode.KeepsAvailability() {
		return cluster.Snap.Probed
	}
	// A webhook without a backend is simulated, since the drain may bring it back. A probe would only wait for it.
	dryRun := func(pod *snapshot.Pod) bool { return !p.NoProbe && !cluster.RefusedByDownWebhook(pod) }
	return p.source().Probe(ctx, cluster.Snap, cluster.PodsToProbe(options), dryRun)
}
