package source

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// collector takes the objects that the JSON and YAML readers find.
type collector struct {
	sink Sink
	// remove takes back an object that the sink was given.
	remove func(snapshot.Ref)
	// divert, if set, gets each object in place of the sink.
	divert func(rawObject, typeName) error
	// namespace is given to namespaced objects that name none.
	namespace string
	current   openFile
	// bundle is set inside a folder or an archive, whose files may contain other data than Kubernetes objects.
	bundle *bundle

	objectCount int
	seenKinds   map[string]bool
	// otherVersion has the device kinds of which an object was passed over, as its version has other fields.
	otherVersion map[string]bool
	// defaulted has the objects that were given the default namespace.
	defaulted map[snapshot.Ref]bool
	scalable  map[string]bool
	names     snapshot.Names
	// partlyNamed are the keys of names to which a file added before it failed.
	partlyNamed []snapshot.Ref
	skipped     []string
	unread      []snapshot.Unread
	unrendered  snapshot.Unrendered
	// header is set once a saved snapshot has been read.
	header *snapshot.Header
}

// openFile is what is known of the file that is being read.
type openFile struct {
	name   string
	isJSON bool
	// implied is the type that the file's name gives to objects without one.
	implied typeName
	// untyped keeps the items of a typed list until the list's own kind has been read.
	untyped []rawObject
	// last is the place of the latest object, and lastMissing is what it lacks if it looks cut short.
	last          snapshot.Place
	lastMissing   missingPart
	hadNeededKind bool
	named         map[snapshot.Ref]bool
}

func newCollector(sink Sink, namespace string) *collector {
	return &collector{
		sink:      sink,
		namespace: namespace,
		seenKinds: map[string]bool{},
		defaulted: map[snapshot.Ref]bool{},
		scalable:  map[string]bool{},
		names:     snapshot.Names{},

		otherVersion: map[string]bool{},
	}
}

func (c *collector) startFile(name string, implied typeName) {
	c.current = openFile{name: name, implied: implied, named: map[snapshot.Ref]bool{}}
}

const crdKind = "CustomResourceDefinition"

func (c *collector) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", c.current.name, line, fmt.Errorf(format, args...))
}

// prepareItems decodes entries of a list, on any goroutine.
func (c *collector) prepareItems(items []rawObject, list typeName) take {
	for i := range items {
		items[i].decodeAhead(list)
	}
	return func() error {
		for _, item := range items {
			if err := c.addItem(item, list); err != nil {
				return err
			}
		}
		return nil
	}
}

// addItem takes one entry of a list, whose type may not be known yet.
func (c *collector) addItem(item rawObject, list typeName) error {
	t := item.typeIn(list)
	if t.kind == "" && list.kind == "" {
		c.current.untyped = append(c.current.untyped, item)
		return nil
	}
	if t.isList() {
		return c.readJSON(bytes.NewReader(item.json), item.line)
	}
	return c.addObject(item, t)
}

// addDocument takes a top-level value, without the items that addItem has already taken.
func (c *collector) addDocument(doc rawObject, hadItems bool) error {
	t, resemblesObject := peekType(doc.json)
	untyped := c.current.untyped
	c.current.untyped = nil
	// In YAML, a missing kind may be the only sign of a cut.
	if implied := c.current.implied; t.kind == "" && c.current.isJSON && implied.kind != "" && (hadItems || resemblesObject) {
		t = implied
		if hadItems {
			t.kind += "List"
		}
	}
	switch {
	case !t.isList() && hadItems:
		return c.errorAt(doc.line, "this list has items but no kind, so the file is probably cut short; make it again")
	case !resemblesObject && c.bundle != nil:
		return nil
	case !t.isList():
		return c.addObject(doc, t)
	}
	c.objectCount++
	c.seenKinds[strings.TrimSuffix(t.kind, "List")] = true
	if err := c.prepareItems(untyped, t)(); err != nil {
		return err
	}
	if t.isSnapshot() {
		return c.takeHeader(doc)
	}
	return c.checkWholeList(doc)
}

// checkWholeList refuses a list that has a continue token.
func (c *collector) checkWholeList(doc rawObject) error {
	var envelope struct {
		Metadata struct {
			Continue string `json:"continue"`
		} `json:"metadata"`
	}
	if json.Unmarshal(doc.json, &envelope) == nil && envelope.Metadata.Continue != "" {
		return c.errorAt(doc.line, "this is only one page of a longer list; fetch it whole, as kubectl get does")
	}
	return nil
}

func (c *collector) checkFormat(doc rawObject) error {
	var envelope struct {
		FormatVersion int `json:"formatVersion"`
	}
	if json.Unmarshal(doc.json, &envelope) == nil && envelope.FormatVersion > SnapshotFormat {
		c.current.hadNeededKind = true
		return c.errorAt(doc.line,
			"this snapshot has format version %d, and this release reads up to %d; upgrade drainguard",
			envelope.FormatVersion, SnapshotFormat)
	}
	return nil
}

func (c *collector) takeHeader(doc rawObject) error {
	var envelope struct {
		Header *snapshot.Header `json:"header"`
	}
	c.current.hadNeededKind = true
	if err := c.checkFormat(doc); err != nil {
		return err
	}
	if err := json.Unmarshal(doc.json, &envelope); err != nil || envelope.Header == nil {
		return c.errorAt(doc.line, "this snapshot's header is missing or damaged; take the snapshot again")
	}
	if c.header != nil && !c.header.TakenAt.Equal(envelope.Header.TakenAt) {
		return c.errorAt(doc.line, "this is a second snapshot, from another time; give only one")
	}
	c.header = envelope.Header
	return nil
}

func (c *collector) addObject(raw rawObject, t typeName) error {
	if c.divert != nil && t.kind != "" {
		return c.divert(raw, t)
	}
	if t.kind == "" || t.apiVersion == "" {
		return c.errorAt(raw.line, "this is not a Kubernetes object, as it lacks kind or apiVersion; "+
			"the file may be cut short, or not be rendered yet")
	}
	c.objectCount++
	c.current.last = snapshot.Place{File: c.current.name, Line: raw.line, Template: raw.template}
	c.current.lastMissing = missingPart{}
	c.noteName(raw, t)
	c.noteInstaller(t)
	k, wanted := t.plannerKind()
	if !wanted {
		if err := t.checkSpelling(); err != nil {
			c.current.hadNeededKind = true
			return c.errorAt(raw.line, "%w", err)
		}
		return c.addOther(raw, t)
	}
	if k.ofDevices() && t.apiVersion != k.resource.GroupVersion().String() {
		c.otherVersion[k.name] = true
		return nil
	}
	c.current.hadNeededKind = c.current.hadNeededKind || k.name != snapshot.KindConfigMap
	object, err := raw.object(k, t)
	if err != nil {
		return c.errorAt(raw.line, "this %s is malformed: %w", t.kind, err)
	}
	c.seenKinds[k.name] = true
	c.current.lastMissing = partMissingFrom(object)
	if k.clusterWide {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(c.namespace)
		c.defaulted[snapshot.RefOf(k.name, object)] = true
	}
	ref := snapshot.RefOf(k.name, object)
	outdated := c.bundle != nil && !c.bundle.keepNewest(ref, object)
	if outdated || !snapshot.Trim(object) {
		return nil
	}
	if err := c.sink(k.name, object, c.current.last); err != nil {
		return c.errorAt(raw.line, "%w", err)
	}
	return nil
}

// noteName records an object that a pod may need. Nothing but its name is decoded.
func (c *collector) noteName(raw rawObject, t typeName) {
	builtin := t.apiVersion == "v1" || strings.HasPrefix(t.apiVersion, "node.k8s.io/")
	if !builtin || !slices.Contains(snapshot.NeededKinds, t.kind) {
		return
	}
	var object struct {
		Metadata struct {
			Name      string            `json:"name"`
			Namespace string            `json:"namespace"`
			Labels    map[string]string `json:"labels"`
		} `json:"metadata"`
	}
	if json.Unmarshal(raw.json, &object) != nil {
		return
	}
	meta := object.Metadata
	// These two are saved by themselves, so they do not show that a namespace's ConfigMaps are all there.
	if meta.Name == snapshot.AutoscalerStatus || meta.Labels[snapshot.StateLabel] != "" {
		return
	}
	scope := snapshot.Ref{Kind: t.kind}
	if t.kind != snapshot.KindRuntimeClass {
		scope.Namespace = cmp.Or(meta.Namespace, c.namespace)
	}
	c.current.named[scope] = true
	c.names[scope] = append(c.names[scope], meta.Name)
}

// addOther takes a kind that the planner does not read. Only CRDs and errors from the API server are decoded.
func (c *collector) addOther(raw rawObject, t typeName) error {
	if t.kind != crdKind && t.kind != "Status" {
		if !bytes.Contains(raw.json, []byte(`"metadata"`)) && t.kind != "Kustomization" {
			c.current.lastMissing = missingPart{name: "metadata", optional: true}
		}
		return nil
	}
	var object struct {
		Metadata map[string]any `json:"metadata"`
		Message  any            `json:"message"`
		Spec     any            `json:"spec"`
	}
	err := json.Unmarshal(raw.json, &object)
	if t.kind == "Status" {
		return c.errorAt(raw.line, "this is an error from the API server, not an object (%v); make the file again", object.Message)
	}
	if err != nil {
		return c.errorAt(raw.line, "this %s is malformed: %w", t.kind, explainDecodeError(err))
	}
	spec, _ := object.Spec.(map[string]any)
	c.noteScaleSubresource(spec)
	return nil
}

// noteScaleSubresource records whether any version of a CRD has a scale subresource.
func (c *collector) noteScaleSubresource(crdSpec map[string]any) {
	key := snapshot.Text(crdSpec, "names", "kind") + "." + snapshot.Text(crdSpec, "group")
	for _, version := range snapshot.Maps(crdSpec, "versions") {
		c.scalable[key] = c.scalable[key] || snapshot.Field(version, "subresources", "scale") != nil
	}
}
