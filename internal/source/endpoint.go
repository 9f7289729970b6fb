package source

import (
	"context"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// endpoint lists and watches one kind, at the version that the cluster serves.
type endpoint struct {
	Cluster
	kind     kind
	isCustom bool
}

func (e endpoint) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if e.isCustom {
		return e.Client.Resource(e.kind.resource).List(ctx, options)
	}
	page, err := scheme.Scheme.New(e.kind.resource.GroupVersion().WithKind(e.kind.name + "List"))
	if err != nil {
		return nil, err
	}
	return page, e.request(options).Do(ctx).Into(page)
}

func (e endpoint) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if e.isCustom {
		return e.Client.Resource(e.kind.resource).Watch(ctx, options)
	}
	options.Watch = true
	return e.request(options).Watch(ctx)
}

func (e endpoint) request(options metav1.ListOptions) *rest.Request {
	resource := e.kind.resource
	root := "/apis"
	if resource.Group == "" {
		root = "/api"
	}
	root = path.Join(root, resource.Group, resource.Version)
	if e.kind.name == snapshot.KindConfigMap {
		options.LabelSelector = snapshot.StateLabel
		root = path.Join(root, "namespaces", e.StateNamespace)
	}
	return e.Client.CoreV1().RESTClient().Get().AbsPath(root, resource.Resource).VersionedParams(&options, scheme.ParameterCodec)
}

// trim sets an object's kind, which a list leaves out, and reports whether the object is wanted.
func (e endpoint) trim(object snapshot.Object) bool {
	object.GetObjectKind().SetGroupVersionKind(e.kind.resource.GroupVersion().WithKind(e.kind.name))
	return snapshot.Trim(object)
}
