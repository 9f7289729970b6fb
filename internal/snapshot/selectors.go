package snapshot

import (
	"iter"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// AnyNamespace stands for every namespace in the indexes below.
const AnyNamespace = "*"

// Selector converts a selector. An absent or unparsable one matches nothing,
// as it does in the eviction handler (pkg/registry/core/pod/storage/eviction.go
// in kubernetes/kubernetes).
func Selector(selector *metav1.LabelSelector) labels.Selector {
	converted, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return converted
}

// SpecSelector is Selector for one in a PodSpec. Those never change, so each is validated only once.
func (s *Snapshot) SpecSelector(selector *metav1.LabelSelector) labels.Selector {
	converted, known := s.specSelectors.Load(selector)
	if !known {
		converted, _ = s.specSelectors.LoadOrStore(selector, Selector(selector))
	}
	return converted.(labels.Selector)
}

// LabelSet is shared by the pods of one namespace that have the same labels. Selectors
// are matched against label sets, of which there are far fewer than pods.
type LabelSet struct {
	Namespace string
	Labels    labels.Set
}

// indexKey is one label in one namespace. With an empty key it stands for the whole namespace.
type indexKey struct{ namespace, key, value string }

// LabelSets finds label sets by selector.
type LabelSets struct {
	byLabels map[string]*LabelSet
	byLabel  map[indexKey][]*LabelSet
}

// NewLabelSets returns an empty index.
func NewLabelSets() *LabelSets {
	return &LabelSets{byLabels: map[string]*LabelSet{}, byLabel: map[indexKey][]*LabelSet{}}
}

func labelSetKey(namespace string, set map[string]string) string {
	var key strings.Builder
	key.WriteString(namespace)
	for _, name := range slices.Sorted(maps.Keys(set)) {
		key.WriteByte(0)
		key.WriteString(name)
		key.WriteByte(0)
		key.WriteString(set[name])
	}
	return key.String()
}

// Find returns the label set with exactly these labels, or nil.
func (c *LabelSets) Find(namespace string, set map[string]string) *LabelSet {
	return c.byLabels[labelSetKey(namespace, set)]
}

// Intern returns the label set with exactly these labels, adding it if it is new.
func (c *LabelSets) Intern(namespace string, set map[string]string) *LabelSet {
	key := labelSetKey(namespace, set)
	if labelSet := c.byLabels[key]; labelSet != nil {
		return labelSet
	}
	labelSet := &LabelSet{Namespace: namespace, Labels: set}
	c.add(key, labelSet)
	return labelSet
}

func (c *LabelSets) add(key string, labelSet *LabelSet) {
	c.byLabels[key] = labelSet
	for label := range keysOf(labelSet) {
		c.byLabel[label] = append(c.byLabel[label], labelSet)
	}
}

func (c *LabelSets) size() int { return len(c.byLabels) }

// keysOf yields every key under which a label set is indexed, in its own namespace and in AnyNamespace.
func keysOf(labelSet *LabelSet) iter.Seq[indexKey] {
	return func(yield func(indexKey) bool) {
		for _, namespace := range [...]string{labelSet.Namespace, AnyNamespace} {
			if !yield(indexKey{namespace: namespace}) {
				return
			}
			for key, value := range labelSet.Labels {
				if !yield(indexKey{namespace: namespace, key: key, value: value}) {
					return
				}
			}
		}
	}
}

// Select lists the label sets that a selector matches.
func (c *LabelSets) Select(namespace string, selector labels.Selector) []*LabelSet {
	var matched []*LabelSet
	for _, key := range narrowestKeys(namespace, selector, c.byLabel) {
		for _, labelSet := range c.byLabel[key] {
			if selector.Matches(labelSet.Labels) {
				matched = append(matched, labelSet)
			}
		}
	}
	return matched
}

// narrowestKeys picks the selector's requirement with the fewest entries in an
// index, and returns its keys. Every match has one of them.
func narrowestKeys[T any](namespace string, selector labels.Selector, index map[indexKey][]T) []indexKey {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return nil
	}
	best := []indexKey{{namespace: namespace}}
	fewest := -1
	for _, requirement := range requirements {
		if !requiresValue(requirement.Operator()) {
			continue
		}
		var keys []indexKey
		entries := 0
		values := requirement.ValuesUnsorted()
		slices.Sort(values)
		for _, value := range slices.Compact(values) {
			key := indexKey{namespace: namespace, key: requirement.Key(), value: value}
			keys = append(keys, key)
			entries += len(index[key])
		}
		if fewest < 0 || entries < fewest {
			best = keys
			fewest = entries
		}
	}
	return best
}

// requiresValue reports whether an operator matches only the values that it lists.
func requiresValue(op selection.Operator) bool {
	return op == selection.Equals || op == selection.DoubleEquals || op == selection.In
}

// Select lists the pods that a selector matches, sorted.
func (s *Snapshot) Select(namespace string, selector labels.Selector) []*Pod {
	var pods []*Pod
	for _, labelSet := range s.LabelSets.Select(namespace, selector) {
		pods = append(pods, s.PodsWith(labelSet)...)
	}
	slices.SortFunc(pods, func(a, b *Pod) int { return a.Ref().Compare(b.Ref()) })
	return pods
}

// Selectors is the reverse of LabelSets: it finds the selectors that match a pod.
// The zero value is ready to use.
type Selectors[T any] struct {
	byLabel map[indexKey][]selectorEntry[T]
	count   int
}

type selectorEntry[T any] struct {
	selector labels.Selector
	value    T
	position int
}

// Add stores a value under a selector.
func (s *Selectors[T]) Add(namespace string, selector labels.Selector, value T) {
	if s.byLabel == nil {
		s.byLabel = map[indexKey][]selectorEntry[T]{}
	}
	s.count++
	for _, key := range narrowestKeys(namespace, selector, s.byLabel) {
		s.byLabel[key] = append(s.byLabel[key], selectorEntry[T]{selector: selector, value: value, position: s.count})
	}
}

// Matching lists the values whose selectors match, in the order they were added.
func (s *Selectors[T]) Matching(labelSet *LabelSet) []T {
	if s.count == 0 {
		return nil
	}
	var found []selectorEntry[T]
	for key := range keysOf(labelSet) {
		for _, candidate := range s.byLabel[key] {
			if candidate.selector.Matches(labelSet.Labels) {
				found = append(found, candidate)
			}
		}
	}
	slices.SortFunc(found, func(a, b selectorEntry[T]) int { return a.position - b.position })
	values := make([]T, len(found))
	for i := range found {
		values[i] = found[i].value
	}
	return values
}
