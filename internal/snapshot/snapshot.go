// Package snapshot describes a cluster as the planner sees it: indexed, cut down
// to the fields that matter, and with a list of what could not be read.
package snapshot

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"
)

// Ref names one object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Path is "namespace/name", or the name alone for a cluster-wide object.
func (r Ref) Path() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

func (r Ref) String() string {
	if r.Kind == KindBudget {
		return "PDB " + r.Path()
	}
	return r.Kind + " " + r.Path()
}

// Compare gives the stable order of every report.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(
		cmp.Compare(r.Namespace, other.Namespace),
		cmp.Compare(r.Name, other.Name),
		cmp.Compare(r.Kind, other.Kind),
	)
}

// NodeRef names a node.
func NodeRef(name string) Ref { return Ref{Kind: KindNode, Name: name} }

// Place is where in a file an object was read.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Template is the file of a chart from which Helm rendered it.
	Template string `json:"template,omitempty"`
}

// StandardInput is the File of what was piped in.
const StandardInput = "standard input"

// Unread is a list that was refused or failed.
type Unread struct {
	Kind string `json:"kind"`
	// Resource is spelled as in RBAC, such as "daemonsets.apps".
	Resource  string `json:"resource"`
	Forbidden bool   `json:"forbidden"`
	Error     string `json:"error"`
	// File is set in place of Resource, for a file that was meant to have the kind.
	File string `json:"-"`
}

// Header is what is known about a cluster beside its objects.
type Header struct {
	Context       string    `json:"context"`
	ServerVersion string    `json:"serverVersion"`
	TakenAt       time.Time `json:"takenAt"`
	// NoFence says why the cluster does not support fences. It is empty if it does.
	NoFence string `json:"noFence,omitempty"`
	// Scalable tells, by "Kind.group", whether a custom kind has a scale subresource.
	Scalable map[string]bool `json:"scalable,omitempty"`
	Unread   []Unread        `json:"unread,omitempty"`
	// AutoscalerUnread says why cluster-autoscaler's status could not be read.
	AutoscalerUnread string `json:"autoscalerUnread,omitempty"`
	// Absent lists the kinds of which the files contained no object.
	Absent    []string  `json:"absent,omitempty"`
	Deletions Deletions `json:"deletions,omitzero"`
	// DevicesRead lists those of the DeviceKinds that were read. DevicesSought is set if a live cluster was asked for them.
	DevicesRead   []string `json:"devicesRead,omitempty"`
	DevicesSought bool     `json:"-"`
	// Skipped lists the files of folders and archives that gave no object.
	Skipped    []string   `json:"-"`
	Unrendered Unrendered `json:"-"`
	Probed     Probed     `json:"-"`
	// Lists has, by kind, the lists of a live cluster, for watches to go on from.
	Lists map[string]List `json:"-"`
}

// Unrendered is what files have that only stands for other manifests.
type Unrendered struct {
	// Kustomization names a file of Kustomize's.
	Kustomization string
	// Installers are kinds such as Flux's HelmRelease.
	Installers []string
}

// List says at which version a kind was listed.
type List struct {
	// APIVersion is without its group.
	APIVersion, ResourceVersion string
	Custom                      bool
}

// Snapshot is one reading of a cluster. Every list is sorted by Ref.
type Snapshot struct {
	Header
	Nodes       []*corev1.Node
	Pods        []*Pod
	Budgets     []*policyv1.PodDisruptionBudget
	Workloads   []*Workload
	Namespaces  []*corev1.Namespace
	Services    []*corev1.Service
	Volumes     []*corev1.PersistentVolume
	Claims      []*corev1.PersistentVolumeClaim
	ConfigMaps  []*corev1.ConfigMap
	Validating  []*admissionv1.ValidatingWebhookConfiguration
	Mutating    []*admissionv1.MutatingWebhookConfiguration
	Quotas      map[string][]*corev1.ResourceQuota
	LimitRanges map[string][]*corev1.LimitRange
	Custom      map[string][]*unstructured.Unstructured
	LabelSets   *LabelSets
	// Derived is set when the pods were derived from manifests.
	Derived bool

	DeviceClasses []*resourcev1.DeviceClass
	DeviceSlices  []*resourcev1.ResourceSlice
	DeviceTaints  []*resourcev1.DeviceTaintRule
	DeviceClaims  []*resourcev1.ResourceClaim

	podIndex
	objects     map[Ref]entry
	podSpecs    map[[sha256.Size]byte]*PodSpec
	autoscalers map[Ref]*Autoscaler
	replicas    map[Ref]int
	// specSelectors is shared by the copies of a snapshot, which several cores may plan with.
	specSelectors *sync.Map
}

type entry struct {
	value any
	place Place
}

// Lookup returns the object named, or nil.
func Lookup[T any](s *Snapshot, ref Ref) *T {
	value, _ := s.objects[ref].value.(*T)
	return value
}

// Node returns the node named, or nil.
func (s *Snapshot) Node(name string) *corev1.Node { return Lookup[corev1.Node](s, NodeRef(name)) }

// PlaceOf says where an object was read. It is zero for a live cluster.
func (s *Snapshot) PlaceOf(ref Ref) Place { return s.objects[ref].place }

// AutoscalerOf returns the HPA that scales a workload, or nil.
func (s *Snapshot) AutoscalerOf(workload Ref) *Autoscaler { return s.autoscalers[workload] }

// Knows reports whether this kind was read, so that an object that the snapshot lacks does not exist.
func (s *Snapshot) Knows(kind string) bool {
	if slices.Contains(DeviceKinds, kind) && !slices.Contains(s.DevicesRead, kind) {
		return false
	}
	return !slices.Contains(s.Absent, kind) &&
		!slices.ContainsFunc(s.Unread, func(u Unread) bool { return u.Kind == kind })
}

// NamespaceLabels includes the name label, which manifests leave to the server.
func (s *Snapshot) NamespaceLabels(name string) map[string]string {
	set := map[string]string{corev1.LabelMetadataName: name}
	if namespace := Lookup[corev1.Namespace](s, Ref{Kind: KindNamespace, Name: name}); namespace != nil {
		maps.Copy(set, namespace.Labels)
	}
	return set
}

// NamespaceTerminating reports whether a namespace is being deleted.
func (s *Snapshot) NamespaceTerminating(name string) bool {
	namespace := Lookup[corev1.Namespace](s, Ref{Kind: KindNamespace, Name: name})
	return namespace != nil && namespace.DeletionTimestamp != nil
}

// OnUnreachableNode reports whether no kubelet answers for a pod's node.
func (s *Snapshot) OnUnreachableNode(pod *Pod) bool {
	node := s.Node(pod.Node)
	return node != nil && Unreachable(node)
}

// HasReadyPod reports whether a selector matches a pod that a Service would send traffic to.
func (s *Snapshot) HasReadyPod(namespace string, selector labels.Selector) bool {
	return slices.ContainsFunc(s.Select(namespace, selector), (*Pod).Serving)
}

// OlderThan compares the server's version. An unknown one counts as current.
func (s *Snapshot) OlderThan(release string) bool {
	server, err := version.ParseGeneric(s.ServerVersion)
	return err == nil && server.LessThan(version.MustParseGeneric(release))
}

// Replicas is the size that a workload is asked to have.
func (s *Snapshot) Replicas(w *Workload) int {
	if count, changed := s.replicas[w.Ref]; changed {
		return count
	}
	return w.Replicas
}

// Resized maps the workloads that Changed scaled to their new sizes.
func (s *Snapshot) Resized() map[Ref]int { return s.replicas }

// Changed returns a copy with other PDBs and workload sizes, for trying a fix.
func (s *Snapshot) Changed(budgets []*policyv1.PodDisruptionBudget, replicas map[Ref]int) *Snapshot {
	changed := *s
	changed.Budgets = budgets
	changed.replicas = replicas
	return &changed
}

// BudgetRef names a PDB.
func BudgetRef(pdb *policyv1.PodDisruptionBudget) Ref {
	return Ref{Kind: KindBudget, Namespace: pdb.Namespace, Name: pdb.Name}
}

// HasAny reports whether there is any object of a kind.
func (s *Snapshot) HasAny(kind string) bool {
	for ref := range s.objects {
		if ref.Kind == kind {
			return true
		}
	}
	return false
}
