package provider

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

func TestStateOfVersion1Opens(t *testing.T) {
	sample, err := os.ReadFile("testdata/gate-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	server := providerserver.NewProtocol6(New(t.Context(), "test"))()
	request := &tfprotov6.UpgradeResourceStateRequest{TypeName: "drainguard_gate", Version: 1, RawState: &tfprotov6.RawState{JSON: sample}}
	response, err := server.UpgradeResourceState(t.Context(), request)
	if err != nil || len(response.Diagnostics) > 0 {
		t.Fatalf("%v %+v", err, response.Diagnostics)
	}
	kind := gateSchema().Type()
	raw, _ := response.UpgradedState.Unmarshal(kind.TerraformType(t.Context()))
	// The framework would drop an argument that the schema no longer has, and this does not.
	if whole, err := request.RawState.Unmarshal(kind.TerraformType(t.Context())); err != nil || !whole.Equal(raw) {
		t.Errorf("the state has not opened whole: %v", err)
	}
	state, _ := kind.ValueFromTerraform(t.Context(), raw)
	g, err := readGate(state.(types.Object).Attributes())
	options, _ := g.options()
	config, _ := g.Config()
	got := fmt.Sprint(err, options.Targets, options.Fixes.Named, options.Fixes.MaxSurge, options.Rules.Allow, config.Timeout)
	if want := "<nil> pool old [PDB shop/erp] 100% [pod-unmanaged:shop/shell] 1h0m0s"; got != want || config.ClusterUID == "" {
		t.Errorf("got %s", got)
	}
}

func TestArgumentsThatAreRefused(t *testing.T) {
	for own, says := range map[string]string{
		"fix: true":                        "exactly one of",
		"pool: a, all_nodes: true":         "exactly one of",
		"nodes: []":                        "exactly one of",
		"pool: ''":                         "pool has an empty value",
		"pool: a, mode: destroy":           "use drain or teardown",
		"pool: a, skip_drain: true":        `skip_drain needs mode = "teardown"`,
		"pool: a, allow: ['pdb-overlap:']": "allow: \"pdb-overlap:\" lacks a part",
		"pool: a, max_surge: lots":         `max_surge "lots" is no count`,
		"selector: 'a in b'":               "is not a label selector",
		"pool: a, timeout: -1m":            "timeout is negative",

		"pool: a, mode: teardown, surge_first: true":                `surge_first needs mode = "drain"`,
		"pool: a, mode: teardown, delete_volumes: true":             "set all_nodes",
		"all_nodes: true, mode: teardown, exclude_namespaces: ['']": "exclude_namespaces has an empty value",
		"pool: a, kubeconfig: \"users:\\n- token: secret\"":         "take a path",
		"pool: a, host: 'https://me:secret@example.com'":            "would enter the state",
		"pool: a, host: example.com, context: prod":                 "name the cluster in one way",
	} {
		_, err := readGate(gateOf(t, own))
		if err == nil || !strings.Contains(invalid(err).Detail(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", own, err, says)
		}
	}
}

func TestWhichChangesRunTheGate(t *testing.T) {
	for _, tc := range [][3]string{
		{"pool: a", "pool: a, fix: true, all_nodes: false, mode: teardown", "[]"},
		{"pool: a", "pool: a, triggers_replace: id", "[]"},
		{"pool: a, triggers_replace: id", "pool: a", "[]"},
		{"pool: a, host: x", "pool: a, host: " + unknown + ", cluster_uid: " + unknown, "[]"},
		{"selector: 'a=b,c=d'", "selector: 'c=d, a=b'", "[]"},
		{"nodes: [a, b]", "nodes: [c, b, a]", "[]"},
		{"nodes: [a, b]", "nodes: [a]", "[nodes]"},
		{"nodes: [a]", "nodes: [a, " + unknown + "]", "[]"},
		{"nodes: [a]", "nodes: [" + unknown + "]", "[nodes]"},
		{"pool: a", "pool: b", "[pool]"},
		{"pool: a", "pool: b, mode: " + unknown + ", config: ''", "[pool]"},
		{"pool: a", "pool: " + unknown, "[pool]"},
		{"pool: a", "selector: a=b", "[pool,selector]"},
		{"pool: a, triggers_replace: id", "pool: a, triggers_replace: other", "[triggers_replace]"},
		{"pool: a", "pool: a, triggers_replace: " + unknown, "[triggers_replace]"},
	} {
		if got := replacing(t.Context(), gateOf(t, tc[0]), gateOf(t, tc[1])).String(); got != tc[2] {
			t.Errorf("from %s to %s: got %s, want %s", tc[0], tc[1], got, tc[2])
		}
	}
}

func TestWhereSettingsComeFrom(t *testing.T) {
	file := filepath.Join(t.TempDir(), "team.yaml")
	const team = "{force: true, surge: true, timeout: 1m, fix-pdb: a/file, allow: [pod-unmanaged], " +
		"pool: other, dry-run: true, pod-selector: a=b, assume-replacements: true, cluster-uid: other, returning: true}"
	if err := os.WriteFile(file, []byte(team), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DRAINGUARD_TIMEOUT", "4m")
	t.Setenv("DRAINGUARD_FIX_PDB", "a/variable")
	t.Setenv("DRAINGUARD_POOL", "other")
	p := providerOf(t, "host: example.com, overrides: {fix: true, timeout: 3m, fix_pdb: [a/block]}")
	own := gateOf(t, fmt.Sprintf("pool: old, cluster_uid: own, surge: false, fix: false, timeout: 2m, fix_pdb: [a/gate], config: %q", file))

	c, err := p.newCall(t.Context(), own, nil)
	if err != nil {
		t.Fatal(err)
	}
	o := c.options
	if !o.Pods.Force || o.Fixes.Surge || !o.Fixes.Generated || *c.config.Timeout != 4*time.Minute || len(o.Rules.Allow) != 1 {
		t.Errorf("got %+v", o)
	}
	if got := fmt.Sprint(o.Fixes.Named); got != "[PDB a/file PDB a/gate PDB a/block PDB a/variable]" {
		t.Errorf("the PDBs are %s", got)
	}
	isNarrowed := o.DryRun != 0 || o.Pods.PodSelector != nil || o.AssumeReplacements || o.Returning
	if isNarrowed || o.Targets.String() != "pool old" || c.config.ClusterUID != "own" {
		t.Errorf("the file or a variable has narrowed or redirected the gate: %+v", o)
	}

	for variable, says := range map[string]string{"DRAINGUARD_DRY_RUN": "unset it", "DRAINGUARD_FORCE": "takes true or false"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "yes please")
			if _, err := p.newCall(t.Context(), own, nil); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAFileCannotMakeATeardownLeaveItsPods(t *testing.T) {
	file := filepath.Join(t.TempDir(), "team.yaml")
	if err := os.WriteFile(file, []byte("skip-drain: true"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := providerOf(t, "host: x").newCall(t.Context(), gateOf(t, fmt.Sprintf("pool: old, mode: teardown, config: %q", file)), nil)
	if err != nil || c.options.SkipDrain != nil {
		t.Errorf("got %v, %v", c.options.SkipDrain, err)
	}
}
