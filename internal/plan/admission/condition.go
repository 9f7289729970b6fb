package admission

import (
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// The API server's own limit on one expression.
const costLimit = 1_000_000

var language = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.OptionalTypes(), ext.Strings(), ext.Sets(), ext.TwoVarComprehensions())
})

// conditions are a webhook's CEL match conditions. One that does not parse is nil.
type conditions []cel.Program

func newConditions(sources []admissionv1.MatchCondition) conditions {
	all := make(conditions, len(sources))
	for i, source := range sources {
		if env, err := language(); err == nil {
			if parsed, issues := env.Parse(source.Expression); issues.Err() == nil {
				all[i], _ = env.Program(parsed, cel.CostLimit(costLimit))
			}
		}
	}
	return all
}

// judge reports whether a condition rules the request out, and if none does, whether all surely hold.
func (c conditions) judge(variables map[string]any) (excluded, sure bool) {
	sure = true
	for _, program := range c {
		var answer ref.Val
		if program != nil {
			answer, _, _ = program.Eval(variables)
		}
		if answer == types.False {
			return true, true
		}
		sure = sure && answer == types.True
	}
	return false, sure
}

// partial is an object of which only some fields are known. Asking for another
// is an error, even in has(), and CEL's && and || get past it where they can.
type partial struct{ traits.Mapper }

func known(fields map[string]any) partial {
	return partial{types.NewStringInterfaceMap(types.DefaultTypeAdapter, fields)}
}

func unknown() ref.Val { return types.NewErr("not known before the request is made") }

func (p partial) Find(key ref.Val) (ref.Val, bool) {
	if value, found := p.Mapper.Find(key); found {
		return value, true
	}
	return unknown(), false
}

func (p partial) Get(key ref.Val) ref.Val {
	value, _ := p.Find(key)
	return value
}

func (p partial) Contains(key ref.Val) ref.Val {
	if value, found := p.Find(key); !found {
		return value
	}
	return types.True
}

func (p partial) Equal(other ref.Val) ref.Val {
	if other == types.NullValue {
		return types.False
	}
	return unknown()
}

// variables is what can be told of a request beforehand.
func (r Request) variables() map[string]any {
	resource := known(map[string]any{"group": r.group, "resource": r.resource})
	kind := known(map[string]any{"kind": r.kind})
	request := map[string]any{
		"operation": string(r.operation), "resource": resource, "requestResource": resource, "kind": kind, "requestKind": kind, "dryRun": false,
	}
	metadata := map[string]any{}
	if r.subresource != "" {
		request["subResource"], request["requestSubResource"] = r.subresource, r.subresource
	}
	if r.namespace != "" && r.namespace != snapshot.AnyNamespace {
		request["namespace"], metadata["namespace"] = r.namespace, r.namespace
	}
	if len(r.labels) > 0 {
		metadata["labels"] = map[string]string(r.labels)
	}
	if r.byKubelet {
		request["userInfo"] = known(map[string]any{"username": "system:node:target", "groups": []string{"system:nodes", "system:authenticated"}})
	}
	object := known(map[string]any{"kind": r.kind, "metadata": known(metadata)})
	variables := map[string]any{"request": known(request), "object": object, "oldObject": object}
	switch r.operation {
	case admissionv1.Create:
		variables["oldObject"] = nil
	case admissionv1.Delete:
		variables["object"] = nil
	}
	return variables
}
