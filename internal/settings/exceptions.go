package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plan/finding"
)

// parseException reads RULE[:NAMESPACE[/NAME]].
func parseException(text string) (finding.Exception, error) {
	e := finding.ParseException(text)
	if e.String() != text {
		// With an unset shell variable, "rule:$NS" must not accept the rule everywhere.
		return e, fmt.Errorf("%q lacks a part; write it as RULE, RULE:NAMESPACE or RULE:NAMESPACE/NAME", text)
	}
	return e, engine.CheckException(e)
}

// exceptionsIn reads the allow list of a config file.
func exceptionsIn(list *yaml.Node) (finding.Exceptions, error) {
	var entries []yaml.Node
	if list.Kind == yaml.ScalarNode && list.Tag != "!!null" {
		entries = []yaml.Node{*list}
	} else if err := list.Decode(&entries); err != nil {
		return nil, errors.New("allow takes a list; start each entry with '- rule:'")
	}
	var all finding.Exceptions
	for _, entry := range entries {
		e, err := exceptionIn(&entry)
		if err != nil {
			return nil, fmt.Errorf("allow, in the entry at line %d: %w", entry.Line, err)
		}
		all = append(all, e)
	}
	return all, nil
}

func exceptionIn(entry *yaml.Node) (finding.Exception, error) {
	var text string
	if entry.Decode(&text) == nil {
		return parseException(text)
	}
	var fields map[string]string
	if err := entry.Decode(&fields); err != nil {
		return finding.Exception{}, errors.New("give each of rule, namespace, name, reason and until at most once, with one value")
	}
	e := finding.Exception{
		Rule:      finding.RuleID(fields["rule"]),
		Namespace: fields["namespace"],
		Name:      fields["name"],
		Reason:    fields["reason"],
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains([]string{"rule", "namespace", "name", "reason", "until"}, key) {
			return e, fmt.Errorf("unknown key %q; use rule, namespace, name, reason and until", key)
		}
		// A key that was left empty would widen the exception.
		if key != "reason" && IsBlank(fields[key]) {
			return e, fmt.Errorf("%s is empty: give it a value, or leave it out", key)
		}
	}
	if e.Rule == "" {
		return e, errors.New("it has no rule; 'drainguard explain' lists them")
	}
	var err error
	e.Until, err = parseUntil(fields["until"])
	return e, errors.Join(err, engine.CheckException(e))
}

// parseUntil takes a date to include that day, in UTC.
func parseUntil(text string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return moment, errors.New("until takes a date such as 2030-01-31, or a time such as 2030-01-31T18:00:00Z")
	}
	return moment, nil
}
