package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestQuestionFitsItsLinesAndEndsWithTheWarnings(t *testing.T) {
	d := plannedWith(t, fix.Allowed{Generated: true}, many(40, overlapped), unsafePolicy())
	d.Changes[len(d.Changes)-1].Risk = fix.Risk{Kind: fix.DownWhileMoving}

	for _, lines := range []int{24, 40, 200} {
		text := Question(d, Style{}, lines)

		if got := strings.Count(text, "\n"); got > min(lines, maxLines) {
			t.Errorf("it takes %d lines of %d:\n%s", got, lines, text)
		}
		wantInOrder(t, text, "DRAINABLE", changesHeading, "more; see --details.", "Warning:", "Beware: downtime")
		if !strings.HasSuffix(text, "shop/app-39-generated).\n") {
			t.Errorf("the warning is not last:\n%s", text)
		}
	}
}

func TestQuestionShowsTheDiffsIfTheyFitOrAreAskedFor(t *testing.T) {
	const diff = `- spec.selector.matchLabels.app: "app-00" + spec.selector: null`
	one := plannedWith(t, fix.Allowed{Generated: true}, many(1, overlapped))
	forty := plannedWith(t, fix.Allowed{Generated: true}, many(40, overlapped))

	wantInOrder(t, Question(one, Style{}, 60), diff, "Warning:")
	wantNone(t, Question(forty, Style{}, 60), "spec.selector")
	wantInOrder(t, Question(forty, Style{Details: true}, 24), diff, "suspend PDB shop/app-39-generated", "Warning:")
}

func TestQuestionCutsNoRiskAndNoDeletion(t *testing.T) {
	d := planned(t, healthy("web"))
	d.Changes = suspensions(90)
	var deleted, risky, released []string
	for i := range 30 {
		d.Changes[30+i].Action = fix.Delete
		deleted = append(deleted, d.Changes[30+i].Object.String())
		d.Changes[60+i].Risk = fix.Risk{Kind: fix.DownWhileMoving}
		risky = append(risky, d.Changes[60+i].Object.String())
		claim := ref(snapshot.KindClaim, fmt.Sprint("data-", i))
		d.Releases = append(d.Releases, leftover.Resource{Category: leftover.Disk, Object: claim})
		released = append(released, claim.String())
	}

	wantInOrder(t, Question(d, Style{}, 10),
		"Beware: the run deletes "+strings.Join(deleted, ", "),
		strings.Join(risky, ", "),
		"Deleted first, with no undo: "+strings.Join(released, " "),
	)
}

func TestQuestionNamesEveryWorkloadThatRestarts(t *testing.T) {
	lone := func(name string) objects {
		set := build.StatefulSet(name, 1)
		return objects{set, build.PodOf(set, name+"-0", "old")}
	}

	text := Question(planned(t, many(5, lone)), Style{}, 5)

	wantInOrder(t, text, "Beware: no pod is Ready for a while in shop/app-00, shop/app-01, shop/app-02, shop/app-03, shop/app-04.")
}

func TestOfferHasTheCausesTheFlagsAndEveryLoss(t *testing.T) {
	blocked := planned(t, many(5, bare))
	passing := &Document{Command: "drain", Result: blocked.Result}
	passing.Findings = blocked.WayOut.Findings
	for i := range 30 {
		pdb := finding.Setting{Option: option.FixPDB, PDB: ref(snapshot.KindBudget, fmt.Sprint("app-", i))}
		blocked.WayOut.Settings = append([]finding.Setting{pdb}, blocked.WayOut.Settings...)
	}

	wantInOrder(t, Offer(blocked, passing, Style{}, 5),
		"BLOCKED", "(shop/app-00 and 4 more).",
		"The plan passes with --force, --fix-pdb=shop/app-29", "and 27 more (see --details):",
		"shop/app-00, shop/app-01, shop/app-02, shop/app-03, shop/app-04. What these pods hold is lost.",
		"Beware: --force evicts 5 workloads, which nothing brings back.",
	)
}

func TestQuestionSaysThatAPodUnderTwoPDBsIsDeleted(t *testing.T) {
	surgeFirst := fix.Allowed{SurgeFirst: true}

	wantInOrder(t, Question(plannedWith(t, surgeFirst, overlapped("web")), Style{}, 10), "Beware: a pod under two PDBs", "(2 pods)")
	wantNone(t, Question(plannedWith(t, surgeFirst, healthy("web")), Style{}, 10), "Beware")
}
