package provider

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
)

const (
	modeDrain    = "drain"
	modeTeardown = "teardown"
)

// These are what a gate takes from the config file, the overrides and the environment, which serve other calls too.
// None of them can change its cluster or its nodes, or have it count on their return.
var (
	inBothModes = []option.Name{
		option.Allow, option.FailOn, option.GeneratedBy, option.Fix, option.FixPDB, option.FixMethod, option.Surge, option.KeepFixes,
		option.Force, option.DeleteEmptyDir, option.DisableEviction, option.GracePeriod, option.SkipDeletedAfter, option.DrainRules,
		option.Timeout, option.RenewEvery, option.MaxParallelNodes, option.Soak, option.StallTimeout, option.UnreachableWait,
		option.WaitReady, option.KeepCordon, option.HealthURL, option.MissingOK, option.UnreachableOK, option.StateNamespace,
	}
	onlyIn = map[string][]option.Name{
		modeDrain: {option.SurgeFirst, option.MaxSurge, option.BalancerWait, option.NoProbe},
		modeTeardown: {
			option.DeleteBalancers, option.DeleteVolumes, option.DeleteNodeClaims, option.SkipDrain, option.EvictWebhooks,
			option.Namespace, option.ExcludeNamespace,
		},
	}
	addUp = []option.Name{option.Allow, option.FixPDB, option.ExcludeNamespace}
)

// gate is a resource's arguments, read as settings.
type gate struct {
	settings.Given
	mode string
	// host and authority, if set, are the cluster's address and its CA certificate.
	host, authority string
	// overridden and exported have what the provider block and the environment have added.
	overridden, exported settings.Values
}

// readGate checks what it can without the provider block, a file or a cluster.
func readGate(own arguments) (g gate, err error) {
	g.mode = cmp.Or(own.text(argumentMode), modeDrain)
	g.host = strings.TrimSpace(own.text(argumentHost))
	g.authority = own.text(argumentCA)
	g.Nodes = own.texts(argumentNodes)
	if g.Values, err = own.values(); err != nil {
		return g, err
	}
	targets := []bool{g.Text(option.Pool) != "", g.Text(option.Selector) != "", len(g.Nodes) > 0, g.Text(option.AllNodes) == "true"}
	switch {
	case onlyIn[g.mode] == nil:
		return g, fmt.Errorf("mode is %q; use %s or %s", g.mode, modeDrain, modeTeardown)
	case len(slices.DeleteFunc(targets, func(given bool) bool { return !given })) != 1:
		return g, errors.New("set exactly one of pool, selector, nodes and all_nodes")
	case strings.ContainsAny(g.Text(option.Kubeconfig)+g.Text(option.Config), "\n{"):
		return g, errors.New("kubeconfig and config take a path; a file's contents could put credentials in the state")
	case strings.ContainsAny(g.host, "@?#") || strings.Contains(g.authority, "PRIVATE KEY"):
		return g, errors.New("host or cluster_ca_certificate has credentials, which would enter the state; give those to the provider")
	case own.has(argumentHost) && (g.host == "" || g.Text(option.Kubeconfig)+g.Text(option.Context) != ""):
		return g, errors.New("host is empty, or stands beside kubeconfig or context; name the cluster in one way")
	}
	return g, cmp.Or(g.checkMode(), g.checkOptions())
}

func (g gate) checkMode() error {
	for mode, names := range onlyIn {
		for _, name := range names {
			if value := g.Text(name); mode != g.mode && value != "" && value != "false" {
				return fmt.Errorf("%s needs mode = %q", name, mode)
			}
		}
	}
	return nil
}

func (g gate) checkOptions() error {
	config, configErr := g.Config()
	options, err := g.options()
	if options.Release.Any() && !options.Targets.All {
		return errors.New("the delete_* arguments are for a cluster that goes as a whole; set all_nodes, or leave them out")
	}
	return cmp.Or(configErr, config.Validate(), err, options.Validate())
}

// options have those of a teardown only in that mode.
func (g gate) options() (options engine.TeardownOptions, err error) {
	if g.mode == modeTeardown {
		return g.Teardown()
	}
	options.DrainOptions, err = g.Drain()
	return options, err
}

// targetsOf is the same for two gates that choose nodes in the same way.
func targetsOf(own arguments) string {
	given := settings.Given{Values: settings.Values{}, Nodes: own.texts(argumentNodes)}
	for _, name := range []option.Name{option.Pool, option.Selector, option.AllNodes} {
		given.Values[name] = own.texts(argumentFor(name))
	}
	// A fault is for readGate to report.
	options, _ := given.Plan()
	return options.Targets.String()
}

func (g gate) namesItsCluster() bool { return g.host != "" || g.Text(option.Kubeconfig) != "" }

func (g gate) takes() []option.Name { return slices.Concat(inBothModes, onlyIn[g.mode]) }

// withOverrides lays the provider's overrides over a gate, and the environment over those. The config file fills the gaps.
func (g gate) withOverrides(overrides arguments) (_ gate, err error) {
	if g.overridden, err = overrides.values(); err != nil {
		return g, err
	}
	if g.exported, err = g.environment(); err != nil {
		return g, err
	}
	path := cmp.Or(os.Getenv(settings.Variable(option.Config)), g.overridden.Text(option.Config), g.Text(option.Config))
	if g.File, err = settings.ReadFile(inHome(path)); err != nil {
		return g, err
	}
	// A file that a team shares must not change what kind of teardown this is.
	delete(g.File.Values, option.SkipDrain)
	own := g.Values
	g.Values = maps.Clone(own)
	for _, name := range g.takes() {
		g.Values[name] = nil
		for _, source := range []settings.Values{g.File.Values, own, g.overridden, g.exported} {
			if slices.Contains(addUp, name) {
				g.Values[name] = append(g.Values[name], source[name]...)
			} else if source[name] != nil {
				g.Values[name] = source[name]
			}
		}
	}
	return g, g.checkOptions()
}

func (g gate) environment() (settings.Values, error) {
	for _, name := range []option.Name{option.DryRun, option.PodSelector} {
		if variable := settings.Variable(name); os.Getenv(variable) != "" {
			return nil, fmt.Errorf("%s would open the gate with pods still on the nodes; unset it", variable)
		}
	}
	values := settings.Values{}
	for _, name := range g.takes() {
		if err := settings.CheckGuard(name); err != nil && slices.Contains(settings.Guards, name) {
			return nil, err
		}
		if value := os.Getenv(settings.Variable(name)); value != "" {
			values[name] = []string{value}
		}
	}
	return values, nil
}
