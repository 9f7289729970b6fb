package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drainguard/drainguard/internal/snapshot"
)

func filesOf(contents map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, content := range contents {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return files
}

func tarOf(contents map[string]string) string {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	_ = writer.AddFS(filesOf(contents))
	_ = writer.Close()
	return buffer.String()
}

// packed saves the same files as a folder and as each kind of archive.
func packed(t *testing.T, contents map[string]string) []string {
	dir := t.TempDir()
	var zipFile bytes.Buffer
	writer := zip.NewWriter(&zipFile)
	_ = writer.AddFS(filesOf(contents))
	_ = writer.Close()
	archives := map[string]string{"b.tar": tarOf(contents), "b.tgz": zipped(tarOf(contents)), "b.zip": zipFile.String()}
	if os.CopyFS(filepath.Join(dir, "b"), filesOf(contents)) != nil || os.CopyFS(dir, filesOf(archives)) != nil {
		t.Fatal("cannot write the files")
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	return paths
}

func TestEveryFileOfABundleIsAccountedFor(t *testing.T) {
	const forbidden = `Error from server (Forbidden): x is forbidden: User "a" cannot list resource "%s" in API group ""`
	versioned := func(generation int, budget string) string {
		meta := fmt.Sprintf("metadata:\n  uid: u\n  generation: %d\n", generation)
		return strings.NewReplacer("metadata:\n", meta, "minAvailable: 1", "minAvailable: "+budget).Replace(pdbYAML)
	}
	for name, tc := range map[string]struct {
		files map[string]string
		// skipped counts files, unread is a kind, and refused is part of the error.
		skipped         int
		unread, refused string
	}{
		"only objects": {},
		"other data": {
			files:   map[string]string{"README.md": "# Notes", "values.yaml": "replicas: 3\n", ".x.yaml": "{{", "a/logs.txt": "kind: {"},
			skipped: 4,
		},
		"an error for PDBs": {
			files: map[string]string{"x.json": fmt.Sprintf(forbidden, "poddisruptionbudgets")}, unread: snapshot.KindBudget,
		},
		"an error for events":   {files: map[string]string{"x.json": fmt.Sprintf(forbidden, "events")}, skipped: 1},
		"an error for anything": {files: map[string]string{"x.json": "error: You must be logged in"}, unread: snapshot.KindBudget},
		"a table of PDBs": {
			files: map[string]string{"x.yaml": "NAME   ALLOWED DISRUPTIONS\nweb    0\n"}, unread: snapshot.KindBudget,
		},
		"a table of events":      {files: map[string]string{"x.yaml": "NAMESPACE   LAST SEEN\nshop   1m\n"}, skipped: 1},
		"an empty file of nodes": {files: map[string]string{"all-nodes.yaml": ""}, unread: snapshot.KindNode},
		"cut events":             {files: map[string]string{"events/a.json": `{"items":[{"involvedObject":{"kind":"Pod"`}, skipped: 1},
		"broken other data":      {files: map[string]string{"metrics.json": `{"status": tru`}, skipped: 1},
		"a cut PDB":              {files: map[string]string{"x.json": pdbJSON[:70]}, refused: "cut short"},
		"a PDB after a fault":    {files: map[string]string{"x.yaml": "kind: [\n---\n" + pdbYAML}, refused: "malformed YAML"},
		"lists without a kind": {files: map[string]string{
			"custom-resource-definitions.json": `{"metadata":{},"items":[{"metadata":{"name":"a"},"spec":{}}]}`,
			"pods/default.json":                "[{" + podBody + "}]",
		}},
		"an older copy first": {files: map[string]string{"a.yaml": versioned(1, "5"), "pdb.yaml": versioned(2, "1")}},
		"an older copy last":  {files: map[string]string{"z.yaml": versioned(1, "5"), "pdb.yaml": versioned(2, "1")}},
		"two that differ": {
			files: map[string]string{"z.yaml": versioned(2, "5"), "pdb.yaml": versioned(2, "1")}, refused: "other content",
		},
	} {
		files := map[string]string{"pod.yaml": podYAML, "pdb.yaml": pdbYAML}
		for name, content := range tc.files {
			files[name] = content
		}
		for _, path := range packed(t, files) {
			s, err := Files{Paths: []string{path}}.Snapshot()
			if err != nil || tc.refused != "" {
				if tc.refused == "" || !strings.Contains(fmt.Sprint(err), tc.refused) {
					t.Errorf("%s, as %s: want the error %q, got %v", name, filepath.Base(path), tc.refused, err)
				}
				continue
			}
			unread := ""
			for _, u := range s.Unread {
				unread += u.Kind
			}
			if describe(s) != clean || len(s.Skipped) != tc.skipped || unread != tc.unread {
				t.Errorf("%s, as %s: %s skipped %v, unread %v", name, filepath.Base(path), describe(s), s.Skipped, s.Unread)
			}
		}
	}
}

func TestNoCutOfACompressedArchivePasses(t *testing.T) {
	whole := zipped(tarOf(map[string]string{"a.yaml": podYAML, "b.yaml": pdbYAML}))
	for length := range len(whole) {
		if s, err := read(whole[:length]); err == nil {
			t.Errorf("cut to %d of %d bytes, it reads as %q", length, len(whole), describe(s))
		}
	}
}

func TestEachInputMustHaveAnObject(t *testing.T) {
	dump := packed(t, map[string]string{"a.yaml": bothYAML})[0]
	for content, passes := range map[string]bool{"": false, "# nothing\n": false, `{"apiVersion":"v1","kind":"List","items":[]}`: true} {
		if _, err := (Files{Paths: []string{dump, "-"}, Stdin: strings.NewReader(content)}).Snapshot(); (err == nil) != passes {
			t.Errorf("beside %q: %v", content, err)
		}
	}
}

// FuzzBundle puts a file of any name and content beside a good one, which it may neither hide nor go unnamed beside.
func FuzzBundle(f *testing.F) {
	for _, content := range []string{"", "{ no", "error: no", "NAME   READY", pdbYAML, zipped(pdbYAML), `{"items": [{"metadata": {}}]}`} {
		f.Add("pods/a.json", content)
		f.Add("a.yaml", content)
	}
	f.Fuzz(func(t *testing.T, name, content string) {
		if !fs.ValidPath(name) || !filepath.IsLocal(name) || name == "." || strings.ContainsRune(name, 0) {
			return
		}
		const node = "{apiVersion: v1, kind: Node, metadata: {name: kept}, spec: {}, status: {}}\n"
		s, err := read(tarOf(map[string]string{"node.yaml": node, "more/" + name: content}))
		switch {
		case err != nil && !strings.Contains(err.Error(), standardInput):
			t.Errorf("the error does not name the file: %v", err)
		case err == nil && s.Node("kept") == nil:
			t.Errorf("the good file was not read")
		case err == nil && len(s.Skipped)+len(s.Unread) == 0 && strings.TrimSpace(content) == "":
			t.Errorf("an empty file was passed over in silence")
		}
	})
}

func BenchmarkRefusalOfYAMLPastItsLimits(b *testing.B) {
	for name, content := range map[string]string{
		"a long line": "a: " + strings.Repeat("x", 40<<20),
		"dense":       "a: [" + strings.Repeat("1,", 5<<20) + "]",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := read(content); err == nil || !strings.Contains(err.Error(), "limit") {
					b.Fatal(err)
				}
			}
		})
	}
}
