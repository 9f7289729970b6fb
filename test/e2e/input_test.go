package e2e

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drainguard/drainguard/test/lab"
)

// TestInputIsReadOrNamed spoils kubectl's own dumps of a cluster in which a PDB blocks the drain.
func TestInputIsReadOrNamed(t *testing.T) {
	r := newDrainRig(t, inPools(shopWeb("old-1", "new-1"), shopWebBudget().MinAvailable("2")))
	get := func(args ...string) string {
		return r.Kubectl(append([]string{"get", "-A"}, args...)...).Want(t, 0).Stdout
	}
	rest, budgets := get("nodes,pods,deployments,replicasets", "-o=yaml"), get("pdb", "-o=yaml")
	r.Patch(fixPDBs, "shop/web", "{spec: {minAvailable: 3}}")
	files := fstest.MapFS{}
	for name, content := range map[string]string{
		"rest.yaml": rest, "pdb.yaml": budgets, "empty.yaml": "",
		"no-nodes.yaml":   get("pods,deployments,replicasets", "-o=yaml"),
		"one-node.yaml":   get("nodes", "--field-selector=metadata.name=new-1", "-o=yaml"),
		"target.yaml":     get("nodes", "--field-selector=metadata.name=old-1", "-o=yaml"),
		"chatter.yaml":    "Pulled: example.com/charts/web:1.0\nDigest: sha256:00\nWarning: this version is old\n---\n" + budgets,
		"long.yaml":       "a: " + strings.Repeat("x", 40<<20),
		"dense.yaml":      "a: [" + strings.Repeat("1,", 5<<20) + "]",
		"table/rest.yaml": rest, "table/list.yaml": get("pdb"),
		"error/rest.yaml": rest, "error/list.json": "error: You must be logged in to the server (Unauthorized)\n",
		"twice/rest.yaml": rest, "twice/a.yaml": budgets, "twice/b.yaml": get("pdb", "-o=yaml"), "twice/metrics.json": "{ no",
	} {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	dir := t.TempDir()
	r.Must(os.CopyFS(dir, files))
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	r.Must(writer.AddFS(os.DirFS(filepath.Join(dir, "twice"))))
	r.Must(writer.Close())
	r.Must(os.WriteFile(filepath.Join(dir, "twice.zip"), archive.Bytes(), 0o600))

	for name, tc := range map[string]struct {
		line string
		code int
		says string
	}{
		"the clean files":        {"audit --from rest.yaml --from pdb.yaml", 1, "pdb-zero-budget"},
		"an empty pipe":          {"audit --from - --from rest.yaml", 2, "standard input"},
		"an empty file":          {"audit --from rest.yaml --from empty.yaml", 2, "empty.yaml"},
		"a table in a folder":    {"audit --from table", 2, "list.yaml"},
		"an error in a folder":   {"audit --from error", 2, "list.json"},
		"a node that is absent":  {"plan --all-nodes --from no-nodes.yaml --from one-node.yaml --from pdb.yaml", 2, "old-1"},
		"another node is absent": {"plan old-1 --from no-nodes.yaml --from target.yaml --from pdb.yaml --details", 1, `lack:\s+new-1`},
		"two generations":        {"plan old-1 --details --from twice", 1, "metrics.json"},
		"a zip":                  {"plan old-1 --from twice.zip", 1, "3 of 2 must stay"},
		"a tool's own lines":     {"plan old-1 --from rest.yaml --from chatter.yaml", 1, "pdb-zero-budget"},
		"a long line":            {"audit --from long.yaml", 2, "line .*limit"},
		"dense YAML":             {"audit --from dense.yaml", 2, "limit"},
	} {
		t.Run(name, func(t *testing.T) {
			fixWantSaid(t, lab.Offline(t, strings.Fields(tc.line)...).In(dir).Run().Want(t, tc.code), tc.says)
		})
	}
}
