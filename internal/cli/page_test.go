package cli

import (
	"regexp"
	"strings"
	"testing"
)

func TestAPageOfFilesHasItsDateAndUserAndOnlyASnapshotsAge(t *testing.T) {
	t.Setenv("USER", "deploy")
	const system = "--- {apiVersion: v1, kind: Namespace, metadata: {name: kube-system, uid: 1234-abcd}}\n"
	const saved = `--- {apiVersion: drainguard.io/v1, kind: Snapshot, formatVersion: 1, items: [], ` +
		`header: {context: prod, serverVersion: v1.33.1, takenAt: "2026-03-02T11:00:00Z"}}` + "\n"
	dump := system + node("old-1", "old", "4")
	fact := regexp.MustCompile(`<dt>(.*)</dt><dd>(.*)</dd>`)
	const start = `^Date: \S+ \S+ UTC; User: deploy on \S+; Command: drainguard audit; Read from: standard input; `

	for input, want := range map[string]string{
		dump:         start + "Cluster UID: 1234-abcd$",
		saved + dump: start + "Snapshot taken: 2026-03-02 11:00:00 UTC; Context: prod; Kubernetes: v1.33.1; Cluster UID: 1234-abcd$",
	} {
		result := run(t, input, "audit", "--from=-", "-ohtml")

		var facts []string
		for _, match := range fact.FindAllStringSubmatch(result.stdout, -1) {
			facts = append(facts, match[1]+": "+match[2])
		}
		if got := strings.Join(facts, "; "); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("got %q, want %s\n%s", got, want, result.stderr)
		}
	}
}
