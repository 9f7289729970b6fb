package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/audit"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/report/wording"
)

func header(p page, d *Document, l limits) {
	harmed := d.harmedWorkloads()
	if d.Audit != nil {
		p.title(auditHeadline(d))
	} else {
		word, rest := planHeadline(d)
		p.title(word, rest+harmInBrief(harmed))
	}
	provenance(p, d)
	newPools(p, d.NewPools)
	if e := d.Estimate; d.hasEstimate() && len(d.Batches) > 0 {
		p.line(0, "Time", fmt.Sprintf("about %s, or up to %s if pods use their whole grace period, and the command's time for %s",
			e.Likely.Round(time.Second), e.Longest.Round(time.Second), countBatches(len(d.Batches))))
		balancerTime(p, d.Batches)
	} else if d.hasEstimate() {
		p.line(0, "Time", fmt.Sprintf("about %s, set by %s (%s); up to %s if pods use their whole grace period",
			e.Likely.Round(time.Second), e.SetBy, plaintext.Plural(e.Waves, "round"), e.Longest.Round(time.Second)))
	}
	if handedOver := d.handedOver(); len(handedOver) > 0 && d.Verdict != plan.Blocked {
		p.line(0, "Handover", firstAndMore(handedOver)+": each serves until its successor is available")
		foldNames(p, handedOver, namedInFull)
	}
	if d.judgesApply() {
		applyResults(p, d.Terraform, l.rows+1)
	}
	batchTable(p, d, l)
	availabilityTable(p, d, harmed, l)
}

func (d *Document) handedOver() (pods []string) {
	for _, pod := range d.Pods {
		if pod.Handover {
			pods = append(pods, "pod "+pod.Namespace+"/"+pod.Name)
		}
	}
	return pods
}

// planHeadline goes by the exit code, where --fail-on makes that differ from the verdict.
func planHeadline(d *Document) (word, rest string) {
	outcomes := map[plan.Outcome]int{}
	for _, pod := range d.Pods {
		outcomes[pod.Outcome]++
	}
	targets := cmp.Or(wording.Targets(d.Layout), "the targets")
	done := cmp.Or(map[string]string{"teardown": "torn down", "roll": "rolled"}[d.Command], "drained")
	word = strings.ToUpper(string(d.Verdict))
	switch {
	case d.Verdict == plan.Unknown:
		return word, whyUnknown(d)
	case d.Verdict == plan.Blocked:
		rest = targets + " cannot be " + done + " safely"
	case d.FailsOnWarnings:
		word = "BLOCKED"
		rest = targets + " can be " + done + ", but --fail-on makes warnings fail"
	case outcomes[plan.OutcomeBlocked] > 0:
		rest = "the drain of " + targets + " may start, as --allow accepts its blockers, but hangs unless they clear"
	case d.Verdict == plan.Waits:
		rest = targets + " can be " + done + " if other controllers do their part"
	default:
		rest = targets + " can be " + done
	}
	if d.judgesApply() {
		rest = applyHeadline(d)
	}
	if len(d.Changes) > 0 && d.Verdict == plan.Blocked {
		rest += ", even with the changes below"
	} else if len(d.Changes) > 0 {
		rest += ", with the changes below"
	}
	moving := plaintext.Plural(len(d.Pods)-outcomes[plan.OutcomeSkip], "pod")
	return word, fmt.Sprintf("%s (%s, %s to move).", rest, plaintext.Plural(len(d.Nodes), "node"), moving)
}

func whyUnknown(d *Document) string {
	if slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Undecided && f.Rule == rules.NotModelled }) {
		return "a last Ready pod would be evicted, and the plan cannot tell whether its replacement runs."
	}
	if slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Undecided && f.Rule == rules.NotUnderstood }) {
		return "the Terraform plan may take nodes away in a way that cannot be judged."
	}
	return "not all that the verdict depends on could be read or done."
}

func auditHeadline(d *Document) (word, rest string) {
	blocked := len(filtered(d.Audit.Nodes, func(node audit.Readiness) bool { return node.Verdict == plan.Blocked }))
	scope := strings.TrimSuffix(" "+describeScope(d.Audit.Scope), " ")
	switch {
	case d.Verdict == plan.Unknown:
		return "UNKNOWN", "not all that the verdict depends on could be read."
	case d.change() != nil:
		return changeHeadline(d)
	case d.Verdict == plan.Blocked && blocked > 0:
		nodes := plaintext.Plural(len(d.Audit.Nodes), "node")
		return "BLOCKED", fmt.Sprintf("what runs%s stops the drain of %d of %s.", cmp.Or(scope, " here"), blocked, nodes)
	case d.Verdict == plan.Blocked:
		return "BLOCKED", "some drains will not finish, for what was found" + scope + "."
	case d.FailsOnWarnings:
		return "BLOCKED", "nothing" + scope + " stops a drain, but --fail-on makes warnings fail."
	}
	return "CLEAR", "nothing found" + scope + " stops a drain."
}

// describeScope is empty for all namespaces.
func describeScope(scope model.Scope) string {
	var parts []string
	if len(scope.Namespaces) > 0 {
		parts = append(parts, "in "+plaintext.Named("namespace", scope.Namespaces))
	}
	if len(scope.Excluded) > 0 {
		parts = append(parts, "outside "+plaintext.Named("namespace", scope.Excluded))
	}
	return strings.Join(parts, " and ")
}
