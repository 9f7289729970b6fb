package kyverno

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Kyverno's chart filters these namespaces out before any policy runs.
var filteredNamespaces = []string{"kube-system", "kube-public", "kube-node-lease"}

// Operation is what happens to a workload.
type Operation string

// The operations that make a policy generate.
const (
	Create Operation = "CREATE"
	Update Operation = "UPDATE"
)

// request is the admission request that Kyverno would see.
type request struct {
	operation       Operation
	workload        *snapshot.Workload
	namespaceLabels map[string]string
}

// Generate returns the PDB that the rule makes on an operation on a workload, or nil.
// The error says which part of the policy cannot be evaluated.
func (g *Generator) Generate(s *snapshot.Snapshot, on Operation, w *snapshot.Workload) (*policyv1.PodDisruptionBudget, error) {
	otherNamespace := g.Policy.Namespace != "" && g.Policy.Namespace != w.Namespace
	if otherNamespace || slices.Contains(filteredNamespaces, w.Namespace) {
		return nil, nil
	}
	r := request{operation: on, workload: w, namespaceLabels: s.NamespaceLabels(w.Namespace)}
	mayApply := g.match.maySelect(r) && !g.exclude.surelySelects(r)
	matchIsKnown := len(g.match.blocks()) > 0
	if g.Beyond != "" && (mayApply || !matchIsKnown) {
		return nil, errors.New(g.Beyond)
	}
	if !mayApply {
		return nil, nil
	}
	surelyApplies := g.match.surelySelects(r) && !g.exclude.maySelect(r)
	if !surelyApplies {
		return nil, errors.New("it matches on annotations or on who sends the request")
	}
	return g.render(r)
}

// GenerateOnAny is Generate for whichever operation the rule answers.
func (g *Generator) GenerateOnAny(s *snapshot.Snapshot, w *snapshot.Workload) (*policyv1.PodDisruptionBudget, error) {
	if pdb, err := g.Generate(s, Create, w); pdb != nil || err != nil {
		return pdb, err
	}
	return g.Generate(s, Update, w)
}

// matchesWorkloads reports whether a kind that has a selector and a pod template triggers the rule.
func (g *Generator) matchesWorkloads() bool {
	isWorkload := func(kind string) bool {
		return anyWildcard([]string{"*Set", "*Deployment", "*Rollout", `\*`}, kind[strings.LastIndex(kind, "/")+1:])
	}
	return slices.ContainsFunc(g.match.blocks(), func(b block) bool { return slices.ContainsFunc(b.Resources.Kinds, isWorkload) })
}

// Sample returns the PDB that the rule makes for a Deployment of this size
// that it matches, or nil if its preconditions rule that size out.
func (g *Generator) Sample(replicas int) (*policyv1.PodDisruptionBudget, error) {
	switch {
	case g.Beyond != "":
		return nil, errors.New(g.Beyond)
	case !g.matchesWorkloads():
		return nil, errors.New("it is not triggered by a workload")
	}
	sample := &snapshot.Workload{
		Ref:       snapshot.Ref{Kind: snapshot.KindDeployment, Namespace: "sample", Name: "sample"},
		Replicas:  replicas,
		PodLabels: map[string]string{"app": "sample", "app.kubernetes.io/name": "sample"},
	}
	sample.Selector = &metav1.LabelSelector{MatchLabels: sample.PodLabels}
	sample.Meta.Labels = sample.PodLabels
	return g.render(request{operation: Create, workload: sample, namespaceLabels: map[string]string{}})
}

func (g *Generator) renderRule(r request) (map[string]any, error) {
	variables, err := r.scope()
	if err != nil {
		return nil, err
	}
	if met, err := variables.meetsPreconditions(g.preconditions); err != nil || !met {
		return nil, err
	}
	rendered, err := variables.substitute(map[string]any{
		"metadata": map[string]any{"name": g.name, "namespace": g.namespace, "labels": g.labels},
		"spec":     g.spec,
	})
	return asMap(rendered), err
}

func (g *Generator) render(r request) (*policyv1.PodDisruptionBudget, error) {
	render := g.renderRule
	if g.cel != nil {
		render = g.cel.render
	}
	rendered, err := render(r)
	if rendered == nil {
		return nil, err
	}
	pdb := &policyv1.PodDisruptionBudget{}
	if err := convert(rendered, pdb); err != nil {
		return nil, fmt.Errorf("what it makes is not a valid PDB: %w", err)
	}
	pdb.Namespace = cmp.Or(pdb.Namespace, r.workload.Namespace)
	labels := map[string]string{PolicyLabel: g.Policy.Name}
	if g.Rule != "" {
		labels[RuleLabel] = g.Rule
		labels[PolicyNamespaceLabel] = g.Policy.Namespace
	}
	maps.Copy(labels, pdb.Labels)
	pdb.Labels = labels
	return pdb, nil
}
