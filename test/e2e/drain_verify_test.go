package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/drainguard/drainguard/test/lab"
)

func TestDrainThatWasUncordonedAfterItsLastCheckFails(t *testing.T) {
	r := newDrainRig(t, drainChain())
	// The connection stalls once the drain has verified, and its heartbeat with it.
	var verified atomic.Bool
	stalled, resume := r.proxy().pauseAt(func(q *http.Request) bool {
		return verified.Load() || (bytes.Contains(peekBody(q), []byte("DrainSucceeded")) && !verified.Swap(true))
	})
	p := r.start("old-1", "--renew-every=200ms")
	p.until("the stall", stalled)

	fixRun(r.Cluster, "restore --all --yes").Want(t, 0)
	resume()

	e := p.end(3)
	if e.wantCause("heartbeat expired"); len(e.Cordoned) > 0 {
		t.Errorf("it reports %v as cordoned", e.Cordoned)
	}
	r.wantCordoned()
}

func TestDrainSeesDataInAVolumeThatWasReleasedWhenItPlanned(t *testing.T) {
	r := newDrainRig(t, drainChain())
	r.AddVolume("shop/data", corev1.LabelHostname, "old-1")
	r.Delete("persistentvolumeclaims", "shop/data")
	r.Until("the volume's release", func() bool { return strings.Contains(fmt.Sprint(r.List("persistentvolumes")), "phase:Released") })
	p := r.midway("old-1")
	// A static provisioner wipes a released disk, and offers it again under the same name.
	r.Delete("persistentvolumes", "pv-data")
	r.Until("the volume to go", func() bool { return len(r.List("persistentvolumes")) == 0 })
	r.AddVolume("shop/data", corev1.LabelHostname, "old-1")

	r.release()

	p.end(3).wantCause("volume-stranded")
}

func TestDrainFailsIfTheOtherLonghornReplicaIsLostMidway(t *testing.T) {
	r := newDrainRig(t, func(c *lab.Cluster) {
		longhorn(c, "old-1", "spare")
		settledWith(lab.Node("spare").Taint("storage", "only"), shopWeb("old-1", "old-1"), shopWebBudget().MaxUnavailable("1"))(c)
	})
	p := r.midway("old-1")
	r.Delete("nodes", "spare")

	r.release()

	p.end(3).wantCause("volume-stranded", "ledger")
}

func TestDrainThatMayStrandDataSaysWhenItHas(t *testing.T) {
	r := newDrainRig(t, drainChain())
	p := r.midway("old-1", "--allow=volume-stranded")
	r.AddVolume("shop/data", corev1.LabelHostname, "old-1")

	r.release()

	if e := p.end(0); e.SafeToDestroy || !strings.Contains(fmt.Sprint(e.Caveats), "volume-stranded") {
		t.Errorf("want a caveat, got %+v", e.drainSummary)
	}
}

func TestDrainThatMetABlockerIsNotExcusedByALaterOutage(t *testing.T) {
	r := newDrainRig(t, drainChain())
	proxy := r.proxy()
	p := r.midway("old-1", "--unreachable-ok", "--timeout=12s")
	r.AddVolume("shop/data", corev1.LabelHostname, "old-1")
	proxy.inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		if bytes.Contains(peekBody(q), []byte("DrainFailed")) {
			proxy.die()
		}
		server.ServeHTTP(w, q)
	})

	r.release()

	p.end(4).wantCause("volume-stranded")
}

func TestDrainOfAnUnreachableNodeWithOnlyADaemonHasACaveat(t *testing.T) {
	r := newDrainRig(t, inPools(lab.DaemonSet("shop/agent")))
	r.MarkUnreachable("old-1")

	if e := r.drain(0, "old-1"); e.SafeToDestroy || !strings.Contains(fmt.Sprint(e.Caveats), "unreachable") {
		t.Errorf("want a caveat, got %+v", e.drainSummary)
	}
}

func TestDrainCountsAnEvictionWhoseAnswerWasLostAsAChange(t *testing.T) {
	r := newDrainRig(t, inPools(shopWeb("old-1")))
	r.attach("data")
	r.Cordon("old-1")
	r.proxy().inject(func(w http.ResponseWriter, q *http.Request, server http.Handler) {
		if drainIsEviction(q) {
			server.ServeHTTP(httptest.NewRecorder(), q)
			http.Error(w, "bad gateway", http.StatusBadGateway)
			return
		}
		server.ServeHTTP(w, q)
	})

	r.drain(3, "old-1", drainShortTimeout).wantCause("volume")
}

func TestDrainGivesUpOnACredentialPluginThatHangs(t *testing.T) {
	r := newDrainRig(t, inPools())
	// The plugin lasts as long as drainguard does.
	r.proxy().login(drainExecPlugin("while kill -0 $PPID 2>/dev/null; do sleep 0.2; done"))

	r.drain(2, "old-1", "--timeout=1s").wantSaid("timed out")
}

func TestTeardownTakesTheOnlyContextOfAFileThatChoosesNone(t *testing.T) {
	r := newDrainRig(t, inPools(shopWeb("old-1")))
	config, err := clientcmd.LoadFromFile(r.user.Kubeconfig)
	r.Must(err)
	config.CurrentContext = ""
	path := filepath.Join(t.TempDir(), "kubeconfig")
	r.Must(clientcmd.WriteToFile(*config, path))

	got := lab.Offline(t, "teardown", "old-1", "--yes", "--kubeconfig", path).Run().Want(t, 0)

	fixWantEmpty(t, r.Cluster, got, "old-1")
}

func TestDrainRemovesThePodOfADaemonSetThatWasDeletedMidway(t *testing.T) {
	r := newDrainRig(t, drainChain(lab.DaemonSet("shop/agent").StopAfter(24*time.Hour)))
	agent := r.PodOn("shop/agent", "old-1")
	p := r.midway("old-1", "--force", "--grace-period=0")
	// The garbage collector deletes the pod, which is slow to stop. Only kubectl's filters see that it has to go.
	r.Delete("daemonsets", "shop/agent")
	r.Until("the agent to be terminating", func() bool { return r.PodOn("shop/agent", "old-1").DeletionTimestamp != nil })

	r.release()

	p.end(0).wantSaid(agent.Name + " has to leave too")
	if left := r.PodsOn("old-1"); len(left) > 0 {
		t.Errorf("exit 0 with %s still on the node", left[0].Name)
	}
}
