package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

func TestNoPageSendsItsReaderToAFlagForMore(t *testing.T) {
	style := Style{Format: HTML}
	crowd := slices.Concat(many(210, closed), troubled())
	d := planned(t, crowd)
	d.Findings = append(d.Findings, finding.Finding{
		Rule: rules.LeftOver, Severity: finding.Note, Fact: rules.FilesSkipped{Files: strings.Fields("a b c d e f")},
	})
	pages := map[string]string{"plan": Plan(d, style), "audit": Plan(audited(t, model.Scope{}, crowd), style)}
	d.Run = &status.Run{Phase: status.Failed}
	for i := range 30 {
		d.Run.Remaining = append(d.Run.Remaining, waiting(fmt.Sprint("pod-", i), status.PDB, "waits"))
	}
	pages["run"] = Summary(d, style)
	pages["dry run"] = DryRun(d, style)

	for name, page := range pages {
		t.Run(name, func(t *testing.T) {
			wantNone(t, visible(page), "--details", "-o json")
			wantInOrder(t, visible(page), "Also found:", "Findings by workload", "Deployment shop/app-209")
		})
	}
	wantInOrder(t, visible(pages["plan"]), "reads: a, b, c, d, e, f.")
}

func TestALongTableIsFoldedAndItsRemediesStayInView(t *testing.T) {
	page := Plan(planned(t, many(20, closed)), Style{Format: HTML})

	wantInOrder(t, unfolded(page), "shop/app-11", "The other 8 --surge starts", "The findings by workload say how.")
	wantInOrder(t, visible(page), "The other 8 PDB PROBLEM MADE BY CLEARED BY shop/app-12", "shop/app-19", "say how.")
}

func TestNoFoldHidesACaveatOrAChangeThatWasNotPutBack(t *testing.T) {
	d := planned(t, healthy("web"))
	d.Run = &status.Run{Phase: status.Failed}
	for i := range 20 {
		d.Run.Caveats = append(d.Run.Caveats, status.Caveat{Message: fmt.Sprint("caveat-", i)})
		d.Run.Remaining = append(d.Run.Remaining, waiting(fmt.Sprint("pod-", i), status.PDB, "waits"))
		d.Run.Cordoned = append(d.Run.Cordoned, fmt.Sprint("node-", i))
	}
	d.Records = []record.Result{{Object: ref(snapshot.KindBudget, "web"), Status: record.Failed}}

	page := Summary(d, Style{Format: HTML})

	wantInOrder(t, unfolded(page), "caveat-19", "pod-11", "The other 8 Cordoned:", "All 20 NOT restored: PDB shop/web")
	wantNone(t, unfolded(page), "pod-12", "node-19")
	wantInOrder(t, visible(page), "pod-11", "The other 8", "pod-12", "pod-19", "All 20", "node-19")
}

func TestAVeryLongListIsFoldedInPartsAndLosesNothing(t *testing.T) {
	p := &htmlPage{}
	var lines []string
	for i := range 1100 {
		lines = append(lines, fmt.Sprintf("item-%d.", i+1))
	}

	cappedLines(p, "", lines, unlimited.rows)

	page := visible(p.String())
	wantInOrder(t, page, lines...)
	wantInOrder(t, page, "item-12. The other 1088 13 to 512 item-13.", "item-512. 513 to 1012 item-513.", "1013 to 1100 item-1013.")
}

func TestThePageAndJSONHaveEveryBewareLine(t *testing.T) {
	risky := suspensions(6)
	for i := range risky {
		risky[i].Risk = fix.Risk{Kind: fix.SyncFails, About: fmt.Sprint("Application ", i)}
	}
	const last = "the sync of Application 5 fails"
	d := planned(t, healthy("web"))
	d.Changes = risky
	wantInOrder(t, unfolded(Plan(d, Style{Format: HTML})), last, "Next:")

	d.Changes = nil
	d.WayOut.Changes = risky
	wantInOrder(t, unfolded(Plan(d, Style{Format: HTML})), "Next:", last)
	var encoded strings.Builder
	if err := JSON(&encoded, d); err != nil {
		t.Fatal(err)
	}
	wantInOrder(t, encoded.String(), "nextHarms", last)
}

func TestAVeryLongCommandIsFoldedAndItsCostIsNot(t *testing.T) {
	page := Plan(planned(t, bare("debug"), many(30, func(name string) objects { return app(name, doNotDisrupt) })), Style{Format: HTML})

	wantInOrder(t, unfolded(page), "The command, with 31 more flags Beware: --force evicts shop/debug")
	wantInOrder(t, visible(page), "31 more flags drainguard drain old", "shop/app-29 --force Beware")
}
