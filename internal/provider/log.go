package provider

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/status"
)

// logTo sends the engine's lines to Terraform's log, as a resource has no other way to show them.
func logTo(ctx context.Context, targets string) zerolog.Logger {
	ctx = tflog.SetField(ctx, "gate", targets)
	forward := func(_ *zerolog.Event, level zerolog.Level, message string) {
		write := tflog.Info
		if level >= zerolog.WarnLevel {
			write = tflog.Warn
		} else if level <= zerolog.DebugLevel {
			write = tflog.Debug
		}
		write(ctx, detail(strings.Split(message, "\n")))
	}
	return zerolog.New(io.Discard).Hook(zerolog.HookFunc(forward))
}

func logProgress(log zerolog.Logger) func(status.Progress) {
	seldom := rate.Sometimes{Interval: 10 * time.Second}
	return func(progress status.Progress) {
		if len(progress.Nodes) > 0 {
			seldom.Do(func() { log.Info().Msg(report.ProgressLine(progress)) })
		}
	}
}
