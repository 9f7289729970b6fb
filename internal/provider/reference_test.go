package provider

import (
	goflag "flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
)

var update = goflag.Bool("update", false, "rewrite docs/provider")

type described interface {
	GetDescription() string
	GetType() attr.Type
}

func table[A described](attributes map[string]A) string {
	kinds := strings.NewReplacer("basetypes.", "", "types.", "", "Type[", " of ", "Type", "", "]", "", "Dynamic", "any")
	text := "\n| Argument | Type | Meaning |\n|---|---|---|\n"
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		kind := strings.ToLower(kinds.Replace(attributes[name].GetType().String()))
		text += fmt.Sprintf("| `%s` | %s | %s |\n", name, kind, attributes[name].GetDescription())
	}
	return text
}

// The pages are where the registry looks for them, relative to docs/provider.
func TestReferenceIsCurrent(t *testing.T) {
	const head = "# %s\n\n<!-- Generated from internal/provider by `task docs`. -->\n\n" +
		"%s The [guide](%sguides/destroy-with-terraform.md) has examples.\n"
	block, gate := providerSchema(), gateSchema()
	index := fmt.Sprintf(head, "The drainguard provider", block.Description, "../") + table(block.Attributes)
	for _, name := range slices.Sorted(maps.Keys(block.Blocks)) {
		nested := block.Blocks[name].(schema.SingleNestedBlock)
		index += fmt.Sprintf("\n## The block `%s`\n\n%s\n", name, nested.Description) + table(nested.Attributes)
	}
	for path, page := range map[string]string{
		"index.md":          index,
		"resources/gate.md": fmt.Sprintf(head, "drainguard_gate", gate.Description, "../../") + table(gate.Attributes),
	} {
		path = "../../docs/provider/" + path
		if *update {
			if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if stored, err := os.ReadFile(path); err != nil || string(stored) != page {
			t.Errorf("%s is stale (%v); run 'task docs'", path, err)
		}
	}
}
