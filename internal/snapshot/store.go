package snapshot

import (
	"crypto/sha256"
	"maps"
)

// Stored is an object in the form in which a Snapshot has it. Value is nil for one that Trim drops.
type Stored struct {
	Ref
	Value any
	Place Place
}

// Store is a cluster that changes, from which snapshots can be taken. It is not safe for concurrent use.
// Its values are shared with those snapshots, and must not be changed.
type Store struct {
	builder *Builder
	// changes counts the writes since the shared labels and specs were last cleared of those that nothing uses.
	changes int
}

// NewStore starts from a snapshot, and shares its memory.
func NewStore(s *Snapshot) *Store {
	return &Store{builder: &Builder{objects: maps.Clone(s.objects), labelSets: NewLabelSets(), podSpecs: maps.Clone(s.podSpecs)}}
}

// Convert takes an object that Trim has kept.
func (s *Store) Convert(object Object) any { return s.builder.convert(object) }

// Put adds or replaces an object, or removes it if it has no value.
func (s *Store) Put(object Stored) {
	if object.Value == nil {
		delete(s.builder.objects, object.Ref)
	} else {
		s.builder.objects[object.Ref] = entry{value: object.Value}
	}
	s.changes++
	if s.changes > len(s.builder.objects) {
		s.prune()
	}
}

// Replace puts these in place of all objects of a kind.
func (s *Store) Replace(kind string, all []*Stored) {
	maps.DeleteFunc(s.builder.objects, func(ref Ref, _ entry) bool { return ref.Kind == kind })
	for _, object := range all {
		if object.Value != nil {
			s.builder.objects[object.Ref] = entry{value: object.Value}
		}
	}
	s.prune()
}

// prune keeps a process that runs for months from remembering every spec that it has seen.
func (s *Store) prune() {
	used := map[*PodSpec]bool{}
	for _, object := range s.builder.objects {
		switch value := object.value.(type) {
		case *Pod:
			used[value.Spec] = true
		case *Workload:
			used[value.Template] = true
		}
	}
	maps.DeleteFunc(s.builder.podSpecs, func(_ [sha256.Size]byte, spec *PodSpec) bool { return !used[spec] })
	s.builder.labelSets = NewLabelSets()
	s.changes = 0
}

// All lists the objects of the kinds that are wanted.
func (s *Store) All(wanted func(kind string) bool) []*Stored {
	var all []*Stored
	for ref, object := range s.builder.objects {
		if wanted(ref.Kind) {
			all = append(all, &Stored{Ref: ref, Value: object.value})
		}
	}
	return all
}

// All lists a snapshot's objects. Their values are shared with it, and must not be changed.
func (s *Snapshot) All() []*Stored {
	all := make([]*Stored, 0, len(s.objects))
	for ref, object := range s.objects {
		all = append(all, &Stored{Ref: ref, Value: object.value, Place: object.place})
	}
	return all
}

// Of makes a snapshot of a Store's objects.
func Of(header Header, all []*Stored) *Snapshot {
	b := NewBuilder()
	for _, object := range all {
		value := object.Value
		if pod, isPod := value.(*Pod); isPod {
			// A snapshot links its pods to their label sets and workloads, so it needs its own.
			own := *pod
			own.LabelSet = b.labelSets.Intern(pod.Namespace, pod.Labels)
			value = &own
		}
		b.objects[object.Ref] = entry{value: value, place: object.Place}
	}
	return b.Build(header)
}
