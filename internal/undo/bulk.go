package undo

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// bulk answers the first read of each PDB and of its record, in a step that is taken for many, from two lists.
// That is safe because each write names the version that was read, and a step that is repeated reads for itself.
type bulk struct {
	holder *Holder

	lock    sync.Mutex
	expires time.Time
	failed  bool
	pdbs    map[snapshot.Ref]*policyv1.PodDisruptionBudget
	records map[string]*corev1.ConfigMap
	// unread has the PDBs, and the records' ConfigMaps, whose first read is still to come.
	unread map[snapshot.Ref]bool
}

type bulkKey struct{}

func pdbsAmong(refs []snapshot.Ref) []snapshot.Ref {
	return filter(refs, func(ref snapshot.Ref) bool { return ref.Kind == snapshot.KindBudget })
}

// manyPDBs reports whether a request for each would be a load on the API server.
func manyPDBs(refs []snapshot.Ref) bool {
	const many = 50
	return len(pdbsAmong(refs)) >= many
}

// inBulk returns a context for one step on all these objects.
func (h *Holder) inBulk(ctx context.Context, refs []snapshot.Ref) context.Context {
	if !manyPDBs(refs) {
		return ctx
	}
	b := &bulk{holder: h, unread: map[snapshot.Ref]bool{}}
	for _, ref := range pdbsAmong(refs) {
		b.unread[ref] = true
		b.unread[recordOf(ref)] = true
	}
	return context.WithValue(ctx, bulkKey{}, b)
}

func recordOf(object snapshot.Ref) snapshot.Ref {
	return snapshot.Ref{Kind: snapshot.KindConfigMap, Name: record.Name(object)}
}

func objectsOf(edits []fix.Edit) (refs []snapshot.Ref) {
	for _, edit := range edits {
		refs = append(refs, edit.Object)
	}
	return refs
}

// readInBulk reports whether it has answered. A nil answer then means that there is no such object.
func readInBulk[T any](ctx context.Context, ref snapshot.Ref, pick func(*bulk) *T) (object *T, answered bool) {
	b, _ := ctx.Value(bulkKey{}).(*bulk)
	if b == nil {
		return nil, false
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	if !b.unread[ref] {
		return nil, false
	}
	delete(b.unread, ref)
	if !b.failed && b.holder.Clock.Now().After(b.expires) {
		// Single reads meet the same error, and deal with it.
		b.failed = b.list(ctx) != nil
	}
	return pick(b), !b.failed
}

// list reads the PDBs first: if another run has changed one, that run's record is already there.
func (b *bulk) list(ctx context.Context) error {
	h := b.holder
	start := h.Clock.Now()
	// A typed list comes as protobuf, which costs the server a fraction of JSON.
	pdbs, _, err := kube.ListAll[*policyv1.PodDisruptionBudget](ctx, h.client.PDBs(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	records, _, err := kube.ListAll[*corev1.ConfigMap](ctx, h.configMaps(), metav1.ListOptions{LabelSelector: snapshot.StateLabel})
	if err != nil {
		return err
	}
	b.pdbs = map[snapshot.Ref]*policyv1.PodDisruptionBudget{}
	for _, pdb := range pdbs {
		b.pdbs[snapshot.BudgetRef(pdb)] = pdb
	}
	b.records = map[string]*corev1.ConfigMap{}
	for _, configMap := range records {
		b.records[configMap.Name] = configMap
	}
	// The lists are too young for a live run to have been taken for dead since, unless they are slow to read.
	b.expires = h.Clock.Now().Add(max(h.RenewEvery, 5*h.Clock.Since(start)))
	return nil
}
