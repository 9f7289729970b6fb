package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// readChange returns nil if there is none. It comes before the cluster, so that a fault in a file shows at once.
func (c *call) readChange(ctx context.Context, files Files) (*snapshot.Snapshot, error) {
	if len(files.Paths) == 0 {
		return nil, nil
	}
	if slices.Contains(files.Paths, "-") && slices.Contains(c.Files.Paths, "-") {
		return nil, fmt.Errorf("%s and %s cannot both read standard input; save one of them in a file", option.Change, option.From)
	}
	change, err := awaitInput(ctx, files.Snapshot)
	if err != nil {
		return nil, err
	}
	return change, checkIsManifests(change)
}

// checkIsManifests refuses what is not applied as it stands, and would pass unjudged.
func checkIsManifests(change *snapshot.Snapshot) error {
	companions := append([]string{snapshot.KindNamespace, snapshot.KindConfigMap}, change.Unrendered.Installers...)
	isJudged := func(object *snapshot.Stored) bool { return !slices.Contains(companions, object.Kind) }
	switch unrendered := change.Unrendered; {
	case len(change.Nodes) > 0:
		const format = "%s has nodes, so it is a cluster's dump; give that with %s, and only manifests here"
		return fmt.Errorf(format, option.Change, option.From)
	case unrendered.Kustomization != "":
		const format = "%s is for Kustomize, which decides what is applied; pipe the output of 'kubectl kustomize' to %s -"
		return fmt.Errorf(format, unrendered.Kustomization, option.Change)
	case len(unrendered.Installers) > 0 && !slices.ContainsFunc(change.All(), isJudged):
		const format = "%s objects only install other manifests, so there is nothing to judge; render those, and give them with %s"
		return fmt.Errorf(format, unrendered.Installers[0], option.Change)
	}
	return nil
}

// checkChangeFits refuses what would be judged against the wrong objects.
func checkChangeFits(base, change *snapshot.Snapshot, files Files) error {
	if len(base.Nodes) == 0 && len(base.PodsOn("")) < len(base.Pods) {
		return fmt.Errorf("no nodes could be read, so the pods of %s have nowhere to go; add the nodes, or let it list them", option.Change)
	}
	if files.DefaultNamespace != "" {
		return checkSpeltRight(base, change, files.DefaultNamespace)
	}
	// helm template leaves the namespace out unless a chart writes it.
	if ref, others := namesakes(base, change, metav1.NamespaceDefault); len(others) > 0 {
		place := change.PlaceOf(ref)
		const format = "%s:%d: %s would be new, and namespace %s has one of that name; say where the change goes with %s"
		return fmt.Errorf(format, place.File, place.Line, ref, others[0], option.DefaultNamespace)
	}
	return nil
}

// checkSpeltRight refuses a namespace that does not exist, where one of nearly its name has the change's objects.
func checkSpeltRight(base, change *snapshot.Snapshot, namespace string) error {
	ref := snapshot.Ref{Kind: snapshot.KindNamespace, Name: namespace}
	if snapshot.Lookup[corev1.Namespace](base, ref) != nil || change.PlaceOf(ref).File != "" || brings(base, namespace) {
		return nil
	}
	ref, others := namesakes(base, change, namespace)
	for _, other := range others {
		if snapshot.MayMisspell(namespace, other) {
			const format = "there is no namespace %q, and %s has a %s %s; correct %s, or add the new Namespace to the change"
			return fmt.Errorf(format, namespace, other, ref.Kind, ref.Name, option.DefaultNamespace)
		}
	}
	return nil
}

// namesakes finds the first object that a change adds to a namespace, and whose name other namespaces have. It lists those.
func namesakes(base, change *snapshot.Snapshot, namespace string) (added snapshot.Ref, others []string) {
	if !brings(change, namespace) {
		return snapshot.Ref{}, nil
	}
	namespaces := map[snapshot.Ref][]string{}
	for _, object := range base.All() {
		ref := snapshot.Ref{Kind: object.Kind, Namespace: namespace, Name: object.Name}
		if change.PlaceOf(ref).File != "" {
			namespaces[ref] = append(namespaces[ref], object.Namespace)
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(namespaces), snapshot.Ref.Compare) {
		if !slices.Contains(namespaces[ref], namespace) {
			return ref, slices.Sorted(slices.Values(namespaces[ref]))
		}
	}
	return snapshot.Ref{}, nil
}

// brings reports whether a snapshot has anything in a namespace.
func brings(s *snapshot.Snapshot, namespace string) bool {
	return s != nil && slices.ContainsFunc(s.All(), func(object *snapshot.Stored) bool { return object.Namespace == namespace })
}
