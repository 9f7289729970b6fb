package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/test/lab"
)

// fencedChain is drainChain under a second budget, whose fix needs a fence.
func fencedChain(c *lab.Cluster) {
	fixIdlePolicy(c, true)
	drainChain(fixGenerated("shop/web-pdb", "web").MinAvailable("1"))(c)
}

func deleteRecords(c *lab.Cluster) {
	for _, record := range fixRecords(c) {
		c.Delete("configmaps", lab.Key(&record))
	}
}

func TestDrainUndoesFromMemoryIfItsRecordsAreDeleted(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]int{"it finishes": 0, "it is interrupted": 3} {
		t.Run(name, func(t *testing.T) {
			r := newDrainRig(t, fencedChain)
			want := fixStateOf(r.Cluster)
			p := r.midway("old-1", "--fix", "--yes")

			deleteRecords(r.Cluster)

			if code == 0 {
				want = want.cordoned("old-1")
				r.release()
			} else {
				p.Signal(os.Interrupt)
			}
			want.check(t, r.Cluster, p.end(code).Result)
		})
	}
}

func TestRestoreAndAuditFindALostRecordOnItsFence(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithFences)
	fixOverlap(c, true)
	before := fixStateOf(c)
	fixRun(c, "fix old-1 --yes").Want(t, 0)

	deleteRecords(c)

	warning("changes-left-over").saying("shop/web-pdb", "lost").check(t, fixRun(c, "audit -o json").Report(t))
	fixWantSaid(t, fixReadOnly(t, c, 0, "restore"), "shop/web-pdb")
	fixWantSaid(t, before.restored(t, c), "cannot be known")
}

func TestRestoreSaysWhatAFenceWithoutACopyCannotTell(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithFences)
	fixOverlap(c, true)
	fixRun(c, "fix old-1 --yes").Want(t, 0)
	fence := fixOwned(c, fixFences)[0].GetName()
	c.Patch(fixFences, fence, "{metadata: {annotations: null}}")

	deleteRecords(c)

	fixWantSaid(t, fixReadOnly(t, c, 4, "restore --all --yes"), fence, "shop/web-pdb", "not known")
}

func TestRestoreListsWhoRanEachRunAndWhetherItLives(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	fixOverlap(c, false)
	holder := fixHold(t, c, "old-1 --renew-every 500ms", func(command *lab.Command) { command.Env("USER=night-shift") })

	fixWantSaid(t, fixRun(c, "restore").Want(t, 0), `live fix of night-shift on \S+`)
	holder.Signal(os.Kill)
	c.Must(os.Remove(holder.file))
	holder.Wait()
	fixWantSaid(t, fixReadOnly(t, c, 0, "restore"), "dead fix of night-shift")
}

func TestRestoreKeepsTheRecordOfAPausedPolicyBehindA404(t *testing.T) {
	t.Parallel()
	c := lab.New(t, fixWithoutFences)
	r := &drainRig{Cluster: c, t: t, user: c.DrainguardIdentity()}
	fixOverlap(c, true)
	before := fixStateOf(c)
	fixRun(c, "fix old-1 --yes").Want(t, 0)
	r.proxy().refuse(http.MethodGet, "/clusterpolicies/", http.StatusNotFound)

	got := r.launch("restore --all --yes --timeout 20s").Wait().Want(t, 4)

	before.restored(t, c, got)
}

func TestFixPutsBackABudgetThatWasReplacedByItsCopy(t *testing.T) {
	r := newDrainRig(t, overlapped)
	before := fixStateOf(r.Cluster)
	holder := fixHold(t, r.Cluster, "old-1")
	held := r.Get(fixPDBs, "shop/web-pdb")
	unstructured.RemoveNestedField(held.Object, "status")
	held.SetUID("")
	held.SetResourceVersion("")
	held.SetManagedFields(nil)

	r.Delete(fixPDBs, "shop/web-pdb")
	r.Apply(string(diffJSON(held)))

	before.check(t, r.Cluster, holder.release(r.Cluster).Want(t, 0))
}

func TestDrainLiftsItsCordonThoughAPartialDrainEndedFirst(t *testing.T) {
	r := newDrainRig(t, drainChain())
	p := r.midway("old-1")
	fixRun(r.Cluster, "drain old-1 --pod-selector app=other").Want(t, 0)

	p.Signal(os.Interrupt)

	p.end(3)
	r.wantCordoned()
}

func TestDrainSaysThatItsHeartbeatFails(t *testing.T) {
	r := newDrainRig(t, drainChain())
	r.proxy().refuse(http.MethodPut, "/drainguard-run-", http.StatusForbidden)
	p := r.midway("old-1", "--renew-every=200ms")

	p.until("the warning", func() bool { return strings.Contains(p.Stderr(), "heartbeat cannot be renewed") })

	r.release()
	p.end(0)
}
