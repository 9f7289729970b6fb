package status

import "time"

// Roll is how far a roll has come.
type Roll struct {
	// Resumed is set if an earlier attempt began it, and counts the nodes that were done by then.
	Resumed *int
	Done    []string
	// Gone are those of Done that went before their command ran.
	Gone []string
	// Abandoned is set if its progress has been deleted, so that it cannot be resumed.
	Abandoned bool
	// Out are the nodes of the current batch, each with what it waits for.
	Out    []Node
	ToCome []string
	// Batches are those that this attempt has finished.
	Batches []Batch
	// Wait is what the roll itself waits for, if anything.
	Wait Wait
	// Left is the time that it should still take. Until a batch has finished, that leaves out the command's.
	Left time.Duration
}

// Total counts its nodes.
func (r *Roll) Total() int { return len(r.Done) + len(r.Out) + len(r.ToCome) }

// Batch is one that a roll has finished.
type Batch struct {
	Nodes []string
	Took  time.Duration
}
