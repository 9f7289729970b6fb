package undo

import (
	"context"
	"fmt"
	"sync"

	"github.com/drainguard/drainguard/internal/fix"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// newFences are the shared fences that one Apply has put up. Each starts for all its members at once.
type newFences struct {
	lock    sync.Mutex
	members map[string][]member
	// of names the fence of each member, if that fence did not exist before.
	of      map[snapshot.Ref]string
	inForce map[string]bool
}

// putUpFences writes the records of these edits, and then their fences.
func (h *Holder) putUpFences(ctx context.Context, edits []fix.Edit) (*newFences, error) {
	names := h.shareFences(edits)
	fences := &newFences{members: map[string][]member{}, of: map[snapshot.Ref]string{}, inForce: map[string]bool{}}
	err := h.eachEdit(ctx, edits, func(ctx context.Context, edit fix.Edit) error {
		s, _, err := h.acquire(ctx, edit, names[edit.Object])
		if s == nil {
			return err
		}
		if s.SharedFence == "" {
			return h.applyFence(ctx, edit, s.Record, persist)
		}
		fences.lock.Lock()
		defer fences.lock.Unlock()
		fences.members[s.SharedFence] = append(fences.members[s.SharedFence], memberFor(edit, s.Record))
		return nil
	})
	if err != nil {
		return nil, err
	}
	for name, members := range fences.members {
		var isNew bool
		err := h.retrier.do(ctx, func(ctx context.Context) (err error) {
			isNew, err = h.joinFence(kube.FinishingWrites(ctx), name, persist, members...)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("change %s: %w", members[0].Object, err)
		}
		for _, m := range members {
			if isNew {
				fences.of[m.Object] = name
			}
		}
	}
	return fences, nil
}

// await calls probe unless another member has shown that the object's fence is in force.
func (f *newFences) await(object snapshot.Ref, probe func() error) error {
	name, isMember := f.of[object]
	f.lock.Lock()
	inForce := f.inForce[name]
	f.lock.Unlock()
	if inForce {
		return nil
	}
	err := probe()
	f.lock.Lock()
	defer f.lock.Unlock()
	f.inForce[name] = f.inForce[name] || (isMember && err == nil)
	return err
}

// dryRunSharedFences tries each fence that Apply would put up for several PDBs.
func (h *Holder) dryRunSharedFences(ctx context.Context, edits []fix.Edit, names map[snapshot.Ref]string) error {
	members := map[string][]member{}
	for _, edit := range edits {
		if name := names[edit.Object]; name != "" {
			members[name] = append(members[name], member{Object: edit.Object, Keeps: stateAfter(edit)})
		}
	}
	for name, all := range members {
		err := h.retrier.do(ctx, func(ctx context.Context) error { return h.writeFence(ctx, h.sharedPolicy(name, "", all), dryRun) })
		if err != nil {
			return fmt.Errorf("a dry run of the change to %s was refused: %w", all[0].Object, err)
		}
	}
	return nil
}

// leaveFences takes the PDBs that a pass has claimed out of their shared fences, with one write for each fence.
func (p *pass) leaveFences(ctx context.Context) {
	leaving := map[string][]snapshot.Ref{}
	for ref, name := range p.sharedFences {
		leaving[name] = append(leaving[name], ref)
	}
	clear(p.sharedFences)
	for name, refs := range leaving {
		if err := p.retrier.do(ctx, func(ctx context.Context) error { return p.leaveFence(ctx, name, refs) }); err != nil {
			for _, ref := range refs {
				p.fail(ref, err)
			}
		}
	}
}
