package record

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/snapshot"
)

const (
	// RollVersion is the newest format of a roll's progress.
	RollVersion = 1
	// CommandRoll is how a hold names a roll.
	CommandRoll = "roll"

	rollKey    = "roll.json"
	rollPrefix = "drainguard-roll-"
)

// Roll is how far a roll has come. It never has the user's command, which may contain credentials.
type Roll struct {
	FormatVersion int `json:"formatVersion"`
	// Run is the ID under which every attempt holds the roll's changes, and Attempt tells those apart.
	Run     string `json:"run"`
	Attempt string `json:"attempt"`
	// Targets describes how the nodes were chosen. A roll of the same targets resumes this one.
	Targets string    `json:"targets"`
	By      string    `json:"by,omitempty"`
	Since   time.Time `json:"since"`

	ToDo []snapshot.Identity `json:"toDo"`
	Out  []*OutNode          `json:"out,omitempty"`
	Done []string            `json:"done,omitempty"`
	// Of those that are done, Gone went before their command ran, and Unconfirmed came back although it was not seen to exit 0.
	Gone        []string `json:"gone,omitempty"`
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	// Successors have replaced some of those that are done. Proven is set once the command has worked for a node.
	Successors []string `json:"successors,omitempty"`
	Proven     bool     `json:"proven,omitempty"`
	// Known are the nodes that can be nobody's successor: those that were there when the batch began, or that are one already.
	Known []types.UID `json:"known,omitempty"`
	// Disturbed are the workloads that have to be whole before the next batch.
	Disturbed []Disturbed `json:"disturbed,omitempty"`

	// Version is that of the ConfigMap as it was last read or written.
	Version string `json:"-"`
}

// OutNode is a node of the current batch, as it was when that began.
type OutNode struct {
	snapshot.Identity
	BootID string   `json:"bootID,omitempty"`
	Pools  []string `json:"pools,omitempty"`
	Ready  bool     `json:"ready"`
	// OnDemand is set if its pool has no size, and gets a new node only for pods that need one.
	OnDemand bool `json:"onDemand,omitempty"`
	// Daemons are the DaemonSets and the static pods that worked on it, and Broken those that did not.
	Daemons []snapshot.Ref `json:"daemons,omitempty"`
	Broken  []snapshot.Ref `json:"broken,omitempty"`

	Command CommandState `json:"command,omitempty"`
	// Started is when its command was last started, and Ended when that was seen to fail.
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// CommandState is what is known of the user's command for one node.
type CommandState string

// The states. Started is written before the command starts, so it may never have.
const (
	CommandNotStarted CommandState = ""
	CommandStarted    CommandState = "started"
	CommandSucceeded  CommandState = "succeeded"
	// CommandFailed is also for one that was stopped, and for one that exited 0, and whose node showed no sign of it in time.
	CommandFailed CommandState = "failed"
)

// Disturbed is a workload, with the Ready pods that it had before a batch.
type Disturbed struct {
	snapshot.Ref
	Ready int `json:"ready"`
}

// RollName is derived from the targets, so that only one of two equal rolls can begin.
func RollName(targets string) string {
	sum := sha256.Sum256([]byte(targets))
	return fmt.Sprintf("%s%x", rollPrefix, sum[:10])
}

// IsRollName reports whether a ConfigMap of this name is a roll's.
func IsRollName(name string) bool { return strings.HasPrefix(name, rollPrefix) }

// Ref names the roll's ConfigMap.
func (r *Roll) Ref(namespace string) snapshot.Ref {
	return snapshot.Ref{Kind: snapshot.KindConfigMap, Namespace: namespace, Name: RollName(r.Targets)}
}

// Total counts the roll's nodes.
func (r *Roll) Total() int { return len(r.ToDo) + len(r.Out) + len(r.Done) }

// OutNames lists the nodes of the current batch.
func (r *Roll) OutNames() (names []string) {
	for _, node := range r.Out {
		names = append(names, node.Name)
	}
	return names
}

// Unfinished lists the nodes that are out, and then those to come.
func (r *Roll) Unfinished() []string {
	names := r.OutNames()
	for _, node := range r.ToDo {
		names = append(names, node.Name)
	}
	return names
}

// Nodes lists all that the roll has to do with, the successors too.
func (r *Roll) Nodes() []string { return slices.Concat(r.Unfinished(), r.Done, r.Successors) }

// CallOff gives back to those to come the nodes that are out, and whose command has not been started.
func (r *Roll) CallOff() {
	r.Out = slices.DeleteFunc(r.Out, func(node *OutNode) bool {
		if node.Command == CommandNotStarted {
			r.ToDo = append(r.ToDo, node.Identity)
		}
		return node.Command == CommandNotStarted
	})
}

// Summary says in a few words how far it has come.
func (r *Roll) Summary() string {
	return fmt.Sprintf("the roll of %s, with %d of %d nodes done", plaintext.Clip(r.Targets, 200), len(r.Done), r.Total())
}

// ConfigMap encodes the roll.
func (r *Roll) ConfigMap() *corev1.ConfigMap {
	r.FormatVersion = RollVersion
	// None of its fields can fail to encode.
	encoded, _ := json.Marshal(r)
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: RollName(r.Targets), Labels: Labels(StateRoll), ResourceVersion: r.Version},
		Data:       map[string]string{rollKey: string(encoded)},
	}
}

// DecodeRoll reads and checks a roll's progress.
func DecodeRoll(configMap *corev1.ConfigMap) (*Roll, error) {
	r := &Roll{Version: configMap.ResourceVersion}
	err := decodeVersioned([]byte(configMap.Data[rollKey]), RollVersion, r)
	switch {
	case err != nil:
	case r.FormatVersion < 1 || r.Run == "" || RollName(r.Targets) != configMap.Name || slices.Contains(r.Out, nil):
		err = errors.New("it is not the progress of the roll that its name stands for")
	default:
		return r, nil
	}
	return nil, unreadable(configMap, err)
}

// RollOf returns the unfinished roll of these targets, or nil.
func (s State) RollOf(targets string) *Roll {
	if i := slices.IndexFunc(s.Rolls, func(r *Roll) bool { return r.Targets == targets }); i >= 0 {
		return s.Rolls[i]
	}
	return nil
}

// RollHasOut reports whether a node is in the current batch of any roll.
func (s State) RollHasOut(node string) bool {
	return slices.ContainsFunc(s.Rolls, func(r *Roll) bool { return slices.Contains(r.OutNames(), node) })
}
