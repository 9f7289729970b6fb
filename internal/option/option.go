// Package option names the settings that a user can give. A remedy or an error refers to one by its Name.
package option

import "fmt"

// Name is one setting.
type Name string

// The settings that anything below a front end refers to.
const (
	Pool               Name = "pool"
	Selector           Name = "selector"
	AllNodes           Name = "all-nodes"
	TerraformPlan      Name = "terraform-plan"
	TerraformCluster   Name = "terraform-cluster"
	MissingOK          Name = "missing-ok"
	AddPool            Name = "add-pool"
	AssumeReplacements Name = "assume-replacements"
	Returning          Name = "returning"
	AllPDBs            Name = "all-pdbs"
	External           Name = "external"

	Config           Name = "config"
	Details          Name = "details"
	Change           Name = "change"
	From             Name = "from"
	DefaultNamespace Name = "default-namespace"
	AssumeNoPDBs     Name = "assume-no-pdbs"

	Allow       Name = "allow"
	FailOn      Name = "fail-on"
	GeneratedBy Name = "generated-by"

	Fix        Name = "fix"
	FixPDB     Name = "fix-pdb"
	Surge      Name = "surge"
	SurgeFirst Name = "surge-first"
	MaxSurge   Name = "max-surge"
	KeepFixes  Name = "keep-fixes"
	For        Name = "for"
	MaxHold    Name = "max-hold"
	FixMethod  Name = "fix-method"

	Force            Name = "force"
	DeleteEmptyDir   Name = "delete-emptydir-data"
	DisableEviction  Name = "disable-eviction"
	GracePeriod      Name = "grace-period"
	PodSelector      Name = "pod-selector"
	SkipDeletedAfter Name = "skip-wait-for-delete-timeout"
	DrainRules       Name = "drain-rules"
	NoProbe          Name = "no-probe"

	Timeout          Name = "timeout"
	DryRun           Name = "dry-run"
	RenewEvery       Name = "renew-every"
	MaxParallelNodes Name = "max-parallel-nodes"
	Soak             Name = "soak"
	StallTimeout     Name = "stall-timeout"
	UnreachableWait  Name = "unreachable-wait"
	WaitReady        Name = "wait-ready"
	KeepCordon       Name = "keep-cordon"
	HealthURL        Name = "health-url"
	NotifyURL        Name = "notify-url"

	BalancerWait     Name = "balancer-wait"
	MaxUnavailable   Name = "max-unavailable"
	Expect           Name = "expect"
	Check            Name = "check"
	NodeTimeout      Name = "node-timeout"
	WholeCluster     Name = "whole-cluster"
	SkipDrain        Name = "skip-drain"
	EvictWebhooks    Name = "evict-webhooks"
	Namespace        Name = "namespace"
	ExcludeNamespace Name = "exclude-namespace"
	DeleteBalancers  Name = "delete-load-balancers"
	DeleteVolumes    Name = "delete-volumes"
	DeleteNodeClaims Name = "delete-node-claims"
	// DeleteAny stands for the three above.
	DeleteAny Name = "delete-*"

	Yes           Name = "yes"
	All           Name = "all"
	FieldManagers Name = "field-managers"

	Kubeconfig     Name = "kubeconfig"
	Context        Name = "context"
	Server         Name = "server"
	ClusterUID     Name = "cluster-uid"
	UnreachableOK  Name = "unreachable-ok"
	StateNamespace Name = "state-namespace"
)

// String is the name under which the manual lists the setting.
func (n Name) String() string { return "--" + string(n) }

// NameTheCluster is the advice for a call that does not trust a kubeconfig's current context.
func NameTheCluster() string {
	return fmt.Sprintf("name the cluster with %s, %s, %s, or a %s file that has one context", Context, Server, ClusterUID, Kubeconfig)
}
