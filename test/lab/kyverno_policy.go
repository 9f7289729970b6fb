package lab

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// GeneratePDBPolicy is the YAML of a ClusterPolicy that gives every Deployment
// outside kube-system and kyverno a budget NAME+suffix with minAvailable: 1.
func GeneratePDBPolicy(name, suffix string, synchronize bool) string {
	return fmt.Sprintf(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: %[1]s}
spec:
  generateExisting: true
  rules:
  - name: %[1]s
    match: {any: [{resources: {kinds: [Deployment]}}]}
    exclude: {any: [{resources: {namespaces: [kube-system, kyverno]}}]}
    generate:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      name: "{{request.object.metadata.name}}%[2]s"
      namespace: "{{request.object.metadata.namespace}}"
      synchronize: %[3]t
      data:
        spec:
          minAvailable: 1
          selector:
            matchLabels: "{{request.object.spec.selector.matchLabels}}"
`, name, suffix, synchronize)
}

// generateRule is the part of a Kyverno rule that the stand-in understands.
type generateRule struct {
	policy           string
	generateExisting bool

	Name           string
	Match, Exclude resourceFilters
	Preconditions  struct{ All []precondition }
	Generate       struct {
		Kind, Name       string
		Synchronize      bool
		GenerateExisting *bool
		Data             json.RawMessage
	}
}

type resourceFilters struct {
	Resources *resourceFilter
	Any       []struct{ Resources resourceFilter }
}

type resourceFilter struct {
	Kinds, Names, Namespaces []string
	Selector                 *metav1.LabelSelector
}

func rulesOf(object any) []generateRule {
	policy, ok := object.(*unstructured.Unstructured)
	if !ok {
		return nil
	}
	var spec struct {
		GenerateExisting bool
		Rules            []generateRule
	}
	if raw, err := json.Marshal(policy.Object["spec"]); err != nil || json.Unmarshal(raw, &spec) != nil {
		return nil
	}
	for i := range spec.Rules {
		rule := &spec.Rules[i]
		rule.policy, rule.generateExisting = policy.GetName(), spec.GenerateExisting
		if own := rule.Generate.GenerateExisting; own != nil {
			rule.generateExisting = *own
		}
	}
	return slices.DeleteFunc(spec.Rules, func(r generateRule) bool { return r.Generate.Kind != "PodDisruptionBudget" })
}

func (r generateRule) covers(trigger *appsv1.Deployment) bool {
	unmet := func(p precondition) bool { return !p.met(trigger) }
	return r.Match.match(trigger) && !r.Exclude.match(trigger) && !slices.ContainsFunc(r.Preconditions.All, unmet)
}

type precondition struct {
	Key, Operator string
	Value         any
}

// met knows only a lower bound on the replicas, and takes any other condition to be met.
func (p precondition) met(trigger *appsv1.Deployment) bool {
	bound, isNumber := p.Value.(float64)
	isBound := isNumber && p.Key == "{{request.object.spec.replicas}}" && p.Operator == "GreaterThan"
	return !isBound || float64(*trigger.Spec.Replicas) > bound
}

func (f resourceFilters) match(trigger *appsv1.Deployment) bool {
	for _, one := range f.Any {
		if one.Resources.match(trigger) {
			return true
		}
	}
	return f.Resources != nil && f.Resources.match(trigger)
}

func (f resourceFilter) match(trigger *appsv1.Deployment) bool {
	admits := func(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
	if f.Selector != nil {
		selector, err := metav1.LabelSelectorAsSelector(f.Selector)
		if err != nil || !selector.Matches(labels.Set(trigger.Labels)) {
			return false
		}
	}
	return admits(f.Kinds, "Deployment") && admits(f.Names, trigger.Name) && admits(f.Namespaces, trigger.Namespace)
}

const generatePrefix = "generate.kyverno.io/"

// render returns the budget that the rule wants for a Deployment.
func (r generateRule) render(trigger *appsv1.Deployment) (*policyv1.PodDisruptionBudget, error) {
	matchLabels, err := json.Marshal(trigger.Spec.Selector.MatchLabels)
	if err != nil {
		return nil, err
	}
	substitute := strings.NewReplacer(
		"{{request.object.metadata.name}}", trigger.Name,
		`"{{request.object.spec.selector.matchLabels}}"`, string(matchLabels)).Replace
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: objectMeta(trigger.Namespace + "/" + substitute(r.Generate.Name))}
	err = json.Unmarshal([]byte(substitute(string(r.Generate.Data))), budget)
	maps.Copy(budget.Labels, map[string]string{
		"app.kubernetes.io/managed-by":       "kyverno",
		generatePrefix + "policy-name":       r.policy,
		generatePrefix + "policy-namespace":  "",
		generatePrefix + "rule-name":         r.Name,
		generatePrefix + "trigger-group":     "apps",
		generatePrefix + "trigger-version":   "v1",
		generatePrefix + "trigger-kind":      "Deployment",
		generatePrefix + "trigger-namespace": trigger.Namespace,
		generatePrefix + "trigger-uid":       string(trigger.UID),
	})
	return budget, err
}
