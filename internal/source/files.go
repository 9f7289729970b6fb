package source

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/snapshot"
)

// The limits are far above what a dump of the largest supported cluster needs.
const (
	maxFileBytes   = 16 << 30
	maxObjectBytes = 32 << 20
	maxDepth       = 200
	// maxObjectValues bounds what one object takes once it is decoded, which can be hundreds of times its text.
	maxObjectValues = 100_000
	// maxAliasBytes bounds what the aliases of one YAML file may add to it.
	maxAliasBytes = 32 << 20
	// maxYAMLValues bounds the parser's memory, which goes by the number of values and not by their size.
	maxYAMLValues  = 2_000_000
	maxBundleFiles = 1_000_000
)

// Files reads files, folders, archives and standard input.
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
	c.remove = builder.Remove
	for _, path := range f.Paths {
		before := c.objectCount
		if err := f.readPath(c, path); err != nil {
			return nil, err
		}
		// A command that failed leaves an empty file or pipe, and the other inputs would pass without it.
		if c.objectCount == before {
			return nil, fmt.Errorf("no Kubernetes objects in %s; if a command wrote it, see whether that failed. "+
				"Give YAML or JSON from kubectl get, helm template or drainguard snapshot", Files{Paths: []string{path}}.Names())
		}
	}
	header := c.buildHeader(f)
	header.Skipped = c.skipped
	header.Unrendered = c.unrendered
	header.Unread = append(header.Unread, c.unread...)
	s := builder.Build(header)
	if f.DefaultNamespace != "" {
		return s, nil
	}
	return s, checkNamespaces(s, c.defaulted)
}

const standardInput = snapshot.StandardInput

// Names lists the files for people.
func (f Files) Names() string {
	names := slices.Clone(f.Paths)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = standardInput
	}
	return strings.Join(names, ", ")
}

// buildHeader returns the header of a saved snapshot, or else derives one from what the files contained.
func (c *collector) buildHeader(f Files) snapshot.Header {
	if c.header != nil {
		return *c.header
	}
	header := snapshot.Header{Context: f.Names(), TakenAt: f.Now, Scalable: c.scalable, DevicesRead: c.devicesRead()}
	header.Probed.Names = c.names
	for _, scope := range c.partlyNamed {
		delete(c.names, scope)
	}
	for _, k := range kinds {
		if !c.seenKinds[k.name] && absenceMatters(k) {
			header.Absent = append(header.Absent, k.name)
		}
	}
	return header
}

// absenceMatters reports whether the header lists a kind of which the files contain no object. Most clusters have
// none of a given custom kind, so ClusterPolicy is the only custom kind that is listed.
func absenceMatters(k kind) bool {
	if k.custom() {
		return k.name == snapshot.KindClusterPolicy
	}
	return k.name != snapshot.KindConfigMap && !k.ofDevices()
}

// checkNamespaces refuses to guess when a missing namespace decides whether a PDB selects a workload.
func checkNamespaces(s *snapshot.Snapshot, defaulted map[snapshot.Ref]bool) error {
	if len(defaulted) == 0 {
		return nil
	}
	for _, pdb := range s.Budgets {
		if w := ambiguousWorkload(s, pdb, defaulted); w != nil {
			place := s.PlaceOf(snapshot.BudgetRef(pdb))
			return fmt.Errorf("%s:%d: PDB %s would select %s %s, but only one of the two names a namespace; "+
				"say where they are installed with %s",
				place.File, place.Line, pdb.Name, w.Kind, w.Name, option.DefaultNamespace)
		}
	}
	return nil
}

// ambiguousWorkload returns a workload whose labels a PDB matches, where only one of the two names a namespace.
// It returns nil if the PDB's selector is empty, or matches a workload in the PDB's own namespace.
func ambiguousWorkload(
	s *snapshot.Snapshot, pdb *policyv1.PodDisruptionBudget, defaulted map[snapshot.Ref]bool,
) *snapshot.Workload {
	ref := snapshot.BudgetRef(pdb)
	selector := snapshot.Selector(pdb.Spec.Selector)
	if selector.Empty() {
		return nil
	}
	var ambiguous *snapshot.Workload
	for _, w := range s.Workloads {
		if !selector.Matches(labels.Set(w.PodLabels)) {
			continue
		}
		if w.Namespace == pdb.Namespace {
			return nil
		}
		if defaulted[ref] != defaulted[w.Ref] {
			ambiguous = w
		}
	}
	return ambiguous
}

func (f Files) readPath(c *collector, path string) error {
	if path == "-" {
		return c.readInput(standardInput, f.Stdin)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return c.readFolder(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return cannotRead(path, err)
	}
	defer func() { _ = file.Close() }()
	return c.readInput(path, file)
}

func cannotRead(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w; check that path", path, err)
}
