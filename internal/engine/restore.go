package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/undo"
)

// Restore undoes recorded changes, but for those that a live run holds. It is safe to repeat.
// Where it only lists, as in a dry run, the records have the status Recorded.
func (e *Engine) Restore(ctx context.Context, options RestoreOptions) Result {
	return e.do(ctx, options.Validate(), func(ctx context.Context, c *call) error {
		holder := c.newHolder("restore", options.WriteOptions, nil)
		state, err := c.readState(ctx, holder)
		if err != nil {
			return c.excuseIfGone(err)
		}

		recovered, unknown := c.findLost(ctx, holder, state)
		unknown = append(unknown, listUnreadable(state)...)
		state.Records = append(state.Records, recovered...)
		pods, err := holder.FindHandovers(ctx, options.Run)
		if apierrors.IsForbidden(err) {
			c.Log.Warn().Msgf("could not look for pods that are out of their ReplicaSets: %v", err)
		} else if err != nil {
			return c.excuseIfGone(fmt.Errorf("look for pods that are out of their ReplicaSets: %w. Nothing was changed", err))
		}
		// A misspelt namespace must not read as nothing to restore.
		found := len(state.Records) + len(state.Runs) + len(state.Rolls) + len(pods) + len(unknown)
		if found == 0 && holder.NamespaceIsGone(ctx, c.StateNamespace) {
			return fmt.Errorf("there is no namespace %q in %s; check %s and the context",
				c.StateNamespace, c.client.Context, option.StateNamespace)
		}
		if options.FieldManagers {
			return c.handFieldsBack(ctx, holder, options, recovered)
		}

		records := undo.RecordsOf(state, options.Run)
		rolls := c.listRolls(undo.RollsOf(state, options.Run))
		c.result.Verdict = plan.Drainable
		if !options.Undoes() {
			c.result.Records = slices.Concat(rolls, listRecords(records, c.liveness(ctx, holder, records)), pods.Results(), unknown)
			return nil
		}
		c.result.Records = slices.Concat(rolls, listRecords(records, nil), pods.Results())
		// All also removes the heartbeats of dead runs.
		writes := len(c.result.Records) > 0 || (options.All && len(state.Runs) > 0)
		if writes {
			if allowed, err := c.mayRestore(ctx, options, records); !allowed {
				return err
			}
		}
		for _, r := range undo.RecordsOf(record.State{Records: recovered}, options.Run) {
			if err := holder.SaveAgain(ctx, r); err != nil {
				return fmt.Errorf("write the lost record of %s again: %w", r.Object, err)
			}
		}
		holder.SetRetryTimeout(c.restoreRetryTimeout(ctx))
		results, err := holder.Restore(ctx, state, pods, options.Run)
		if err != nil {
			return fmt.Errorf("%w. Nothing was put back", err)
		}
		c.setRestored(append(results, unknown...))
		return nil
	})
}

// findLost returns the lost records of which a fence has a copy, and a result for each fence that has none.
func (c *call) findLost(ctx context.Context, holder *undo.Holder, state record.State) (
	recovered []*record.Record, unknown []record.Result,
) {
	fences, err := holder.LostFences(ctx, state)
	if err != nil {
		c.Log.Warn().Msgf("could not look for fences whose record is lost: %v", err)
	}
	for _, lost := range fences {
		if lost.Record != nil {
			c.Log.Warn().Func(undo.LogField(lost.Record.Object)).Msgf("the record of %s is lost, but its fence has a copy. "+
				"Changes of that run that have neither record nor fence cannot be known", lost.Record.Object)
			recovered = append(recovered, lost.Record)
		} else {
			unknown = append(unknown, record.Result{Object: lost.Fence, Status: record.Failed, Detail: lost.Why})
		}
	}
	return recovered, unknown
}

// liveness returns nil if it takes too long to tell.
func (c *call) liveness(ctx context.Context, holder *undo.Holder, records []*record.Record) map[string]bool {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	alive, err := holder.Liveness(ctx, records)
	if err != nil {
		c.Log.Warn().Msgf("could not tell live runs from dead ones: %v", err)
	}
	return alive
}

// Undoes reports whether a Restore with these options does more than list.
func (o RestoreOptions) Undoes() bool { return o.NamesWork() && o.DryRun == NoDryRun }

// NamesWork reports whether the options say what to undo.
func (o RestoreOptions) NamesWork() bool { return o.All || o.Run != "" || o.FieldManagers }

func (c *call) readState(ctx context.Context, holder *undo.Holder) (record.State, error) {
	if err := c.checkCluster(ctx); err != nil {
		return record.State{}, err
	}
	// Nothing has been changed yet, so a cluster that is away is reported soon.
	holder.SetRetryTimeout(8 * time.Second)
	state, err := holder.State(ctx)
	if kube.Transient(err) || kube.Gone(err) {
		err = c.client.Explain(err)
	}
	return state, err
}

func (c *call) mayRestore(ctx context.Context, options RestoreOptions, records []*record.Record) (bool, error) {
	needed := slices.Concat(undo.StatePermissions(c.StateNamespace), undo.RestorePermissions(records...))
	if permitted, err := c.checkPermissions(ctx, needed); !permitted {
		return false, err
	}
	err := options.approve(ctx, Proposal{Result: c.result, Changes: len(c.result.Records)})
	return err == nil, err
}

// restoreRetryTimeout leaves time for the other objects if one keeps failing.
func (c *call) restoreRetryTimeout(ctx context.Context) time.Duration {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return kube.DefaultRetryTimeout
	}
	return min(kube.DefaultRetryTimeout, max(time.Second, deadline.Sub(c.Clock.Now())/2))
}

func (c *call) setRestored(results []record.Result) {
	c.result.Records = results
	if len(c.result.RecordsWith(record.Failed)) > 0 {
		c.result.Verdict = plan.Blocked
		c.result.Outcome = ChangesLeft
	}
}

func listRecords(records []*record.Record, alive map[string]bool) []record.Result {
	var results []record.Result
	for _, r := range records {
		result := record.Result{Object: r.Object, Change: r.Summary(), Status: record.Recorded}
		var holds []string
		for _, hold := range r.Holds {
			result.Runs = append(result.Runs, hold.Run)
			holds = append(holds, describeHold(hold, alive))
		}
		result.Detail = strings.Join(holds, "; ")
		results = append(results, result)
	}
	return results
}

func (c *call) listRolls(rolls []*record.Roll) (results []record.Result) {
	for _, roll := range rolls {
		results = append(results, record.Result{
			Object: roll.Ref(c.StateNamespace),
			Change: roll.Summary(),
			Status: record.Recorded,
			Runs:   []string{roll.Run},
			Detail: "its own command resumes it, and restore abandons it",
		})
	}
	return results
}

func describeHold(hold record.Hold, alive map[string]bool) string {
	state := "held by "
	switch isAlive, known := alive[hold.Run]; {
	case hold.Kept:
		state = "kept on purpose by "
	case isAlive:
		state = "held by a live "
	case known:
		state = "left by a dead "
	}
	who := ""
	if hold.By != "" {
		who = " of " + hold.By
	}
	return state + hold.Command + who + ", since " + hold.Since.Format(time.RFC3339)
}

// listUnreadable is part of every restore: such a record does not say whose it is.
func listUnreadable(state record.State) []record.Result {
	var results []record.Result
	for _, unreadable := range state.Unreadable {
		results = append(results, record.Result{Object: unreadable.ConfigMap, Status: record.Failed, Detail: unreadable.Error()})
	}
	return results
}
