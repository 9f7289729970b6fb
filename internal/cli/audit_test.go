package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func auditOf(t *testing.T, manifests string, flags ...string) parsed {
	t.Helper()
	r := run(t, manifests, append([]string{"audit", "--from", "-", "-o", "json"}, flags...)...)
	if r.code == 2 {
		t.Fatal(r.stderr)
	}
	return parse(t, r)
}

func TestManifestsAreAuditedWithTheirPodsDerived(t *testing.T) {
	hpa := "--- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: shop}, " +
		"spec: {minReplicas: %d, maxReplicas: 9, scaleTargetRef: {kind: Deployment, name: web}}}\n"
	cronJob := "--- {apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, namespace: shop}, " +
		"spec: {jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c}]}}}}}}\n"
	rollout := func(replicas int) string {
		return strings.NewReplacer("apps/v1", "argoproj.io/v1alpha1", "Deployment", "Rollout").Replace(manifest("web", replicas, "1", ""))
	}
	rolloutOf := "--- {apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, namespace: shop}, " +
		"spec: {replicas: 1, workloadRef: {kind: Deployment, name: web}}}\n"
	keda := "--- {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web, namespace: shop}, " +
		"spec: {minReplicaCount: %d, scaleTargetRef: {name: web}}}\n"
	one := pdb("web", "web", "minAvailable: 1", "")
	percent := pdb("web", "web", "minAvailable: 80%", "")
	for name, tc := range map[string]struct{ manifests, want string }{
		"a sound budget":               {manifest("web", 5, "1", "") + percent, ""},
		"beside a node":                {node("n1", "p", "1") + manifest("web", 4, "1", "") + percent, "blocker pdb-zero-budget"},
		"a PDB on its own":             {pdb("web", "web", "maxUnavailable: 0", ""), "warning pdb-zero-budget"},
		"rounding":                     {manifest("web", 4, "1", "") + percent, "blocker pdb-zero-budget"},
		"a floor that is enough":       {manifest("web", 1, "1", "") + percent + fmt.Sprintf(hpa, 5), ""},
		"a floor that is not":          {manifest("web", 5, "1", "") + percent + fmt.Sprintf(hpa, 1), "warning pdb-zero-budget"},
		"a CronJob with its labels":    {manifest("web", 5, "1", "") + percent + cronJob, "blocker pdb-sync-failed"},
		"a Rollout of one":             {rollout(1) + one, "blocker pdb-zero-budget"},
		"a Rollout of two":             {rollout(2) + one, ""},
		"a Rollout under a percentage": {rollout(5) + percent, ""},
		"a Rollout of a Deployment":    {manifest("web", 0, "1", "") + rolloutOf + one, "blocker pdb-zero-budget"},
		"KEDA may scale down to one":   {manifest("web", 3, "1", "") + fmt.Sprintf(keda, 1) + one, "warning pdb-zero-budget"},
		"KEDA keeps two":               {manifest("web", 1, "1", "") + fmt.Sprintf(keda, 2) + one, ""},
		"Kyverno with no replicas": {
			manifest("kyverno-admission-controller", 0, "1", "") + policy(true, ""),
			"warning generator-unsafe, warning webhook-no-backend",
		},
	} {
		if got := auditOf(t, tc.manifests).rules(); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestAuditTablesEachNodeAndPool(t *testing.T) {
	cluster := node("a-1", "a", "4") + node("a-2", "a", "4") + node("b-1", "b", "1") +
		deployment("web", "2", "a-1", "a-2") + pdb("web", "web", "maxUnavailable: 1", "") +
		deployment("lone", "1", "b-1") + pdb("lone", "lone", "minAvailable: 1", "")
	p := auditOf(t, cluster)
	const want = "[{a-1 drainable [] []} {a-2 drainable [] []} {b-1 blocked [pdb-zero-budget] []}] " +
		"[{a waits [] []} {b blocked [pdb-zero-budget] []}]"
	if got := fmt.Sprint(p.NodeReadiness, p.PoolReadiness); got != want {
		t.Errorf("got %s", got)
	}
	if narrowed := auditOf(t, cluster, "--namespace=default"); narrowed.Verdict != "drainable" {
		t.Errorf("another namespace's audit has %s", narrowed.rules())
	}
}

func TestAuditFormatsCarryTheFindingAndItsPlace(t *testing.T) {
	manifests := manifest("web", 1, "1", "") + pdb("web", "web", "minAvailable: 1", "")
	var sarif struct {
		Version string
		Runs    []struct {
			Results []struct {
				RuleID, Level string
				Locations     []struct {
					PhysicalLocation struct{ Region struct{ StartLine int } }
				}
			}
		}
	}
	r := run(t, manifests, "audit", "--from=-", "-o", "sarif")
	if err := json.Unmarshal([]byte(r.stdout), &sarif); err != nil || r.code != 1 ||
		fmt.Sprint(sarif) != "{2.1.0 [{[{pdb-zero-budget error [{{{2}}}]}]}]}" {
		t.Errorf("%v, %v, exit %d", sarif, err, r.code)
	}
	var report struct {
		Kind     string
		Metadata struct{ Namespace string }
		Summary  struct{ Fail int }
		Results  []struct{ Policy, Result string }
	}
	documents := strings.Split(run(t, manifests, "audit", "--from=-", "-o", "policyreport").stdout, "---\n")
	if err := yaml.Unmarshal([]byte(documents[len(documents)-1]), &report); err != nil ||
		fmt.Sprint(report) != "{PolicyReport {shop} {1} [{pdb-zero-budget fail}]}" {
		t.Errorf("%v, %v", report, err)
	}
}
