package cli

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var update = flag.Bool("update", false, "rewrite the golden files and docs/rules.md")

func TestMain(m *testing.M) {
	// No test here may find a real cluster, and paths read as they do in the README.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "DRAINGUARD_") || name == "KUBERNETES_SERVICE_HOST" {
			_ = os.Unsetenv(name)
		}
	}
	if os.Setenv("KUBECONFIG", os.DevNull) != nil || os.Chdir("../..") != nil {
		os.Exit(1)
	}
	os.Exit(m.Run())
}

type ran struct {
	code           int
	stdout, stderr string
}

func run(t *testing.T, stdin string, args ...string) ran {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := Run(t.Context(), Process{
		Args:    append([]string{"drainguard"}, args...),
		Stdin:   strings.NewReader(stdin),
		Stdout:  &stdout,
		Stderr:  &stderr,
		Version: "test",
	})
	return ran{code, stdout.String(), stderr.String()}
}

func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != got {
		t.Errorf("%s is stale (%v); if the change is meant, run 'task docs'. Got:\n%s", path, err, got)
	}
}

type parsed struct {
	Verdict, Next string
	NextHarms     []string
	Causes        []struct {
		Summary, Severity string
		Rules, Remedies   []string
		Workloads         []struct{ Name string }
	}
	Pods []struct {
		Name, Destination string
		Wave              int
	}
	Findings []struct {
		Rule, Severity, Message, Manifest, File string
		Line                                    int
		Remedies, WontWork                      []string
		Budgets                                 []struct{ MadeBy string }
	}
	Changes []struct {
		Action, Warning string
		Object          struct{ Name string }
	}
	NodeReadiness, PoolReadiness []struct {
		Name, Verdict    string
		BlockedBy, Needs []string
	}
}

// parse also holds every report to the published schema.
func parse(t *testing.T, r ran) parsed {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("docs/report.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(r.stdout))
	if err == nil {
		err = schema.Validate(value)
	}
	var p parsed
	if err != nil || json.Unmarshal([]byte(r.stdout), &p) != nil {
		t.Fatalf("not a valid report: %v\n%s%s", err, r.stdout, r.stderr)
	}
	return p
}

func (p parsed) rules() string {
	var rules []string
	for _, f := range p.Findings {
		if f.Severity != "note" {
			rules = append(rules, f.Severity+" "+f.Rule)
		}
	}
	slices.Sort(rules)
	return strings.Join(slices.Compact(rules), ", ")
}

func (p parsed) changes() string {
	var changes []string
	for _, c := range p.Changes {
		changes = append(changes, c.Action+" "+c.Object.Name)
	}
	return strings.Join(changes, ", ")
}

// The builders write one YAML document each. "more" is spliced in as further keys.

func node(name, pool, cpu string) string {
	return fmt.Sprintf("--- {apiVersion: v1, kind: Node, "+
		"metadata: {name: %s, labels: {agentpool: %s, kubernetes.io/hostname: %[1]s}}, "+
		"status: {allocatable: {cpu: %[3]q}}}\n", name, pool, cpu)
}

func manifest(app string, replicas int, cpu, more string) string {
	return fmt.Sprintf("--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: shop, %[4]s}, "+
		"spec: {replicas: %[2]d, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: %[3]s}}}\n",
		app, replicas, podSpec(cpu, ""), more)
}

func podSpec(cpu, more string) string {
	return fmt.Sprintf("{containers: [{name: c, resources: {requests: {cpu: %q}}}], %s}", cpu, more)
}

func deployment(app, cpu string, nodes ...string) string {
	const owner = "ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, controller: true}]"
	text := manifest(app, len(nodes), cpu, "") +
		strings.Replace(manifest(app, len(nodes), cpu, fmt.Sprintf(owner, "Deployment", app)), "Deployment", "ReplicaSet", 1)
	for i, on := range nodes {
		text += fmt.Sprintf("--- {apiVersion: v1, kind: Pod, "+
			"metadata: {name: %[1]s-%[2]d, namespace: shop, labels: {app: %[1]s}, %[3]s}, "+
			"spec: %[4]s, status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}}\n",
			app, i, fmt.Sprintf(owner, "ReplicaSet", app), podSpec(cpu, "nodeName: "+on))
	}
	return text
}

func pdb(name, apps, budget, more string) string {
	return fmt.Sprintf("--- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: shop, %s}, "+
		"spec: {%s, selector: {matchExpressions: [{key: app, operator: In, values: [%s]}]}}}\n",
		name, more, budget, apps)
}

const generated = "labels: {generate.kyverno.io/policy-name: pdbs, generate.kyverno.io/rule-name: r}"

func policy(synchronize bool, more string) string {
	return fmt.Sprintf(`--- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: pdbs}, `+
		`spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Deployment]}}]},
  generate: {kind: PodDisruptionBudget, synchronize: %t, name: "{{request.object.metadata.name}}-pdb", namespace: "{{request.namespace}}",
    data: {spec: {minAvailable: 1, selector: "{{request.object.spec.selector}}"}}}, %s}]}}
`, synchronize, more)
}

func onServer(version, noFence string) string {
	return fmt.Sprintf("--- {apiVersion: drainguard.io/v1, kind: Snapshot, formatVersion: 1, "+
		"header: {serverVersion: %s, noFence: %q}, items: []}\n", version, noFence)
}
