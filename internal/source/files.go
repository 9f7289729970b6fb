package source

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// The limits are far above what a dump of the largest supported cluster needs.
const (
	mostFileBytes   = 16 << 30
	mostObjectBytes = 32 << 20
	mostDepth       = 200
	// mostAliasBytes bounds what the aliases of one YAML file may add to it.
	mostAliasBytes = 32 << 20
)

// Files reads files, folders and standard input.
type Files struct {
	Paths []string
	Stdin io.Reader
	// DefaultNamespace is for objects that name none; empty means "default".
	DefaultNamespace string
	// Now stands for the time of the dump, unless it is a snapshot.
	Now time.Time
}

// Snapshot reads everything.
func (f Files) Snapshot() (*snapshot.Snapshot, error) {
	builder := snapshot.NewBuilder()
	c := newCollector(builder.Add, cmp.Or(f.DefaultNamespace, metav1.NamespaceDefault))
	for _, path := range f.Paths {
		if err := f.readPath(c, path); err != nil {
			return nil, err
		}
	}
	if c.objects == 0 {
		return nil, fmt.Errorf("no Kubernetes objects in %s; give YAML or JSON from kubectl get, helm template or drainguard snapshot", f.names())
	}
	s := builder.Build(c.finish(f))
	if f.DefaultNamespace != "" {
		return s, nil
	}
	return s, checkNamespaces(s, c.defaulted)
}

const standardInput = "standard input"

func (f Files) names() string {
	names := slices.Clone(f.Paths)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = standardInput
	}
	return strings.Join(names, ", ")
}

func (c *collector) finish(f Files) snapshot.Header {
	if c.header != nil {
		return *c.header
	}
	header := snapshot.Header{Context: f.names(), TakenAt: f.Now, Scalable: c.scalable}
	for _, k := range kinds {
		// Most clusters have none of a custom kind. Only for policies does that need saying.
		if !c.seen[k.name] && k.name != snapshot.KindConfigMap && (!k.custom() || k.name == snapshot.KindClusterPolicy) {
			header.Absent = append(header.Absent, k.name)
		}
	}
	return header
}

// checkNamespaces refuses to guess when a missing namespace decides whether a PDB selects a workload.
func checkNamespaces(s *snapshot.Snapshot, defaulted map[snapshot.Ref]bool) error {
	if len(defaulted) == 0 {
		return nil
	}
	for _, pdb := range s.Budgets {
		ref, selector := snapshot.BudgetRef(pdb), snapshot.Selector(pdb.Spec.Selector)
		var elsewhere *snapshot.Workload
		atHome := selector.Empty()
		for _, w := range s.Workloads {
			if selector.Matches(labels.Set(w.PodLabels)) {
				if atHome = atHome || w.Namespace == pdb.Namespace; defaulted[ref] != defaulted[w.Ref] {
					elsewhere = w
				}
			}
		}
		if place := s.PlaceOf(ref); elsewhere != nil && !atHome {
			return fmt.Errorf("%s:%d: PDB %s would select %s %s, but only one of the two names a namespace; say where they are installed with --default-namespace",
				place.File, place.Line, pdb.Name, elsewhere.Kind, elsewhere.Name)
		}
	}
	return nil
}

func (f Files) readPath(c *collector, path string) error {
	if path == "-" {
		return c.readStream(standardInput, f.Stdin, named)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return c.readFile(path, named)
	}
	// The separator makes WalkDir follow a root that is a link.
	root := filepath.Clean(path) + string(filepath.Separator)
	return filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		hidden := file != root && strings.HasPrefix(filepath.Base(file), ".")
		switch extension := strings.ToLower(filepath.Ext(strings.TrimSuffix(file, ".gz"))); {
		case err != nil:
			return cannotRead(file, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case hidden || entry.IsDir() || entry.Name() == "logs.txt":
			return nil
		case !entry.Type().IsRegular() && !linksToFile(file):
			return fmt.Errorf("%s is neither a file nor a real folder; name it with its own --from, or move it away", file)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, extension):
			return c.readFile(file, found)
		}
		return c.readFile(file, stray)
	})
}

func linksToFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// standing is how sure we are that a file is meant for us.
type standing int

const (
	// named files must hold nothing but Kubernetes objects.
	named standing = iota
	// found files have a data extension, in a folder. They must parse, but may hold other data.
	found
	// stray files are read only if they start as an object does.
	stray
)

func cannotRead(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w; check the path given to --from", path, err)
}

func (c *collector) readFile(path string, how standing) error {
	file, err := os.Open(path)
	if err != nil {
		return cannotRead(path, err)
	}
	defer func() { _ = file.Close() }()
	return c.readStream(path, file, how)
}

var (
	startsAsJSON   = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*["}]|\]|\{\s*$)`)
	startsAsObject = regexp.MustCompile(`^(\s|#[^\n]*|---|%YAML[^\n]*|[{\[]|- )*"?(apiVersion|kind|metadata|items|spec)"?\s*:`)
)

func (c *collector) readStream(name string, raw io.Reader, how standing) error {
	const window = 64 << 10
	buffered := bufio.NewReaderSize(raw, window)
	raw = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return fmt.Errorf("%s is a damaged gzip file: %w; make it again", name, err)
		}
		raw = unzipped
	}
	text := bufio.NewReaderSize(transform.NewReader(&capped{raw, mostFileBytes}, unicode.BOMOverride(unicode.UTF8.NewDecoder())), window)
	head, err := text.Peek(window)
	if how == stray && !startsAsObject.Match(head) {
		return nil
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is cut short or unreadable: %w; make it again", name, err)
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return fmt.Errorf("%s is not text, or is UTF-16 without a byte-order mark; save it as UTF-8", name)
	}
	if start := bytes.TrimSpace(head); bytes.HasPrefix(start, []byte("//")) || bytes.HasPrefix(start, []byte("```")) {
		return fmt.Errorf("%s:1: it starts with a // comment or a Markdown fence, which neither JSON nor YAML has; remove that", name)
	}
	c.file, c.lenient = name, how != named
	if startsAsJSON.Match(head) && !bytes.Contains(head, []byte("\n---")) && !bytes.Contains(head, []byte("\n#")) {
		return c.readJSON(text, 1)
	}
	return c.readYAML(text)
}

// capped fails, where io.LimitReader would quietly end.
type capped struct {
	from io.Reader
	left int64
}

func (c *capped) Read(buffer []byte) (int, error) {
	n, err := c.from.Read(buffer)
	if c.left -= int64(n); c.left < 0 {
		return n, fmt.Errorf("it is larger than the limit of %d GiB", mostFileBytes>>30)
	}
	return n, err
}
