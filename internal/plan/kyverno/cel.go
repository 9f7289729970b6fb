package kyverno

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// A GeneratingPolicy is written in CEL. Its common spellings are recognised
// and turned into the form of a ClusterPolicy; anything else is "beyond".
var (
	celVariable   = regexp.MustCompile(`variables\.(\w+)`)
	celBudget     = regexp.MustCompile(`"(minAvailable|maxUnavailable)":(?:dyn\()?(?:(\d+)|"(\d+%)")[,)}]`)
	celName       = regexp.MustCompile(`"name":(?:dyn\()?(?:"([\w.-]*)"\+)?object\.metadata\.name(?:\+"([\w.-]*)")?[,)}]`)
	celSelector   = regexp.MustCompile(`"selector":(?:dyn\()?(?:object\.spec\.selector|\{"matchLabels":(?:dyn\()?object\.spec\.selector\.matchLabels)[,)}]`)
	celComparison = regexp.MustCompile(`^(object(?:\.\w+)+)(==|!=|>=|<=|>|<)(?:(\d+)|"([^"]*)")$`)
	celMembership = regexp.MustCompile(`^(!\()?(object(?:\.\w+)+)in\[([^\]]*)\]\)?$`)
	celOperators  = map[string]string{
		"==": "Equals", "!=": "NotEquals", ">": "GreaterThan", ">=": "GreaterThanOrEquals", "<": "LessThan", "<=": "LessThanOrEquals",
	}
	celKinds = map[string]string{"deployments": snapshot.KindDeployment, "statefulsets": snapshot.KindStatefulSet, "daemonsets": snapshot.KindDaemonSet, "*": "*"}
)

func (g *Generator) readCEL(policy map[string]any) error {
	variables := map[string]string{}
	expand := func(item map[string]any) string {
		plain := strings.ReplaceAll(strings.Join(strings.Fields(snapshot.Text(item, "expression")), ""), "'", `"`)
		return celVariable.ReplaceAllStringFunc(plain, func(use string) string { return cmp.Or(variables[use], use) })
	}
	for _, variable := range snapshot.Maps(policy, "spec", "variables") {
		// The cap keeps variables that double each other from growing without end.
		if expanded := expand(variable); len(expanded) < 8192 {
			variables["variables."+snapshot.Text(variable, "name")] = expanded
		}
	}
	var output string
	for _, generate := range snapshot.Maps(policy, "spec", "generate") {
		output += expand(generate)
	}
	if err := cmp.Or(g.readCELOutput(output), g.readConstraints(policy)); err != nil {
		return err
	}
	var conditions []any
	for _, item := range snapshot.Maps(policy, "spec", "matchConditions") {
		for expression := range strings.SplitSeq(expand(item), "&&") {
			if strings.Contains(expression, "poddisruptionbudgets") {
				g.SkipsCovered = true
				break
			}
			condition := readCELCondition(expression)
			if condition == nil {
				return fmt.Errorf("its match condition %q is not a simple comparison", snapshot.Text(item, "name"))
			}
			conditions = append(conditions, condition)
		}
	}
	g.preconditions = conditions
	return nil
}

func (g *Generator) readCELOutput(output string) error {
	budget, name := celBudget.FindStringSubmatch(output), celName.FindStringSubmatch(output)
	if budget == nil || name == nil || !celSelector.MatchString(output) || strings.Contains(output, "?") {
		return errors.New("its CEL computes the PDB's name, selector or budget")
	}
	spec := map[string]any{"selector": "{{request.object.spec.selector}}", budget[1]: budget[3]}
	if count, err := strconv.Atoi(budget[2]); err == nil {
		spec[budget[1]] = count
	}
	if strings.Contains(output, "AlwaysAllow") {
		spec["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
	}
	g.spec, g.name, g.namespace = spec, name[1]+"{{request.object.metadata.name}}"+name[2], "{{request.object.metadata.namespace}}"
	return nil
}

func (g *Generator) readConstraints(policy map[string]any) error {
	type rules []struct{ Resources, ResourceNames []string }
	var constraints struct{ ResourceRules, ExcludeResourceRules rules }
	var selectors resources
	source := snapshot.Field(policy, "spec", "matchConstraints")
	if convert(source, &constraints) != nil ||
		convert(snapshot.Field(policy, "spec", "matchConstraints", "namespaceSelector"), &selectors.NamespaceSelector) != nil ||
		convert(snapshot.Field(policy, "spec", "matchConstraints", "objectSelector"), &selectors.Selector) != nil {
		return errors.New("its matchConstraints have an unknown form")
	}
	blocks := func(all rules, base resources) (converted []block) {
		for _, rule := range all {
			for _, resource := range rule.Resources {
				base.Kinds, base.Names = []string{cmp.Or(celKinds[resource], resource)}, rule.ResourceNames
				converted = append(converted, block{Resources: base})
			}
		}
		return converted
	}
	g.match.Any, g.exclude.Any = blocks(constraints.ResourceRules, selectors), blocks(constraints.ExcludeResourceRules, resources{})
	return nil
}

func readCELCondition(expression string) map[string]any {
	if m := celComparison.FindStringSubmatch(expression); m != nil {
		return map[string]any{"key": "{{request." + m[1] + "}}", "operator": celOperators[m[2]], "value": m[3] + m[4]}
	}
	m := celMembership.FindStringSubmatch(expression)
	if m == nil {
		return nil
	}
	var values []any
	for value := range strings.SplitSeq(m[3], ",") {
		values = append(values, strings.Trim(value, `"`))
	}
	operator := "AnyIn"
	if m[1] != "" {
		operator = "AnyNotIn"
	}
	return map[string]any{"key": "{{request." + m[2] + "}}", "operator": operator, "value": values}
}
