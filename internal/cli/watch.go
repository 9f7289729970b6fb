package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"syscall"

	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/watch"
)

func (v *invocation) watch(ctx context.Context) error {
	options, err := v.watchOptions(ctx)
	if err != nil {
		return err
	}
	e, err := v.newEngine()
	if err != nil {
		return err
	}
	work := watch.Run
	question := ""
	if options.Fixes.Any() && options.Writes() {
		question = "make fixes from now on, without asking again,"
	}
	if v.flags.Bool(flagStop) {
		work = watch.Stop
		question = "stop every watcher and put back what they hold"
	}
	if question != "" && !v.write.Approved {
		if err := v.ask(ctx, question+" in "+e.Client().Context); err != nil {
			return err
		}
	}
	err = work(ctx, e, options)
	if _, left := errors.AsType[*watch.ChangesLeft](err); left {
		restore := report.Shell(v.restoreCommand(engine.WatchRun))
		return exit(int(engine.ChangesLeft), err.Error(), "changes are still in the cluster; to put them back, run: "+restore)
	}
	return err
}

func (v *invocation) watchOptions(ctx context.Context) (watch.Options, error) {
	options := watch.Options{
		MetricsAddress: v.flags.String("metrics-address"),
		Identity:       replicaIdentity(),
		StateNamespace: v.config.StateNamespace,
		Clock:          clock.RealClock{},
		Log:            v.log,
		UndoAtExit: func() context.Context {
			// The kubelet sends SIGTERM for a restart too, and above all when this pod's own node is drained.
			if errors.Is(context.Cause(ctx), signalError{syscall.SIGTERM}) {
				return nil
			}
			return v.untilSecondSignal
		},
	}
	options.By = v.write.By
	options.DryRun = v.write.DryRun
	if !options.Writes() && v.flags.Bool(flagStop) {
		return options, errors.New("--stop has no dry run; 'drainguard restore' lists what it would put back")
	}
	var rulesErr, fixesErr error
	options.Rules, rulesErr = v.given.Rules()
	options.Fixes, fixesErr = v.given.Fixes()
	options.MaxHold = v.flags.duration("max-hold")
	address, urlErr := v.given.URL(option.NotifyURL)
	if address != "" {
		options.Notify = func(ctx context.Context, body []byte) error { return post(ctx, address, body) }
	}
	return options, cmp.Or(rulesErr, fixesErr, urlErr, options.Validate())
}

// replicaIdentity stays the same when a pod's container restarts, so that it need not wait for its own Lease.
func replicaIdentity() string {
	host, _ := os.Hostname()
	return cmp.Or(os.Getenv("POD_NAME"), host+"-"+rand.Text()[:6])
}
