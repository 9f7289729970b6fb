package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/report"
)

func (v *invocation) audit(ctx context.Context) error {
	judging, rulesErr := v.given.Rules()
	pools, poolsErr := v.given.Pools()
	_, notifyErr := v.given.URL(option.NotifyURL)
	change := v.config.Files
	change.Paths = v.given.Values[option.Change]
	options := engine.AuditOptions{
		Change:             change,
		Rules:              judging,
		Scope:              engine.Scope{Namespaces: v.given.Names(option.Namespace), Excluded: v.given.Names(option.ExcludeNamespace)},
		AssumeReplacements: v.flags.Bool("assume-replacements"),
		AddPools:           pools,
		External:           v.flags.Bool("external"),
	}
	if err := cmp.Or(rulesErr, poolsErr, notifyErr, v.checkChange(change.Paths), options.Validate()); err != nil {
		return err
	}
	e, err := v.newEngine()
	if err == nil {
		err = v.reportPlan(e.Audit(ctx, options))
	}
	v.notify(err)
	return err
}

func (v *invocation) checkChange(paths []string) error {
	switch format := v.output.format; {
	case v.offline() && v.line.has("context"):
		return errors.New("--from reads files instead of a cluster, so --context would be ignored; " +
			"to judge manifests against that cluster, give them with --change")
	case len(paths) > 0 && (format == formatPolicyReport || format == formatPrometheus):
		return fmt.Errorf("-o %s tells of the cluster as it is; with --change, use another format", format)
	case slices.Contains(paths, "-") && isTerminal(v.Stdin):
		return errors.New("--change - reads standard input, which is a terminal; pipe the manifests in, or name a file")
	}
	return nil
}

// printForGitHub writes annotations, and adds the report to the step's summary if there is one.
func (v *invocation) printForGitHub(forPeople func(*report.Document, report.Style) string) error {
	_, err := io.WriteString(v.reports, report.Annotations(&v.doc))
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if err != nil || path == "" {
		return err
	}
	summary, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = summary.WriteString(forPeople(&v.doc, report.Style{Format: report.Markdown, Details: v.flags.Bool("details")}))
	return cmp.Or(err, summary.Close())
}
