package provider

import (
	"fmt"
	"testing"

	"github.com/drainguard/drainguard/internal/option"
	"github.com/drainguard/drainguard/internal/plan/finding"
	"github.com/drainguard/drainguard/internal/settings"
)

func TestFlagsAreRespelt(t *testing.T) {
	for text, want := range map[string]string{
		"timed out (--timeout)":                      "timed out (timeout)",
		"pass --allow=workload-outage:a/b.":          `pass allow = ["workload-outage:a/b"].`,
		"--delete-emptydir-data loses it":            "delete_emptydir_data loses it",
		"raise --grace-period":                       "raise DRAINGUARD_GRACE_PERIOD",
		"run kubectl delete pod x --force":           "run kubectl delete pod x --force",
		"kubectl drain would refuse, so --fix-pdb":   "kubectl drain would refuse, so fix_pdb",
		"  drainguard restore r --yes --cluster-uid": "  drainguard restore r --yes --cluster-uid",
		"namespace mc--force, and --no-such-flag":    "namespace mc--force, and --no-such-flag",
	} {
		if got := respell(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNamesStayTextInHCL(t *testing.T) {
	if got, want := spell(option.Allow, `a"${file("x")}%{if}`), `allow = ["a\"$${file(\"x\")}%%{if}"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAdviceKeepsWhatItWouldDisplace(t *testing.T) {
	c := call{gate: gate{overridden: settings.Values{option.Allow: {"in-block"}}, exported: settings.Values{option.Allow: {"exported"}}}}
	steps := c.wayOut([]finding.Setting{finding.Allowing("new"), {Option: option.Fix}}, false)
	got := fmt.Sprint(steps[0].Lines, steps[1].Command)
	const want = `[overrides {   allow = ["in-block", "new"]   fix = true }] [export DRAINGUARD_ALLOW=exported,new DRAINGUARD_FIX=true]`
	if got != want {
		t.Errorf("got %s", got)
	}
}
