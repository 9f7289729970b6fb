package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Teardown suspends the PDBs over the targets' pods, and empties nodes that are about to be destroyed.
func (e *Engine) Teardown(ctx context.Context, options TeardownOptions) Result {
	return e.do(ctx, func(ctx context.Context, c *call) error {
		options.Pods.Force = true
		options.Pods.DeleteEmptyDir = true
		r := c.newDrain("teardown", options.DrainOptions)
		r.tearsDown = true
		r.drain.Release = options.Release
		// This comes before any request, or UnreachableOK could excuse the wrong cluster. A Terraform plan has its own check.
		if c.Implicit && c.ClusterUID == "" && options.Terraform == nil {
			return fmt.Errorf("teardown does not trust the current context (%s); name the cluster with "+
				"--context, --server, --cluster-uid, or a --kubeconfig file that has one context", c.result.Context)
		}
		if err := c.checkRelease(options.Release); err != nil {
			return err
		}
		err := r.execute(ctx, func(snap *snapshot.Snapshot) error { return r.prepareTeardown(snap, options) })
		r.observeLeftovers(options.Release)
		return err
	})
}

// prepareTeardown settles the mode, which depends on whether any node is left.
func (r *run) prepareTeardown(snap *snapshot.Snapshot, options TeardownOptions) error {
	whole := options.WholeCluster || len(r.drain.Targets) == len(snap.Nodes)
	if options.Release.Any() && !whole {
		return partialReleaseError(len(r.drain.Targets), len(snap.Nodes))
	}
	r.drain.Mode = mode.Teardown(whole, options.SkipDrain)
	r.drain.Namespaces = options.Namespaces
	r.drain.Excluded = options.ExcludeNamespaces
	r.drain.EvictWebhooks = options.EvictWebhooks

	if whole || options.SkipDrain {
		// The destroy that follows needs the PDBs out of its way too.
		r.onSuccess = keepAll
	}
	if options.SkipDrain {
		r.work = r.confirmFixes
		r.result.addCaveat(status.CaveatSkipDrain, "--skip-drain: only the budgets were cleared, and the pods are still running")
	}
	if options.Release.Any() {
		r.work = r.releaseFirst(r.work)
	}
	return checkNamespacesExist(snap, slices.Concat(options.Namespaces, options.ExcludeNamespaces))
}
