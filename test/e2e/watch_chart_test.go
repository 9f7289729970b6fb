package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/test/lab"
)

// containerArgs takes the path to the spec that has the pod template.
func containerArgs(c *lab.Cluster, resource, key string, spec ...string) []string {
	containers, _, err := unstructured.NestedSlice(c.Get(resource, key).Object, append(spec, "template", "spec", "containers")...)
	c.Must(err)
	args, _, err := unstructured.NestedStringSlice(containers[0].(map[string]any), "args")
	c.Must(err)
	return args
}

func TestWatchChartIsAcceptedWithEveryOption(t *testing.T) {
	t.Parallel()
	const all = "fix=true,surge=true,probe=true,fixPDBs={shop/api},generatedBy={made=gen},notifySecret.name=chat," +
		"allow={pdb-overlap:shop}," +
		"maintenance.schedule=0 2 * * 6,metrics.podMonitor=true,metrics.prometheusRule=true,metrics.labels.release=prometheus"
	chart := recipeSource(t, "charts/drainguard")
	helm(t, "lint", "--strict", chart).Run().Want(t, 0)
	helm(t, "lint", "--strict", chart, "--set", all).Run().Want(t, 0)
	recipeSays(t, helm(t, "template", chart, "--set", "fixx=true").Run().Want(t, 1).Stderr, "fixx")

	c := lab.New(t)
	c.AddPools()
	c.Add(lab.CRD("monitoring.coreos.com", "PodMonitor", "podmonitors", "Namespaced"))
	c.Add(lab.CRD("monitoring.coreos.com", "PrometheusRule", "prometheusrules", "Namespaced"))
	c.Add(recipeCustomKinds(t)...)
	r := newWatchRig(t, c, "replicas=2,"+all)
	rendered := helm(t, "template", "drainguard", chart, "-n", "drainguard", "--set", all).Run().Want(t, 0).Stdout
	apply := lab.Program(t, c.KubectlPath(), "apply", "--dry-run=server", "--validate=strict", "-f", "-").As(c.KubectlIdentity())
	if got := apply.Stdin(strings.NewReader(rendered)).Run().Want(t, 0); strings.Contains(got.Stderr, "PodSecurity") {
		t.Error(got)
	}

	config := filepath.Join(t.TempDir(), "config.yaml")
	text, _, _ := unstructured.NestedString(c.Get("configmaps", "drainguard/drainguard-config").Object, "data", "config.yaml")
	c.Must(os.WriteFile(config, []byte(text), 0o600))
	r.lead("--config", config).awaitMetrics("drainguard_audit_complete 1", `drainguard_nodes{verdict="drainable"} 3`)
	r.wantWithinItsRole()
}

func TestWatchChartsWindowHoldsWhatItCanAndPutsItBack(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithFences)
	fixOverlap(c, true)
	settledWith(lab.Deployment("shop/api", 1).On("old-1"), lab.PDB("shop/api").MinAvailable("1"))(c)
	r := newWatchRig(t, c, "maintenance.schedule=0 2 29 2 *")
	r.user = c.ServiceAccount("drainguard", "drainguard-window")
	r.awaitRight(r.user, "create configmaps -n kube-system")
	r.awaitRight(r.user, "delete pdb")
	args := containerArgs(c, "cronjobs", "drainguard/drainguard-window", "spec", "jobTemplate", "spec")
	args[slices.Index(args, "--for=4h")] = "--for=3s"

	mark := c.Mark()

	got := c.Command(args...).As(r.user).Run().Want(t, 0)

	isDeletion := func(q lab.Request) bool { return q.Verb == "delete" }
	if deleted := c.Audit(mark).By(r.user.Name).Writes().To(fixPDBs).Succeeded().Where(isDeletion); len(deleted) != 1 {
		t.Errorf("want the generated PDB deleted, and have %v", deleted)
	}
	fixWantSaid(t, got, "holding the fixes until", "Caveat: not fixed: pdb-zero-budget: Deployment shop/api")
	r.before.check(t, c, got)
	r.wantWithinItsRole()
	strict := slices.DeleteFunc(args, func(arg string) bool { return arg == "--best-effort" })
	fixReadOnly(t, c, 1, strings.Join(strict, " "))
}

// watchWantAlerts has a real Prometheus scrape a watcher and evaluate the chart's rules, until just these alerts are pending.
func watchWantAlerts(t *testing.T, w watcher, want ...string) {
	rules := recipeSource(t, "charts/drainguard/alerts.yaml")
	_, exported := w.get("/metrics")
	for _, name := range regexp.MustCompile(`drainguard_\w+`).FindAllString(recipeRead(t, rules), -1) {
		recipeSays(t, exported, "# TYPE "+name+" ")
	}
	dir := t.TempDir()
	const config = "{global: {scrape_interval: 200ms, evaluation_interval: 200ms}, rule_files: [%q], " +
		"scrape_configs: [{job_name: watch, static_configs: [{targets: [%q]}]}]}"
	w.rig.Must(os.WriteFile(filepath.Join(dir, "prometheus.yml"), fmt.Appendf(nil, config, rules, w.address()), 0o600))
	// It cannot say which port it was given.
	free := httptest.NewServer(nil)
	free.Close()
	prometheus := lab.Program(t, lab.Tool(t, "prometheus"), "--web.listen-address="+free.Listener.Addr().String()).In(dir).Start()
	defer prometheus.Kill()
	w.rig.Await("the alerts", func() error {
		response, err := http.Get(free.URL + "/api/v1/alerts")
		if err != nil {
			return fmt.Errorf("%w: %s", err, prometheus.Stderr())
		}
		defer func() { _ = response.Body.Close() }()
		var answer struct {
			Data struct {
				Alerts []struct{ Labels map[string]string }
			}
		}
		err = json.NewDecoder(response.Body).Decode(&answer)
		var pending []string
		for _, alert := range answer.Data.Alerts {
			pending = append(pending, alert.Labels["alertname"])
		}
		if !slices.Equal(slices.Compact(slices.Sorted(slices.Values(pending))), want) {
			return errors.Join(err, fmt.Errorf("pending: %v", pending))
		}
		return nil
	})
}

func TestAuditExportsGaugesAndNotifies(t *testing.T) {
	t.Parallel()
	url, texts := notifications(t)
	dump := recipeSource(t, "examples/dapr-kyverno/cluster.yaml")

	got := lab.Offline(t, "audit", "--from", dump, "-o", "prometheus", "--notify-url", url).Run().Want(t, 1)
	lab.Offline(t, "audit", "--from", dump+".missing", "--notify-url", url).Run().Want(t, 2)

	recipeSays(t, got.Stdout, `drainguard_pool_drainable{pool="old"} 0`, `drainguard_blockers{namespace="kong",rule="pdb-overlap"} 1`)
	if got := texts(); len(got) != 2 || !strings.Contains(got[0], "pdb-overlap") || !strings.Contains(got[1], "missing: no such file") {
		t.Errorf("notifications: %q", got)
	}
}
