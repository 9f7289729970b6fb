package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// diffWorld is one random cluster. The seed fixes its objects, but not where
// the scheduler puts their pods.
type diffWorld struct {
	*lab.Cluster
	seed         uint64
	dice         *rand.Rand
	nodes, zones []string
	apps         []diffApp
	// claims are those in namespace "a", which probes may mount.
	claims []string
	// fussiness scales the odds of each placement constraint.
	fussiness float64
	// hooked is set while a fail-closed webhook, served by diffBackend, covers the creation of pods.
	hooked bool
}

type diffApp struct {
	namespace, name, kind string
	replicas              int
}

func (a diffApp) key() string { return a.namespace + "/" + a.name }

const (
	diffDriver = "disk.lab.example.com"
	diffGPU    = "example.com/gpu"
)

const diffFixtures = `
{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {team: red}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: b, labels: {team: blue}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -10}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: polite}, value: 2000, preemptionPolicy: Never}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: sandbox, ` +
	`overhead: {podFixed: {cpu: 250m, memory: 256Mi}}}
`

func diffPick[T any](w *diffWorld, options ...T) T { return options[w.dice.IntN(len(options))] }

func (w *diffWorld) odds(p float64) bool { return w.dice.Float64() < p }

// name is unique to the seed, as the controllers outlive each cluster and queue their work by name.
func (w *diffWorld) name(kind string, i int) string { return fmt.Sprintf("%s-%d-%d", kind, w.seed, i) }

func diffBuild(c *lab.Cluster, seed uint64) *diffWorld {
	w := &diffWorld{Cluster: c, seed: seed, dice: rand.New(rand.NewPCG(seed, 1))}
	w.zones, w.fussiness = []string{"z1", "z2", "z3"}[:diffPick(w, 1, 2, 2, 3, 3)], diffPick(w, 0.4, 0.8, 1.3)
	c.Apply(diffFixtures)
	for i := range 3 + w.dice.IntN(4) {
		w.addNode(fmt.Sprint("n", i))
	}
	for i := range 4 + w.dice.IntN(4) {
		kind := diffPick(w,
			"Deployment", "Deployment", "Deployment", "Deployment", "Deployment",
			"StatefulSet", "StatefulSet", "StatefulSet", "ReplicaSet", "Job", "DaemonSet", "Pod")
		w.apps = append(w.apps, diffApp{diffPick(w, "a", "a", "b"), w.name("app", i), kind, diffPick(w, 1, 2, 3, 3, 4, 5)})
	}
	for _, app := range w.apps {
		w.addApp(app)
	}
	w.addOddPods()
	w.awaitLull()
	w.addBudgets()
	w.age()
	w.addStuckPod()
	c.Quiet()
	w.addWebhook()
	return w
}

func (w *diffWorld) addNode(name string) {
	node := lab.Node(name).Label("disk", diffPick(w, "ssd", "ssd", "hdd")).Label("gen", diffPick(w, "1", "2", "3")).
		Has("cpu", diffPick(w, "1500m", "2", "3", "4")).Has("memory", diffPick(w, "2Gi", "4Gi", "8Gi")).
		Has("pods", diffPick(w, "4", "7", "110", "110")).Has("ephemeral-storage", diffPick(w, "2Gi", "20Gi"))
	if w.odds(0.93) {
		node.Zone(w.zones[len(w.nodes)%len(w.zones)])
	}
	if w.odds(0.7) {
		node.Label(corev1.LabelTopologyRegion, "r1")
	}
	if w.odds(0.5) {
		node.Has(diffGPU, diffPick(w, "1", "2", "4"))
	}
	if w.odds(0.2) {
		node.Taint("dedicated", diffPick(w, "db", "batch")).With(func(n *corev1.Node) {
			n.Spec.Taints[0].Effect = diffPick(w,
				corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)
		})
	}
	w.nodes = append(w.nodes, name)
	w.Add(node)
	if w.odds(0.6) {
		driver := storagev1.CSINodeDriver{
			Name:        diffDriver,
			NodeID:      name,
			Allocatable: &storagev1.VolumeNodeResources{Count: new(diffPick[int32](w, 1, 2, 3))},
		}
		w.Add(&storagev1.CSINode{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}},
		})
	}
}

func (w *diffWorld) addApp(app diffApp) {
	b := map[string]*lab.Workload{
		"Deployment": lab.Deployment(app.key(), app.replicas), "StatefulSet": lab.StatefulSet(app.key(), app.replicas),
		"ReplicaSet": lab.ReplicaSet(app.key(), app.replicas),
		"Job":        lab.Job(app.key()),
		"DaemonSet":  lab.DaemonSet(app.key()),
		"Pod":        lab.Pod(app.key()),
	}[app.kind]
	// Probes lack this label, which keeps owners from adopting them.
	b.Label("owned", "yes")
	b.Label("tier", diffPick(w, "x", "y", "z")).With(func(spec *corev1.PodSpec) {
		w.shape(spec, app.name, w.fussiness)
		if w.odds(0.15) {
			spec.PriorityClassName = diffPick(w, "low", "high", "high", "polite")
		}
	})
	if w.odds(0.1) {
		b.EmptyDir()
	}
	if w.odds(0.05) {
		b.Health(diffPick(w, lab.NeverReady, lab.OOMKilled))
	}
	if w.odds(0.2) {
		b.StopAfter(300 * time.Millisecond)
	}
	switch {
	case app.kind == "StatefulSet":
		if w.odds(0.4) {
			b.Parallel()
		}
		if w.odds(0.6) {
			b.Claim("data")
			for i := range app.replicas {
				w.addVolume(app.namespace, fmt.Sprintf("data-%s-%d", app.name, i), corev1.ReadWriteOnce)
			}
		}
	case app.kind == "Job":
		if w.odds(0.4) {
			b.Health(lab.Completed)
		}
		job := b.Object().(*batchv1.Job)
		job.Spec.BackoffLimit, job.Spec.Parallelism = new(diffPick[int32](w, 0, 0, 1, 6)), new(diffPick[int32](w, 1, 1, 2, 3))
		w.Add(job)
		return
	case w.odds(0.12):
		// Not ReadWriteOnce: the lab has no attach controller to keep a shared disk on one node.
		w.addVolume(app.namespace, "shared-"+app.name, diffPick(w, corev1.ReadWriteMany, corev1.ReadWriteOncePod))
		b.Claim("shared-" + app.name)
	}
	w.Add(b)
}

// addVolume adds a claim that is bound from the start, so that no pod waits for the binder.
func (w *diffWorld) addVolume(namespace, name string, mode corev1.PersistentVolumeAccessMode) {
	size, modes := corev1.ResourceList{"storage": resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{mode}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-" + name}, Spec: corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes, StorageClassName: "lab",
	}}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: diffDriver, VolumeHandle: name}
	within := func(key, value string) *corev1.VolumeNodeAffinity {
		return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
		}}}}
	}
	switch zone := diffPick(w, w.zones...); w.dice.IntN(10) {
	case 0, 1, 2, 3:
		volume.Spec.NodeAffinity = within(corev1.LabelTopologyZone, zone)
	case 4:
		volume.Labels = map[string]string{
			diffPick(w, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone): zone + diffPick(w, "", "__z1"),
		}
	case 5:
		volume.Labels = map[string]string{corev1.LabelTopologyRegion: "r1"}
	case 6:
		volume.Spec.NodeAffinity = within(corev1.LabelHostname, diffPick(w, w.nodes...))
		volume.Spec.CSI, volume.Spec.Local = nil, &corev1.LocalVolumeSource{Path: "/mnt/" + name}
	}
	w.Add(volume, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   namespace,
			Name:        name,
			Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("lab"),
			AccessModes:      modes,
			VolumeName:       volume.Name,
			Resources:        corev1.VolumeResourceRequirements{Requests: size},
		},
	})
	if namespace == "a" {
		w.claims = append(w.claims, name)
	}
}

// addOddPods adds the pods that kubectl's filters treat apart.
func (w *diffWorld) addOddPods() {
	if w.odds(0.3) {
		w.Add(lab.Pod("a/static").On(diffPick(w, w.nodes...)).Annotate(corev1.MirrorPodAnnotationKey, "1").Needs("cpu", "200m").EmptyDir())
	}
	if w.odds(0.3) {
		w.Add(lab.Pod("a/done").On(diffPick(w, w.nodes...)).Label("tier", "x").Health(lab.Completed).Needs("cpu", "1").EmptyDir())
	}
	if w.odds(0.15) {
		w.Add(lab.Pod("b/bare").On(diffPick(w, w.nodes...)).Label("tier", "y"))
	}
	if w.odds(0.15) {
		kind := diffPick(w, "Widget", "Gadget")
		w.Apply(fmt.Sprintf("{apiVersion: lab.example.com/v1, kind: %s, metadata: {namespace: b, name: custom}, "+
			"spec: {replicas: 2}}", kind))
		owner := w.Get(map[string]string{"Widget": "widgets", "Gadget": "gadgets"}[kind], "b/custom")
		// Nothing replaces this pod, as an operator would, so it stays off the targets.
		w.Add(lab.Pod("b/custom").On("elsewhere").Label("tier", "z").OwnedBy(owner))
	}
}

// awaitLull gives the first pods time to be placed. Nothing is judged on it.
func (w *diffWorld) awaitLull() {
	for before, now := "?", ""; before != now; time.Sleep(150 * time.Millisecond) {
		before, now = now, "pods"
		for _, pod := range w.Pods("") {
			now += " " + pod.ResourceVersion
		}
	}
}

func (w *diffWorld) addBudgets() {
	for _, app := range w.apps {
		scalable := app.kind != "Job" && app.kind != "DaemonSet" && app.kind != "Pod"
		if w.odds(map[bool]float64{true: 0.7, false: 0.15}[scalable]) {
			w.Add(w.limit(lab.PDB(app.key()), app.replicas))
		}
	}
	if !w.odds(0.3) {
		return
	}
	wide := w.limit(lab.PDB(diffPick(w, "a", "b")+"/wide"), 4)
	w.Add(wide.With(func(pdb *policyv1.PodDisruptionBudget) {
		pdb.Spec.Selector = diffPick(w, nil, &metav1.LabelSelector{},
			w.selector(diffPick(w, w.apps...).name), w.selector(w.apps[0].name), w.selector(w.apps[1].name))
	}))
}

func (w *diffWorld) limit(b *lab.Budget, replicas int) *lab.Budget {
	if w.odds(0.25) {
		b.AlwaysAllow()
	}
	switch roll := w.dice.IntN(40); {
	case roll < 16:
		return b.MaxUnavailable("1")
	case roll < 24:
		return b.MaxUnavailable(diffPick(w, "2", "1%", "34%", "50%", "100%"))
	case roll < 32:
		return b.MinAvailable(fmt.Sprint(max(0, replicas-diffPick(w, 1, 1, 2))))
	case roll < 37:
		return b.MinAvailable(diffPick(w, "0%", "25%", "50%", "51%", "80%"))
	case roll == 37:
		return b.MinAvailable(diffPick(w, "100%", fmt.Sprint(replicas)))
	case roll == 38:
		return b.MaxUnavailable(diffPick(w, "0", "0%"))
	}
	return b
}

// age changes the cluster under its pods, so that some could not be made or placed again.
func (w *diffWorld) age() {
	if app := diffPick(w, w.apps...); w.odds(0.4) {
		// With a Ready sibling: the planner takes a workload that is wholly down to stay so.
		if ready := slices.DeleteFunc(w.Pods(app.key()), func(p *corev1.Pod) bool { return !lab.IsReady(p) }); len(ready) > 1 {
			w.Patch("pods", lab.Key(ready[0]), fmt.Sprintf("{metadata: {annotations: {%q: %q}}}", lab.HealthAnnotation, lab.NeverReady))
		}
	}
	if w.odds(0.15) {
		w.Patch("nodes", diffPick(w, w.nodes...), diffPick(w,
			"{spec: {unschedulable: true}}",
			"{metadata: {labels: {disk: null}}}",
			"{spec: {taints: [{key: dedicated, value: db, effect: NoSchedule}]}}"))
	}
	if w.odds(0.2) {
		inUse := len(slices.DeleteFunc(w.Pods(""), func(p *corev1.Pod) bool { return p.Namespace != "b" }))
		pods := max(0, inUse+diffPick(w, -1, 0, 0, 1))
		w.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: b, name: quota}, spec: " + diffPick(w,
			fmt.Sprintf("{hard: {pods: %d}}", pods), fmt.Sprintf("{hard: {count/pods: %d}}", pods),
			"{hard: {requests.cpu: 2}}", "{hard: {limits.memory: 4Gi}}",
			"{hard: {requests.example.com/gpu: 1}}",
			"{hard: {pods: 1}, scopes: [BestEffort]}", "{hard: {pods: 2}, scopes: [NotBestEffort]}",
			"{hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high, low]}]}}") + "}")
	}
	if w.odds(0.12) {
		enforceSecurity(w.Cluster, "b", diffPick(w, "baseline", "baseline", "restricted"))
	}
	if w.odds(0.1) {
		w.Apply("{apiVersion: v1, kind: LimitRange, metadata: {namespace: b, name: range}, spec: {limits: [{type: Container, " +
			diffPick(w, "defaultRequest: {cpu: 700m}", "max: {memory: 512Mi}", "min: {cpu: 200m}", "default: {cpu: 300m}") + "}]}}")
	}
}
