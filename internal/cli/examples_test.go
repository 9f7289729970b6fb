package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/report/wording"
)

// Each line of an example's args file is one plan, and output.txt has them all.
func TestExamplesGiveTheirGoldenOutput(t *testing.T) {
	dumps, _ := filepath.Glob("examples/*/cluster.yaml")
	if len(dumps) == 0 {
		t.Fatal("no examples")
	}
	for _, dump := range dumps {
		dir := filepath.ToSlash(filepath.Dir(dump))
		lines, err := os.ReadFile(dir + "/args")
		if err != nil {
			t.Fatal(err)
		}
		var transcript strings.Builder
		for line := range strings.Lines(string(lines)) {
			args := append([]string{"plan", "--from", dir}, strings.Fields(line)...)
			r := run(t, "", args...)
			fmt.Fprintf(&transcript, "$ drainguard %s\n%s%s[exit %d]\n\n", strings.Join(args, " "), r.stdout, r.stderr, r.code)
			for shown := range strings.Lines(r.stdout) {
				if len(shown) > 81 {
					t.Errorf("wider than 80 columns: %s", shown)
				}
			}
			parse(t, run(t, "", append(args, "-o", "json")...))
		}
		golden(t, dir+"/output.txt", strings.TrimSuffix(transcript.String(), "\n"))
	}
}

func TestFieldFailuresAreCaughtByName(t *testing.T) {
	for example, wants := range map[string][]string{
		"kyverno-colocated":      {"replicas-colocated", "All 3 Ready replicas are on node"},
		"one-zone-anti-affinity": {"anti-affinity-unsatisfiable", "required by host", "preferred by zone"},
		"kyverno-oomkilled":      {"webhook-no-backend", "OOMKilled at its 384Mi limit"},
		"kyverno-zero-replicas":  {"webhook-no-backend", "0 replicas"},
	} {
		for _, command := range [][]string{{"plan", "--pool=old"}, {"audit"}} {
			r := run(t, "", append(command, "--from", "examples/"+example, "-ojson")...)
			for _, want := range wants {
				if !strings.Contains(r.stdout, want) {
					t.Errorf("%s of %s does not say %q", command[0], example, want)
				}
			}
		}
	}
}

func TestReadmeShowsRealOutput(t *testing.T) {
	readme, _ := os.ReadFile("README.md")
	_, shown, _ := strings.Cut(string(readme), "```console\n")
	shown, _, _ = strings.Cut(shown, "```")
	command, output, _ := strings.Cut(shown, "\n")
	args, runs := strings.CutPrefix(command, "$ go run ./cmd/drainguard ")
	if !runs {
		t.Fatalf("the README's first example is %q", command)
	}
	rest := run(t, "", strings.Fields(args)...).stdout
	for part := range strings.SplitSeq(output, "...\n") {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("drainguard does not print:\n%s", part)
		}
	}
}

func TestRulePageIsCurrent(t *testing.T) {
	golden(t, "docs/rules.md", run(t, "", "explain", "-o", "markdown").stdout)
	for _, id := range rules.IDs() {
		rule := wording.EntryOf(finding.RuleID(id))
		r := run(t, "", "explain", string(rule.ID))
		if r.code != 0 || !strings.HasPrefix(r.stdout, string(rule.ID)) ||
			rule.Why == "" || rule.Example == "" || rule.Fix == "" {
			t.Errorf("%s lacks an explanation, an example or a remedy: %+v", rule.ID, r)
		}
	}
}
