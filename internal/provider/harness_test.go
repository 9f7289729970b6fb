package provider

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"sigs.k8s.io/yaml"
)

// unknown stands for a value that waits for the apply.
const unknown = "(unknown)"

// argumentsOf reads a block that is written in YAML.
func argumentsOf(t *testing.T, kind attr.Type, text string) arguments {
	t.Helper()
	var given map[string]any
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &given); err != nil {
		t.Fatal(err)
	}
	if triggers, has := given[argumentTriggers]; has {
		given[argumentTriggers] = map[string]any{"type": "string", "value": triggers}
	}
	encoded, _ := json.Marshal(given)
	raw, err := tftypes.ValueFromJSONWithOpts(encoded, kind.TerraformType(t.Context()), tftypes.ValueFromJSONOpts{})
	if err != nil {
		t.Fatal(err)
	}
	raw, _ = tftypes.Transform(raw, func(_ *tftypes.AttributePath, v tftypes.Value) (tftypes.Value, error) {
		if v.Equal(tftypes.NewValue(tftypes.String, unknown)) {
			return tftypes.NewValue(tftypes.String, tftypes.UnknownValue), nil
		}
		return v, nil
	})
	value, err := kind.ValueFromTerraform(t.Context(), raw)
	if err != nil {
		t.Fatal(err)
	}
	return maps.Clone(value.(types.Object).Attributes())
}

func gateOf(t *testing.T, text string) arguments { return argumentsOf(t, gateSchema().Type(), text) }

func providerOf(t *testing.T, text string) *Provider {
	p := New(t.Context(), "test")
	p.block = argumentsOf(t, providerSchema().Type(), text)
	return p
}
