package source

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/snapshot"
)

const pageSize = 2000

// Cluster reads a live cluster.
type Cluster struct {
	Client         *kube.Client
	StateNamespace string
	// Only, if set, names the kinds to read.
	Only []string
	// Deletions also reads what decides whether objects can be deleted, and Cloud the kinds that stand for things in the cloud.
	Deletions, Cloud bool
}

// Snapshot reads the cluster into memory.
func (c Cluster) Snapshot(ctx context.Context) (*snapshot.Snapshot, error) {
	builder := snapshot.NewBuilder()
	header, err := c.Read(ctx, builder.Add)
	if err != nil {
		return nil, err
	}
	return builder.Build(header), nil
}

type clusterReader struct {
	Cluster
	retry kube.Retry
	// lock guards the sink and all below it.
	lock   sync.Mutex
	sink   Sink
	header snapshot.Header
	// versions maps each custom resource that is installed to the version to read.
	versions     map[schema.GroupResource]string
	undiscovered map[string]error
}

// Read hands every object to the sink. A list that fails is noted in the
// header; only a cluster that does not answer at all is an error.
func (c Cluster) Read(ctx context.Context, sink Sink) (snapshot.Header, error) {
	r := &clusterReader{
		Cluster: c,
		// The transport retries most failures. This covers a body cut short, and a token that has just expired.
		retry:  kube.Retry{Clock: c.Client.Clock, Timeout: time.Second},
		sink:   sink,
		header: snapshot.Header{Context: c.Client.Context, Scalable: map[string]bool{}},
	}
	if err := r.readVersion(ctx); err != nil {
		return r.header, c.Client.Explain(err)
	}
	for _, stage := range r.stages() {
		err := kube.Each(ctx, stage, func(ctx context.Context, read readFunc) error { return read(ctx) })
		if err != nil {
			return r.header, c.Client.Explain(err)
		}
	}
	r.header.TakenAt = c.Client.Clock.Now().UTC()
	slices.SortFunc(r.header.Unread, func(a, b snapshot.Unread) int { return cmp.Compare(a.Resource, b.Resource) })
	return r.header, nil
}

type readFunc func(context.Context) error

// stages groups the reads that may run at the same time.
func (r *clusterReader) stages() [][]readFunc {
	var early, late []readFunc
	all := kinds
	if r.Cloud || r.Only != nil {
		all = slices.Concat(kinds, cloudKinds)
	}
	wantsCustomKind := slices.ContainsFunc(all, func(k kind) bool { return k.custom() && r.wants(k) })
	if wantsCustomKind {
		early = append(early, r.discover)
	}
	if r.Only == nil {
		late = append(late, r.readAutoscalerStatus)
	}
	if r.Deletions {
		late = append(late, r.readDeletions)
	}
	for _, k := range all {
		if !r.wants(k) {
			continue
		}
		read := func(ctx context.Context) error { return r.readKind(ctx, k) }
		if k.afterPods {
			late = append(late, read)
		} else {
			early = append(early, read)
		}
	}
	return [][]readFunc{early, late}
}

func (r *clusterReader) wants(k kind) bool {
	return !k.manifestsOnly && (r.Only == nil || slices.Contains(r.Only, k.name))
}

func (r *clusterReader) readKind(ctx context.Context, k kind) error {
	resource := k.resource
	var err error
	if k.custom() {
		resource.Version = r.versions[resource.GroupResource()]
		err = r.undiscovered[resource.Group]
	}
	if resource.Version != "" {
		err = r.list(ctx, k, resource)
	}
	switch {
	case err == nil || (k.custom() && apierrors.IsNotFound(err)):
		return nil
	case ctx.Err() != nil || apierrors.IsUnauthorized(err) || kube.Gone(err):
		return err
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	r.header.Unread = append(r.header.Unread, snapshot.Unread{
		Kind:      k.name,
		Resource:  resource.GroupResource().String(),
		Forbidden: apierrors.IsForbidden(err),
		Error:     kube.WithoutURL(err).Error(),
	})
	return nil
}

func (r *clusterReader) list(ctx context.Context, k kind, resource schema.GroupVersionResource) error {
	readPage := func(ctx context.Context, options metav1.ListOptions) (page runtime.Object, err error) {
		err = r.retry.Do(ctx, func(ctx context.Context) (err error) {
			page, err = r.page(ctx, k, resource, options)
			return err
		})
		return page, err
	}
	gvk := resource.GroupVersion().WithKind(k.name)
	emit := func(item runtime.Object) error { return r.emit(gvk, item) }
	return kube.EachItem(ctx, readPage, metav1.ListOptions{Limit: pageSize}, emit)
}

func (r *clusterReader) page(
	ctx context.Context, k kind, resource schema.GroupVersionResource, options metav1.ListOptions,
) (runtime.Object, error) {
	if k.custom() {
		return r.Client.Resource(resource).List(ctx, options)
	}
	if k.name == snapshot.KindConfigMap {
		options.LabelSelector = snapshot.StateLabel
		return r.Client.ConfigMaps(r.StateNamespace).List(ctx, options)
	}
	root := "/apis"
	if resource.Group == "" {
		root = "/api"
	}
	page, err := scheme.Scheme.New(resource.GroupVersion().WithKind(k.name + "List"))
	if err != nil {
		return nil, err
	}
	request := r.Client.CoreV1().RESTClient().Get().AbsPath(path.Join(root, resource.Group, resource.Version, resource.Resource))
	return page, request.VersionedParams(&options, scheme.ParameterCodec).Do(ctx).Into(page)
}

func (r *clusterReader) emit(kind schema.GroupVersionKind, item runtime.Object) error {
	object, isObject := item.(snapshot.Object)
	if !isObject {
		return fmt.Errorf("the server sent a %T for %s", item, kind.Kind)
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	if !snapshot.Trim(object) {
		return nil
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.sink(kind.Kind, object, snapshot.Place{})
}

// readAutoscalerStatus only notes a failure: few plans turn on that status.
func (r *clusterReader) readAutoscalerStatus(ctx context.Context) error {
	status, err := r.Client.ConfigMaps(metav1.NamespaceSystem).Get(ctx, snapshot.AutoscalerStatus, metav1.GetOptions{})
	if err == nil {
		return r.emit(schema.GroupVersionKind{Version: "v1", Kind: snapshot.KindConfigMap}, status)
	}
	if !apierrors.IsNotFound(err) {
		r.lock.Lock()
		defer r.lock.Unlock()
		r.header.AutoscalerUnread = kube.WithoutURL(err).Error()
	}
	return nil
}
