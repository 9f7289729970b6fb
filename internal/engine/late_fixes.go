package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/evict"
	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/plan/sim/replace"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
	"github.com/drainguard/drainguard/internal/undo"
)

type replanned struct {
	evict.Replanned
	// changed is set if more changes were made, and fixErr says why they could not be.
	changed bool
	fixErr  error
}

// fixNewBlockers plans again in mid-run. Within the consent given, it fixes new
// permanent blockers, and makes again the changes that were reverted.
func (h *holding) fixNewBlockers(ctx context.Context, request evict.ReplanRequest) (found replanned, err error) {
	chosen, err := h.replan(ctx, h.midRun(ctx, request))
	if err != nil {
		return found, err
	}
	if chosen.Plan.Verdict == plan.Unknown {
		return found, errors.New(strings.Join(wording.Digest(chosen.Plan.Findings), "; "))
	}
	found.Blockers = finding.Filter(chosen.Plan.Findings, func(f finding.Finding) bool {
		// A handover that is under way judges its successors itself.
		abandoned := request.Handovers[f.Subject] > 0 && chosen.Plan.Handovers[f.Subject] == 0
		return f.Blocks() && !abandoned
	})
	found.Unscheduled = slices.ContainsFunc(h.chosen.Plan.Items, func(item *order.Item) bool {
		return item.MustLeave() && replace.Unplaced(chosen.Plan.Actual.Snap, item.Pod.Workload)
	})
	found.fixErr = h.applyLateFixes(ctx, chosen)
	h.unmade = nil
	if found.fixErr != nil {
		h.unmade = chosen.Changes
		h.Log.Warn().Msgf("could not fix a new blocker: %v", found.fixErr)
		found.Blockers = append(found.Blockers, chosen.Cleared...)
		return found, nil
	}
	found.Handovers = chosen.Plan.Handovers
	found.changed = len(chosen.Changes) > 0
	h.refreshStale(ctx, chosen.Plan.Cluster, anyWithConsent)
	return found, nil
}

// midRun is how a drain or a fix plans again.
func (h *holding) midRun(ctx context.Context, request evict.ReplanRequest) replanning {
	how := replanning{policy: &fix.Policy{}, handovers: request.Handovers, probed: h.cluster.Snap.Probed}
	if !request.Afresh {
		how.cached = h.cache.Snapshot(ctx)
	}
	// A cache may be behind, so it takes a fresh read to call for a new change.
	how.trusts = func(changes []fix.Change) bool { return slices.EqualFunc(changes, h.unmade, sameChange) }
	if h.consented {
		*how.policy = h.policy
		how.policy.LastingOnly = true
		how.policy.Surge = h.policy.Surge || h.policy.SurgeFirst
		how.policy.SurgeFirst = false
	}
	how.policy.Refused = maps.Clone(h.policy.Refused)
	for workload, limit := range request.Handovers {
		if limit == 0 {
			how.policy.Refused[workload] = errors.New("its handover has failed")
		}
	}
	// A late fix must not lead to an outage that the first plan's probes foretell.
	// What they found admitted may have changed since, and a FailedCreate would show that.
	how.probed.Probes = maps.Clone(how.probed.Probes)
	maps.DeleteFunc(how.probed.Probes, func(_ snapshot.Ref, probe snapshot.Probe) bool { return probe.Refusal == "" })
	return how
}

func sameChange(a, b fix.Change) bool { return a.Object == b.Object && a.Action == b.Action }

func (h *holding) applyLateFixes(ctx context.Context, chosen fix.Outcome) error {
	if len(chosen.Changes) == 0 {
		return nil
	}
	edits := fix.Edits(chosen.Changes)
	if err := h.approveLate(ctx, chosen.Changes); err != nil {
		return err
	}
	// An outage that an earlier step gave up on may be over.
	h.holder.SetRetryTimeout(kube.DefaultRetryTimeout)
	if err := h.holder.DryRun(ctx, edits); err != nil {
		return err
	}
	if err := h.join(ctx, chosen.Plan.Actual); err != nil {
		return err
	}
	h.result.Changes = append(h.result.Changes, chosen.Changes...)
	return h.hold(ctx, edits, chosen.Changes)
}

// approveLate asks again before a change whose risk the user has not seen. Consent in advance covers it.
func (h *holding) approveLate(ctx context.Context, changes []fix.Change) error {
	unseen := fix.NewRisks(changes, h.result.Changes)
	if len(unseen) == 0 {
		return nil
	}
	first := unseen[0]
	switch {
	case h.Approved:
		for _, change := range unseen {
			h.Log.Warn().Func(undo.LogField(change.Object)).
				Msgf("%s %s, as %s; %s", change.Action, change.Object, wording.Reason(change), wording.Risk(change.Risk))
		}
		return nil
	case h.command != nil:
		return fmt.Errorf("the change to %s needs consent (%s), and the command has the terminal", first.Object, wording.Risk(first.Risk))
	case !h.declined[first.Object]:
		shown := status.Result{Context: h.result.Context, Changes: changes}
		proposal := Proposal{Result: Result{Result: shown}, Changes: len(changes), Late: true}
		if h.approve(ctx, proposal) == nil {
			return nil
		}
		h.declined[first.Object] = true
	}
	return fmt.Errorf("no consent was given to %s %s (%s)", first.Action, first.Object, wording.Risk(first.Risk))
}

// confirmFixes makes sure that the changes stay in place before someone else relies on them.
func (h *holding) confirmFixes(ctx context.Context) error {
	// Kyverno reverts in a tenth of a second, and most operators about as fast.
	const revertWindow = time.Second
	// Another run's change that the plan relied on may have been undone before this run joined it.
	unconfirmed := len(h.chosen.Changes)+len(h.cluster.State.Records) > 0
	for unconfirmed {
		if !kube.Sleep(ctx, h.Clock, revertWindow) {
			return context.Cause(ctx)
		}
		found, err := h.fixNewBlockers(ctx, evict.ReplanRequest{Afresh: true})
		if err != nil {
			return err
		}
		undone := slices.DeleteFunc(found.Blockers, func(f finding.Finding) bool { return !h.countedOnFixing(f) })
		if found.fixErr != nil {
			h.result.Run.Blockers = undone
			return fmt.Errorf("the fixes did not stay in place: %w", found.fixErr)
		}
		if !found.changed && len(undone) > 0 && !h.policy.BestEffort {
			h.result.Run.Blockers = undone
			return &finding.Obstacle{Why: "the fixes did not stay in place: a controller reverted them, and the drain is blocked again"}
		}
		unconfirmed = found.changed
	}
	return h.holder.AwaitEffect(ctx, fix.Edits(h.result.Changes))
}

// countedOnFixing reports whether a blocker is on a PDB that this run, or one that it relied on, had changed.
func (h *holding) countedOnFixing(f finding.Finding) bool {
	return slices.ContainsFunc(f.Budgets, func(b finding.Budget) bool {
		if h.policy.Reverted[b.Object] > 0 {
			return true
		}
		changedByOther := slices.ContainsFunc(h.cluster.State.Records, func(other *record.Record) bool {
			return other.Object == b.Object || other.Object == f.Subject
		})
		return changedByOther && !h.hasChanged(b.Object) && !h.hasChanged(f.Subject)
	})
}
