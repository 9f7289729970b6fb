package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/model"
	"github.com/drainguard/drainguard/internal/plan/sim/budget"
	"github.com/drainguard/drainguard/internal/plan/sim/order"
	"github.com/drainguard/drainguard/internal/plan/sim/place"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// The rules on workloads that lose service.
const (
	Outage                        = finding.Outage
	Degraded                      = finding.Degraded
	Restarts       finding.RuleID = "workload-restarts"
	TrafficDropped finding.RuleID = "traffic-dropped"
	CannotSurge    finding.RuleID = "cannot-surge"
	Colocated      finding.RuleID = "replicas-colocated"
	AntiAffinity   finding.RuleID = "anti-affinity-unsatisfiable"

	NoProbe              finding.RuleID = "no-readiness-probe"
	ControlPlaneDegraded finding.RuleID = "control-plane-degraded"
)

var availabilityRules = subject{
	rules: []Rule{
		{ID: Outage, Downtime: true}, {ID: Degraded}, {ID: ControlPlaneDegraded}, {ID: Restarts},
		{ID: TrafficDropped}, {ID: CannotSurge}, {ID: Colocated}, {ID: AntiAffinity}, {ID: NoProbe},
	},
	drain: []check{
		checking(lastingLosses, movesPods, clusterStays),
		checking(passingLosses, keepsAvailability, clusterStays),
		checking(lastWorkingPods, movesPods, clusterStays),
		checking(controlPlaneDegraded),
		checking(droppedTraffic, movesPods, clusterStays),
		checking(unprobedWorkloads, keepsAvailability, clusterStays, thorough),
		checking(unspreadWorkloads, keepsAvailability, clusterStays),
	},
	audit: []func(*Audit) []finding.Finding{auditWorkloads},
}

// NodeLocalBalancer is pods that a load balancer reaches only through their own node.
type NodeLocalBalancer struct{ Service snapshot.Ref }

// droppedTraffic counts a DaemonSet's pods too: they get traffic until the machine is destroyed under them.
func droppedTraffic(d *model.Drain) (found []finding.Finding) {
	type cause struct{ workload, service snapshot.Ref }
	var grouped model.Groups[cause]
	for _, item := range d.Items {
		pod := item.Pod
		if snapshot.IsOutOfBalancers(d.Snap.Node(pod.Node)) || !pod.Serving() || item.Handling == order.Keep {
			continue
		}
		for _, service := range d.ServicesOver(pod.LabelSet) {
			spec := &snapshot.Lookup[corev1.Service](d.Snap, service).Spec
			if spec.Type == corev1.ServiceTypeLoadBalancer && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
				grouped.Add(cause{workload: pod.Workload, service: service}, pod)
			}
		}
	}
	for key, pods := range grouped.All() {
		found = append(found, onPods(TrafficDropped, finding.Warning, NodeLocalBalancer{Service: key.service}, pods, key.service))
	}
	return found
}

// EvictedFirst is a workload that cannot be handed over. Asked is set if the user wanted every workload to be.
type EvictedFirst struct {
	Why   error
	Asked bool
}

// NoHandover reports such a workload. Only the choice of fixes knows of one.
func NoHandover(workload snapshot.Ref, fact EvictedFirst) finding.Finding {
	f := finding.Finding{Rule: CannotSurge, Severity: finding.Note, Subject: workload, Fact: fact}
	if fact.Asked {
		f.Severity = finding.Warning
	}
	return f
}

// unspreadWorkloads reports the moving workloads whose replicas are not spread, or cannot be.
func unspreadWorkloads(d *model.Drain) (found []finding.Finding) {
	for workload, moving := range d.Moving.All() {
		found = append(found, unsatisfiableAntiAffinity(d.Cluster, workload)...)
		ready := model.Healthy(d.Snap.PodsOf(workload))
		allReplicasMove := len(ready) > 1 && len(model.Healthy(moving)) == len(ready)
		if allReplicasMove && !ready[0].Owner.Is(snapshot.KindJob) {
			found = append(found, colocated(d.Cluster, ready))
		}
	}
	return found
}

func auditWorkloads(a *Audit) (found []finding.Finding) {
	seen := map[snapshot.Ref]bool{}
	for _, pod := range a.Snap.Pods {
		if seen[pod.Workload] || isBatch(pod) {
			continue
		}
		seen[pod.Workload] = true
		found = append(found, unsatisfiableAntiAffinity(a.Cluster, pod.Workload)...)
		found = append(found, unprobed(a.Cluster, pod, finding.Warning)...)
		ready := model.Healthy(a.Snap.PodsOf(pod.Workload))
		if len(ready) > 1 && len(model.NodesOf(ready)) == 1 && ready[0].Node != "" {
			found = append(found, colocated(a.Cluster, ready))
		}
	}
	return found
}

// Unprobed is a workload behind a Service whose pods are Ready as soon as they have started.
type Unprobed struct{ Service snapshot.Ref }

func unprobedWorkloads(d *model.Drain) (found []finding.Finding) {
	for _, pods := range d.Moving.All() {
		found = append(found, unprobed(d.Cluster, pods[0], finding.Note)...)
	}
	return found
}

// unprobed leaves out the pods that no drain moves, or waits for.
func unprobed(c *model.Cluster, pod *snapshot.Pod, severity finding.Severity) []finding.Finding {
	w := snapshot.Lookup[snapshot.Workload](c.Snap, pod.Workload)
	if w == nil || !w.ReadyAtOnce() || w.MinReady > 0 || pod.Owner.IsDaemon() || isBatch(pod) {
		return nil
	}
	services := c.ServicesOver(pod.LabelSet)
	if len(services) == 0 {
		return nil
	}
	f := finding.Finding{Rule: NoProbe, Severity: severity, Subject: w.Ref, Fact: Unprobed{Service: services[0]}}
	f.Objects = []snapshot.Ref{w.Ref, services[0]}
	return only(f)
}

// Together is a workload whose Ready replicas are all on one node, or all on the targets.
type Together struct {
	Ready  int
	Nodes  []string
	HasPDB bool
	// Without a PDB, Service selects them, and UnusedPDB may have been meant to. Either may be unset.
	Service, UnusedPDB snapshot.Ref
}

func colocated(c *model.Cluster, ready []*snapshot.Pod) finding.Finding {
	fact := Together{Ready: len(ready), Nodes: model.NodesOf(ready), HasPDB: len(c.Actual.Budgets.Over(ready[0].LabelSet)) > 0}
	f := onPods(Colocated, finding.Warning, nil, ready)
	f.Pods = nil
	if fact.HasPDB && len(fact.Nodes) > 1 {
		f.Severity = finding.Note
	}
	if services := c.ServicesOver(ready[0].LabelSet); !fact.HasPDB && len(services) > 0 {
		fact.Service = services[0]
		f.Objects = append(f.Objects, services...)
	}
	if unused := c.UnusedBudgetsIn(ready[0].Namespace); !fact.HasPDB && len(unused) > 0 {
		fact.UnusedPDB = unused[0]
		f.Objects = append(f.Objects, unused[0])
	}
	f.Fact = fact
	return f
}

// TooFewDomains is a required anti-affinity term that needs more zones or hosts than the cluster has.
type TooFewDomains struct {
	TopologyKey       string
	Replicas, Domains int
}

func unsatisfiableAntiAffinity(c *model.Cluster, workload snapshot.Ref) (found []finding.Finding) {
	pods := c.Snap.PodsOf(workload)
	i := slices.IndexFunc(pods, (*snapshot.Pod).Active)
	if i < 0 || len(pods[i].Spec.AntiAffinity()) == 0 || budget.Active(pods) < 2 || len(c.Snap.Nodes) == 0 || pods[i].Owner.IsDaemon() {
		return nil
	}
	replicas := budget.Active(pods)
	if w := snapshot.Lookup[snapshot.Workload](c.Snap, workload); w != nil {
		replicas = w.Replicas
	}
	for _, term := range pods[i].Spec.AntiAffinity() {
		domains, unlabelled := c.Places.Domains(pods[i], term.TopologyKey)
		if !unlabelled && domains < replicas && place.RepelsItself(c.Snap, pods[i], term) {
			fact := TooFewDomains{TopologyKey: term.TopologyKey, Replicas: replicas, Domains: domains}
			found = append(found, finding.Finding{Rule: AntiAffinity, Severity: finding.Warning, Subject: workload, Fact: fact})
		}
	}
	return found
}
