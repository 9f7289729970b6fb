package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
)

func configFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "drainguard.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return "--config=" + path
}

func TestAnExceptionCoversOnlyWhatItNames(t *testing.T) {
	zero := deployment("web", "1", "old-1") + pdb("budget", "web", "minAvailable: 1", "")
	tooBig := deployment("web", "5", "old-1")
	for _, tc := range []struct {
		cluster, allow string
		code           int
	}{
		{zero, "pdb-zero-budget:shop", 0},
		{zero, "pdb-zero-budget:shop/web", 0},
		{zero, "pdb-zero-budget:shop/budget", 0},
		{zero, "pdb-zero-budget:default", 1},
		{zero, "pdb-zero-budget:default/web", 1},
		{zero, "pdb-overlap:shop/web", 1},
		{zero + neverAllowed, "pdb-zero-budget:shop/web", 1},
		{zero + neverAllowed, "pdb-zero-budget:shop/web,pdb-zero-budget:shop/erp", 0},
		{tooBig, "workload-outage:shop/web", 0},
		{tooBig + deployment("api", "5", "old-1"), "workload-outage:shop/web", 1},
		{scratch, "pod-local-storage:shop/cache", 0},
		{scratch, "pod-local-storage:shop/other", 1},
		{barePod, "pod-unmanaged:shop/shell", 0},
		{markedPod, "pod-do-not-disrupt:shop/other", 1},
		{zero, "pdb-zero-budget:", 2},
		{zero, "pdb-zero-budget:shop/", 2},
		{zero, "pdb-zero-budget:/web", 2},
		{zero, "pdb-zero-budget:shop/*", 2},
		{zero, "pdb-zero-budget:shop/deployment/web", 2},
	} {
		if _, r := planOf(t, twoPools+tc.cluster, "--assume-no-pdbs", "--allow", tc.allow); r.code != tc.code {
			t.Errorf("%s: exit %d, want %d: %s", tc.allow, r.code, tc.code, r.stderr)
		}
	}
}

func TestTheLossOfAVolumeTakesAnExceptionForEachOfItsUsers(t *testing.T) {
	const volume = "--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {local: {path: /d}, " +
		"claimRef: {namespace: shop, name: data}, nodeAffinity: {required: {nodeSelectorTerms: " +
		"[{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [old-1]}]}]}}}}\n"
	users := withPodSpec(deployment("db", "1", "old-1")+deployment("backup", "1", "old-1"),
		"volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]")
	const both = "volume-stranded:shop/backup,volume-stranded:shop/db"
	for allow, blocked := range map[string]bool{"volume-stranded:shop/data": true, "volume-stranded:shop/backup": true, both: false} {
		p, r := planOf(t, twoPools+users+volume, "--assume-no-pdbs", "--allow", allow)
		if strings.Contains(p.rules(), "blocker volume-stranded") != blocked ||
			strings.Contains(r.stdout, "pass --allow="+both) != blocked {
			t.Errorf("%s: %s", allow, r.stdout)
		}
	}
}

func TestAllowingDoesNotStopAFix(t *testing.T) {
	zero := deployment("web", "1", "old-1") + pdb("web", "web", "minAvailable: 1", "")
	for _, tc := range []struct{ cluster, flags, want string }{
		{overlapped, "--fix --allow=pdb-overlap", "fence web-pdb, suspend web-pdb"},
		{zero, "--surge --allow=pdb-zero-budget:shop/web", "surge web"},
		{zero, "--allow=pdb-zero-budget", ""},
	} {
		if p, r := planOf(t, twoPools+tc.cluster, strings.Fields(tc.flags)...); p.changes() != tc.want || r.code != 0 {
			t.Errorf("%s: exit %d with %q", tc.flags, r.code, p.changes())
		}
	}
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	cluster := twoPools + overlapped
	// The last two keys are for other commands.
	config := configFile(t, "pool: [old]\nfix: true\nfix-method: delete\noutput: json\nskip-drain: true\nall: true\n")
	changes := func(flags ...string) string {
		return parse(t, run(t, cluster, append([]string{"plan", "--from=-", config}, flags...)...)).changes()
	}
	if got := changes(); got != "fence web-pdb, delete web-pdb" {
		t.Errorf("from the file: %q", got)
	}
	t.Setenv("DRAINGUARD_FIX_METHOD", "patch")
	if got := changes("new-1"); got != "fence web-pdb, suspend web-pdb" {
		t.Errorf("with a variable, and another target: %q", got)
	}
	if got := changes("--fix=false"); got != "" {
		t.Errorf("with a flag: %q", got)
	}
}

func TestConfiguredExceptionsAddUpAndExpire(t *testing.T) {
	const entry = "allow:\n- rule: pdb-zero-budget\n  namespace: shop\n  name: erp\n  reason: ticket 12\n  until: "
	cluster := twoPools + neverAllowed + barePod
	p, r := planOf(t, cluster, configFile(t, entry+"2999-01-01"), "--allow=pod-unmanaged")
	if r.code != 0 || !strings.Contains(r.stdout, "for this reason: ticket 12") {
		t.Errorf("in force: exit %d with %s", r.code, p.rules())
	}
	expired := configFile(t, entry+"2020-01-31")
	p, r = planOf(t, cluster, expired, "--force")
	if p.rules() != "blocker pdb-zero-budget, warning exception-expired" || !strings.Contains(r.stdout, "the end of 2020-01-31") {
		t.Errorf("expired: %s", p.rules())
	}
	p, _ = planOf(t, twoPools+scratch, expired, "--assume-no-pdbs", "--fail-on=warning")
	if p.Next != "drainguard explain exception-expired" {
		t.Errorf("no flags pass, and it advises %s", p.Next)
	}
	if rules := auditOf(t, cluster, expired).rules(); !strings.Contains(rules, "exception-expired") {
		t.Errorf("an audit has %s", rules)
	}
}

func TestBadConfigIsExitTwoWithItsCauseAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"fix: true\nsurg: true":          `line 2: unknown key "surg" (did you mean surge?)`,
		"yes: true":                      "yes cannot come from a file",
		"y: true":                        `unknown key "y"`,
		"config: other.yaml":             "config cannot come from a file",
		"delete-volumes: true":           "delete-volumes cannot come from a file",
		"fix: hunter2":                   "fix takes true or false",
		"timeout: 10":                    "timeout takes a length of time",
		"{token:hunter2}":                `unknown key "token..."`,
		"token: *hunter2":                "unknown anchor",
		"token: [hunter2]":               "token takes one value",
		"context:":                       "context is empty",
		"namespace: []":                  "namespace is empty",
		"fix: true\nfix: false":          "already defined",
		"fix: true\n---\nsurge: true":    "a second document",
		"- hunter2":                      "not a YAML mapping",
		"token: \"hunter2":               "valid YAML",
		"allow: {rule: pdb-overlap}":     "allow takes a list",
		"allow: [{namespace: shop}]":     "it has no rule",
		"allow: [{rule: pdb-overlp}]":    "did you mean pdb-overlap",
		strings.Repeat("# x\n", 1<<18+1): "larger than 1 MiB",

		"allow: [{rule: pdb-overlap, ns: shop}]":        `unknown key "ns"`,
		"allow: [{rule: pdb-overlap, namespace: null}]": "namespace is empty",
		"allow: [{rule: pdb-overlap, name: web}]":       "a name and no namespace",
		"allow: [{rule: pdb-overlap, until: soon}]":     "until takes a date",
	} {
		r := run(t, twoPools+overlapped, "plan", "old-1", "--from=-", configFile(t, text))
		if r.code != 2 || !strings.Contains(r.stderr, want) || strings.Contains(r.stderr, "hunter2") {
			t.Errorf("%.50q: %+v", text, r)
		}
	}
}

func TestEveryFlagIsASettingOfItsKind(t *testing.T) {
	kinds := map[string]settings.Kind{
		"*cli.BoolFlag": settings.Switch, "*cli.IntFlag": settings.Number, "*cli.DurationFlag": settings.Duration,
		"*cli.StringFlag": settings.Text, "*cli.StringSliceFlag": settings.List, "*cli.GenericFlag": settings.DryRun,
	}
	flags := map[option.Name]settings.Kind{}
	for _, flag := range allFlags() {
		flags[option.Name(flag.Names()[0])] = kinds[fmt.Sprintf("%T", flag)]
	}
	if !maps.Equal(flags, settings.Kinds) {
		t.Errorf("the flags are %v, and the settings %v", flags, settings.Kinds)
	}
}
