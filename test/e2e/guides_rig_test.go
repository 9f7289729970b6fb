package e2e

import (
	"regexp"
	"strings"

	"github.com/drainguard/drainguard/test/lab"
)

// guideStep is a command of a page, and the output that is shown under it. In that, "..." stands for anything.
type guideStep struct{ command, shown string }

var consoleBlock = regexp.MustCompile("(?s)```console(\n.*?)\n```")

func (r *recipeRig) stepsOf(page string) (steps []guideStep) {
	r.t.Helper()
	text := recipeRead(r.t, recipeSource(r.t, page))
	if strings.HasPrefix(page, "docs/guides/") && strings.Contains(text, "```sh") {
		r.t.Errorf("%s has a command outside a console block, which no test runs", page)
	}
	for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
		joined := strings.ReplaceAll(block[1], "\\\n", "")
		for _, step := range strings.Split(joined, "\n$ ")[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			steps = append(steps, guideStep{command, shown})
		}
	}
	if len(steps) == 0 {
		r.t.Fatalf("%s has no commands", page)
	}
	return steps
}

// guideReader is what the reader of a page brings to it.
type guideReader struct {
	// env is added to each command's environment.
	env []string
	// before has what the reader does by other means, ahead of the command that begins with the key.
	before map[string]func()
}

// follow runs a page's commands in turn. Each has to exit 0, or 1 if it is shown to be blocked.
func (r *recipeRig) follow(page string, reader guideReader) {
	r.t.Helper()
	for _, step := range r.stepsOf(page) {
		for prefix, act := range reader.before {
			if strings.HasPrefix(step.command, prefix) {
				act()
			}
		}
		// A reader takes a moment between commands.
		r.Settle()
		shell := r.program("bash", "-o", "pipefail", "-c", "exec 2>&1; "+step.command)
		got := shell.As(r.KubectlIdentity()).Env(reader.env...).Run()
		r.t.Logf("$ %s\n%s", step.command, got.Stdout)
		step.check(r, got)
	}
}

func (s guideStep) check(r *recipeRig, got lab.Result) {
	r.t.Helper()
	code := 0
	if strings.HasPrefix(s.shown, "BLOCKED") {
		code = 1
	}
	rest := strings.Join(strings.Fields(got.Want(r.t, code).Stdout), " ")
	for part := range strings.SplitSeq(s.shown, "...") {
		var found bool
		_, rest, found = strings.Cut(rest, strings.Join(strings.Fields(part), " "))
		if !found {
			r.t.Fatalf("%s does not print:\n%s", s.command, part)
		}
	}
}
