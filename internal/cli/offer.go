package cli

import (
	"context"
	"io"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/report"
)

// offerWayOut shows why the plan is blocked and the plan that would pass, and asks whether to run that.
func (v *invocation) offerWayOut(ctx context.Context, offer engine.Offer) bool {
	blocked := v.document(offer.Blocked)
	passing := v.document(offer.Result)
	_, _ = io.WriteString(v.messages, report.Offer(&blocked, &passing, v.questionStyle(), linesForPlan(v.Stderr)))

	settings := offer.Blocked.WayOut.Settings
	if v.ask(ctx, v.question(offer.Proposal, "add "+plaintext.Plural(len(settings), "flag"))) != nil {
		return false
	}
	for _, setting := range settings {
		v.acceptedFlags = append(v.acceptedFlags, passing.Words.Setting(setting))
	}
	return true
}
