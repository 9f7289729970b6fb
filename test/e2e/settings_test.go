package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/drainguard/drainguard/test/lab"
)

func TestPrintedRestoreGoesToTheClusterThatTheEnvironmentChose(t *testing.T) {
	r := newDrainRig(t, overlapped)
	before := fixStateOf(r.Cluster)
	config, err := clientcmd.LoadFromFile(r.user.Kubeconfig)
	r.Must(err)
	config.Contexts["other"] = &clientcmdapi.Context{Cluster: "no-such-cluster"}
	config.CurrentContext = "other"
	path := t.TempDir() + "/kubeconfig"
	r.Must(clientcmd.WriteToFile(*config, path))

	got := r.Command("fix", "old-1", "--yes", "-o=json").
		Env("KUBECONFIG="+path, "DRAINGUARD_CONTEXT="+lab.ContextName, "DRAINGUARD_STATE_NAMESPACE=shop").Run().Want(t, 0)

	var report struct{ Next string }
	r.Must(json.Unmarshal([]byte(got.Stdout), &report))
	restore := lab.Offline(t, append(strings.Fields(report.Next)[1:], "--yes")...).Run().Want(t, 0)
	before.check(t, r.Cluster, got, restore)
}

func TestRestoreRefusesAStateNamespaceThatDoesNotExist(t *testing.T) {
	t.Parallel()
	c := lab.New(t)

	fixWantSaid(t, fixReadOnly(t, c, 2, "restore --all --yes --state-namespace kube-systen"), "kube-systen")
	fixReadOnly(t, c, 0, "restore --all --yes")
}

func TestEmptyGuardInTheEnvironmentStopsAWrite(t *testing.T) {
	r := newDrainRig(t, drainChain())

	for _, name := range []string{"CLUSTER_UID", "CONTEXT", "NAMESPACE", "EXCLUDE_NAMESPACE", "STATE_NAMESPACE"} {
		empty := "DRAINGUARD_" + name + "="
		got := r.Command("teardown", "old-1", "--yes", "--kubeconfig", r.user.Kubeconfig).Env(empty).Run()
		fixWantSaid(t, got.Want(t, 2), "DRAINGUARD_"+name+" is set and empty")
		r.Command("plan", "old-1").Env(empty).Run().Want(t, 0)
	}

	r.wantNoWrites()
}

func TestServerAddressNeverShowsItsSecret(t *testing.T) {
	r := newDrainRig(t, overlapped)
	host := strings.TrimPrefix(r.Config.Host, "https://")
	for _, server := range []string{
		"https://admin:hunter2%zz@" + host, "https://admin:hunter2 x@" + host, "https://admin:hunter2/x@" + host,
		"https://admin:hunter2@" + host, "https://" + host + "?token=hunter2", "https://" + host + "#hunter2",
	} {
		for _, format := range []string{"text", "json"} {
			got := r.Drainguard("plan", "old-1", "--server", server, "--timeout=5s", "-o", format)
			if got.Code == 0 || strings.Contains(got.Stdout+got.Stderr, "hunter2") {
				t.Errorf("with %s: %s", server, got)
			}
		}
	}
}

func TestAuditNamesTheRightToListNamespaces(t *testing.T) {
	r := newDrainRig(t, drainChain())
	user := r.User("narrow", lab.Rule("list", "*", "nodes,pods,poddisruptionbudgets,deployments,replicasets"))
	r.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: no-pods}}")

	got := r.Command("audit", "-n", "no-pods").As(user).Run()

	if fixWantSaid(t, got, "list namespaces"); strings.Contains(got.Stderr, "no namespace") {
		t.Errorf("it denies that the namespace exists: %s", got)
	}
}
