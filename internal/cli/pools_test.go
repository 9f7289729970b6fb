package cli

import (
	"strings"
	"testing"
)

func TestPlansWithNewPools(t *testing.T) {
	threePods := node("old-1", "old", "8") + deployment("web", "1", "old-1", "old-1", "old-1")
	const agent = "--- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: shop}, spec: {selector: " +
		"{matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: " +
		"{containers: [{name: c, resources: {requests: {cpu: 500m}}}]}}}}\n"
	surged := node("old-1", "old", "8") + deployment("web", "1", "old-1") + pdb("web", "web", "minAvailable: 1", "")
	for name, tc := range map[string]struct {
		cluster, args, want string
		code                int
	}{
		"the least":       {threePods, "--add-pool=name=g,like=old,cpu=2", "2 new nodes in pool g, the least that will do", 0},
		"with DaemonSets": {threePods + agent, "--add-pool=name=g,like=old,cpu=2", "3 new nodes in pool g", 0},
		"none needed":     {threePods + node("new-1", "new", "4"), "--add-pool=like=old", "0 new nodes like old", 0},
		"beside a fixed pool": {
			threePods, "--add-pool=name=f,like=old,cpu=2,count=1 --add-pool=name=g,like=old,cpu=1", "1 new node in pool g", 0,
		},
		"room to surge":  {surged, "--surge --external --add-pool=name=g,like=old,cpu=1", "2 new nodes in pool g", 0},
		"to hand over":   {surged, "--surge --add-pool=name=g,like=old,cpu=1", "1 new node in pool g", 0},
		"too small":      {threePods, "--add-pool=name=g,like=old,cpu=500m", "however many are added: insufficient cpu", 1},
		"tainted":        {threePods, "--add-pool=name=g,like=old,taint=gpu:NoSchedule", "are added: untolerated taint gpu", 1},
		"too few":        {threePods, "--add-pool=name=g,like=old,cpu=1,count=0", "Next, to plan with 3 new nodes in pool g:", 1},
		"no pool at all": {threePods, "", "Next, to plan with 1 new node like old:", 1},
		"in JSON":        {threePods, "-ojson", `"nextPools": [ { "name": "old", "count": 1,`, 1},
		"no size":        {threePods, "--add-pool=name=g -ojson", `"verdict": "unknown"`, 2},
	} {
		args := append([]string{"plan", "--from=-", "--pool=old", "--assume-no-pdbs"}, strings.Fields(tc.args)...)
		r := run(t, tc.cluster, args...)
		if r.code != tc.code || !strings.Contains(unwrapped(r.stdout), tc.want) {
			t.Errorf("%s: want exit %d and %q, got exit %d:\n%s%s", name, tc.code, tc.want, r.code, r.stdout, r.stderr)
		}
		if strings.HasPrefix(tc.want, "Next") && run(t, tc.cluster, closingCommand(t, r.stdout)...).code != 0 {
			t.Errorf("%s: the closing command does not pass:\n%s", name, r.stdout)
		}
	}
}

func TestWhichCommandsTakeNewPools(t *testing.T) {
	cluster := node("old-1", "old", "8") + deployment("web", "1", "old-1")
	for args, want := range map[string]string{
		"audit --from=-": "BLOCKED",
		"audit --from=- --add-pool=like=old,count=1": "CLEAR",
		"audit --from=- --add-pool=like=old":         "give count=N",
		"drain old-1 --add-pool=like=old":            "pods need real nodes",
		"teardown old-1 --add-pool=like=old":         "pods need real nodes",
	} {
		if r := run(t, cluster, strings.Fields(args)...); !strings.Contains(r.stdout+r.stderr, want) {
			t.Errorf("%s: want %q, got:\n%s%s", args, want, r.stdout, r.stderr)
		}
	}
}
