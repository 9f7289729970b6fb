package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// surgeFirst drains old-1, and checks that it ends empty with everything put back.
func (r *drainRig) surgeFirst(flags string) lab.Result {
	r.t.Helper()
	r.ReadyAfter(surgeStartup)
	return r.surgeFirstWith(flags, func() {})
}

func (r *drainRig) surgeFirstWith(flags string, meanwhile func()) lab.Result {
	r.t.Helper()
	before := fixStateOf(r.Cluster)
	running := r.Command(strings.Fields("drain old-1 --surge-first --yes --timeout 90s -o json " + flags)...).Start()
	meanwhile()
	got := running.Wait().Want(r.t, 0)
	fixWantEmpty(r.t, r.Cluster, got, "old-1")
	before.cordoned("old-1").check(r.t, r.Cluster, got)
	r.wantNoneHandedOver()
	r.wantOnlyPodsAndNodesWritten()
	return got
}

// handedOver lists the pods that are out of their ReplicaSets, or still have a trace of that.
func (r *drainRig) handedOver() []*corev1.Pod {
	return slices.DeleteFunc(r.Pods(""), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Annotations["drainguard.io/handover"] == ""
	})
}

func (r *drainRig) wantNoneHandedOver() {
	r.t.Helper()
	for _, pod := range r.handedOver() {
		r.t.Errorf("%s is still out of its ReplicaSet", lab.Key(pod))
	}
}

// wantOnlyPodsAndNodesWritten leaves out drainguard's own records and Events.
func (r *drainRig) wantOnlyPodsAndNodesWritten() {
	r.t.Helper()
	isOther := func(q lab.Request) bool {
		return !slices.Contains([]string{"pods", "nodes", "configmaps", "events"}, q.Resource)
	}
	if writes := r.requests().Writes().Where(isOther); len(writes) > 0 {
		r.t.Errorf("want only pods and nodes written, got %v", writes)
	}
}

// wantHandedOver names the workloads whose pods were taken out of their ReplicaSets.
func (r *drainRig) wantHandedOver(want ...string) {
	r.t.Helper()
	have := map[string]bool{}
	for _, change := range r.history.Changes() {
		if change.Pod.Annotations["drainguard.io/handover"] != "" {
			have[change.Pod.Labels["app"]] = true
		}
	}
	if got := slices.Sorted(maps.Keys(have)); !slices.Equal(got, want) {
		r.t.Errorf("handed over pods of %v, want %v", got, want)
	}
}

func TestSmokeSurgeFirstNeverLeavesAWorkloadShort(t *testing.T) {
	t.Parallel()
	for flags, most := range map[string]int{"": 8, "--max-surge 1": 7, "--max-surge 100%": 11} {
		t.Run(flags, func(t *testing.T) {
			r := newDrainRig(t, inPools(
				lab.Deployment("shop/chain", 6).On("old-1", "old-1", "old-1", "old-1", "old-1", "new-1"),
				lab.PDB("shop/chain").MaxUnavailable("0"), lab.Deployment("shop/lone", 1).On("old-1")))
			chain := surgeRecord(r.Cluster, "shop/chain")
			r.hold()

			r.surgeFirstWith(flags, func() {
				r.Until("the first successors", func() bool { return len(r.Pods("shop/chain")) >= most })
				r.release()
			})

			r.wantHandedOver("chain", "lone")
			r.wantLeastReady("shop/lone", 1)
			if seen := chain(); seen.leastReady != 6 || seen.most != most || len(seen.created) != 5 {
				t.Errorf("want 6 always Ready, %d at most, and only the 5 on old-1 replaced; got %+v", most, seen)
			}
			if deleted := r.requests().To("pods").Where(func(q lab.Request) bool { return q.Verb == "delete" }); len(deleted) > 0 {
				t.Errorf("a PDB was gone round: %v", deleted)
			}
		})
	}
}

func TestByDefaultALoneReplicaStaysUpUntilItsSuccessorIsAvailable(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) {
		inPools(fixLone(), lab.Deployment("shop/pair", 2).On("old-1", "new-1"))(c)
		c.Patch("deployments", "shop/web", "{spec: {minReadySeconds: 2}}")
		c.Settle()
	})

	r.drain(0, "old-1")

	r.wantHandedOver("web")
	r.wantLeastReady("shop/web", 1)
	r.wantOnlyPodsAndNodesWritten()
	writes := r.requests().Writes().Where(func(q lab.Request) bool { return q.Resource == "pods" && strings.HasPrefix(q.Name, "web-") })
	if len(writes) != 2 || writes[1].Time.Sub(writes[0].Time) < 2*time.Second {
		t.Errorf("want one patch, and after minReadySeconds one eviction: %v", writes)
	}
}

func TestSurgeFirstMovesTheKyvernoCaseAndWritesOnlyPodsAndNodes(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) { lab.DaprKyverno(c) })

	r.surgeFirst("")

	for key, replicas := range map[string]int{
		"dapr-system/dapr-operator": 3, "dapr-system/dapr-sentry": 3, "dapr-system/dapr-sidecar-injector": 3,
		"kong/kong-kong": 2, "shop/checkout": 1,
	} {
		r.wantLeastReady(key, replicas)
	}
	r.wantHandedOver("checkout", "dapr-operator", "dapr-sentry", "dapr-sidecar-injector", "kong-kong")
}

func TestSurgeFirstEvictsWhereItMustAndSaysWhy(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) {
		inline := func(spec *corev1.PodSpec) {
			disk := &corev1.ISCSIVolumeSource{TargetPortal: "127.0.0.1", IQN: "iqn.2001-04.com.example:data"}
			spec.Volumes = []corev1.Volume{{Name: "disk", VolumeSource: corev1.VolumeSource{ISCSI: disk}}}
		}
		inPools(
			lab.Deployment("shop/web", 1).On("old-1"),
			lab.Deployment("shop/zoned", 1).Apart(corev1.LabelTopologyZone).On("old-1"),
			lab.Deployment("shop/inline", 1).With(inline).On("old-1"),
			lab.Deployment("shop/pinned", 1).On("old-1"),
			lab.StatefulSet("shop/db", 1).On("old-1"),
			lab.Deployment("tight/quota", 1).On("old-1"),
			lab.Deployment("guarded/hooked", 1).On("old-1"),
			lab.Deployment("policed/frozen", 1).On("old-1"),
			lab.Deployment("hooks/guard", 1).On("new-1"))(c)
		c.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: one, namespace: tight}, spec: {hard: {pods: "1"}}}`)
		pinned := lab.Service("shop/pinned")
		pinned.Spec.Selector = c.Pods("shop/pinned")[0].Labels
		c.Add(pinned)
		c.AddWebhook(lab.WebhookSpec{
			Name: "guard", Backend: "hooks/guard", FailOpen: true, Except: []string{"shop", "tight", "policed"},
			Rules: []registrationv1.RuleWithOperations{lab.Intercept("", "pods/eviction", "CREATE")},
		})
		c.Apply(handoverDenied)
		c.Until("the policy to be in force", func() bool {
			return c.Kubectl("label", "pods", "--all", "--namespace=policed", "--dry-run=server", "any=label").Code != 0
		})
	}, fixWithFences)

	got := r.surgeFirst("--allow=not-modelled:shop/inline")

	r.wantHandedOver("hooked", "web")
	fixWantSaid(t, got, "cannot-surge", "no node has room", "ResourceQuota one", "only a Deployment", "only one writer",
		"Service shop/pinned needs the label", "policed/frozen: its pods are to be evicted after all, since its handover was refused")
}

// handoverCrashes is a patch for a pod or for its template.
const handoverCrashes = "{metadata: {annotations: {" + lab.HealthAnnotation + ": " + string(lab.OOMKilled) + "}}}"

// handoverDenied is a guard that no plan sees.
const handoverDenied = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: guard}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: ["*"], operations: [UPDATE], resources: [pods]}]
  validations: [{expression: "request.namespace != 'policed' || object.metadata.labels == oldObject.metadata.labels"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: guard}
spec: {policyName: guard, validationActions: [Deny]}
`

func TestAPodWhoseAnnotationAWebhookStripsIsNeverLeftBare(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) {
		inPools(fixLone(), lab.PDB("shop/web").MinAvailable("1"), lab.Deployment("hooks/tidy", 1).On("new-1"))(c)
		c.AddMutator("hooks/tidy", "shop", `[{"op": "add", "path": "/metadata/annotations", "value": {}}]`)
		onUpdates := `[{"op": "replace", "path": "/webhooks/0/rules/0/operations", "value": ["UPDATE"]}]`
		c.Kubectl("patch", "mutatingwebhookconfiguration", "tidy", "--type=json", "--patch", onUpdates).Want(t, 0)
		c.Until("the webhook to strip annotations", func() bool {
			tried := c.Kubectl("annotate", "pods", "--all", "--namespace=shop", "--dry-run=server", "--output=yaml", "mark=here")
			return !strings.Contains(tried.Want(t, 0).Stdout, "mark: here")
		})
	})
	r.hold()
	old := r.Pods("shop/web")

	got := r.drain(3, "old-1", "--surge", "--yes", "--stall-timeout=1s")

	fixWantSaid(t, got.Result, "alters the patch")
	r.wantAsBefore("shop/web", old)
}

func TestNoSecondWriterIsStartedOnAClaim(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) {
		const modes = "accessModes: [ReadWriteOnce, ReadOnlyMany], storageClassName: lab"
		c.Apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {` + modes + `,
  capacity: {storage: 1Gi}, csi: {driver: disk.lab.example.com, volumeHandle: data}}}`)
		inPools(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {`+modes+`,
  volumeName: data, resources: {requests: {storage: 1Gi}}}}`, fixLone().Claim("data"))(c)
		c.Until("the pod", func() bool { return c.CountReady("shop/web") == 1 })
	})

	fixWantSaid(t, r.surgeFirst(""), "claim data cannot be mounted on two nodes")

	r.wantHandedOver()
}

func TestWithoutThePermissionToPatchPodsALoneReplicaIsEvicted(t *testing.T) {
	r := newDrainRig(t, inPools(fixLone()))
	r.user = r.User("evicter", lab.Rule("get,list,watch", "*", "*"), lab.Rule("*", "", "nodes,configmaps,events,pods/eviction"))

	got := r.drain(0, "old-1")

	fixWantSaid(t, got.Result, "cannot-surge", "needs the permission to patch pods")
	r.wantHandedOver()
}

func TestAWebhookHasTheLastWordOnAPodUnderTwoPDBs(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) {
		inPools(fixLone(), lab.PDB("shop/web").MinAvailable("1"), lab.PDB("shop/other").For("web").MinAvailable("1"),
			lab.Deployment("hooks/guard", 1).On("new-1"))(c)
		rules := []registrationv1.RuleWithOperations{lab.Intercept("", "pods/eviction", "CREATE")}
		c.AddWebhook(lab.WebhookSpec{Name: "guard", Backend: "hooks/guard", Rules: rules}).
			Handle(func(*admissionv1.AdmissionRequest) *metav1.Status { return &metav1.Status{Message: "a call is open"} })
	})

	got := r.drain(3, "old-1", "--surge-first", "--yes", drainShortTimeout)

	fixWantSaid(t, got.Result, "a call is open")
	r.wantHandedOver("web")
	r.wantNoneHandedOver()
	if removed := r.removals().Succeeded(); len(removed) > 0 {
		t.Errorf("the webhook was gone round: %v", removed)
	}
}

func TestTheOldPodStaysIfItsSuccessorNeverRuns(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(*drainRig){
		"OOMKilled": func(r *drainRig) {
			r.Patch("pods", lab.Key(r.PodsOn("new-1", "new-2")[0]), handoverCrashes)
		},
		"no node has been found": func(r *drainRig) {
			r.Cordon("new-1", "new-2")
			r.Delete("pods", lab.Key(r.PodsOn("new-1", "new-2")[0]))
		},
	} {
		t.Run(cause, func(t *testing.T) {
			r := newDrainRig(t, inPools(fixLone()))
			old := r.Pods("shop/web")
			p := r.handingOver("--stall-timeout=5s")
			p.until("the successor's node", func() bool { return len(r.PodsOn("new-1", "new-2")) > 0 })

			spoil(r)
			r.ReadyAfter(0)
			r.Kubectl("annotate", "pods", "--namespace=shop", "--field-selector=status.phase=Pending", "looked-at=true")

			p.end(3).wantCause("workload-outage", cause)
			r.wantAsBefore("shop/web", old)
			r.wantLeastReady("shop/web", 1)
		})
	}
}

func TestSurgeFirstAddsNothingToASurgeThatWatchHolds(t *testing.T) {
	r := newDrainRig(t, inPools(shopWeb(slices.Repeat([]string{"old-1"}, 8)...), lab.PDB("shop/web").MinAvailable("8")))
	before := fixStateOf(r.Cluster)
	web := surgeRecord(r.Cluster, "shop/web")
	w := newWatchRig(t, r.Cluster, "fix=true,surge=true").lead()
	r.Cordon("old-1")
	w.until("its surge", func() bool { return r.CountReady("shop/web") == 9 })
	r.ReadyAfter(surgeStartup)

	r.drain(0, "old-1", "--surge-first", "--yes")

	w.until("its undo", func() bool { return fixStateOf(r.Cluster)["deployments shop/web"] == before["deployments shop/web"] })
	// At nine replicas, maxSurge is three.
	if seen := web(); seen.leastReady < 8 || seen.most > 12 || len(r.Pods("shop/web")) != 8 {
		t.Errorf("want 8 to 12 pods, and 8 at the end; got %+v and %d", seen, len(r.Pods("shop/web")))
	}
}

func TestTheRealHPAKeepsItsCountThroughAHandover(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Dedicated())
	inPools(shopWeb("old-1", "old-1", "old-1", "old-1"), lab.Deployment("metrics/server", 1).On("new-1"))(c)
	load := c.StartHPA("metrics/server")
	load.Store(400)
	c.Apply(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: shop}, spec: {
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 2, maxReplicas: 20,
  metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 100m}}}]}}`)
	c.Until("the HPA to read its metrics", func() bool {
		return strings.Contains(fmt.Sprint(c.Get("horizontalpodautoscalers", "shop/web").Object["status"]), "ValidMetricFound")
	})
	r := &drainRig{Cluster: c, t: t, mark: c.Mark(), history: c.RecordPodHistory(), user: c.DrainguardIdentity()}
	generation := c.Get("deployments", "shop/web").GetGeneration()
	// The HPA then has time to see all eight pods Ready.
	c.Patch("deployments", "shop/web", "{spec: {minReadySeconds: 2}}")
	c.Settle()

	r.surgeFirst("--max-surge 100%")

	r.wantLeastReady("shop/web", 4)
	if now := c.Get("deployments", "shop/web").GetGeneration(); now != generation+1 {
		t.Errorf("the Deployment was scaled %d times", now-generation-1)
	}
	load.Store(600)
	c.Until("the HPA to show that it was at work", func() bool { return c.CountReady("shop/web") >= 6 })
}
