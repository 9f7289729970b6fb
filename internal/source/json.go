package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// jsonStream reads JSON one object at a time, so a list is never in memory whole.
type jsonStream struct {
	*collector
	decoder *jsontext.Decoder
	from    io.Reader
	// lines counts the line that the end of the decoder's buffer is on; pending, the bytes of one value.
	lines, pending int
}

var errTooLarge = fmt.Errorf("one object is larger than the limit of %d MiB", mostObjectBytes>>20)

func (s *jsonStream) Read(buffer []byte) (int, error) {
	if s.pending > mostObjectBytes {
		return 0, errTooLarge
	}
	n, err := s.from.Read(buffer)
	s.lines, s.pending = s.lines+bytes.Count(buffer[:n], []byte("\n")), s.pending+n
	return n, err
}

func (s *jsonStream) line() int { return s.lines - bytes.Count(s.decoder.UnreadBuffer(), []byte("\n")) }

// readJSON reads any number of objects, lists and arrays, one after another.
func (c *collector) readJSON(from io.Reader, firstLine int) error {
	s := &jsonStream{collector: c, from: from, lines: firstLine}
	s.decoder = jsontext.NewDecoder(s)
	for {
		token, err := s.decoder.ReadToken()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return s.malformed(err)
		case token.Kind() == '{':
			err = s.readDocument()
		case token.Kind() == '[' && s.decoder.StackDepth() == 1, token.Kind() == ']', c.lenient:
		default:
			err = c.errorAt(s.line(), "this JSON value is not a Kubernetes object")
		}
		if err != nil {
			return err
		}
	}
}

func (s *jsonStream) malformed(err error) error {
	line := s.line()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		unread := s.decoder.UnreadBuffer()
		line += bytes.Count(unread[:min(len(unread), max(0, int(syntax.ByteOffset-s.decoder.InputOffset())))], []byte("\n"))
		err = syntax.Err
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return s.errorAt(line, "the JSON ends in the middle, so the file is cut short; make it again")
	case errors.Is(err, errTooLarge):
		return s.errorAt(line, "%w", errTooLarge)
	}
	return s.errorAt(line, "malformed JSON: %w; correct it, or make the file again", err)
}

func (s *jsonStream) readValue() (rawObject, error) {
	value, err := s.decoder.ReadValue()
	if err != nil {
		return rawObject{}, s.malformed(err)
	}
	s.pending = 0
	raw := rawObject{value, s.line() - bytes.Count(value, []byte("\n"))}
	if tooDeep(value) {
		return raw, s.errorAt(raw.line, "%w", errTooDeep)
	}
	return raw, nil
}

// tooDeep takes valid JSON. Few values have enough brackets to be worth a close look.
func tooDeep(value []byte) bool {
	if bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= mostDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(value) && depth <= mostDepth; i++ {
		switch c := value[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > mostDepth
}

// readDocument reads the members of an object whose opening brace has been read.
func (s *jsonStream) readDocument() error {
	doc, hadItems := rawObject{json: []byte("{"), line: s.line()}, false
	closed := func() rawObject {
		return rawObject{append(bytes.TrimSuffix(bytes.Clone(doc.json), []byte(",")), '}'), doc.line}
	}
	for {
		token, err := s.decoder.ReadToken()
		if err != nil {
			return s.malformed(err)
		}
		if token.Kind() == '}' {
			return s.document(closed(), hadItems)
		}
		name := token.String()
		if name == "items" && s.decoder.PeekKind() == '[' {
			if t, _ := peekType(closed().json); t.kind == "" || t.isList() {
				if hadItems = true; t.apiVersion == "" {
					t = typeName{}
				}
				if err := s.checkFormat(closed()); err != nil {
					return err
				}
				if err := s.readItems(t); err != nil {
					return err
				}
				continue
			}
		}
		value, err := s.readValue()
		if err != nil {
			return err
		}
		quoted, _ := json.Marshal(name)
		if doc.json = fmt.Appendf(doc.json, "%s:%s,", quoted, value.json); len(doc.json) > mostObjectBytes {
			return s.malformed(errTooLarge)
		}
	}
}

func (s *jsonStream) readItems(list typeName) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return s.malformed(err)
	}
	for s.decoder.PeekKind() != ']' {
		item, err := s.readValue()
		if err == nil {
			err = s.item(item, list)
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return s.malformed(err)
	}
	return nil
}
