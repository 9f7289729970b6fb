package cli

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/fix/hold"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/report"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/source"
)

// nothingToDo is a missing target or cluster that a flag makes a success.
type nothingToDo struct{ why string }

func (n *nothingToDo) Error() string { return n.why }

// loadTargets reads the cluster and resolves the targets into the settings.
func (v *invocation) loadTargets(ctx context.Context, s *settings) (*snapshot.Snapshot, error) {
	snap, err := v.load(ctx)
	if err != nil && v.probeGone() {
		return nil, v.gone()
	} else if err != nil {
		return nil, err
	}
	if err := v.checkFiles(snap); err != nil {
		return nil, err
	}
	if !snap.Knows(snapshot.KindNode) {
		// The plan reports the missing right. An unread list is not a missing target.
		return snap, nil
	}
	s.options.Targets, err = s.targets.Resolve(snap.Nodes)
	switch {
	case err == nil:
	case !v.flags.Bool("missing-ok"):
		return nil, err
	case len(s.options.Targets) == 0:
		why, _, _ := strings.Cut(err.Error(), ";")
		return nil, &nothingToDo{why + ", which --missing-ok accepts"}
	}
	return snap, nil
}

func (v *invocation) checkFiles(s *snapshot.Snapshot) error {
	const dump = "kubectl get nodes,pods,pdb,deploy,rs,sts,ds -A -o yaml"
	switch {
	case len(v.list("from")) == 0:
	case slices.Contains(s.Absent, snapshot.KindNode) || slices.Contains(s.Absent, snapshot.KindPod):
		return fmt.Errorf("the files hold no nodes or no pods, so there is no drain to plan; use 'drainguard snapshot' or '%s', or for manifests 'drainguard audit --from'", dump)
	case slices.Contains(s.Absent, snapshot.KindBudget) && !v.flags.Bool("assume-no-pdbs"):
		return errors.New("the files hold no PodDisruptionBudgets, so they may have been left out; add them with another --from, or pass --assume-no-pdbs if the cluster has none")
	}
	return nil
}

func (v *invocation) setPlan(outcome fix.Outcome) {
	p := outcome.Plan
	v.doc.Verdict, v.doc.Nodes, v.doc.Pods, v.doc.Findings, v.doc.Estimate = p.Verdict, p.Nodes, p.Pods, p.Findings, p.Estimate
	v.doc.Changes, v.doc.Cleared = outcome.Changes, outcome.Cleared
}

// gate turns the verdict into an exit code.
func (v *invocation) gate(j judging) int {
	switch {
	case v.doc.Verdict == plan.Unknown:
		return exitUndecided
	case v.doc.Verdict == plan.Blocked, j.failOnWarning && finding.Count(v.doc.Findings, finding.Warning) > 0:
		return exitBlocked
	}
	return exitOK
}

// conclude prints a plan or an audit, and ends with its verdict.
func (v *invocation) conclude(j judging) error {
	v.doc.Next = v.nextCommand()
	if err := v.print(report.Plan); err != nil {
		return err
	}
	switch v.gate(j) {
	case exitBlocked:
		return exit(exitBlocked)
	case exitUndecided:
		unread := slices.DeleteFunc(slices.Clone(v.doc.Findings), func(f finding.Finding) bool { return f.Rule != finding.Permission })
		return exit(exitUndecided, append([]string{"the verdict is unknown"}, report.Digest(unread)...)...)
	}
	return nil
}

func (v *invocation) plan(ctx context.Context) error {
	s, err := v.settings()
	if err != nil {
		return err
	}
	snap, err := v.loadTargets(ctx, s)
	if nothing, ok := errors.AsType[*nothingToDo](err); ok {
		return v.nothing(nothing)
	} else if err != nil {
		return err
	}
	outcome, err := v.choose(ctx, s, plan.New(snap, s.generatedBy))
	if err != nil {
		return err
	}
	v.setPlan(outcome)
	return v.conclude(s.judging)
}

// choose plans, and plans again without fences if the user may not put them up.
func (v *invocation) choose(ctx context.Context, s *settings, planner *plan.Planner) (fix.Outcome, error) {
	for _, ref := range s.policy.Named {
		if planner.Budgets.Get(ref) == nil && !s.options.Quick {
			v.log.Warn().Msgf("--fix-pdb names %s, which does not exist", ref.Path())
		}
	}
	outcome := fix.Choose(planner, s.options, s.policy)
	if v.client == nil || !slices.ContainsFunc(outcome.Changes, func(c fix.Change) bool { return c.Action == fix.Fence }) {
		return outcome, nil
	}
	missing, err := v.client.Missing(ctx, hold.FenceRights())
	if err != nil || len(missing) == 0 {
		return outcome, err
	}
	s.policy.NoFence = "a fence needs the right to " + missing[0].String()
	return fix.Choose(planner, s.options, s.policy), nil
}

func (v *invocation) nothing(nothing *nothingToDo) error {
	v.doc.Verdict = plan.Drainable
	if v.line.command != "plan" {
		v.doc.Result = &report.Result{Status: report.StatusDone, Caveats: []string{nothing.why}}
	}
	return v.print(func(d *report.Document, style report.Style) string {
		return report.Records(d, style, "DONE", "nothing to do: "+nothing.why+".")
	})
}

func (v *invocation) audit(ctx context.Context) error {
	j, err := v.readJudging()
	if err != nil {
		return err
	}
	s, err := v.load(ctx)
	if err != nil {
		return err
	}
	// Pods that are on no node, such as a chart's test hooks, do not make manifests a dump.
	if len(v.list("from")) > 0 && len(s.Nodes) == 0 && len(s.Pods) == len(s.PodsOn("")) {
		if err := s.DerivePods(); err != nil {
			return err
		}
	}
	namespaces := v.names("namespace")
	if err := checkNamespacesExist(s, namespaces); err != nil {
		return err
	}
	v.doc.Audit = plan.NewAudit(s, plan.AuditOptions{Namespaces: namespaces, Allow: j.allow, GeneratedBy: j.generatedBy})
	v.doc.Verdict, v.doc.Findings = v.doc.Audit.Verdict, v.doc.Audit.Findings
	for _, node := range s.Nodes {
		v.doc.Nodes = append(v.doc.Nodes, node.Name)
	}
	return v.conclude(j)
}

// checkNamespacesExist keeps a misspelt name from reading as a clean result.
func checkNamespacesExist(s *snapshot.Snapshot, names []string) error {
	known := []string{"default"}
	for _, namespace := range s.Namespaces {
		known = append(known, namespace.Name)
	}
	for _, pod := range s.Pods {
		known = append(known, pod.Namespace)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no namespace %q; did you mean %s?", name, strings.Join(snapshot.Nearest(name, known), ", "))
		}
	}
	return nil
}

func (v *invocation) snapshot(ctx context.Context) error {
	if err := v.connect(ctx); err != nil {
		return err
	}
	var saver source.Saver
	header, err := v.cluster().Read(ctx, saver.Add)
	if err != nil {
		return err
	}
	write := func(to io.Writer) error { return saver.Write(to, header) }
	if len(v.line.positional) == 0 || v.line.positional[0] == "-" {
		err = write(v.Stdout)
	} else if err = replaceFile(v.line.positional[0], write); err == nil {
		v.log.Info().Msgf("saved %d objects to %s", saver.Len(), v.line.positional[0])
	}
	if err != nil {
		return fmt.Errorf("write the snapshot: %w; check the path and the free space", err)
	}
	var essential []string
	for _, unread := range header.Unread {
		message := plan.Unreadable(unread, false).Message
		v.log.Warn().Msgf("%s The snapshot records that.", message)
		if slices.Contains([]string{snapshot.KindNode, snapshot.KindPod, snapshot.KindBudget}, unread.Kind) {
			essential = append(essential, message)
		}
	}
	if len(essential) > 0 {
		return exit(exitUndecided, append([]string{"no plan can be made from this snapshot"}, essential...)...)
	}
	return nil
}

// replaceFile writes beside the path and renames, so that a failure leaves an earlier file whole.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".drainguard-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if strings.HasSuffix(path, ".gz") {
		compressed := gzip.NewWriter(file)
		err = errors.Join(write(compressed), compressed.Close())
	} else {
		err = write(file)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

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
