package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

// TestTutorial runs each command of the tutorial's console blocks in turn, and looks for the output shown under it.
// In that, "..." stands for anything.
func TestTutorial(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	lab.DaprKyverno(r.Cluster)
	before := foundingState(r.Cluster)
	tutorial := recipeRead(t, recipeSource(t, "docs/tutorial.md"))
	var transcript string
	for _, block := range regexp.MustCompile("(?s)```console(\n.*?)\n```").FindAllStringSubmatch(tutorial, -1) {
		transcript += block[1]
	}
	steps := strings.Split(transcript, "\n$ ")[1:]
	if len(steps) < 5 {
		t.Fatalf("the tutorial has %d commands", len(steps))
	}

	for _, step := range steps {
		command, shown, _ := strings.Cut(step, "\n")
		// A reader takes a moment between commands.
		r.Settle()
		got := r.program("bash", "-c", "exec 2>&1; "+command).Env("KUBECONFIG=" + r.KubectlIdentity().Kubeconfig).Run()
		rest := strings.Join(strings.Fields(got.Stdout), " ")
		for part := range strings.SplitSeq(shown, "...") {
			var found bool
			if _, rest, found = strings.Cut(rest, strings.Join(strings.Fields(part), " ")); !found {
				t.Fatalf("%s does not print:\n%s\nIt printed:\n%s", command, part, got.Stdout)
			}
		}
	}

	r.wantEmpty("old-1")
	r.wantState(before)
	recipeSays(t, recipeRead(t, r.path("plan.html")), "DRAINABLE")
}
