package engine

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// recordEvents records an Event on each node.
func (r *drainRun) recordEvents(nodes []string, eventType, reason, message string) {
	ctx, stop := r.untilAbandoned()
	defer stop()
	var events []Event
	for _, name := range nodes {
		events = append(events, Event{Object: snapshot.NodeRef(name), Type: eventType, Reason: reason, Message: message})
	}
	r.Record(ctx, r.cluster.Snap, events)
}

// Event is a Kubernetes Event on a node, or on an object that drainguard changes.
type Event struct {
	Object                snapshot.Ref
	Type, Reason, Message string
}

// Record records Events on objects of a snapshot. They are a courtesy, so they get one try, and a failure is not an error.
func (c *call) Record(ctx context.Context, snap *snapshot.Snapshot, events []Event) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second+time.Duration(len(events))*10*time.Millisecond)
	defer cancel()
	err := kube.Each(ctx, events, func(ctx context.Context, e Event) error {
		now := metav1.NewTime(c.Clock.Now())
		event := &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{GenerateName: "drainguard-"},
			InvolvedObject: referenceTo(snap, e.Object),
			Type:           e.Type,
			Reason:         e.Reason,
			Message:        plaintext.Clip(plaintext.Escape(e.Message), 900),
			Source:         corev1.EventSource{Component: "drainguard"},
			FirstTimestamp: now,
			LastTimestamp:  now,
			Count:          1,
		}
		_, err := c.client.CoreV1().Events(cmp.Or(e.Object.Namespace, metav1.NamespaceDefault)).Create(ctx, event, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		c.Log.Debug().Msgf("could not record Events: %v", kube.WithoutURL(err))
	}
}

// referenceTo has the UID, by which kubectl describe looks Events up.
func referenceTo(snap *snapshot.Snapshot, object snapshot.Ref) corev1.ObjectReference {
	reference := corev1.ObjectReference{APIVersion: "v1", Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
	if resource := record.ResourceOf(object.Kind); !resource.Empty() {
		reference.APIVersion = resource.GroupVersion().String()
	}
	if node := snapshot.Lookup[corev1.Node](snap, object); node != nil {
		reference.UID = node.UID
	}
	if pdb := snapshot.Lookup[policyv1.PodDisruptionBudget](snap, object); pdb != nil {
		reference.UID = pdb.UID
	}
	return reference
}
