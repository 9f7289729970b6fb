package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/snapshot"
)

func (v *invocation) audit(ctx context.Context) error {
	j, err := v.readJudging()
	if err != nil {
		return err
	}
	s, err := v.load(ctx)
	if err != nil {
		return err
	}
	if len(v.list("from")) > 0 {
		if err := derivePods(s); err != nil {
			return err
		}
	}
	namespaces := v.names("namespace")
	if err := checkNamespacesExist(s, namespaces); err != nil {
		return err
	}
	v.doc.Audit = plan.NewAudit(s, plan.AuditOptions{Namespaces: namespaces, Allow: j.allow, GeneratedBy: j.generatedBy})
	v.doc.Verdict, v.doc.Findings = v.doc.Audit.Verdict, v.doc.Audit.Findings
	v.aimRemedies()
	for _, node := range s.Nodes {
		v.doc.Nodes = append(v.doc.Nodes, node.Name)
	}
	return v.conclude(j)
}

// derivePods tells manifests from a dump. A pod that is on no node, such as a
// chart's test hook, does not make a dump.
func derivePods(s *snapshot.Snapshot) error {
	if len(s.Pods) == len(s.PodsOn("")) && !slices.ContainsFunc(s.Pods, func(pod *snapshot.Pod) bool { return pod.Owner != nil }) {
		return s.DerivePods()
	}
	for _, w := range s.Workloads {
		if place := s.PlaceOf(w.Ref); s.Pods[0].UID != "" && w.Meta.UID == "" && w.Replicas > 0 && len(s.PodsOf(w.Ref)) == 0 {
			return fmt.Errorf("%s:%d: %s is a manifest, and the other files are a cluster's dump; audit them apart", place.File, place.Line, w.Ref)
		}
	}
	return nil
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
