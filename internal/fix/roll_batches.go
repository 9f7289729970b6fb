package fix

import (
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// batcher finds a roll's batches, one after another.
type batcher struct {
	model.Roll
	options model.Options
	policy  Policy
	todo    []string
	// search is of the cluster as the batches so far leave it, and alone has its plans of single nodes.
	search *Search
	alone  map[string]*plan.Plan
	// lastSize is where the search for the next size begins.
	lastSize int
}

func newBatcher(s *Search, options model.Options, policy Policy) *batcher {
	// Up to this many pods, each batch is tried with as many of the scheduler's choices as a drain is.
	const maxPods = 1000
	b := &batcher{Roll: *options.Roll, options: options, policy: policy, todo: slices.Clone(options.Targets), search: s}
	// The targets that are down already use up the limit.
	up := slices.DeleteFunc(slices.Clone(b.todo), func(name string) bool {
		return snapshot.NotReady(s.cluster.Snap.Node(name)) && !slices.Contains(b.Out, name)
	})
	if len(up) > 0 {
		b.MaxUnavailable = max(1, b.MaxUnavailable-(len(b.todo)-len(up)))
	}
	b.lastSize = b.MaxUnavailable
	b.options.Roll = nil
	b.options.InRoll = true
	// These two are for the whole roll.
	b.options.Timeout = 0
	b.options.Soak = 0
	pods := 0
	for _, name := range b.todo {
		pods += len(s.cluster.Snap.PodsOn(name))
	}
	b.options.InLargeRoll = pods > maxPods
	b.startFrom(s.cluster.Steered(b.todo))
	return b
}

func (b *batcher) startFrom(cluster *model.Cluster) {
	b.search = &Search{cluster: cluster, meter: b.search.meter}
	b.alone = map[string]*plan.Plan{}
}

func (b *batcher) advance(done []string, after *model.Cluster) {
	b.todo = slices.DeleteFunc(b.todo, func(name string) bool { return slices.Contains(done, name) })
	b.Canary = false
	b.Out = nil
	if b.options.InLargeRoll {
		// The checks that look past a batch would find the same each time.
		b.options.OnlyTargets = true
	}
	b.startFrom(after)
}

func (b *batcher) plan(nodes []string, depth model.Depth) Outcome {
	options := b.options
	options.Targets = model.SortedSet(slices.Clone(nodes))
	options.Selection = snapshot.Targets{Names: options.Targets}
	options.Depth = depth
	return b.search.chooseFully(options, b.policy)
}

// next plans the largest batch that is safe, or else one node.
func (b *batcher) next() Outcome {
	if len(b.Out) > 0 {
		return b.plan(b.Out, b.options.Depth)
	}
	candidates, inZone := b.candidates()
	if b.Canary {
		return b.plan(candidates[:1], b.options.Depth)
	}
	// The zone takes as few batches as it can, and the smaller ones come first, when there is the least room on nodes that are done.
	batches := (inZone + b.MaxUnavailable - 1) / b.MaxUnavailable
	return b.largestOf(candidates[:min(inZone/batches, len(candidates))])
}

// largestOf finds how many of the first candidates may go together.
func (b *batcher) largestOf(candidates []string) (best Outcome) {
	safe := 1
	unsafe := len(candidates) + 1
	size := b.lastSize
	for step := 1; unsafe-safe > 1 && b.search.meter.Err() == nil; step *= 2 {
		size = min(max(size, safe+1), unsafe-1)
		if tried := b.plan(candidates[:size], b.options.Depth); b.isSafe(tried.Plan) {
			best = tried
			safe = size
		} else {
			unsafe = size
		}
		size = safe + step
		if unsafe <= len(candidates) {
			size = (safe + unsafe) / 2
		}
	}
	b.lastSize = safe
	if safe == len(candidates) {
		b.lastSize = b.MaxUnavailable
	}
	if best.Plan == nil {
		return b.plan(candidates[:1], b.options.Depth)
	}
	return best
}

// isSafe reports whether a batch costs nothing that its nodes would not cost one at a time.
// So one with a blocker that no smaller batch avoids counts as safe, and blocks the roll.
func (b *batcher) isSafe(p *plan.Plan) bool {
	if p.Err() != nil || p.NeedsScaleUp() || p.Other.Stuck != nil || p.Other.Lockout != nil {
		return false
	}
	// The command needs the other half.
	if p.EstimateTime().Likely > max(b.NodeTimeout/2, time.Minute) {
		return false
	}
	for _, row := range p.Table.Rows {
		isNoBetter := func(alone *plan.Plan) bool {
			other := alone.Table.Of(row.Ref)
			return other.Ready > 0 && other.Lowest <= row.Lowest && other.After <= row.After
		}
		if row.Ready > 0 && row.Lowest < max(1, row.Floor) && !b.anyAlone(p, row.Pods, nil, isNoBetter) {
			return false
		}
	}
	for _, f := range finding.Filter(p.Findings, mayDependOnBatch) {
		hasItToo := func(alone *plan.Plan) bool {
			isSame := func(other finding.Finding) bool { return other.Key() == f.Key() && other.Severity == f.Severity }
			return slices.ContainsFunc(alone.Findings, isSame)
		}
		if !b.anyAlone(p, f.Pods, f.Objects, hasItToo) {
			return false
		}
	}
	return true
}

// mayDependOnBatch picks the blockers and the harms that a smaller batch could avoid.
func mayDependOnBatch(f finding.Finding) bool {
	if rules.Of(f.Rule).Permanent {
		return f.FixWithheld || f.FixRefused
	}
	return f.Stops() || f.Rule == rules.VolumeStranded || f.Rule == rules.Outage
}

// anyAlone tests the plans of single nodes of a batch: a few of those that have these pods or are among these objects.
func (b *batcher) anyAlone(batch *plan.Plan, pods []*snapshot.Pod, objects []snapshot.Ref, test func(*plan.Plan) bool) bool {
	const maxTried = 3
	nodes := model.NodesOf(pods)
	for _, object := range objects {
		if object.Kind == snapshot.KindNode {
			nodes = append(nodes, object.Name)
		}
	}
	nodes = slices.DeleteFunc(nodes, func(name string) bool { return !batch.IsTarget[name] })
	if len(nodes) == 0 {
		nodes = batch.Targets
	}
	return slices.ContainsFunc(nodes[:min(maxTried, len(nodes))], func(name string) bool {
		if b.alone[name] == nil {
			b.alone[name] = b.plan([]string{name}, model.BlockersOnly).Plan
		}
		return test(b.alone[name])
	})
}
