package cli

import (
	"context"
	"io"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/report"
)

func (v *invocation) explain(context.Context) error {
	rules, text := finding.Rules, report.RuleList()
	var err error
	if len(v.line.positional) == 1 {
		rules = make([]finding.Rule, 1)
		if rules[0], err = lookupRule(v.line.positional[0]); err != nil {
			return err
		}
		text = report.RuleText(rules[0])
	}
	switch v.format {
	case "markdown":
		text = report.RulesMarkdown(rules)
	case "json":
		if text, err = report.RulesJSON(rules); err != nil {
			return err
		}
	}
	_, err = io.WriteString(v.Stdout, text)
	return err
}
