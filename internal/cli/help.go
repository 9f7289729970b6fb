package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/drainguard/drainguard/internal/plaintext"
)

// shortHelpStart is the parser's own help, up to the flags.
const shortHelpStart = `NAME:
   {{template "helpNameTemplate" .}}

USAGE:
   {{template "usageTemplate" .}}

DESCRIPTION:
   {{template "descriptionTemplate" .}}
`

// shortHelp is the template of --help, which has only the flags that most runs need. --help-all takes the parser's own.
func (c command) shortHelp() string {
	var help strings.Builder
	help.WriteString(shortHelpStart)
	if len(c.common) == 0 {
		return help.String()
	}
	help.WriteString("\nCOMMON OPTIONS:\n")
	for _, name := range c.common {
		help.WriteString(briefly(findFlag(c.flags, name)))
	}
	listed := slices.DeleteFunc(slices.Clone(c.flags), func(flag cli.Flag) bool { return !flag.(cli.VisibleFlag).IsVisible() })
	fmt.Fprintf(&help, "\nFor all %d options, run '{{.HelpName}} --help-all'.\n", len(listed))
	return help.String()
}

// briefly gives a flag's first sentence within 80 columns. The parser's own line adds the variable, and does not wrap.
func briefly(flag cli.Flag) string {
	const namesWidth, usageWidth = 24, 51
	usage, _, _ := strings.Cut(flag.(cli.DocGenerationFlag).GetUsage(), ". ")
	names := "--" + flag.Names()[0]
	for _, alias := range flag.Names()[1:] {
		names += ", -" + alias
	}
	if parts := strings.Split(usage, "`"); len(parts) > 1 {
		names += " " + parts[1]
	}
	var text strings.Builder
	if len(names) > namesWidth {
		text.WriteString("   " + names + "\n")
		names = ""
	}
	for _, line := range plaintext.Wrap(strings.ReplaceAll(usage, "`", ""), usageWidth) {
		fmt.Fprintf(&text, "   %-*s  %s\n", namesWidth, names, line)
		names = ""
	}
	return text.String()
}
