package fix_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func service(kind corev1.ServiceType) snapshot.Object {
	return &corev1.Service{ObjectMeta: build.Meta(snapshot.KindService, "front"), Spec: corev1.ServiceSpec{Type: kind}}
}

func timed(d drain, nodeTimeout, balancerWait time.Duration) drain {
	others := d.options
	d.options = func(o *model.Options) {
		others(o)
		o.Roll.NodeTimeout = nodeTimeout
		o.Roll.BalancerWait = balancerWait
	}
	return d
}

func TestRollEstimateHasEachWaitForTheLoadBalancers(t *testing.T) {
	const out = "/" + corev1.LabelNodeExcludeBalancers + "=true"
	balanced := service(corev1.ServiceTypeLoadBalancer)
	for name, tc := range map[string]struct {
		drain
		want time.Duration
	}{
		"once for each batch":            {rolling(2, "a b c", balanced), 2 * time.Minute},
		"with no load balancer":          {rolling(2, "a b c", service(corev1.ServiceTypeNodePort)), 0},
		"not for a node that is out":     {rolling(1, "a b c"+out, balanced), 2 * time.Minute},
		"not for the last that takes it": {rolling(1, "a b"+out, balanced), 0},
	} {
		t.Run(name, func(t *testing.T) {
			got := timed(tc.drain, time.Hour, time.Minute).choose(t).Plan.Summary().Estimate

			wantEqual(t, "the likely and the longest time", []time.Duration{got.Likely, got.Longest}, []time.Duration{tc.want, tc.want})
		})
	}
}

func TestRollReportsANodeThatOutlastsItsTimeout(t *testing.T) {
	web := slices.Concat(app("web", build.RequestCPU("1"), "b", "b", "b"), []snapshot.Object{build.MaxUnavailable("web", "1")})
	d := rolling(1, "a b", append(web, service(corev1.ServiceTypeLoadBalancer))...)
	drainTime := d.choose(t).Plan.Summary().Batches[1].Estimate.Likely
	for name, tc := range map[string]struct {
		timeout, wait time.Duration
		want          []finding.Severity
		verdict       plan.Verdict
	}{
		"it just fits":          {drainTime + time.Minute + time.Second, time.Minute, nil, plan.Drainable},
		"the drain is too long": {drainTime / 2, 0, []finding.Severity{finding.Warning}, plan.Drainable},
		"the wait tips it over": {drainTime + time.Minute, time.Minute, []finding.Severity{finding.Warning}, plan.Drainable},
		"the wait is too long":  {time.Hour, time.Hour, []finding.Severity{finding.Blocker}, plan.Blocked},
	} {
		t.Run(name, func(t *testing.T) {
			got := timed(d, tc.timeout, tc.wait).choose(t)

			var severities []finding.Severity
			for _, f := range findingsOf(got, rules.TimeoutTooShort) {
				severities = append(severities, f.Severity)
				wantEqual(t, "the subject", f.Subject, snapshot.NodeRef("b"))
				advised := timed(d, f.Remedies[0].Settings[0].Timeout, tc.wait).choose(t)
				wantEqual(t, "the findings with the advised timeout", len(findingsOf(advised, rules.TimeoutTooShort)), 0)
			}
			wantEqual(t, "the findings", severities, tc.want)
			wantEqual(t, "the verdict", got.Plan.Verdict, tc.verdict)
		})
	}
}
