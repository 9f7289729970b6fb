package source

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/snapshot"
)

var definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

type customResource struct {
	kind     string
	resource schema.GroupVersionResource
}

func (c customResource) permission() kube.Permission {
	return kube.Permission{Verb: "list", Resource: c.resource.GroupResource().String()}
}

// readDeletions searches every custom kind for finalizers. It only notes a failure, since no verdict depends on it.
func (r *clusterReader) readDeletions(ctx context.Context) error {
	var found snapshot.Deletions
	resources, err := r.readDefinitions(ctx, &found)
	var permissions, missing []kube.Permission
	for _, custom := range resources {
		permissions = append(permissions, custom.permission())
	}
	if err == nil {
		// Asking first keeps hundreds of refusals out of the audit log.
		missing, err = r.Client.MissingPermissions(ctx, permissions)
	}
	if err != nil {
		found.Unsearched = []string{definitions.GroupResource().String()}
		resources = nil
	}
	_ = kube.Each(ctx, resources, func(ctx context.Context, custom customResource) error {
		var objects []snapshot.Finalized
		searched := !slices.Contains(missing, custom.permission())
		if searched {
			var err error
			objects, err = r.readFinalized(ctx, custom)
			searched = err == nil || kube.NotFound(err)
		}
		r.lock.Lock()
		defer r.lock.Unlock()
		found.Finalized = append(found.Finalized, objects...)
		if !searched {
			found.Unsearched = append(found.Unsearched, custom.permission().Resource)
		}
		return nil
	})
	slices.Sort(found.Unsearched)
	slices.SortFunc(found.Finalized, func(a, b snapshot.Finalized) int { return a.Object.Compare(b.Object) })
	r.lock.Lock()
	defer r.lock.Unlock()
	r.header.Deletions = found
	return context.Cause(ctx)
}

func (r *clusterReader) readDefinitions(ctx context.Context, found *snapshot.Deletions) (resources []customResource, err error) {
	// One definition can take a megabyte.
	const definitionsPerPage = 50
	page := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return r.Client.Resource(definitions).List(ctx, options)
	}
	err = kube.EachItem(ctx, page, metav1.ListOptions{Limit: definitionsPerPage}, func(item runtime.Object) error {
		definition, _ := item.(*unstructured.Unstructured)
		spec, _ := definition.Object["spec"].(map[string]any)
		if service, calls := snapshot.Field(spec, "conversion", "webhook", "clientConfig", "service").(map[string]any); calls {
			ref := snapshot.Ref{Kind: snapshot.KindService, Namespace: snapshot.Text(service, "namespace"),
				Name: snapshot.Text(service, "name")}
			found.Converters = append(found.Converters, snapshot.Converter{Definition: definition.GetName(), Service: ref})
		}
		custom := customResource{kind: snapshot.Text(spec, "names", "kind")}
		custom.resource = schema.GroupVersionResource{Group: snapshot.Text(spec, "group"), Resource: snapshot.Text(spec, "names", "plural")}
		for _, version := range snapshot.Maps(spec, "versions") {
			// The stored version needs no conversion.
			if version["served"] == true && (custom.resource.Version == "" || version["storage"] == true) {
				custom.resource.Version = snapshot.Text(version, "name")
			}
		}
		if custom.resource.Version != "" {
			resources = append(resources, custom)
		}
		return nil
	})
	return resources, err
}

func (r *clusterReader) readFinalized(ctx context.Context, custom customResource) (objects []snapshot.Finalized, err error) {
	page := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		// A kind whose conversion webhook is down may never answer.
		ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		return r.Client.Metadata(custom.resource).List(ctx, options)
	}
	err = kube.EachItem(ctx, page, metav1.ListOptions{Limit: pageSize}, func(item runtime.Object) error {
		if object, isObject := item.(metav1.Object); isObject && len(object.GetFinalizers()) > 0 {
			finalized := snapshot.FinalizedOf(custom.kind, custom.resource.Group, object)
			finalized.Managers = finalizerManagers(object)
			objects = append(objects, finalized)
		}
		return nil
	})
	return objects, err
}

func finalizerManagers(object metav1.Object) (managers []string) {
	for _, entry := range object.GetManagedFields() {
		if fields, err := json.Marshal(entry.FieldsV1); err == nil && bytes.Contains(fields, []byte(`"f:finalizers"`)) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}
