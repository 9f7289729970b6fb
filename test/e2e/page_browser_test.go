//go:build browser

package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

// pageProbe shows the page in a light and a dark frame, and writes what the browser made of it.
const pageProbe = `<!doctype html><body>
<iframe src="/page" style="width:1100px;height:800px;color-scheme:light"></iframe>
<iframe src="/page" style="width:400px;height:800px;color-scheme:dark"></iframe>
<script>
const luminance = colour => {
  const [r, g, b] = colour.match(/[\d.]+/g).map(c => c / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
};
const measure = frame => {
  const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
  const style = element => frame.contentWindow.getComputedStyle(element);
  const paper = luminance(style(page.body).backgroundColor);
  const contrast = element => {
    const ink = luminance(style(element).color);
    return (Math.max(ink, paper) + 0.05) / (Math.min(ink, paper) + 0.05);
  };
  const borders = {};
  all('.node').forEach(node => borders[node.classList[1]] = style(node).borderTopWidth + ' ' + style(node).borderTopStyle);
  return {
    text: page.body.textContent,
    dark: paper < 0.5,
    contrast: Math.min(...all('h1, .verdict, p, th, .state, .name').map(contrast)),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    foreign: all('script, img, a, link, iframe, marquee').length,
    nodes: all('.node').filter(node => node.offsetWidth >= 40).length,
    boxes: all('.track i').length,
    height: page.getElementById('nodes').offsetHeight,
    borders,
  };
};
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll('iframe')].map(measure));
</script>`

type shownPage struct {
	Text                                    string
	Dark                                    bool
	Contrast                                float64
	Overflow, Foreign, Nodes, Boxes, Height int
	Borders                                 map[string]string
}

// showPage checks what every page must do, and returns it as a wide, light window shows it.
func showPage(t *testing.T, page string) shownPage {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("the browser tests need Chromium on the PATH: %v", err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		body, known := map[string]string{"/": pageProbe, "/page": page, "/favicon.ico": ""}[q.URL.Path]
		if !known {
			t.Errorf("the page asked for %s", q.URL)
		}
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		// Chromium does not start as root otherwise.
		args = append(args, "--no-sandbox")
	}
	dom := lab.Program(t, chromium, append(args, "--dump-dom", server.URL)...).Run().Want(t, 0).Stdout

	var frames [2]shownPage
	body := regexp.MustCompile(`(?s)<body>(.*)</body>`).FindStringSubmatch(dom)
	if body == nil || json.Unmarshal([]byte(html.UnescapeString(body[1])), &frames) != nil {
		t.Fatalf("the probe did not run:\n%s", dom)
	}
	for i, frame := range frames {
		frame.Text = ""
		if frame.Dark != (i == 1) || frame.Contrast < 4.5 || frame.Foreign > 0 || (i == 0 && frame.Overflow > 0) {
			t.Errorf("frame %d is not legible, or has elements that are not ours: %+v", i, frame)
		}
	}
	return frames[0]
}

func TestPageShowsABlockedPlanAnAuditAndARealDrain(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	lab.DaprKyverno(c)

	blocked := showPage(t, c.Drainguard("plan", "--pool=old", "-ohtml").Want(t, 1).Stdout)
	recipeSays(t, blocked.Text, "BLOCKED pool old cannot be drained", "kong/kong-kong-pdb", "--fix --surge", "Where each pod would land")
	if blocked.Nodes != 3 || blocked.Borders["blocked"] == "" || blocked.Borders["blocked"] == blocked.Borders["stays"] {
		t.Errorf("without colour, the blocked node of %d does not stand out: %v", blocked.Nodes, blocked.Borders)
	}

	audit := showPage(t, c.Drainguard("audit", "-ohtml").Want(t, 1).Stdout)
	if audit.Nodes != 3 || audit.Borders["blocked"] == "" || audit.Boxes > 0 {
		t.Errorf("want a grid of three nodes, got %+v", audit)
	}

	pods := len(c.PodsOn("old-1"))
	page := c.Drainguard("drain", "--pool=old", "--fix", "--yes", "-ohtml").Want(t, 0).Stdout
	drained := showPage(t, page)
	recipeSays(t, drained.Text, "DONE evicted", "What happened", fmt.Sprintf("%d → 0 pods", pods), "A fence is", "new-")
	host, _ := os.Hostname()
	userAndRun := regexp.MustCompile(`(?s)<dt>User</dt><dd>[^<]+ on ` + regexp.QuoteMeta(host) + `</dd>.*<dt>Run</dt><dd>[^<]+</dd>`)
	if !userAndRun.MatchString(page) {
		t.Errorf("the page lacks its user or its run:\n%s", drained.Text)
	}
	if drained.Boxes != pods || strings.Count(page, "<!doctype") != 1 || !strings.HasPrefix(page, "<!doctype") {
		t.Errorf("want one page with a box for each of %d evictions, got %d", pods, drained.Boxes)
	}
}

func TestPageHolds500NodesAndKeepsTheirNamesAsText(t *testing.T) {
	t.Parallel()
	const hostile = `<img src=/x onerror=alert(1)></div><marquee>"'`
	var cluster strings.Builder
	for i := range 500 {
		pool := []string{"old", "new", hostile}[i%3]
		fmt.Fprintf(&cluster, "--- {apiVersion: v1, kind: Node, metadata: {name: aks-pool-31415926-vmss%06d, "+
			"labels: {agentpool: %q, topology.kubernetes.io/zone: %q}}, status: {allocatable: {cpu: '4'}}}\n",
			i, pool, fmt.Sprint(hostile, i%2))
		fmt.Fprintf(&cluster, "--- {apiVersion: v1, kind: Pod, metadata: {name: %q}, spec: {nodeName: aks-pool-31415926-vmss%06d, "+
			"containers: [{name: c}]}, status: {phase: Running}}\n", fmt.Sprint(hostile, i), i)
	}
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	binary, err := lab.Binary()
	if err != nil || os.WriteFile(path, []byte(cluster.String()), 0o600) != nil {
		t.Fatalf("could not set up: %v", err)
	}

	got := showPage(t, lab.Program(t, binary, "plan", "--pool=old", "--assume-no-pdbs", "-ohtml", "--from", path).Run().Want(t, 1).Stdout)

	recipeSays(t, got.Text, "Pool "+hostile, "default/"+hostile+"0")
	if got.Nodes != 500 || got.Height > 2400 {
		t.Errorf("%d nodes take %d pixels; want 500 within three screens", got.Nodes, got.Height)
	}
}
