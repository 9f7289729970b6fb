// Package undo makes changes in a cluster, and undoes them. A run "holds" each
// change from the moment it is recorded until it is put back. The record is
// written first, and every step may be the last: the process can be killed
// between any two writes, and a restore from another machine still works.
//
// A run renews one heartbeat, since renewing each record would be thousands of writes. Time limits are on requests and
// not on steps, as a limit on a step would turn a slow server into a failed undo. PDBs share fences because the API
// server has to compile every policy.
package undo

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	typedadmissionv1 "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/clock"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Client is what a Holder needs of a cluster: records, fences, and the objects that it changes.
type Client interface {
	ConfigMaps(namespace string) typedcorev1.ConfigMapInterface
	CoreV1() typedcorev1.CoreV1Interface
	AdmissionregistrationV1() typedadmissionv1.AdmissionregistrationV1Interface
	Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface
	Metadata(schema.GroupVersionResource) metadata.ResourceInterface
	PDBs() kube.ListWatcher[*policyv1.PodDisruptionBudgetList]
	Serves(context.Context, schema.GroupResource) (bool, error)
}

// Options describe the run.
type Options struct {
	// ID names the run in records, and to restore. The default is a new one.
	ID string
	// Namespace is where the records are.
	Namespace string
	Command   string
	// By says who runs it, and where.
	By string
	// Nodes are the run's targets. They have to be set before the first change.
	Nodes []string
	// InUse, if set, reports whether a node still has pods that a drain would move.
	InUse func(ctx context.Context, node string) (bool, error)
	// RenewEvery is the heartbeat's interval. The default is record.DefaultRenewal.
	RenewEvery time.Duration
	Clock      clock.Clock
	Log        zerolog.Logger
}

// Holder is one run's changes.
type Holder struct {
	Options
	client    Client
	retrier   retrier
	heartbeat heartbeat
	// distrustsLateRenewals is set in a restore, which may follow at once a run whose last renewal is still on its way.
	distrustsLateRenewals bool

	// lock guards the maps below.
	lock sync.Mutex
	// held may name more than the records do, never less: a write that timed out may have landed.
	held map[snapshot.Ref]bool
	// out has the pods that it may have taken out of their ReplicaSets, or has adopted so.
	out map[snapshot.Ref]bool
	// memory has each record as this run last saw it with its hold, for when the cluster's copy is lost.
	memory map[snapshot.Ref]*corev1.ConfigMap
	// adopted are dead runs' changes that this run has no use for, and so never keeps.
	adopted map[snapshot.Ref]bool
	// returned has what became of the objects that were put back before the end.
	returned map[snapshot.Ref]record.Result
	heldOff  map[snapshot.Ref]bool
	// unmade has the objects whose last edit did not go through.
	unmade map[snapshot.Ref]bool
	dead   map[string]bool
	// unanswered maps an object to the resourceVersion for which a write got no answer, and may yet land.
	unanswered map[snapshot.Ref]string
}

// New starts a run. It writes nothing until the first change.
func New(client Client, options Options) *Holder {
	if options.ID == "" {
		options.ID = options.Clock.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
	}
	options.RenewEvery = cmp.Or(options.RenewEvery, record.DefaultRenewal)
	return &Holder{
		Options:    options,
		client:     client,
		retrier:    retrier{clock: options.Clock, timeout: kube.DefaultRetryTimeout},
		held:       map[snapshot.Ref]bool{},
		out:        map[snapshot.Ref]bool{},
		memory:     map[snapshot.Ref]*corev1.ConfigMap{},
		adopted:    map[snapshot.Ref]bool{},
		returned:   map[snapshot.Ref]record.Result{},
		heldOff:    map[snapshot.Ref]bool{},
		unmade:     map[snapshot.Ref]bool{},
		dead:       map[string]bool{},
		unanswered: map[snapshot.Ref]string{},
	}
}

// Held lists the objects that the run may hold.
func (h *Holder) Held() []snapshot.Ref {
	h.lock.Lock()
	defer h.lock.Unlock()
	return slices.SortedFunc(maps.Keys(h.held), snapshot.Ref.Compare)
}

func (h *Holder) addHold(r *record.Record) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.held[r.Object] = true
	delete(h.returned, r.Object)
	h.heldOff[r.Object] = r.HeldOff()
	if !r.HeldBy(h.ID) {
		since := h.Clock.Now().UTC().Truncate(time.Second)
		resumable := h.Command == record.CommandRoll && r.Object.Kind == snapshot.KindNode
		r.Holds = append(r.Holds, record.Hold{Run: h.ID, Command: h.Command, By: h.By, Since: since, Resumable: resumable})
	}
}

func (h *Holder) isHeldOff(ref snapshot.Ref) bool {
	h.lock.Lock()
	defer h.lock.Unlock()
	return h.heldOff[ref]
}

func (h *Holder) setAdopted(ref snapshot.Ref, adopted bool) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.adopted[ref] = adopted
}

func (h *Holder) isAdopted(ref snapshot.Ref) bool {
	h.lock.Lock()
	defer h.lock.Unlock()
	return h.adopted[ref]
}

func (h *Holder) noteUnanswered(ref snapshot.Ref, version string) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.unanswered[ref] = version
}

// mayYetChange reports whether a write that got no answer could still land on this version of an object.
func (h *Holder) mayYetChange(ref snapshot.Ref, version string) bool {
	h.lock.Lock()
	defer h.lock.Unlock()
	sentFor, sent := h.unanswered[ref]
	return sent && sentFor == version
}
