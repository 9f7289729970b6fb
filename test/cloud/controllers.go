package cloud

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/test/lab"
)

// The Deployments of the controllers. Each does its work only while it has a Ready pod.
const (
	BalancerController = "kube-system/aws-load-balancer-controller"
	DiskController     = "kube-system/ebs-csi-controller"
	Karpenter          = "kube-system/karpenter"
)

// Controllers stand in for the controllers that make and delete balancers, disks and machines.
type Controllers struct {
	cluster *lab.Cluster

	mu sync.Mutex
	// ledger has what the cloud bills for, by the UID of the object that it was made for.
	ledger map[types.UID]string
}

var (
	services   = schema.GroupVersionResource{Version: "v1", Resource: "services"}
	ingresses  = schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"}
	gateways   = schema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "gateways"}
	nodePools  = schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodepools"}
	nodeClaims = schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodeclaims"}
)

// StartControllers runs them on a node until the test ends. The StorageClasses are "disk", which is the default, and "retained".
func StartControllers(cluster *lab.Cluster, node string) *Controllers {
	c := &Controllers{cluster: cluster, ledger: map[types.UID]string{}}
	approved := "metadata: {annotations: {api-approved.kubernetes.io: unapproved}, "
	cluster.Add(
		strings.Replace(lab.CRD(gateways.Group, "Gateway", "gateways", "Namespaced"), "metadata: {", approved, 1),
		lab.CRD(nodePools.Group, "NodePool", "nodepools", "Cluster"),
		lab.CRD(nodeClaims.Group, "NodeClaim", "nodeclaims", "Cluster"),
		"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk, "+
			"annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}, provisioner: ebs.csi.aws.com}",
		"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: retained}, "+
			"provisioner: ebs.csi.aws.com, reclaimPolicy: Retain}")
	for key, step := range map[string]func(context.Context){BalancerController: c.balancers, DiskController: c.disks,
		Karpenter: c.machines} {
		cluster.Add(lab.Deployment(key, 1).On(node))
		namespace, name, _ := strings.Cut(key, "/")
		cluster.Background(100*time.Millisecond, func(ctx context.Context) {
			pods, err := cluster.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "app=" + name})
			if err == nil && slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return lab.IsReady(&pod) }) {
				step(ctx)
			}
		})
	}
	return c
}

// Ledger names what is in the cloud, each by the object that it was made for, as in "Service shop/web".
func (c *Controllers) Ledger() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Values(c.ledger))
}

func (c *Controllers) book(kind string, object metav1.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ledger[object.GetUID()] = kind + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}

func (c *Controllers) strike(uid types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.ledger, uid)
}

func (c *Controllers) list(ctx context.Context, resource schema.GroupVersionResource) []unstructured.Unstructured {
	list, err := c.cluster.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	return list.Items
}

// inParallel ignores errors, as the next round tries again.
func inParallel[T any](ctx context.Context, items []T, do func(*T)) {
	_ = kube.Each(ctx, items, func(_ context.Context, item T) error {
		do(&item)
		return nil
	})
}

func (c *Controllers) setFinalizers(ctx context.Context, resource schema.GroupVersionResource, o *unstructured.Unstructured,
	to ...string) bool {
	o.SetFinalizers(to)
	_, err := c.cluster.Dynamic.Resource(resource).Namespace(o.GetNamespace()).Update(ctx, o, metav1.UpdateOptions{})
	return err == nil
}

func (c *Controllers) balancers(ctx context.Context) {
	for resource, finalizer := range map[schema.GroupVersionResource]string{
		services: "service.k8s.aws/resources", ingresses: "ingress.k8s.aws/resources", gateways: "gateway.k8s.aws/alb",
	} {
		inParallel(ctx, c.list(ctx, resource), func(o *unstructured.Unstructured) {
			spec := fmt.Sprint(o.Object["spec"])
			protected := strings.Contains(fmt.Sprint(o.GetAnnotations()), "deletion_protection.enabled=true")
			switch held := slices.Contains(o.GetFinalizers(), finalizer); {
			case o.GetDeletionTimestamp() != nil && held && !protected:
				c.strike(o.GetUID())
				c.setFinalizers(ctx, resource, o)
			case held || o.GetDeletionTimestamp() != nil:
			case strings.Contains(spec, "type:LoadBalancer") || strings.Contains(spec, "ClassName:alb"):
				if c.setFinalizers(ctx, resource, o, finalizer) {
					c.book(o.GetKind(), o)
				}
			}
		})
	}
}

func (c *Controllers) disks(ctx context.Context) {
	api := c.cluster.Client.CoreV1()
	claims, claimsErr := api.PersistentVolumeClaims("").List(ctx, metav1.ListOptions{})
	volumes, volumesErr := api.PersistentVolumes().List(ctx, metav1.ListOptions{})
	if claimsErr != nil || volumesErr != nil {
		return
	}
	made := map[types.UID]bool{}
	for _, pv := range volumes.Items {
		made[pv.Spec.ClaimRef.UID] = true
	}
	inParallel(ctx, claims.Items, func(claim *corev1.PersistentVolumeClaim) {
		if !made[claim.UID] && claim.DeletionTimestamp == nil {
			if _, err := api.PersistentVolumes().Create(ctx, volumeFor(claim), metav1.CreateOptions{}); err == nil {
				c.book("PersistentVolumeClaim", claim)
			}
		}
	})
	inParallel(ctx, volumes.Items, func(pv *corev1.PersistentVolume) {
		if pv.Status.Phase == corev1.VolumeReleased && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
			c.strike(pv.Spec.ClaimRef.UID)
			_ = api.PersistentVolumes().Delete(ctx, pv.Name, metav1.DeleteOptions{})
		}
	})
}

func volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	const driver = "ebs.csi.aws.com"
	pv := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{
		Capacity:                      claim.Spec.Resources.Requests,
		AccessModes:                   claim.Spec.AccessModes,
		StorageClassName:              *claim.Spec.StorageClassName,
		PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
		ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
	}}
	pv.Name = "pvc-" + string(claim.UID)
	pv.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": driver}
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: pv.Name}
	if pv.Spec.StorageClassName == "retained" {
		pv.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	}
	return pv
}

// machines keeps one machine, with a node of the same name, for each NodePool. It obeys PDBs and the do-not-disrupt mark.
func (c *Controllers) machines(ctx context.Context) {
	claims := c.list(ctx, nodeClaims)
	for _, pool := range c.list(ctx, nodePools) {
		name := pool.GetName() + "-1"
		if slices.ContainsFunc(claims, func(claim unstructured.Unstructured) bool { return claim.GetName() == name }) {
			continue
		}
		_ = c.cluster.Try(func(cluster *lab.Cluster) {
			cluster.Add(fmt.Sprintf(`{apiVersion: karpenter.sh/v1, kind: NodeClaim,
  metadata: {name: %s, finalizers: [karpenter.sh/termination]}, status: {nodeName: %[1]s}}`, name))
			c.book("NodeClaim", cluster.Get("nodeclaims.karpenter.sh", name))
			cluster.Add(lab.Node(name).Label("karpenter.sh/nodepool", pool.GetName()))
		})
	}
	for _, claim := range claims {
		if claim.GetDeletionTimestamp() != nil && c.terminate(claim.GetName()) {
			c.strike(claim.GetUID())
			c.setFinalizers(ctx, nodeClaims, &claim)
		}
	}
}

func (c *Controllers) terminate(node string) (gone bool) {
	_ = c.cluster.Try(func(cluster *lab.Cluster) {
		cluster.Patch("nodes", node, "{spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}}")
		pods := cluster.PodsOn(node)
		for _, pod := range pods {
			if pod.Annotations["karpenter.sh/do-not-disrupt"] == "" {
				_ = cluster.Evict(pod, false)
			}
		}
		if len(pods) == 0 {
			cluster.Delete("nodes", node)
			gone = true
		}
	})
	return gone
}

// GitOps makes the objects in these YAML documents again whenever one is missing, until it is stopped.
func GitOps(cluster *lab.Cluster, documents ...string) (stop func()) {
	for _, document := range documents {
		cluster.Apply(document)
	}
	return cluster.Background(150*time.Millisecond, func(context.Context) {
		for _, document := range documents {
			_ = cluster.Try(func(cluster *lab.Cluster) { cluster.Apply(document) })
		}
	})
}
