package lab

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

// kyvernoDelay is how long Kyverno 1.18 was seen to take to revert a change.
const kyvernoDelay = 100 * time.Millisecond

// kyvernoRetries are as Kyverno 1.19 was seen to make them.
var kyvernoRetries = wait.Backoff{Steps: 4, Duration: kyvernoDelay}

var clusterPolicies = schema.GroupVersionResource{Group: "kyverno.io", Version: "v1", Resource: "clusterpolicies"}

// Kyverno stands in for Kyverno's background controller, for ClusterPolicies
// that generate budgets from Deployments. It acts as [KyvernoUser].
//
// Like the real one it answers events, and tries a refused creation only a few times in
// quick succession. So a budget stays as it is after whatever protected it has gone.
type Kyverno struct {
	ctx         context.Context
	client      kubernetes.Interface
	policies    dynamic.ResourceInterface
	deployments cache.Store

	tasks             sync.WaitGroup
	pending           atomic.Int64
	attempts, refused atomic.Int64
}

// Attempts counts its writes to budgets, accepted or not.
func (k *Kyverno) Attempts() int { return int(k.attempts.Load()) }

// Refused counts its writes that admission turned down.
func (k *Kyverno) Refused() int { return int(k.refused.Load()) }

// Idle reports whether it has answered every event that it has seen.
func (k *Kyverno) Idle() bool { return k.pending.Load() == 0 }

// Resync runs, at once, the pass that Kyverno makes every hour. Any goroutine may call it.
func (k *Kyverno) Resync() { k.applyRules(k.rules()) }

// AddKyvernoCRD adds the ClusterPolicy kind, with nothing that acts on it.
func (c *Cluster) AddKyvernoCRD() {
	c.t.Helper()
	c.Apply(CRD("kyverno.io", "ClusterPolicy", "clusterpolicies", "Cluster"))
}

// StartKyverno adds the ClusterPolicy kind and runs the stand-in until the test ends.
func (c *Cluster) StartKyverno() *Kyverno {
	c.t.Helper()
	c.AddKyvernoCRD()
	config := c.plane.config(c.plane.tokens[KyvernoUser])
	config.UserAgent = "background-controller"
	client, err := kubernetes.NewForConfig(config)
	c.Must(err)
	ctx, cancel := context.WithCancel(c.Ctx)
	factory := informers.NewSharedInformerFactory(c.Client, 0)
	deployments := factory.Apps().V1().Deployments().Informer()
	k := &Kyverno{ctx: ctx, client: client, policies: c.Dynamic.Resource(clusterPolicies), deployments: deployments.GetStore()}
	policies := factory.InformerFor(&unstructured.Unstructured{}, k.policyInformer)
	c.Must(errors.Join(
		onChange(deployments, k.triggerChanged),
		onChange(policies, k.policyChanged),
		onChange(factory.Policy().V1().PodDisruptionBudgets().Informer(), k.budgetChanged)))
	factory.Start(ctx.Done())
	c.t.Cleanup(func() { cancel(); factory.Shutdown(); k.tasks.Wait() })
	factory.WaitForCacheSync(ctx.Done())
	return k
}

func (k *Kyverno) policyInformer(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return k.policies.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return k.policies.Watch(ctx, options)
		},
	}, &unstructured.Unstructured{}, 0, nil)
}

func (k *Kyverno) later(task func()) {
	k.pending.Add(1)
	k.tasks.Go(func() {
		defer k.pending.Add(-1)
		time.Sleep(kyvernoDelay)
		task()
	})
}

// rules reads the policies as they are when a task runs, not when it was queued.
func (k *Kyverno) rules() (rules []generateRule) {
	if list, err := k.policies.List(k.ctx, metav1.ListOptions{}); err == nil {
		for i := range list.Items {
			rules = append(rules, rulesOf(&list.Items[i])...)
		}
	}
	return rules
}

// statusOnly spots the updates that never reach Kyverno's webhook.
func statusOnly(before, after any) bool {
	a, ok1 := before.(metav1.Object)
	b, ok2 := after.(metav1.Object)
	return ok1 && ok2 && a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() &&
		maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations())
}

func (k *Kyverno) triggerChanged(before, after any) {
	if statusOnly(before, after) {
		return
	}
	old, _ := before.(*appsv1.Deployment)
	now, _ := after.(*appsv1.Deployment)
	k.later(func() {
		for _, rule := range k.rules() {
			if now != nil && rule.covers(now) {
				k.generate(rule, now, true)
			} else if old != nil && rule.covers(old) && rule.Generate.Synchronize {
				k.remove(rule, old)
			}
		}
	})
}

func (k *Kyverno) budgetChanged(before, after any) {
	// The old labels count, so stripping them does not help.
	old, ok := before.(*policyv1.PodDisruptionBudget)
	if !ok || statusOnly(before, after) || old.Labels[generatePrefix+"policy-name"] == "" {
		return
	}
	k.later(func() {
		k.each(k.rules(), func(rule generateRule, trigger *appsv1.Deployment) {
			if rule.Generate.Synchronize && rule.policy == old.Labels[generatePrefix+"policy-name"] &&
				string(trigger.UID) == old.Labels[generatePrefix+"trigger-uid"] {
				k.generate(rule, trigger, true)
			}
		})
	})
}

func (k *Kyverno) policyChanged(before, after any) {
	switch {
	case after == nil:
		k.later(func() {
			k.each(rulesOf(before), func(rule generateRule, trigger *appsv1.Deployment) {
				if rule.Generate.Synchronize {
					k.remove(rule, trigger)
				}
			})
		})
	case !statusOnly(before, after):
		k.later(k.Resync)
	}
}

func (k *Kyverno) applyRules(rules []generateRule) {
	k.each(rules, func(rule generateRule, trigger *appsv1.Deployment) { k.generate(rule, trigger, rule.generateExisting) })
}

func (k *Kyverno) each(rules []generateRule, visit func(generateRule, *appsv1.Deployment)) {
	for _, rule := range rules {
		for _, object := range k.deployments.List() {
			if trigger := object.(*appsv1.Deployment); rule.covers(trigger) {
				visit(rule, trigger)
			}
		}
	}
}

func (k *Kyverno) generate(rule generateRule, trigger *appsv1.Deployment, create bool) {
	want, err := rule.render(trigger)
	if err != nil {
		return
	}
	budgets := k.client.PolicyV1().PodDisruptionBudgets(want.Namespace)
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		got, err := budgets.Get(k.ctx, want.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) && create {
			return retry.OnError(kyvernoRetries, isRefusal, func() error {
				_, err := budgets.Create(k.ctx, want, metav1.CreateOptions{})
				return k.count(err)
			})
		}
		if err != nil || !rule.Generate.Synchronize {
			return err
		}
		synced := got.DeepCopy()
		synced.Spec, synced.Labels = want.Spec, want.Labels
		if equality.Semantic.DeepEqual(got, synced) {
			return nil
		}
		_, err = budgets.Update(k.ctx, synced, metav1.UpdateOptions{})
		return k.count(err)
	})
}

func (k *Kyverno) remove(rule generateRule, trigger *appsv1.Deployment) {
	if budget, err := rule.render(trigger); err == nil {
		_ = k.count(k.client.PolicyV1().PodDisruptionBudgets(budget.Namespace).Delete(k.ctx, budget.Name, metav1.DeleteOptions{}))
	}
}

func (k *Kyverno) count(err error) error {
	k.attempts.Add(1)
	if isRefusal(err) {
		k.refused.Add(1)
	}
	return err
}

func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsInternalError(err)
}
