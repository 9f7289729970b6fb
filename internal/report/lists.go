package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/report/wording"
)

func first[T any](count int, items []T) []T { return items[:min(count, len(items))] }

// mapped never returns nil, so JSON has [] for no items.
func mapped[T, U any](items []T, convert func(T) U) []U {
	all := make([]U, len(items))
	for i, item := range items {
		all[i] = convert(item)
	}
	return all
}

// filtered returns a copy with only the items to keep.
func filtered[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// grouped gathers a value of each item under its key. The keys come in the order in which they first appear.
func grouped[T any, K comparable, V any](items []T, split func(T) (K, V)) (keys []K, groups map[K][]V) {
	groups = map[K][]V{}
	for _, item := range items {
		key, value := split(item)
		keys = append(keys, key)
		groups[key] = append(groups[key], value)
	}
	return distinct(keys), groups
}

func distinct[T comparable](items []T) []T { return distinctBy(items, func(item T) T { return item }) }

// distinctBy keeps the first item with each key.
func distinctBy[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}

func distinctRemedies(remedies []wording.Advice) []wording.Advice {
	return distinctBy(remedies, func(r wording.Advice) string { return r.Text + Shell(r.Command) })
}

// withOneException puts one line in place of the exceptions that are advised for several workloads.
func withOneException(remedies []wording.Advice, words wording.Style) []wording.Advice {
	counts := map[finding.RuleID]int{}
	for _, remedy := range remedies {
		counts[remedy.Accepts]++
	}
	remedies = distinctBy(remedies, func(r wording.Advice) string { return cmp.Or(string(r.Accepts), r.Text+Shell(r.Command)) })
	for i, remedy := range remedies {
		if remedy.Accepts != "" && counts[remedy.Accepts] > 1 {
			noun, scope := "workload", ":NS/NAME"
			if remedy.Accepts == finding.NotUnderstood {
				noun, scope = "resource", ":ADDRESS"
			}
			exception := words.Option(option.Allow, string(remedy.Accepts)+scope)
			remedies[i].Text = fmt.Sprintf("To accept this for a %s, pass %s.", noun, exception)
			if remedy.OfDisk {
				const format = "To accept this for a claim, pass %s. For a volume without one, leave NS out."
				remedies[i].Text = fmt.Sprintf(format, exception)
			}
		}
	}
	return remedies
}

// capOn is the usual cap of a list, or none on a page that folds.
func capOn(p page, usual int) int {
	if p.folds() {
		return unlimited.rows
	}
	return usual
}

// andMore ends a list that has a line or a row for each item. It says how many a cap has left out.
func andMore(p page, count, shown int) {
	p.endList(min(count, shown))
	if count > shown {
		p.line(1, "", fmt.Sprintf("And %d more; see --details.", count-shown))
	}
}

// foldNames follows a line that has named only the first few.
func foldNames(p page, names []string, named int) {
	if len(names) > named {
		p.fold(fmt.Sprintf("All %d", len(names)), func() { p.line(1, "", strings.Join(names, ", ")) })
	}
}

// oneIf turns a condition into a number, to count or to sort by.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
