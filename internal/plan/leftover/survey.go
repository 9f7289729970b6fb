package leftover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plan/admission"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Item is something that a teardown leaves in the cloud, or stuck in the cluster.
type Item struct {
	Category Category     `json:"category"`
	Object   snapshot.Ref `json:"object"`
	Why      string       `json:"why"`
	// Brief is the part of Why that sets it apart from the others of its category.
	Brief string `json:"-"`
	// Volume is that of a claim.
	Volume string `json:"volume,omitempty"`
}

// Objects has a claim's volume too.
func (i Item) Objects() []snapshot.Ref {
	if i.Volume == "" || i.Object.Kind == snapshot.KindVolume {
		return []snapshot.Ref{i.Object}
	}
	return []snapshot.Ref{i.Object, {Kind: snapshot.KindVolume, Name: i.Volume}}
}

// Options describe a teardown.
type Options struct {
	Release Release
	// Covers reports whether a namespace's objects may be deleted.
	Covers func(namespace string) bool
	// Self is drainguard's own pod, if it runs in one.
	Self snapshot.Ref
}

// Survey is what a cluster's destroy depends on.
type Survey struct {
	Options
	// Released are the resources that the teardown deletes, and Left is what stays in the cloud.
	Released []Resource
	Left     []Item
	// Needed says why the destroy needs a workload, once those resources have gone.
	Needed map[snapshot.Ref]string

	snap        *snapshot.Snapshot
	webhooks    *admission.Index
	controllers *Controllers
	// spared says why a resource is not deleted although its flag is given.
	spared map[snapshot.Ref]string
	// finalized are the objects whose finalizers remain.
	finalized []snapshot.Finalized
}

// New surveys a cluster.
func New(s *snapshot.Snapshot, webhooks *admission.Index, options Options) *Survey {
	v := &Survey{Options: options, snap: s, webhooks: webhooks, controllers: newControllers(s)}
	resources := Resources(s)
	// During the release, every controller is still needed.
	v.findNeeded(resources)
	v.spare(resources)
	var staying []Resource
	for _, r := range resources {
		if v.Deletes(r) {
			v.Released = append(v.Released, r)
			continue
		}
		staying = append(staying, r)
		if !r.Incidental {
			v.Left = append(v.Left, v.itemOf(r))
		}
	}
	v.findNeeded(staying)
	v.addManaged()
	v.addUnread()
	return v
}

// Deletes reports whether the teardown deletes a resource, which may be newer than the survey.
func (v *Survey) Deletes(r Resource) bool {
	inScope := r.Namespace == "" || v.Covers(r.Namespace)
	return v.Release.Takes(r.Category) && inScope && !r.Unclaimed && v.spared[r.Object] == ""
}

// SparesMachine reports whether some of Karpenter's machines have to stay.
func (v *Survey) SparesMachine() bool {
	return slices.ContainsFunc(v.Left, func(item Item) bool { return item.Category == Machine })
}

func (v *Survey) findNeeded(resources []Resource) {
	v.Needed = map[snapshot.Ref]string{}
	need := func(workloads []snapshot.Ref, format string, object snapshot.Ref) {
		for _, workload := range workloads {
			if v.Needed[workload] == "" {
				v.Needed[workload] = fmt.Sprintf(format, object)
			}
		}
	}
	for _, api := range v.webhooks.APIs {
		need(workloadsOf(v.webhooks.Pods(api.Backend)), "it serves %s, which deleting a namespace needs", api.Object)
	}
	for _, r := range resources {
		if r.Category != RetainedDisk && (r.Object.Kind != snapshot.KindNodePool || len(r.Finalizers) > 0) {
			need(v.controllers.ofResource(r), "deleting %s needs it", r.Object)
		}
	}
	v.finalized = v.finalizedBeside(v.Released)
	for _, object := range v.finalized {
		for _, finalizer := range thirdParty(object.Finalizers) {
			need(v.controllers.of(finalizer, object).workloads, "deleting %s needs it", object.Object)
		}
	}
}

// finalizedBeside lists the objects with finalizers that outlast a release.
func (v *Survey) finalizedBeside(released []Resource) []snapshot.Finalized {
	all := slices.Clone(v.snap.Deletions.Finalized)
	for _, service := range v.snap.Services {
		all = append(all, snapshot.FinalizedOf(snapshot.KindService, "", service))
	}
	for _, ingress := range v.snap.Custom[snapshot.KindIngress] {
		all = append(all, snapshot.FinalizedOf(snapshot.KindIngress, "", ingress))
	}
	for _, claim := range v.snap.Claims {
		all = append(all, snapshot.FinalizedOf(snapshot.KindClaim, "", claim))
	}
	for _, namespace := range v.snap.Namespaces {
		all = append(all, snapshot.FinalizedOf(snapshot.KindNamespace, "", namespace))
	}
	goes := map[snapshot.Ref]bool{}
	for _, r := range released {
		goes[r.Object] = true
	}
	return slices.DeleteFunc(all, func(f snapshot.Finalized) bool { return goes[f.Object] || len(thirdParty(f.Finalizers)) == 0 })
}

func workloadsOf(pods []*snapshot.Pod) (workloads []snapshot.Ref) {
	for _, pod := range pods {
		if !slices.Contains(workloads, pod.Workload) {
			workloads = append(workloads, pod.Workload)
		}
	}
	return workloads
}

// spare finds the resources without which the release, or the destroy, could not go on.
func (v *Survey) spare(resources []Resource) {
	v.spared = map[snapshot.Ref]string{}
	for _, backend := range v.webhooks.Backends {
		v.spared[backend.Service] = "a fail-closed webhook is reached through it"
	}
	for _, api := range v.webhooks.APIs {
		v.spared[api.Service] = api.Object.String() + " is reached through it"
	}
	isSelf := func(pod *snapshot.Pod) bool {
		return pod.Name == v.Self.Name && (v.Self.Namespace == "" || v.Self.Namespace == pod.Namespace)
	}
	karpenter := v.controllers.inRole(machineRole).workloads
	for _, r := range resources {
		pods := r.InTheWay
		if r.Node != "" {
			pods = v.snap.PodsOn(r.Node)
		}
		for _, pod := range pods {
			needed := v.Needed[pod.Workload] != "" || len(v.webhooks.ServedBy(pod.LabelSet)) > 0
			if r.Category == Machine {
				needed = slices.Contains(karpenter, pod.Workload)
			}
			if pod.Active() && (needed || isSelf(pod)) {
				v.spared[r.Object] = fmt.Sprintf("%s uses it, and has to keep running", pod.Workload)
			}
		}
	}
}

func (v *Survey) itemOf(r Resource) Item {
	item := Item{Category: r.Category, Object: r.Object, Volume: r.Volume}
	switch {
	case r.Category == RetainedDisk:
		item.Why = fmt.Sprintf("volume %s has the reclaim policy Retain, so its disk can only be deleted in the cloud", r.Volume)
		return item
	case r.Unclaimed:
		item.Brief = "it has no claim, so delete it in the cloud"
	case v.spared[r.Object] != "":
		item.Brief = v.spared[r.Object]
	case r.Protected:
		item.Brief = "it has deletion protection, so turn that off first"
	case v.Release.Takes(r.Category) && !v.Deletes(r):
		item.Brief = "its namespace is left out"
	}
	item.Why = map[Category]string{
		LoadBalancer: "its load balancer stays in the cloud, and can block the deletion of the network",
		Disk:         "the disk of volume " + r.Volume + " stays in the cloud",
		Machine:      "Karpenter's machine stays in the cloud, and can block the deletion of the network",
	}[r.Category]
	if item.Brief != "" {
		item.Why += "; " + item.Brief
	}
	return item
}

// cloudManagers have a finalizer on each object that stands for something in a cloud.
var cloudManagers = []struct{ finalizer, name string }{
	{"managedresource.crossplane.io", "Crossplane"},
	{".services.k8s.aws", "AWS Controllers for Kubernetes"},
	{"cnrm.cloud.google.com/finalizer", "Config Connector"},
	{"serviceoperator.azure.com/", "Azure Service Operator"},
	{"cluster.cluster.x-k8s.io", "Cluster API"},
	{"finalizers.tf.contrib.fluxcd.io", "the Terraform controller"},
}

func (v *Survey) addManaged() {
	for _, object := range v.snap.Deletions.Finalized {
		for _, manager := range cloudManagers {
			if slices.ContainsFunc(object.Finalizers, func(name string) bool { return strings.Contains(name, manager.finalizer) }) {
				why := manager.name + " manages a cloud resource for it, which stays unless you delete this object first"
				v.Left = append(v.Left, Item{Category: Managed, Object: object.Object, Why: why})
				break
			}
		}
	}
}

func (v *Survey) addUnread() {
	resources := slices.Clone(v.snap.Deletions.Unsearched)
	kinds := append(Release{true, true, true}.Kinds(), snapshot.KindAPIService)
	for _, unread := range v.snap.Unread {
		if slices.Contains(kinds, unread.Kind) && unread.Resource != "" && !slices.Contains(resources, unread.Resource) {
			resources = append(resources, unread.Resource)
		}
	}
	for _, resource := range resources {
		const why = "it could not be listed, so what it leaves behind is not known"
		v.Left = append(v.Left, Item{Category: Unread, Object: snapshot.Ref{Kind: "APIResource", Name: resource}, Why: why})
	}
}

// Holder says what a resource that does not go is waiting for, and whether waiting longer could help.
func (v *Survey) Holder(r Resource) (who string, mayYetGo bool) {
	finalizers := thirdParty(r.Finalizers)
	switch {
	case r.Protected:
		return "its load balancer has deletion protection; turn that off in the cloud", false
	case len(r.InTheWay) > 0:
		return fmt.Sprintf("pod %s on %s still uses it", r.InTheWay[0].Ref().Path(), r.InTheWay[0].Node), true
	case len(finalizers) == 0 && r.Category == Disk:
		who, mayYetGo = v.describe(v.controllers.inRole(diskRole), v.controllers.runs)
		return fmt.Sprintf("volume %s has yet to be deleted; %s", r.Volume, who), mayYetGo
	case len(finalizers) == 0:
		return "it has " + finding.Plural(len(r.Finalizers), "finalizer") + " of the control plane", true
	}
	var phrases []string
	mayYetGo = true
	for _, finalizer := range finalizers {
		held := v.controllers.of(finalizer, snapshot.Finalized{Object: r.Object})
		who, runs := v.describe(held, v.controllers.runs)
		phrases = append(phrases, fmt.Sprintf("finalizer %s holds it; %s", finalizer, who))
		// A controller that was not found may still be there.
		mayYetGo = mayYetGo && (runs || len(held.workloads) == 0)
	}
	return strings.Join(phrases, "; "), mayYetGo
}

// describe names a finalizer's controller, and reports whether it is there to do its work.
func (v *Survey) describe(held holder, runs func(snapshot.Ref) bool) (who string, works bool) {
	if i := slices.IndexFunc(held.workloads, runs); i >= 0 {
		return "its controller is " + held.workloads[i].String(), true
	}
	switch {
	case slices.ContainsFunc(held.workloads, v.controllers.runs):
		return fmt.Sprintf("the teardown stops its controller, %s", held.workloads[0]), false
	case len(held.workloads) > 0:
		return fmt.Sprintf("its controller, %s, has no Ready pod", held.workloads[0]), false
	case held.hosted:
		return "its controller is the cloud's own", true
	}
	return "no controller for it was found", false
}
