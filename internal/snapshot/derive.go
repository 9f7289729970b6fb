package snapshot

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// MaxPods is the most that Kubernetes supports in a cluster. A manifest may ask for any number of replicas.
const MaxPods = 150_000

// DerivePods gives each workload of a set of manifests the healthy pods that
// it would run. A CronJob gets the pod of one Job.
func (s *Snapshot) DerivePods() error {
	s.Derived = true
	s.replicas = map[Ref]int{}
	if err := s.ReadCustomWorkloads(); err != nil {
		return err
	}
	for _, w := range s.Workloads {
		if s.Controller(w.Owner) != nil {
			continue
		}
		if hpa := s.AutoscalerOf(w.Ref); hpa != nil && w.Replicas > 0 {
			w.Replicas = max(min(w.Replicas, hpa.Max), hpa.Min)
		}
		if len(s.Pods)+w.Replicas > MaxPods {
			return fmt.Errorf("%s takes the manifests past %d pods, the most that a cluster can have; check its replicas",
				w.Ref, MaxPods)
		}
		owner := w.AsOwner()
		labelSet := s.LabelSets.Intern(w.Namespace, w.PodLabels)
		for i := range w.Replicas {
			s.indexPod(&Pod{
				LabelSet:    labelSet,
				Name:        fmt.Sprintf("%s-%d", w.Name, i),
				Annotations: w.PodAnnotations,
				Spec:        w.Template,
				Owner:       owner,
				Workload:    w.Ref,
				Phase:       corev1.PodRunning,
				Ready:       true,
			})
		}
	}
	return nil
}

// AsOwner is the reference that a workload's pods or ReplicaSets have.
func (w *Workload) AsOwner() *Owner {
	return &Owner{Ref: w.Ref, Group: workloadGroup(w.Kind), UID: w.Meta.UID}
}

// workloadGroup returns the API group of a workload kind.
func workloadGroup(kind string) string {
	switch kind {
	case KindJob, KindCronJob:
		return "batch"
	case KindReplicationController:
		return ""
	case KindRollout:
		return "argoproj.io"
	}
	return "apps"
}

// Foresee adds a PDB that a policy will generate, unless one of that name exists.
func (s *Snapshot) Foresee(pdb *policyv1.PodDisruptionBudget, policy Ref) {
	ref := BudgetRef(pdb)
	if _, exists := s.objects[ref]; !exists {
		s.objects[ref] = entry{value: pdb, place: s.PlaceOf(policy)}
		s.Budgets = append(s.Budgets, pdb)
	}
}
