package source

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/drainguard/drainguard/internal/snapshot"
)

const (
	podYAML = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n  labels: {app: web}\n" +
		"spec:\n  nodeName: n1\n  containers: [{name: c}]\nstatus: {phase: Running}\n"
	pdbYAML = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata:\n  name: web\n" +
		"spec:\n  minAvailable: 1\n  selector:\n    matchLabels: {app: web}\n"
	podBody = `"metadata":{"name":"web","labels":{"app":"web"}},` +
		`"spec":{"nodeName":"n1","containers":[{"name":"c"}]},"status":{"phase":"Running"}`
	pdbBody = `"metadata":{"name":"web"},"spec":{"minAvailable":1,"selector":{"matchLabels":{"app":"web"}}}`
	podJSON = `{"apiVersion":"v1","kind":"Pod",` + podBody + `}`
	pdbJSON = `{"apiVersion":"policy/v1","kind":"PodDisruptionBudget",` + pdbBody + `}`

	bothYAML = podYAML + "---\n" + pdbYAML
	listJSON = `{"apiVersion":"v1","items":[` + podJSON + ",\n" + pdbJSON + `],"kind":"List"}`
	clean    = "pod default/web on n1; pdb default/web wants 1 of 1; "
)

func read(content string) (*snapshot.Snapshot, error) {
	return Files{Paths: []string{"-"}, Stdin: strings.NewReader(content)}.Snapshot()
}

func describe(s *snapshot.Snapshot) string {
	text := ""
	for _, pod := range s.Pods {
		text += fmt.Sprintf("pod %s on %s; ", pod.Ref().Path(), pod.Node)
	}
	for _, pdb := range s.Budgets {
		selected := s.Select(pdb.Namespace, snapshot.Selector(pdb.Spec.Selector))
		text += fmt.Sprintf("pdb %s wants %s of %d; ", snapshot.BudgetRef(pdb).Path(), pdb.Spec.MinAvailable, len(selected))
	}
	return text
}

func asItem(document string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(document), "\n", "\n  ") + "\n"
}

func asList(documents ...string) string {
	var text strings.Builder
	for _, document := range documents {
		text.WriteString(asItem(document))
	}
	return "apiVersion: v1\nitems:\n" + text.String() + "kind: List\n"
}

func zipped(content string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write([]byte(content))
	_ = writer.Close()
	return buffer.String()
}

func utf16(content string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(content)
	return encoded
}

var sameCluster = map[string]string{
	"documents":        bothYAML,
	"empty documents":  "# a comment\n---\n---\n" + podYAML + "--- # Source: x\n\n---\n" + pdbYAML + "...\n---\n",
	"a directive":      "%YAML 1.2\n---\n" + bothYAML,
	"a YAML list":      asList(podYAML, pdbYAML),
	"a bare sequence":  asItem(podYAML) + asItem(pdbYAML),
	"a JSON list":      listJSON,
	"a list in a list": `{"kind":"List","apiVersion":"v1","items":[` + listJSON + `]}`,
	"a JSON stream":    podJSON + "\n" + pdbJSON,
	"a JSON array":     "[" + podJSON + "," + pdbJSON + "]",
	"JSON documents":   podJSON + "\n---\n" + pdbJSON,
	"typed lists": `{"kind":"PodList","apiVersion":"v1","items":[{` + podBody + `}]} ` +
		`{"apiVersion":"policy/v1","items":[{` + pdbBody + `}],"kind":"PodDisruptionBudgetList"}`,
	"gzip":               zipped(listJSON),
	"a BOM and CRLF":     "\ufeff" + strings.ReplaceAll(bothYAML, "\n", "\r\n"),
	"UTF-16LE":           utf16(listJSON, unicode.LittleEndian),
	"UTF-16BE":           utf16(bothYAML, unicode.BigEndian),
	"no final newline":   strings.TrimSpace(bothYAML),
	"the same one twice": bothYAML + "---\n" + bothYAML,
	"unknown things": "apiVersion: a.example/v1\nkind: Pod\nmetadata: {name: x, name: z}\nitems: 3\n---\n" +
		bothYAML + "future: {field: 1}\n",
	"a rewritten time": strings.Replace(bothYAML, "  name: web", "  creationTimestamp: 2026-01-31 12:00:00+00:00\n  name: web", 1),
	"v1beta1":          strings.Replace(bothYAML, "policy/v1", "policy/v1beta1", 1),
	"anchors and a merge": asList(
		strings.Replace(podYAML, "{app: web}", "&labels {app: web}", 1),
		strings.Replace(pdbYAML, "{app: web}", "{<<: *labels}", 1),
	),
	"Helm's chatter":       "Pulled: example.com/a:1\nDigest: sha256:1\n---\n" + podYAML + "Pulled: example.com/b:1\n---\n" + pdbYAML,
	"a warning above JSON": "Warning: v1beta1 is deprecated: use v1\n" + listJSON,
	"a warning above YAML": "Warning: v1beta1 is deprecated: use v1\n" + asList(podYAML, pdbYAML),
	"a redacted value":     bothYAML + "address: ***HIDDEN***\n",
	"an archive":           zipped(tarOf(map[string]string{"a/pod.yaml": podYAML, "a/pdb.json": pdbJSON, "a/notes": "x"})),
	"a key repeated alike": bothYAML + "kind: PodDisruptionBudget\n",
}

func TestEveryFormGivesTheSameCluster(t *testing.T) {
	for name, content := range sameCluster {
		if s, err := read(content); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if describe(s) != clean {
			t.Errorf("%s: %s", name, describe(s))
		}
	}
}

func TestAnEmptySelectorSelectsAllButInV1beta1(t *testing.T) {
	empty := strings.Replace(bothYAML, "\n    matchLabels: {app: web}", " {}", 1)
	beta := strings.Replace(empty, "policy/v1", "policy/v1beta1", 1)
	for content, want := range map[string]string{empty: "of 1", beta: "of 0"} {
		if s, err := read(content); err != nil || !strings.Contains(describe(s), want) {
			t.Errorf("want %q: %v", want, err)
		}
	}
}

func TestBadFilesAreRefusedWithTheirPlace(t *testing.T) {
	bomb := podYAML + "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	deployment := "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, namespace: shop}\n" +
		"spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c}]}}}\n"
	repeatedKey := strings.Replace(listJSON, `"minAvailable":1`, `"minAvailable":1,"minAvailable":2`, 1)
	newerSnapshot := `{"apiVersion":"drainguard.io/v1","kind":"Snapshot","formatVersion":2,"items":[{"unheard":"of"}]}`
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	for want, content := range map[string]string{
		"no Kubernetes objects":                         "# nothing\n",
		":2: the JSON ends in the middle":               listJSON[:len(listJSON)-30],
		":1: this list has items but no kind":           strings.TrimSuffix(asList(podYAML), "kind: List\n"),
		":1: the last object has no containers":         podYAML[:strings.Index(podYAML, "  containers")],
		":11: the last object has no selector":          bothYAML[:strings.Index(bothYAML, "\n  selector")],
		"cut short or unreadable":                       zipped(bothYAML)[:60],
		"malformed YAML":                                podYAML + "\tbad: [\n",
		":2: malformed JSON":                            repeatedKey,
		`:10: key "apiVersion" is given twice`:          podYAML + pdbYAML,
		"is also at standard input:1, with other":       bothYAML + "---\n" + strings.Replace(podYAML, "n1", "n2", 1),
		"metadata.labels.app is a number":               strings.Replace(podYAML, "app: web", "app: 1", 1),
		"write a whole number without quotes":           strings.Replace(pdbYAML, ": 1", `: "1"`, 1),
		"sets both minAvailable and maxUnavailable":     pdbYAML + "  maxUnavailable: 1\n",
		"render it first":                               strings.Replace(podYAML, "name: web", "name: {{ .Name }}", 1),
		"not a Kubernetes object":                       "error: You must be logged in\n",
		"error from the API server":                     `{"kind":"Status","apiVersion":"v1","message":"forbidden"}`,
		"only one page":                                 `{"kind":"PodList","apiVersion":"v1","metadata":{"continue":"x"},"items":[]}`,
		"did you mean PodDisruptionBudget in policy/v1": strings.Replace(pdbYAML, "Budget", "Budgets", 1),
		"there is no kind PodDisruptionBudget in v1":    strings.Replace(pdbYAML, "policy/", "", 1),
		"not text":                                    "a\x00b",
		"aliases expand to more than the limit":       bomb,
		":10: values are nested deeper than":          podYAML + "x: " + deep + "\n",
		":1: values are nested deeper than the limit": `{"kind":"X","x":` + deep + `}`,
		"larger than the limit":                       `{"kind":"X","x":"` + strings.Repeat("x", 3*maxObjectBytes) + `"}`,
		":2: this line is a command's error":          "Warning: old\nError from server (Forbidden): no\n" + listJSON,
		"kubectl's table":                             "NAME   READY\nweb   1/1\n",
		":1: this line is longer than":                "a: " + strings.Repeat("x", maxObjectBytes),
		"more than the limit of 2000000 values":       "a: [" + strings.Repeat("1,", maxYAMLValues) + "]",
		"this list has items but no kind, so":         "items:\n" + strings.Repeat("# a comment\n", yamlChunkBytes/10) + asItem(podYAML),
		"this CustomResourceDefinition is malformed":  "{apiVersion: a/v1, kind: CustomResourceDefinition, metadata: 1}",
		"--default-namespace":                         deployment + "---\n" + pdbYAML,
		"format version 2":                            newerSnapshot,
	} {
		if _, err := read(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestNoCutOfAListPasses(t *testing.T) {
	for _, whole := range []string{listJSON, strings.TrimSpace(asList(podYAML, pdbYAML))} {
		for length := range len(whole) {
			if s, err := read(whole[:length]); err == nil {
				t.Errorf("cut to %q, it reads as %q", whole[:length], describe(s))
			}
		}
	}
}

func TestALongYAMLListKeepsItsLineNumbers(t *testing.T) {
	var pods []string
	for i := range 3 * yamlChunkBytes / 10_000 {
		pod := strings.Replace(podYAML, "name: web", fmt.Sprint("name: web-", i), 1)
		pods = append(pods, pod+"padding: "+strings.Repeat("x", 10_000))
	}
	s, err := read("---\n" + asList(pods...) + "---\n" + pdbYAML)
	if err != nil || len(s.Pods) != len(pods) {
		t.Fatal(err)
	}
	for i := range pods {
		ref := snapshot.Ref{Kind: "Pod", Namespace: "default", Name: fmt.Sprint("web-", i)}
		if place := s.PlaceOf(ref); place.Line != 4+10*i {
			t.Fatalf("pod %d is placed at line %d", i, place.Line)
		}
	}
	if line := s.PlaceOf(snapshot.BudgetRef(s.Budgets[0])).Line; line != 6+10*len(pods) {
		t.Errorf("the PDB is placed at line %d", line)
	}
}

func TestAFolderIsReadLikeAClusterInfoDump(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"default/pods.json":    `{"kind":"PodList","apiVersion":"v1","items":[{` + podBody + `}]}`,
		"default/events.json":  `{"kind":"EventList","apiVersion":"v1","items":[{"metadata":{"name":"e"}}]}`,
		"default/web/logs.txt": "kind: of a log line {",
		"budgets":              pdbYAML,
		"README.md":            "# Notes\nSee [this].\n",
		"values.yaml":          "replicas: 3\n",
		".git/config.yaml":     "{{",
	} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
			t.Fatal(name)
		}
	}
	if s, err := (Files{Paths: []string{dir}}).Snapshot(); err != nil || describe(s) != clean {
		t.Fatal(err)
	}
}

func FuzzFiles(f *testing.F) {
	for _, content := range sameCluster {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		s, err := read(content)
		if err != nil {
			if !strings.Contains(err.Error(), "standard input") && !strings.Contains(err.Error(), "no Kubernetes objects") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		again, err := read(zipped(content))
		if !strings.HasPrefix(content, "\x1f\x8b") && (err != nil || describe(again) != describe(s)) {
			t.Errorf("compressed, it reads otherwise: %v", err)
		}
	})
}
