package e2e

import (
	"fmt"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/drainguard/drainguard/test/lab"
)

func TestRecipeRebootsOverSSH(t *testing.T) {
	t.Parallel()
	user := newRecipeRig(t)
	nodes := addApps(user.Cluster, 2)
	for i, node := range nodes {
		user.Patch("nodes", node, fmt.Sprintf(`{status: {addresses: [{type: InternalIP, address: 198.18.0.%d}]}}`, i), "status")
	}
	user.Add(lab.Deployment("shop/web", 2).On(nodes...))
	r := newRollRig(t, user.Cluster, quickReboot)
	// This stands in for ssh, and connects to nothing.
	user.write("bin/ssh", "#!/bin/sh\necho \"$*\"\nexec "+shellescape.QuoteCommand(r.Machines.Command())+"\n")

	got := user.script("examples/ssh/reboot-nodes.sh", "--pool", "apps").As(user.DrainguardIdentity()).
		Env("SSH_USER=admin", "BEFORE_REBOOT=patch; now").Run().Want(t, 0)
	recipeSays(t, got.Stderr, "app-1 | -o BatchMode=yes -- admin@198.18.0.1 (patch; now) && sudo systemd-run")
	r.wantRolled(nodes...)
}
