package hold

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

func (h *Holder) resource(r *record.Record) dynamic.ResourceInterface {
	return h.client.Dynamic.Resource(r.Resource()).Namespace(r.Object.Namespace)
}

// fetch returns nil if the object is gone.
func (h *Holder) fetch(ctx context.Context, r *record.Record) (*unstructured.Unstructured, error) {
	object, err := h.resource(r).Get(ctx, r.Object.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && slices.Contains(snapshot.PolicyKinds, r.Object.Kind) {
		// With Kyverno uninstalled, the server's own 404 is a bare one too.
		return nil, nil
	} else if err != nil {
		return nil, ignoreNotFound(err)
	}
	return object, nil
}

func dryRunIf(rehearsal bool) []string {
	if rehearsal {
		return []string{metav1.DryRunAll}
	}
	return nil
}

// patch sets fields, but only on the very version of the object that was read.
func (h *Holder) patch(ctx context.Context, r *record.Record, object *unstructured.Unstructured, fields map[string]any, rehearsal bool) error {
	wanted := object.DeepCopy()
	for field, value := range fields {
		if err := record.Set(wanted.Object, field, value); err != nil {
			return err
		}
	}
	// Leaving the version out of the original puts it in the patch.
	original := object.DeepCopy()
	original.SetResourceVersion("")
	before, err := json.Marshal(original.Object)
	if err != nil {
		return err
	}
	after, err := json.Marshal(wanted.Object)
	if err != nil {
		return err
	}
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return err
	}
	_, err = h.resource(r).Patch(ctx, r.Object.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.FieldManager, DryRun: dryRunIf(rehearsal)})
	return ignoreNotFound(err)
}

func (h *Holder) remove(ctx context.Context, r *record.Record, object *unstructured.Unstructured, rehearsal bool) error {
	uid, version := object.GetUID(), object.GetResourceVersion()
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid, ResourceVersion: &version}, DryRun: dryRunIf(rehearsal)}
	return ignoreNotFound(h.resource(r).Delete(ctx, r.Object.Name, options))
}

// differing drops the fields that already have their wanted value. A count is
// only ever raised: a workload may have been scaled up since the plan.
func differing(object *unstructured.Unstructured, wanted map[string]any) map[string]any {
	fields := map[string]any{}
	for field, value := range wanted {
		current := record.Get(object.Object, field)
		have, counted := current.(int64)
		if want, _ := value.(int64); !record.Same(current, value) && (!counted || have < want) {
			fields[field] = value
		}
	}
	return fields
}

// originalBudget is a PDB with our changes taken back, and only what it takes to make it anew.
func originalBudget(r *record.Record, object *unstructured.Unstructured) (*policyv1.PodDisruptionBudget, error) {
	original := object.DeepCopy()
	for field, change := range r.Fields {
		if err := record.Set(original.Object, field, change.Original); err != nil {
			return nil, err
		}
	}
	var pdb policyv1.PodDisruptionBudget
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(original.Object, &pdb); err != nil {
		return nil, fmt.Errorf("read the PDB: %w", err)
	}
	return recreatable(r, &pdb), nil
}

func recreatable(r *record.Record, pdb *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{Spec: pdb.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: r.Object.Name, Namespace: r.Object.Namespace, Labels: pdb.Labels, Annotations: pdb.Annotations, OwnerReferences: pdb.OwnerReferences,
	}}
}
