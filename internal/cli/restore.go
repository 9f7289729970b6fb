package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/fix/hold"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/report"
)

func (v *invocation) restore(ctx context.Context) error {
	all, run := v.flags.Bool("all"), ""
	if len(v.line.positional) == 1 {
		if run = v.line.positional[0]; all {
			return errors.New("give a run's ID or --all, not both")
		}
	}
	holder, state, err := v.readRecords(ctx)
	if err != nil && v.probeGone() {
		return v.nothing(v.gone())
	} else if err != nil {
		return err
	}
	records := hold.RecordsOf(state, run)
	v.doc.Verdict, v.doc.Records = plan.Drainable, listRecords(records)
	if acts := all || run != ""; !acts || v.dryRun() != "" {
		return v.showRecords(state, acts)
	}
	if err := v.mayRestore(ctx, records, all && len(state.Runs) > 0); err != nil {
		return err
	}
	if deadline, bounded := ctx.Deadline(); bounded {
		holder.SetPatience(min(kube.Patience, max(time.Second, time.Until(deadline)/2)))
	}
	results, err := holder.Restore(ctx, state, run)
	if err != nil {
		return fmt.Errorf("tell live runs from dead ones: %w. Nothing was changed", err)
	}
	v.doc.Records = append(results, listUnreadable(state)...)
	return v.concludeRestore(run, len(records))
}

func (v *invocation) readRecords(ctx context.Context) (*hold.Holder, record.State, error) {
	if err := v.connect(ctx); err != nil {
		return nil, record.State{}, err
	}
	holder := v.newHolder()
	holder.SetPatience(8 * time.Second)
	state, err := holder.State(ctx)
	if kube.Transient(err) || kube.Gone(err) {
		err = v.client.Explain(err)
	}
	holder.SetPatience(kube.Patience)
	return holder, state, err
}

func listRecords(records []*record.Record) []record.Result {
	var results []record.Result
	for _, r := range records {
		result := record.Result{Object: r.Object, Change: r.Summary(), Status: record.Recorded}
		for _, h := range r.Holds {
			if result.Runs = append(result.Runs, h.Run); h.Kept {
				result.Detail = "kept on purpose by " + h.Command
			}
		}
		results = append(results, result)
	}
	return results
}

// listUnreadable is part of every restore: such a record does not say whose it is.
func listUnreadable(state record.State) []record.Result {
	var results []record.Result
	for _, unreadable := range state.Unreadable {
		results = append(results, record.Result{Object: unreadable.ConfigMap, Status: record.Failed, Detail: unreadable.Error()})
	}
	return results
}

func (v *invocation) showRecords(state record.State, dry bool) error {
	count := len(v.doc.Records)
	word, headline := "RECORDED", finding.Plural(count, "change")+" in namespace "+v.stateNamespace()+"."
	if dry {
		word, headline = "DRY RUN", "restore would undo "+finding.Plural(count, "change")+", but for those that a live run holds."
		v.doc.Next = v.rerun("restore", v.line.positional...)
	} else if count > 0 {
		v.doc.Next = v.rerun("restore", "--all")
	}
	v.doc.Records = append(v.doc.Records, listUnreadable(state)...)
	return v.print(func(d *report.Document, style report.Style) string { return report.Records(d, style, word, headline) })
}

func (v *invocation) mayRestore(ctx context.Context, records []*record.Record, heartbeats bool) error {
	if len(records) == 0 && !heartbeats {
		return nil
	}
	missing, err := v.lacking(ctx, append(recordRights(v.stateNamespace()), undoRights(records...)...))
	if err != nil {
		return err
	}
	if v.doc.Findings = missing; len(missing) > 0 {
		v.doc.Verdict = plan.Unknown
		return exit(exitUndecided, append([]string{"cannot start, and nothing was changed"}, report.Digest(missing)...)...)
	}
	if !v.flags.Bool("yes") && isTerminal(v.Stdin) {
		_, _ = io.WriteString(v.Stderr, report.Records(&v.doc, report.Style{}, "RECORDED", finding.Plural(len(records), "change")+"."))
	}
	return v.consent(ctx, "undo "+finding.Plural(len(records), "change")+" in "+v.doc.Context)
}

func (v *invocation) concludeRestore(run string, found int) error {
	failed := slices.DeleteFunc(slices.Clone(v.doc.Records), func(r record.Result) bool { return r.Status != record.Failed })
	word, headline := "DONE", "nothing is left to restore."
	switch {
	case len(failed) > 0:
		word, headline = "FAILED", finding.Plural(len(failed), "change")+" could not be put back. The records are kept."
		v.doc.Verdict, v.doc.Next = plan.Blocked, v.rerun("restore", v.line.positional...)
	case slices.ContainsFunc(v.doc.Records, func(r record.Result) bool { return r.Status == record.Shared }):
		headline = "what another run still holds was spared, as that run is alive or kept it."
	case found == 0 && run != "":
		headline = "run " + run + " holds nothing in namespace " + v.stateNamespace() + "; 'restore' alone lists what is recorded."
	}
	err := v.print(func(d *report.Document, style report.Style) string { return report.Records(d, style, word, headline) })
	if len(failed) > 0 {
		return exit(exitLeftOver, "changes are still in the cluster", failed[0].Object.String()+": "+report.Clip(failed[0].Detail, 600), "then run: "+report.Shell(v.doc.Next))
	}
	return err
}
