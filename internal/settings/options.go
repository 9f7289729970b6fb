package settings

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/kube"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/plan/sim/pool"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// Given is all that a user has set for one call.
type Given struct {
	Values
	// Nodes are targets by name.
	Nodes []string
	// File gives what no other source replaces: its exceptions, and what it does to protect a namespace. Values has the rest.
	File File
}

func read[T any](g Given, build func(*reader, Given) T) (T, error) {
	r := &reader{Values: g.Values}
	options := build(r, g)
	return options, r.err
}

// Config lacks the connection, the files and the log.
func (g Given) Config() (engine.Config, error) { return read(g, (*reader).config) }

// Rules are those of any call that judges.
func (g Given) Rules() (engine.Rules, error) { return read(g, (*reader).rules) }

// Fixes are those of any call that may make some.
func (g Given) Fixes() (engine.Fixes, error) { return read(g, (*reader).fixes) }

// Pools are the nodes to plan with that do not exist yet.
func (g Given) Pools() ([]pool.Spec, error) { return read(g, (*reader).pools) }

// Plan lacks a Terraform plan.
func (g Given) Plan() (engine.PlanOptions, error) { return read(g, (*reader).plan) }

// Write lacks the consent, and the kind of dry run.
func (g Given) Write() (engine.WriteOptions, error) { return read(g, (*reader).write) }

// Drain has the options of Plan and Write.
func (g Given) Drain() (engine.DrainOptions, error) { return read(g, (*reader).drain) }

// Teardown has the options of Drain.
func (g Given) Teardown() (engine.TeardownOptions, error) { return read(g, (*reader).teardown) }

func (r *reader) config(Given) engine.Config {
	return engine.Config{
		ClusterUID:     r.Text(option.ClusterUID),
		UnreachableOK:  r.on(option.UnreachableOK),
		StateNamespace: cmp.Or(r.Text(option.StateNamespace), metav1.NamespaceSystem),
		Timeout:        r.duration(option.Timeout),
	}
}

func (r *reader) plan(g Given) engine.PlanOptions {
	return engine.PlanOptions{
		Rules:              r.rules(g),
		Targets:            r.targets(g.Nodes),
		Pods:               r.pods(),
		Fixes:              r.fixes(g),
		AddPools:           r.pools(g),
		MissingOK:          r.on(option.MissingOK),
		AssumeReplacements: r.on(option.AssumeReplacements),
		Returning:          r.on(option.Returning),
		AllPDBs:            r.on(option.AllPDBs),
		External:           r.on(option.External),
		NoProbe:            r.on(option.NoProbe),
		AssumeNoPDBs:       r.on(option.AssumeNoPDBs),
		DrainRules:         r.Text(option.DrainRules),
		Pacing: engine.Pacing{
			MaxParallelNodes: r.number(option.MaxParallelNodes),
			Soak:             ptr.Deref(r.duration(option.Soak), 0),
			WaitReady:        r.on(option.WaitReady),
			StallTimeout:     r.duration(option.StallTimeout),
			UnreachableWait:  r.duration(option.UnreachableWait),
		},
	}
}

func (r *reader) write(Given) engine.WriteOptions {
	name := cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), fmt.Sprint("user ", os.Getuid()))
	host, _ := os.Hostname()
	return engine.WriteOptions{RenewEvery: r.duration(option.RenewEvery), By: name + " on " + cmp.Or(host, "an unknown host")}
}

func (r *reader) drain(g Given) engine.DrainOptions {
	options := engine.DrainOptions{
		PlanOptions:  r.plan(g),
		WriteOptions: r.write(g),
		KeepFixes:    r.on(option.KeepFixes),
		KeepCordon:   r.on(option.KeepCordon),
		BalancerWait: r.duration(option.BalancerWait),
	}
	address, err := r.URL(option.HealthURL)
	r.note(err)
	if address != "" {
		options.Pacing.HealthCheck = func(ctx context.Context) error { return checkHealth(ctx, address) }
	}
	return options
}

func checkHealth(ctx context.Context, address string) error {
	if err := kube.CallURL(ctx, http.MethodGet, address, nil, 0); err != nil {
		return fmt.Errorf("the health URL at %w", err)
	}
	return nil
}

func (r *reader) teardown(g Given) engine.TeardownOptions {
	options := engine.TeardownOptions{
		DrainOptions: r.drain(g),
		WholeCluster: r.on(option.WholeCluster),
		Release: leftover.Release{
			LoadBalancers: r.on(option.DeleteBalancers),
			Volumes:       r.on(option.DeleteVolumes),
			NodeClaims:    r.on(option.DeleteNodeClaims),
		},
		EvictWebhooks: r.on(option.EvictWebhooks),
		Scope:         engine.Scope{Namespaces: r.Names(option.Namespace), Excluded: g.excludedNamespaces()},
		SkipDrain:     r.choice(option.SkipDrain),
	}
	if options.Release.Any() {
		r.note(g.checkScopeNarrows())
	}
	return options
}

func (r *reader) pools(Given) (specs []pool.Spec) {
	for _, text := range r.Values[option.AddPool] {
		spec, err := pool.Parse(text)
		if err != nil {
			r.note(fmt.Errorf("%s: %w", option.AddPool, err))
		}
		specs = append(specs, spec)
	}
	return specs
}

func (r *reader) rules(g Given) engine.Rules {
	rules := engine.Rules{Allow: slices.Clone(g.File.Exceptions)}
	for _, text := range r.Names(option.Allow) {
		exception, err := parseException(text)
		if err != nil {
			r.note(fmt.Errorf("%s: %w", option.Allow, err))
		}
		rules.Allow = append(rules.Allow, exception)
	}
	for _, text := range r.Values[option.GeneratedBy] {
		selector := r.selector(option.GeneratedBy, text)
		if selector == nil {
			selector = labels.Everything()
		}
		rules.GeneratedBy = append(rules.GeneratedBy, selector)
	}
	severity := r.oneOf(option.FailOn, string(finding.Blocker), string(finding.Warning))
	rules.FailOnWarning = finding.Severity(severity) == finding.Warning
	return rules
}

func (r *reader) targets(nodes []string) snapshot.Targets {
	targets := snapshot.Targets{
		Selector: r.selector(option.Selector, r.Text(option.Selector)),
		Pools:    r.Names(option.Pool),
		All:      r.on(option.AllNodes),
	}
	for _, name := range nodes {
		// As "kubectl get nodes -o name" prints them.
		targets.Names = append(targets.Names, strings.TrimPrefix(name, "node/"))
	}
	return targets
}

func (r *reader) pods() engine.Pods {
	pods := engine.Pods{
		Force:            r.on(option.Force),
		DeleteEmptyDir:   r.on(option.DeleteEmptyDir),
		DisableEviction:  r.on(option.DisableEviction),
		PodSelector:      r.selector(option.PodSelector, r.Text(option.PodSelector)),
		SkipDeletedAfter: time.Duration(ptr.Deref(r.number(option.SkipDeletedAfter), 0)) * time.Second,
		Self:             ownPod(),
	}
	if seconds := ptr.Deref(r.number(option.GracePeriod), -1); seconds >= 0 {
		pods.Grace = new(time.Duration(seconds) * time.Second)
	}
	return pods
}

// ownPod goes by the downward API's usual variables, else by what the kubelet sets in every pod.
func ownPod() snapshot.Ref {
	self := snapshot.Ref{Kind: snapshot.KindPod, Name: os.Getenv("POD_NAME"), Namespace: os.Getenv("POD_NAMESPACE")}
	if os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return self
	}
	host, _ := os.Hostname()
	self.Name = cmp.Or(self.Name, os.Getenv("HOSTNAME"), host)
	namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	self.Namespace = cmp.Or(self.Namespace, strings.TrimSpace(string(namespace)))
	return self
}

func (r *reader) fixes(Given) engine.Fixes {
	fixes := engine.Fixes{
		Generated:  r.on(option.Fix),
		Surge:      r.on(option.Surge),
		SurgeFirst: r.on(option.SurgeFirst),
		Delete:     r.oneOf(option.FixMethod, "patch", "delete") == "delete",
	}
	for _, path := range r.Names(option.FixPDB) {
		namespace, name, _ := strings.Cut(path, "/")
		fixes.Named = append(fixes.Named, snapshot.Ref{Kind: snapshot.KindBudget, Namespace: namespace, Name: name})
	}
	if text := r.Text(option.MaxSurge); text != "" {
		fixes.MaxSurge = new(intstr.Parse(text))
	}
	return fixes
}
