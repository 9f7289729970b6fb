package watch

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/drainguard/drainguard/internal/snapshot"
)

const (
	// restAfterReopening keeps a node whose cordon comes and goes from having its PDBs changed each time.
	restAfterReopening = 30 * time.Second
	// maxDoublings bounds the rest after --max-hold, which doubles each time.
	maxDoublings = 4
)

// drain is another tool's drain of one node. It is stored, so that a successor goes on from here.
type drain struct {
	UID    types.UID `json:"uid"`
	Signal signal    `json:"signal"`
	// HeldSince is when a fix was first held for it.
	HeldSince time.Time `json:"heldSince,omitzero"`
	// FixFailed is set while no fix that was held for it has been made.
	FixFailed bool `json:"fixFailed,omitempty"`
	// RestsUntil is set while it gets no help. Expiries counts the times that --max-hold ran out.
	RestsUntil time.Time `json:"restsUntil,omitzero"`
	Expiries   int       `json:"expiries,omitempty"`
	// Told has a short hash of each blocker that has been reported.
	Told []string `json:"told,omitempty"`
	// Counted is set once the metrics have counted it as stuck.
	Counted bool `json:"counted,omitempty"`
}

func (d *drain) held() bool { return !d.HeldSince.IsZero() }

func (d *drain) helped() bool { return d.held() && !d.FixFailed }

func (d *drain) inCooldown() bool { return !d.RestsUntil.IsZero() }

// drains are by node.
type drains map[string]*drain

// turn is a change in a drain's course.
type turn int

const (
	started turn = iota
	// finished is for a node that is empty or gone.
	finished
	reopened
	expired
)

// transition is one turn, with the drain as it is after it.
type transition struct {
	node string
	turn turn
	drain
}

// advance brings the drains up to date. If any node has a signal, the snapshot has to have the pods.
func (all drains) advance(snap *snapshot.Snapshot, signals map[string]signal, now time.Time, maxHold time.Duration) []transition {
	var turns []transition
	for _, name := range slices.Sorted(maps.Keys(all)) {
		d := all[name]
		node := snap.Node(name)
		note := func(t turn) { turns = append(turns, transition{node: name, turn: t, drain: *d}) }
		shortRest := now.Add(min(restAfterReopening, maxHold))
		switch {
		case node == nil || node.UID != d.UID || (signals[name] != "" && isEmpty(snap, name)):
			note(finished)
			delete(all, name)
		case d.Signal == karpenterBlocked && signals[name] != "" && signals[name] != karpenterBlocked:
			// Only now does the drain begin, so the wait for it uses up none of its time.
			*d = drain{UID: d.UID, Signal: signals[name], Told: d.Told, Counted: d.Counted}
			note(started)
		case d.inCooldown() && !now.Before(d.RestsUntil) && signals[name] == "":
			delete(all, name)
		case d.inCooldown() && !now.Before(d.RestsUntil):
			d.Signal = signals[name]
			d.HeldSince = time.Time{}
			d.RestsUntil = time.Time{}
			note(started)
		case signals[name] == "" && (!d.inCooldown() || d.RestsUntil.After(shortRest)):
			d.RestsUntil = shortRest
			note(reopened)
		case !d.inCooldown() && d.held() && now.Sub(d.HeldSince) >= maxHold:
			d.RestsUntil = now.Add(maxHold << min(d.Expiries, maxDoublings))
			d.Expiries++
			note(expired)
		}
	}
	return turns
}

// newcomers lists the nodes on which a drain has just started.
func (all drains) newcomers(snap *snapshot.Snapshot, signals map[string]signal) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(signals)), func(node string) bool { return all[node] != nil || isEmpty(snap, node) })
}

// active lists the nodes that get help now.
func (all drains) active() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(node string) bool { return all[node].inCooldown() })
}
