package overlay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/plan/sim"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/plan/sim/replace"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// revision stands for the hash of a template that the cluster has not seen.
const revision = "changed"

// resetSizes assumes that a manifest without replicas had them before. An apply then removes the field, and the default is one.
func (o *overlay) resetSizes(change *snapshot.Snapshot) {
	scalers := o.scalers()
	for _, manifest := range change.Workloads {
		w := o.workload(manifest.Ref)
		if w == nil || slices.Contains(notApplied, w.Kind) {
			continue
		}
		// The manifest has zero, and not the default, if a Rollout takes the workload over.
		if !w.SizeGiven && manifest.Replicas == 1 && w.Replicas != 1 && scalers[w.Ref] == nil {
			w.Replicas = 1
			o.Changed[w.Ref] = true
			o.Reset = append(o.Reset, w.Ref)
		}
	}
}

// scalers has the autoscaler of each workload, once the change is applied.
func (o *overlay) scalers() map[snapshot.Ref]*snapshot.Autoscaler {
	scalers := map[snapshot.Ref]*snapshot.Autoscaler{}
	for _, object := range o.objects {
		if scaler, is := object.Value.(*snapshot.Autoscaler); is {
			scalers[scaler.Target] = scaler
		}
	}
	return scalers
}

// rollOut takes away the pods that the change ends, and returns those that their owners will create.
func (o *overlay) rollOut() (owed []*snapshot.Pod, err error) {
	scalers := o.scalers()
	var touched []snapshot.Ref
	for ref, object := range o.objects {
		if scaler, is := object.Value.(*snapshot.Autoscaler); is {
			ref = scaler.Target
		}
		if object.Place.File != "" && o.workload(ref) != nil && ref.Kind != snapshot.KindCronJob {
			touched = append(touched, ref)
		}
	}
	slices.SortFunc(touched, snapshot.Ref.Compare)
	for _, ref := range slices.Compact(touched) {
		w := new(*o.workload(ref))
		if scaler := scalers[ref]; scaler != nil && w.Replicas > 0 {
			w.Replicas = max(min(w.Replicas, scaler.Max), scaler.Min)
		}
		if len(owed)+w.Replicas > snapshot.MaxPods {
			const format = "%s takes the change past %d pods, the most that a cluster can have; check its replicas"
			return nil, fmt.Errorf(format, ref, snapshot.MaxPods)
		}
		o.objects[ref].Value = w
		owed = append(owed, o.rollOutOne(w)...)
	}
	return owed, nil
}

func (o *overlay) workload(ref snapshot.Ref) *snapshot.Workload {
	if object := o.objects[ref]; object != nil {
		w, _ := object.Value.(*snapshot.Workload)
		return w
	}
	return nil
}

func (o *overlay) rollOutOne(w *snapshot.Workload) (owed []*snapshot.Pod) {
	old := snapshot.Lookup[snapshot.Workload](o.before, w.Ref)
	keepsPods := old != nil && old.Template == w.Template
	if keepsPods && old.Replicas == w.Replicas {
		return nil
	}
	o.Changed[w.Ref] = true
	// A controller removes first the pods that do not work, and a StatefulSet its last ones.
	running := slices.DeleteFunc(slices.Clone(o.before.PodsOf(w.Ref)), func(pod *snapshot.Pod) bool { return !pod.Active() })
	slices.SortStableFunc(running, func(a, b *snapshot.Pod) int { return worth(b) - worth(a) })
	var kept []*snapshot.Pod
	if keepsPods {
		kept = running[:min(len(running), w.Replicas)]
	}
	for _, pod := range running[len(kept):] {
		delete(o.objects, pod.Ref())
	}
	if w.Kind == snapshot.KindDaemonSet {
		o.addDaemons(w)
		return nil
	}
	owner := o.directOwner(w, kept)
	for i := w.FirstOrdinal; len(kept)+len(owed) < w.Replicas; i++ {
		if pod := o.podOf(owner, w, i); o.objects[pod.Ref()] == nil {
			owed = append(owed, pod)
		}
	}
	return owed
}

func worth(pod *snapshot.Pod) int {
	switch {
	case pod.Owner.Is(snapshot.KindStatefulSet):
		return -replace.Ordinal(pod)
	case pod.Ready:
		return 2
	case pod.Node != "":
		return 1
	}
	return 0
}

// directOwner is a workload itself, or for a Deployment or a Rollout the one ReplicaSet that it ends with.
func (o *overlay) directOwner(w *snapshot.Workload, kept []*snapshot.Pod) *snapshot.Workload {
	if w.Kind != snapshot.KindDeployment && w.Kind != snapshot.KindRollout {
		return w
	}
	set := &snapshot.Workload{
		Ref:            snapshot.Ref{Kind: snapshot.KindReplicaSet, Namespace: w.Namespace, Name: w.Name + "-" + revision},
		Owner:          w.AsOwner(),
		Selector:       w.Selector,
		PodLabels:      labels.Merge(w.PodLabels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: revision}),
		PodAnnotations: w.PodAnnotations,
		Template:       w.Template,
	}
	for _, other := range o.before.Workloads {
		if other.Kind != snapshot.KindReplicaSet || other.Owner == nil || other.Owner.Ref != w.Ref {
			continue
		}
		resized := new(*other)
		resized.Replicas = len(slices.DeleteFunc(slices.Clone(kept), func(pod *snapshot.Pod) bool { return pod.Owner.Ref != other.Ref }))
		o.objects[other.Ref].Value = resized
		if resized.Replicas > set.Replicas {
			set = resized
		}
	}
	set.Replicas += w.Replicas - len(kept)
	set.ReadyInStatus = set.Replicas
	o.objects[set.Ref] = &snapshot.Stored{Ref: set.Ref, Value: set}
	return set
}

func (o *overlay) podOf(owner, w *snapshot.Workload, ordinal int) *snapshot.Pod {
	pod := &snapshot.Pod{
		LabelSet:    &snapshot.LabelSet{Namespace: w.Namespace, Labels: owner.PodLabels},
		Name:        owner.Name + "-" + strconv.Itoa(ordinal),
		Annotations: owner.PodAnnotations,
		Spec:        owner.Template,
		Owner:       owner.AsOwner(),
		Workload:    w.Ref,
	}
	if w.Kind != snapshot.KindStatefulSet {
		return pod
	}
	own := labels.Set{appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal)}
	pod.Labels = labels.Merge(pod.Labels, own)
	if old := snapshot.Lookup[snapshot.Pod](o.before, pod.Ref()); old != nil {
		// A snapshot has no claim templates, so a member's disks are known only from the pod that had them.
		spec := *pod.Spec.DeepCopy()
		for _, volume := range old.Spec.Volumes {
			if claim := volume.PersistentVolumeClaim; claim != nil && strings.HasSuffix(claim.ClaimName, "-"+pod.Name) {
				spec.Volumes = append(spec.Volumes, volume)
			}
		}
		pod.Spec = snapshot.NewPodSpec(spec)
	}
	return pod
}

func (o *overlay) addDaemons(w *snapshot.Workload) {
	for i, node := range o.before.Nodes {
		if place.RunsDaemon(w.Template, node) {
			pod := o.podOf(w, w, i)
			pod.Node = node.Name
			pod.Phase = corev1.PodRunning
			pod.Ready = !snapshot.NotReady(node)
			o.objects[pod.Ref()] = &snapshot.Stored{Ref: pod.Ref(), Value: pod}
		}
	}
}

// schedule adds the owed pods where the scheduler would put them. One that cannot start is Ready on no node, as
// a manifest's is: its pool may be yet to come, and a Pending pod would hide the faults of its PDBs.
func (o *overlay) schedule(s *snapshot.Snapshot, owed []*snapshot.Pod) {
	if o.Snap = s; len(owed) == 0 {
		return
	}
	// In a rollout, a webhook's old pods answer until its new ones do. And the change may bring the Secrets that its pods need.
	lenient := *s
	lenient.Validating = nil
	lenient.Mutating = nil
	lenient.Probed = snapshot.Probed{}
	isOwed := map[snapshot.Ref]bool{}
	var debts []sim.Owed
	for _, pod := range owed {
		isOwed[pod.Ref()] = true
		debts = append(debts, sim.Wanted(pod))
	}
	settled := sim.NewModel(&lenient).Settle(debts)
	pods := slices.DeleteFunc(slices.Clone(s.Pods), func(pod *snapshot.Pod) bool { return settled.Preempted[pod] != nil })
	for victim := range settled.Preempted {
		isOwed[victim.Ref()] = true
	}
	for _, pod := range settled.Cluster.Pods() {
		if isOwed[pod.Ref()] && pod.Ready {
			delete(isOwed, pod.Ref())
			pods = append(pods, pod)
		}
	}
	for _, pod := range owed {
		if isOwed[pod.Ref()] {
			pod.Phase = corev1.PodRunning
			pod.Ready = true
			pods = append(pods, pod)
			o.Unplaced = slices.Compact(append(o.Unplaced, pod.Workload))
		}
	}
	var nodes []*corev1.Node
	for node := range settled.Cluster.Nodes() {
		nodes = append(nodes, node)
	}
	o.Snap = s.Later(nodes, pods)
}
