package cli

import (
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func TestHelpFitsAScreenAndPointsToTheRest(t *testing.T) {
	for _, c := range commands() {
		r := run(t, "", c.name, "--help")
		if lines := strings.Count(r.stdout, "\n"); r.code != 0 || lines > 36 || !strings.Contains(r.stdout, "drainguard "+c.name+" ") {
			t.Errorf("%s: exit %d and %d lines:\n%s", c.name, r.code, lines, r.stdout)
		}
		_, options, _ := strings.Cut(r.stdout, "COMMON OPTIONS:\n")
		for line := range strings.Lines(options) {
			if len(line) > 81 {
				t.Errorf("%s: wider than 80 columns: %s", c.name, line)
			}
		}
		if len(c.flags) > 0 && !strings.HasSuffix(options, "run 'drainguard "+c.name+" --help-all'.\n") {
			t.Errorf("%s does not say how to see the other flags:\n%s", c.name, r.stdout)
		}
	}
}

func TestDrainHelpHasTheCommonFlagsAndNotTheTuning(t *testing.T) {
	help := run(t, "", "drain", "--help").stdout

	for _, want := range []string{
		"   --delete-emptydir-data    evict pods that have emptyDir volumes\n",
		"   --selector, -l SELECTOR   nodes that match this label SELECTOR\n",
		"   --dry-run                 print what would happen and write nothing\n",
	} {
		if !strings.Contains(help, want) {
			t.Errorf("the help lacks %q:\n%s", want, help)
		}
	}
	for _, unwanted := range []string{"--tls-server-name", "--stall-timeout"} {
		if strings.Contains(help, unwanted) {
			t.Errorf("the help has %s:\n%s", unwanted, help)
		}
	}
}

func TestFullHelpAndCompletionHaveEveryFlag(t *testing.T) {
	for _, c := range commands() {
		help := run(t, "", c.name, "--help-all").stdout
		completed := run(t, "", completeCommand, c.name, "-").stdout
		for _, flag := range c.flags {
			name := flag.Names()[0]
			heading := flag.(cli.CategorizableFlag).GetCategory()
			_, group, _ := strings.Cut(help, "\n   "+heading+"\n")
			if flag.(cli.VisibleFlag).IsVisible() && !strings.Contains(group, "\n   --"+name) {
				t.Errorf("%s --help-all lacks --%s under %q", c.name, name, heading)
			}
			if !strings.Contains(completed, "--"+name+"\n") {
				t.Errorf("%s does not complete --%s", c.name, name)
			}
		}
	}
}

func TestFullHelpRunsNothing(t *testing.T) {
	r := run(t, "", "drain", "node-1", "--yes", "--help-all")

	if want := run(t, "", "help", "drain", "--help-all"); r != want || r.code != 0 || r.stderr != "" {
		t.Errorf("got %+v, want %+v", r, want)
	}
}
