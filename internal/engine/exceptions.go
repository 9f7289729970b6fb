package engine

import (
	"fmt"
	"time"

	"github.com/drainguard/drainguard/internal/plan/finding"
)

// exceptionsInForce leaves out the expired exceptions, and returns a finding for each of those.
// They are judged once, at the start, so that none lapses in mid-drain.
func (c *call) exceptionsInForce(rules Rules) (inForce finding.Exceptions, expired []finding.Finding) {
	for _, e := range rules.Allow {
		if !e.Expired(c.started) {
			inForce = append(inForce, e)
			continue
		}
		f := finding.Finding{Rule: finding.ExceptionExpired, Severity: finding.Warning}
		f.Message = fmt.Sprintf("The exception %s expired at %s, and no longer applies.", e, e.Until.Format(time.RFC3339))
		if e.Reason != "" {
			f.Details = []string{"its reason was: " + e.Reason}
		}
		f.Immediate = []finding.Remedy{finding.Advice("Remove it from the config file, or give it a later date.")}
		expired = append(expired, f)
	}
	return inForce, expired
}
