package sim

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/ecosystem/operator"
	"github.com/drainguard/drainguard/internal/plan/sim/admission"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/plan/sim/replace"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Model is the indexed cluster, shared by every simulation of it.
type Model struct {
	Snap     *snapshot.Snapshot
	Budgets  *budget.Index
	Webhooks *admission.Index
	Places   *place.Index
	Longhorn *operator.LonghornReplicas
	// terminating are the pods that are already shutting down, and will be gone before they matter.
	terminating []*snapshot.Pod
	// missing are the pods that owners want and have not been able to create.
	missing []*snapshot.Pod
	// failedCalls has, by workload, a ReplicaSet of it that could not create a pod as a webhook did not answer.
	failedCalls map[snapshot.Ref]*snapshot.Workload
	// bareNodes are the nodes without pods that no server is known to have. No DaemonSet has seen them.
	bareNodes  []string
	daemonSets []*snapshot.Workload
	// specs caches the pod specs of replacements.
	specs      map[specKey]*snapshot.PodSpec
	pdbTallies map[*budget.Budget]*pdbTally
}

// NewModel indexes a snapshot.
func NewModel(s *snapshot.Snapshot) *Model { return newModel(s, budget.NewIndex(s), place.NewIndex(s)) }

// Later is the model of the same cluster with other nodes and pods.
func (m *Model) Later(nodes []*corev1.Node, pods []*snapshot.Pod) *Model {
	later := m.Snap.Later(nodes, pods)
	return newModel(later, m.Budgets.Later(later), m.Places.Later(later))
}

func newModel(s *snapshot.Snapshot, budgets *budget.Index, places *place.Index) *Model {
	m := &Model{
		Snap:        s,
		Budgets:     budgets,
		Webhooks:    admission.NewIndex(s),
		Places:      places,
		Longhorn:    operator.NewLonghornReplicas(s),
		failedCalls: map[snapshot.Ref]*snapshot.Workload{},
		pdbTallies:  map[*budget.Budget]*pdbTally{},
		specs:       map[specKey]*snapshot.PodSpec{},
	}
	for _, pod := range s.Pods {
		if pod.DeletionTimestamp != nil && !Overdue(s, pod) && !s.OnUnreachableNode(pod) {
			m.terminating = append(m.terminating, pod)
		}
	}
	for _, w := range s.Workloads {
		if w.Ordered || len(s.Quotas[w.Namespace]) > 0 {
			m.missing = append(m.missing, replace.Missing(s, w)...)
		}
		if w.FailsOnWebhookCall() {
			m.failedCalls[w.Ref] = w
			if w.Owner != nil {
				m.failedCalls[w.Owner.Ref] = w
			}
		}
		if w.Kind == snapshot.KindDaemonSet {
			m.daemonSets = append(m.daemonSets, w)
		}
	}
	for _, node := range s.Nodes {
		if len(s.PodsOn(node.Name)) == 0 && (s.ServerVersion == "" || node.UID == "") {
			m.bareNodes = append(m.bareNodes, node.Name)
		}
	}
	return m
}

// With returns the model of a snapshot that differs only as Snapshot.Changed allows.
func (m *Model) With(changed *snapshot.Snapshot) *Model {
	with := *m
	with.Snap = changed
	with.Budgets = budget.NewIndex(changed)
	with.pdbTallies = map[*budget.Budget]*pdbTally{}
	return &with
}

type specKey struct {
	owner        snapshot.Ref
	running      *snapshot.PodSpec
	sameRevision bool
	mutated      bool
}

// replacementSpec returns the pod spec that a pod's replacement will have.
func (m *Model) replacementSpec(pod *snapshot.Pod, mutated bool) *snapshot.PodSpec {
	owner := m.Snap.Controller(pod.Owner)
	if owner == nil || owner.Partition > 0 {
		return replace.Spec(m.Snap, pod, mutated)
	}
	key := specKey{
		owner:        owner.Ref,
		running:      pod.Spec,
		sameRevision: replace.SameRevision(owner, pod),
		mutated:      mutated,
	}
	if m.specs[key] == nil {
		m.specs[key] = replace.Spec(m.Snap, pod, mutated)
	}
	return m.specs[key]
}

// terminationAllowance is how long past a pod's grace period the kubelet and Kubernetes' own
// finalizers may take. They can be slow, but they do finish.
const terminationAllowance = 5 * time.Minute

// Overdue reports whether a pod is still terminating when it should be gone.
func Overdue(s *snapshot.Snapshot, pod *snapshot.Pod) bool {
	if pod.DeletionTimestamp == nil {
		return false
	}
	// Without a finalizer only the time can tell, and a dump does not say when it was made.
	// A node that is missing or unreachable has a rule of its own.
	if len(pod.Finalizers) == 0 && (s.ServerVersion == "" || s.Node(pod.Node) == nil || s.OnUnreachableNode(pod)) {
		return false
	}
	late := s.TakenAt.Sub(*pod.DeletionTimestamp)
	return late > terminationAllowance || (late >= 0 && slices.ContainsFunc(pod.Finalizers, isThirdPartyFinalizer))
}

func isThirdPartyFinalizer(name string) bool {
	return name != batchv1.JobTrackingFinalizer && name != metav1.FinalizerDeleteDependents
}
