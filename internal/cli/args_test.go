package cli

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestFlagsWorkAnywhere(t *testing.T) {
	for line, want := range map[string]string{
		"drain n1 --dry-run":                    "drain --dry-run",
		"drain n1 --dry-run=server n2 -y":       "drain --dry-run=server --yes",
		"--context prod drain n1":               "drain --context=prod",
		"drain n1 --help":                       "drain --help",
		"drain n1 --no-such-flag -h":            "drain --help",
		"help drain":                            "drain --help",
		"plan -lzone=a -ojson":                  "plan --selector=zone=a --output=json",
		"drain n1 --grace-period -1":            "drain --grace-period=-1",
		"fix n1 -- kubectl drain --help -o foo": "fix",
	} {
		parsed, err := parseLine(strings.Fields(line))
		if got := strings.Join(parsed.ordered(), " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestBadInputIsExitTwoWithItsCause(t *testing.T) {
	const from = "--from=examples/dapr-kyverno"
	for _, tc := range []struct {
		args []string
		want string
	}{
		{[]string{"drian", "n1"}, `unknown command "drian" (plan is the one that only looks)`},
		{[]string{"drain", "n1", "--dryrun"}, "unknown flag --dryrun (did you mean --dry-run?)"},
		{[]string{"teardown", "n1", "-skip-drian"}, "did you mean --skip-drain?"},
		{[]string{"drain", "n1", "--context", "--dry-run"}, "--context needs a value"},
		{[]string{"drain", "n1", "--", "--dry-run"}, "only fix and roll run a command"},
		{[]string{"drain", "n1", "--dry-run=maybe"}, "=client, =server, =access or =none"},
		{[]string{"drain", "n1", "--dry-run="}, "--dry-run is empty"},
		{[]string{"drain", "n1", "--cluster-uid", ""}, "--cluster-uid is empty"},
		{[]string{"drain", "--selector", " "}, "--selector is empty"},
		{[]string{"drain", ""}, "an argument is empty"},
		{[]string{"drain", "n1", from}, "drain does not take --from"},
		{[]string{"drain"}, "no targets"},
		{[]string{"drain", "n1", "--all-nodes"}, "give only one of"},
		{[]string{"drain", "n1", "--timeout=-1s"}, "--timeout is negative"},
		{[]string{"drain", "n1", "--fix-pdb=web"}, "NAMESPACE/NAME"},
		{[]string{"drain", "n1", "--generated-by=!team"}, "would match a PDB with no labels"},
		{[]string{"drain", "n1", "--allow=pdb-overlaps"}, "did you mean pdb-overlap?"},
		{[]string{"drain", "n1"}, "no kubeconfig names a cluster"},
		{[]string{"plan", "old1", from}, "did you mean old-1"},
		{[]string{"plan", "--pool=odl", from}, `pool "odl" matches no node; did you mean`},
		{[]string{"plan", "--all-nodes", "--from=no-such-file"}, "cannot read no-such-file"},
		{[]string{"plan", "--all-nodes", from, "-o", "sarif"}, "-o sarif is not a format of plan"},
		{[]string{"audit", from, "-n", "shpo"}, "did you mean shop"},
		{[]string{"plan", "n1", "--version"}, "unknown flag --version"},
		{[]string{"teardown", "--all-nodes", "-n", ","}, "--namespace is empty"},
		{[]string{"restore", "run", "--all"}, "not both"},
	} {
		r := run(t, "", tc.args...)
		if r.code != 2 || r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || !strings.Contains(r.stderr, tc.want) {
			t.Errorf("%q: got %+v; want exit 2 and one line with %q", tc.args, r, tc.want)
		}
	}
}

func TestEnvironmentSetsFlagsAndSecretsAreNotRepeated(t *testing.T) {
	t.Setenv("DRAINGUARD_POOL", "old")
	t.Setenv("DRAINGUARD_FIX", "true")
	t.Setenv("DRAINGUARD_FORCE", "")
	t.Setenv("DRAINGUARD_TOKEN", "hunter2")
	for _, args := range [][]string{
		{"plan", "--from=examples/dapr-kyverno", "--token=hunter2", "--server=https://me:hunter2@127.0.0.1:1"},
		{"drain", "--help"},
		{"drain", "--help-all"},
	} {
		if r := run(t, "", args...); r.code != 0 || strings.Contains(r.stdout+r.stderr, "hunter2") {
			t.Errorf("%q: %+v", args, r)
		}
	}
	if r := run(t, "", "plan", "--from=examples/dapr-kyverno", "--fix=false"); r.code != 1 {
		t.Errorf("the flag does not override the environment: %+v", r)
	}
}

func TestHelpNamesThePlugin(t *testing.T) {
	var out bytes.Buffer
	Run(t.Context(), Process{Args: []string{"/bin/kubectl-drainguard", "drain", "--help"}, Stdout: &out})
	if !strings.Contains(out.String(), "$ kubectl drainguard drain node-1") {
		t.Error(out.String())
	}
}

func TestCompletionOffersWordsAndRunsNothing(t *testing.T) {
	for line, want := range map[string][]string{
		"dr":                       {"drain"},
		"drain --dry":              {"--dry-run"},
		"explain pdb-o":            {"pdb-operator-managed", "pdb-overlap", "pdb-overridden"},
		"audit -o s":               {"sarif"},
		"plan --fail-on=w":         {"warning"},
		"fix n1 --yes -- echo ran": nil,
	} {
		r := run(t, "", append([]string{completeCommand}, strings.Fields(line)...)...)
		if r.code != 0 || r.stderr != "" || !slices.Equal(strings.Fields(r.stdout), want) {
			t.Errorf("%s: got %+v, want %q", line, r, want)
		}
	}
}
