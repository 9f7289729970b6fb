// Package sim runs a drain to its end: evict what budgets allow, replace,
// admit, place, turn Ready, and repeat until done or stuck.
package sim

import (
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/ecosystem/operator"
	"github.com/drainguard/drainguard/internal/plan/sim/admission"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/plan/sim/replace"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Input is one drain to simulate.
type Input struct {
	Targets map[string]bool
	// Selection is how the targets were chosen, which tells whether a new node would be one.
	Selection snapshot.Targets
	// DestroysPools is set in a teardown.
	DestroysPools bool
	Items         []*order.Item
	Strategy      place.Strategy
	// ComesLate, if set, picks the replacements that are scheduled only once the drain has stalled without them.
	ComesLate func(*snapshot.Pod) bool
	// SurgeNodes gives each target a fresh copy first, as a surge upgrade does.
	SurgeNodes bool
	// NewNodes join the cluster before the drain.
	NewNodes []place.NewNode
	// NewGroups can add nodes, beside the pools that the snapshot shows an autoscaler for.
	NewGroups []*operator.NodeGroup
	// Rolled are the targets that are deleted as soon as they are empty, and Killed those whose pods get no eviction.
	Rolled, Killed map[string]bool
	// DisableEviction bypasses budgets, as --disable-eviction does.
	DisableEviction bool
	// Grace, if set, overrides each pod's grace period.
	Grace *time.Duration
	// Handovers and DeletesOverlapped are as in plan.Options.
	Handovers         map[snapshot.Ref]int
	DeletesOverlapped bool
	// Keeper picks which of overlapping budgets a fix would leave in place.
	Keeper func([]*budget.Budget) *budget.Budget
	// Stop, once it is closed, cuts the simulation short. Its result then means nothing.
	Stop <-chan struct{}
}

type sim struct {
	*Model
	Input
	result  Result
	cluster *place.Cluster
	quotas  *replace.Quotas
	pass    pass

	queue   queue
	tallies tallies
	handovers
	// lingering are the evicted pods that cannot finish terminating.
	lingering []lingeringPod

	// A replacement moves through these three lists, and leaves the last when it turns Ready.
	toCreate, pending, starting []*Replacement
	// createdPods maps each pod that the simulation created to its Replacement.
	createdPods map[*snapshot.Pod]*Replacement
	// surplus counts, by owner, the pods above its replicas. It does not replace those.
	surplus map[snapshot.Ref]int
	// jobFailures counts the pods that each Job has lost.
	jobFailures map[*snapshot.Workload]int

	// round counts the eviction steps, and lastWave has the last one in which each workload lost a pod.
	round    int
	lastWave map[snapshot.Ref]int
	// waitingPodsStart takes each pod that was Pending before to turn Ready once it has a node.
	waitingPodsStart bool
	// fruitfulRounds counts the rounds that are over and had an eviction.
	fruitfulRounds int
	// These four are computed anew in each round.
	statuses     map[*budget.Budget]*budget.Status
	readyCounts  map[*order.ImplicitBudget]int
	downBackends []*admission.Backend
	obstacles    map[*order.Item]Stuck

	// releasedByOperator has the pods that their operator has agreed to let go.
	releasedByOperator map[*snapshot.Pod]bool
	// awaitedBudgets has the budgets that the drain has stalled on.
	awaitedBudgets map[*budget.Budget]bool
	// nodeGroups is nil until it is first needed.
	nodeGroups []*operator.NodeGroup
	// nodesTried numbers the nodes that scale-ups add, including those that are taken back.
	nodesTried int

	// givenUp has the implicit budgets that the drain no longer waits for.
	givenUp map[*order.ImplicitBudget]bool
	// lastAllowedTier is the last tier that may go although an earlier one is stuck.
	lastAllowedTier order.Tier
}

// pass says which obstacles the simulation ignores. Once the drain is stuck, the simulation
// goes on past each kind of obstacle, so that a second blocker never hides behind the first.
type pass int

const (
	ignoreNothing pass = iota
	ignoreOverlaps
	ignoreEverything
)

// Run simulates one drain.
func (m *Model) Run(in Input) *Result {
	s := m.newSim(in)
	s.prepare()
	s.runUntilStalled()
	s.recordStuck()
	if slices.ContainsFunc(s.result.Stuck, func(stuck Stuck) bool { return len(stuck.Budgets) > 1 }) {
		s.pass = ignoreOverlaps
		s.runUntilStalled()
		s.recordStuck()
	}
	if s.queue.size > 0 {
		s.pass = ignoreEverything
		s.runUntilStalled()
	}
	s.recordEndState()
	return &s.result
}

func (m *Model) newSim(in Input) *sim {
	return &sim{
		Model: m,
		Input: in,
		result: Result{
			Ready:        map[snapshot.Ref]ReadyCount{},
			Lacking:      map[snapshot.Ref][]*Replacement{},
			Waves:        map[snapshot.Ref]int{},
			Rounds:       map[*snapshot.Pod]int{},
			Destinations: map[*snapshot.Pod]string{},
			Preempted:    map[*snapshot.Pod]*snapshot.Pod{},
			Risks:        map[snapshot.Ref]string{},
			CannotSurge:  map[snapshot.Ref]string{},
			GuessedSizes: map[string]string{},
			GivenUp:      map[snapshot.Ref]bool{},
		},
		cluster:            m.Places.NewCluster(in.Targets),
		quotas:             replace.NewQuotas(m.Snap),
		tallies:            newTallies(),
		handovers:          newHandovers(),
		createdPods:        map[*snapshot.Pod]*Replacement{},
		surplus:            map[snapshot.Ref]int{},
		jobFailures:        map[*snapshot.Workload]int{},
		lastWave:           map[snapshot.Ref]int{},
		releasedByOperator: map[*snapshot.Pod]bool{},
		awaitedBudgets:     map[*budget.Budget]bool{},
		givenUp:            map[*order.ImplicitBudget]bool{},
	}
}

// prepare brings the cluster to the state that it has just before the first eviction.
func (s *sim) prepare() {
	for _, pod := range s.terminating {
		s.remove(pod)
		// Other owners replace a pod as soon as it starts to terminate.
		if pod.Owner.Is(snapshot.KindStatefulSet) {
			s.replaceIfWanted(pod)
		}
	}
	for _, node := range s.Snap.Nodes {
		if s.SurgeNodes && s.Targets[node.Name] {
			s.cluster.AddNode(node.Name+"-twin", node)
		}
	}
	for _, node := range s.NewNodes {
		s.addNewNode(node)
	}
	s.addDaemonsToBareNodes()
	s.fillQueue()
	for _, pod := range s.Snap.PodsOn("") {
		if pod.Active() && !s.cluster.Removed(pod) {
			r := &Replacement{Original: pod, Pod: s.editable(pod), created: true, preexisting: true}
			s.pending = append(s.pending, r)
		}
	}
	s.requestSurgeReplicas()
	s.requestMissingPods()
	for s.replaceStep() {
	}
	s.findDisplaced()
}

func (s *sim) fillQueue() {
	for _, item := range s.Items {
		if !item.MustLeave() {
			continue
		}
		if item.Handling == order.Await {
			s.remove(item.Pod)
		} else if item.Pod.DeletionTimestamp == nil {
			s.enqueue(item)
		}
	}
}

func (s *sim) enqueue(item *order.Item) {
	key := batchKeyOf(item, s.budgetsOver(item.Pod))
	if s.Handovers[item.Pod.Workload] > 0 {
		key.handedOver = item.Pod.Workload
	}
	if item.Pod.Handover != nil && item.Pod.Active() {
		s.resumeHandover(item.Pod)
	}
	s.queue.add(item, key)
}

// editable swaps a snapshot's pod, which is shared, for a copy that may change.
func (s *sim) editable(pod *snapshot.Pod) *snapshot.Pod {
	editable := *pod
	s.cluster.Remove(pod)
	s.cluster.Add(&editable)
	return &editable
}

func (s *sim) remove(pod *snapshot.Pod) {
	s.cluster.Remove(pod)
	s.quotas.Release(pod)
}

func (s *sim) stopped() bool {
	select {
	case <-s.Stop:
		return true
	default:
		return false
	}
}

func (s *sim) runUntilStalled() {
	for !s.stopped() {
		evicted := s.evictStep()
		replaced := s.replaceStep()
		if evicted || replaced {
			continue
		}
		// Each of these is tried only if those before it changed nothing.
		unblocked := s.admitLatecomers() || s.deleteEmptyTargets() || s.simulateOtherControllers() ||
			s.abandonHandovers() || s.relaxOrder()
		if !unblocked {
			return
		}
	}
}

func (s *sim) admitLatecomers() bool {
	wereHeld := s.ComesLate != nil
	s.ComesLate = nil
	return wereHeld
}

// deleteEmptyTargets deletes the targets that are empty, as a surge upgrade does before it drains the next.
func (s *sim) deleteEmptyTargets() bool {
	if (!s.SurgeNodes && len(s.Rolled) == 0) || s.queue.size == 0 {
		return false
	}
	occupied := map[string]bool{}
	for item := range s.queue.all() {
		occupied[item.Pod.Node] = true
	}
	deleted := false
	for name := range s.Targets {
		if (s.SurgeNodes || s.Rolled[name]) && !occupied[name] && s.cluster.RemoveFromTopology(name) {
			deleted = true
		}
	}
	return deleted
}

// relaxOrder drops the waits that drainguard itself imposes, once they can no longer help:
// first the implicit budgets that block a pod, then one tier at a time.
func (s *sim) relaxOrder() bool {
	gaveUp := false
	for _, stuck := range s.obstacles {
		if stuck.ImplicitBudget != nil && !s.givenUp[stuck.ImplicitBudget] {
			s.givenUp[stuck.ImplicitBudget] = true
			s.result.GivenUp[stuck.ImplicitBudget.Subject] = true
			gaveUp = true
		}
	}
	if gaveUp {
		return true
	}
	if s.queue.size == 0 || s.lastAllowedTier >= s.queue.lastTier() {
		return false
	}
	s.lastAllowedTier = max(s.lastAllowedTier, s.queue.firstTier()) + 1
	return true
}

func (s *sim) recordStuck() {
	s.shareObstacles()
	outstanding := map[*budget.Budget][]*Replacement{}
	for _, r := range s.unfinished() {
		for _, b := range s.Budgets.Over(r.Original.LabelSet) {
			outstanding[b] = append(outstanding[b], r)
		}
	}
	for item := range s.queue.all() {
		if s.pass == ignoreOverlaps && len(s.Budgets.Over(item.Pod.LabelSet)) < 2 {
			continue
		}
		stuck := s.obstacles[item]
		if len(stuck.Budgets) == 1 {
			stuck.Outstanding = outstanding[stuck.Budgets[0]]
		}
		s.result.Stuck = append(s.result.Stuck, stuck)
	}
}

// unfinished lists the drain's replacements that are not Ready, each with its reason.
func (s *sim) unfinished() []*Replacement {
	all := slices.Concat(s.toCreate, s.pending, s.starting)
	all = slices.DeleteFunc(all, func(r *Replacement) bool { return r.preexisting })
	explained := map[snapshot.Ref]bool{}
	for _, r := range all {
		if r.created && r.Pod.Node == "" && !explained[r.Pod.Workload] && !s.stopped() {
			explained[r.Pod.Workload] = true
			if r.Rejections == nil {
				r.Rejections = s.cluster.Explain(r.Pod)
			}
		}
	}
	return all
}

func (s *sim) recordEndState() {
	s.result.Cluster = s.cluster
	s.result.NeverReady = s.unfinished()
	s.recordAvailability()
	for _, backend := range s.downBackends {
		if s.Webhooks.Up(backend) {
			s.result.Lost = append(s.result.Lost, backend)
		}
	}
	stillDown := func(backend *admission.Backend) bool { return slices.Contains(s.downBackends, backend) }
	s.result.Revived = slices.DeleteFunc(s.Webhooks.Down(), stillDown)
	for _, l := range s.lingering {
		s.result.Stuck = append(s.result.Stuck, Stuck{Pod: l.original, Refusal: s.removalRefusal(l.original)})
	}
}
