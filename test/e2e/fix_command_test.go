package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drainguard/drainguard/test/lab"
)

func TestFixLetsPlainKubectlDrainTheKyvernoCase(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ version, method, holds, spares string }{
		{"1.34", "patch", fixFences, "clusterpolicies"},
		{"1.34", "delete", fixFences, "clusterpolicies"},
		{"1.29", "patch", "clusterpolicies", fixFences},
	} {
		t.Run(tc.version+" "+tc.method, func(t *testing.T) {
			t.Parallel()
			c := lab.New(t, lab.Version(tc.version))
			kyverno := lab.DaprKyverno(c)
			before, mark := fixStateOf(c), c.Mark()
			stopResync := c.Background(300*time.Millisecond, func(context.Context) { kyverno.Resync() })

			got := fixRun(c, "fix --pool old --yes --fix-method "+tc.method+" -- kubectl drain old-1 --timeout=60s").Want(t, 0)

			stopResync()
			fixWantEmpty(t, c, got, "old-1")
			before.cordoned("old-1").check(t, c, got)
			if writes := fixWrites(c, mark).Succeeded(); len(writes.To(tc.holds)) == 0 || len(writes.To(tc.spares)) > 0 {
				t.Errorf("want writes to %s and none to %s: %v", tc.holds, tc.spares, writes)
			}
		})
	}
}

func TestFixPassesStreamsArgumentsAndExitCodeThrough(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	fixOverlap(c, false)
	before, mark := fixStateOf(c), c.Mark()

	got := c.Command("fix", "old-1", "--yes", "--", "sh", "-c", `cat; echo "$@" >&2; exit 7`, "sh", "--help", "--", "--dry-run").
		Stdin(strings.NewReader("piped in\n")).Run().Want(t, 7)

	if !strings.Contains(got.Stdout, "piped in\n") || !strings.Contains(got.Stderr, "--help -- --dry-run\n") {
		t.Errorf("the command's input, output or arguments were lost: %s", got)
	}
	before.check(t, c, got)
	if writes := fixWrites(c, mark); len(writes.To(fixPDBs)) == 0 || len(writes.To("nodes"))+len(writes.To("pods/eviction")) > 0 {
		t.Errorf("want a fix, and the drain left to the command: %v", writes)
	}
	// A shell reports death by signal as 128 plus its number.
	before.check(t, c, c.Drainguard("fix", "old-1", "--yes", "--", "sh", "-c", "kill -KILL $$").Want(t, 137))
}

func TestFixPassesSignalsToItsCommand(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	fixOverlap(c, false)
	before := fixStateOf(c)
	for signal, code := range map[syscall.Signal]int{syscall.SIGTERM: 42, syscall.SIGINT: 43} {
		run := fixHold(t, c, "old-1")
		fixWantSuspended(t, c, "shop/web-pdb")
		run.Signal(signal)
		before.check(t, c, run.Wait().Want(t, code))
	}
}

func TestFixDoesNotRunItsCommandUnlessTheWayIsClear(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	fixOverlap(c, false)
	witness := filepath.Join(t.TempDir(), "ran")

	fixReadOnly(t, c, 2, "fix old-1 -- touch "+witness)
	fixReadOnly(t, c, 0, "fix old-1 --yes --dry-run -- touch "+witness)
	fixWantSaid(t, fixReadOnly(t, c, 2, "fix old-1 --yes -- no-such-program"), "no-such-program")
	settledWith(lab.Deployment("shop/api", 1).On("old-1"), lab.PDB("shop/api").MinAvailable("1"))(c)
	fixWantSaid(t, fixReadOnly(t, c, 1, "fix old-1 --yes -- touch "+witness), "shop/api")

	if _, err := os.Stat(witness); err == nil {
		t.Error("the command ran")
	}
}

func TestFixLeavesBareAndScratchPodsToWhoeverDrains(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(lab.Pod("shop/debug").On("old-1"), fixLone().EmptyDir())(c)

	report := fixRun(c, "fix old-1 --yes -o json").Want(t, 0).Report(t)

	warning("pod-unmanaged").check(t, report)
	warning("pod-local-storage").check(t, report)
}

func TestFixClearsLastingBlockersThatAppearWhileTheCommandRuns(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	c.Add(lab.Deployment("shop/api", 2).On("old-1", "new-1"))
	kyverno := c.StartKyverno()
	c.Apply(lab.GeneratePDBPolicy("generate-pdb", "-pdb", true))
	c.Until("the generated budget", func() bool { return len(c.List(fixPDBs)) == 1 })
	c.Settle()
	mark := c.Mark()
	run := fixHold(t, c, "old-1")

	// This spends api-pdb only until the replacement is Ready.
	c.ReadyAfter(2 * time.Second)
	c.Place("shop/api", "new-2")
	c.Must(c.Evict(c.PodOn("shop/api", "new-1"), false))
	c.Add(fixLone())
	run.until(t, c, "the new budget to be relaxed", func() bool {
		return len(c.List(fixPDBs)) == 2 && fixBudget(c, "shop/web-pdb").Spec.MinAvailable == nil
	})
	c.Settle()
	kyverno.Resync()
	if drained := c.RealDrain([]string{"old-1"}); !drained.Finished() {
		t.Errorf("the drain is stuck: %+v", drained)
	}

	got := run.release(c).Want(t, 0)
	spec := fixBudget(c, "shop/web-pdb").Spec
	if spec.MinAvailable == nil || len(fixOwned(c, "configmaps"))+len(fixOwned(c, fixFences)) > 0 {
		t.Errorf("not everything was put back: %v, after %s", fixStateOf(c), got)
	}
	if writes := fixWrites(c, mark).Where(func(r lab.Request) bool { return r.Name == "api-pdb" }); len(writes) > 0 {
		t.Errorf("a budget that only needed time was changed: %v", writes)
	}
}

func TestFixTimeoutDoesNotCoverTheCommand(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	fixOverlap(c, false)
	before := fixStateOf(c)

	got := c.Drainguard("fix", "old-1", "--yes", "--timeout", "12s", "--", "sh", "-c", "sleep 12; exit 9").Want(t, 9)

	before.check(t, c, got)
}

func TestFixOutlivesItsClusterOnlyIfToldThatItMay(t *testing.T) {
	t.Parallel()
	for flag, code := range map[string]int{"--unreachable-ok=false": 4, "--unreachable-ok": 0} {
		t.Run(flag, func(t *testing.T) {
			r := newDrainRig(t, overlapped)
			proxy := r.proxy()
			run := fixHold(t, r.Cluster, "old-1 "+flag, func(command *lab.Command) { command.As(r.user) })

			proxy.die()

			fixWantSaid(t, run.release(r.Cluster).Want(t, code), `drainguard\s+restore\s+--yes\s[^.]*\s\d{8}-\d{6}`)
		})
	}
}

func TestFixesKeptOnPurposeLastUntilRestore(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{"fix alone": "fix old-1", "keep-fixes": "drain old-1 --fix --keep-fixes"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := lab.New(t)
			fixOverlap(c, false)
			want := fixStateOf(c)
			if strings.HasPrefix(line, "drain") {
				want = want.cordoned("old-1")
			}

			got := fixRun(c, line+" --yes --renew-every 200ms").Want(t, 0)

			fixWantSaid(t, got, "drainguard restore")
			fixWantSuspended(t, c, "shop/web-pdb")
			// A later run must not take a kept hold for a dead run's.
			fixRun(c, "fix new-1 --yes -- sleep 1").Want(t, 0)
			fixWantSuspended(t, c, "shop/web-pdb")
			want.restored(t, c, got)
		})
	}
}
