package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/drainguard/drainguard/test/lab"
)

// surgeStartup is long enough that evicting without waiting for Ready shows.
const surgeStartup = 400 * time.Millisecond

// surgeHistory is what became of a workload's pods.
type surgeHistory struct {
	leastReady, most int
	created          []string
}

// surgeRecord returns a function that settles the cluster and replays every
// change to the workload's pods since now, so that no gap is too short to see.
func surgeRecord(c *lab.Cluster, key string) func() surgeHistory {
	namespace, app, _ := strings.Cut(key, "/")
	client, options := c.Client.CoreV1().Pods(namespace), metav1.ListOptions{LabelSelector: "app=" + app}
	list, err := client.List(c.Ctx, options)
	c.Must(err)
	options.ResourceVersion = list.ResourceVersion
	return func() surgeHistory {
		c.Settle()
		const end = "lab.example.com/end-of-history"
		c.Patch("pods", lab.Key(c.Pods(key)[0]), fmt.Sprintf("{metadata: {annotations: {%s: here}}}", end))
		events, err := client.Watch(c.Ctx, options)
		c.Must(err)
		defer events.Stop()
		running := map[string]bool{} // to whether it is Ready
		for _, pod := range list.Items {
			running[pod.Name] = lab.IsReady(&pod)
		}
		history := surgeHistory{leastReady: len(running)}
		for {
			event := <-events.ResultChan()
			pod, isPod := event.Object.(*corev1.Pod)
			if !isPod {
				c.Must(fmt.Errorf("the replay broke off: %v", event))
			}
			if event.Type == watch.Added {
				history.created = append(history.created, pod.Name)
			}
			running[pod.Name] = lab.IsReady(pod)
			if event.Type == watch.Deleted || pod.DeletionTimestamp != nil {
				delete(running, pod.Name)
			}
			history.observe(running)
			if pod.Annotations[end] != "" {
				return history
			}
		}
	}
}

func (h *surgeHistory) observe(running map[string]bool) {
	ready := 0
	for _, isReady := range running {
		if isReady {
			ready++
		}
	}
	h.leastReady, h.most = min(h.leastReady, ready), max(h.most, len(running))
}

// surgeHoldReplicas keeps shop/web at whatever count want gives, as a controller would.
func surgeHoldReplicas(c *lab.Cluster, want func(context.Context) (int32, error)) {
	deployments := c.Client.AppsV1().Deployments("shop")
	c.Background(50*time.Millisecond, func(ctx context.Context) {
		replicas, err1 := want(ctx)
		web, err2 := deployments.Get(ctx, "web", metav1.GetOptions{})
		if err1 == nil && err2 == nil && *web.Spec.Replicas != replicas {
			_, _ = deployments.Patch(ctx, "web", types.MergePatchType,
				fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas), metav1.PatchOptions{})
		}
	})
}

// surgeForKubectl raises replicas, which only another tool's drain gets.
func surgeForKubectl(c *lab.Cluster) lab.Result {
	// The cordon comes first, so that the new pods land elsewhere.
	c.Cordon("old-1")
	return fixRun(c, "fix old-1 --surge --yes --timeout 60s -- kubectl drain old-1 --timeout=60s")
}

func TestSurgeMovesALoneReplicaWithoutAGap(t *testing.T) {
	t.Parallel()
	// With --fix as well, the replica must still be preferred to a weaker budget.
	for _, flags := range []string{"--surge", "--surge --fix"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			c := lab.New(t)
			inPools(fixLone(), fixGenerated("shop/web-pdb", "web").MinAvailable("1"))(c)
			c.ReadyAfter(surgeStartup)
			before, history, mark := fixStateOf(c), surgeRecord(c, "shop/web"), c.Mark()
			fixReadOnly(t, c, 2, "drain old-1 "+flags)

			got := fixRun(c, "drain old-1 --yes --timeout 60s -o json "+flags).Want(t, 0)

			before.cordoned("old-1").check(t, c, got)
			seen := history()
			fixWantEmpty(t, c, got, "old-1")
			if pods := c.Pods("shop/web"); seen.leastReady < 1 || seen.most != 2 || pods[0].Name != seen.created[0] {
				t.Errorf("want one extra pod, always one Ready, and the first new pod kept; got %+v and %s", seen, pods[0].Name)
			}
			if changes := fixChanges(t, got); !slices.Equal(changes, []string{"surge shop/web"}) ||
				len(fixWrites(c, mark).To(fixPDBs)) > 0 {
				t.Errorf("want only a surge, got %v", changes)
			}
		})
	}
}

func TestSurgeAddsAsManyAsAPercentageNeeds(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(fixPair(), lab.PDB("shop/web").MinAvailable("80%"))(c)
	c.ReadyAfter(surgeStartup)
	before, history := fixStateOf(c), surgeRecord(c, "shop/web")

	got := surgeForKubectl(c).Want(t, 0)

	before.cordoned("old-1").check(t, c, got)
	if seen := history(); seen.leastReady < 2 || seen.most != 5 {
		t.Errorf("80%% first allows an eviction at 5 replicas; got %+v", seen)
	}
	fixWantEmpty(t, c, got, "old-1")
}

func TestSurgeRaisesAnAutoscalersFloor(t *testing.T) {
	t.Parallel()
	for name, ceiling := range map[string]int{"under its ceiling": 4, "and its ceiling": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := lab.New(t)
			inPools(fixLone(), lab.PDB("shop/web").MinAvailable("1"),
				fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler,
  metadata: {name: web, namespace: shop}, spec: {minReplicas: 1, maxReplicas: %d, `+
					`scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`, ceiling))(c)
			// An idle workload's autoscaler keeps it at the floor.
			surgeHoldReplicas(c, func(ctx context.Context) (int32, error) {
				hpa, err := c.Client.AutoscalingV2().HorizontalPodAutoscalers("shop").Get(ctx, "web", metav1.GetOptions{})
				if err != nil {
					return 0, err
				}
				return *hpa.Spec.MinReplicas, nil
			})
			c.ReadyAfter(surgeStartup)
			before, history := fixStateOf(c), surgeRecord(c, "shop/web")

			got := surgeForKubectl(c).Want(t, 0)

			fixWantEmpty(t, c, got, "old-1")
			c.Until("the autoscaler to scale down", func() bool { return len(c.Pods("shop/web")) == 1 })
			if seen := history(); seen.leastReady < 1 || seen.most != 2 {
				t.Errorf("want one extra pod and always one Ready, got %+v", seen)
			}
			before.cordoned("old-1").check(t, c, got)
		})
	}
}

func TestSurgeIsRefusedWhereTwoPodsMustNotRun(t *testing.T) {
	t.Parallel()
	strategy := func(patch string) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			c.Add(fixLone())
			c.Patch("deployments", "shop/web", "{spec: {strategy: "+patch+"}}")
		}
	}
	for name, build := range map[string]func(*lab.Cluster){
		"Recreate":    strategy("{type: Recreate, rollingUpdate: null}"),
		"maxSurge":    strategy("{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"),
		"StatefulSet": func(c *lab.Cluster) { c.Add(lab.StatefulSet("shop/web", 1).On("old-1")) },
		"ReadWriteOnce": func(c *lab.Cluster) {
			c.AddVolume("shop/data", corev1.LabelTopologyZone, "zone-a")
			c.Add(fixLone().Claim("data"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := lab.New(t)
			c.AddPools()
			build(c)
			settledWith(fixGenerated("shop/web-pdb", "web").MinAvailable("1"))(c)

			fixWantSaid(t, fixReadOnly(t, c, 1, "drain old-1 --surge --yes --timeout 20s"), "surge is refused", "RollingUpdate|claim data")

			changes := fixChanges(t, fixReadOnly(t, c, 0, "plan old-1 --surge --fix -o json"))
			if !slices.Equal(changes, []string{"relax shop/web-pdb"}) {
				t.Errorf("with --fix too, want the budget relaxed instead: %v", changes)
			}
		})
	}
}

func TestSurgeThatArgoWouldRevertIsHeldOrRefused(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithFences)
	c.AddApplication("storefront", true)
	inPools(fixLone(), lab.PDB("shop/web").MinAvailable("1"))(c)
	c.Patch("deployments", "shop/web", `{metadata: {annotations: {argocd.argoproj.io/tracking-id: "storefront:apps/Deployment:shop/web"}}}`)
	c.Settle()
	surgeHoldReplicas(c, func(context.Context) (int32, error) { return 1, nil })
	c.ReadyAfter(surgeStartup)
	want, history := fixStateOf(c), surgeRecord(c, "shop/web")

	got := surgeForKubectl(c)

	if got.Code != 1 {
		fixWantEmpty(t, c, got.Want(t, 0), "old-1")
		want = want.cordoned("old-1")
	}
	fixWantSaid(t, got, "storefront")
	want.check(t, c, got)
	if seen := history(); seen.leastReady < 1 {
		t.Errorf("the workload went down: %s", got)
	}
}

func TestSurgeThatNeverStartsIsTakenBack(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(fixLone(), lab.PDB("shop/web").MinAvailable("1"), lab.Deployment("policy/gate", 1).On("new-1"))(c)
	c.AddWebhook(lab.WebhookSpec{Name: "gate", Backend: "policy/gate"}).
		Handle(func(*admissionv1.AdmissionRequest) *metav1.Status { return &metav1.Status{Message: "unsigned image"} })
	before := fixStateOf(c)

	got := interruptOnce(c, "drain old-1 --surge --yes", "the handover", func() bool {
		return c.PodOn("shop/web", "old-1").Labels[appsv1.DefaultDeploymentUniqueLabelKey] == ""
	}).Want(t, 3)

	before.check(t, c, got)
	if !lab.IsReady(c.PodOn("shop/web", "old-1")) {
		t.Errorf("the only pod was evicted: %s", got)
	}
}
