package plan_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestSurgeFirst(t *testing.T) {
	first := fix.Policy{Surge: true, SurgeFirst: true}
	zero := build.MaxUnavailable("web", "0")
	second := build.MaxUnavailable("web", "1")
	second.Name = "second"
	quota := func(pods string) snapshot.Object {
		hard := corev1.ResourceList{corev1.ResourcePods: resource.MustParse(pods)}
		return &corev1.ResourceQuota{ObjectMeta: build.Meta(snapshot.KindQuota, "pods"), Spec: corev1.ResourceQuotaSpec{Hard: hard}}
	}
	eight := slices.Repeat([]string{"old"}, 8)
	recreating := web(plain, "old")
	recreating[0].(*appsv1.Deployment).Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	unready := web(plain, "old", "new")
	build.Unready(unready[3].(*corev1.Pod))
	_, nextSet := build.Deployment("web", 1)
	nextSet.Name = "web-next"
	tolerant := func(pod *corev1.Pod) {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	evicts := func(why string) string { return "warning cannot-surge: " + why }

	runPlans(t, map[string]planCase{
		"a lone replica": {objects: web(plain, "old"), policy: first, verdict: plan.Drainable, never: finding.CannotSurge, changes: 1},
		"a zero budget and an overlap need no fix": {
			objects: with(web(plain, eight...), zero, second),
			policy:  fix.Policy{Surge: true, SurgeFirst: true, Named: []snapshot.Ref{snapshot.BudgetRef(zero)}},
			verdict: plan.Drainable, never: finding.Overlap, changes: 1,
		},
		"quota for one extra pod, where maxSurge is two": {
			objects: with(web(plain, eight...), zero, quota("9")), policy: first, verdict: plan.Drainable, never: finding.CannotSurge,
			changes: 1,
		},
		"no quota": {
			objects: with(web(plain, eight...), quota("8")), policy: first, verdict: plan.Drainable, want: evicts("ResourceQuota pods"),
		},
		"no quota, and a zero budget": {
			objects: with(web(plain, eight...), zero, quota("8")), policy: first, verdict: plan.Blocked, want: "blocker pdb-zero-budget: ",
		},
		"no room is still an outage": {
			objects: web(onlyOnOld, "old"), policy: first, verdict: plan.Blocked, want: "blocker workload-outage: ",
		},
		"Recreate":                 {objects: recreating, policy: first, verdict: plan.Drainable, want: evicts("RollingUpdate")},
		"an unready pod elsewhere": {objects: unready, policy: first, verdict: plan.Drainable, want: evicts("pod web-b is not Ready")},
		"a rollout": {
			objects: with(web(plain, "old"), nextSet), policy: first, verdict: plan.Drainable, want: evicts("rollout"),
		},
		"a do-not-disrupt mark, even if it is allowed": {
			objects: web(build.Annotation(snapshot.KarpenterDoNotDisrupt, "true"), "old"), options: allow(finding.DoNotDisrupt),
			policy: first, verdict: plan.Drainable, want: evicts("do-not-disrupt"),
		},
		"pods that tolerate the cordon": {
			objects: web(tolerant, "old"), options: allow(finding.Returns), policy: first, verdict: plan.Drainable,
			want: evicts("land on the targets"),
		},
		"another tool's drain": {
			objects: with(web(plain, "old"), zero), options: func(o *plan.Options) { o.Mode = mode.External },
			policy: first, verdict: plan.Blocked, never: finding.CannotSurge,
		},
	})
}

func TestSurgeFirstDoesNotGoRoundAPDBThatGuardsData(t *testing.T) {
	osd := build.MaxUnavailable("rook-ceph-osd", "1")
	deployment, set := build.Deployment("rook-ceph-osd", 1)
	s := build.Build(t, snapshot.Header{}, build.Node("old"), build.Node("new"), osd, deployment, set, build.PodOf(set, "osd-0", "old"))

	got := fix.Choose(plan.New(s, nil), plan.Options{Targets: []string{"old"}}, fix.Policy{Surge: true, SurgeFirst: true})

	saysWhy := func(f finding.Finding) bool {
		return f.Rule == finding.CannotSurge && strings.Contains(f.Message, "guards it with PDB")
	}
	if len(got.Changes) > 0 || !slices.ContainsFunc(got.Plan.Findings, saysWhy) {
		t.Errorf("got %v and %+v", got.Changes, got.Plan.Findings)
	}
}
