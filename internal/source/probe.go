package source

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// probeTimeout bounds all probes together. It outlasts the longest time that a webhook may be given.
const probeTimeout = 40 * time.Second

// Probe finds out what a snapshot cannot show of the replacements of these pods, one for each owner:
// whether the objects that they need exist and, for the pods that dryRun picks, whether they would be admitted.
// Every permission that it uses is optional. What it could not check is in the result.
func (c Cluster) Probe(ctx context.Context, s *snapshot.Snapshot, pods []*snapshot.Pod, dryRun func(*snapshot.Pod) bool) snapshot.Probed {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var owners []*snapshot.Workload
	for _, pod := range pods {
		owners = append(owners, s.Controller(pod.Owner))
	}
	var probed snapshot.Probed
	probed.Names, probed.NamesUnchecked = c.readNames(ctx, owners)

	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *snapshot.Pod) bool { return !dryRun(pod) })
	pods, probed.AdmissionUnchecked = c.whereCreateIsPermitted(ctx, pods)
	probed.Probes = map[snapshot.Ref]snapshot.Probe{}
	known := c.readTemplates(ctx, pods)
	var lock sync.Mutex
	_ = kube.Each(ctx, pods, func(ctx context.Context, pod *snapshot.Pod) error {
		probe, err := c.probe(ctx, pod, known)
		lock.Lock()
		defer lock.Unlock()
		if err != nil {
			probed.AdmissionUnchecked = append(probed.AdmissionUnchecked, fmt.Sprintf("%s: %v", pod.Workload, kube.WithoutURL(err)))
		} else {
			probed.Probes[pod.Owner.Ref] = probe
		}
		return nil
	})
	slices.Sort(probed.AdmissionUnchecked)
	return probed
}

func (c Cluster) whereCreateIsPermitted(ctx context.Context, pods []*snapshot.Pod) (permitted []*snapshot.Pod, unchecked []string) {
	create := func(pod *snapshot.Pod) kube.Permission {
		return kube.Permission{Verb: "create", Resource: "pods", Namespace: pod.Namespace}
	}
	var wanted []kube.Permission
	for _, pod := range pods {
		wanted = append(wanted, create(pod))
	}
	missing, err := c.Client.MissingPermissions(ctx, wanted)
	if err != nil {
		return nil, []string{err.Error()}
	}
	for _, permission := range missing {
		unchecked = append(unchecked, "no permission to "+permission.String())
	}
	return slices.DeleteFunc(pods, func(pod *snapshot.Pod) bool { return slices.Contains(missing, create(pod)) }), unchecked
}

// probe sends a dry run of a pod's replacement. The error is for an answer that says nothing of admission.
func (c Cluster) probe(ctx context.Context, original *snapshot.Pod, known templates) (snapshot.Probe, error) {
	next, err := c.nextPod(ctx, original, known)
	if err != nil {
		return snapshot.Probe{}, err
	}
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	_, err = c.Client.CoreV1().Pods(original.Namespace).Create(ctx, next, options)
	// A name that is taken and a full quota are found last, once all else has admitted the pod.
	// The old pod frees both, and quotas are simulated.
	if err == nil || apierrors.IsAlreadyExists(err) || quotaRefusal.MatchString(err.Error()) {
		return snapshot.Probe{}, nil
	}
	answer, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return snapshot.Probe{}, err
	}
	message := answer.ErrStatus.Message
	switch {
	case strings.Contains(message, snapshot.WebhookCallFailed):
		return snapshot.Probe{Refusal: message}, nil
	case strings.Contains(message, "does not support dry run"):
		return snapshot.Probe{}, err
	case strings.Contains(message, "admission webhook"):
		// A webhook's reasons cannot be read.
		return snapshot.Probe{Refusal: message, MayDependOnUser: true}, nil
	case apierrors.IsForbidden(err) || apierrors.IsInvalid(err):
		return snapshot.Probe{Refusal: message, MayDependOnUser: c.policyMayCheckUser(ctx, message)}, nil
	}
	return snapshot.Probe{}, err
}

var (
	quotaRefusal  = regexp.MustCompile(`is forbidden: (exceeded quota|failed quota|status unknown for quota|insufficient quota)`)
	policyRefusal = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)'`)
)

// policyMayCheckUser reports whether a refusal is that of a ValidatingAdmissionPolicy which
// looks at who asks, or which cannot be read.
func (c Cluster) policyMayCheckUser(ctx context.Context, refusal string) bool {
	named := policyRefusal.FindStringSubmatch(refusal)
	if named == nil {
		return false
	}
	policy, err := c.Client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, named[1], metav1.GetOptions{})
	if err != nil {
		return true
	}
	spec := policy.Spec.String()
	return strings.Contains(spec, "userInfo") || strings.Contains(spec, "authorizer")
}
