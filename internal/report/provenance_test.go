package report

import (
	"strings"
	"testing"
	"time"

	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/status"
)

var noonInParis = time.Date(2026, 3, 2, 12, 0, 0, 0, time.FixedZone("CET", 3600))

func onProd(d *Document) *Document {
	d.Started = noonInParis
	d.By = "deploy on runner"
	d.Cluster = status.Cluster{Server: "https://prod.example:6443", Version: "v1.33.1", UID: "1234-abcd"}
	return d
}

func TestEveryPageSaysOnceWhenWhereAndByWhom(t *testing.T) {
	style := Style{Format: HTML}
	dry := onProd(planned(t, healthy("web")))
	dry.Run = &status.Run{Phase: status.DryRun}
	for name, page := range map[string]string{
		"a plan":        Plan(onProd(planned(t, closed("web"))), style),
		"an audit":      Plan(onProd(audited(t, model.Scope{}, closed("web"))), style),
		"a dry run":     DryRun(dry, style),
		"nothing to do": NothingToDo(dry, style, "no node matches"),
	} {
		t.Run(name, func(t *testing.T) {
			wantInOrder(t, visible(page), "Date 2026-03-02 11:00:00 UTC User deploy on runner Command drainguard",
				"Context prod Server https://prod.example:6443 Kubernetes v1.33.1 Cluster UID 1234-abcd")
			wantNone(t, page, "<dt>Run", "<dt>Ended", "<dt>Read from", "Context:")
			if count := strings.Count(page, "<dl>"); count != 1 {
				t.Errorf("the page has %d heads", count)
			}
		})
	}
}

func TestThePageOfARunHasItsIDAndItsEndAboveTheFolds(t *testing.T) {
	d := onProd(planned(t, healthy("web")))
	d.Command = "drain"
	d.Run = &status.Run{Phase: status.Done, ID: "r1", Took: 90 * time.Second}

	wantInOrder(t, unfolded(Summary(d, Style{Format: HTML})),
		"Date 2026-03-02 11:00:00 UTC Ended 2026-03-02 11:01:30 UTC User deploy on runner Command drainguard drain Run r1 Context prod")
}

func TestThePageOfFilesNamesThemAndTheAgeOfASnapshot(t *testing.T) {
	d := planned(t, healthy("web"))
	d.Cluster = status.Cluster{Files: "prod.json", TakenAt: noonInParis}
	wantInOrder(t, visible(Plan(d, Style{Format: HTML})), "Read from prod.json Snapshot taken 2026-03-02 11:00:00 UTC Context prod")

	d.Context = "dump.yaml"
	d.Cluster = status.Cluster{Files: "dump.yaml"}
	page := visible(Plan(d, Style{Format: HTML}))
	wantInOrder(t, page, "Read from dump.yaml")
	wantNone(t, page, "Snapshot taken", "Context", "Server")
}
