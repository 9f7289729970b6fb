// Package kyverno reads the Kyverno policies that generate PDBs: what they
// match, what they make, and whether they would revert a change.
package kyverno

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Generator is one rule that makes PDBs.
type Generator struct {
	Policy     snapshot.Ref
	APIVersion string
	Meta       metav1.ObjectMeta
	// Rule is empty for a GeneratingPolicy, which has none.
	Rule        string
	Synchronize bool
	// Existing is set if it also generates for the workloads that were there before it.
	Existing bool
	// SkipsCovered is set when it looks up existing PDBs before it generates.
	SkipsCovered bool
	// Beyond names the part of the policy that cannot be evaluated here.
	Beyond string

	match, exclude filter
	preconditions  any
	// name, namespace and spec may contain Kyverno variables.
	name, namespace string
	labels, spec    any
	// cel is set for a GeneratingPolicy.
	cel *celPolicy
	// source is the rule, or a GeneratingPolicy's spec, as it was written.
	source map[string]any
	// rules are all of the policy's rules that make PDBs, this one among them.
	rules []*Generator
}

const budgetResource = "poddisruptionbudgets"

// Generators lists every rule in the snapshot that makes PDBs.
func Generators(s *snapshot.Snapshot) []*Generator {
	var all []*Generator
	for _, kind := range snapshot.PolicyKinds {
		for _, policy := range s.Custom[kind] {
			base := Generator{
				Policy:     snapshot.Ref{Kind: kind, Namespace: policy.GetNamespace(), Name: policy.GetName()},
				APIVersion: policy.GetAPIVersion(),
				Meta: metav1.ObjectMeta{
					Name:        policy.GetName(),
					Namespace:   policy.GetNamespace(),
					Labels:      policy.GetLabels(),
					Annotations: policy.GetAnnotations(),
				},
			}
			if policy.Object["spec"] != nil && strings.HasSuffix(kind, snapshot.KindGeneratingPolicy) {
				all = append(all, readGeneratingPolicy(base, policy))
				continue
			}
			all = append(all, readRules(base, policy)...)
		}
	}
	return all
}

func readRules(base Generator, policy *unstructured.Unstructured) []*Generator {
	var rules []*Generator
	for _, rule := range snapshot.Maps(policy.Object, "spec", "rules") {
		g := readRule(base, rule)
		spec := asMap(policy.Object["spec"])
		ofPolicy := spec["generateExisting"] == true || spec["generateExistingOnPolicyUpdate"] == true
		ofRule, overrides := snapshot.Field(rule, "generate", "generateExisting").(bool)
		g.Existing = ofRule || (ofPolicy && !overrides)
		rules = append(rules, g)
	}
	for _, g := range rules {
		g.rules = rules
	}
	return rules
}

func readRule(g Generator, rule map[string]any) *Generator {
	g.source = rule
	g.Rule = snapshot.Text(rule, "name")
	g.Synchronize = snapshot.Field(rule, "generate", "synchronize") == true
	g.name = snapshot.Text(rule, "generate", "name")
	g.namespace = snapshot.Text(rule, "generate", "namespace")
	g.spec = snapshot.Field(rule, "generate", "data", "spec")
	g.labels = snapshot.Field(rule, "generate", "data", "metadata", "labels")
	g.preconditions = rule["preconditions"]
	for _, source := range snapshot.Maps(rule, "context") {
		name := snapshot.Text(source, "name")
		listsPDBs := strings.Contains(snapshot.Text(source, "apiCall", "urlPath"), budgetResource)
		if listsPDBs && mentions(g.preconditions, name) {
			g.SkipsCovered = true
			g.preconditions = withoutConditionsOn(g.preconditions, name)
		}
	}
	switch {
	case convert(rule["match"], &g.match) != nil || convert(rule["exclude"], &g.exclude) != nil:
		g.Beyond = "its match or exclude block has an unknown form"
	case g.spec == nil:
		g.Beyond = "it clones its PDBs or makes them in a foreach"
	}
	return &g
}

func mentions(value any, word string) bool {
	return word != "" && strings.Contains(fmt.Sprint(value), word)
}

type fields = map[string]any

func asMap(value any) fields {
	object, _ := value.(fields)
	return object
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}

func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}

// Title names the policy.
func (g *Generator) Title() string { return "Kyverno " + g.Policy.String() }

// OptOut is a label that, set on a Deployment or its Namespace, keeps the policy away.
type OptOut struct{ Kind, Key, Value string }

// OptOuts lists the labels that the policy already excludes.
func (g *Generator) OptOuts() []OptOut {
	var all []OptOut
	for _, block := range slices.Concat(g.exclude.Any, g.exclude.legacyBlock()) {
		r := block.Resources
		byName := len(r.Namespaces)+len(r.Names) > 0 || r.Name != ""
		hasOneSelector := (r.Selector != nil) != (r.NamespaceSelector != nil)
		if byName || !hasOneSelector {
			continue
		}
		kind := snapshot.KindDeployment
		selector := r.Selector
		if selector == nil {
			kind = snapshot.KindNamespace
			selector = r.NamespaceSelector
		}
		if key, value, single := soleLabel(selector); single {
			all = append(all, OptOut{Kind: kind, Key: key, Value: value})
		}
	}
	return all
}

// soleLabel returns a label that satisfies a selector with a single requirement.
func soleLabel(selector *metav1.LabelSelector) (key, value string, single bool) {
	if len(selector.MatchLabels)+len(selector.MatchExpressions) != 1 {
		return "", "", false
	}
	for key, value := range selector.MatchLabels {
		return key, strings.NewReplacer("*", "true", "?", "").Replace(value), true
	}
	switch expression := selector.MatchExpressions[0]; {
	case expression.Operator == metav1.LabelSelectorOpExists:
		return expression.Key, "true", true
	case expression.Operator == metav1.LabelSelectorOpIn && len(expression.Values) > 0:
		return expression.Key, expression.Values[0], true
	}
	return "", "", false
}

func readGeneratingPolicy(g Generator, policy *unstructured.Unstructured) *Generator {
	g.source = asMap(policy.Object["spec"])
	g.Synchronize = snapshot.Field(g.source, "evaluation", "synchronize", "enabled") == true
	g.Existing = snapshot.Field(g.source, "evaluation", "generateExisting", "enabled") == true
	g.SkipsCovered = mentions(g.source, budgetResource)
	var celErr error
	g.cel, celErr = compileCEL(g.source)
	if err := cmp.Or(g.readConstraints(asMap(g.source["matchConstraints"])), celErr); err != nil {
		g.Beyond = err.Error()
	}
	return &g
}
