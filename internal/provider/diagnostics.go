package provider

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

const (
	dropTheGate = "To drop the gate without running it, use terraform state rm, or a removed block with destroy = false."
	runAgain    = "Mend the cause, and run the same Terraform command again."
)

// Terraform shows only one of the warnings that have the same title, so each title names its targets.

func warning(title string, lines ...string) diag.Diagnostic {
	return diag.NewWarningDiagnostic(plaintext.Escape(title), detail(lines))
}

func failure(title string, lines ...string) diag.Diagnostic {
	return diag.NewErrorDiagnostic(plaintext.Escape(title), detail(lines))
}

func invalid(err error) diag.Diagnostic {
	return failure("The gate's arguments are not valid", err.Error())
}

func notEmptied(targets string) string { return "drainguard has not emptied " + targets }

func detail(lines []string) string {
	var spelt []string
	for _, line := range lines {
		// client-go explains a missing login program in several lines.
		for part := range strings.SplitSeq(line, "\n\n") {
			spelt = append(spelt, plaintext.Escape(respell(part)))
		}
	}
	return strings.Join(spelt, "\n")
}

// document also writes the whole report to the log, since a diagnostic has only its main points.
func (c call) document(result engine.Result) *report.Document {
	d := &report.Document{
		Result:          result.Result,
		Command:         c.mode,
		Words:           wording.Style{Spell: spell},
		FailsOnWarnings: errors.Is(result.Err, engine.ErrWarnings),
	}
	if result.Run != nil && result.Run.ID != "" {
		cluster := option.ClusterUID.String() + "=" + c.config.ClusterUID
		d.Restore = []string{"drainguard", "restore", result.Run.ID, option.Yes.String(), cluster}
		if namespace := c.Text(option.StateNamespace); namespace != "" {
			d.Restore = append(d.Restore, option.StateNamespace.String()+"="+namespace)
		}
	}
	if len(result.RecordsWith(record.Failed))+len(result.RecordsWith(record.Kept)) > 0 {
		d.Next = d.Restore
	}
	if way := result.WayOut; way != nil && len(result.StillFailing(c.options.Rules.FailOnWarning)) == 0 {
		d.NextPasses = true
		d.Instead = c.wayOut(way.Settings, way.NeedsNodes)
	}
	if len(result.Findings) > 0 {
		c.config.Log.Info().Msg(report.Plan(d, report.Style{Details: true}))
	}
	return d
}

// verdict is what a plan says of a gate that is to be destroyed.
func (c call) verdict(targets string, result engine.Result) (title string, lines []string) {
	switch {
	case result.Outcome == engine.Undecided && !result.Stopped():
		return "drainguard cannot tell yet whether " + targets + " can be emptied",
			[]string{"The gate will try again during the apply. For now, " + result.Err.Error() + "."}
	case result.NothingToDo != "":
		return "drainguard has nothing to empty in " + targets, []string{whyNothingToDo(result)}
	case result.Stopped():
		return "drainguard would refuse to empty " + targets + ", as the cluster is now", report.Brief(c.document(result))
	case ptr.Deref(c.options.SkipDrain, false):
		return "drainguard will clear the way for the destroy of " + targets + ", and leave the pods", report.Brief(c.document(result))
	}
	return "drainguard will empty " + targets, report.Brief(c.document(result))
}

func hasCaveat(result engine.Result, reason status.CaveatReason) bool {
	return slices.ContainsFunc(result.Run.Caveats, func(caveat status.Caveat) bool { return caveat.Reason == reason })
}

func matchesNoNode(result engine.Result) bool {
	return result.NothingToDo != "" && hasCaveat(result, status.CaveatTargetMissing)
}

func whyNothingToDo(result engine.Result) string {
	if matchesNoNode(result) {
		return "No node matches any more, so the gate passes."
	}
	return "The gate passes, since " + result.NothingToDo + "."
}

// outcome is what a destroy says. Any error keeps the gate in the state, and so the nodes.
func (c call) outcome(targets string, result engine.Result) diag.Diagnostics {
	d := c.document(result)
	var lines []string
	switch {
	case result.NothingToDo != "":
		return diag.Diagnostics{warning("drainguard had nothing to empty in "+targets, whyNothingToDo(result))}
	case result.Outcome == engine.Succeeded && result.Run.SafeToDestroy && len(result.Run.LeftBehind) == 0 && d.Next == nil:
		c.config.Log.Info().Msg(report.Headline(d))
		return nil
	case result.Outcome == engine.Succeeded && hasCaveat(result, status.CaveatNodesAdded):
		// Terraform would show a warning only once the harm is done.
		lines = append(report.Ending(d), runAgain, dropTheGate)
	case result.Outcome == engine.Succeeded:
		return diag.Diagnostics{warning("drainguard has let "+targets+" go, with caveats", report.Ending(d)[1:]...)}
	case result.Stopped():
		lines = append([]string{"The gate has changed nothing, because of this:"}, report.Digest(d)...)
	case result.Outcome == engine.Undecided:
		lines = []string{result.Err.Error(), dropTheGate}
	default:
		lines = unfinished(d, result)
	}
	return diag.Diagnostics{failure(notEmptied(targets), lines...)}
}

func unfinished(d *report.Document, result engine.Result) (lines []string) {
	if result.Err != nil {
		lines = report.Failure(d, result.Err)
	}
	failed := result.RecordsWith(record.Failed)
	if len(failed) == 0 {
		return append(lines, "The nodes are still in use. "+runAgain)
	}
	return append(lines,
		fmt.Sprintf("The API server did not let %s be put back: %s", failed[0].Object, plaintext.Clip(failed[0].Detail, 500)),
		"Changes are still in the cluster. Before you run Terraform again, put them back with a kubeconfig that can log in:",
		"  "+shell(d.Restore...))
}

func (c call) whyNoAccess(result engine.Result) []string {
	if result.Stopped() {
		return report.Digest(c.document(result))
	}
	lines := []string{result.Err.Error()}
	if _, matchesNone := errors.AsType[*snapshot.NoMatchError](result.Err); matchesNone {
		lines = append(lines, "If the name is right, and the nodes come later, set missing_ok = true.")
	}
	return lines
}

// cautions are for a gate that has been created or changed.
func cautions(own arguments, access engine.Access) (diagnostics diag.Diagnostics) {
	targets := targetsOf(own)
	if !own.has(argumentTriggers) && own.text(argumentMode) != modeTeardown {
		diagnostics.Append(warning("The gate on "+targets+" has no triggers_replace",
			"Terraform does not tell a gate when a pool or a machine is replaced under the same name, so the gate would not run. "+
				"Set triggers_replace to that resource's ID. Adding it empties nothing."))
	}
	if nodes := access.Cordoned; len(nodes) > 0 {
		diagnostics.Append(warning("The gate on "+targets+" has nodes that are cordoned",
			"A gate that was replaced while its nodes stayed leaves them so. If they are to take pods again, run:",
			"  "+shell(slices.Concat([]string{"kubectl", "uncordon"}, nodes)...),
			"  "+shell(slices.Concat([]string{"kubectl", "label", "node"}, nodes, []string{corev1.LabelNodeExcludeBalancers + "-"})...)))
	}
	return diagnostics
}

func shell(words ...string) string { return report.Shell(words) }
