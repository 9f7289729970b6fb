// Package audit finds what will hurt future drains: by the rules that need no drain, and by a plan of each node and each pool.
package audit

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/ecosystem/kyverno"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Audit is what an audit found.
type Audit struct {
	Verdict      plan.Verdict
	Findings     []finding.Finding
	Nodes, Pools []Readiness
	// Namespaces are those that Scope covers.
	Scope      model.Scope
	Namespaces []string
	// TakenAt is when the cluster was read, and Records are the changes that were held then.
	TakenAt time.Time
	Records []*record.Record
	// Change is set by RunChange.
	Change *Change
}

// Options narrow an audit, and say what kind of drain to expect.
type Options struct {
	Scope              model.Scope
	Allow              finding.Exceptions
	GeneratedBy        []labels.Selector
	Mode               mode.Mode
	AssumeReplacements bool
	NewPools           []pool.Pool
}

type auditor struct {
	Options
	checks   *rules.Audit
	snap     *snapshot.Snapshot
	findings []finding.Finding
	// clusters has one for each core that plans.
	clusters []*model.Cluster
	reported map[finding.Key]bool
}

// Run audits a cluster, or manifests whose pods have been derived. Its only error is that of the context.
func Run(ctx context.Context, s *snapshot.Snapshot, options Options) (*Audit, error) {
	return run(ctx, s, options, &rules.Audit{}, nil)
}

func run(ctx context.Context, s *snapshot.Snapshot, options Options, checks *rules.Audit, drains *sample) (*Audit, error) {
	checks.Scope = options.Scope
	if s.Derived {
		checks.EvalErrs = addGeneratedBudgets(s)
	}
	checks.Cluster = model.NewCluster(s, options.GeneratedBy)
	a := &auditor{Options: options, checks: checks, snap: s, findings: checks.Findings(), clusters: []*model.Cluster{checks.Cluster}}
	audit := &Audit{Scope: options.Scope, Namespaces: a.namespacesInScope(), TakenAt: s.TakenAt, Records: checks.State.Records}
	if !s.Derived {
		audit.Nodes, audit.Pools = a.planNodesAndPools(ctx, drains)
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	audit.Findings = rules.Accept(finding.Filter(a.findings, checks.Covers), options.Allow)
	locateInFiles(s, audit.Findings)
	audit.Verdict = plan.Drainable.With(audit.Findings)
	if slices.ContainsFunc(slices.Concat(audit.Nodes, audit.Pools), func(r Readiness) bool { return r.Verdict == plan.Unknown }) {
		audit.Verdict = plan.Unknown
	}
	return audit, nil
}

// locateInFiles points each finding at the first of its objects that was read from a file.
func locateInFiles(s *snapshot.Snapshot, findings []finding.Finding) {
	for i := range findings {
		for _, object := range append(slices.Clip(findings[i].Objects), findings[i].Subject) {
			if location := s.PlaceOf(object); location.File != "" {
				findings[i].Place = location
				break
			}
		}
	}
}

// addGeneratedBudgets adds the PDBs that the policies will generate once the manifests are installed.
// It returns the errors of the policies that it could not evaluate.
func addGeneratedBudgets(s *snapshot.Snapshot) map[rules.GeneratorKey]error {
	evalErrs := map[rules.GeneratorKey]error{}
	shipped := budget.NewIndex(s)
	for _, g := range kyverno.Generators(s) {
		for _, w := range s.Workloads {
			pdb, err := g.GenerateOnAny(s, w)
			if err != nil {
				evalErrs[rules.GeneratorKey{Policy: g.Policy, Rule: g.Rule}] = err
			}
			if pdb != nil && (!g.SkipsCovered || len(shipped.Over(model.TemplateLabels(w))) == 0) {
				s.Foresee(pdb, g.Policy)
			}
		}
	}
	return evalErrs
}

// namespacesInScope leaves out those that are being deleted, as nothing can be created there.
func (a *auditor) namespacesInScope() []string {
	var names []string
	for _, namespace := range a.snap.Namespaces {
		names = append(names, namespace.Name)
	}
	for _, pod := range a.snap.Pods {
		names = append(names, pod.Namespace)
	}
	for _, pdb := range a.snap.Budgets {
		names = append(names, pdb.Namespace)
	}
	return slices.DeleteFunc(model.SortedSet(names), func(name string) bool {
		return !a.Scope.Covers(name) || a.snap.NamespaceTerminating(name)
	})
}
