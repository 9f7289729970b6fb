// Command karpenter runs the real Karpenter with its kwok provider, for the lab. It installs Karpenter's kinds first.
// Karpenter's own command always listens on every interface, and this one opens no port.
// It is a module of its own, as Karpenter needs older Kubernetes libraries than drainguard.
package main

import (
	"context"
	"errors"
	"log"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	kwokapis "sigs.k8s.io/karpenter/kwok/apis"
	kwok "sigs.k8s.io/karpenter/kwok/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/apis"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

func main() {
	ctrl.SetLogger(zap.New())
	if err := run(injection.WithOptionsOrDie(context.Background(), options.Injectables...)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	config := ctrl.GetConfigOrDie()
	config.UserAgent = "karpenter"
	if err := installKinds(ctx, config); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics:     server.Options{BindAddress: "0"},
		BaseContext: func() context.Context { return ctx },
	})
	if err != nil {
		return err
	}
	if err := addIndexes(ctx, manager); err != nil {
		return err
	}
	machines, err := kwok.ConstructInstanceTypes(ctx)
	if err != nil {
		return err
	}
	api := manager.GetClient()
	cloud := kwok.NewCloudProvider(ctx, api, machines)
	recorder := events.NewRecorder(manager.GetEventRecorderFor("karpenter")) //nolint:staticcheck // Karpenter takes only this kind.
	cluster := state.NewCluster(clock.RealClock{}, api, cloud)
	overlays := nodeoverlay.NewInstanceTypeStore()
	for _, controller := range controllers.NewControllers(ctx, manager, clock.RealClock{}, api, recorder, cloud, cloud, cluster, overlays) {
		if err := controller.Register(ctx, manager); err != nil {
			return err
		}
	}
	return manager.Start(ctx)
}

func installKinds(ctx context.Context, config *rest.Config) error {
	api := apiextensions.NewForConfigOrDie(config)
	for _, crd := range slices.Concat(apis.CRDs, kwokapis.CRDs) {
		_, err := api.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{})
		if client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			served, err := api.Discovery().ServerResourcesForGroupVersion(crd.Spec.Group + "/" + crd.Spec.Versions[0].Name)
			isIt := func(resource metav1.APIResource) bool { return resource.Name == crd.Spec.Names.Plural }
			return err == nil && slices.ContainsFunc(served.APIResources, isIt), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addIndexes adds the fields by which Karpenter's controllers look objects up in their cache.
func addIndexes(ctx context.Context, m ctrl.Manager) error {
	attachedTo := func(attachment *storagev1.VolumeAttachment) string { return attachment.Spec.NodeName }
	classOfClaim := func(claim *karpv1.NodeClaim) *karpv1.NodeClassReference { return claim.Spec.NodeClassRef }
	classOfPool := func(pool *karpv1.NodePool) *karpv1.NodeClassReference { return pool.Spec.Template.Spec.NodeClassRef }
	return errors.Join(
		index(ctx, m, &corev1.Pod{}, "spec.nodeName", func(pod *corev1.Pod) string { return pod.Spec.NodeName }),
		index(ctx, m, &corev1.Node{}, "spec.providerID", func(node *corev1.Node) string { return node.Spec.ProviderID }),
		index(ctx, m, &storagev1.VolumeAttachment{}, "spec.nodeName", attachedTo),
		index(ctx, m, &karpv1.NodeClaim{}, "status.providerID", func(claim *karpv1.NodeClaim) string { return claim.Status.ProviderID }),
		indexClass(ctx, m, &karpv1.NodeClaim{}, "spec.nodeClassRef", classOfClaim),
		indexClass(ctx, m, &karpv1.NodePool{}, "spec.template.spec.nodeClassRef", classOfPool),
	)
}

func indexClass[T client.Object](ctx context.Context, m ctrl.Manager, kind T, path string, of func(T) *karpv1.NodeClassReference) error {
	return errors.Join(
		index(ctx, m, kind, path+".group", func(object T) string { return of(object).Group }),
		index(ctx, m, kind, path+".kind", func(object T) string { return of(object).Kind }),
		index(ctx, m, kind, path+".name", func(object T) string { return of(object).Name }),
	)
}

func index[T client.Object](ctx context.Context, m ctrl.Manager, kind T, field string, value func(T) string) error {
	return m.GetFieldIndexer().IndexField(ctx, kind, field, func(object client.Object) []string { return []string{value(object.(T))} })
}
