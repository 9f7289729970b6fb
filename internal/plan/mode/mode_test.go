package mode_test

import (
	"testing"

	"github.com/drainguard/drainguard/internal/plan/mode"
)

func TestWhatSetsModesApart(t *testing.T) {
	type traits struct{ keepsAvailability, clusterStays, movesPods, drainguardEvicts bool }
	for name, tc := range map[string]struct {
		mode mode.Mode
		want traits
	}{
		"the zero value":                 {0, traits{true, true, true, true}},
		"a drain":                        {mode.Drain, traits{true, true, true, true}},
		"another tool's drain":           {mode.External, traits{true, true, true, false}},
		"a cloud's destroy":              {mode.ExternalDestroy, traits{true, false, true, false}},
		"a partial teardown":             {mode.Teardown(false, false), traits{false, true, true, true}},
		"a whole teardown":               {mode.Teardown(true, false), traits{false, false, true, true}},
		"a partial teardown, skip drain": {mode.Teardown(false, true), traits{false, true, false, false}},
		"a whole teardown, skip drain":   {mode.Teardown(true, true), traits{false, false, false, false}},
	} {
		t.Run(name, func(t *testing.T) {
			m := tc.mode
			got := traits{m.KeepsAvailability(), m.ClusterStays(), m.MovesPods(), m.DrainguardEvicts()}
			if got != tc.want {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}
