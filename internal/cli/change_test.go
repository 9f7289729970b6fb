package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	foundingDump  = "--from=examples/dapr-kyverno"
	changedPolicy = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: second}, spec: {generateExisting: EXISTING, rules: [{
name: pdb, match: {any: [{resources: {kinds: [StatefulSet]}}]}, generate: {kind: PodDisruptionBudget,
name: "{{request.object.metadata.name}}-second", namespace: "{{request.object.metadata.namespace}}",
data: {spec: {maxUnavailable: 1, selector: "{{request.object.spec.selector}}"}}}}]}}`
)

func deploymentYAML(meta, spec string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {" + meta + "}, spec: {" + spec +
		"selector: {matchLabels: {app: checkout}}, " +
		"template: {metadata: {labels: {app: checkout}}, spec: {containers: [{name: main, image: checkout}]}}}}"
}

func TestAuditOfAChange(t *testing.T) {
	const checkout = "name: checkout, namespace: shop"
	const hpa = "\n---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {" + checkout + "}, " +
		"spec: {minReplicas: 2, maxReplicas: 4, scaleTargetRef: {kind: Deployment, name: checkout}}}"
	const pdb = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: 'a,b%', namespace: shop}, " +
		"spec: {maxUnavailable: 1, selector: {matchLabels: {app: APP}}}}"
	const release = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {" + checkout + "}}"
	typo, second := strings.Replace(pdb, "APP", "typo", 1), strings.Replace(pdb, "APP", "checkout", 1)
	for name, tc := range map[string]struct {
		change, flag string
		code         int
		says         string
	}{
		"nothing that matters": {"{apiVersion: v1, kind: Secret, metadata: {name: a}}", "", 0, "The cluster has 5 blockers"},
		"the same size":        {deploymentYAML(checkout, ""), "", 0, "The cluster has 5 blockers"},
		"more replicas":        {deploymentYAML(checkout, "replicas: 2, "), "", 0, "It mends:"},
		"an HPA's replicas":    {deploymentYAML(checkout, "") + hpa, "", 0, "The cluster has 4 blockers"},
		"a new lone replica":   {deploymentYAML("name: cart, namespace: web", ""), "--namespace=web", 1, "web/cart-pdb"},
		"a second PDB":         {second, "", 1, "Deployment shop/checkout: At "},
		"an exception":         {second, "--allow=pdb-overlap:shop", 0, "CLEAR"},
		"a PDB of nothing":     {typo, "--fail-on=warning", 1, "pdb-selects-nothing"},
		"annotations":          {typo, "--output=github", 0, "change.yaml,line=1::PDB shop/a,b%25: It selects no pod"},
		"a policy for all":     {strings.Replace(changedPolicy, "EXISTING", "true", 1), "", 1, "this change adds 2 blockers"},
		"a policy for later":   {strings.Replace(changedPolicy, "EXISTING", "false", 1), "", 0, "deployed again, a policy will add:"},
		"no namespace":         {deploymentYAML("name: checkout", ""), "", 2, "say where the change goes with --default-namespace"},
		"too many pods":        {deploymentYAML(checkout, "replicas: 2000000000, "), "", 2, "check its replicas"},
		"a dump":               {node("a", "old", "1"), "", 2, "give that with --from"},
		"pods that fit nowhere": {
			strings.Replace(deploymentYAML("name: cart, namespace: web", ""), "{containers", "{nodeSelector: {a: b}, containers", 1),
			"", 1, "Not every new pod of web/cart could start",
		},
		"an edit that is reverted": {
			strings.Replace(second, "'a,b%'", "checkout-pdb", 1), "", 0, "The cluster has 5 blockers",
		},
		"a PDB with no namespace": {
			strings.Replace(second, "'a,b%', namespace: shop", "checkout-pdb", 1), "", 2, "namespace shop has one of that name",
		},
		"a misspelt namespace": {deploymentYAML("name: checkout", ""), "--default-namespace=shpo", 2, `there is no namespace "shpo"`},
		"a new namespace":      {deploymentYAML("name: checkout", "replicas: 2, "), "--default-namespace=preview", 0, "CLEAR"},
		"a Kustomization":      {"{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}", "", 2, "kubectl kustomize"},
		"only a HelmRelease":   {release, "", 2, "so there is nothing to judge"},
		"one among others":     {release + "\n---\n" + typo, "", 0, "HelmRelease objects install was not judged"},
		"an empty file":        {"", "", 2, "no Kubernetes objects"},
		"gauges":               {typo, "--output=prometheus", 2, "use another format"},
		"a context too":        {typo, "--context=production", 2, "give them with --change"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GITHUB_STEP_SUMMARY", "")
			path := filepath.Join(t.TempDir(), "change.yaml")
			if err := os.WriteFile(path, []byte(tc.change+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			got := run(t, "", append([]string{"audit", foundingDump, "--change", path}, strings.Fields(tc.flag)...)...)
			if said := strings.Join(strings.Fields(got.stdout+got.stderr), " "); got.code != tc.code || !strings.Contains(said, tc.says) {
				t.Errorf("want exit %d and %q, got %+v", tc.code, tc.says, got)
			}
		})
	}
}

func TestAWorkloadWithoutReplicasHasToPassAtOneAndAtItsPresentSize(t *testing.T) {
	unsized := deploymentYAML("name: checkout, namespace: shop", "") + "\n"
	onlyForSeveral := strings.Replace(policy(true, `preconditions: {all: [{key: "{{request.object.spec.replicas}}",
  operator: GreaterThan, value: 1}]}`), "minAvailable: 1", "maxUnavailable: 0", 1)
	for name, tc := range map[string]struct {
		change string
		code   int
		says   string
	}{
		"both pass":                 {pdb("own", "checkout", "maxUnavailable: 1", ""), 0, "CLEAR"},
		"one does not":              {pdb("own", "checkout", "minAvailable: 1", ""), 1, "1 of 1 must stay"},
		"the present size does not": {onlyForSeveral, 1, "3 of 3 must stay"},
	} {
		path := filepath.Join(t.TempDir(), "change.yaml")
		if err := os.WriteFile(path, []byte(unsized+tc.change+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		cluster := node("a", "old", "4") + node("b", "new", "4") + deployment("checkout", "100m", "a", "a", "b")

		got := run(t, cluster, "audit", "--from=-", "--change", path)

		if got.code != tc.code || !strings.Contains(got.stdout, tc.says) {
			t.Errorf("%s: want exit %d and %q, got %+v", name, tc.code, tc.says, got)
		}
	}
}
