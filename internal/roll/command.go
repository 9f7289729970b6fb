package roll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// commandEnd is how the command ended for one node.
type commandEnd struct {
	node *record.OutNode
	err  error
}

// runCommands runs the command for every node that is out, and reopens each that comes back.
// One that fails keeps none of the others from that.
func (r *Roll) runCommands(ctx context.Context) error {
	// A boot that came before the command is no sign of it.
	now, err := r.Read(ctx, true)
	if err != nil {
		return err
	}
	r.DropGone(now)
	if err := r.noteStart(ctx, now); err != nil {
		return err
	}
	ctx, stopCommands := context.WithCancel(ctx)
	defer stopCommands()
	ended := make(chan commandEnd, len(r.State.Out))
	for _, node := range r.State.Out {
		r.setNodeWait(node, "its command runs")
		told := describe(now.Node(node.Name))
		go func() { ended <- commandEnd{node: node, err: r.Command(ctx, told)} }()
	}

	var failure error
	var awaited []*record.OutNode
	running := len(r.State.Out)
	noteEnd := func(end commandEnd) {
		running--
		if err := r.noteEnd(ctx, end); err != nil {
			failure = cmp.Or(failure, err)
		} else {
			awaited = append(awaited, end.node)
		}
	}
	err = r.poll(ctx, func() (bool, error) {
		if len(ended) > 0 {
			for len(ended) > 0 {
				noteEnd(<-ended)
			}
			// The command may have taken the API server down. This only spares a later attempt a guess, and is saved again soon.
			_ = r.Holder.SaveRoll(ctx, r.State)
		}
		err := r.reopenThoseBack(ctx, &awaited)
		return running+len(awaited) == 0, err
	})
	stopCommands()
	for running > 0 {
		noteEnd(<-ended)
	}
	r.giveUpOn(ctx, awaited)
	if errors.Is(failure, errInterrupted) {
		return cmp.Or(err, failure)
	}
	return cmp.Or(failure, err)
}

// noteStart saves that the commands may have run, before any does.
func (r *Roll) noteStart(ctx context.Context, now *snapshot.Snapshot) error {
	var before []record.OutNode
	for _, out := range r.State.Out {
		before = append(before, *out)
		node := now.Node(out.Name)
		out.BootID = node.Status.NodeInfo.BootID
		out.Ready = !snapshot.NotReady(node)
		out.Command = record.CommandStarted
		out.Started = r.Clock.Now().UTC()
		out.Ended = time.Time{}
	}
	err := cmp.Or(r.Holder.SaveRoll(ctx, r.State), context.Cause(ctx))
	if err != nil {
		for i, out := range r.State.Out {
			*out = before[i]
		}
	}
	return err
}

var errInterrupted = errors.New("its command was stopped")

func (r *Roll) noteEnd(ctx context.Context, end commandEnd) error {
	if end.err == nil {
		end.node.Command = record.CommandSucceeded
		return nil
	}
	end.node.Command = record.CommandFailed
	end.node.Ended = r.Clock.Now().UTC()
	if ctx.Err() != nil {
		r.setNodeWait(end.node, errInterrupted.Error())
		return errInterrupted
	}
	r.setNodeWait(end.node, "its command failed: "+end.err.Error())
	err := fmt.Errorf("the command failed for node %s: %w", end.node.Name, end.err)
	r.Log.Warn().Str("node", end.node.Name).Msgf("%v; no further batch will start", err)
	return err
}

// giveUpOn has the next attempt run the command again for a node that has had its time, if it still shows no sign of it.
func (r *Roll) giveUpOn(ctx context.Context, awaited []*record.OutNode) {
	if !errors.Is(context.Cause(ctx), errTimedOut) || r.Expect == ExpectNothing {
		return
	}
	for _, node := range awaited {
		node.Command = record.CommandFailed
	}
}

func describe(node *corev1.Node) Node {
	told := Node{Name: node.Name, Zone: node.Labels[corev1.LabelTopologyZone], ProviderID: node.Spec.ProviderID}
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		if i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == kind }); i >= 0 {
			told.IP = cmp.Or(told.IP, node.Status.Addresses[i].Address)
		}
	}
	return told
}

// Resume waits for the nodes whose command an earlier attempt ran, and reopens them. Those that show no sign
// of it stay out, and are the next batch. If there are none, it also waits for the workloads.
func (r *Roll) Resume(ctx context.Context) error {
	awaited, err := r.awaitSigns(ctx)
	if err != nil {
		return err
	}
	return r.within(ctx, func(ctx context.Context) error {
		err := r.poll(ctx, func() (bool, error) {
			err := r.reopenThoseBack(ctx, &awaited)
			return len(awaited) == 0, err
		})
		r.giveUpOn(ctx, awaited)
		if err != nil {
			return err
		}
		now, err := r.Read(ctx, true)
		if err != nil {
			return err
		}
		if r.DropGone(now); len(r.State.Out) > 0 {
			return nil
		}
		return r.awaitWhole(ctx)
	})
}

// awaitSigns gives a command that was not seen to succeed the time to show. To run it again could reboot a node that has been reopened.
func (r *Roll) awaitSigns(ctx context.Context) (signed []*record.OutNode, err error) {
	began := r.Clock.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, r.NodeTimeout+max(r.SignTimeout, r.UnseenTimeout), errTimedOut)
	defer cancel()
	err = r.await(ctx, func(now *snapshot.Snapshot) (wait status.Wait) {
		signed = nil
		for _, node := range r.State.Out {
			if r.Expect.showsSign(now, node) {
				signed = append(signed, node)
			} else if left := r.timeForSign(node, began); left > 0 {
				const format = "waits up to %s more for a sign of the last command on node %s; if that has ended, %s shortens this"
				wait = status.Waiting(status.NodeBack, format, left.Round(time.Second), node.Name, option.UnreachableWait)
			}
		}
		return wait
	})
	return signed, err
}

// timeForSign counts from no later than began, as the clock of the machine that ran the command may be ahead.
func (r *Roll) timeForSign(node *record.OutNode, began time.Time) time.Duration {
	switch {
	case node.Command == record.CommandStarted:
		return r.UnseenTimeout - max(r.Clock.Since(node.Started), r.Clock.Since(began))
	case node.Command == record.CommandFailed && r.Expect != ExpectNothing:
		return r.SignTimeout - max(r.Clock.Since(node.Ended), r.Clock.Since(began))
	}
	return 0
}
