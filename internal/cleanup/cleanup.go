// Package cleanup deletes a doomed cluster's load balancers, disks and machines while their controllers
// still run, and waits until each has gone. Nothing here can be undone, and no finalizer is ever removed.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/leftover"
	"github.com/drainguard/drainguard/internal/snapshot"
)

const (
	// maxDeletions bounds the contest with whatever makes an object again.
	maxDeletions = 3
	// patience is how long nothing may go while its controller runs. A cloud takes minutes over one balancer.
	patience = 10 * time.Minute
	// settleTime is how long nothing has to come back, where no fence stops that.
	settleTime  = 5 * time.Second
	minInterval = 250 * time.Millisecond
	logInterval = 10 * time.Second
)

// Client is what a Cleanup needs of a cluster.
type Client interface {
	Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface
}

// Cleanup is one release.
type Cleanup struct {
	Client Client
	Clock  clock.Clock
	Log    zerolog.Logger
	// Survey is what the user saw. Read lists afresh the resources that a part of its release concerns.
	Survey *leftover.Survey
	Read   func(context.Context, leftover.Release) ([]leftover.Resource, error)
	// Unlisted allows deleting what has appeared since the survey.
	Unlisted bool
	Fenced   bool
	// StallTimeout is how long to wait for what waiting cannot remove.
	StallTimeout time.Duration
	// MakerOf says who manages an object, if that is known.
	MakerOf func(snapshot.Ref) string
}

// Result is how far a release got.
type Result struct {
	// Deleted are the objects whose deletion the server accepted.
	Deleted []snapshot.Ref
	Err     error
}

type run struct {
	Cleanup
	listed map[snapshot.Ref]bool

	lock sync.Mutex
	// deletions counts, by name, the distinct objects that were deleted.
	deletions map[snapshot.Ref]int
	sent      map[types.UID]bool
	refusals  map[snapshot.Ref]error
}

// Run releases the balancers and the disks together, and then the machines, on which their controllers may run.
func (c Cleanup) Run(ctx context.Context) Result {
	r := &run{Cleanup: c, listed: map[snapshot.Ref]bool{}, deletions: map[snapshot.Ref]int{}, sent: map[types.UID]bool{}}
	for _, resource := range c.Survey.Released {
		r.listed[resource.Object] = true
	}
	asked := c.Survey.Release
	var err error
	for _, stage := range []leftover.Release{{LoadBalancers: asked.LoadBalancers, Volumes: asked.Volumes}, {NodeClaims: asked.NodeClaims}} {
		if stage.Any() && err == nil {
			err = r.release(ctx, stage)
		}
	}
	return Result{Deleted: slices.SortedFunc(maps.Keys(r.deletions), snapshot.Ref.Compare), Err: err}
}

func (r *run) release(ctx context.Context, stage leftover.Release) error {
	progress := tracker{Clock: r.Clock, log: r.Log}
	for {
		start := r.Clock.Now()
		remaining, err := r.remaining(ctx, stage)
		if err != nil {
			return r.endedEarly(ctx, progress.remaining, err)
		}
		// The longer a read takes, the rarer they are.
		pause := max(minInterval, 2*r.Clock.Since(start))
		idle := progress.observe(remaining)
		if len(remaining) == 0 && (r.Fenced || idle >= settleTime) {
			return nil
		}
		if err := r.check(remaining, idle); err != nil {
			return err
		}
		if err := r.deleteAll(ctx, remaining); err != nil {
			return r.endedEarly(ctx, remaining, err)
		}
		if !kube.Sleep(ctx, r.Clock, pause) {
			return r.endedEarly(ctx, remaining, context.Cause(ctx))
		}
	}
}

func (r *run) remaining(ctx context.Context, stage leftover.Release) (resources []leftover.Resource, err error) {
	err = kube.Retry{Clock: r.Clock, Timeout: kube.DefaultRetryTimeout}.Do(ctx, func(ctx context.Context) (err error) {
		resources, err = r.Read(ctx, stage)
		return err
	})
	return slices.DeleteFunc(resources, func(resource leftover.Resource) bool {
		// A volume whose claim has gone needs no more consent, as it is only waited for.
		consented := r.Unlisted || r.listed[resource.Object] || resource.Object.Kind == snapshot.KindVolume
		return !stage.Takes(resource.Category) || !r.Survey.Deletes(resource) || !consented
	}), err
}

// check ends a release that is getting nowhere.
func (r *run) check(remaining []leftover.Resource, idle time.Duration) error {
	hopeless := 0
	for _, resource := range remaining {
		if !resource.Deleting && !r.sent[resource.UID] && r.deletions[resource.Object] >= maxDeletions {
			return r.lostContest(resource)
		}
		if _, mayYetGo := r.holder(resource); !mayYetGo {
			hopeless++
		}
	}
	if len(remaining) > 0 && (idle >= patience || (hopeless == len(remaining) && idle >= r.StallTimeout && idle > 0)) {
		return &finding.Obstacle{Why: r.describe(remaining)}
	}
	return nil
}

func (r *run) holder(resource leftover.Resource) (who string, mayYetGo bool) {
	if refusal := r.refusals[resource.Object]; refusal != nil {
		return "its deletion is refused: " + refusal.Error(), false
	}
	return r.Survey.Holder(resource)
}

func (r *run) lostContest(resource leftover.Resource) error {
	maker := r.MakerOf(resource.Object)
	if maker == "" {
		maker = "something"
	}
	const format = "%s was deleted %d times, and %s keeps making it again; suspend that, or scale its workload to zero, then run this again"
	return &finding.Obstacle{Why: fmt.Sprintf(format, resource.Object, maxDeletions, maker)}
}

func (r *run) endedEarly(ctx context.Context, remaining []leftover.Resource, err error) error {
	if len(remaining) == 0 {
		return fmt.Errorf("release: %w", err)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%w; %s", err, r.describe(remaining))
}

func (r *run) describe(remaining []leftover.Resource) string {
	const shown = 3
	text := finding.Plural(len(remaining), "object") + " did not go"
	for _, resource := range remaining[:min(shown, len(remaining))] {
		who, _ := r.holder(resource)
		text += fmt.Sprintf(". %s: %s", resource.Object, who)
	}
	return text
}

// deleteAll deletes each object before the pods that hold it, so that their successors cannot take it up again.
func (r *run) deleteAll(ctx context.Context, resources []leftover.Resource) error {
	r.refusals = map[snapshot.Ref]error{}
	isPool := func(resource leftover.Resource) bool { return resource.Object.Kind == snapshot.KindNodePool }
	pools := slices.DeleteFunc(slices.Clone(resources), func(resource leftover.Resource) bool { return !isPool(resource) })
	// A NodePool would replace its machines.
	return errors.Join(kube.Each(ctx, pools, r.delete), kube.Each(ctx, slices.DeleteFunc(slices.Clone(resources), isPool), r.delete))
}

func (r *run) delete(ctx context.Context, resource leftover.Resource) error {
	if !resource.Deleting {
		accepted, err := r.send(ctx, resource.Object, resource)
		if !accepted {
			return err
		}
	}
	for _, pod := range resource.InTheWay {
		if pod.DeletionTimestamp != nil {
			continue
		}
		if _, err := r.send(ctx, resource.Object, leftover.Resource{Object: pod.Ref(), APIVersion: "v1", UID: pod.UID}); err != nil {
			return err
		}
	}
	return nil
}

// send deletes the very object that was read. A refusal is noted against the resource that it holds up, and tried again later.
func (r *run) send(ctx context.Context, held snapshot.Ref, target leftover.Resource) (accepted bool, err error) {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &target.UID}}
	if target.Object.Kind == snapshot.KindNodePool && r.Survey.SparesMachine() {
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	err = r.Client.Resource(resourceOf(target)).Namespace(target.Object.Namespace).Delete(ctx, target.Object.Name, options)

	r.lock.Lock()
	defer r.lock.Unlock()
	switch {
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case kube.NotFound(err) || kube.Pending(err):
		return false, nil
	case err != nil:
		r.refusals[held] = kube.WithoutURL(err)
		return false, nil
	}
	if target.Object == held && !r.sent[target.UID] {
		r.sent[target.UID] = true
		r.deletions[held]++
	}
	r.Log.Info().Stringer("object", target.Object).Msgf("deleting %s", target.Object)
	return true, nil
}

var plurals = map[string]string{
	snapshot.KindService:   "services",
	snapshot.KindIngress:   "ingresses",
	snapshot.KindGateway:   "gateways",
	snapshot.KindClaim:     "persistentvolumeclaims",
	snapshot.KindPod:       "pods",
	snapshot.KindNodePool:  "nodepools",
	snapshot.KindNodeClaim: "nodeclaims",
}

func resourceOf(target leftover.Resource) schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(target.APIVersion, "").GroupVersion().WithResource(plurals[target.Object.Kind])
}

// Permissions lists those that it takes to release these resources.
func Permissions(resources []leftover.Resource) (permissions []kube.Permission) {
	for _, resource := range resources {
		if resource.Object.Kind != snapshot.KindVolume {
			permissions = append(permissions, kube.Permissions(resourceOf(resource).GroupResource().String(), resource.Namespace,
				"delete")...)
		}
		for _, pod := range resource.InTheWay {
			permissions = append(permissions, kube.Permissions("pods", pod.Namespace, "delete")...)
		}
	}
	return permissions
}
