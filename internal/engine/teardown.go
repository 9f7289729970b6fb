package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/plan/mode"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// Teardown suspends the PDBs over the targets' pods, and empties nodes that are about to be destroyed.
func (e *Engine) Teardown(ctx context.Context, options TeardownOptions) Result {
	return e.do(ctx, options.Validate(), func(ctx context.Context, c *call) error {
		options.Pods.Force = true
		options.Pods.DeleteEmptyDir = true
		r := teardownRun{c.newDrain("teardown", options.DrainOptions)}
		r.tearsDown = true
		r.drain.Release = options.Release
		// This comes before any request, or UnreachableOK could excuse the wrong cluster. A Terraform plan has its own check.
		if c.Implicit && c.ClusterUID == "" && options.Terraform == nil {
			return fmt.Errorf("teardown does not trust the current context (%s); %s", c.result.Context, option.NameTheCluster())
		}
		if err := c.checkRelease(options.Release); err != nil {
			return err
		}
		err := r.execute(ctx, func(snap *snapshot.Snapshot) error { return r.prepareTeardown(snap, options) })
		if !r.sawLeftovers {
			r.observeLeftovers(options.Release)
		}
		r.addLostDisksCaveat()
		return err
	})
}

// teardownRun is a drain of nodes that are about to be destroyed.
type teardownRun struct{ *drainRun }

// clusterGoes is the one answer to whether the cluster itself is destroyed. It takes a Terraform plan's word, and
// otherwise the user's. Targets that only happen to be all its nodes prove nothing: their successors may be on their way.
func (r teardownRun) clusterGoes(snap *snapshot.Snapshot, options TeardownOptions) (bool, error) {
	switch {
	case r.tfApply != nil && r.tfApply.DestroysCluster():
		return true, nil
	case r.tfApply != nil && (options.WholeCluster || options.Release.Any()):
		return false, fmt.Errorf("the Terraform plan keeps the cluster, and %s and the %s flags "+
			"are only for one that goes; leave them out, or give the plan of the destroy", option.WholeCluster, option.DeleteAny)
	case options.WholeCluster || options.Targets.All:
		return true, nil
	case options.Release.Any():
		const format = "the %s flags are only for a cluster that goes as a whole, and %s; pass %s, or %s"
		return false, fmt.Errorf(format, option.DeleteAny, r.describeTargets(snap), option.AllNodes, option.WholeCluster)
	}
	return false, nil
}

func (r teardownRun) describeTargets(snap *snapshot.Snapshot) string {
	if len(r.drain.Targets) == len(snap.Nodes) {
		return "nothing says that this one does"
	}
	return fmt.Sprintf("only %d of %d nodes are targets", len(r.drain.Targets), len(snap.Nodes))
}

// whySkipDrain is empty if the pods are to be evicted.
func (r teardownRun) whySkipDrain(snap *snapshot.Snapshot, options TeardownOptions) string {
	switch leavesNoNode := len(r.drain.Targets) == len(snap.Nodes); {
	case options.SkipDrain != nil && *options.SkipDrain:
		return option.SkipDrain.String()
	case options.SkipDrain == nil && leavesNoNode && r.Terraform != nil && len(r.Terraform.InCluster) > 0:
		pending := plaintext.List(r.Terraform.InCluster)
		return "the apply still has to destroy " + pending + ", and hooks and controllers need a node for that"
	}
	return ""
}

// prepareTeardown settles the mode, which depends on whether the cluster goes.
func (r teardownRun) prepareTeardown(snap *snapshot.Snapshot, options TeardownOptions) error {
	whole, err := r.clusterGoes(snap, options)
	if err != nil {
		return err
	}
	whySkip := r.whySkipDrain(snap, options)
	skipDrain := whySkip != ""
	r.drain.Mode = mode.Teardown(whole, skipDrain)
	r.drain.Scope = options.Scope
	r.drain.EvictWebhooks = options.EvictWebhooks

	if whole || skipDrain {
		// The destroy that follows needs the PDBs out of its way too.
		r.onSuccess = keepAll
	}
	if skipDrain {
		r.work = r.confirmFixes
		r.result.addCaveat(status.CaveatSkipDrain, "%s: only the budgets were cleared, and the pods are still running", whySkip)
	}
	if options.Release.Any() {
		r.work = r.deleteCloudResourcesFirst(r.work)
	}
	if whole {
		r.work = r.thenCheckLeftovers(r.work, options.Release)
	}
	return r.checkScope(snap, options)
}

// checkScope lets MissingOK accept a namespace that an earlier destroy has removed.
func (r teardownRun) checkScope(snap *snapshot.Snapshot, options TeardownOptions) error {
	for _, name := range slices.Concat(options.Scope.Namespaces, options.Scope.Excluded) {
		err := checkNamespacesExist(snap, []string{name})
		if err == nil {
			continue
		}
		if !r.MissingOK || !snap.Knows(snapshot.KindNamespace) {
			return err
		}
		if meant := r.mayBeMeant(snap, name); meant != "" && options.Release.Volumes && slices.Contains(options.Scope.Excluded, name) {
			const format = "there is no namespace %q to exclude, and the claims in %s would be deleted; " +
				"correct the name, or take it out if that namespace has gone"
			return fmt.Errorf(format, name, meant)
		}
		r.Log.Warn().Msgf("there is no namespace %q%s", name, acceptedAsMissing)
	}
	return nil
}

// mayBeMeant names a namespace whose claims the teardown covers, and of which a name may be a misspelling.
func (r teardownRun) mayBeMeant(snap *snapshot.Snapshot, name string) string {
	for _, claim := range snap.Claims {
		if r.drain.Scope.Covers(claim.Namespace) && snapshot.MayMisspell(name, claim.Namespace) {
			return claim.Namespace
		}
	}
	return ""
}
