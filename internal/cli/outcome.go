package cli

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/status"
)

// reportRun prints how a drain, teardown or fix ended.
func (v *invocation) reportRun(result engine.Result) error {
	v.setResult(result)
	switch {
	case result.NothingToDo != "":
		return v.printNothingToDo(result)
	case result.Stopped():
		return v.reportStopped(result)
	case result.Run.Phase == status.NotStarted:
		return exit(result.ExitCode(), result.Err.Error())
	case result.Run.Phase == status.DryRun:
		v.setNext(result)
		return v.print(report.DryRun)
	}
	return v.reportFinished(result)
}

func (v *invocation) reportStopped(result engine.Result) error {
	v.setNext(result)
	failure := v.stoppedError(result)
	v.doc.Cause = failure.Error()
	if err := v.print(report.Plan); err != nil {
		return err
	}
	if v.output.format == formatText && isTerminal(v.Stdout) && isTerminal(v.Stderr) && v.flags.String("notify-url") == "" {
		// The causes are on the screen already.
		return exit(result.ExitCode(), result.Err.Error())
	}
	return failure
}

func (v *invocation) stoppedError(result engine.Result) error {
	return exit(result.ExitCode(), append([]string{result.Err.Error()}, report.Digest(&v.doc)...)...)
}

func (v *invocation) reportFinished(result engine.Result) error {
	v.doc.Restore = v.restoreCommand(result.Run.ID)
	var lines []string
	if result.Err != nil {
		lines = report.Failure(&v.doc, result.Err)
	}
	if result.Err != nil && v.acceptedFlags != nil {
		// A roll that is resumed makes no offer.
		lines = append(lines, "to try again with the flags that you accepted, add: "+report.Shell(v.acceptedFlags))
	}
	failed := result.RecordsWith(record.Failed)
	if len(failed) > 0 {
		detail := plaintext.Clip(failed[0].Detail, 500)
		lines = append(lines,
			fmt.Sprintf("the API server did not let %s be put back: %s", failed[0].Object, detail),
			"changes are still in the cluster; to put them back, run: "+report.Shell(v.doc.Restore))
	}
	if len(failed) > 0 || len(result.RecordsWith(record.Kept)) > 0 {
		v.doc.Next = v.doc.Restore
	}
	if v.line.command == "drain" {
		v.doc.Reopen = v.reopenCommands(result.Run)
	}
	v.doc.Cause = strings.Join(lines, "; ")

	// The exit code tells of the cluster, so a report that cannot be written does not change it.
	if err := v.print(report.Summary); err != nil {
		v.log.Warn().Msg(err.Error())
	}
	return exit(result.ExitCode(), lines...)
}

// reopenCommands are for nodes that are to come back, and for those that an uncordon alone would leave out of the load balancers.
func (v *invocation) reopenCommands(run *status.Run) (commands [][]string) {
	labelled := slices.DeleteFunc(slices.Clone(run.OutOfBalancers), func(name string) bool { return !slices.Contains(run.Cordoned, name) })
	cluster := v.clusterFlagsFor("kubectl")
	if len(labelled) > 0 {
		unlabel := corev1.LabelNodeExcludeBalancers + "-"
		commands = append(commands, slices.Concat([]string{"kubectl", "label", "node"}, labelled, []string{unlabel}, cluster))
	}
	if len(labelled) > 0 || (v.flags.Bool("returning") && len(run.Cordoned) > 0) {
		commands = append(commands, slices.Concat([]string{"kubectl", "uncordon"}, run.Cordoned, cluster))
	}
	return commands
}
