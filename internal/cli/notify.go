package cli

import (
	"net/http"

	"github.com/drainguard/drainguard/internal/report"
)

// notify posts the outcome. Its failure never changes the exit code.
func (v *invocation) notify(address string, failure error) {
	const retries = 3
	var lines []string
	if failure != nil {
		lines = asExit(failure).lines
	}
	body, err := report.Notification(&v.doc, lines)
	if err == nil {
		err = callURL(v.untilSecondSignal, http.MethodPost, address, body, retries)
	}
	if err != nil {
		v.log.Warn().Msgf("could not notify: %v", err)
	}
}
