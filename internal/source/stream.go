package source

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is how much of a file is looked at to tell its format.
const headBytes = 64 << 10

var (
	startsAsJSON   = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*["}]|\]|\{\s*$)`)
	startsAsObject = regexp.MustCompile(`^(\s|#[^\n]*|---|%YAML[^\n]*|[{\[]|- )*"?(apiVersion|kind|metadata|items|spec)"?\s*:`)
)

// chatter is a line that Helm or kubectl prints beside the objects.
var chatter = regexp.MustCompile(`^(Pulled: |Digest: sha256:|Warning: |WARNING: |W\d{4} \d\d:)`)

// readInput reads what the user named: an archive, or a file of nothing but Kubernetes objects.
func (c *collector) readInput(name string, raw io.Reader) error {
	content, err := decompress(name, raw)
	if err != nil {
		return err
	}
	const tarMagicAt = 257
	start, _ := content.Peek(tarMagicAt + len("ustar\x00"))
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return c.inBundle(name, func(b *bundle) error { return b.readZip(raw) })
	case bytes.HasSuffix(start, []byte("\x00ustar\x00")) || bytes.HasSuffix(start, []byte("\x00ustar ")):
		return c.inBundle(name, func(b *bundle) error { return b.readTar(content) })
	}
	c.noteKustomization(name)
	c.startFile(name, typeName{})
	return c.readText(toUTF8(content))
}

// readText reads one file as JSON or as YAML, depending on how it starts.
func (c *collector) readText(text *bufio.Reader) error {
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is cut short or unreadable: %w; make it again", c.current.name, err)
	}
	firstLine := 1
	for chatter.Match(head) {
		line, rest, _ := bytes.Cut(head, []byte("\n"))
		_, _ = text.Discard(len(line) + 1)
		head = rest
		firstLine++
	}
	if err := checkHead(c.current.name, firstLine, head); err != nil {
		return err
	}
	if looksLikeJSON(head) {
		c.current.isJSON = true
		return c.readJSON(text, firstLine)
	}
	return c.readYAML(text, firstLine)
}

var gzipMagic = []byte{0x1f, 0x8b}

// decompress undoes gzip, and limits the size.
func decompress(name string, raw io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReader(raw)
	var content io.Reader = buffered
	if magic, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(magic, gzipMagic) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("%s is a damaged gzip file: %w; make it again", name, err)
		}
		content = unzipped
	}
	return bufio.NewReaderSize(&sizeLimitReader{from: content, left: maxFileBytes}, headBytes), nil
}

// toUTF8 converts as a byte-order mark directs.
func toUTF8(content io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(transform.NewReader(content, unicode.BOMOverride(unicode.UTF8.NewDecoder())), headBytes)
}

func decodeText(name string, raw io.Reader) (*bufio.Reader, error) {
	content, err := decompress(name, raw)
	if err != nil {
		return nil, err
	}
	return toUTF8(content), nil
}

// checkHead names the common mistakes for which a parser would give a confusing error.
func checkHead(name string, line int, head []byte) error {
	if bytes.IndexByte(head, 0) >= 0 {
		return fmt.Errorf("%s is not text, or is UTF-16 without a byte-order mark; "+
			"save it as UTF-8, or pack it as .tar.gz or .zip", name)
	}
	start := bytes.TrimSpace(head)
	if at := commandError.FindIndex(start); at != nil && at[0] == 0 && !startsAsObject.Match(start) {
		return fmt.Errorf("%s:%d: this line is a command's error, not a Kubernetes object; run that command again", name, line)
	}
	if tableHeader.Match(start) {
		return fmt.Errorf("%s:%d: this is kubectl's table, not a Kubernetes object; run kubectl again with -o yaml", name, line)
	}
	if bytes.HasPrefix(start, []byte("//")) || bytes.HasPrefix(start, []byte("```")) {
		return fmt.Errorf("%s:%d: it starts with a // comment or a Markdown fence, "+
			"which neither JSON nor YAML has; remove that", name, line)
	}
	return nil
}

// looksLikeJSON is false for JSON with document markers or comments, which only the YAML parser accepts.
func looksLikeJSON(head []byte) bool {
	return startsAsJSON.Match(head) && !bytes.Contains(head, []byte("\n---")) && !bytes.Contains(head, []byte("\n#"))
}

var errFileTooLarge = fmt.Errorf("it is larger than the limit of %d GiB", maxFileBytes>>30)

// sizeLimitReader fails at the limit, where io.LimitReader would quietly end.
type sizeLimitReader struct {
	from io.Reader
	left int64
}

func (r *sizeLimitReader) Read(buffer []byte) (int, error) {
	n, err := r.from.Read(buffer)
	r.left -= int64(n)
	if r.left < 0 {
		return n, errFileTooLarge
	}
	return n, err
}
