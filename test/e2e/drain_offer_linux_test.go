package e2e

import (
	"strings"
	"testing"

	"github.com/drainguard/drainguard/internal/terminaltest"
	"github.com/drainguard/drainguard/test/lab"
)

func TestBlockedDrainOffersItsWayOutOnATerminal(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	fixOverlap(c, true)
	settledWith(lab.Deployment("shop/cache", 2).EmptyDir().On("old-1", "new-1"))(c)
	drain := func(answer string, code int) lab.Result {
		t.Helper()
		terminal := terminaltest.New(t, 30, func(int) string { return answer })
		got := c.Command("drain", "old-1").Env("TERM=dumb").OnTerminal(terminal.File).Run()
		got.Stderr = terminal.Close()
		if asked := strings.Count(got.Want(t, code).Stderr, terminaltest.Question); asked != 1 {
			t.Fatalf("want one question, got %s", got)
		}
		recipeSays(t, got.Stderr,
			"The plan passes with --delete-emptydir-data, --fix:",
			"PDB shop/web-pdb: fence and suspend",
			"Beware: --delete-emptydir-data loses the emptyDir data of shop/cache. May drainguard",
			"May drainguard add 2 flags, make 2 changes to 1 object and empty 1 node",
		)
		return got
	}

	mark := c.Mark()
	recipeSays(t, drain("n\n", 1).Stdout, "Next, with the flags under which the plan passes:", "--delete-emptydir-data --fix")
	if writes := c.Audit(mark).By(lab.DrainguardUser).Writes(); len(writes) > 0 {
		t.Fatalf("a declined offer wrote: %v", writes)
	}

	recipeSays(t, drain("y\n", 0).Stdout, "DONE")
	if left := c.Kubectl("get", "pods", "-n", "shop", "--field-selector=spec.nodeName=old-1", "-o", "name").Want(t, 0).Stdout; left != "" {
		t.Errorf("still on old-1:\n%s", left)
	}
	if records := fixOwned(c, "configmaps"); len(records) > 0 {
		t.Errorf("the fixes were not put back: %v", records)
	}
}
