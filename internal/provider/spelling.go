package provider

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/settings"
)

// inOtherWords are the settings that the provider has under another name.
var inOtherWords = map[option.Name]string{
	option.Details: "the log (TF_LOG_PROVIDER=info)", option.Server: "host", option.Kubeconfig: "config_path",
	option.Context: "config_context", option.UnreachableOK: "overrides { unreachable_ok = true }",
	option.Returning: "returning (which only the command line takes)",
}

// spell writes a setting as HCL, or as its variable if no block has it.
func spell(name option.Name, values ...string) string {
	isArgument := tunable[name] != "" || ofGate[name] != "" || name == option.ClusterUID
	switch {
	case inOtherWords[name] != "":
		return inOtherWords[name]
	case !isArgument:
		return strings.TrimSuffix(settings.Variable(name)+"="+strings.Join(values, ","), "=")
	case len(values) == 0:
		return argumentFor(name)
	}
	return assignment(name, values)
}

func assignment(name option.Name, values []string) string {
	if settings.Kinds[name] == settings.Switch {
		return argumentFor(name) + " = " + cmp.Or(values[0], "true")
	}
	var texts []string
	for _, value := range values {
		texts = append(texts, quoted(value))
	}
	if isList(name) {
		return argumentFor(name) + " = [" + strings.Join(texts, ", ") + "]"
	}
	return argumentFor(name) + " = " + texts[0]
}

// quoted is an HCL string, in which no name from the cluster can start a template.
func quoted(text string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(strconv.Quote(text))
}

var (
	clause = regexp.MustCompile(`.*?(?:[,;:.] |$)`)
	// A command's flags are its program's own, up to the end of its clause.
	command = regexp.MustCompile(`\b(?:kubectl|flux|argocd|helm|drainguard) [a-z]`)
	flag    = regexp.MustCompile(`\B--([a-z][a-z-]*[a-z])(?:=(\S*[^\s.,;)]))?`)
)

// respell is for the engine's errors and the report's fixed sentences, which name each setting as its flag.
func respell(line string) string {
	return clause.ReplaceAllStringFunc(line, func(text string) string {
		end := len(text)
		if at := command.FindStringIndex(text); at != nil {
			end = at[0]
		}
		return flag.ReplaceAllStringFunc(text[:end], respellFlag) + text[end:]
	})
}

func respellFlag(text string) string {
	parts := flag.FindStringSubmatch(text)
	name := option.Name(parts[1])
	if _, isSetting := settings.Kinds[name]; !isSetting {
		return text
	}
	return spell(name, settings.SplitNames(parts[2])...)
}

// wayOut gives the settings under which a plan passes. A destroy goes by the gate's state, so they have to come from elsewhere.
func (c call) wayOut(added []finding.Setting, needsNodes bool) (steps []report.Step) {
	if needsNodes {
		const text = "If a new pool takes this one's place, and both the pool and the gate have create_before_destroy, " +
			"the gate plans again once the new nodes are there."
		steps = append(steps, report.Step{Text: text})
	}
	if len(added) == 0 {
		return steps
	}
	export := report.Step{Text: "Or set these variables for the run:", Command: settings.Export(settings.Advise(added, c.exported))}
	if slices.ContainsFunc(added, func(s finding.Setting) bool { return tunable[s.Option] == "" }) {
		export.Text = "Set these variables for the run:"
		return append(steps, export)
	}
	var names []option.Name
	values := settings.Values{}
	for _, advised := range settings.Advise(added, c.overridden) {
		if values[advised.Name] == nil {
			names = append(names, advised.Name)
		}
		values[advised.Name] = append(values[advised.Name], advised.Value)
	}
	block := report.Step{Text: "Put this in the provider block. Editing the gate would need an apply first."}
	block.Lines = []string{blockOverrides + " {"}
	for _, name := range names {
		block.Lines = append(block.Lines, "  "+assignment(name, values[name]))
	}
	block.Lines = append(block.Lines, "}")
	return append(steps, block, export)
}
