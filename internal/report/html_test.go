package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

var markup = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)

// visible is what a browser shows of a page.
func visible(page string) string { return markup.ReplaceAllString(page, " ") }

// unfolded is what a browser shows before any fold is opened.
func unfolded(page string) string {
	for {
		start := strings.LastIndex(page, "<details>")
		if start < 0 {
			return visible(page)
		}
		title, _, _ := strings.Cut(page[start+len("<details>"):], "</summary>")
		_, after, _ := strings.Cut(page[start:], "</details>")
		page = page[:start] + title + " " + after
	}
}

func TestTextFromTheClusterIsNoMarkupInAPage(t *testing.T) {
	for _, page := range reportsWith(t, `"><script>a</script>`, Style{Format: HTML}) {
		wantInOrder(t, page, "default-src 'none'", "&#34;&gt;&lt;script&gt;a&lt;/script&gt;", "</html>")
		wantNone(t, page, "<script", "</script")
	}
}

func TestAPageShowsWhereThePodsGoAndWhatSetsThePace(t *testing.T) {
	page := Plan(planned(t, healthy("web")), Style{Format: HTML})

	wantInOrder(t, visible(page),
		"Pool blue 1 node; 2 pods before, 0 after old target 2 → 0 pods",
		"Pool green 1 node; 0 pods before, 2 after new stays 0 → 2 pods",
		"Deployment shop/web takes longest, and PDB web (maxUnavailable 1) sets its pace.",
		"Where each pod would land POD FROM TO ROUND OUTCOME shop/web-0 old new 1 evict shop/web-1 old new 2 evict",
		"Findings by workload Deployment shop/web",
	)
	wantInOrder(t, page, `<i style="left:0%;width:50%"></i><i style="left:50%;width:50%"></i>`)
}

func TestAPageMarksABlockedNodeAndPodsWithNowhereToGo(t *testing.T) {
	page := Plan(planned(t, closed("web"), app("pinned", onlyOnOld)), Style{Format: HTML})

	wantInOrder(t, visible(page),
		"Pool blue 1 node, 1 blocked;",
		"The drain is blocked. This is how it would go if it were forced.",
		"shop/pinned-0 old nowhere",
	)
}

func TestAnAuditsPageSaysWhatBlocksEachNode(t *testing.T) {
	page := Plan(audited(t, model.Scope{}, closed("web")), Style{Format: HTML})

	wantInOrder(t, visible(page), "Each node, drained on its own.", "old blocked pdb-zero-budget", "new drainable")
}

func TestALargePoolIsDrawnWithoutWhatItsNamesShare(t *testing.T) {
	var nodes objects
	for i := range 50 {
		nodes = append(nodes, nodeIn("large", fmt.Sprintf("worker-%02d", i)))
	}

	page := Plan(planned(t, nodes), Style{Format: HTML})

	wantInOrder(t, visible(page), "Pool large 50 nodes; their names start with worker- 00 stays", "49 stays")
}

func TestTheTimelineOfARunHasItsRealEvictions(t *testing.T) {
	d := planned(t, healthy("web"))
	web := ref(snapshot.KindDeployment, "web")
	d.Run = &status.Run{Phase: status.Done, ID: "r1", Evictions: []status.Eviction{
		{Workload: web, At: time.Unix(100, 0), Gone: time.Unix(110, 0)},
		{Workload: web, At: time.Unix(120, 0), Gone: time.Unix(140, 0)},
	}}

	page := Summary(d, Style{Format: HTML})

	wantInOrder(t, page, `<i style="left:0%;width:25%"></i><i style="left:50%;width:50%"></i>`)
	// Nobody has looked where the pods went, and the plan's guess must not pass for that.
	wantInOrder(t, visible(page), "What happened", "0s 40s", "shop/web 2 web (maxUnavailable 1) not known")
}
