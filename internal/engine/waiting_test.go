package engine_test

import (
	"context"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
)

// listsIn counts the lists of the minute that starts after so long.
func (r *rig) listsIn(start time.Time, after time.Duration) int {
	return len(r.Requests(func(q kubetest.Request) bool {
		since := q.Time.Sub(start) - after
		return q.Verb == "list" && since >= 0 && since < time.Minute
	}))
}

func TestWaitingSendsFewLists(t *testing.T) {
	overBudget := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	for name, wait := range map[string]func(*rig){
		"a drain": func(r *rig) {
			r.onEviction(func(kubetest.Request) error { return overBudget })
			r.want(r.drain(), engine.Unfinished, "timed out")
		},
		"a command": func(r *rig) {
			r.want(r.fix(func(context.Context) error { time.Sleep(*r.config.Timeout); return nil }), engine.Succeeded, "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.config.Timeout = new(4 * time.Minute)
				start := time.Now()

				wait(r)

				for after := 2 * time.Second; after < 3*time.Minute; after += 10 * time.Second {
					if lists := r.listsIn(start, after); lists > 10 {
						t.Errorf("%d lists in the minute from %s", lists, after)
					}
				}
			})
		})
	}
}

func TestALateBlockerIsFixedEvenByAUserWhoMayNotWatch(t *testing.T) {
	for _, mayWatch := range []bool{true, false} {
		simulate(t, func(t *testing.T, r *rig) {
			r.inject(func(q kubetest.Request) error {
				if q.Verb == "watch" && !mayWatch {
					return forbidden(q, "no watch")
				}
				return nil
			})
			late := webPDB("web-late", generated.Labels)

			r.want(r.fix(func(context.Context) error {
				time.Sleep(time.Minute)
				r.Put(late)
				time.Sleep(10 * time.Second)
				if !r.suspended(late) {
					t.Errorf("the new PDB was not suspended; may watch: %t", mayWatch)
				}
				return nil
			}), engine.Succeeded, "")
		})
	}
}
