package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML parser needs thirty times a document's size, so a long list is
// handed to it in chunks. Aliases cannot reach across them, but no list this
// long is written by hand.
const yamlChunkBytes = 2 << 20

// yamlStream cuts a file into documents, and a long list into chunks of items.
type yamlStream struct {
	*collector
	converter
	// text is the document so far, from firstLine, without the items already read.
	text      []byte
	firstLine int
	list      listProgress
}

type listProgress struct {
	// start is where in text the items begin; 0 outside a list.
	start int
	// line is the file's line at start.
	line int
	// skipped is how many lines were read as chunks and removed from text.
	skipped int
	// dash is how this list starts an item, indentation included.
	dash string
}

func (c *collector) readYAML(from *bufio.Reader, firstLine int) error {
	s := &yamlStream{collector: c, firstLine: firstLine}
	var line []byte
	for number := firstLine; ; {
		part, err := from.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case len(line) > maxObjectBytes:
			return c.errorAt(number, "this line is longer than the limit of %d MiB; save the objects as JSON", maxObjectBytes>>20)
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return c.errorAt(number, "the file is cut short or unreadable: %w; make it again", err)
		case err != nil:
			return s.finish(line, number)
		}
		if err := s.takeLine(line, number); err != nil {
			return err
		}
		line = line[:0]
		number++
	}
}

// finish takes what follows the last newline.
func (s *yamlStream) finish(rest []byte, number int) error {
	if len(rest) > 0 {
		if err := s.takeLine(rest, number); err != nil {
			return err
		}
	}
	if err := s.readDocument(); err != nil {
		return err
	}
	return s.checkLastObject(len(rest) == 0)
}

// checkLastObject refuses a YAML file whose last object looks cut short.
func (c *collector) checkLastObject(endsWithNewline bool) error {
	missing := c.current.lastMissing
	if missing.name == "" || (missing.optional && endsWithNewline) {
		return nil
	}
	return c.errorAt(c.current.last.Line, "the last object has no %s, so the file looks cut short; "+
		"make it again, or complete the object and end the file with a newline", missing.name)
}

// redacted is what Troubleshoot puts in place of a secret. It adds no quotes, so YAML takes it for an alias.
var redacted = []byte(" ***HIDDEN***")

func (s *yamlStream) takeLine(line []byte, number int) error {
	line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	// Files joined with cat keep their byte-order marks.
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if bytes.HasPrefix(line, []byte("%YAML")) || chatter.Match(line) {
		line = nil
	}
	if bytes.Contains(line, redacted) {
		line = bytes.ReplaceAll(line, redacted, []byte(" HIDDEN"))
	}
	if startsDocument(line) {
		if err := s.readDocument(); err != nil {
			return err
		}
		s.text = s.text[:0]
		s.firstLine = number
		s.list = listProgress{}
	} else if err := s.followList(line, number); err != nil {
		return err
	}
	s.text = append(s.text, line...)
	s.text = append(s.text, '\n')
	if string(line) == "items:" && s.list.skipped == 0 {
		s.list = listProgress{start: len(s.text), line: number + 1}
	}
	if len(s.text) > maxObjectBytes {
		return s.errorAt(s.firstLine, "%w", errTooLarge)
	}
	return nil
}

func startsDocument(line []byte) bool {
	marker := string(line[:min(len(line), 4)])
	return marker == "---" || marker == "--- " || marker == "---\t"
}

// followList notices where a top-level list ends. When an item starts and a chunk's worth has piled up, it reads
// the items before it.
func (s *yamlStream) followList(line []byte, number int) error {
	list := &s.list
	content := bytes.TrimLeft(line, " ")
	if list.start == 0 || len(content) == 0 || content[0] == '#' {
		return nil
	}
	indent := line[:len(line)-len(content)]
	if list.dash == "" {
		list.dash = string(indent) + "- "
	}
	if !bytes.HasPrefix(line, []byte(list.dash)) {
		if len(indent) == 0 && content[0] != '-' {
			// The next top-level key ends the list.
			list.start = 0
		}
		return nil
	}
	if len(s.text)-list.start > yamlChunkBytes {
		return s.readChunk(number)
	}
	return nil
}

// readChunk reads the items before the line nextLine, and removes them from the text.
func (s *yamlStream) readChunk(nextLine int) error {
	list := &s.list
	offset := list.line - 1
	items, err := s.parse(s.text[list.start:], offset)
	if err != nil {
		return err
	}
	// A chunk may be nothing but comments.
	if items != nil {
		if err := s.readItems(items, typeName{}, offset); err != nil {
			return err
		}
	}
	s.text = s.text[:list.start]
	list.skipped += nextLine - list.line
	list.line = nextLine
	return nil
}

var lineInError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// parse returns nil for a document with no content.
func (s *yamlStream) parse(text []byte, offset int) (*yaml.Node, error) {
	if countValues(text) > maxYAMLValues {
		return nil, s.errorAt(offset+1, "one YAML object has more than the limit of %d values; save it as JSON", maxYAMLValues)
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&second)
		if err == nil {
			return nil, s.errorAt(second.Line+offset, "another document starts here; put a line of --- before it")
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, s.malformed(err, text, offset)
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
func (s *yamlStream) malformed(err error, text []byte, offset int) error {
	line := 1
	message := err.Error()
	if match := lineInError.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = strings.TrimPrefix(message, match[0])
	}
	if bytes.ContainsRune(text, '\u00a0') {
		message += " (it contains a no-break space, as text copied from a web page does)"
	}
	return s.errorAt(max(line, 1)+offset,
		"malformed YAML: %s; correct it, or make the file again if it is cut short", message)
}

func (s *yamlStream) readDocument() error {
	offset := s.firstLine - 1 + s.list.skipped
	root, err := s.parse(s.text, offset)
	if root == nil {
		return err
	}
	if root.Kind != yaml.SequenceNode {
		return s.readObject(root, offset)
	}
	for _, element := range root.Content {
		if err := s.readObject(element, offset); err != nil {
			return err
		}
	}
	return nil
}

func (s *yamlStream) readObject(root *yaml.Node, offset int) error {
	t := typeOf(root)
	items := member(root, "items")
	// A file may be cut short inside the word "List".
	if items != nil && (strings.HasPrefix("List", t.kind) || t.isList()) {
		return s.readList(root, items, t, offset)
	}
	doc, err := s.toObject(root, offset)
	if err != nil {
		return err
	}
	return s.addDocument(doc, false)
}

// readList converts a list's envelope apart from its items, which it takes one by one.
func (s *yamlStream) readList(root, items *yaml.Node, t typeName, offset int) error {
	detached := *items
	*items = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	envelope, err := s.toObject(root, offset)
	if err != nil {
		return err
	}
	if err := s.checkFormat(envelope); err != nil {
		return err
	}
	if err := s.readItems(&detached, t, offset); err != nil {
		return err
	}
	// The offset includes the lines that were read as chunks, but the list starts before them.
	envelope.line -= s.list.skipped
	return s.addDocument(envelope, true)
}

func (s *yamlStream) readItems(items *yaml.Node, list typeName, offset int) error {
	if items.Kind != yaml.SequenceNode && items.ShortTag() != "!!null" {
		return s.errorAt(items.Line+offset, "items is not a list; check its indentation")
	}
	for _, node := range items.Content {
		item, err := s.toObject(node, offset)
		if err != nil {
			return err
		}
		if err := s.addItem(item, list); err != nil {
			return err
		}
	}
	return nil
}

func (s *yamlStream) toObject(node *yaml.Node, offset int) (rawObject, error) {
	t := typeOf(node)
	_, wanted := t.plannerKind()
	// Helm charts often repeat keys, so that is an error only in objects that the planner may read.
	s.strict = wanted || t.kind == "" || t.isList()
	encoded, err := s.appendValue(nil, node, 0)
	if nodeErr, ok := errors.AsType[*nodeError](err); ok {
		return rawObject{}, s.errorAt(nodeErr.line+offset, "%w", nodeErr.cause)
	}
	return rawObject{json: encoded, line: node.Line + offset}, err
}
