package model

import (
	"math/rand/v2"
	"slices"

	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Strategy is one way for the scheduler to choose among the nodes that fit.
type Strategy struct {
	pack, random bool
	// randomOrder lets chance also decide which pod wins a race.
	randomOrder bool
	// late lets the pods that a stuck PDB waits for overtake those whose owners are slow to replace them.
	late bool
	seed uint64
}

// Likely chooses as the default scheduler tends to.
var Likely = Strategy{}

func (s Strategy) forPlacement() place.Strategy {
	if !s.random {
		return place.Strategy{Pack: s.pack}
	}
	return place.Strategy{Random: rand.New(rand.NewPCG(s.seed, 0)), RandomOrder: s.randomOrder}
}

// Alternatives are the ways that a drain may go other than the likely one.
type Alternatives struct {
	// Stuck is set when the drain finishes with some choices of node and not with others.
	Stuck *sim.Result
	// DependsOnRace is set when the drain is stuck, but finishes if other pods win a race for the same capacity.
	DependsOnRace bool
	// Lockout is set when some choices of node leave a webhook's backend with nowhere to run.
	Lockout *sim.Result
	// Outages are those that any of the other choices led to.
	Outages map[snapshot.Ref]sim.Outage
	// Tried has how the drain went with each of those choices.
	Tried []*sim.Result
}

// IsLarge reports whether the drain is too large to be run under many strategies.
func (s *Simulation) IsLarge() bool {
	const maxPods, maxNewNodes = 300, 300
	newNodes := 0
	for _, added := range s.NewPools {
		newNodes += added.Count()
	}
	return len(s.Items) > maxPods || newNodes > maxNewNodes || s.InLargeRoll
}

// OtherStrategies are those to try beside Likely. Each costs a whole simulation.
func (s *Simulation) OtherStrategies() []Strategy {
	const seeds = 12
	strategies := []Strategy{{pack: true}}
	if s.IsLarge() {
		return strategies
	}
	for _, randomOrder := range []bool{false, true} {
		for seed := range uint64(seeds) {
			strategies = append(strategies, Strategy{random: true, randomOrder: randomOrder, seed: seed})
		}
	}
	return strategies
}

// tryAlternatives repeats the drain with other choices of node, and other winners of its races.
func (d *Drain) tryAlternatives() {
	if d.Depth == Quick || !d.Result.HadChoice {
		return
	}
	d.Other.Outages = map[snapshot.Ref]sim.Outage{}
	hopeless := d.stuckWhateverTheChoice()
	for _, strategy := range d.OtherStrategies() {
		if d.knowsEnough(hopeless) {
			break
		}
		other := d.Under(strategy)
		d.Other.Tried = append(d.Other.Tried, other)
		for _, outage := range other.Outages {
			d.Other.Outages[outage.Workload] = outage
		}
		if d.Other.Lockout == nil && len(other.Lost) > len(d.Result.Lost) {
			d.Other.Lockout = other
		}
		if d.Other.Stuck != nil || d.Result.Finishes() == other.Finishes() {
			continue
		}
		switch {
		case d.Result.Finishes():
			d.Other.Stuck = other
		case strategy.randomOrder:
			// The pod that is evicted first usually wins, so finishing in another order is not enough to pass.
			d.Other.DependsOnRace = true
		default:
			d.Other.Stuck = d.Result
			d.Result = other
		}
	}
	if d.Depth == Thorough && !hopeless && d.Other.Stuck == nil && !d.Other.DependsOnRace {
		d.Other.DependsOnRace = d.finishesIfOthersAreLate()
	}
}

// finishesIfOthersAreLate looks for a race that spans rounds, which the other strategies keep in step. Only a ReplicaSet replaces
// a pod before it has stopped. So a PDB's second pod may take the room that a StatefulSet's or a Job's first one would have had.
func (d *Drain) finishesIfOthersAreLate() bool {
	if len(d.budgetsLackingRoom()) == 0 || !slices.ContainsFunc(d.Items, func(item *order.Item) bool { return isReplacedLate(item.Pod) }) {
		return false
	}
	return slices.ContainsFunc(append(d.OtherStrategies(), Likely), func(strategy Strategy) bool {
		strategy.late = true
		return d.Under(strategy).Finishes()
	})
}

func isReplacedLate(pod *snapshot.Pod) bool {
	return pod.Owner != nil && !pod.Owner.Is(snapshot.KindReplicaSet) && !pod.Owner.IsDaemon()
}

// budgetsLackingRoom are the PDBs on which the likely drain is stuck, as a replacement has no node.
func (s *Simulation) budgetsLackingRoom() map[*budget.Budget]bool {
	budgets := map[*budget.Budget]bool{}
	for _, stuck := range s.Under(Likely).Stuck {
		if slices.ContainsFunc(stuck.Outstanding, (*sim.Replacement).NoNodeFits) {
			budgets[stuck.Budgets[0]] = true
		}
	}
	return budgets
}

func (s *Simulation) latecomers() func(*snapshot.Pod) bool {
	waiting := s.budgetsLackingRoom()
	return func(pod *snapshot.Pod) bool {
		return isReplacedLate(pod) && !slices.ContainsFunc(s.Budgets.Over(pod.LabelSet), func(b *budget.Budget) bool { return waiting[b] })
	}
}

// knowsEnough reports whether no further choice could add to what a plan of this depth has to say.
func (d *Drain) knowsEnough(hopeless bool) bool {
	if d.Depth == BlockersOnly {
		// Another choice can only take a blocker away, by letting a stuck drain finish.
		return hopeless || d.Result.Finishes()
	}
	if d.Other.Stuck == nil && !hopeless {
		return false
	}
	if d.Other.Lockout == nil && d.MovesBackend() {
		return false
	}
	for workload := range d.Moving.All() {
		if _, known := d.Other.Outages[workload]; !known && d.LosesEveryReadyPod(workload) {
			return false
		}
	}
	return true
}

// stuckWhateverTheChoice reports whether a pod is under several PDBs, or under one that never allows an eviction.
func (d *Drain) stuckWhateverTheChoice() bool {
	suspects := map[*budget.Budget]bool{}
	for _, stuck := range d.Result.Stuck {
		if len(stuck.Budgets) > 1 {
			return true
		}
		if len(stuck.Budgets) == 1 && stuck.Operator == nil {
			suspects[stuck.Budgets[0]] = true
		}
	}
	for b := range suspects {
		hasExtraPod := budget.Active(d.Budgets.Pods(b)) > d.Budgets.MaxHealthy(b) || len(d.Snap.Resized()) > 0
		if !hasExtraPod && d.Budgets.NeverAllows(b) {
			return true
		}
	}
	return false
}
