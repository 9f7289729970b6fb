package cli

import (
	"strings"
	"testing"
)

func TestThePlanOfARollCountsTheLoadBalancersAgainstItsTimeouts(t *testing.T) {
	const balanced = "--- {apiVersion: v1, kind: Service, metadata: {name: front, namespace: shop}, spec: {type: LoadBalancer}}\n"
	cluster := node("old-1", "old", "4") + node("new-1", "new", "4") + balanced +
		deployment("web", "1", "old-1", "old-1") + pdb("web", "web", "maxUnavailable: 1", "")
	for flag, tc := range map[string]struct {
		code int
		want string
	}{
		"--node-timeout=1h":  {0, "Of that, 30s is the wait for the load balancers."},
		"--node-timeout=31s": {0, "the load balancers then get 30s. --node-timeout is 31s, so the roll is likely to stop"},
		"--node-timeout=30s": {1, "drainguard roll --from=- --pool=old --node-timeout=3m0s --dry-run"},
	} {
		result := run(t, cluster, "roll", "--from=-", "--pool=old", "--dry-run", flag)

		if got := strings.Join(strings.Fields(result.stdout), " "); result.code != tc.code || !strings.Contains(got, tc.want) {
			t.Errorf("%s: want exit %d and %q, got %d:\n%s%s", flag, tc.code, tc.want, result.code, result.stdout, result.stderr)
		}
	}
}
