package rules_test

import (
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func latentBudgetCases() table {
	return table{
		rules.StatusStale: staleStatusCases(),
		rules.ZeroBudget:  latentZeroBudgetCases(),
		rules.SyncFailed:  cronJobCases(),
	}
}

func staleStatusCases() map[string]ruleCase {
	storing := func(observed int64, healthy int32) cluster {
		pdb := build.MinAvailable("web", "1")
		pdb.Generation = 2
		pdb.Status = policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: observed,
			ExpectedPods:       2,
			DesiredHealthy:     1,
			CurrentHealthy:     healthy,
			DisruptionsAllowed: healthy - 1,
		}
		return web(plain, "old", "new").with(pdb)
	}
	stale := func(given scenario) ruleCase {
		differs := where(func(f rules.Stale) bool { return f.Difference != "" && f.CountedOut == "" })
		return ruleCase{given: given, severity: finding.Note, subject: webRef, fact: differs}
	}
	return map[string]ruleCase{
		"it counts a pod too few":     stale(storing(2, 1).drain()),
		"it is of an old generation":  stale(storing(1, 2).drain()),
		"it agrees with the pods":     nearMiss(storing(2, 2).drain()),
		"an audit of a stale status":  stale(storing(1, 2).audit()),
		"an audit of one that agrees": nearMiss(storing(2, 2).audit()),
	}
}

func latentZeroBudgetCases() map[string]ruleCase {
	scalesDownTo := func(replicas int32) cluster {
		hpa := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: build.Meta(snapshot.KindAutoscaler, "web")}
		hpa.Spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: webRef.Kind, Name: "web"}
		hpa.Spec.MinReplicas = &replicas
		hpa.Spec.MaxReplicas = 9
		return web(plain, "old", "new", "new").with(build.MinAvailable("web", "2"), hpa)
	}
	elsewhere := func(minAvailable string) cluster {
		return web(plain, "new", "new").with(build.MinAvailable("web", minAvailable))
	}
	onAKS := labelledNode("old", "kubernetes.azure.com/agentpool", "apps")
	allBudgets := func(o *model.Options) { o.AllBudgets = true }
	return map[string]ruleCase{
		"an HPA can close it": {
			given: scalesDownTo(2).drain(), severity: finding.Warning, subject: webRef,
			fact: where(func(f rules.ClosesAtMinReplicas) bool { return f.HPA.Min == 2 && f.Enough == 3 }),
		},
		"the HPA keeps one more": nearMiss(scalesDownTo(3).drain()),

		"closed elsewhere, on AKS": {
			given: elsewhere("2").with(onAKS).drain(), severity: finding.Note, fact: is(rules.ClosedElsewhere{}),
		},
		"open elsewhere, on AKS":       nearMiss(elsewhere("1").with(onAKS).drain()),
		"closed elsewhere, not on AKS": nearMiss(elsewhere("2").drain()),

		"all PDBs are checked": {
			given: elsewhere("2").drain(allBudgets), severity: finding.Blocker, subject: webRef, fact: allowsNothingBelow(3),
			remarks: []finding.Fact{rules.OnlyStopsUpgrade{}}, remedies: []finding.Setting{surge, fixWebPDB},
		},
		"all are checked, and open": nearMiss(elsewhere("1").drain(allBudgets)),
		"all are checked, and one is only used up": {
			given:    web(plain, "new", "new").lastPod(build.Unready).with(build.MinAvailable("web", "1")).drain(allBudgets),
			severity: finding.Warning, fact: is(rules.ClosedElsewhere{Asked: true}),
		},

		"a manifest that no workload can open": {
			given: clusterOf(build.MaxUnavailable("web", "0")).auditManifests(), severity: finding.Warning, subject: webPDBRef,
			fact: where(func(f rules.SelectsNothing) bool { return f.NeverAllows }),
		},
		"a manifest that one can": nearMiss(clusterOf(build.MaxUnavailable("web", "1")).auditManifests()),
	}
}

func cronJobCases() map[string]ruleCase {
	cronJob := &batchv1.CronJob{ObjectMeta: build.Meta(snapshot.KindCronJob, "report")}
	cronJob.Spec.JobTemplate.Spec = build.Job("report", 6, build.Label("app", "web")).Spec
	idle := web(plain, "old", "new").with(cronJob)
	return map[string]ruleCase{
		"a CronJob's next pod will break it": {
			given:    idle.with(build.MaxUnavailable("web", "1")).drain(),
			severity: finding.Warning, subject: webRef, fact: is(rules.SelectsCronJob{CronJob: "report"}),
		},
		"a count needs no scale": nearMiss(idle.with(build.MinAvailable("web", "1")).drain()),
	}
}

func changeCases() table {
	shipping := func(c cluster) scenario {
		return func(t *testing.T) []finding.Finding {
			shipped := func(snapshot.Ref) bool { return true }
			return (&rules.Audit{Cluster: model.NewCluster(c.snapshot(t), nil), Shipped: shipped}).Findings()
		}
	}
	probed := func(pod *corev1.Pod) { pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{} }
	plain := func(*corev1.Pod) {}
	return table{
		rules.Unused: {
			"another app's": {
				given:    shipping(web(plain, "old", "new").with(build.Node("old"), build.Node("new"), build.MaxUnavailable("api", "1"))),
				severity: finding.Warning, subject: ref(snapshot.KindBudget, "api"), fact: is(rules.GuardsNothing{}),
			},
			"its workload is scaled to zero": nearMiss(shipping(web(plain).with(build.MaxUnavailable("web", "1")))),
		},
		rules.NoProbe: {
			"behind a Service": {
				given:    web(plain, "old").with(build.Node("old"), build.Node("new"), serviceOf("web")).drain(),
				severity: finding.Note, subject: webRef, fact: is(rules.Unprobed{Service: ref(snapshot.KindService, "web")}),
			},
			"it has one": nearMiss(web(probed, "old").with(build.Node("old"), serviceOf("web")).audit()),
			"no Service": nearMiss(web(plain, "old").with(build.Node("old")).audit()),
		},
	}
}
