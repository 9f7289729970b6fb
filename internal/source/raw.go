package source

import (
	"strings"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// rawObject is one object as JSON, with the line where it starts.
type rawObject struct {
	json []byte
	line int
	// template is the file of a chart that a comment names.
	template string
	// decoded is set if decodeAhead has done the work.
	decoded snapshot.Object
}

// decodeAhead does the costly part of taking an object, and touches no collector. It leaves any error to be met again then.
func (raw *rawObject) decodeAhead(list typeName) {
	t := raw.typeIn(list)
	if k, wanted := t.plannerKind(); wanted {
		if object, err := decode(raw.json, k, t); err == nil {
			raw.decoded = object
		}
	}
}

// typeIn is an item's own type, or else the one that its list gives it.
func (raw rawObject) typeIn(list typeName) typeName {
	if t, _ := peekType(raw.json); t.kind != "" {
		return t
	}
	return typeName{apiVersion: list.apiVersion, kind: strings.TrimSuffix(list.kind, "List")}
}

func (raw rawObject) object(k kind, t typeName) (snapshot.Object, error) {
	if raw.decoded != nil {
		return raw.decoded, nil
	}
	return decode(raw.json, k, t)
}
