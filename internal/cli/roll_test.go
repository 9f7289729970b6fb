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

func TestARollAdvisesItsOwnFlagForDataThatComesBack(t *testing.T) {
	const local = `--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: disk}}
--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {local: {path: /data}, claimRef: {namespace: shop, name: data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [old-1]}]}]}}}}
`
	cluster := node("old-1", "old", "4") + node("new-1", "new", "4") + deployment("web", "1", "new-1") + local
	roll := func(flags ...string) (int, string) {
		result := run(t, cluster, append(strings.Fields("roll --from=- --assume-no-pdbs --pool=old --dry-run --details"), flags...)...)
		return result.code, strings.Join(strings.Fields(result.stdout+result.stderr), " ")
	}

	if code, got := roll(); code != 1 || !strings.Contains(got, "as after a reboot, pass --expect=reboot") {
		t.Errorf("got exit %d: %s", code, got)
	}
	code, got := roll("--expect=reboot")
	if code != 0 || !strings.Contains(got, "Unless the node comes back: The data") || strings.Contains(got, "delete the claim") {
		t.Errorf("with the flag, got exit %d: %s", code, got)
	}
}
