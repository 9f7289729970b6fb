package roll

import (
	"context"
	"slices"
	"time"

	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// poll repeats a step until it is done or fails. The longer a step takes, as in a large cluster, the rarer they are.
func (r *Roll) poll(ctx context.Context, step func() (done bool, err error)) error {
	for {
		began := r.Clock.Now()
		if done, err := step(); done || err != nil {
			return err
		}
		r.report()
		if !kube.Sleep(ctx, r.Clock, min(max(200*time.Millisecond, 2*r.Clock.Since(began)), 15*time.Second)) {
			return context.Cause(ctx)
		}
	}
}

// await polls the cluster until a fresh read leaves nothing to wait for.
func (r *Roll) await(ctx context.Context, waitFor func(*snapshot.Snapshot) status.Wait) error {
	return r.poll(ctx, func() (bool, error) {
		for _, afresh := range []bool{false, true} {
			now := r.readOrWait(ctx, afresh)
			if now == nil {
				return false, nil
			}
			if r.wait = waitFor(now); r.wait.Reason != status.NotWaiting {
				return false, nil
			}
		}
		return true, nil
	})
}

// readOrWait returns nil if the cluster cannot be read. That is no failure yet, as the node that reboots may run the API server.
func (r *Roll) readOrWait(ctx context.Context, afresh bool) *snapshot.Snapshot {
	now, err := r.Read(ctx, afresh)
	switch {
	case err == nil && r.wait.Reason == status.BackOff:
		r.wait = status.Wait{}
	case err != nil && ctx.Err() == nil:
		r.wait = status.Waiting(status.BackOff, "cannot read the cluster: %v", kube.WithoutURL(err))
	}
	return now
}

func (r *Roll) setWait(wait status.Wait) {
	r.wait = wait
	r.report()
}

func (r *Roll) setNodeWait(node *record.OutNode, message string) {
	if r.waits == nil {
		r.waits = map[string]status.Wait{}
	}
	r.waits[node.Name] = status.Wait{Reason: status.NodeBack, Message: message}
}

func (r *Roll) report() {
	if r.Progress != nil {
		r.Progress(r.Status())
	}
}

// Status says how far the roll has come.
func (r *Roll) Status() *status.Roll {
	s := &status.Roll{Done: slices.Clone(r.State.Done), Batches: r.finished, Wait: r.wait, Left: r.timeLeft()}
	s.Gone = slices.Clone(r.State.Gone)
	for _, node := range r.State.Out {
		s.Out = append(s.Out, status.Node{Name: node.Name, Wait: r.waits[node.Name]})
	}
	for _, node := range r.State.ToDo {
		s.ToCome = append(s.ToCome, node.Name)
	}
	return s
}

// timeLeft adds up the last batches of the plan, as many as have the nodes that are left, and what the command has added to each so far.
func (r *Roll) timeLeft() (left time.Duration) {
	nodes := len(r.State.ToDo) + len(r.State.Out)
	var current time.Duration
	for _, batch := range slices.Backward(r.Planned) {
		if nodes <= 0 {
			break
		}
		nodes -= len(batch.Nodes)
		// Once a batch has finished, what was measured beyond its drain includes the wait for the load balancers.
		beyondDrain := batch.BalancerWait
		if len(r.finished) > 0 {
			beyondDrain = r.commandTime / time.Duration(len(r.finished))
		}
		current = batch.Estimate.Likely + r.Soak + beyondDrain
		left += current
	}
	if len(r.State.Out) > 0 {
		left -= min(current, r.Clock.Since(r.batchBegan))
	}
	return left
}
