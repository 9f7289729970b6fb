package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/snapshot"
)

const maxFileBytes = 1 << 20

// File is a config file. One file serves every command, so it may have settings that a call does not take.
type File struct {
	// Values lack the exceptions. Those add up, so that one for tonight does not drop the team's.
	Values
	Exceptions finding.Exceptions

	path  string
	lines map[option.Name]int
}

// consents are given for one run, and so never by a file.
var consents = []option.Name{option.Yes, option.Config, "stop", option.DeleteBalancers, option.DeleteVolumes, option.DeleteNodeClaims}

// ReadFile returns an empty File for an empty path. No error repeats a value, as one may be a token.
func ReadFile(path string) (File, error) {
	file := File{Values: Values{}, path: path, lines: map[option.Name]int{}}
	if path == "" {
		return file, nil
	}
	entries, err := readEntries(path)
	if err != nil {
		return file, fmt.Errorf("%s %s: %w", option.Config, path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		value := entries[name]
		file.lines[name] = value.Line
		if err := file.add(name, &value); err != nil {
			return file, file.Fault(name, err)
		}
	}
	return file, nil
}

// Fault says where in the file a setting is wrong.
func (f File) Fault(name option.Name, err error) error {
	return fmt.Errorf("%s %s: line %d: %w", option.Config, f.path, f.lines[name], err)
}

func readEntries(path string) (map[option.Name]yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; check the path", errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w; name a YAML file", errors.Unwrap(err))
	}
	if len(text) > maxFileBytes {
		return nil, errors.New("it is larger than 1 MiB; check that it is the right file")
	}

	var entries map[option.Name]yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil:
			// The parser quotes a value that it takes for an alias.
			problem, _, _ := strings.Cut(err.Error(), " '")
			return nil, fmt.Errorf("%s; save it as valid YAML in UTF-8", problem)
		case document.Content[0].Tag == "!!null":
			continue
		case entries != nil:
			return nil, fmt.Errorf("line %d: a second document starts; put all settings in one", document.Line)
		case document.Content[0].Kind != yaml.MappingNode:
			return nil, errors.New("it is not a YAML mapping; write one flag a line, as in 'fix: true'")
		}
		if err := document.Decode(&entries); err != nil {
			return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
		}
	}
}

func (f *File) add(name option.Name, value *yaml.Node) (err error) {
	key := string(name)
	switch kind, known := Kinds[name]; {
	case !known:
		// Without a space after its colon, a key takes its value in.
		if end := strings.IndexAny(key, ":= "); end >= 0 {
			key = key[:end] + "..."
		}
		return fmt.Errorf("unknown key %q (did you mean %s?)", key, Nearest(key))
	case slices.Contains(consents, name):
		return fmt.Errorf("%s cannot come from a file; pass %s, or set %s", key, name, Variable(name))
	case name == option.Allow:
		f.Exceptions, err = exceptionsIn(value)
	default:
		f.Values[name], err = valuesIn(value, name, kind)
	}
	return err
}

func valuesIn(node *yaml.Node, name option.Name, kind Kind) ([]string, error) {
	values := make([]string, 1)
	err := node.Decode(&values[0])
	if kind == List && err != nil {
		err = node.Decode(&values)
	}
	switch {
	case err != nil:
		return nil, kind.Refusal(name)
	case slices.ContainsFunc(values, IsBlank) || (len(values) == 0 && slices.Contains(NeverEmpty, name)):
		return nil, fmt.Errorf("%s is empty: give it a value, or leave it out", string(name))
	}
	return values, nil
}

// Nearest is the setting whose name is most like a misspelt one.
func Nearest(name string) string {
	var names []string
	for known := range Kinds {
		names = append(names, string(known))
	}
	return snapshot.Nearest(name, names)[0]
}
