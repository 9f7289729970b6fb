package rules

import (
	"time"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// BatchTakesTooLong is a batch of a roll whose time would be over before the command has run.
type BatchTakesTooLong struct {
	Nodes                     []string
	Drain                     model.Estimate
	BalancerWait, NodeTimeout time.Duration
}

// OutlastsNodeTimeout reports the batch if it is likely to time out.
// It is sure to if the wait for the load balancers alone takes that long.
func OutlastsNodeTimeout(batch BatchTakesTooLong) []finding.Finding {
	if batch.NodeTimeout <= 0 || batch.Drain.Likely+batch.BalancerWait < batch.NodeTimeout {
		return nil
	}
	// The command and the node's return get the time that the whole batch had.
	needed := batch.Drain.Longest + batch.BalancerWait + batch.NodeTimeout
	enough := finding.Setting{Option: option.NodeTimeout, Timeout: needed.Truncate(time.Minute) + time.Minute}
	return only(finding.Finding{
		Rule:     TimeoutTooShort,
		Severity: blockerIf(batch.BalancerWait >= batch.NodeTimeout),
		Subject:  snapshot.NodeRef(batch.Nodes[0]),
		Fact:     batch,
		Remedies: remedy(GivesTime{}, enough),
	})
}
