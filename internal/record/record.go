// Package record is the format of the undo records that drainguard keeps in a
// cluster. Every release must go on reading every format version.
package record

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// FormatVersion is the format that this release writes. It reads the earlier ones too.
const FormatVersion = 6

// The values of snapshot.StateLabel.
const (
	StateRecord = "record"
	StateRun    = "run"
	StateFence  = "fence"
	StateRoll   = "roll"
)

// ErrNewerFormat marks a record that a later release wrote.
var ErrNewerFormat = errors.New("it was written by a newer drainguard; use that release to restore it")

// Record says how to put one object back, and which runs still need it changed.
type Record struct {
	FormatVersion int          `json:"formatVersion"`
	Object        snapshot.Ref `json:"object"`
	// APIVersion is set for custom kinds, whose served version differs by cluster.
	APIVersion string    `json:"apiVersion,omitempty"`
	UID        types.UID `json:"uid"`
	// Fields has each changed field under the name that fields.go gives it.
	Fields map[string]Change `json:"fields,omitempty"`
	// Budget is the whole of a PDB as it was, or would be if it were not held off. Deleted is set if we removed it.
	Budget  *policyv1.PodDisruptionBudget `json:"budget,omitempty"`
	Deleted bool                          `json:"deleted,omitempty"`
	Fenced  bool                          `json:"fenced,omitempty"`
	// SharedFence names the fence of a PDB that has none of its own.
	SharedFence string `json:"sharedFence,omitempty"`
	// Refuses is set if the record is of a teardown's fence against new objects.
	Refuses *Creations `json:"refuses,omitempty"`
	Syncer  *Syncer    `json:"syncer,omitempty"`
	Holds   []Hold     `json:"holds"`
	// Restoring is set while the last holder puts the object back.
	Restoring bool `json:"restoring,omitempty"`
}

// Hold says that a run keeps a change in place until it is undone.
type Hold struct {
	Run     string `json:"run"`
	Command string `json:"command"`
	// By is who started the run, and on which machine.
	By    string    `json:"by,omitempty"`
	Since time.Time `json:"since"`
	// Kept is set when the run left the change on purpose.
	Kept bool `json:"kept,omitempty"`
	// Resumable is set on a roll's hold of a node. It outlasts the process, until the roll is resumed or restored.
	Resumable bool `json:"resumable,omitempty"`
}

// Lasts reports whether no other run may end the hold, even if its own has ended.
func (h Hold) Lasts() bool { return h.Kept || h.Resumable }

// Name is the name of an object's record, and of a fence of its own. It is derived from the
// object, so that two runs share one record, and no record can name another's fence.
func Name(object snapshot.Ref) string {
	sum := sha256.Sum256([]byte(object.Kind + "/" + object.Namespace + "/" + object.Name))
	return fmt.Sprintf("drainguard-%s-%x", strings.ToLower(object.Kind), sum[:10])
}

const sharedFencePrefix = "drainguard-fence-"

// SharedFenceName names a fence that a run puts up for several PDBs, by the first of them.
func SharedFenceName(run string, first snapshot.Ref) string {
	sum := sha256.Sum256([]byte(run + "/" + first.Path()))
	return fmt.Sprintf("%s%x", sharedFencePrefix, sum[:10])
}

// FenceName is the name of the record's fence, if it has one.
func (r *Record) FenceName() string { return cmp.Or(r.SharedFence, Name(r.Object)) }

// Labels marks an object as drainguard's own.
func Labels(state string) map[string]string {
	return map[string]string{"app.kubernetes.io/managed-by": "drainguard", snapshot.StateLabel: state}
}

// ConfigMap encodes the record.
func (r *Record) ConfigMap() (*corev1.ConfigMap, error) {
	r.FormatVersion = FormatVersion
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encode the record of %s: %w", r.Object, err)
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: Name(r.Object), Labels: Labels(StateRecord)},
		Data:       map[string]string{snapshot.RecordKey: string(encoded)},
	}, nil
}

// UnreadableError is a record that cannot be trusted. It is never deleted.
type UnreadableError struct {
	ConfigMap snapshot.Ref
	Cause     error
}

func (e *UnreadableError) Error() string {
	if errors.Is(e.Cause, ErrNewerFormat) {
		return fmt.Sprintf("record %s is refused: %v", e.ConfigMap.Path(), e.Cause)
	}
	if IsRollName(e.ConfigMap.Name) {
		const format = "the progress of a roll, ConfigMap %s, is damaged (%v); delete it, and run 'drainguard restore' for its nodes"
		return fmt.Sprintf(format, e.ConfigMap.Path(), e.Cause)
	}
	return fmt.Sprintf("record %s is damaged (%v); read that ConfigMap, put its object back by hand, "+
		"then delete it and any ValidatingAdmissionPolicy and binding of the same name", e.ConfigMap.Path(), e.Cause)
}

func (e *UnreadableError) Unwrap() error { return e.Cause }

func unreadable(configMap *corev1.ConfigMap, cause error) error {
	return &UnreadableError{ConfigMap: snapshot.RefOf(snapshot.KindConfigMap, configMap), Cause: cause}
}

// Decode reads and checks a record.
func Decode(configMap *corev1.ConfigMap) (*Record, error) {
	r := &Record{}
	err := decodeVersioned([]byte(configMap.Data[snapshot.RecordKey]), FormatVersion, r)
	if err == nil {
		err = r.validate(configMap.Name)
	}
	if err != nil {
		return nil, unreadable(configMap, err)
	}
	return r, nil
}

// decodeVersioned looks at the version first, as a newer format may give any other field another type.
func decodeVersioned(data []byte, newest int, into any) error {
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return fmt.Errorf("its data is not a record: %w", err)
	}
	if header.FormatVersion > newest {
		return fmt.Errorf("its format version is %d and this release reads up to %d: %w", header.FormatVersion, newest, ErrNewerFormat)
	}
	return json.Unmarshal(data, into)
}

func (r *Record) validate(configMapName string) error {
	switch {
	case r.FormatVersion < 1:
		return errors.New("it has no format version")
	case Name(r.Object) != configMapName:
		return fmt.Errorf("its name does not fit %s", r.Object)
	case (r.Refuses != nil) != (r.Object.Kind == KindCreations):
		return fmt.Errorf("what it refuses does not fit %s", r.Object)
	case r.SharedFence != "" && (!strings.HasPrefix(r.SharedFence, sharedFencePrefix) || r.Object.Kind != snapshot.KindBudget):
		return fmt.Errorf("its shared fence does not fit %s", r.Object)
	case len(r.Fields) == 0 && !r.Deleted && !r.OnlyFences():
		return errors.New("it lists no change")
	case r.Deleted && (r.Object.Kind != snapshot.KindBudget || r.Budget == nil):
		return errors.New("it lacks the deleted PDB")
	}
	for name, change := range r.Fields {
		if err := checkField(r.Object.Kind, name, change); err != nil {
			return err
		}
	}
	return r.Syncer.validate()
}

// KnowsManagers reports whether the record has the field managers of what it changes. One from before format 5 has none.
func (r *Record) KnowsManagers() bool {
	for _, change := range r.Fields {
		if change.Managers != nil {
			return true
		}
	}
	return r.Budget != nil && r.Budget.ManagedFields != nil
}

// HeldOff reports whether the record is only of a fence, which keeps a PDB from being created.
func (r *Record) HeldOff() bool {
	return r.Object.Kind == snapshot.KindBudget && r.Budget != nil && r.Fenced && len(r.Fields) == 0 && !r.Deleted
}

// OnlyFences reports whether the record is of a fence and nothing else, so that it has no object.
func (r *Record) OnlyFences() bool { return r.HeldOff() || (r.Refuses != nil && r.Fenced) }

// HeldBy reports whether a run holds the record.
func (r *Record) HeldBy(run string) bool {
	return slices.ContainsFunc(r.Holds, func(h Hold) bool { return h.Run == run })
}

// Summary says in a few words what was changed.
func (r *Record) Summary() string {
	if r.HeldOff() {
		return "held off by a fence"
	}
	if r.Refuses != nil {
		return "refused by a fence"
	}
	if r.Fenced {
		return r.describeChange() + " and fenced"
	}
	return r.describeChange()
}

func (r *Record) describeChange() string {
	if r.Deleted {
		return "deleted"
	}
	if r.suspends() {
		return "suspended"
	}
	if _, narrowed := r.Fields[FieldSelector]; narrowed {
		return "narrowed"
	}
	switch r.Object.Kind {
	case snapshot.KindBudget:
		return "relaxed"
	case snapshot.KindNode:
		if _, cordons := r.Fields[FieldUnschedulable]; !cordons && slices.ContainsFunc(r.Holds, func(h Hold) bool { return h.Resumable }) {
			return "marked for a roll"
		}
		if _, labels := r.Fields[FieldOutOfBalancers]; labels {
			return "cordoned, and out of the load balancers"
		}
		return "cordoned"
	case snapshot.KindDeployment:
		return "scaled up"
	case snapshot.KindAutoscaler:
		return "floor raised"
	case snapshot.KindPod:
		return "marked to go first"
	case snapshot.KindApplication, snapshot.KindKustomization:
		return "told to ignore the changes"
	}
	return "synchronize paused"
}

func (r *Record) suspends() bool { return r.Fields[FieldSelector].Ours(nil) }

// State is everything that drainguard has in a cluster.
type State struct {
	Records    []*Record
	Runs       map[string]Run
	Rolls      []*Roll
	Unreadable []*UnreadableError
}

// ReadState decodes the records, heartbeats and rolls among these ConfigMaps.
func ReadState(configMaps []*corev1.ConfigMap) State {
	state := State{Runs: map[string]Run{}}
	for _, configMap := range configMaps {
		if unreadable, failed := errors.AsType[*UnreadableError](state.add(configMap)); failed {
			state.Unreadable = append(state.Unreadable, unreadable)
		}
	}
	slices.SortFunc(state.Records, func(a, b *Record) int { return a.Object.Compare(b.Object) })
	return state
}

func (s *State) add(configMap *corev1.ConfigMap) error {
	switch configMap.Labels[snapshot.StateLabel] {
	case StateRun:
		run := DecodeRun(configMap)
		s.Runs[run.ID] = run
	case StateRecord:
		r, err := Decode(configMap)
		if err != nil {
			return err
		}
		s.Records = append(s.Records, r)
	case StateRoll:
		roll, err := DecodeRoll(configMap)
		if err != nil {
			return err
		}
		s.Rolls = append(s.Rolls, roll)
	}
	return nil
}
