package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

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
	if err == nil && len(change.Nodes) > 0 {
		const format = "%s has nodes, so it is a cluster's dump; give that with %s, and only manifests here"
		return nil, fmt.Errorf(format, option.Change, option.From)
	}
	return change, err
}

// checkChangeFits refuses what would be judged against the wrong objects.
func checkChangeFits(base, change *snapshot.Snapshot, files Files) error {
	if len(base.Nodes) == 0 && len(base.PodsOn("")) < len(base.Pods) {
		return fmt.Errorf("no nodes could be read, so the pods of %s have nowhere to go; add the nodes, or let it list them", option.Change)
	}
	if files.DefaultNamespace != "" || !brings(change, metav1.NamespaceDefault) {
		return nil
	}
	// helm template leaves the namespace out unless a chart writes it.
	namespaces := map[snapshot.Ref][]string{}
	for _, object := range base.All() {
		ref := snapshot.Ref{Kind: object.Kind, Namespace: metav1.NamespaceDefault, Name: object.Name}
		if change.PlaceOf(ref).File != "" {
			namespaces[ref] = append(namespaces[ref], object.Namespace)
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(namespaces), snapshot.Ref.Compare) {
		if !slices.Contains(namespaces[ref], metav1.NamespaceDefault) {
			place := change.PlaceOf(ref)
			const format = "%s:%d: %s would be new, and namespace %s has one of that name; say where the change goes with %s"
			return fmt.Errorf(format, place.File, place.Line, ref, slices.Min(namespaces[ref]), option.DefaultNamespace)
		}
	}
	return nil
}

// brings reports whether a change has anything in a namespace.
func brings(change *snapshot.Snapshot, namespace string) bool {
	return change != nil && slices.ContainsFunc(change.All(), func(object *snapshot.Stored) bool { return object.Namespace == namespace })
}
