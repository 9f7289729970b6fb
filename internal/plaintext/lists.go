package plaintext

import (
	"fmt"
	"strings"
)

// Listed is the most names that a List has in full.
const Listed = 4

// List joins names, with a count of those past the first few.
func List(names []string) string {
	switch {
	case len(names) > Listed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:Listed-1], ", "), len(names)-Listed+1)
	case len(names) > 1:
		return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
	}
	return strings.Join(names, "")
}

// Named puts a noun in front of a List.
func Named(noun string, names []string) string {
	if len(names) > 1 {
		noun += "s"
	}
	return noun + " " + List(names)
}

// Plural writes a count with its noun.
func Plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// Strings converts values that can name themselves.
func Strings[T any](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
	}
	return texts
}
