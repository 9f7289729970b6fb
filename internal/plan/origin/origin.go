// Package origin tells who made an object, and whether they would revert a change to it.
package origin

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/plan/kyverno"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Origin is the maker of an object.
type Origin struct {
	// Maker reads as in "made by ...". It is empty when nothing says.
	Maker string
	// Source is the object to edit for a lasting fix, where there is one.
	Source snapshot.Ref
	// Generated is set only on positive evidence: no marker is not a sign.
	Generated bool
	// Reverts is set when the maker would undo an edit within a drain's time.
	Reverts bool
	// Remakes is set when the maker would, sooner or later, undo a deletion.
	Remakes bool
	// OptOutField is the annotation that tells Flux to leave this object alone.
	OptOutField string
	// Generator is the Kyverno rule behind it, if that could be read.
	Generator *kyverno.Generator
}

// MadeBy is Maker for people.
func (o Origin) MadeBy() string { return cmp.Or(o.Maker, "someone who left no marker") }

// Finder tells origins within one snapshot.
type Finder struct {
	Generators  []*kyverno.Generator
	snap        *snapshot.Snapshot
	generatedBy []labels.Selector
}

// NewFinder takes the selectors that mark other generators' objects.
func NewFinder(s *snapshot.Snapshot, generatedBy []labels.Selector) *Finder {
	return &Finder{Generators: kyverno.Generators(s), snap: s, generatedBy: generatedBy}
}

// Of tells an object's origin. The nearest maker wins, because generators and
// operators copy the labels of the tool that installed their own source.
func (f *Finder) Of(kind string, meta *metav1.ObjectMeta) Origin {
	var found Origin
	for _, detect := range []func(string, *metav1.ObjectMeta) Origin{f.kyverno, f.owner, f.addon, f.flux, f.argo, f.helm, f.manager} {
		if found = detect(kind, meta); found.Maker != "" {
			break
		}
	}
	for _, selector := range f.generatedBy {
		if selector.Matches(labels.Set(meta.Labels)) {
			found.Generated, found.Maker = true, cmp.Or(found.Maker, "the generator of "+selector.String())
		}
	}
	return found
}

func (f *Finder) kyverno(_ string, meta *metav1.ObjectMeta) Origin {
	claim := kyverno.ClaimOn(f.snap, f.Generators, meta)
	if claim == nil {
		return Origin{}
	}
	return Origin{
		Maker: "Kyverno " + claim.Policy.String(), Source: claim.Policy, Generated: true,
		Reverts: claim.Synchronized, Remakes: claim.Synchronized || claim.Generator != nil, Generator: claim.Generator,
	}
}

func (f *Finder) owner(_ string, meta *metav1.ObjectMeta) Origin {
	owner := snapshot.OwnerOf(meta)
	if owner == nil {
		return Origin{}
	}
	return Origin{Maker: "the operator of " + owner.String(), Source: owner.Ref, Reverts: true, Remakes: true}
}

func (f *Finder) addon(_ string, meta *metav1.ObjectMeta) Origin {
	mode := meta.Labels["addonmanager.kubernetes.io/mode"]
	switch {
	case mode != "":
		return Origin{Maker: "the provider's add-on manager", Reverts: mode == "Reconcile", Remakes: true}
	case strings.EqualFold(meta.Labels["kubernetes.azure.com/managedby"], "aks"):
		return Origin{Maker: "the provider's add-on manager (AKS)", Reverts: true, Remakes: true}
	case meta.Labels["eks.amazonaws.com/component"] != "":
		return Origin{Maker: "the provider's add-on manager (EKS)", Reverts: true, Remakes: true}
	}
	return Origin{}
}

func (f *Finder) flux(_ string, meta *metav1.ObjectMeta) Origin {
	source := func(kind, prefix string) snapshot.Ref {
		return snapshot.Ref{Kind: kind, Namespace: meta.Labels[prefix+"namespace"], Name: meta.Labels[prefix+"name"]}
	}
	optedOut := func(key string) bool { return meta.Labels[key] == "disabled" || meta.Annotations[key] == "disabled" }
	if release := source(snapshot.KindHelmRelease, "helm.toolkit.fluxcd.io/"); release.Name != "" {
		corrects := true
		for _, object := range f.snap.Custom[snapshot.KindHelmRelease] {
			if object.GetName() == release.Name && object.GetNamespace() == release.Namespace {
				corrects = snapshot.Text(object.Object, "spec", "driftDetection", "mode") == "enabled"
			}
		}
		return Origin{
			Maker: "Flux " + release.String(), Source: release, Remakes: corrects, OptOutField: record.FieldFluxDrift,
			Reverts: corrects && !optedOut("helm.toolkit.fluxcd.io/driftDetection"),
		}
	}
	if kustomization := source("Kustomization", "kustomize.toolkit.fluxcd.io/"); kustomization.Name != "" {
		return Origin{
			Maker: "Flux " + kustomization.String(), Source: kustomization, Remakes: true, OptOutField: record.FieldFluxReconcile,
			Reverts: !optedOut("kustomize.toolkit.fluxcd.io/reconcile"),
		}
	}
	return Origin{}
}

func (f *Finder) argo(kind string, meta *metav1.ObjectMeta) Origin {
	name := meta.Labels["argocd.argoproj.io/instance"]
	// A tracking ID counts only on the object that it names.
	if app, tracked, _ := strings.Cut(meta.Annotations["argocd.argoproj.io/tracking-id"], ":"); strings.Contains(tracked, "/"+kind+":") && strings.HasSuffix(tracked, "/"+meta.Name) {
		name = app
	}
	// Charts set the instance label too, so it needs other evidence.
	certain := name != "" || slices.ContainsFunc(meta.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == snapshot.ArgoManager })
	name = cmp.Or(name, meta.Labels["app.kubernetes.io/instance"])
	source := snapshot.Ref{Kind: snapshot.KindApplication, Name: name}
	if namespace, app, elsewhere := strings.Cut(name, "_"); elsewhere {
		source.Namespace, source.Name = namespace, app
	}
	// The Application may live in another cluster; then assume that it heals.
	heals := true
	for _, app := range f.snap.Custom[snapshot.KindApplication] {
		if app.GetName() == source.Name && (source.Namespace == "" || source.Namespace == app.GetNamespace()) {
			automated, _ := snapshot.Field(app.Object, "spec", "syncPolicy", "automated").(map[string]any)
			heals = automated["selfHeal"] == true && automated["enabled"] != false
			certain = certain || meta.Annotations["meta.helm.sh/release-name"] == ""
			source.Namespace = app.GetNamespace()
		}
	}
	if !certain {
		return Origin{}
	}
	return Origin{Maker: strings.TrimSpace("Argo CD " + source.String()), Source: source, Reverts: heals, Remakes: heals}
}

const managedBy = "app.kubernetes.io/managed-by"

func (f *Finder) helm(_ string, meta *metav1.ObjectMeta) Origin {
	if release := meta.Annotations["meta.helm.sh/release-name"]; release != "" {
		return Origin{Maker: "Helm release " + snapshot.Ref{Namespace: meta.Annotations["meta.helm.sh/release-namespace"], Name: release}.Path()}
	}
	if meta.Labels[managedBy] == "Helm" {
		return Origin{Maker: strings.TrimSuffix("a Helm chart, as "+meta.Labels["app.kubernetes.io/instance"], ", as ")}
	}
	return Origin{}
}

func (f *Finder) manager(_ string, meta *metav1.ObjectMeta) Origin {
	if len(meta.OwnerReferences) > 0 {
		owner := snapshot.Ref{Kind: meta.OwnerReferences[0].Kind, Namespace: meta.Namespace, Name: meta.OwnerReferences[0].Name}
		return Origin{Maker: "the owner of " + owner.String(), Source: owner}
	}
	return Origin{Maker: meta.Labels[managedBy]}
}
