package cli

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/settings"
)

const (
	flagDryRun     = "dry-run"
	flagAddPool    = "add-pool"
	flagSurgeFirst = "surge-first"
	flagMaxSurge   = "max-surge"
	flagStop       = "stop"

	flagMaxUnavailable = "max-unavailable"
	flagCheck          = "check"

	flagTerraformPlan    = "terraform-plan"
	flagTerraformCluster = "terraform-cluster"

	flagNamespace        = "namespace"
	flagExcludeNamespace = "exclude-namespace"

	flagDeleteBalancers  = "delete-load-balancers"
	flagDeleteVolumes    = "delete-volumes"
	flagDeleteNodeClaims = "delete-node-claims"
)

// group makes flags under one heading of the help. Each reads DRAINGUARD_<FLAG> too.
type group string

func envName(flag string) string { return settings.Variable(option.Name(flag)) }

func env(flag string) []string { return []string{envName(flag)} }

func (g group) text(name, value, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{
		Name:    name,
		Aliases: aliases,
		Usage:   usage,
		Value:   value,
		// DefaultText keeps a token in the environment out of the help.
		DefaultText: value,
		EnvVars:     env(name),
		Category:    string(g),
	}
}

func (g group) list(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, Aliases: aliases, EnvVars: env(name), Category: string(g)}
}

func (g group) toggle(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{
		Name:               name,
		Aliases:            aliases,
		Usage:              usage,
		DisableDefaultText: true,
		EnvVars:            env(name),
		Category:           string(g),
	}
}

func (g group) number(name string, value int, usage string) cli.Flag {
	return &cli.IntFlag{Name: name, Value: value, Usage: usage, EnvVars: env(name), Category: string(g)}
}

func (g group) duration(name string, value time.Duration, usage string) cli.Flag {
	return &cli.DurationFlag{Name: name, Value: value, Usage: usage, EnvVars: env(name), Category: string(g)}
}

func (g group) generic(name string, value cli.Generic, usage string) cli.Flag {
	return &cli.GenericFlag{Name: name, Value: value, Usage: usage, EnvVars: env(name), Category: string(g)}
}

// The help sorts its headings by name.
const (
	targets    group = "Choosing nodes"
	input      group = "Files"
	fixes      group = "Fixes"
	pods       group = "Pods, as in kubectl drain"
	releases   group = "Releasing cloud resources, with no undo"
	rolling    group = "Rolling"
	running    group = "Running"
	output     group = "Report"
	connection group = "Which cluster, as in kubectl"
)

func targetFlags() []cli.Flag {
	return []cli.Flag{
		targets.text("selector", "", "nodes that match this label `SELECTOR`", "l"),
		targets.list("pool", "nodes of the pool `NAME` (AKS, EKS, GKE, Karpenter, Cluster API)"),
		targets.toggle("all-nodes", "every node"),
		targets.text(flagTerraformPlan, "", "the nodes that an apply removes, by the `FILE` or - from terraform show -json"),
		targets.text(flagTerraformCluster, "", "the `NAME` of this cluster in the Terraform plan, where its address does not show that"),
		targets.toggle("missing-ok", "succeed if a target matches nothing"),
		replacementsFlag(),
	}
}

func replacementsFlag() cli.Flag {
	return targets.toggle("assume-replacements", "plan as if each target gets a fresh copy first, as in a surge upgrade")
}

func returningFlag() cli.Flag {
	return targets.toggle("returning", "the nodes will come back, as after a reboot, so data and lone replicas may wait for them")
}

func addPoolFlag() cli.Flag {
	return targets.list(flagAddPool, "plan with nodes that do not exist yet; a `SPEC` is as in name=green,like=blue,cpu=4,count=auto")
}

func externalFlag() cli.Flag {
	return targets.toggle("external", "judge a drain that another tool runs, in its own order, as fix does")
}

func detailsFlag() cli.Flag {
	return output.toggle("details", "show every finding and note, by workload")
}

func inputFlags() []cli.Flag {
	return []cli.Flag{
		input.list("from", "read a file, a folder or - at `PATH` instead of a cluster"),
		input.text("default-namespace", "", "the `NAMESPACE` of objects in files that name none (default: default)"),
	}
}

func fileFlags() []cli.Flag {
	return append(inputFlags(), input.toggle("assume-no-pdbs", "the files contain no PDBs because the cluster has none"))
}

func generatedByFlag() cli.Flag {
	return fixes.list("generated-by", "a `SELECTOR` of the labels that mark another generator's PDBs")
}

func ruleFlags() []cli.Flag {
	return []cli.Flag{
		generatedByFlag(),
		output.list("allow", "accept the blockers of `RULE[:NS[/NAME]]` as warnings; NAME is a workload or a PDB"),
		output.text("fail-on", "blocker", "the `SEVERITY` that makes exit 1: blocker or warning"),
	}
}

func fixFlags() []cli.Flag {
	return []cli.Flag{
		fixes.toggle("fix", "may change PDBs that are positively identified as generated"),
		fixes.list("fix-pdb", "may change the PDB `NS/NAME`, whoever made it"),
		fixes.text("fix-method", "patch", "the `METHOD` of a fix: patch or delete"),
		fixes.toggle("surge", "may start extra pods instead of weakening a budget"),
	}
}

func handoverFlags() []cli.Flag {
	return []cli.Flag{
		fixes.toggle(flagSurgeFirst, "start each new pod before the old one goes, wherever that is safe; implies --surge"),
		fixes.text(flagMaxSurge, "", "hand over `N` or N% of a Deployment's pods at a time, instead of its own maxSurge; 0 for none"),
	}
}

func podFlags() []cli.Flag {
	return []cli.Flag{
		pods.toggle("force", "evict pods that no controller replaces"),
		pods.toggle("delete-emptydir-data", "evict pods that have emptyDir volumes"),
		pods.toggle("ignore-daemonsets", "accepted; DaemonSet pods are always skipped"),
		pods.number("grace-period", -1, "`SECONDS` for each pod to stop; negative keeps the pod's own"),
		pods.text("pod-selector", "", "only pods that match this `SELECTOR`"),
		pods.number("skip-wait-for-delete-timeout", 0, "leave pods that have been terminating for more than `SECONDS`"),
		pods.toggle("disable-eviction", "delete pods directly, which bypasses every PDB"),
		pods.text("drain-rules", "", "obey the Cluster API MachineDrainRules in `FILE`"),
	}
}

func writingFlags() []cli.Flag {
	return []cli.Flag{
		running.toggle("yes", "consent without being asked", "y"),
		running.generic(flagDryRun, new(dryRunValue),
			"print what would happen and write nothing. "+
				"`[=MODE]` may be client, server to have each change checked there, "+
				"or access to check only the cluster, the targets and the permissions of a drain or a teardown"),
		running.duration("renew-every", record.DefaultRenewal,
			"the `INTERVAL` at which the run shows that it is alive; after three missed, others take it for dead"),
	}
}

func notifyFlag() cli.Flag {
	return running.text("notify-url", "", "post the outcome as JSON, with a text field for chat webhooks, to `URL`")
}

func probeFlags() []cli.Flag {
	return []cli.Flag{pods.toggle("no-probe", "send no dry-run pod to check that the replacements would be admitted")}
}

func upgradeFlags() []cli.Flag {
	return []cli.Flag{targets.toggle("all-pdbs", "block on any PDB in the cluster that allows no eviction, as an AKS upgrade may")}
}

func pacingFlags() []cli.Flag {
	return []cli.Flag{
		running.number("max-parallel-nodes", 0, "evict from at most `N` nodes at a time; 0 means all"),
		running.duration("soak", 0, "a `PAUSE` between nodes; implies one node at a time unless told otherwise"),
	}
}

func drainingFlags() []cli.Flag {
	return []cli.Flag{
		fixes.toggle("keep-fixes", "leave the fixes after success; restore still undoes them"),
		running.toggle("keep-cordon", "leave the cordons after a failure"),
		running.toggle("wait-ready", "wait until the replacements are Ready"),
		running.duration("stall-timeout", engine.DefaultStallTimeout,
			"the `TIME` to wait on a blocker that waiting cannot clear; "+
				"an API outage gets four times that, and a webhook's denial all of --timeout"),
		running.duration("unreachable-wait", engine.DefaultUnreachableWait,
			"the `TIME` to wait for pods and volumes that no kubelet will confirm"),
		running.text("health-url", "", "pause evictions while `URL` does not answer 2xx"),
		notifyFlag(),
	}
}

func balancerFlag() cli.Flag {
	return running.duration("balancer-wait", engine.DefaultBalancerWait,
		"the `TIME` that load balancers get to drop an emptied node; 0 leaves it in them")
}

func rollFlags() []cli.Flag {
	return []cli.Flag{
		rolling.text(flagMaxUnavailable, engine.DefaultMaxUnavailable, "take out at most `N` or N% of the nodes at once, and at least one"),
		rolling.text("expect", "", "`WHAT` shows that a node is done: reboot, replace or nothing; by default either of the first two"),
		rolling.text(flagCheck, "", "a shell `COMMAND` that has to exit 0 before each batch, and after the last"),
		rolling.duration("node-timeout", engine.DefaultNodeTimeout, "the `LIMIT` for one batch, and for each wait for --check"),
		rolling.duration("timeout", 0, "the `LIMIT` for the whole roll; 0 means none"),
		rolling.duration("soak", 0, "a `PAUSE` between batches"),
		targets.toggle("returning", "the same as --expect reboot"),
	}
}

func without(flags []cli.Flag, names ...string) []cli.Flag {
	return slices.DeleteFunc(flags, func(flag cli.Flag) bool { return slices.Contains(names, flag.Names()[0]) })
}

// unlisted lets plan take a drain's flags, so that a script can pass both the same.
func unlisted(flags []cli.Flag) []cli.Flag {
	for _, flag := range flags {
		reflect.ValueOf(flag).Elem().FieldByName("Hidden").SetBool(true)
	}
	return flags
}

func clusterFlags() []cli.Flag {
	return []cli.Flag{
		running.duration("timeout", engine.DefaultTimeout, "the `LIMIT` for the whole run; 0 means none"),
		running.text("state-namespace", "kube-system", "the `NAMESPACE` of the undo records"),
		output.text("log-format", "text", "the `FORMAT` of progress on stderr: text or json"),
		output.toggle("verbose", "log more, with client-go's own messages", "v"),
		connection.text("cluster-uid", "", "refuse a cluster whose kube-system namespace has another `UID`"),
		connection.toggle("unreachable-ok",
			"succeed if the cluster is already gone; never for a refused login, nor in audit, policy or snapshot"),
		connection.text("kubeconfig", "", "the kubeconfig `FILE`"),
		connection.text("context", "", "the kubeconfig context's `NAME`"),
		connection.text("cluster", "", "the kubeconfig cluster's `NAME`"),
		connection.text("user", "", "the kubeconfig user's `NAME`"),
		connection.text("server", "", "the API server's `URL`", "s"),
		connection.text("token", "", "a bearer `TOKEN`; the environment is safer than the command line"),
		connection.text("as", "", "a `USER` to impersonate"),
		connection.text("as-uid", "", "a `UID` to impersonate"),
		connection.list("as-group", "a `GROUP` to impersonate"),
		connection.text("certificate-authority", "", "the CA certificate's `FILE`"),
		connection.text("client-certificate", "", "the client certificate's `FILE`"),
		connection.text("client-key", "", "the client key's `FILE`"),
		connection.text("tls-server-name", "", "the `NAME` to expect in the server's certificate"),
		connection.toggle("insecure-skip-tls-verify", "do not check the server's certificate"),
		connection.toggle("disable-compression", "do not ask for compressed responses"),
		connection.text("request-timeout", "", "the `LIMIT` for one request, such as 30s"),
	}
}

// dryRunValue is a switch that also takes kubectl's values.
type dryRunValue struct{ mode engine.DryRun }

func (d *dryRunValue) Set(value string) error {
	on, err := strconv.ParseBool(value)
	switch {
	case value == "server":
		d.mode = engine.DryRunServer
	case value == "access":
		d.mode = engine.DryRunAccess
	case value == "client" || on:
		d.mode = engine.DryRunClient
	case value == "none" || err == nil:
		d.mode = engine.NoDryRun
	default:
		return errors.New("use --dry-run alone, or with =client, =server, =access or =none")
	}
	return nil
}

func (d *dryRunValue) String() string {
	switch d.mode {
	case engine.DryRunClient:
		return "client"
	case engine.DryRunServer:
		return "server"
	case engine.DryRunAccess:
		return "access"
	}
	return ""
}

// IsBoolFlag lets the flag stand without a value.
func (*dryRunValue) IsBoolFlag() bool { return true }
