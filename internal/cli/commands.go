package cli

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/drainguard/drainguard/internal/engine"
)

const overview = `Start with plan, which writes nothing:

   $ drainguard plan --pool old

Exit codes:
   0  drainable, or done
   1  blocked; nothing was changed
   2  could not decide or start; nothing was changed
   3  started and did not finish; fixes and cordons were undone
   4  changes are left in the cluster; the message gives the restore command`

type command struct {
	name        string
	summary     string
	description string
	// arguments is how the help shows them.
	arguments    string
	maxArguments int
	// formats are the values of --output, the default first.
	formats []string
	flags   []cli.Flag
	// common names the flags that --help shows, in their order. --help-all has the others.
	common []string
	run    func(*invocation, context.Context) error
}

func (c command) takesNodes() bool { return c.maxArguments == math.MaxInt }

// writes leaves out plan, which takes --yes only so that a script can pass it a drain's flags.
func (c command) writes() bool { return c.name != "plan" && findFlag(c.flags, "yes") != nil }

func findCommand(name string) (command, bool) {
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.name == name }); i >= 0 {
		return all[i], true
	}
	return command{}, false
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

// commands builds the table afresh, since the parser keeps state in its flags.
func commands() []command {
	all := []command{
		planCommand(), drainCommand(), rollCommand(), teardownCommand(), fixCommand(), restoreCommand(), watchCommand(),
		auditCommand(), policyCommand(), snapshotCommand(), explainCommand(), completionCommand(),
	}
	for i, c := range all {
		if c.formats != nil {
			usage := "the report's `FORMAT`: " + strings.Join(c.formats, ", ")
			all[i].flags = append(all[i].flags, output.text("output", c.formats[0], usage, "o"))
		}
		if c.name != "completion" {
			all[i].flags = append(all[i].flags, input.text("config", "", "read flags and exceptions from the YAML `FILE`"))
		}
	}
	return all
}

var (
	reportFormats  = []string{formatText, formatJSON, formatMarkdown}
	pictureFormats = slices.Concat(reportFormats, []string{formatHTML})
)

// withTargets adds what the commands that plan a drain have in common.
func withTargets(c command) command {
	c.arguments = "[NODE...]" + c.arguments
	c.maxArguments = math.MaxInt
	c.flags = slices.Concat(targetFlags(), ruleFlags(), fixFlags(), podFlags(), clusterFlags(), c.flags, []cli.Flag{
		detailsFlag(),
		output.toggle("advise-variables", "advise DRAINGUARD_* variables instead of a command, for a wrapper such as Terraform"),
	})
	return c
}

func planCommand() command {
	return withTargets(command{
		name:    "plan",
		summary: "simulate a drain and give the verdict; writes nothing",
		formats: pictureFormats,
		flags: slices.Concat(fileFlags(), []cli.Flag{addPoolFlag(), externalFlag(), returningFlag()}, handoverFlags(), probeFlags(),
			upgradeFlags(), pacingFlags(),
			unlisted(writingFlags()), unlisted(append(drainingFlags(), balancerFlag()))),
		common: []string{"pool", "selector", "fix", "surge", "delete-emptydir-data", "from", "context", "details", "output"},
		run:    (*invocation).plan,
		description: `$ drainguard plan node-1 node-2
$ drainguard plan --pool old --fix
$ drainguard plan --pool old --add-pool name=new,like=old,count=auto
$ drainguard plan --terraform-plan plan.json
$ drainguard plan --from dump.yaml --all-nodes -o json

Exits 0 if the drain will finish, 1 if it is blocked, 2 if that cannot be told.
A blocker that --allow accepts does not count, and can still make the drain hang.`,
	})
}

func drainCommand() command {
	return withTargets(command{
		name:    "drain",
		summary: "plan, fix, cordon, evict, verify, and put the fixes back",
		formats: pictureFormats,
		flags: slices.Concat([]cli.Flag{returningFlag(), balancerFlag()},
			writingFlags(), probeFlags(), pacingFlags(), drainingFlags(), handoverFlags()),
		common: []string{"pool", "selector", "delete-emptydir-data", "force", "fix", "surge", "dry-run", "yes", "timeout", "context"},
		run:    (*invocation).drain,
		description: `$ drainguard drain node-1
$ drainguard drain --pool old --delete-emptydir-data
$ drainguard drain --pool old --fix --surge --yes
$ drainguard drain --pool old --surge-first --max-surge 100%

Exit 0 means that the nodes are empty and can be destroyed. If anything was
skipped, the summary lists it as a caveat. After exit 1 or 2 nothing was
changed, after 3 the changes were undone, and after 4 you need to run restore.`,
	})
}

func rollCommand() command {
	c := drainCommand()
	c.name = "roll"
	c.summary = "patch, reboot or replace nodes, in the largest batches that are safe"
	c.arguments += " -- COMMAND..."
	c.flags = without(c.flags, "timeout", "soak", "returning", "assume-replacements", flagTerraformPlan, flagTerraformCluster)
	c.flags = slices.Concat(c.flags, rollFlags(), fileFlags())
	c.common = []string{"pool", "selector", "expect", "max-unavailable", "delete-emptydir-data", "fix", "dry-run", "yes", "context"}
	c.run = (*invocation).roll
	c.description = `Plans every batch first. It then drains each, runs the command for its nodes,
waits until they are back and the workloads are whole, and goes on. The command
gets NODE_NAME, NODE_IP, NODE_ZONE and NODE_PROVIDER_ID in its environment.

$ drainguard roll --pool apps --dry-run
$ drainguard roll --pool apps --expect reboot -- \
    sh -c 'ssh "$NODE_IP" sudo systemd-run --on-active=2 systemctl reboot'

After exit 1 or 2 nothing was changed. After exit 3 the roll has stopped midway:
the same command resumes it, and restore abandons it.`
	return c
}

func teardownCommand() command {
	return withTargets(command{
		name:    "teardown",
		summary: "empty nodes of a cluster that is about to be destroyed",
		formats: pictureFormats,
		flags: slices.Concat(writingFlags(), pacingFlags(), drainingFlags(), []cli.Flag{
			targets.toggle("whole-cluster", "the cluster itself will be destroyed, which --all-nodes implies"),
			fixes.list(flagNamespace, "suspend PDBs, and release resources, only in this `NAMESPACE`", "n"),
			fixes.list(flagExcludeNamespace, "leave the PDBs and the cloud resources of this `NAMESPACE` alone"),
			releases.toggle(flagDeleteBalancers, "first delete the Services, Ingresses and Gateways that have load balancers"),
			releases.toggle(flagDeleteVolumes, "first delete the claims of cloud disks, with their data; needs --cluster-uid"),
			releases.toggle(flagDeleteNodeClaims, "first delete Karpenter's NodePools and machines; needs --cluster-uid"),
			running.toggle("skip-drain", "only clear the budgets, and leave the pods running for hooks and controllers"),
			running.toggle("evict-webhooks", "evict the webhooks, APIs and controllers that the destroy needs too, last"),
		}),
		common: []string{"all-nodes", "pool", "terraform-plan", "skip-drain", "dry-run", "yes", "context", "cluster-uid"},
		run:    (*invocation).teardown,
		description: `Suspends every PDB over a pod on the targets, and implies --force and
--delete-emptydir-data. It needs --context, --server, --cluster-uid, or a
--kubeconfig with one context. Exit codes are those of drain.

For a whole cluster, it lists the cloud resources that the destroy would leave
behind. The --delete-load-balancers, --delete-volumes and --delete-node-claims
flags delete those first, with no undo.

$ drainguard teardown --context old --all-nodes --skip-drain --yes
$ drainguard teardown --terraform-plan destroy.json --yes`,
	})
}

func fixCommand() command {
	return withTargets(command{
		name:      "fix",
		summary:   "clear the way for a drain that someone else runs",
		arguments: " [-- COMMAND...]",
		formats:   reportFormats,
		flags: slices.Concat(writingFlags(), probeFlags(), upgradeFlags(), []cli.Flag{
			addPoolFlag(),
			notifyFlag(),
			fixes.toggle("keep-fixes", "leave the fixes after the command succeeds"),
			fixes.toggle("best-effort", "make the fixes that are safe although other blockers stay, and exit 0 with those listed"),
			fixes.duration("for", 0, "hold the fixes for this `DURATION`, then put them back"),
		}),
		common: []string{"pool", "all-nodes", "terraform-plan", "surge", "for", "best-effort", "dry-run", "yes", "context"},
		run:    (*invocation).fix,
		description: `It implies --fix. Alone, it keeps the fixes until restore. With --for, it puts
them back after that time. With a command, it runs that, puts them back, and
exits with the command's code (4 if the restore fails). Without --best-effort,
a blocked plan is exit 1, and the command does not run.

$ drainguard fix --pool old --yes -- kubectl drain old-1 --ignore-daemonsets
$ drainguard fix --terraform-plan plan.json --yes -- terraform apply tfplan
$ drainguard fix --all-nodes --assume-replacements --best-effort --for 4h --yes`,
	})
}

func restoreCommand() command {
	return command{
		name:         "restore",
		summary:      "undo recorded changes, from any machine",
		arguments:    "[RUN]",
		maxArguments: 1,
		formats:      reportFormats,
		flags: slices.Concat(writingFlags(), clusterFlags(), []cli.Flag{
			targets.toggle("all", "undo what every run has left"),
			targets.toggle("field-managers", "instead, take drainguard out of the managedFields of objects that no run holds"),
			detailsFlag(),
		}),
		common: []string{"all", "dry-run", "yes", "context"},
		run:    (*invocation).restore,
		description: `With neither RUN nor --all, it lists the changes. It spares runs that are
alive, and is safe to repeat. Exits 4 if something could not be put back.

$ drainguard restore --all --yes`,
	}
}

func watchCommand() command {
	return command{
		name:    "watch",
		summary: "clear the way for drains that other tools start, unattended",
		flags: slices.Concat(
			without(fixFlags(), "fix-method"), without(writingFlags(), "renew-every"), without(clusterFlags(), "timeout", "unreachable-ok"),
			[]cli.Flag{
				generatedByFlag(),
				fixes.duration("max-hold", engine.DefaultMaxHold, "put a node's fixes back after this `DURATION`, even if it is not empty"),
				running.text("notify-url", "", "post what cannot be fixed as JSON, with a text field for chat webhooks, to `URL`"),
				running.text("metrics-address", "", "serve /metrics, /healthz and /readyz at `HOST:PORT`"),
				running.toggle(flagStop, "stop every replica, and put back what they hold, as before an uninstall"),
			}),
		common: []string{"fix", "surge", "dry-run", "yes", "metrics-address", "context"},
		run:    (*invocation).watch,
		description: `When a node is cordoned, or an autoscaler or Karpenter starts on it, this makes
the fixes that the flags allow, and puts them back afterwards. Without a fix
flag it only reports. It never cordons or evicts.

$ drainguard watch --fix --surge --dry-run
$ drainguard watch --fix --surge --yes --metrics-address 127.0.0.1:8080

Ctrl-C puts the fixes back. SIGTERM leaves them to the next leader.`,
	}
}

func auditCommand() command {
	return command{
		name:    "audit",
		summary: "find what will hurt future drains, in a cluster or in manifests",
		formats: slices.Concat(pictureFormats, []string{formatSARIF, formatGitHub, formatPolicyReport, formatPrometheus}),
		flags: slices.Concat(inputFlags(), ruleFlags(), clusterFlags(), []cli.Flag{
			input.list("change", "lay the manifests at `PATH`, or -, over the cluster, and report only what they add"),
			targets.list("namespace", "report only on this `NAMESPACE`", "n"),
			targets.list("exclude-namespace", "do not report on this `NAMESPACE`"),
			replacementsFlag(),
			addPoolFlag(),
			externalFlag(),
			detailsFlag(),
			notifyFlag(),
		}),
		common: []string{"namespace", "from", "change", "fail-on", "context", "details", "output"},
		run:    (*invocation).audit,
		description: `$ drainguard audit
$ helm template ./chart | drainguard audit --change - --context production
$ helm template ./chart | drainguard audit --from - --from policy.yaml

Exits 1 if it finds a blocker, or with --fail-on warning a warning. With
--change, only those count that the change adds or makes worse.`,
	}
}

func policyCommand() command {
	return command{
		name:         "policy",
		summary:      "print a corrected form of a Kyverno policy whose PDBs block drains",
		arguments:    "[[NAMESPACE/]NAME]",
		maxArguments: 1,
		flags:        slices.Concat(inputFlags(), clusterFlags()),
		common:       []string{"from", "context"},
		run:          (*invocation).policy,
		description: `Prints YAML for kubectl apply, and changes nothing. The steps for replacing the
old policy go to standard error. Without a name, it corrects every such policy.

$ drainguard policy generate-pdb > corrected.yaml`,
	}
}

func snapshotCommand() command {
	return command{
		name:         "snapshot",
		summary:      "save what the planner reads, for --from",
		arguments:    "[FILE]",
		maxArguments: 1,
		formats:      []string{formatJSON},
		flags:        clusterFlags(),
		common:       []string{"context"},
		run:          (*invocation).snapshot,
		description: `Writes JSON to FILE (compressed if it ends in .gz), or to standard output.
It contains no Secrets, environment values or commands.

$ drainguard snapshot cluster.json.gz`,
	}
}

func explainCommand() command {
	return command{
		name:         "explain",
		summary:      "say what a rule means and how to fix its cause permanently",
		arguments:    "[RULE]",
		maxArguments: 1,
		formats:      reportFormats,
		common:       []string{"output"},
		run:          (*invocation).explain,
		description:  "$ drainguard explain pdb-overlap",
	}
}

func completionCommand() command {
	return command{
		name:         "completion",
		summary:      "print the completion script for a shell",
		arguments:    "bash|zsh|fish",
		maxArguments: 1,
		run:          (*invocation).completionScript,
		description:  "$ source <(drainguard completion bash)",
	}
}
