package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/fix/hold"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// How long an undo keeps trying. Past the deadline it is brief, so that a run ends near its timeout.
const (
	undoPatience         = 20 * time.Second
	undoPatienceWhenLate = 4 * time.Second
)

// end releases the holds, prints the summary, and picks the exit code.
func (s *session) end(ctx context.Context, failure error) error {
	s.screen.show(nil)
	child, wrapped := errors.AsType[*childExit](failure)
	if failure != nil && !wrapped && ctx.Err() != nil && !errors.Is(failure, context.Cause(ctx)) {
		failure = fmt.Errorf("%w: %w", context.Cause(ctx), failure)
	}
	wrote := len(s.holder.Held()) > 0 || s.mayHaveEvicted
	s.release(ctx, failure)
	firstFailed := slices.IndexFunc(s.doc.Records, func(r record.Result) bool { return r.Status == record.Failed })
	stranded := firstFailed >= 0
	// The release has waited out a restart, so only a longer silence gets this far.
	_, blocked := errors.AsType[*finding.Obstacle](failure)
	if !blocked && (stranded || (failure != nil && len(s.doc.Records) == 0)) && s.probeGone() {
		return s.endGone(child)
	}
	if failure == nil && slices.ContainsFunc(s.doc.Records, func(r record.Result) bool { return r.Status == record.Lost }) {
		failure = errors.New("this run was taken for dead, and its changes were undone; run it again")
	}
	code, lines := exitOK, []string(nil)
	if s.result.Status = report.StatusDone; failure != nil {
		s.result.Status = report.StatusFailed
		code, lines = exitUnfinished, append([]string{report.Clip(failure.Error(), 1000)}, s.explanation...)
	}
	switch {
	case stranded:
		failed := s.doc.Records[firstFailed]
		code, s.result.Status = exitLeftOver, report.StatusFailed
		lines = append(lines, fmt.Sprintf("the API server did not let %s be put back: %s", failed.Object, report.Clip(failed.Detail, 500)), "changes are still in the cluster; to put them back, run: "+report.Shell(s.restoreCommand(s.holder.ID)))
	case wrapped:
		code = child.code
	case failure != nil && !wrote && len(s.result.Remaining) == 0:
		code = exitUndecided
	}
	s.result.Cause, s.result.SafeToDestroy = strings.Join(lines, "; "), s.result.SafeToDestroy && code == exitOK
	if stranded || slices.ContainsFunc(s.doc.Records, func(r record.Result) bool { return r.Status == record.Kept }) {
		s.doc.Next = s.restoreCommand(s.holder.ID)
	}
	return s.summarise(code, lines)
}

func (s *session) release(ctx context.Context, failure error) {
	ending := s.onSuccess
	if failure != nil {
		if ending = (hold.Ending{Fixes: record.Restored, Cordons: record.Restored}); s.flags.Bool("keep-cordon") {
			ending.Cordons = record.Dropped
		}
	}
	patience := undoPatience
	if deadline, bounded := ctx.Deadline(); bounded && s.line.wrapped == nil {
		patience = min(patience, max(undoPatienceWhenLate, time.Until(deadline)))
	}
	if s.unbounded.Err() != nil {
		s.log.Warn().Msg("undoing this run's changes; another signal leaves them to restore")
	}
	s.holder.SetPatience(patience)
	s.doc.Records = s.holder.Release(s.abandoned, ending)
	uncordoned := map[string]bool{}
	for _, r := range s.doc.Records {
		if r.Object.Kind == snapshot.KindNode && (r.Status == record.Restored || r.Status == record.LeftAlone || r.Status == record.Lost) {
			uncordoned[r.Object.Name] = true
		}
	}
	s.result.Cordoned = slices.DeleteFunc(s.result.Cordoned, func(name string) bool { return uncordoned[name] })
}

// endGone ends a run whose cluster was destroyed under it, which --unreachable-ok accepts.
func (s *session) endGone(child *childExit) error {
	s.result.Status, s.result.SafeToDestroy, s.result.Cordoned, s.doc.Records = report.StatusDone, false, nil, nil
	s.result.Caveats = append(s.result.Caveats,
		"the cluster stopped answering, and --unreachable-ok takes it to be gone. Nothing was confirmed or put back; if it returns, run: "+report.Shell(s.restoreCommand(s.holder.ID)))
	var failure error
	if child != nil {
		failure = child
	} else if s.line.wrapped != nil && !s.ranCommand {
		// As when the cluster is gone from the start, the command still has its own work to do.
		failure = s.runChild()
	}
	if failure == nil {
		return s.summarise(exitOK, nil)
	}
	code := exitUnfinished
	if child, exited := errors.AsType[*childExit](failure); exited {
		code = child.code
	}
	s.result.Status, s.result.Cause = report.StatusFailed, failure.Error()
	return s.summarise(code, []string{failure.Error()})
}

func (s *session) summarise(code int, lines []string) error {
	s.result.Seconds = time.Since(s.started).Round(time.Millisecond).Seconds()
	// The exit code tells of the cluster, so a report that cannot be written does not change it.
	if err := s.print(report.Summary); err != nil {
		s.log.Warn().Msg(err.Error())
	}
	if code == exitOK {
		return nil
	}
	return exit(code, lines...)
}

func podCount(pods []report.PodState) string { return finding.Plural(len(pods), "pod") }
