package report

import (
	"io"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/internal/plan/finding"
)

// PolicyReport writes wgpolicyk8s.io reports for kubectl apply: one for the
// cluster, and one for each namespace with findings.
func PolicyReport(w io.Writer, d *Document) error {
	byNamespace := map[string][]finding.Finding{"": nil}
	for _, f := range d.Findings {
		byNamespace[f.Subject.Namespace] = append(byNamespace[f.Subject.Namespace], f)
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		encoded, err := yaml.Marshal(policyReport(namespace, byNamespace[namespace]))
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, "---\n"+string(encoded)); err != nil {
			return err
		}
	}
	return nil
}

func policyReport(namespace string, findings []finding.Finding) object {
	kind, metadata := "ClusterPolicyReport", object{"name": "drainguard", "labels": object{"app.kubernetes.io/managed-by": "drainguard"}}
	if namespace != "" {
		kind, metadata["namespace"] = "PolicyReport", namespace
	}
	summary, results := map[string]int{"pass": 0, "fail": 0, "warn": 0, "error": 0, "skip": 0}, []object{}
	for _, f := range findings {
		grade := map[finding.Severity][2]string{finding.Blocker: {"fail", "high"}, finding.Warning: {"warn", "medium"}, finding.Note: {"warn", "info"}}[f.Severity]
		summary[grade[0]]++
		result := object{
			"source": "drainguard", "policy": f.Rule, "rule": f.Rule, "category": "Node drains", "result": grade[0], "severity": grade[1],
			"message": f.FullMessage(), "properties": object{"remedies": strings.Join(remedyLines(f), " ")},
		}
		if f.Subject.Name != "" {
			result["resources"] = []any{f.Subject}
		}
		results = append(results, result)
	}
	return object{"apiVersion": "wgpolicyk8s.io/v1alpha2", "kind": kind, "metadata": metadata, "summary": summary, "results": results}
}
