package undo

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// stored is a record with the resourceVersion at which it was read. Every write
// is conditional on that version, which is how runs in parallel stay in step.
type stored struct {
	*record.Record
	// version is empty until the record is first saved.
	version string
	// recalled is set if the cluster has lost the record, and it comes from memory.
	recalled bool
}

func (h *Holder) configMaps() typedcorev1.ConfigMapInterface { return h.client.ConfigMaps(h.Namespace) }

// State reads every record and heartbeat.
func (h *Holder) State(ctx context.Context) (record.State, error) {
	var all []*corev1.ConfigMap
	ours := metav1.ListOptions{LabelSelector: snapshot.StateLabel}
	err := h.retrier.do(ctx, func(ctx context.Context) (err error) {
		all, _, err = kube.ListAll[*corev1.ConfigMap](ctx, h.configMaps(), ours)
		return err
	})
	if err != nil {
		return record.State{}, fmt.Errorf("read the undo records in %s: %w", h.Namespace, err)
	}
	return record.ReadState(all), nil
}

// load returns nil if the object has no record.
func (h *Holder) load(ctx context.Context, ref snapshot.Ref) (*stored, error) {
	configMap, answered := readInBulk(ctx, recordOf(ref), func(b *bulk) *corev1.ConfigMap { return b.records[record.Name(ref)] })
	var err error
	if !answered {
		configMap, err = h.configMaps().Get(ctx, record.Name(ref), metav1.GetOptions{})
	}
	if configMap == nil || err != nil {
		return nil, ignoreNotFound(err)
	}
	r, err := record.Decode(configMap)
	if err != nil {
		return nil, err
	}
	return &stored{Record: r, version: configMap.ResourceVersion}, nil
}

func (h *Holder) save(ctx context.Context, s *stored) error {
	configMap, err := s.ConfigMap()
	if err != nil {
		return err
	}
	configMap.ResourceVersion = s.version
	if s.version == "" {
		configMap, err = h.configMaps().Create(ctx, configMap, metav1.CreateOptions{FieldManager: kube.FieldManager})
	} else {
		configMap, err = h.configMaps().Update(ctx, configMap, metav1.UpdateOptions{FieldManager: kube.FieldManager})
		if apierrors.IsNotFound(err) {
			// Another run has just restored the object, so the step starts over.
			return kube.ErrNotYet
		}
	}
	if err != nil {
		return err
	}
	s.version = configMap.ResourceVersion
	return nil
}

func (h *Holder) discard(ctx context.Context, s *stored) error {
	if s.version == "" {
		return nil
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &s.version}}
	return ignoreNotFound(h.configMaps().Delete(ctx, record.Name(s.Object), options))
}

// ignoreNotFound believes only the API server's own word. A proxy's 404, taken
// for a deletion, would cost the record of what to put back.
func ignoreNotFound(err error) error {
	if kube.NotFound(err) {
		return nil
	}
	return err
}
