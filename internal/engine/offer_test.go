package engine_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/kube/kubetest"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/roll"
	build "github.com/drainguard/drainguard/internal/snapshot/snapshottest"
)

// asked counts the questions of a run.
type asked struct{ offers, approvals int }

// offering takes away the fix and the consent. Any question but the offer is refused.
func (r *rig) offering(answer func(context.Context, engine.Offer) bool) *asked {
	var count asked
	r.options.Fixes.Generated = false
	r.options.Approved = false
	r.options.Offer = func(ctx context.Context, offer engine.Offer) bool {
		count.offers++
		r.wantNoWrites()
		return answer(ctx, offer)
	}
	r.options.Approve = func(context.Context, engine.Proposal) error {
		count.approvals++
		return errors.New("no, thanks")
	}
	return &count
}

func sayYes(context.Context, engine.Offer) bool { return true }

func (a *asked) want(t *testing.T, offers, approvals int) {
	t.Helper()
	if want := (asked{offers, approvals}); *a != want {
		t.Errorf("asked %+v, want %+v", *a, want)
	}
}

func wantSettings(t *testing.T, result engine.Result, want ...option.Name) {
	t.Helper()
	if !slices.EqualFunc(result.WayOut.Settings, want, func(s finding.Setting, name option.Name) bool { return s.Option == name }) {
		t.Errorf("the way out is %v, want %v", result.WayOut.Settings, want)
	}
}

func withEmptyDir(pod *corev1.Pod) {
	pod.Spec.Volumes = []corev1.Volume{{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func TestAnAcceptedOfferDrainsWithNoSecondQuestion(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.Put(build.Pod("scratch", oldNode.Name, withEmptyDir))
		questions := r.offering(func(_ context.Context, offer engine.Offer) bool {
			wantSettings(t, offer.Blocked, option.DeleteEmptyDir, option.Fix, option.Force)
			if offer.Changes != 2 || offer.Nodes != 1 || !offer.Result.Verdict.Passes() {
				t.Errorf("offered %+v", offer.Proposal)
			}
			return true
		})

		run := r.want(r.drain(), engine.Succeeded, "").Run

		if run.Evicted != 2 {
			t.Errorf("got %+v", run)
		}
		questions.want(t, 1, 0)
		r.wantPutBack(true)
	})
}

func TestAnOfferCanNameAPDB(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.options.Rules.GeneratedBy = nil
		questions := r.offering(func(_ context.Context, offer engine.Offer) bool {
			wantSettings(t, offer.Blocked, option.FixPDB)
			return true
		})

		r.want(r.drain(), engine.Succeeded, "")

		questions.want(t, 1, 0)
		r.wantPutBack(true)
	})
}

func TestAnOfferThatNobodyAnswersEndsBlockedAtTheTimeout(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.offering(func(ctx context.Context, _ engine.Offer) bool {
			<-ctx.Done()
			return false
		})
		started := time.Now()

		wantSettings(t, r.want(r.drain(), engine.Blocked, "blocked"), option.Fix)

		if took := time.Since(started); took < time.Minute || took > 2*time.Minute {
			t.Errorf("it waited %s", took)
		}
		r.wantNoWrites()
	})
}

func TestAnOfferCanRaiseTheTimeout(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.Put(build.Node("old-2"), build.Pod("scratch", "old-2"))
		r.options.Targets.Names = []string{oldNode.Name, "old-2"}
		r.options.Pacing.Soak = 5 * time.Minute
		questions := r.offering(sayYes)

		if run := r.want(r.drain(), engine.Succeeded, "").Run; run.Took < 5*time.Minute {
			t.Errorf("it took %s", run.Took)
		}
		questions.want(t, 1, 0)
	})
}

func TestWhatIsNeverOffered(t *testing.T) {
	for name, arrange := range map[string]func(*rig){
		"with consent in advance":  func(r *rig) { r.options.Approved = true },
		"in a dry run":             func(r *rig) { r.options.DryRun = engine.DryRunClient },
		"a run that may not evict": func(r *rig) { r.Forbid("create", "pods/eviction") },
		"a lasting outage": func(r *rig) {
			pinned := func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: oldNode.Name} }
			deployment, set := build.Deployment("pinned", 1, pinned)
			r.Put(deployment, set, build.PodOf(set, "pinned-0", oldNode.Name))
		},
		"a plan whose warnings would fail": func(r *rig) {
			r.options.Rules.FailOnWarning = true
			r.Put(build.Replicas("together", 2, oldNode.Name, build.Ready, build.Ready)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				questions := r.offering(sayYes)
				arrange(r)

				r.want(r.drain(), engine.Blocked, "blocked")

				questions.want(t, 0, 0)
				r.wantNoWrites()
			})
		})
	}
}

func TestAYesDoesNotCoverWhatAppearsAfterTheOffer(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"a loss":    func(r *rig) { r.Put(build.Pod("latecomer", oldNode.Name)) },
		"a change":  func(r *rig) { r.Put(webPDB("web-another", generated.Labels)) },
		"a warning": func(r *rig) { r.Put(build.Replicas("together", 2, oldNode.Name, build.Ready, build.Ready)...) },
		"a node":    func(r *rig) { r.Put(build.Node("old-2")) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.Put(build.Pod("scratch", oldNode.Name))
				r.options.MissingOK = true
				r.options.Targets.Names = []string{oldNode.Name, "old-2"}
				questions := r.offering(func(context.Context, engine.Offer) bool {
					change(r)
					return true
				})

				r.want(r.drain(), engine.Undecided, "no, thanks")

				questions.want(t, 1, 1)
				r.wantNoWrites()
			})
		})
	}
}

func TestABlockerAfterTheOfferEndsWithAllTheSettings(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		questions := r.offering(func(context.Context, engine.Offer) bool {
			r.Put(build.Pod("latecomer", oldNode.Name))
			return true
		})

		wantSettings(t, r.want(r.drain(), engine.Blocked, "blocked"), option.Fix, option.Force)

		questions.want(t, 1, 0)
		r.wantNoWrites()
	})
}

// rollBarePods rolls two nodes, one at a time, each with a pod that needs --force. between is given the other node.
func (r *rig) rollBarePods(between func(other string)) engine.Result {
	r.Remove(generated)
	r.Put(build.Node("old-2"), build.Node("old-3"), build.Pod("scratch", "old-2"), build.Pod("other", "old-3"))
	r.options.Targets.Names = []string{"old-2", "old-3"}
	options := engine.RollOptions{DrainOptions: r.options, Expect: roll.ExpectNothing}
	options.Command = func(_ context.Context, done engine.RolledNode) error {
		between(map[string]string{"old-2": "old-3", "old-3": "old-2"}[done.Name])
		return nil
	}
	return r.engine().Roll(r.t.Context(), options)
}

func TestOneYesCoversEveryBatchOfARoll(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		questions := r.offering(sayYes)

		if run := r.want(r.rollBarePods(func(string) {}), engine.Succeeded, "").Run; run.Evicted != 2 {
			t.Errorf("got %+v", run)
		}
		questions.want(t, 1, 0)
	})
}

func TestAnOfferCanRaiseTheNodeTimeout(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		balanced := &corev1.Service{ObjectMeta: build.Meta("Service", "web")}
		balanced.Spec.Type = corev1.ServiceTypeLoadBalancer
		r.Put(build.Node("old-2"), balanced)
		r.options.Targets.Names = []string{"old-2"}
		questions := r.offering(sayYes)
		options := engine.RollOptions{DrainOptions: r.options, Expect: roll.ExpectNothing, NodeTimeout: new(engine.DefaultBalancerWait / 2)}
		options.Command = func(context.Context, engine.RolledNode) error { return nil }

		r.want(r.engine().Roll(t.Context(), options), engine.Succeeded, "")

		questions.want(t, 1, 0)
	})
}

func TestARollStopsAtALossThatItsOfferDidNotShow(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.offering(sayYes)

		result := r.rollBarePods(func(other string) { r.Put(build.Pod("latecomer", other)) })

		r.want(result, engine.Unfinished, "--force for Pod shop/latecomer, which the plan did not show")
		if evictions := r.Requests(kubetest.Is("create", "pods/eviction")); len(evictions) != 1 {
			t.Errorf("want only the first batch's eviction, got %v", evictions)
		}
	})
}
