package record

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// The only fields that drainguard ever writes. Their names are part of the format.
const (
	FieldSelector = "spec.selector"
	// FieldBudget is minAvailable and maxUnavailable as one, since a PDB may have only one of them.
	FieldBudget        = "spec.budget"
	FieldUnhealthy     = "spec.unhealthyPodEvictionPolicy"
	FieldUnschedulable = "spec.unschedulable"
	FieldReplicas      = "spec.replicas"
	FieldMinReplicas   = "spec.minReplicas"
	FieldMaxReplicas   = "spec.maxReplicas"
	FieldSynchronize   = "spec.evaluation.synchronize.enabled"
	// FieldRuleSync is followed by the name of a Kyverno rule.
	FieldRuleSync      = "synchronize:"
	FieldFluxReconcile = annotation + "kustomize.toolkit.fluxcd.io/reconcile"
	FieldFluxDrift     = annotation + "helm.toolkit.fluxcd.io/driftDetection"
	// FieldDeletionCost is in records of format 4 only.
	FieldDeletionCost = annotation + corev1.PodDeletionCost
	// These are lists, to which drainguard only adds items.
	FieldArgoIgnore  = "spec.ignoreDifferences"
	FieldArgoOptions = "spec.syncPolicy.syncOptions"
	FieldFluxIgnore  = "spec.ignore"
	FieldTaints      = "spec.taints"

	FieldOutOfBalancers = label + corev1.LabelNodeExcludeBalancers
	// These two keep cluster-autoscaler and Karpenter from removing a node.
	FieldNoScaleDown  = annotation + "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	FieldDoNotDisrupt = annotation + snapshot.KarpenterDoNotDisrupt

	annotation = "annotation:"
	label      = "label:"
)

// writable lists the fields that a record may name, by kind.
var writable = map[string][]string{
	snapshot.KindBudget:                     {FieldSelector, FieldBudget, FieldUnhealthy, FieldFluxReconcile, FieldFluxDrift},
	snapshot.KindPod:                        {FieldDeletionCost},
	snapshot.KindNode:                       {FieldUnschedulable, FieldTaints, FieldOutOfBalancers, FieldNoScaleDown, FieldDoNotDisrupt},
	snapshot.KindDeployment:                 {FieldReplicas, FieldFluxReconcile, FieldFluxDrift},
	snapshot.KindAutoscaler:                 {FieldMinReplicas, FieldMaxReplicas, FieldFluxReconcile, FieldFluxDrift},
	snapshot.KindClusterPolicy:              {FieldRuleSync, FieldFluxReconcile, FieldFluxDrift},
	snapshot.KindPolicy:                     {FieldRuleSync, FieldFluxReconcile, FieldFluxDrift},
	snapshot.KindGeneratingPolicy:           {FieldSynchronize, FieldFluxReconcile, FieldFluxDrift},
	snapshot.KindNamespacedGeneratingPolicy: {FieldSynchronize, FieldFluxReconcile, FieldFluxDrift},
	snapshot.KindApplication:                {FieldArgoIgnore, FieldArgoOptions},
	snapshot.KindKustomization:              {FieldFluxIgnore},
}

// IsList reports whether a field is a list that drainguard adds items to.
func IsList(field string) bool {
	return field == FieldArgoIgnore || field == FieldArgoOptions || field == FieldFluxIgnore || field == FieldTaints
}

// isInList reports whether our change is a part of a list, which a manager can only own as a whole.
func isInList(field string) bool { return IsList(field) || strings.HasPrefix(field, FieldRuleSync) }

// Paths lists where in an object a field is. For a part of a list, that is the list.
func Paths(field string) [][]string {
	switch {
	case field == FieldBudget:
		return [][]string{{"spec", budgetFields[0]}, {"spec", budgetFields[1]}}
	case strings.HasPrefix(field, FieldRuleSync):
		return [][]string{{"spec", "rules"}}
	}
	return [][]string{pathOf(field)}
}

// Annotation names the field of an annotation.
func Annotation(key string) string { return annotation + key }

var budgetFields = []string{"minAvailable", "maxUnavailable"}

// checkField refuses a change that drainguard cannot have made, so that an edited record cannot make a restore
// write other fields.
func checkField(kind, name string, change Change) error {
	field := name
	if strings.HasPrefix(name, FieldRuleSync) {
		field = FieldRuleSync
	}
	if !slices.Contains(writable[kind], field) {
		return fmt.Errorf("drainguard never changes %s of a %s", name, kind)
	}
	if len(change.Applied) == 0 || !validOriginal(field, change.Original) {
		return fmt.Errorf("its values for %s are not ones that drainguard records", name)
	}
	return nil
}

// validOriginal reports whether a field can have had this value before drainguard changed it.
func validOriginal(field string, original any) bool {
	switch field {
	case FieldSelector, FieldBudget:
		_, isMap := original.(map[string]any)
		return isMap
	case FieldUnschedulable:
		return original == nil
	case FieldReplicas, FieldMinReplicas, FieldMaxReplicas:
		count, isNumber := original.(float64)
		return isNumber && count >= 0
	case FieldRuleSync, FieldSynchronize:
		return original == true
	}
	return true
}

func pathOf(field string) []string {
	if key, ok := strings.CutPrefix(field, annotation); ok {
		return []string{"metadata", "annotations", key}
	}
	if key, ok := strings.CutPrefix(field, label); ok {
		return []string{"metadata", "labels", key}
	}
	return strings.Split(field, ".")
}

// generateOf returns the generate block of the named Kyverno rule, or nil.
func generateOf(policy map[string]any, rule string) map[string]any {
	for _, candidate := range snapshot.Maps(policy, "spec", "rules") {
		if candidate["name"] == rule {
			generate, _ := candidate["generate"].(map[string]any)
			return generate
		}
	}
	return nil
}

// Get reads a field; nil if it is not set.
func Get(object map[string]any, field string) any {
	if rule, ok := strings.CutPrefix(field, FieldRuleSync); ok {
		return generateOf(object, rule)["synchronize"]
	}
	if field != FieldBudget {
		return snapshot.Field(object, pathOf(field)...)
	}
	budget := map[string]any{}
	for _, name := range budgetFields {
		if value := snapshot.Field(object, "spec", name); value != nil {
			budget[name] = value
		}
	}
	return budget
}

// Set writes a field. Nil removes it.
func Set(object map[string]any, field string, value any) error {
	if rule, ok := strings.CutPrefix(field, FieldRuleSync); ok {
		generate := generateOf(object, rule)
		if generate == nil {
			return fmt.Errorf("it has no generate rule %q", rule)
		}
		generate["synchronize"] = value
		return nil
	}
	if field == FieldBudget {
		budget, _ := value.(map[string]any)
		for _, name := range budgetFields {
			if err := Set(object, "spec."+name, budget[name]); err != nil {
				return err
			}
		}
		return nil
	}
	if value == nil {
		unstructured.RemoveNestedField(object, pathOf(field)...)
		return nil
	}
	return unstructured.SetNestedField(object, value, pathOf(field)...)
}

// Same compares values as JSON, where 1 and 1.0 are equal.
func Same(a, b any) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && string(first) == string(second)
}

var resources = map[string]schema.GroupVersionResource{
	snapshot.KindBudget:                     {Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"},
	snapshot.KindPod:                        {Version: "v1", Resource: "pods"},
	snapshot.KindNode:                       {Version: "v1", Resource: "nodes"},
	snapshot.KindDeployment:                 {Group: "apps", Version: "v1", Resource: "deployments"},
	snapshot.KindAutoscaler:                 {Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"},
	snapshot.KindClusterPolicy:              {Group: "kyverno.io", Version: "v1", Resource: "clusterpolicies"},
	snapshot.KindPolicy:                     {Group: "kyverno.io", Version: "v1", Resource: "policies"},
	snapshot.KindGeneratingPolicy:           {Group: "policies.kyverno.io", Version: "v1", Resource: "generatingpolicies"},
	snapshot.KindNamespacedGeneratingPolicy: {Group: "policies.kyverno.io", Version: "v1", Resource: "namespacedgeneratingpolicies"},
	snapshot.KindApplication:                {Group: "argoproj.io", Version: "v1alpha1", Resource: "applications"},
	snapshot.KindKustomization:              {Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Resource: "kustomizations"},
}

// ResourceOf is where the API serves a kind that drainguard changes.
func ResourceOf(kind string) schema.GroupVersionResource { return resources[kind] }

// Resource is where the API serves the record's object. A record may choose
// the version, never the group.
func (r *Record) Resource() schema.GroupVersionResource {
	resource := ResourceOf(r.Object.Kind)
	served, err := schema.ParseGroupVersion(r.APIVersion)
	if err == nil && served.Group == resource.Group && served.Version != "" {
		resource.Version = served.Version
	}
	return resource
}
