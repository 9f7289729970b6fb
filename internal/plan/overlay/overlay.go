// Package overlay works out the cluster that results when manifests are applied, and its controllers have settled.
package overlay

import (
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/drainguard/drainguard/internal/ecosystem/kyverno"
	"github.com/drainguard/drainguard/internal/plan/rules"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Result is the cluster after a change. Only the change's objects have a place in it.
type Result struct {
	Snap *snapshot.Snapshot
	// Changed has the objects that the change adds, or that differ in what the planner reads. It leaves out PDBs and HPAs.
	Changed map[snapshot.Ref]bool
	// Superseded maps each policy that is taken to be deleted to the corrected one that the change brings.
	Superseded map[snapshot.Ref]snapshot.Ref
	// Deferred are the PDBs that a policy makes only when their workloads are next deployed.
	Deferred []*policyv1.PodDisruptionBudget
	// Unplaced are the workloads with a new pod that could not start.
	Unplaced []snapshot.Ref
	// Reset are the workloads that are taken to go to one replica, as neither their manifests nor an autoscaler give a number.
	Reset []snapshot.Ref
	// EvalErrs has why a policy could not be evaluated.
	EvalErrs map[rules.GeneratorKey]error
}

type overlay struct {
	Result
	before *snapshot.Snapshot
	// generators are those from before the change.
	generators []*kyverno.Generator
	objects    map[snapshot.Ref]*snapshot.Stored
}

// What runs once is gone by the next drain, and nodes are no manifest's to make.
var notApplied = []string{snapshot.KindPod, snapshot.KindJob, snapshot.KindNode}

// Sizes says what becomes of a workload whose manifest has no replicas, and that has no autoscaler.
type Sizes bool

// An apply resets the size to one if the earlier manifest had replicas, and otherwise keeps it.
const (
	ResetSizes Sizes = true
	KeepSizes  Sizes = false
)

// Apply lays a change, whose custom workloads have been read, over a cluster.
// Over manifests, it leaves the pods and the generated PDBs for the caller to derive.
func Apply(before, change *snapshot.Snapshot, sizes Sizes) (Result, error) {
	o := &overlay{before: before, objects: map[snapshot.Ref]*snapshot.Stored{}}
	o.Changed = map[snapshot.Ref]bool{}
	o.generators = kyverno.Generators(before)
	o.EvalErrs = map[rules.GeneratorKey]error{}
	for _, object := range before.All() {
		object.Place = snapshot.Place{}
		o.objects[object.Ref] = object
	}
	o.supersede(change)
	for _, object := range change.All() {
		if !slices.Contains(notApplied, object.Kind) && !o.isReverted(object.Ref) {
			o.put(object)
		}
	}
	if sizes == ResetSizes {
		o.resetSizes(change)
	}
	if len(before.Nodes) == 0 {
		o.Snap = o.snapshot()
		return o.Result, nil
	}
	owed, err := o.rollOut()
	if err != nil {
		return Result{}, err
	}
	o.generate()
	o.schedule(o.snapshot(), owed)
	return o.Result, nil
}

func (o *overlay) snapshot() *snapshot.Snapshot {
	return snapshot.Of(o.before.Header, slices.Collect(maps.Values(o.objects)))
}

func (o *overlay) put(object *snapshot.Stored) {
	var old any
	if stored := o.objects[object.Ref]; stored != nil {
		old = stored.Value
	}
	switch value := object.Value.(type) {
	case *snapshot.Workload:
		was, _ := old.(*snapshot.Workload)
		object.Value, o.Changed[object.Ref] = applyWorkload(was, value)
	case *policyv1.PodDisruptionBudget:
		was, _ := old.(*policyv1.PodDisruptionBudget)
		object.Value = applyBudget(was, value)
	case *snapshot.Autoscaler:
		// A ScaledObject stands for the HPA that it has made.
		maps.DeleteFunc(o.objects, func(_ snapshot.Ref, other *snapshot.Stored) bool {
			scaler, is := other.Value.(*snapshot.Autoscaler)
			return is && scaler.Target == value.Target
		})
	default:
		if slices.Contains([]string{snapshot.KindClaim, snapshot.KindVolume, snapshot.KindQuota, snapshot.KindAPIService}, object.Kind) {
			object.Value = keepBindings(old, value)
		}
		o.Changed[object.Ref] = old == nil || !equality.Semantic.DeepEqual(specOf(old), specOf(value))
	}
	o.objects[object.Ref] = object
}
