package report

import (
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/audit"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/report/wording"
	"github.com/drainguard/drainguard/internal/snapshot"
)

type jsonCause struct {
	Summary   string           `json:"summary"`
	Rules     []string         `json:"rules"`
	Severity  finding.Severity `json:"severity"`
	Workloads []snapshot.Ref   `json:"workloads"`
	Remedies  []string         `json:"remedies"`
}

type jsonFinding struct {
	Rule       finding.RuleID   `json:"rule"`
	Severity   finding.Severity `json:"severity"`
	Message    string           `json:"message"`
	Objects    []snapshot.Ref   `json:"objects"`
	Remedies   []string         `json:"remedies"`
	Accepted   bool             `json:"allowed,omitempty"`
	Subject    snapshot.Ref     `json:"subject,omitzero"`
	Budgets    []jsonBudget     `json:"budgets"`
	WontWork   []string         `json:"wontWork"`
	Manifest   string           `json:"manifest,omitempty"`
	File       string           `json:"file,omitempty"`
	Line       int              `json:"line,omitempty"`
	Template   string           `json:"template,omitempty"`
	Introduced *bool            `json:"introduced,omitempty"`
}

type jsonBudget struct {
	Object    snapshot.Ref `json:"object"`
	Budget    string       `json:"budget"`
	Allows    int          `json:"allows"`
	MadeBy    string       `json:"madeBy"`
	Generated bool         `json:"generated"`
}

type jsonChange struct {
	Action  fix.Action     `json:"action"`
	Object  snapshot.Ref   `json:"object"`
	Reason  string         `json:"reason"`
	Before  map[string]any `json:"before,omitempty"`
	After   map[string]any `json:"after,omitempty"`
	Warning string         `json:"warning,omitempty"`
}

type jsonReadiness struct {
	Name                string           `json:"name"`
	Pool                string           `json:"pool,omitempty"`
	Zone                string           `json:"zone,omitempty"`
	Verdict             plan.Verdict     `json:"verdict"`
	Rules               []finding.RuleID `json:"blockedBy"`
	Needs               []string         `json:"needs"`
	NeedsNewNodes       bool             `json:"needsNewNodes,omitempty"`
	BlockedOutsideScope bool             `json:"blockedOutsideScope,omitempty"`
}

func jsonFindingOf(f wording.Finding) jsonFinding {
	return jsonFinding{
		Rule:     f.Rule,
		Severity: f.Severity,
		Message:  f.FullMessage(),
		Objects:  list(f.Objects),
		Remedies: remedyLines(f),
		Accepted: f.Accepted,
		Subject:  f.Subject,
		Budgets:  mapped(f.Budgets, jsonBudgetOf),
		WontWork: list(f.WontWork),
		Manifest: f.Manifest,
		File:     f.Place.File,
		Line:     f.Place.Line,
		Template: f.Place.Template,
	}
}

func jsonCauseOf(a causeView) jsonCause {
	return jsonCause{
		Summary:   a.summary,
		Rules:     a.rules(),
		Severity:  a.severity,
		Workloads: list(a.subjects()),
		Remedies:  mapped(a.remedies, remedyText),
	}
}

func remedyLines(f wording.Finding) []string {
	return mapped(slices.Concat(f.Immediate, f.Permanent), remedyText)
}

func remedyText(remedy wording.Advice) string {
	return strings.TrimSpace(remedy.Text + " " + Shell(remedy.Command))
}

func jsonBudgetOf(b finding.Budget) jsonBudget {
	return jsonBudget{Object: b.Object, Budget: b.Rule, Allows: b.Allowed, MadeBy: wording.MadeBy(b), Generated: b.Generated}
}

func jsonChangeOf(c fix.Change) jsonChange {
	return jsonChange{
		Action:  c.Action,
		Object:  c.Object,
		Reason:  wording.Reason(c),
		Before:  c.Before,
		After:   c.After,
		Warning: wording.Risk(c.Risk),
	}
}

func jsonReadinessOf(r audit.Readiness) jsonReadiness {
	return jsonReadiness{
		Name:                r.Name,
		Pool:                r.Pool,
		Zone:                r.Zone,
		Verdict:             r.Verdict,
		Rules:               list(r.Rules),
		Needs:               plaintext.Strings(r.Needs),
		NeedsNewNodes:       r.NeedsNewNodes,
		BlockedOutsideScope: r.BlockedOutsideScope,
	}
}
