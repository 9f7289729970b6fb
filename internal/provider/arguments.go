package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/settings"
)

// arguments are those of a block, by name.
type arguments map[string]attr.Value

func (a arguments) has(name string) bool { return a[name] != nil && !a[name].IsNull() }

// areKnown is false while any part of these arguments waits for the apply.
func (a arguments) areKnown(ctx context.Context, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		value, err := a[name].ToTerraformValue(ctx)
		return err != nil || !value.IsFullyKnown()
	})
}

func (a arguments) block(name string) arguments {
	object, _ := a[name].(types.Object)
	return object.Attributes()
}

// texts has a list's elements, or else the one value. A null is no value.
func (a arguments) texts(name string) []string { return textsOf(a[name]) }

func (a arguments) text(name string) string { return strings.Join(a.texts(name), ",") }

func textsOf(value attr.Value) (texts []string) {
	if value == nil || value.IsNull() || value.IsUnknown() {
		return nil
	}
	switch value := value.(type) {
	case types.String:
		return []string{value.ValueString()}
	case types.List:
		for _, element := range value.Elements() {
			texts = append(texts, textsOf(element)...)
		}
		return texts
	}
	return []string{value.String()}
}

// argumentFor is a setting's name in HCL.
func argumentFor(name option.Name) string {
	if name == option.ExcludeNamespace {
		return "exclude_namespaces"
	}
	return strings.ReplaceAll(string(name), "-", "_")
}

// values has those of the arguments that are settings. An empty one is refused, as it may be a variable that nobody set.
func (a arguments) values() (settings.Values, error) {
	values := settings.Values{}
	for name := range settings.Kinds {
		for _, text := range a.texts(argumentFor(name)) {
			if settings.IsBlank(text) {
				return nil, fmt.Errorf("%s has an empty value; give it one, or use null", argumentFor(name))
			}
			values[name] = append(values[name], text)
		}
	}
	return values, nil
}
