package source

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// installers are the kinds whose controllers render and apply other manifests.
var installers = []schema.GroupKind{
	{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"},
	{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"},
	{Group: "argoproj.io", Kind: "Application"},
	{Group: "argoproj.io", Kind: "ApplicationSet"},
	{Group: "helm.cattle.io", Kind: "HelmChart"},
}

// noteKustomization goes by a file's name, as Kustomize does. Such a file needs no kind.
func (c *collector) noteKustomization(name string) {
	if slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, path.Base(filepath.ToSlash(name))) {
		c.unrendered.Kustomization = cmp.Or(c.unrendered.Kustomization, name)
	}
}

func (c *collector) noteInstaller(t typeName) {
	kind := schema.FromAPIVersionAndKind(t.apiVersion, t.kind).GroupKind()
	if kind.Group == "kustomize.config.k8s.io" {
		c.unrendered.Kustomization = cmp.Or(c.unrendered.Kustomization, c.current.name)
	}
	if slices.Contains(installers, kind) && !slices.Contains(c.unrendered.Installers, kind.Kind) {
		c.unrendered.Installers = append(c.unrendered.Installers, kind.Kind)
	}
}
