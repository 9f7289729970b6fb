// Package settings turns what a user gives by name, in any front end, into the engine's options.
// It also reads the config file, which the front ends share.
package settings

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/drainguard/drainguard/internal/option"
)

// Values are the settings that were given, as text. One that is not there has the engine's default.
type Values map[option.Name][]string

// Text is a setting's one value, or empty.
func (v Values) Text(name option.Name) string { return cmp.Or(v[name]...) }

// Names reads a list whose values may also be separated by commas or spaces.
func (v Values) Names(name option.Name) []string { return SplitNames(v[name]...) }

// SplitNames takes lists apart.
func SplitNames(values ...string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// IsBlank reports whether a value has no name in it, as when a shell variable was not set.
func IsBlank(value string) bool { return len(SplitNames(value)) == 0 }

// OneOf takes the first choice as the default.
func (v Values) OneOf(name option.Name, choices ...string) (string, error) {
	value := cmp.Or(v.Text(name), choices[0])
	if !slices.Contains(choices, value) {
		return "", fmt.Errorf("%s is %q; use %s", name, value, strings.Join(choices, " or "))
	}
	return value, nil
}

// URL never repeats the value in its error: a chat webhook's address is a secret.
func (v Values) URL(name option.Name) (string, error) {
	address := v.Text(name)
	if address == "" {
		return "", nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return "", fmt.Errorf("%s is not an http:// or https:// address; correct it", name)
	}
	return address, nil
}

// reader keeps the first fault, so that options can be filled in one expression.
type reader struct {
	Values
	err error
}

func (r *reader) note(err error) { r.err = cmp.Or(r.err, err) }

// parsed is nil for a setting that was not given.
func parsed[T any](r *reader, name option.Name, parse func(string) (T, error)) *T {
	text := r.Text(name)
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		r.note(fmt.Errorf("%s takes %s", name, Kinds[name]))
	}
	return &value
}

func (r *reader) choice(name option.Name) *bool {
	return parsed(r, name, strconv.ParseBool)
}

func (r *reader) on(name option.Name) bool { return ptr.Deref(r.choice(name), false) }

func (r *reader) number(name option.Name) *int { return parsed(r, name, strconv.Atoi) }

func (r *reader) duration(name option.Name) *time.Duration {
	return parsed(r, name, time.ParseDuration)
}

func (r *reader) oneOf(name option.Name, choices ...string) string {
	value, err := r.OneOf(name, choices...)
	r.note(err)
	return value
}

// selector is nil for a blank text.
func (r *reader) selector(name option.Name, text string) labels.Selector {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	selector, err := labels.Parse(text)
	if err != nil {
		r.note(fmt.Errorf("%s %q is not a label selector: %w; write it as key=value", name, text, err))
	}
	return selector
}
