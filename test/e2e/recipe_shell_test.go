//go:build recipes

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

func TestRecipeFilesPassTheirLinters(t *testing.T) {
	t.Parallel()
	root := recipeSource(t, ".")
	scripts, _ := filepath.Glob(filepath.Join(root, "examples/*/*.sh"))
	shellcheck := lab.Tool(t, "shellcheck")
	for _, command := range [][]string{
		append([]string{shellcheck, "--external-sources", "examples/terraform/module/gate.sh"}, scripts...),
		{lab.Tool(t, "tofu"), "fmt", "-check", "-diff", "-recursive", "examples/terraform"},
		{lab.Tool(t, "actionlint"), "-shellcheck", shellcheck, ".github/workflows/ci.yml",
			"examples/ci/github-actions.yml", "examples/ci/terraform-pull-request.yml"},
	} {
		if got := lab.Program(t, command[0], command[1:]...).In(root).Env("CHECKPOINT_DISABLE=1").Run(); got.Code != 0 {
			t.Errorf("%s: %s", filepath.Base(command[0]), got)
		}
	}
}

// actionlint reads an action only through a workflow that uses it.
func TestRecipeActionPassesActionlint(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	workflow := strings.Replace(recipeRead(t, recipeSource(t, "examples/ci/github-actions.yml")), "drainguard/drainguard@main", "./", 1)
	lint := func(workflow string) lab.Result {
		err := errors.Join(os.MkdirAll(filepath.Join(dir, ".git"), 0o755), os.MkdirAll(filepath.Join(dir, ".github/workflows"), 0o755),
			os.WriteFile(filepath.Join(dir, "action.yml"), []byte(recipeRead(t, recipeSource(t, "action.yml"))), 0o600),
			os.WriteFile(filepath.Join(dir, ".github/workflows/check.yml"), []byte(workflow), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		return lab.Program(t, lab.Tool(t, "actionlint")).In(dir).Run()
	}
	lint(workflow).Want(t, 0)
	recipeSays(t, lint(strings.Replace(workflow, "change: ", "other: ", 1)).Want(t, 1).Stdout, `missing input "change"`)
}

// recipeTyping types each line and a Tab into a shell on a terminal, then has
// the shell print the line that results instead of running it.
const recipeTyping = `
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; echo RE''ADY"
zpty -r shell seen '*READY*'
for line in "${@[3,-1]}"; do
  zpty -w shell "$line"$'\t\C-aecho \C-e >>completed; echo DO""NE'
  zpty -r shell seen '*DONE*'
done
zpty -d shell
cat completed
`

func TestRecipeCompletionOffersNamesAndNeverWrites(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	r.AddPools()
	r.Add(lab.Deployment("shop/web", 1).On("old-1"))
	r.Settle()
	typed := []string{
		"drainguard tear", "drainguard drain --yes ol", "drainguard drain --yes --pool ne", "drainguard drain --yes --pool=ol",
		"drainguard drain old-1 --yes --delete-e",
		"drainguard teardown --context lab --all-nodes --yes --skip-d",
		"drainguard explain pdb-overl",
	}
	want := []string{
		"drainguard teardown", "drainguard drain --yes old-1", "drainguard drain --yes --pool new", "drainguard drain --yes --pool=old",
		"drainguard drain old-1 --yes --delete-emptydir-data",
		"drainguard teardown --context lab --all-nodes --yes --skip-drain",
		"drainguard explain pdb-overlap",
	}
	// Each of these would act if it reached the flag parser, and has nothing to complete to.
	for _, line := range []string{"drainguard drain old-1 --yes -- zz", "drainguard fix old-1 --yes -- touch zz"} {
		typed, want = append(typed, line), append(want, line)
	}
	zsh := lab.Tool(t, "zsh")
	typeInto := func(shell, setup string) *lab.Command {
		return r.program(zsh, append([]string{"-fc", recipeTyping, "typing", shell, ": >completed; " + setup}, typed...)...)
	}
	mark := r.Mark()
	shells := func() map[string]*lab.Command {
		return map[string]*lab.Command{
			"bash": typeInto("bash --norc -i", "source <(drainguard completion bash)"),
			"zsh":  typeInto(`"$RECIPE_ZSH" -fi`, "bindkey -e; autoload -U compinit; compinit -uD; source <(drainguard completion zsh)"),
			"fish": r.program(lab.Tool(t, "fish"), append([]string{"--no-config", "-c", `
			drainguard completion fish | source
			for line in $argv
				set -l words (string split ' ' -- $line)
				set -l offers (complete -C $line | string split -f1 \t)
				set -q offers[1]; and set words[-1] (string join , -- $offers)
				echo $words
			end`}, typed...)...),
		}
	}
	for shell := range shells() {
		// Completion gives up on a server that takes two seconds, as a busy lab's may.
		r.Await(shell+" to complete every line", func() error {
			got := shells()[shell].As(r.DrainguardIdentity()).Env("TERM=xterm", "RECIPE_ZSH="+zsh, "DRAINGUARD_YES=true").Run().Want(t, 0)
			if lines := strings.Split(strings.TrimSpace(got.Stdout), "\n"); !slices.Equal(lines, want) {
				return fmt.Errorf("it completed to\n%s\nwant\n%s", got, strings.Join(want, "\n"))
			}
			return nil
		})
	}
	for _, request := range r.Audit(mark).By(lab.DrainguardUser) {
		if request.Verb != "list" || request.Resource != "nodes" {
			t.Errorf("completion did more than list nodes: %s", request)
		}
	}
	if ran, _ := filepath.Glob(r.path("zz")); len(ran) > 0 {
		t.Error("completion ran the command after --")
	}
}
