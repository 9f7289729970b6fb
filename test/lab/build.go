package lab

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// PoolLabel is the node label that [NodeBuilder.Pool] sets.
const PoolLabel = "kubernetes.azure.com/agentpool"

// NodeBuilder builds a node for [Cluster.Add].
type NodeBuilder struct{ node corev1.Node }

// Node is a Ready node with 8 CPUs, 32 GiB and room for 110 pods.
func Node(name string) *NodeBuilder {
	n := &NodeBuilder{corev1.Node{ObjectMeta: objectMeta(name), Status: corev1.NodeStatus{
		Capacity: corev1.ResourceList{}, Allocatable: corev1.ResourceList{},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
	}}}
	return n.Label(corev1.LabelHostname, name).Label(corev1.LabelOSStable, "linux").
		Has("cpu", "8").Has("memory", "32Gi").Has("pods", "110")
}

// Label sets a label.
func (n *NodeBuilder) Label(key, value string) *NodeBuilder { n.node.Labels[key] = value; return n }

// Pool puts the node in an AKS node pool.
func (n *NodeBuilder) Pool(name string) *NodeBuilder { return n.Label(PoolLabel, name) }

// Zone puts the node in a zone.
func (n *NodeBuilder) Zone(name string) *NodeBuilder { return n.Label(corev1.LabelTopologyZone, name) }

// Has sets how much of a resource the node offers.
func (n *NodeBuilder) Has(name corev1.ResourceName, quantity string) *NodeBuilder {
	n.node.Status.Capacity[name] = resource.MustParse(quantity)
	n.node.Status.Allocatable[name] = resource.MustParse(quantity)
	return n
}

// Taint adds a NoSchedule taint.
func (n *NodeBuilder) Taint(key, value string) *NodeBuilder {
	n.node.Spec.Taints = append(n.node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
	return n
}

// With makes any other change.
func (n *NodeBuilder) With(edit func(*corev1.Node)) *NodeBuilder { edit(&n.node); return n }

// Object returns the node.
func (n *NodeBuilder) Object() runtime.Object { return n.node.DeepCopy() }

// Budget builds a PodDisruptionBudget for [Cluster.Add].
type Budget struct{ pdb policyv1.PodDisruptionBudget }

// PDB is a budget "namespace/NAME" that selects app=NAME, and has no limit yet.
func PDB(key string) *Budget {
	b := &Budget{policyv1.PodDisruptionBudget{ObjectMeta: objectMeta(key)}}
	return b.For(b.pdb.Name)
}

// For selects the pods of another workload.
func (b *Budget) For(app string) *Budget { return b.Matching(map[string]string{"app": app}) }

// Matching selects by labels. With none it selects every pod in the namespace.
func (b *Budget) Matching(labels map[string]string) *Budget {
	b.pdb.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
	return b
}

// MinAvailable takes a count or a percentage.
func (b *Budget) MinAvailable(value string) *Budget {
	b.pdb.Spec.MinAvailable = new(intstr.Parse(value))
	return b
}

// MaxUnavailable takes a count or a percentage.
func (b *Budget) MaxUnavailable(value string) *Budget {
	b.pdb.Spec.MaxUnavailable = new(intstr.Parse(value))
	return b
}

// AlwaysAllow lets unready pods go whatever the budget.
func (b *Budget) AlwaysAllow() *Budget {
	b.pdb.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	return b
}

// Label sets a label on the budget itself.
func (b *Budget) Label(key, value string) *Budget { b.pdb.Labels[key] = value; return b }

// Helm marks the budget as part of a release.
func (b *Budget) Helm(release string) *Budget { markHelm(&b.pdb.ObjectMeta, release); return b }

// OwnedBy sets the controlling owner.
func (b *Budget) OwnedBy(owner *unstructured.Unstructured) *Budget {
	b.pdb.OwnerReferences = controllerRef(owner)
	return b
}

// With makes any other change.
func (b *Budget) With(edit func(*policyv1.PodDisruptionBudget)) *Budget { edit(&b.pdb); return b }

// Object returns the budget.
func (b *Budget) Object() runtime.Object { return b.pdb.DeepCopy() }

func markHelm(object *metav1.ObjectMeta, release string) {
	object.Labels["app.kubernetes.io/managed-by"] = "Helm"
	maps.Copy(object.Annotations, map[string]string{
		"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": object.Namespace,
	})
}

// Service is a Service "namespace/NAME" that selects app=NAME.
func Service(key string) *corev1.Service {
	id := objectMeta(key)
	return &corev1.Service{ObjectMeta: id, Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": id.Name}, Ports: []corev1.ServicePort{{Port: 443}},
	}}
}

// AddVolume adds a claim, bound to a volume "pv-NAME" that only nodes with the
// given label can reach. With the hostname label it is a local volume, and
// otherwise a CSI disk.
func (c *Cluster) AddVolume(claim, label, value string) {
	c.t.Helper()
	id, class := objectMeta(claim), "lab"
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume := &corev1.PersistentVolume{ObjectMeta: objectMeta("pv-" + id.Name), Spec: corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes, StorageClassName: class,
		ClaimRef: &corev1.ObjectReference{Namespace: id.Namespace, Name: id.Name},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
		}}}},
	}}
	if label == corev1.LabelHostname {
		volume.Spec.Local = &corev1.LocalVolumeSource{Path: "/mnt/" + id.Name}
	} else {
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk.lab.example.com", VolumeHandle: id.Name}
	}
	c.Add(volume, &corev1.PersistentVolumeClaim{ObjectMeta: id, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: modes, StorageClassName: &class, VolumeName: volume.Name,
		Resources: corev1.VolumeResourceRequirements{Requests: size},
	}})
	c.Until(claim+" to be bound", func() bool {
		got, err := c.Client.CoreV1().PersistentVolumeClaims(id.Namespace).Get(c.Ctx, id.Name, metav1.GetOptions{})
		return err == nil && got.Status.Phase == corev1.ClaimBound
	})
}

// GeneratedBy gives it the labels of a ClusterPolicy whose one rule has the same name.
func (b *Budget) GeneratedBy(policy string) *Budget {
	return b.Label("app.kubernetes.io/managed-by", "kyverno").Label("generate.kyverno.io/policy-name", policy).
		Label("generate.kyverno.io/policy-namespace", "").Label("generate.kyverno.io/rule-name", policy)
}
