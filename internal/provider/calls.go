package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// lookTimeout bounds what only reads. It is not the gate's timeout, by which the plan judges the drain.
const lookTimeout = 3 * time.Minute

// call is one call of the engine for a gate.
type call struct {
	gate
	config  engine.Config
	options engine.TeardownOptions
}

// sinceGone lets targets pass that match no node. They did when the gate was created, so they are not misspelt.
func sinceGone() settings.Values { return settings.Values{option.MissingOK: {"true"}} }

// newCall gives the fixed settings the last word.
func (p *Provider) newCall(ctx context.Context, own arguments, fixed settings.Values) (c call, err error) {
	if c.gate, err = readGate(own); err != nil {
		return c, err
	}
	if c.gate, err = c.withOverrides(p.block.block(blockOverrides)); err != nil {
		return c, err
	}
	maps.Copy(c.Values, fixed)
	// The gate has checked both.
	c.config, _ = c.Config()
	c.options, _ = c.gate.options()

	connection, err := p.connect(c.gate)
	if err != nil {
		return c, err
	}
	if connection.Implicit && c.config.ClusterUID == "" {
		const format = "the kubeconfig has several contexts, and its current one (%s) is not trusted; set context or cluster_uid"
		return c, fmt.Errorf(format, connection.Context)
	}
	c.config.REST = connection.REST
	c.config.REST.UserAgent = "terraform-provider-drainguard/" + p.version
	c.config.Context = connection.Context
	c.config.Implicit = connection.Implicit
	c.config.Log = logTo(ctx, targetsOf(own))
	return c, nil
}

func (c call) run(ctx context.Context) engine.Result {
	e, err := engine.New(c.config)
	switch {
	case err != nil:
		return engine.Result{Outcome: engine.Undecided, Err: err}
	case c.mode == modeTeardown:
		return e.Teardown(ctx, c.options)
	}
	return e.Drain(ctx, c.options.DrainOptions)
}

func (c call) look(ctx context.Context, dryRun engine.DryRun) engine.Result {
	ctx, cancel := context.WithTimeoutCause(ctx, lookTimeout, fmt.Errorf("timed out after %s", lookTimeout))
	defer cancel()
	c.options.DryRun = dryRun
	return c.run(ctx)
}

// check is for a gate that is created or changed.
func (p *Provider) check(ctx context.Context, own arguments, fixed settings.Values) (engine.Access, diag.Diagnostics) {
	title := "The gate on " + targetsOf(own) + " could not run"
	c, err := p.newCall(ctx, own, fixed)
	if err != nil {
		return engine.Access{}, diag.Diagnostics{failure(title, err.Error())}
	}
	c.config.UnreachableOK = false
	release := c.options.Release
	// The engine considers what has no undo only once it is given the UID.
	c.options.Release = leftover.Release{}
	result := c.look(ctx, engine.DryRunAccess)
	uid := cmp.Or(c.config.ClusterUID, result.Access.ClusterUID)
	if release.Any() && result.Outcome == engine.Succeeded && uid != "" {
		c.options.Release = release
		c.config.ClusterUID = uid
		result = c.look(ctx, engine.DryRunAccess)
	}
	switch {
	case result.Outcome != engine.Succeeded:
		return engine.Access{}, diag.Diagnostics{failure(title, c.whyNoAccess(result)...)}
	case uid == "":
		return engine.Access{}, diag.Diagnostics{failure(title, "It cannot read the cluster's UID; let it list namespaces.")}
	}
	result.Access.ClusterUID = uid
	return result.Access, cautions(own, result.Access)
}

// checkTargets fails only for targets that match no node.
func (p *Provider) checkTargets(ctx context.Context, own arguments) diag.Diagnostics {
	c, err := p.newCall(ctx, own, nil)
	if err != nil {
		return nil
	}
	result := c.look(ctx, engine.DryRunAccess)
	if _, matchesNone := errors.AsType[*snapshot.NoMatchError](result.Err); !matchesNone {
		return nil
	}
	return diag.Diagnostics{failure("The gate on "+targetsOf(own)+" could not run", c.whyNoAccess(result)...)}
}

// preview never fails, as that would also stop the plan's other changes.
func (p *Provider) preview(ctx context.Context, own arguments, why []string) (diag.Diagnostic, []string) {
	targets := targetsOf(own)
	c, err := p.newCall(ctx, own, sinceGone())
	result := engine.Result{Outcome: engine.Undecided, Err: err}
	if err == nil {
		result = c.look(ctx, engine.DryRunClient)
	}
	title, lines := c.verdict(targets, result)
	if advice := p.lacksConsent(c.gate); advice != nil {
		title = "drainguard will refuse to tear down " + targets
		lines = append(advice, lines...)
	}
	if errors.Is(err, errUnknown) || (p.block.has(argumentHost) && !c.namesItsCluster()) {
		lines = append(lines, orderCaution)
	}
	return warning(title, append(why, lines...)...), uidsOf(targetsIn(result))
}

// empty runs the gate. Its being in the state is the consent to a drain, and to the fixes that its arguments allow.
func (p *Provider) empty(ctx context.Context, own arguments, planned seen) diag.Diagnostics {
	targets := targetsOf(own)
	refuse := func(lines ...string) diag.Diagnostics {
		return diag.Diagnostics{failure(notEmptied(targets), lines...)}
	}
	c, err := p.newCall(ctx, own, sinceGone())
	if advice := p.lacksConsent(c.gate); advice != nil {
		return refuse(append([]string{"Nothing was changed."}, advice...)...)
	}
	if err != nil {
		return refuse(err.Error()+". Nothing was changed.", dropTheGate)
	}
	ctx, cancel := p.untilStopped(ctx)
	defer cancel()
	if p.turn.Acquire(ctx, 1) != nil {
		return refuse(context.Cause(ctx).Error() + ". Nothing was changed.")
	}
	defer p.turn.Release(1)

	c.options.Approved = true
	c.options.Progress = logProgress(c.config.Log)
	c.options.Planned = planned.check
	result := c.run(ctx)
	if len(planned.nodes) > 0 && matchesNoNode(result) {
		return diag.Diagnostics{warning("drainguard came too late for "+targets, orderFault+orderRemedy+".")}
	}
	return c.outcome(targets, result)
}

// lacksConsent says how to give it. A gate also runs when it is only removed or replaced, so its state is no consent to a teardown.
func (p *Provider) lacksConsent(g gate) []string {
	uid := g.Text(option.ClusterUID)
	if g.mode != modeTeardown || uid == p.block.text(argumentConsent) || uid == os.Getenv(consentVariable) {
		return nil
	}
	return []string{
		"A teardown needs consent at destroy time, and there is none for this cluster. If these nodes are really being destroyed, " +
			"set one of these, for this run only:",
		fmt.Sprintf("  %s = %s  # in the provider block", argumentConsent, quoted(uid)),
		"  " + shell("export", consentVariable+"="+uid),
		dropTheGate,
	}
}
