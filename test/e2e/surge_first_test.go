package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/test/lab"
)

// surgeFirst drains old-1, and checks that it ends empty with everything put back.
func (r *drainRig) surgeFirst(flags string) lab.Result {
	r.t.Helper()
	before := fixStateOf(r.Cluster)
	r.ReadyAfter(surgeStartup)
	got := fixRun(r.Cluster, "drain old-1 --surge-first --yes --timeout 90s -o json "+flags).Want(r.t, 0)
	fixWantEmpty(r.t, r.Cluster, got, "old-1")
	before.cordoned("old-1").check(r.t, r.Cluster, got)
	r.wantNoMarks()
	return got
}

func (r *drainRig) wantNoMarks() {
	r.t.Helper()
	for _, pod := range r.Pods("") {
		if pod.DeletionTimestamp == nil && pod.Annotations[corev1.PodDeletionCost] == "-2147483648" {
			r.t.Errorf("%s is still marked", lab.Key(pod))
		}
	}
}

// wantEvicted names the workloads whose pods were really evicted.
func (r *drainRig) wantEvicted(want ...string) {
	r.t.Helper()
	have := map[string]bool{}
	for _, q := range r.requests().To("pods/eviction").Writes().Succeeded() {
		for _, change := range r.history.Changes() {
			if change.Pod.Name == q.Name {
				have[change.Pod.Labels["app"]] = true
			}
		}
	}
	if got := slices.Sorted(maps.Keys(have)); !slices.Equal(got, want) {
		r.t.Errorf("evicted pods of %v, want %v", got, want)
	}
}

func TestSurgeFirstNeverLeavesAWorkloadShort(t *testing.T) {
	r := newDrainRig(t, inPools(
		lab.Deployment("shop/chain", 6).On("old-1", "old-1", "old-1", "old-1", "old-1", "new-1"), lab.PDB("shop/chain").MaxUnavailable("0"),
		lab.Deployment("shop/lone", 1).On("old-1").Annotate(corev1.PodDeletionCost, "7"),
		lab.Deployment("shop/slow", 1).On("old-1")))
	r.Patch("deployments", "shop/slow", "{spec: {minReadySeconds: 2}}")
	r.Settle()
	chain, stays := surgeRecord(r.Cluster, "shop/chain"), r.PodOn("shop/chain", "new-1").Name

	got := r.surgeFirst("")

	r.wantEvicted()
	r.wantLeastReady("shop/lone", 1)
	stayed := func(pod *corev1.Pod) bool { return pod.Name == stays }
	if seen := chain(); seen.leastReady != 6 || seen.most != 8 || len(seen.created) != 5 ||
		!slices.ContainsFunc(r.Pods("shop/chain"), stayed) {
		t.Errorf("want 6 always Ready, 2 extra at most, and only the 5 on old-1 replaced; got %+v", seen)
	}
	if writes := r.requests().To(fixPDBs).Writes(); len(writes) > 0 {
		t.Errorf("a PDB was edited: %v", writes)
	}
	scaled := r.requests().To("deployments").Writes().Succeeded().Where(func(q lab.Request) bool { return q.Name == "slow" })
	// A pod's Ready time is in whole seconds.
	if len(scaled) != 2 || scaled[1].Time.Sub(scaled[0].Time) < time.Second {
		t.Errorf("the scale-down did not wait for minReadySeconds: %v after %s", scaled, got)
	}
}

func TestSurgeFirstMovesTheKyvernoCaseWithNoPDBEdited(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) { lab.DaprKyverno(c) })

	r.surgeFirst("")

	for key, replicas := range map[string]int{
		"dapr-system/dapr-operator": 3, "dapr-system/dapr-sentry": 3, "dapr-system/dapr-sidecar-injector": 3,
		"kong/kong-kong": 2, "shop/checkout": 1,
	} {
		r.wantLeastReady(key, replicas)
	}
	r.wantEvicted("dapr-placement-server", "dapr-scheduler-server")
	if writes := slices.Concat(r.requests().To(fixPDBs), r.requests().To(fixFences)).Writes(); len(writes) > 0 {
		t.Errorf("want no PDB edited or fenced, got %v", writes)
	}
}

func TestSurgeFirstEvictsWhereItMustAndSaysWhy(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) {
		inPools(
			lab.Deployment("shop/web", 1).On("old-1"),
			lab.Deployment("shop/zoned", 1).Apart(corev1.LabelTopologyZone).On("old-1"),
			lab.Deployment("shop/marked", 1).Annotate("karpenter.sh/do-not-disrupt", "true").On("old-1"),
			lab.StatefulSet("shop/db", 1).On("old-1"),
			lab.Deployment("tight/quota", 1).On("old-1"),
			lab.Deployment("guarded/hooked", 1).On("old-1"),
			lab.Deployment("policed/admitted", 1).On("old-1"),
			lab.Deployment("hooks/guard", 1).On("new-1"))(c)
		c.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: one, namespace: tight}, spec: {hard: {pods: "1"}}}`)
		c.AddWebhook(lab.WebhookSpec{
			Name: "guard", Backend: "hooks/guard", FailOpen: true, Except: []string{"shop", "tight", "policed"},
			Rules: []registrationv1.RuleWithOperations{lab.Intercept("", "pods/eviction", "CREATE")},
		})
		c.Apply(surgeDenyDryRunEvictions)
		c.Until("the policy to be in force", func() bool {
			eviction := &policyv1.Eviction{}
			eviction.Name, eviction.Namespace = c.Pods("policed/admitted")[0].Name, "policed"
			request := c.Client.CoreV1().RESTClient().Post().Namespace("policed").Resource("pods").Name(eviction.Name)
			return request.SubResource("eviction").Param("dryRun", metav1.DryRunAll).Body(eviction).Do(c.Ctx).Error() != nil
		})
	})

	got := r.surgeFirst("--allow pod-do-not-disrupt")

	r.wantEvicted("admitted", "db", "hooked", "marked", "quota", "zoned")
	r.wantLeastReady("shop/web", 1)
	fixWantSaid(t, got, "cannot-surge", "no node has room", "ResourceQuota one", "only a Deployment",
		"is annotated karpenter.sh/do-not-disrupt",
		"webhook guard.example.com checks its evictions",
		"policed/admitted: its pods are to be evicted after all, since its evictions are guarded")
}

// surgeDenyDryRunEvictions is a guard that no plan sees. It lets real evictions through, so that the drain can end.
const surgeDenyDryRunEvictions = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: guard}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: ["*"], operations: [CREATE], resources: [pods/eviction]}]
  validations: [{expression: "request.namespace != 'policed' || !request.dryRun"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: guard}
spec: {policyName: guard, validationActions: [Deny]}
`

func TestSurgeFirstKeepsTheOldPodIfTheNewOneFails(t *testing.T) {
	r := newDrainRig(t, inPools(lab.Deployment("shop/web", 1).On("old-1").Annotate(corev1.PodDeletionCost, "7")))
	before, old := fixStateOf(r.Cluster), r.Pods("shop/web")[0]
	r.hold()
	p := r.start("old-1", "--surge-first", "--yes", "--stall-timeout=1s")
	p.until("the new pod", func() bool { return r.hasStarting("shop/web") })

	for _, pod := range r.PodsOn("new-1", "new-2") {
		r.Patch("pods", lab.Key(pod), fmt.Sprintf("{metadata: {annotations: {%s: %s}}}", lab.HealthAnnotation, lab.OOMKilled))
	}
	r.release()

	p.end(3).wantCause("workload-outage", "OOMKilled")
	r.Settle()
	before.check(t, r.Cluster)
	r.wantLeastReady("shop/web", 1)
	if pods := r.Pods("shop/web"); len(pods) != 1 || pods[0].UID != old.UID || pods[0].Annotations[corev1.PodDeletionCost] != "7" {
		t.Errorf("want only the old pod, with its own cost, got %v", pods)
	}
}

func TestSurgeFirstChecksThatTheRightPodsWent(t *testing.T) {
	r := newDrainRig(t, inPools(lab.Deployment("shop/web", 2).On("old-1", "new-1")))
	proxy := r.proxy()
	var scalings atomic.Int32
	reached, resume := proxy.pauseAt(func(q *http.Request) bool {
		return restoreIsWrite(q) && strings.HasSuffix(q.URL.Path, "/deployments/web") && scalings.Add(1) == 2
	})
	other := r.PodOn("shop/web", "new-1")
	p := r.start("old-1", "--surge-first", "--yes")
	p.until("the scale-down", reached)

	// An unready pod goes before a marked one.
	r.SetHealth(other, lab.NeverReady)
	r.Until("the controller to see that", func() bool {
		ready, _, _ := unstructured.NestedInt64(r.Get("deployments", "shop/web").Object, "status", "readyReplicas")
		return ready == 2
	})
	resume()

	p.end(0)
	r.wantEvicted()
	r.wantLeastReady("shop/web", 2)
	r.wantNoRecords()
	if slices.ContainsFunc(r.Pods("shop/web"), func(pod *corev1.Pod) bool { return pod.UID == other.UID }) {
		t.Error("the unready pod stayed, so the case proves nothing")
	}
}

func TestSurgeFirstHoldsAnHPAAndFencesWhoeverReverts(t *testing.T) {
	r := newDrainRig(t, inPools(lab.Deployment("shop/web", 2).On("old-1", "old-1"), lab.Deployment("shop/api", 2).On("old-1", "old-1")))
	r.Apply(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: api, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}, minReplicas: 2, maxReplicas: 2}}`)
	surgeHoldReplicas(r.Cluster, func(context.Context) (int32, error) { return 2, nil })

	r.surgeFirst("")

	r.wantEvicted()
	r.wantLeastReady("shop/web", 2)
	r.wantLeastReady("shop/api", 2)
	for _, resource := range []string{"horizontalpodautoscalers", fixFences} {
		if len(r.requests().To(resource).Writes()) == 0 {
			t.Errorf("no write to %s", resource)
		}
	}
}
