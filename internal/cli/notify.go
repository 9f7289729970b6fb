package cli

import (
	"context"
	"net/http"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/report"
)

// notify posts the outcome to --notify-url, if there is one. Its failure never changes the exit code.
func (v *invocation) notify(failure error) {
	address := v.flags.String("notify-url")
	if address == "" {
		return
	}
	var lines []string
	if failure != nil {
		lines = asExit(failure).lines
	}
	body, err := report.Notification(&v.doc, lines)
	if err == nil {
		err = post(v.untilSecondSignal, address, body)
	}
	if err != nil {
		v.log.Warn().Msgf("could not notify: %v", err)
	}
}

func post(ctx context.Context, address string, body []byte) error {
	const retries = 3
	return kube.CallURL(ctx, http.MethodPost, address, body, retries)
}
