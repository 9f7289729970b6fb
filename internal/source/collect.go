package source

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// collector takes the objects that the JSON and YAML readers find.
type collector struct {
	sink      Sink
	namespace string

	file    string
	lenient bool
	// untyped holds the items of a typed list until its own kind has been read.
	untyped []rawObject
	// last is the latest object of the file, and what it lacks if it looks cut short.
	last  snapshot.Place
	lacks missingPart

	objects   int
	seen      map[string]bool
	defaulted map[snapshot.Ref]bool
	scalable  map[string]bool
	header    *snapshot.Header
}

func newCollector(sink Sink, namespace string) *collector {
	return &collector{sink: sink, namespace: namespace, seen: map[string]bool{}, defaulted: map[snapshot.Ref]bool{}, scalable: map[string]bool{}}
}

type rawObject struct {
	json []byte
	line int
}

const definitionKind = "CustomResourceDefinition"

func (c *collector) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", c.file, line, fmt.Errorf(format, args...))
}

// item takes one entry of a list, of which the type may not be known yet.
func (c *collector) item(item rawObject, list typeName) error {
	t, _ := peekType(item.json)
	if t.kind == "" && list.kind == "" {
		c.untyped = append(c.untyped, rawObject{bytes.Clone(item.json), item.line})
		return nil
	}
	if t.kind == "" {
		t = typeName{list.apiVersion, strings.TrimSuffix(list.kind, "List")}
	}
	if t.isList() {
		return c.readJSON(bytes.NewReader(item.json), item.line)
	}
	return c.object(item, t)
}

// document takes a top-level value, less the items that have been handed to item.
func (c *collector) document(doc rawObject, hadItems bool) error {
	t, familiar := peekType(doc.json)
	untyped := c.untyped
	c.untyped = nil
	switch {
	case !t.isList() && hadItems:
		return c.errorAt(doc.line, "this list has items but no kind, so the file is probably cut short; make it again")
	case !familiar && c.lenient:
		return nil
	case !t.isList():
		return c.object(doc, t)
	}
	c.objects++
	c.seen[strings.TrimSuffix(t.kind, "List")] = true
	for _, item := range untyped {
		if err := c.item(item, t); err != nil {
			return err
		}
	}
	if t.isSnapshot() {
		return c.takeHeader(doc)
	}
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
		return c.errorAt(doc.line, "this snapshot has format version %d, and this release reads up to %d; upgrade drainguard", envelope.FormatVersion, SnapshotFormat)
	}
	return nil
}

func (c *collector) takeHeader(doc rawObject) error {
	var envelope struct {
		Header *snapshot.Header `json:"header"`
	}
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

func (c *collector) object(raw rawObject, t typeName) error {
	if t.kind == "" || t.apiVersion == "" {
		return c.errorAt(raw.line, "this is not a Kubernetes object, as it lacks kind or apiVersion; the file may be cut short, or not be rendered yet")
	}
	c.objects++
	c.last, c.lacks = snapshot.Place{File: c.file, Line: raw.line}, missingPart{}
	k, wanted := t.wanted()
	if !wanted {
		if err := t.checkSpelling(); err != nil {
			return c.errorAt(raw.line, "%w", err)
		}
		return c.other(raw, t)
	}
	object, err := decode(raw.json, k, t)
	if err != nil {
		return c.errorAt(raw.line, "this %s is malformed: %w", t.kind, err)
	}
	c.seen[k.name], c.lacks = true, partMissingFrom(object)
	if k.clusterWide {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(c.namespace)
		c.defaulted[snapshot.Ref{Kind: k.name, Namespace: c.namespace, Name: object.GetName()}] = true
	}
	if !snapshot.Trim(object) {
		return nil
	}
	if err := c.sink(k.name, object, c.last); err != nil {
		return c.errorAt(raw.line, "%w", err)
	}
	return nil
}

// other skips a kind that the planner does not read, unless it says something of what it does.
func (c *collector) other(raw rawObject, t typeName) error {
	var object struct {
		Metadata map[string]any `json:"metadata"`
		Message  any            `json:"message"`
		Spec     any            `json:"spec"`
	}
	if t.kind != definitionKind && t.kind != "Status" {
		if !bytes.Contains(raw.json, []byte(`"metadata"`)) && t.kind != "Kustomization" {
			c.lacks = missingPart{name: "metadata", suspicious: true}
		}
		return nil
	}
	err := json.Unmarshal(raw.json, &object)
	if t.kind == "Status" || err != nil {
		return c.errorAt(raw.line, "this is an error from the API server, not an object (%v); make the file again", cmp.Or(object.Message, any(err)))
	}
	spec, _ := object.Spec.(map[string]any)
	key := snapshot.Text(spec, "names", "kind") + "." + snapshot.Text(spec, "group")
	for _, version := range snapshot.Maps(spec, "versions") {
		c.scalable[key] = c.scalable[key] || snapshot.Field(version, "subresources", "scale") != nil
	}
	return nil
}
