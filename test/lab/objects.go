package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
)

type builder interface{ Object() runtime.Object }

// Add creates objects in order. Each is a builder, a typed object or YAML text.
func (c *Cluster) Add(items ...any) {
	c.t.Helper()
	for _, item := range items {
		c.Must(c.plane.add(item))
	}
}

// Apply creates or updates the objects in YAML documents, with their status if given.
func (c *Cluster) Apply(documents string) {
	c.t.Helper()
	c.Must(c.plane.apply(documents))
}

// Get reads one object. The resource is as kubectl takes it in full, such as
// "deployments" or "clusterpolicies.kyverno.io"; key is "namespace/name" or "name".
func (c *Cluster) Get(resource, key string) *unstructured.Unstructured {
	c.t.Helper()
	client, name := c.locate(resource, key)
	object, err := client.Get(c.Ctx, name, metav1.GetOptions{})
	c.Must(err)
	return object
}

// List reads all objects of a resource; none if the server does not have it.
func (c *Cluster) List(resource string) []unstructured.Unstructured {
	c.t.Helper()
	gvr, err := c.plane.resolve(resource)
	if meta.IsNoMatchError(err) {
		return nil
	}
	c.Must(err)
	list, err := c.Dynamic.Resource(gvr).List(c.Ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	c.Must(err)
	return list.Items
}

// Patch applies a merge patch, written in YAML or JSON.
func (c *Cluster) Patch(resource, key, patch string, subresource ...string) {
	c.t.Helper()
	client, name := c.locate(resource, key)
	var fields map[string]any
	c.Must(yaml.Unmarshal([]byte(patch), &fields))
	body, err := json.Marshal(fields)
	c.Must(err)
	_, err = client.Patch(c.Ctx, name, types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
	c.Must(err)
}

// Delete deletes one object, without waiting for it to go.
func (c *Cluster) Delete(resource, key string) {
	c.t.Helper()
	client, name := c.locate(resource, key)
	c.Must(client.Delete(c.Ctx, name, metav1.DeleteOptions{}))
}

func (c *Cluster) locate(resource, key string) (dynamic.ResourceInterface, string) {
	c.t.Helper()
	gvr, err := c.plane.resolve(resource)
	c.Must(err)
	id := objectMeta(key)
	return c.Dynamic.Resource(gvr).Namespace(id.Namespace), id.Name
}

func (p *plane) resolve(resource string) (schema.GroupVersionResource, error) {
	return p.mapper.ResourceFor(schema.ParseGroupResource(resource).WithVersion(""))
}

func (p *plane) add(item any) error {
	switch item := item.(type) {
	case string:
		return p.apply(item)
	case *Workload:
		p.placer.expect(item.meta.Namespace+"/"+item.meta.Name, item.nodes)
		return p.create(item.Object())
	case builder:
		return p.create(item.Object())
	case runtime.Object:
		return p.create(item)
	}
	return fmt.Errorf("cannot add a %T", item)
}

func (p *plane) create(typed runtime.Object) error {
	kinds, _, err := scheme.Scheme.ObjectKinds(typed)
	if err != nil {
		return err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(kinds[0])
	return p.write(object, func(client dynamic.ResourceInterface) error {
		_, err := client.Create(p.ctx, object, metav1.CreateOptions{})
		return err
	})
}

func (p *plane) apply(documents string) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(documents))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(object.Object) == 0 {
			continue
		}
		if err := p.applyOne(object); err != nil {
			return err
		}
	}
}

func (p *plane) applyOne(object *unstructured.Unstructured) error {
	options := metav1.ApplyOptions{FieldManager: "lab", Force: true}
	err := p.write(object, func(client dynamic.ResourceInterface) error {
		_, err := client.Apply(p.ctx, object.GetName(), object, options)
		if err == nil && object.Object["status"] != nil {
			_, err = client.ApplyStatus(p.ctx, object.GetName(), object, options)
		}
		return err
	})
	if err != nil || object.GetKind() != "CustomResourceDefinition" {
		return err
	}
	return p.await(object.GetName()+" to be served", func() error {
		p.mapper.Reset()
		gvr, err := p.resolve(object.GetName())
		if err == nil {
			_, err = p.dynamic.Resource(gvr).List(p.ctx, metav1.ListOptions{})
		}
		return err
	})
}

// write runs send, making the object's namespace if that is missing.
func (p *plane) write(object *unstructured.Unstructured, send func(dynamic.ResourceInterface) error) error {
	kind := object.GroupVersionKind()
	mapping, err := p.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	if name := object.GetNamespace(); name != "" {
		namespaces := p.client.CoreV1().Namespaces()
		if _, err = namespaces.Get(p.ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			_, err = namespaces.Create(p.ctx, &corev1.Namespace{ObjectMeta: objectMeta(name)}, metav1.CreateOptions{})
		}
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	if err := send(p.dynamic.Resource(mapping.Resource).Namespace(object.GetNamespace())); err != nil {
		return fmt.Errorf("add %s %s: %w", kind.Kind, Key(object), err)
	}
	return nil
}

// Key is "namespace/name", or "name" for a cluster-scoped object.
func Key(object metav1.Object) string {
	return strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}

func objectMeta(key string) metav1.ObjectMeta {
	id := metav1.ObjectMeta{Name: key, Labels: map[string]string{}, Annotations: map[string]string{}}
	if namespace, name, ok := strings.Cut(key, "/"); ok {
		id.Namespace, id.Name = namespace, name
	}
	return id
}

func controllerRef(owner *unstructured.Unstructured) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
}
