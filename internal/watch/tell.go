package watch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

const (
	// settling is how long a blocker has to last to be told of. A plan made in mid-drain can show one for a moment.
	settling = 5 * time.Second
	// maxTold bounds what is stored and sent for one node.
	maxTold = 50
)

func (l *leader) logTurns(turns []transition) {
	for _, n := range turns {
		line := l.Log.Info().Str("node", n.node)
		until := n.RestsUntil.Format(time.RFC3339)
		switch n.turn {
		case started:
			line.Msgf("%s %s", n.node, n.Signal.describe())
		case finished:
			line.Msgf("%s is empty or gone", n.node)
		case reopened:
			line.Msgf("%s is no longer being drained, and gets no fix before %s", n.node, until)
		case expired:
			line.Msgf("%s is not empty after %s (--max-hold), and gets no fix before %s", n.node, l.HoldLimit(), until)
		}
	}
}

// tell logs, records and posts what is new in a round.
func (l *leader) tell(ctx context.Context, snap *snapshot.Snapshot, turns []transition, guarded engine.Guarded) {
	blocked := l.unreported(guarded.Blockers)
	for _, b := range blocked {
		for _, line := range wording.Digest(b.blockers) {
			l.Log.Warn().Str("node", b.node).Msgf("the drain of %s is blocked: %s", b.node, line)
		}
	}
	if !l.Writes() {
		l.propose(guarded)
		return
	}
	expiredNodes := nodesAt(turns, expired)
	expiry := fmt.Sprintf("a drain has not finished within %s (--max-hold), so its fixes are put back.", l.HoldLimit())
	expiredEvents := onNodes(expiredNodes, corev1.EventTypeWarning, "HoldExpired", expiry)
	l.view.Record(ctx, snap, slices.Concat(heldEvents(guarded), blockedEvents(blocked), expiredEvents))
	l.tellLooseEnds(ctx, snap)
	if len(blocked) > 0 {
		var d status.Result
		d.Verdict = plan.Blocked
		for _, b := range blocked {
			d.Nodes = append(d.Nodes, b.node)
			d.Findings = append(d.Findings, slices.DeleteFunc(b.blockers, func(f finding.Finding) bool {
				return slices.ContainsFunc(d.Findings, func(other finding.Finding) bool { return other.Key() == f.Key() })
			})...)
		}
		l.notify(ctx, d, "a drain is blocked, or will do harm, and no allowed fix prevents that.")
	}
	if len(expiredNodes) > 0 {
		l.notify(ctx, status.Result{Summary: plan.Summary{Verdict: plan.Unknown, Nodes: expiredNodes}}, expiry)
	}
}

// tellLooseEnds tells of the changes that could not simply be put back.
func (l *leader) tellLooseEnds(ctx context.Context, snap *snapshot.Snapshot) {
	results := l.logLooseEnds(l.guard)
	var events []engine.Event
	for _, result := range results {
		message := strings.Join(looseEnds(result), "; ")
		events = append(events, engine.Event{Object: result.Object, Type: corev1.EventTypeWarning, Reason: "NotPutBack", Message: message})
	}
	l.view.Record(ctx, snap, events)
	if len(results) > 0 {
		result := status.Result{Summary: plan.Summary{Verdict: plan.Unknown}, Records: results}
		l.notify(ctx, result, "not all is as it was before the drain.")
	}
}

func (w *watcher) logLooseEnds(guard *engine.Guard) []record.Result {
	results := guard.TakeLooseEnds()
	for _, line := range looseEnds(results...) {
		w.Log.Warn().Msg(line)
	}
	return results
}

func looseEnds(results ...record.Result) []string {
	return report.LooseEnds(&report.Document{Result: status.Result{Records: results}})
}

func (l *leader) propose(guarded engine.Guarded) {
	proposed := map[string]bool{}
	for _, change := range guarded.Changes {
		line := fmt.Sprintf("would %s %s, as %s", change.Action, change.Object, wording.Reason(change))
		proposed[line] = true
		if !l.proposed[line] {
			l.Log.Info().Msg(line)
		}
	}
	l.proposed = proposed
}

type nodeBlockers struct {
	node     string
	blockers []finding.Finding
}

// unreported returns the blockers that have settled and are new to a node, and notes them as told.
func (l *leader) unreported(blockers []finding.Finding) []nodeBlockers {
	firstSeen := map[string]time.Time{}
	var all []nodeBlockers
	for _, node := range l.drains.active() {
		d := l.drains[node]
		found := nodeBlockers{node: node}
		for _, f := range blockers {
			hash := hashOf(f)
			if !concerns(f, node) || slices.Contains(d.Told, hash) || len(d.Told) >= maxTold {
				continue
			}
			first, seen := l.firstSeen[node+" "+hash]
			if !seen {
				first = l.Clock.Now()
				l.lastNews = first
			}
			firstSeen[node+" "+hash] = first
			if l.Clock.Since(first) >= settling {
				d.Told = append(d.Told, hash)
				found.blockers = append(found.blockers, f)
			}
		}
		if len(found.blockers) > 0 {
			all = append(all, found)
		}
	}
	l.firstSeen = firstSeen
	return all
}

// concerns reports whether a blocker is in a node's way. One that names no pod is in every node's.
func concerns(f finding.Finding, node string) bool {
	return len(f.Pods) == 0 || slices.ContainsFunc(f.Pods, func(pod *snapshot.Pod) bool { return pod.Node == node })
}

// hashOf is stored, so it has to stay the same.
func hashOf(f finding.Finding) string {
	key := f.Key()
	sum := sha256.Sum256(fmt.Append(nil, key.Rule, " ", key.Subject, key.About))
	return fmt.Sprintf("%x", sum[:4])
}

func nodesAt(turns []transition, wanted turn) []string {
	var nodes []string
	for _, n := range turns {
		if n.turn == wanted {
			nodes = append(nodes, n.node)
		}
	}
	return nodes
}

func heldEvents(guarded engine.Guarded) []engine.Event {
	var objects []string
	for _, change := range guarded.Changes {
		objects = append(objects, change.Object.String())
	}
	if len(objects) == 0 {
		return nil
	}
	message := "drainguard has changed " + plaintext.List(slices.Compact(objects)) + " until the drains under way have ended"
	return onNodes(guarded.Helped, corev1.EventTypeNormal, "FixesHeld", message)
}

func onNodes(nodes []string, eventType, reason, message string) []engine.Event {
	var events []engine.Event
	for _, node := range nodes {
		events = append(events, engine.Event{Object: snapshot.NodeRef(node), Type: eventType, Reason: reason, Message: message})
	}
	return events
}

func blockedEvents(blocked []nodeBlockers) []engine.Event {
	var events []engine.Event
	seen := map[snapshot.Ref]bool{}
	add := func(object snapshot.Ref, lead string, blockers ...finding.Finding) {
		if !seen[object] {
			message := lead + strings.Join(wording.Digest(blockers), "; ")
			events = append(events, engine.Event{Object: object, Type: corev1.EventTypeWarning, Reason: "DrainBlocked", Message: message})
		}
		seen[object] = true
	}
	for _, b := range blocked {
		add(snapshot.NodeRef(b.node), "", b.blockers...)
		for _, f := range b.blockers {
			for _, pdb := range f.Budgets {
				add(pdb.Object, "It blocks the drain of "+b.node+". ", f)
			}
		}
	}
	return events
}

func (l *leader) notify(ctx context.Context, result status.Result, headline string) {
	if l.Notify == nil {
		return
	}
	result.Context = l.client.Context
	body, err := report.Alert(&report.Document{Result: result, Command: "watch"}, headline)
	if err == nil {
		err = l.Notify(ctx, body)
	}
	if err != nil {
		l.Log.Warn().Msgf("could not notify: %v", err)
		l.metrics.failures.Inc()
	}
}
