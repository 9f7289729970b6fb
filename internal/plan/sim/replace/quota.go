package replace

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Quotas tracks what each ResourceQuota has used during one simulation.
// It follows pkg/quota/v1/evaluator/core/pods.go in kubernetes/kubernetes.
type Quotas struct {
	snap *snapshot.Snapshot
	used map[*corev1.ResourceQuota]snapshot.Resources
}

// NewQuotas starts from the snapshot's pods.
func NewQuotas(s *snapshot.Snapshot) *Quotas {
	return &Quotas{snap: s, used: map[*corev1.ResourceQuota]snapshot.Resources{}}
}

func (q *Quotas) usedOf(quota *corev1.ResourceQuota) snapshot.Resources {
	if q.used[quota] != nil {
		return q.used[quota]
	}
	used := snapshot.Resources{}
	usages := map[*snapshot.PodSpec]snapshot.Resources{}
	for _, labelSet := range q.snap.LabelSets.Select(quota.Namespace, labels.Everything()) {
		for _, pod := range q.snap.PodsWith(labelSet) {
			spec := pod.Counted()
			if usages[spec] == nil {
				usages[spec] = usage(quota, spec)
			}
			addUsage(used, pod, usages[spec], 1)
		}
	}
	q.used[quota] = used
	return used
}

// podObjects counts every pod that exists, even a finished one.
const podObjects corev1.ResourceName = "count/pods"

func addUsage(used snapshot.Resources, pod *snapshot.Pod, amounts snapshot.Resources, sign int64) {
	for name, amount := range amounts {
		if !pod.Finished() || name == podObjects {
			used[name] += sign * amount
		}
	}
}

// Release gives back what a pod used.
func (q *Quotas) Release(pod *snapshot.Pod) {
	for _, quota := range q.snap.Quotas[pod.Namespace] {
		addUsage(q.usedOf(quota), pod, usage(quota, pod.Counted()), -1)
	}
}

// Charge admits a new pod, or says which quota refuses it and why.
func (q *Quotas) Charge(pod *snapshot.Pod) (refusedBy snapshot.Ref, why string) {
	quotas := q.snap.Quotas[pod.Namespace]
	for _, quota := range quotas {
		if why := q.violation(quota, pod.Spec); why != "" {
			return snapshot.RefOf(snapshot.KindQuota, quota), fmt.Sprintf("ResourceQuota %s %s", quota.Name, why)
		}
	}
	for _, quota := range quotas {
		addUsage(q.usedOf(quota), pod, usage(quota, pod.Spec), 1)
	}
	return snapshot.Ref{}, ""
}

func (q *Quotas) violation(quota *corev1.ResourceQuota, spec *snapshot.PodSpec) string {
	wanted := usage(quota, spec)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		hard := quota.Spec.Hard[name]
		resource, isLimit := trackedBy(name)
		limit := snapshot.ResourcesOf(corev1.ResourceList{resource: hard})[resource]
		mustBeStated := resource == corev1.ResourceCPU || resource == corev1.ResourceMemory
		if mustBeStated && !everyContainerStates(spec, resource, isLimit) {
			return fmt.Sprintf("requires every container to state %s", name)
		}
		if wanted[name] > 0 && q.usedOf(quota)[name]+wanted[name] > limit {
			return fmt.Sprintf("has no room under its %s of %s", name, &hard)
		}
	}
	return ""
}

// trackedBy parses a quota's key, such as "limits.cpu".
func trackedBy(name corev1.ResourceName) (resource corev1.ResourceName, isLimit bool) {
	plain := strings.TrimPrefix(string(name), "requests.")
	plain, isLimit = strings.CutPrefix(plain, "limits.")
	return corev1.ResourceName(plain), isLimit
}

// everyContainerStates reports whether each container has a request, or a limit,
// for a resource. A pod with pod-level resources is exempt.
func everyContainerStates(spec *snapshot.PodSpec, resource corev1.ResourceName, isLimit bool) bool {
	if spec.Resources != nil {
		return true
	}
	for _, container := range slices.Concat(spec.Containers, spec.InitContainers) {
		list := container.Resources.Requests
		if isLimit {
			list = container.Resources.Limits
		}
		if _, stated := list[resource]; !stated {
			return false
		}
	}
	return true
}

// usage is what one pod adds to each of a quota's totals.
func usage(quota *corev1.ResourceQuota, spec *snapshot.PodSpec) snapshot.Resources {
	amounts := snapshot.Resources{}
	if !inScope(quota, spec) {
		return amounts
	}
	for name := range quota.Spec.Hard {
		resource, isLimit := trackedBy(name)
		switch {
		case name == corev1.ResourcePods || name == podObjects:
			amounts[name] = 1
		case isLimit:
			amounts[name] = spec.Limits()[resource]
		default:
			amounts[name] = spec.Requests[resource]
		}
	}
	return amounts
}

func inScope(quota *corev1.ResourceQuota, spec *snapshot.PodSpec) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, scope := range quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{
			ScopeName: scope,
			Operator:  corev1.ScopeSelectorOpExists,
		})
	}
	if quota.Spec.ScopeSelector != nil {
		scopes = append(scopes, quota.Spec.ScopeSelector.MatchExpressions...)
	}
	excludes := func(scope corev1.ScopedResourceSelectorRequirement) bool { return !matchesScope(scope, spec) }
	return !slices.ContainsFunc(scopes, excludes)
}

func matchesScope(scope corev1.ScopedResourceSelectorRequirement, spec *snapshot.PodSpec) bool {
	bestEffort := spec.Requests[corev1.ResourceCPU] == 0 && spec.Requests[corev1.ResourceMemory] == 0
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return bestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return !bestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		return matchesPriorityClass(scope, spec.PriorityClassName)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return hasCrossNamespaceAffinity(spec)
	}
	return false
}

func matchesPriorityClass(scope corev1.ScopedResourceSelectorRequirement, class string) bool {
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpExists:
		return class != ""
	case corev1.ScopeSelectorOpDoesNotExist:
		return class == ""
	}
	return false
}

func hasCrossNamespaceAffinity(spec *snapshot.PodSpec) bool {
	terms := spec.AntiAffinity()
	if spec.Affinity != nil && spec.Affinity.PodAffinity != nil {
		terms = slices.Concat(terms, spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool {
		return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
	})
}
