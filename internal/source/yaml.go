package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

// The YAML parser needs thirty times a document's size, so a long list is
// handed to it in chunks. Aliases cannot reach across them, but no list this
// long is written by hand.
const yamlChunkBytes = 2 << 20

// yamlStream cuts a file into documents, and a long list into chunks of items.
type yamlStream struct {
	*collector
	parts pipeline
	// expanded estimates the bytes that aliases have added.
	expanded atomic.Int64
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
	return s.parts.finish(s.readLines(from))
}

func (s *yamlStream) readLines(from *bufio.Reader) error {
	var line []byte
	for number := s.firstLine; ; {
		part, err := from.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case len(line) > maxObjectBytes:
			return s.errorAt(number, "this line is longer than the limit of %d MiB; save the objects as JSON", maxObjectBytes>>20)
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return s.errorAt(number, "the file is cut short or unreadable: %w; make it again", err)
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
	if err := s.parts.finish(s.readDocument()); err != nil {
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
	return c.errorAt(c.current.last.Line, "the last object has no %s, so the file looks cut short, or is a patch; "+
		"make it again, render it, or complete the object and end the file with a newline", missing.name)
}

// redacted is what Troubleshoot puts in place of a secret. It adds no quotes, so YAML takes it for an alias.
var redacted = []byte(" ***HIDDEN***")

func (s *yamlStream) takeLine(line []byte, number int) error {
	line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	// Files joined with cat keep their byte-order marks.
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if bytes.HasPrefix(line, []byte("%YAML")) || isChatter(line) {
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

// isChatter looks at the first byte first, since nearly every line is indented.
func isChatter(line []byte) bool { return len(line) > 0 && line[0] != ' ' && chatter.Match(line) }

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
	part := &yamlPart{text: s.text[list.start:], offset: list.line - 1}
	s.text = s.text[:list.start]
	list.skipped += nextLine - list.line
	list.line = nextLine
	return s.submit(part, (*yamlPart).readChunk)
}

func (s *yamlStream) readDocument() error {
	part := &yamlPart{text: s.text, offset: s.firstLine - 1 + s.list.skipped, skipped: s.list.skipped}
	return s.submit(part, (*yamlPart).readDocument)
}

func (s *yamlStream) submit(part *yamlPart, read func(*yamlPart, *yaml.Node) error) error {
	part.collector = s.collector
	part.expanded = &s.expanded
	part.text = bytes.Clone(part.text)
	return s.parts.submit(func() take { return part.prepare(read) })
}
