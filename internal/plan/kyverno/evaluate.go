package kyverno

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jmespath/go-jmespath"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Kyverno's chart filters these namespaces out before any policy runs.
var filteredNamespaces = []string{"kube-system", "kube-public", "kube-node-lease"}

// Generate returns the PDB that the rule makes for a workload, or nil. The
// error says which part of the policy cannot be evaluated.
func (g *Generator) Generate(s *snapshot.Snapshot, w *snapshot.Workload) (*policyv1.PodDisruptionBudget, error) {
	if g.Beyond != "" {
		return nil, errors.New(g.Beyond)
	}
	if slices.Contains(filteredNamespaces, w.Namespace) || (g.Policy.Namespace != "" && g.Policy.Namespace != w.Namespace) {
		return nil, nil
	}
	namespaceLabels := s.NamespaceLabels(w.Namespace)
	if !g.match.selects(w, namespaceLabels, true) || g.exclude.selects(w, namespaceLabels, false) {
		return nil, nil
	}
	if !g.match.selects(w, namespaceLabels, false) || g.exclude.selects(w, namespaceLabels, true) {
		return nil, errors.New("it matches on annotations or on who sends the request")
	}
	return g.render(w)
}

// Sample returns the PDB that the rule makes for a Deployment of this size
// that it matches, or nil if its preconditions rule that size out.
func (g *Generator) Sample(replicas int) (*policyv1.PodDisruptionBudget, error) {
	isWorkload := func(b block) bool {
		return slices.ContainsFunc(b.Resources.Kinds, func(kind string) bool {
			return strings.HasSuffix(kind, "Set") || strings.HasSuffix(kind, "Deployment") || kind == "*"
		})
	}
	switch {
	case g.Beyond != "":
		return nil, errors.New(g.Beyond)
	case !slices.ContainsFunc(g.match.blocks(), isWorkload):
		return nil, errors.New("it is not triggered by a workload")
	}
	sample := &snapshot.Workload{Ref: snapshot.Ref{Kind: snapshot.KindDeployment, Namespace: "sample", Name: "sample"}, Replicas: replicas}
	sample.PodLabels = map[string]string{"app": "sample", "app.kubernetes.io/name": "sample"}
	if err := convert(map[string]any{"matchLabels": sample.PodLabels}, &sample.Selector); err != nil {
		return nil, err
	}
	sample.Meta.Labels = sample.PodLabels
	return g.render(sample)
}

func (g *Generator) render(w *snapshot.Workload) (*policyv1.PodDisruptionBudget, error) {
	var request scope
	object := map[string]any{
		"kind":     w.Kind,
		"metadata": map[string]any{"name": w.Name, "namespace": w.Namespace, "labels": w.Meta.Labels, "uid": w.Meta.UID},
		"spec":     map[string]any{"replicas": w.Replicas, "selector": w.Selector, "template": map[string]any{"metadata": map[string]any{"labels": w.PodLabels}}},
	}
	if err := convert(map[string]any{"request": map[string]any{"object": object, "operation": "CREATE", "namespace": w.Namespace, "name": w.Name}}, &request); err != nil {
		return nil, err
	}
	if holds, err := request.holds(g.preconditions); err != nil || !holds {
		return nil, err
	}
	rendered, err := request.substitute(map[string]any{
		"metadata": map[string]any{"name": g.name, "namespace": cmp.Or(g.namespace, w.Namespace), "labels": g.labels}, "spec": g.spec,
	})
	if err != nil {
		return nil, err
	}
	pdb := &policyv1.PodDisruptionBudget{}
	if err := convert(rendered, pdb); err != nil {
		return nil, fmt.Errorf("what it makes is not a valid PDB: %w", err)
	}
	own := map[string]string{PolicyLabel: g.Policy.Name}
	if g.Rule != "" {
		own[RuleLabel], own[PolicyNamespaceLabel] = g.Rule, g.Policy.Namespace
	}
	maps.Copy(own, pdb.Labels)
	pdb.Labels = own
	return pdb, nil
}

// scope is what a policy's variables can refer to.
type scope map[string]any

var (
	variable = regexp.MustCompile(`\{\{(.*?)\}\}`)
	// Only what a snapshot keeps can be looked up; anything else would read as empty.
	knownPath = regexp.MustCompile(`^request\.(operation|namespace|name|object\.(kind|metadata\.(name|namespace|labels|uid)|spec\.(replicas|selector|template\.metadata\.labels)))\b[^(]*$`)
)

func (s scope) lookup(expression string) (any, error) {
	expression = strings.TrimSpace(expression)
	value, err := jmespath.Search(expression, map[string]any(s))
	if err != nil || !knownPath.MatchString(expression) {
		return nil, fmt.Errorf("it uses the variable {{%s}}", expression)
	}
	return value, nil
}

func (s scope) substitute(value any) (any, error) {
	var failure error
	each := func(item any) any {
		substituted, err := s.substitute(item)
		failure = cmp.Or(failure, err)
		return substituted
	}
	switch v := value.(type) {
	case map[string]any:
		result := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			result[key] = each(v[key])
		}
		return result, failure
	case []any:
		result := make([]any, len(v))
		for i := range v {
			result[i] = each(v[i])
		}
		return result, failure
	case string:
		if m := variable.FindStringSubmatch(v); m != nil && m[0] == v {
			return s.lookup(m[1])
		}
		text := variable.ReplaceAllStringFunc(v, func(use string) string { return fmt.Sprint(each(use)) })
		return text, failure
	}
	return value, nil
}

// holds evaluates preconditions: a list, or "any" and "all" lists.
func (s scope) holds(preconditions any) (bool, error) {
	groups, grouped := preconditions.(map[string]any)
	if !grouped {
		groups = map[string]any{"all": preconditions}
	}
	results := map[string][]bool{}
	for _, group := range []string{"all", "any"} {
		for _, condition := range snapshot.Maps(groups, group) {
			result, err := s.test(condition)
			if err != nil {
				return false, err
			}
			results[group] = append(results[group], result)
		}
	}
	return !slices.Contains(results["all"], false) && (len(results["any"]) == 0 || slices.Contains(results["any"], true)), nil
}

func (s scope) test(condition map[string]any) (bool, error) {
	key, keyErr := s.substitute(condition["key"])
	value, valueErr := s.substitute(condition["value"])
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return false, err
	}
	keys, values := texts(key), texts(value)
	isIn := func(text string) bool { return anyWildcard(values, text) }
	anyIn := slices.ContainsFunc(keys, isIn)
	allIn := !slices.ContainsFunc(keys, func(text string) bool { return !isIn(text) })
	left, leftErr := strconv.ParseFloat(fmt.Sprint(key), 64)
	right, rightErr := strconv.ParseFloat(fmt.Sprint(value), 64)
	numeric := leftErr == nil && rightErr == nil
	result, known := map[string]bool{
		"equals": allIn, "equal": allIn, "in": allIn, "allin": allIn, "anyin": anyIn,
		"notequals": !allIn, "notequal": !allIn, "notin": !allIn, "anynotin": !allIn, "allnotin": !anyIn,
		"greaterthan": numeric && left > right, "greaterthanorequals": numeric && left >= right,
		"lessthan": numeric && left < right, "lessthanorequals": numeric && left <= right,
	}[strings.ToLower(snapshot.Text(condition, "operator"))]
	if !known {
		return false, fmt.Errorf("its preconditions use the operator %q", snapshot.Text(condition, "operator"))
	}
	return result, nil
}

func texts(value any) []string {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	all := make([]string, len(list))
	for i, item := range list {
		if item != nil {
			all[i] = fmt.Sprint(item)
		}
	}
	return all
}

// withoutConditionsOn drops the conditions that use a context variable.
func withoutConditionsOn(preconditions any, name string) any {
	switch v := preconditions.(type) {
	case []any:
		return slices.DeleteFunc(slices.Clone(v), func(condition any) bool { return mentions(condition, name) })
	case map[string]any:
		return map[string]any{"all": withoutConditionsOn(v["all"], name), "any": withoutConditionsOn(v["any"], name)}
	}
	return preconditions
}
