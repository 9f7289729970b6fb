package roll

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

func TestWaitForWorkloads(t *testing.T) {
	const stall, limit = time.Minute, time.Hour
	web := snapshot.Ref{Kind: snapshot.KindDeployment, Namespace: build.Namespace, Name: "web"}
	custom := snapshot.Ref{Kind: "Runner", Namespace: build.Namespace, Name: "job-7"}
	degraded := finding.Exceptions{{Rule: finding.Degraded}}
	short := build.Replicas("web", 3, "a", build.Ready, build.Ready)
	for name, tc := range map[string]struct {
		workload snapshot.Ref
		objects  []snapshot.Object
		allow    finding.Exceptions
		waits    time.Duration
	}{
		"it is whole":                     {workload: web, objects: build.Replicas("web", 3, "a", build.Ready, build.Ready, build.Ready)},
		"it has been scaled down":         {workload: web, objects: build.Replicas("web", 2, "a", build.Ready, build.Ready)},
		"it has been scaled up":           {workload: web, objects: build.Replicas("web", 9, "a", build.Ready, build.Ready, build.Ready)},
		"it has been deleted":             {workload: web},
		"it is short":                     {workload: web, objects: short, waits: limit},
		"it may stay short":               {workload: web, objects: short, allow: degraded, waits: stall},
		"its operator makes no other pod": {workload: custom, waits: stall},
	} {
		t.Run(name, func(t *testing.T) {
			now := build.Build(t, snapshot.Header{}, tc.objects...)
			synctest.Test(t, func(t *testing.T) {
				r := &Roll{
					Options: Options{NodeTimeout: limit, StallTimeout: stall, Allow: tc.allow},
					State:   &record.Roll{Disturbed: []record.Disturbed{{Ref: tc.workload, Ready: 3}}},
					Clock:   clock.RealClock{},
					Read:    func(context.Context, bool) (*snapshot.Snapshot, error) { return now, nil },
				}
				start := time.Now()

				err := r.within(t.Context(), r.awaitWhole)

				took := time.Since(start)
				if took != tc.waits || (err != nil) != (took == limit) || (err != nil) != (r.State.Disturbed != nil) {
					t.Errorf("it waited %s, ended with %v, and still has %v", took, err, r.State.Disturbed)
				}
			})
		})
	}
}
