//go:build compat

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

// In the help: a flag, its alias, its variable, or its default.
var compatHelpWord = regexp.MustCompile(`--[a-z-]+|, -[a-z]\b|\$DRAINGUARD_\w+|\(default: [^)]*\)`)

// compatCandidates lists commands, flags or rule IDs, hidden ones too.
func compatCandidates(t *testing.T, command *lab.Command) []string {
	t.Helper()
	return strings.Fields(command.Run().Want(t, 0).Stdout)
}

func TestCompatEveryNameIsStillThere(t *testing.T) {
	withEachRelease(t, func(t *testing.T, release lab.Release) {
		commands := compatCandidates(t, release.Command(t, "__complete", ""))
		questions := [][]string{{""}, {"explain", ""}}
		for _, command := range commands {
			questions = append(questions, []string{command, "-"}, []string{command, "-o", ""})
		}
		checked := 0
		for _, words := range questions {
			args := append([]string{"__complete"}, words...)
			now := compatCandidates(t, lab.Offline(t, args...))
			for _, name := range compatCandidates(t, release.Command(t, args...)) {
				checked++
				if !slices.Contains(now, name) {
					t.Errorf("after %q, %s is gone", words, name)
				}
			}
		}
		if checked < 300 {
			t.Errorf("the older build listed only %d names", checked)
		}

		compared := 0
		for _, command := range commands {
			now := compatHelpLines(lab.Offline(t, command, "--help-all").Run().Want(t, 0))
			for flag, words := range compatHelpLines(compatFullHelp(t, release, command)) {
				compared++
				if !slices.Equal(now[flag], words) {
					t.Errorf("%s had %q, and now has %q", command, words, now[flag])
				}
			}
		}
		if compared < 200 {
			t.Errorf("the older build's help listed only %d flags", compared)
		}
	})
}

// compatFullHelp falls back on --help, which lists every flag in a build that lacks --help-all.
func compatFullHelp(t *testing.T, release lab.Release, command string) lab.Result {
	t.Helper()
	if help := release.Command(t, command, "--help-all").Run(); help.Code == 0 {
		return help
	}
	return release.Command(t, command, "--help").Run().Want(t, 0)
}

// compatHelpLines gives, for each flag, its alias, default and variable.
func compatHelpLines(help lab.Result) map[string][]string {
	lines := map[string][]string{}
	for line := range strings.Lines(help.Stdout) {
		words := compatHelpWord.FindAllString(line, -1)
		if strings.Contains(line, "[$DRAINGUARD_") {
			// Other flags that the text mentions are not part of the contract.
			lines[words[0]] = slices.DeleteFunc(words[1:], func(word string) bool { return strings.HasPrefix(word, "--") })
		}
	}
	return lines
}

func TestCompatEveryFlagIsAcceptedWithTheSameResult(t *testing.T) {
	withEachRelease(t, func(t *testing.T, release lab.Release) {
		c := compatCluster(t, fixWithFences)
		user := c.DrainguardIdentity()
		config := filepath.Join(t.TempDir(), "config.yaml")
		c.Must(os.WriteFile(config, []byte("allow: [{rule: pod-unmanaged, namespace: shop, reason: It is a shell.}]"), 0o600))
		// A flag that is not listed is a switch.
		values := map[string]string{
			"--pool": "old", "--all-nodes": "false", "--output": "json", "--dry-run": "server", "--log-format": "json",
			"--allow": "pod-returns", "--fail-on": "blocker", "--generated-by": "made=by-a-script",
			"--fix-pdb": "shop/api", "--fix-method": "patch", "--namespace": "shop", "--exclude-namespace": "default",
			"--grace-period": "5", "--pod-selector": "app", "--skip-wait-for-delete-timeout": "60",
			"--timeout": "1m", "--renew-every": "1s", "--stall-timeout": "10s", "--unreachable-wait": "10s",
			"--max-parallel-nodes": "1", "--soak": "1s", "--state-namespace": "default", "--default-namespace": "shop",
			// A dry run calls neither.
			"--health-url": "http://127.0.0.1:1/", "--notify-url": "http://127.0.0.1:1/",
			"--kubeconfig": user.Kubeconfig, "--context": lab.ContextName, "--cluster": "", "--user": "",
			"--server": c.Config.Host, "--token": user.Token, "--request-timeout": "30s", "--tls-server-name": "",
			"--cluster-uid": string(c.Get("namespaces", "kube-system").GetUID()),
			"--as":          "", "--as-uid": "", "--as-group": "", "--insecure-skip-tls-verify": "false",
			"--certificate-authority": "", "--client-certificate": "", "--client-key": "",
			"--add-pool": "name=extra,like=old,count=1", "--config": config,
			// Each of these rules out another flag.
			"--external": "false", "--all-pdbs": "false",
			// CHANGELOG.md announces that this makes other changes now.
			"--surge-first": "false",
		}
		// These rule out --pool, --keep-fixes or a live cluster, or need a management cluster. Their names are checked above.
		apart := []string{"--selector", "--from", "--terraform-plan", "--terraform-cluster", "--drain-rules", "--for"}

		for _, command := range []string{"plan", "drain", "teardown", "fix", "restore", "audit"} {
			args := []string{command}
			for _, flag := range compatCandidates(t, release.Command(t, "__complete", command, "-")) {
				if value, takesValue := values[flag]; takesValue {
					args = append(args, flag+"="+value)
				} else if !slices.Contains(apart, flag) {
					args = append(args, flag)
				}
			}
			compatWantSameReport(t, release.Command(t, args...).Run(), lab.Offline(t, args...).Run())
		}
		bySelector := []string{"plan", "-l", lab.PoolLabel + "=old", "-o", "json"}
		compatWantSameReport(t, release.Command(t, bySelector...).As(user).Run(), c.Drainguard(bySelector...))
	})
}

// compatWantSameReport checks the exit code and every JSON field of the older build, but for the wording.
func compatWantSameReport(t *testing.T, old, now lab.Result) {
	t.Helper()
	var oldReport, report map[string]any
	if err := json.Unmarshal([]byte(old.Stdout), &oldReport); err != nil || old.Code > 1 {
		t.Fatalf("the older build gave no verdict: %s", old)
	}
	if err := json.Unmarshal([]byte(now.Want(t, old.Code).Stdout), &report); err != nil {
		t.Fatal(now)
	}
	// CHANGELOG.md announces this warning, which the older builds lack.
	isNew := func(item any) bool {
		fields := item.(map[string]any)
		restarts := fields["rule"] == "workload-restarts" || reflect.DeepEqual(fields["rules"], []any{"workload-restarts"})
		return restarts && fields["severity"] == "warning"
	}
	for _, name := range []string{"findings", "causes"} {
		if items, ok := report[name].([]any); ok {
			report[name] = slices.DeleteFunc(items, isNew)
		}
	}
	// This lists the risks of a surge by replicas, which a handover does not have. It is left out when it is empty.
	delete(oldReport, "nextHarms")
	for _, difference := range compatDifferences("", oldReport, report) {
		t.Errorf("%s: %s", report["command"], difference)
	}
}

// compatProse matches the fields whose values may differ: words, and the guess of the time.
var compatProse = regexp.MustCompile(`\.(message|remedies|wontWork|manifest|reason|warning|caveats|madeBy|estimate)$`)

func compatDifferences(path string, old, now any) (differences []string) {
	if reflect.TypeOf(old) != reflect.TypeOf(now) {
		return []string{fmt.Sprintf("%s was %v, and is %v", path, old, now)}
	}
	if compatProse.MatchString(path) {
		return nil
	}
	if fields, isObject := old.(map[string]any); isObject {
		for name, value := range fields {
			differences = append(differences, compatDifferences(path+"."+name, value, now.(map[string]any)[name])...)
		}
		return differences
	}
	if items, isList := old.([]any); isList && len(items) == len(now.([]any)) {
		for i, item := range items {
			differences = append(differences, compatDifferences(fmt.Sprintf("%s[%d]", path, i), item, now.([]any)[i])...)
		}
		return differences
	}
	if path == ".next" {
		// A printed command may name its cluster where the older one did not.
		old, now = sourceFlags.ReplaceAllString(old.(string), ""), sourceFlags.ReplaceAllString(now.(string), "")
	}
	if !reflect.DeepEqual(old, now) {
		return []string{fmt.Sprintf("%s was %v, and is %v", path, old, now)}
	}
	return nil
}
