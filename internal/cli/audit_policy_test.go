package cli

import (
	"fmt"
	"strings"
	"testing"
)

const celOutput = `{expression: 'generator.Apply(object.metadata.namespace, [{"kind": dyn("PodDisruptionBudget"),
  "metadata": dyn({"name": variables.called}), "spec": dyn({"minAvailable": dyn(1), "selector": dyn(object.spec.selector)})}])'}`

func generatingPolicy(condition, output string) string {
	return fmt.Sprintf(`--- {apiVersion: policies.kyverno.io/v1, kind: GeneratingPolicy, metadata: {name: pdbs}, spec: {
  matchConstraints: {resourceRules: [{resources: [deployments, statefulsets]}]}, matchConditions: [{name: c, expression: %q}],
  variables: [{name: called, expression: "object.metadata.name + '-pdb'"}, {name: unused, expression: "http.Get('x')"}],
  generate: [%s]}}
`, condition, output)
}

func templateOutput(budget string) string {
	const template = "kind: ConfigMap\n---\nkind: PodDisruptionBudget\n" +
		"metadata:\n  name: (( object.metadata.name ))-((string(size('))'))))\n  namespace: (( object.metadata.namespace ))\n" +
		"spec:\n  selector: (( object.spec.selector ))\n  "
	return fmt.Sprintf("{template: {interpolate: cel, value: %q}}", template+budget)
}

func TestWhatAPolicyWillGenerateIsForeseen(t *testing.T) {
	const overlap, unsafe = "blocker pdb-overlap, warning generator-unsafe", "warning generator-unsafe"
	chart := manifest("web", 3, "1", "labels: {team: a}") + pdb("web", "web", "maxUnavailable: 1", "")
	condition := func(key, operator, value string) string {
		return policy(true, fmt.Sprintf(`preconditions: {all: [{key: "{{%s}}", operator: %s, value: %s}]}`, key, operator, value))
	}
	inCEL := func(condition string) string { return generatingPolicy(condition, celOutput) }
	doubling := "{expression: \"generator.Apply('PodDisruptionBudget', " +
		"[1]" + strings.Repeat(".map(a, [a, a])", 40) + ")\"}"
	for name, tc := range map[string]struct {
		policy, want string
		beyond       bool
	}{
		"every Deployment":       {policy(true, ""), overlap, false},
		"its namespace excluded": {policy(true, "exclude: {any: [{resources: {namespaces: [sh*]}}]}"), unsafe, false},
		"another excluded":       {policy(true, "exclude: {resources: {namespaces: [other]}}"), overlap, false},
		"its label excluded":     {policy(true, "exclude: {any: [{resources: {selector: {matchLabels: {team: '?*'}}}}]}"), unsafe, false},
		"only larger ones":       {condition("request.object.spec.replicas", "GreaterThan", "3"), unsafe, false},
		"large enough":           {condition("request.object.spec.replicas", "GreaterThan", "2"), overlap, false},
		"by a label's value":     {condition("request.object.metadata.labels.team || 'none'", "AnyIn", "[a, b]"), overlap, false},
		"by something not known": {condition("request.userInfo.username", "Equals", "ci"), unsafe, true},
		"in CEL":                 {inCEL("object.spec.replicas > 1"), overlap, false},
		"in CEL, ruled out":      {inCEL("!(object.metadata.namespace in ['shop'])"), unsafe, false},
		"by a function":          {inCEL("object.metadata.name.startsWith('w') || false"), overlap, false},
		"by an absent label":     {inCEL("object.metadata.?labels.tier.orValue('') == 'x'"), unsafe, false},
		"by a present label":     {inCEL("has(object.metadata.labels) && 'team' in object.metadata.labels"), overlap, false},
		"by its namespace":       {inCEL("namespaceObject.metadata.name != 'shop'"), unsafe, false},
		"by an annotation":       {inCEL("!has(object.metadata.annotations)"), unsafe, true},
		"by another object":      {inCEL("resource.Get('v1', 'configmaps', 'a', 'b').data.on == 'y'"), unsafe, true},
		"by all its fields":      {inCEL("object.metadata.exists(k, k == 'annotations')"), unsafe, true},
		"two PDBs":               {generatingPolicy("true", celOutput+", "+celOutput), unsafe, true},
		"with a Secret":          {generatingPolicy("true", strings.Replace(celOutput, "[{", `[{"kind": "Secret"}, {`, 1)), unsafe, true},
		"a variable of all variables": {
			strings.Replace(inCEL("true"), `"http.Get('x')"}`,
				"variables}, {name: b, expression: variables.unused == variables.unused}", 1),
			overlap, false,
		},
		"in broken CEL":     {inCEL("true &&"), unsafe, true},
		"without end":       {generatingPolicy("true", doubling), unsafe, true},
		"from a template":   {generatingPolicy("true", templateOutput("minAvailable: (( object.spec.replicas - 1 ))")), overlap, false},
		"a broken template": {generatingPolicy("true", templateOutput("minAvailable: (( 1")), unsafe, true},
		"a computed zero budget": {
			generatingPolicy("true", templateOutput("minAvailable: (( object.spec.replicas ))")),
			"blocker pdb-overlap, blocker pdb-zero-budget, warning generator-unsafe", false,
		},
	} {
		p := auditOf(t, chart+tc.policy)
		if last := p.Findings[len(p.Findings)-1]; p.rules() != tc.want || strings.Contains(last.Message, "beyond") != tc.beyond {
			t.Errorf("%s: got %q (%s), want %q", name, p.rules(), last.Message, tc.want)
		}
	}
}

func TestTheCorrectedPolicyKeepsTheKindAndScopeAndPassesTheAudit(t *testing.T) {
	workloads := manifest("web", 3, "1", "") + pdb("web", "web", "maxUnavailable: 1", "") + manifest("lone", 1, "1", "")
	secondRule := `}, {name: sets, match: {any: [{resources: {kinds: [StatefulSet], namespaces: [db]}}]},
  generate: {kind: PodDisruptionBudget, name: x, data: {spec: {minAvailable: 1}}}`
	inShop := strings.NewReplacer("{name: pdbs}", "{name: pdbs, namespace: shop}", "kind: ClusterPolicy", "kind: Policy",
		"kind: GeneratingPolicy", "kind: NamespacedGeneratingPolicy").Replace
	for name, tc := range map[string]struct {
		policy string
		keeps  []string
	}{
		"an exclusion": {policy(true, "exclude: {resources: {namespaces: [legacy]}}"), []string{"kind: ClusterPolicy", "- legacy"}},
		"a precondition": {
			policy(true, `preconditions: [{key: "{{request.object.metadata.name}}", operator: NotEquals, value: legacy}]`),
			[]string{"value: legacy"},
		},
		"two rules":   {policy(true, secondRule), []string{"- Deployment", "- StatefulSet", "- db"}},
		"a namespace": {inShop(policy(true, "")), []string{"kind: Policy", "namespace: shop"}},
		"CEL": {
			generatingPolicy("object.metadata.name != 'legacy'", celOutput),
			[]string{"kind: GeneratingPolicy", "legacy", "- UPDATE"},
		},
		"CEL, a namespace": {inShop(generatingPolicy("true", celOutput)), []string{"kind: NamespacedGeneratingPolicy", "- statefulsets"}},
	} {
		before := auditOf(t, workloads+tc.policy)
		corrected := before.Findings[len(before.Findings)-1].Manifest
		for _, want := range append(tc.keeps, "aggregate-to-background-controller") {
			if before.Verdict != "blocked" || !strings.Contains(corrected, want) {
				t.Errorf("%s: %s, and no %q in:\n%s", name, before.Verdict, want, corrected)
			}
		}
		if after := auditOf(t, workloads+"---\n"+corrected); len(after.Findings) > 0 {
			t.Errorf("%s: %+v", name, after.Findings)
		}
		// With its budget spoilt it must block, or it passed only by generating nothing.
		spoilt := strings.NewReplacer("maxUnavailable: 1", "maxUnavailable: 0", "dyn(1)", "dyn(0)").Replace(corrected)
		if after := auditOf(t, workloads+"---\n"+spoilt); after.rules() != "blocker pdb-zero-budget, warning generator-unsafe" {
			t.Errorf("%s, spoilt: %s", name, after.rules())
		}
	}
}
