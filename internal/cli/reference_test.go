package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

const referenceIntro = `# Commands and flags

<!-- Generated from internal/cli by ` + "`task docs`" + `. -->

Flags may come before or after the arguments. Each flag can also be set by a variable, such as
` + "`DRAINGUARD_FIX_PDB` for `--fix-pdb`" + `, or in a [config file](exceptions.md#the-config-file).
` + "`plan` also accepts the flags of `drain`" + `, so that a script can pass both the same.
` + "A command's `--help` shows the flags that most runs need, and `--help-all` shows every one.\n"

func TestReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString(referenceIntro)
	rows := map[string][]string{}
	takenBy := map[string][]string{}
	for _, c := range commands() {
		usage := strings.TrimSpace(c.name + " " + c.arguments)
		fmt.Fprintf(&page, "\n## %s\n\n`drainguard %s`: %s.\n\n```text\n%s\n```\n", c.name, usage, c.summary, c.description)
		for _, flag := range c.flags {
			if !flag.(cli.VisibleFlag).IsVisible() {
				continue
			}
			heading, row := flag.(cli.CategorizableFlag).GetCategory(), flagRow(flag)
			if takenBy[row] == nil {
				rows[heading] = append(rows[heading], row)
			}
			takenBy[row] = append(takenBy[row], c.name)
		}
	}
	page.WriteString("\n## Flags\n")
	for _, heading := range []group{targets, input, fixes, pods, releases, rolling, running, output, connection} {
		fmt.Fprintf(&page, "\n### %s\n\n| Flag | Meaning | Commands |\n|---|---|---|\n", heading)
		for _, row := range slices.Sorted(slices.Values(rows[string(heading)])) {
			fmt.Fprintf(&page, "| %s | %s |\n", row, strings.Join(takenBy[row], ", "))
		}
	}
	golden(t, "docs/reference.md", page.String())
}

func flagRow(flag cli.Flag) string {
	documented := flag.(cli.DocGenerationFlag)
	names := "`--" + flag.Names()[0] + "`"
	for _, alias := range flag.Names()[1:] {
		names += ", `-" + alias + "`"
	}
	meaning := documented.GetUsage()
	if value := strings.Trim(documented.GetValue(), `"`); !slices.Contains([]string{"", "0", "0s"}, value) {
		meaning += " (default: " + value + ")"
	}
	if _, repeats := flag.(*cli.StringSliceFlag); repeats {
		meaning += " (repeatable)"
	}
	return names + " | " + meaning
}
