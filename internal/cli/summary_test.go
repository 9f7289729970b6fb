package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// withPodSpec adds keys to the spec of each of a workload's pods.
func withPodSpec(workload, keys string) string {
	return strings.ReplaceAll(workload, "nodeName:", keys+", nodeName:")
}

var (
	scratch = withPodSpec(deployment("cache", "100m", "old-1"), "volumes: [{name: v, emptyDir: {}}]")
	barePod = "--- {apiVersion: v1, kind: Pod, metadata: {name: shell, namespace: shop}, spec: " +
		podSpec("100m", "nodeName: old-1") + "}\n"
	markedPod = strings.ReplaceAll(deployment("runner", "100m", "old-1"),
		"namespace: shop, labels:", "namespace: shop, annotations: {karpenter.sh/do-not-disrupt: 'true'}, labels:")
	overlapped = deployment("web", "100m", "old-1", "new-1") + policy(true, "") +
		pdb("chart", "web", "maxUnavailable: 1", "") + pdb("web-pdb", "web", "minAvailable: 1", generated)
	neverAllowed = deployment("erp", "100m", "old-1") + pdb("erp", "erp", "maxUnavailable: 0", "")
	everyFault   = scratch + barePod + markedPod + overlapped + neverAllowed
)

// closingCommand takes the words after the last "Next", as a shell would. None of them needs quotes.
func closingCommand(t *testing.T, report string) []string {
	t.Helper()
	last := strings.LastIndex(report, "\nNext")
	_, command, found := strings.Cut(report[max(0, last):], ":\n  drainguard ")
	if !found {
		t.Fatalf("there is no closing command:\n%s", report)
	}
	command, _, _ = strings.Cut(strings.ReplaceAll(command, "\\\n", ""), "\n")
	return strings.Fields(command)
}

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestClosingCommandOfEachExamplePasses(t *testing.T) {
	argFiles, _ := filepath.Glob("examples/*/args")
	cleared := 0
	for _, path := range argFiles {
		lines, _ := os.ReadFile(path)
		for line := range strings.Lines(string(lines)) {
			first := run(t, "", append([]string{"plan", "--from", filepath.ToSlash(filepath.Dir(path))}, strings.Fields(line)...)...)
			if first.code == 0 {
				continue
			}
			next := closingCommand(t, first.stdout)
			if (next[0] == "explain") != strings.Contains(first.stdout, "The cluster has to change first") {
				t.Errorf("it gives neither a plan nor what has to change:\n%s", first.stdout)
			}
			if second := run(t, "", next...); second.code != 0 {
				t.Errorf("%q gives exit %d", next, second.code)
			}
			if next[0] == "plan" {
				cleared++
			}
		}
	}
	if cleared == 0 {
		t.Error("no example is cleared by flags")
	}
}

func TestClosingCommandPassesAndNamesEachHarm(t *testing.T) {
	noRoom := node("old-1", "old", "4") + node("old-2", "old", "4") + node("new-1", "new", "10m")
	for name, tc := range map[string]struct{ cluster, flags, adds, beware string }{
		"scratch data":  {twoPools + scratch, "", "--delete-emptydir-data", "loses the emptyDir data of shop/cache"},
		"a bare pod":    {twoPools + barePod, "", "--force", "evicts shop/shell, which nothing brings back"},
		"a mark":        {twoPools + markedPod, "", "--allow=pod-do-not-disrupt:shop/runner", "evicts shop/runner despite"},
		"an overlap":    {twoPools + overlapped, "", "--fix", ""},
		"a surge helps": {twoPools + deployment("web", "1", "old-1") + pdb("web", "web", "minAvailable: 1", ""), "", "--surge", ""},
		"no surge does": {twoPools + neverAllowed, "--max-surge=0", "--fix-pdb=shop/erp", "downtime: its only Ready pod is down"},
		"no downtime is preferred": {
			twoPools + deployment("web", "1", "old-1", "new-1") + pdb("web", "web", "minAvailable: 2", "") +
				pdb("other", "web", "minAvailable: 5", ""),
			"", "--surge-first", "",
		},
		"one blocker hides another": {
			twoPools + deployment("web", "100m", "old-1") + pdb("own", "web", "maxUnavailable: 0", "") +
				pdb("g", "web", "minAvailable: 1", generated),
			"--max-surge=0", "--fix --fix-pdb=shop/own", "downtime",
		},
		"no room": {noRoom + scratch, "", "--delete-emptydir-data --add-pool=like=old,count=auto", "emptyDir"},
		"no time": {
			twoPools + node("old-2", "old", "4") + deployment("web", "1", "old-1", "old-2"),
			"--soak=1h --timeout=5m", "--timeout=1h2m0s", "",
		},
	} {
		args := append([]string{"plan", "--from=-", "--pool=old", "--assume-no-pdbs"}, strings.Fields(tc.flags)...)
		first := run(t, tc.cluster, args...)
		next := closingCommand(t, first.stdout)
		added := slices.DeleteFunc(slices.Clone(next), func(word string) bool { return slices.Contains(args, word) })
		if strings.Join(added, " ") != tc.adds || first.code != 1 || run(t, tc.cluster, next...).code != 0 {
			t.Errorf("%s: want a command that passes with %s:\n%s", name, tc.adds, first.stdout)
		}
		_, beside, _ := strings.Cut(unwrapped(first.stdout), "Beware:")
		harms := strings.Join(parse(t, run(t, tc.cluster, append(args, "-ojson")...)).NextHarms, " ")
		if !strings.Contains(beside, tc.beware) || !strings.Contains(harms, tc.beware) || (beside == "") != (tc.beware == "") {
			t.Errorf("%s: want %q beside the command:\n%s", name, tc.beware, first.stdout)
		}
	}
}

func TestClosingCommandKeepsWhatTheEnvironmentAllowed(t *testing.T) {
	t.Setenv("DRAINGUARD_ALLOW", "pod-unmanaged")
	cluster := twoPools + barePod + markedPod
	args := []string{"plan", "old-1", "--from=-", "--assume-no-pdbs"}
	if next := closingCommand(t, run(t, cluster, args...).stdout); run(t, cluster, next...).code != 0 {
		t.Errorf("%q does not pass", next)
	}
	const want = "export DRAINGUARD_ALLOW=pod-unmanaged,pod-do-not-disrupt:shop/runner\n"
	if r := run(t, cluster, append(args, "--advise-variables")...); !strings.Contains(r.stdout, want) {
		t.Error(r.stdout)
	}
}

func TestNoClosingCommandAcceptsALastingOutageOrALostVolume(t *testing.T) {
	const volume = "--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {local: {path: /d}, " +
		"claimRef: {namespace: shop, name: data}, nodeAffinity: {required: {nodeSelectorTerms: " +
		"[{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [old-1]}]}]}}}}\n"
	pinned := withPodSpec(deployment("db", "1", "old-1"), "nodeSelector: {kubernetes.io/hostname: old-1}")
	pinned = strings.ReplaceAll(pinned, `"1"}}}], }`, `"1"}}}], nodeSelector: {kubernetes.io/hostname: old-1}}`)
	for rule, cluster := range map[string]string{"volume-stranded": scratch + volume, "workload-outage": pinned} {
		r := run(t, twoPools+cluster, "plan", "old-1", "--from=-", "--assume-no-pdbs")
		if next := closingCommand(t, r.stdout); !slices.Equal(next, []string{"explain", rule}) {
			t.Errorf("%s:\n%s", rule, r.stdout)
		}
	}
}

func TestFindingsAreGroupedByTheirRoot(t *testing.T) {
	cluster := node("old-1", "old", "9") + node("new-1", "new", "1") + node("new-2", "new", "1") + everyFault +
		deployment("big", "2", "old-1") + deployment("huge", "2", "old-1", "old-1") + pdb("huge", "huge", "maxUnavailable: 1", "")
	p, _ := planOf(t, cluster)
	var got []string
	for _, c := range p.Causes {
		if c.Severity == "blocker" {
			got = append(got, fmt.Sprint(c.Rules, c.Workloads, len(c.Remedies) > 0))
		}
	}
	want := []string{
		"[workload-outage pdb-never-refills replacement-unschedulable] [{big} {huge}] true",
		"[pdb-overlap generator-unsafe] [{web}] true",
		"[pdb-zero-budget] [{erp}] true",
		"[pod-local-storage] [{cache}] true",
		"[pod-do-not-disrupt] [{runner}] true",
		"[pod-unmanaged] [{shell}] true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if text := run(t, cluster, "plan", "old-1", "--from=-").stdout; !strings.Contains(unwrapped(text), "(pool new: insufficient cpu)") {
		t.Errorf("it does not speak of the pool:\n%s", text)
	}
}

func TestSummaryStaysShortAndDetailsLoseNothing(t *testing.T) {
	const workloads = 5000
	var cluster strings.Builder
	cluster.WriteString(node("old-1", "old", "900") + node("new-1", "new", "900") + everyFault)
	for i := range workloads {
		name := fmt.Sprint("app", i)
		cluster.WriteString(strings.ReplaceAll(barePod, "name: shell", fmt.Sprintf("name: %s, labels: {app: %[1]s}", name)))
		if i%50 == 0 {
			// Each policy is a cause of its own.
			cluster.WriteString(pdb(name, name, "minAvailable: 1", "labels: {generate.kyverno.io/policy-name: "+name+"}"))
		}
	}
	plan := func(flags ...string) ran {
		return run(t, cluster.String(), append([]string{"plan", "old-1", "--from=-"}, flags...)...)
	}

	if text := plan().stdout; strings.Count(text, "\n") > 60 || !strings.Contains(text, "more causes") {
		t.Errorf("%d lines:\n%s", strings.Count(text, "\n"), text)
	}
	if markdown := plan("-omarkdown").stdout; len(markdown) >= 20_000 || !strings.Contains(markdown, "<details>") {
		t.Errorf("%d bytes of Markdown, or nothing folded", len(markdown))
	}
	if got := strings.Count(plan("--details").stdout, "blocker pod-unmanaged:"); got != workloads+1 {
		t.Errorf("--details has %d of the bare pods", got)
	}
}

func TestHeadlineAgreesWithTheExitCode(t *testing.T) {
	colocated := twoPools + deployment("web", "1", "old-1", "old-1") + pdb("web", "web", "maxUnavailable: 1", "")
	onePool := node("old-1", "old", "4") + node("old-2", "old", "4") + deployment("web", "1", "old-1", "old-2")
	for _, tc := range []struct {
		cluster, args, starts, has string
		code                       int
	}{
		{colocated, "plan old-1", "DRAINABLE: node old-1 can be drained", "Warning", 0},
		{colocated, "plan old-1 --fail-on=warning", "BLOCKED", "replicas-colocated", 1},
		{colocated, "audit --fail-on=warning", "BLOCKED", "replicas-colocated", 1},
		{twoPools + markedPod, "audit", "BLOCKED", "old blocked 1 of 1 pod-do-not-disrupt", 1},
		{twoPools + markedPod, "audit --namespace=default", "CLEAR: nothing found in namespace default", "blocked in other namespaces", 0},
		{twoPools + markedPod, "audit --exclude-namespace=shop", "CLEAR: nothing found outside namespace shop", "old drainable", 0},
		{twoPools + markedPod, "audit --external", "CLEAR", "old drainable", 0},
		{onePool, "audit", "CLEAR", "old needs new nodes 0 of 2", 0},
		{onePool, "audit --assume-replacements", "CLEAR", "old drainable", 0},
		{twoPools + scratch, "plan old-1 --assume-no-pdbs --external", "DRAINABLE", "pod-local-storage", 0},
	} {
		r := run(t, tc.cluster, append(strings.Fields(tc.args), "--from=-")...)
		if r.code != tc.code || !strings.HasPrefix(r.stdout, tc.starts) || !strings.Contains(unwrapped(r.stdout), tc.has) {
			t.Errorf("%s: exit %d\n%s%s", tc.args, r.code, r.stdout, r.stderr)
		}
	}
}

func TestPodsHaveADestinationAndAWave(t *testing.T) {
	p, _ := planOf(t, twoPools+barePod+deployment("web", "1", "old-1", "old-1")+pdb("web", "web", "maxUnavailable: 1", ""), "--force")
	if got := fmt.Sprint(p.Pods); got != "[{shell  1} {web-0 new-1 1} {web-1 new-1 2}]" {
		t.Error(got)
	}
}

func TestPolicyCommandPrintsOnlyWhatKubectlApplies(t *testing.T) {
	cluster := twoPools + overlapped
	p, _ := planOf(t, cluster)
	var manifest string
	for _, f := range p.Findings {
		manifest += f.Manifest
	}
	_, command, _ := strings.Cut(p.Causes[0].Remedies[len(p.Causes[0].Remedies)-1], " drainguard ")

	r := run(t, cluster, strings.Fields(command)...)

	if r.code != 0 || manifest == "" || strings.TrimSpace(r.stdout) != strings.TrimSpace(manifest) ||
		!strings.Contains(r.stderr, "kubectl delete") {
		t.Errorf("%s: %+v", command, r)
	}
	if r := run(t, cluster, "policy", "other", "--from=-"); r.code != 2 || r.stdout != "" || !strings.Contains(r.stderr, "these do: pdbs") {
		t.Errorf("another name: %+v", r)
	}
}

func TestEverySARIFResultHasAPlaceAndAFingerprintThatOutlastsEdits(t *testing.T) {
	fingerprints := func(cluster string) (all []string) {
		var sarif struct {
			Runs []struct {
				Results []struct {
					PartialFingerprints map[string]string
					Locations           []struct {
						PhysicalLocation struct {
							ArtifactLocation struct{ URI string }
							Region           struct{ StartLine int }
						}
					}
				}
			}
		}
		if err := json.Unmarshal([]byte(run(t, cluster, "audit", "--from=-", "-osarif").stdout), &sarif); err != nil {
			t.Fatal(err)
		}
		for _, result := range sarif.Runs[0].Results {
			if place := result.Locations[0].PhysicalLocation; place.ArtifactLocation.URI == "" || place.Region.StartLine < 1 {
				t.Errorf("no place: %+v", result)
			}
			all = append(all, result.PartialFingerprints["primaryLocationLineHash"])
		}
		return all
	}
	before := fingerprints(twoPools + everyFault)
	after := fingerprints("# moved\n" + strings.ReplaceAll(everyFault, "name: web-0", "name: web-7") + twoPools)
	if len(before) < 4 || !slices.Equal(before, after) || len(slices.Compact(slices.Sorted(slices.Values(before)))) != len(before) {
		t.Errorf("got %q, then %q", before, after)
	}
}

func TestPolicyReportOfACleanNamespaceReplacesItsOldOne(t *testing.T) {
	clean := twoPools + deployment("web", "1", "old-1", "new-1")
	const empty = "  namespace: shop\nresults: []\n"
	if got := run(t, clean, "audit", "--from=-", "-opolicyreport").stdout; !strings.Contains(got, empty) {
		t.Error(got)
	}
	unread := strings.Replace(onServer("v1.34.0", ""), "noFence", "unread: [{kind: PodDisruptionBudget}], noFence", 1)
	for _, r := range []ran{
		run(t, clean, "audit", "--from=-", "-opolicyreport", "--exclude-namespace=shop"),
		run(t, clean+unread, "audit", "--from=-", "-opolicyreport"),
	} {
		if strings.Contains(r.stdout, "namespace: shop") || r.stdout == "" {
			t.Errorf("a namespace that was not audited is called clean: %+v", r)
		}
	}
}

func TestATypoSuggestsNoCommandThatWrites(t *testing.T) {
	typos := map[string]string{"dryrun": "", "drian": "", "fx": "", "restor": "", "teardwon": "", "pln": "plan", "audti": "audit"}
	for typo, want := range typos {
		_, suggested, _ := strings.Cut(run(t, "", typo).stderr, "did you mean ")
		if suggested, _, _ = strings.Cut(suggested, "?"); suggested != want {
			t.Errorf("%s suggests %q", typo, suggested)
		}
	}
}
