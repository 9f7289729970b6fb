package source

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlPart is a document, or a chunk of a list's items. It is parsed on a goroutine of its own, so it only reads the collector.
type yamlPart struct {
	*collector
	converter
	text []byte
	// offset is how many of the file's lines come before text, and skipped how many of those were chunks of its own list.
	offset, skipped int
	takes           []take
}

// prepare parses the part, and returns what takes its objects and then its error.
func (p *yamlPart) prepare(read func(*yamlPart, *yaml.Node) error) take {
	root, err := p.parse()
	if root != nil {
		err = read(p, root)
	}
	return func() error {
		for _, take := range p.takes {
			if err := take(); err != nil {
				return err
			}
		}
		return err
	}
}

var lineInError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// parse returns nil for a document with no content.
func (p *yamlPart) parse() (*yaml.Node, error) {
	if countValues(p.text) > maxYAMLValues {
		return nil, p.errorAt(p.offset+1, "one YAML object has more than the limit of %d values; save it as JSON", maxYAMLValues)
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(p.text))
	err := decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&second)
		if err == nil {
			return nil, p.errorAt(second.Line+p.offset, "another document starts here; put a line of --- before it")
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, p.malformed(err)
	}
	if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
		return nil, nil
	}
	return document.Content[0], nil
}

// countValues is an estimate from above, by the signs that can come before a value.
func countValues(text []byte) int {
	count := 0
	for _, sign := range []string{",", ":", "[", "{", "- ", "-\n", "? "} {
		count += bytes.Count(text, []byte(sign))
	}
	return count
}

// malformed rewords a parser error. The parser gives the line only in its message, and counts from the start of text.
func (p *yamlPart) malformed(err error) error {
	line := 1
	message := err.Error()
	if match := lineInError.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = strings.TrimPrefix(message, match[0])
	}
	if bytes.ContainsRune(p.text, '\u00a0') {
		message += " (it contains a no-break space, as text copied from a web page does)"
	}
	return p.errorAt(max(line, 1)+p.offset,
		"malformed YAML: %s; correct it, or make the file again if it is cut short", message)
}

func (p *yamlPart) readDocument(root *yaml.Node) error {
	if root.Kind != yaml.SequenceNode {
		return p.readObject(root)
	}
	for _, element := range root.Content {
		if err := p.readObject(element); err != nil {
			return err
		}
	}
	return nil
}

// helmSource is the comment that helm template puts above each document.
var helmSource = regexp.MustCompile(`(?m)^# Source: (.+)\n`)

func (p *yamlPart) readObject(root *yaml.Node) error {
	t := typeOf(root)
	items := member(root, "items")
	// A file may be cut short inside the word "List".
	if items != nil && (strings.HasPrefix("List", t.kind) || t.isList()) {
		return p.readList(root, items, t)
	}
	doc, err := p.toObject(root)
	if err != nil {
		return err
	}
	if match := helmSource.FindSubmatch(p.text[:min(len(p.text), 1024)]); match != nil {
		doc.template = string(match[1])
	}
	doc.decodeAhead(typeName{})
	p.takes = append(p.takes, func() error { return p.addDocument(doc, false) })
	return nil
}

// readList converts a list's envelope apart from its items, which it takes one by one.
func (p *yamlPart) readList(root, items *yaml.Node, t typeName) error {
	detached := *items
	*items = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	envelope, err := p.toObject(root)
	if err != nil {
		return err
	}
	p.takes = append(p.takes, func() error { return p.checkFormat(envelope) })
	if err := p.readItems(&detached, t); err != nil {
		return err
	}
	// The offset includes the lines that were read as chunks, but the list starts before them.
	whole := rawObject{json: envelope.json, line: envelope.line - p.skipped}
	p.takes = append(p.takes, func() error { return p.addDocument(whole, true) })
	return nil
}

func (p *yamlPart) readChunk(items *yaml.Node) error { return p.readItems(items, typeName{}) }

func (p *yamlPart) readItems(items *yaml.Node, list typeName) error {
	if items.Kind != yaml.SequenceNode && items.ShortTag() != "!!null" {
		return p.errorAt(items.Line+p.offset, "items is not a list; check its indentation")
	}
	for _, node := range items.Content {
		item, err := p.toObject(node)
		if err != nil {
			return err
		}
		p.takes = append(p.takes, p.prepareItems([]rawObject{item}, list))
	}
	return nil
}

func (p *yamlPart) toObject(node *yaml.Node) (rawObject, error) {
	t := typeOf(node)
	_, wanted := t.plannerKind()
	// Helm charts often repeat keys, so that is an error only in objects that the planner may read.
	p.strict = wanted || t.kind == "" || t.isList()
	encoded, err := p.appendValue(nil, node, 0)
	if nodeErr, ok := errors.AsType[*nodeError](err); ok {
		return rawObject{}, p.errorAt(nodeErr.line+p.offset, "%w", nodeErr.cause)
	}
	return rawObject{json: encoded, line: node.Line + p.offset}, err
}
