package kyverno

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// The labels that Kyverno 1.10 and later put on what it generates.
const (
	PolicyLabel          = "generate.kyverno.io/policy-name"
	PolicyNamespaceLabel = "generate.kyverno.io/policy-namespace"
	RuleLabel            = "generate.kyverno.io/rule-name"
	TriggerUIDLabel      = "generate.kyverno.io/trigger-uid"
	TriggerNameLabel     = "generate.kyverno.io/trigger-name"
)

// The labels of Kyverno 1.9.
const (
	oldPolicyLabel = "policy.kyverno.io/policy-name"
	oldSyncLabel   = "policy.kyverno.io/synchronize"
)

// Claim is what an object's labels say of the policy that made it.
type Claim struct {
	Policy snapshot.Ref
	// Generator is nil when the policy is gone or could not be read.
	Generator *Generator
	// Synchronized is set unless the policy is known to leave changes alone.
	Synchronized bool
}

// ClaimOn reads an object's labels. It returns nil if Kyverno did not make it.
func ClaimOn(s *snapshot.Snapshot, generators []*Generator, meta *metav1.ObjectMeta) *Claim {
	name := cmp.Or(meta.Labels[PolicyLabel], meta.Labels[oldPolicyLabel])
	if name == "" {
		return nil
	}
	rule := meta.Labels[RuleLabel]
	namespace, hasNamespaceLabel := meta.Labels[PolicyNamespaceLabel]
	// Only a ClusterPolicy or a Policy sets these labels. A GeneratingPolicy does not.
	classic := hasNamespaceLabel || rule != "" || meta.Labels[oldPolicyLabel] != ""
	claim := &Claim{Policy: snapshot.Ref{Kind: snapshot.KindClusterPolicy, Namespace: namespace, Name: name}}
	switch {
	case !classic:
		claim.Policy.Kind = snapshot.KindGeneratingPolicy
	case namespace != "":
		claim.Policy.Kind = snapshot.KindPolicy
	}
	for _, g := range generators {
		sameScope := g.Policy.Namespace == "" || g.Policy.Namespace == meta.Namespace
		if g.Policy.Name != name || !sameScope || (rule != "" && g.Rule != rule) {
			continue
		}
		// Policies of different kinds may share a name. Prefer the kind that the labels imply.
		sameKind := g.Policy.Kind == claim.Policy.Kind ||
			(!classic && strings.HasSuffix(g.Policy.Kind, claim.Policy.Kind))
		if claim.Generator == nil || sameKind {
			claim.Generator = g
		}
	}
	if claim.Generator != nil {
		claim.Policy = claim.Generator.Policy
		claim.Synchronized = claim.Generator.Synchronize
	} else {
		unread := slices.ContainsFunc(snapshot.PolicyKinds, func(kind string) bool { return !s.Knows(kind) })
		claim.Synchronized = unread && meta.Labels[oldSyncLabel] != "disable"
	}
	return claim
}

// MadeFor reports whether a workload triggered a generated PDB that selects its pods.
func MadeFor(pdb metav1.Object, w *snapshot.Workload) bool {
	uid, name := pdb.GetLabels()[TriggerUIDLabel], pdb.GetLabels()[TriggerNameLabel]
	if uid != "" && w.Meta.UID != "" {
		return uid == string(w.Meta.UID)
	}
	return w.Owner == nil && (name == "" || name == w.Name)
}
