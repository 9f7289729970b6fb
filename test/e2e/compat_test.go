//go:build compat

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

// compatReleases are those whose records, snapshots, flags and Terraform state must keep working.
var compatReleases = map[string]func() (lab.Release, error){
	"f942540": sync.OnceValues(func() (lab.Release, error) { return lab.BuildRelease("f942540") }),
	"ff7e1d2": sync.OnceValues(func() (lab.Release, error) { return lab.BuildRelease("ff7e1d2") }),
}

// withEachRelease builds first, so that no build keeps a control plane waiting.
func withEachRelease(t *testing.T, test func(*testing.T, lab.Release)) {
	t.Parallel()
	for commit, build := range compatReleases {
		t.Run(commit, func(t *testing.T) {
			t.Parallel()
			release, err := build()
			if err != nil {
				t.Fatal(err)
			}
			test(t, release)
		})
	}
}

// compatCluster needs a fence or a pause for shop/web, and a surge or a named fix for shop/api.
func compatCluster(t *testing.T, version lab.Option) *lab.Cluster {
	t.Helper()
	c := lab.New(t, version)
	fixOverlap(c, true)
	settledWith(lab.Deployment("shop/api", 1).On("old-1"), lab.PDB("shop/api").MinAvailable("1"))(c)
	return c
}

func TestCompatOlderRecordsAreRestored(t *testing.T) {
	withEachRelease(t, func(t *testing.T, release lab.Release) {
		for name, tc := range map[string]struct {
			version lab.Option
			command string
			changes []string
		}{
			"fence and surge": {fixWithFences, "fix old-1 --surge", []string{"suspended and fenced", "scaled up"}},
			"relax":           {fixWithFences, "fix old-1 --fix-pdb shop/api", []string{"relaxed"}},
			"deletion":        {fixWithFences, "fix old-1 --fix-method delete --fix-pdb shop/api", []string{"deleted and fenced"}},
			"pause":           {fixWithoutFences, "fix old-1 --fix-pdb shop/api", []string{"synchronize paused"}},
			"cordon":          {fixWithFences, "teardown --context lab old-1 --whole-cluster", []string{"cordoned"}},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				c := compatCluster(t, tc.version)
				before := fixStateOf(c)
				args := strings.Fields(tc.command + " --yes")

				made := release.Command(t, args...).As(c.DrainguardIdentity()).Run().Want(t, 0)

				fixWantSaid(t, fixRun(c, "restore --all --dry-run").Want(t, 0), tc.changes...)
				before.restored(t, c, made)
				wantNoManager(t, c, fixPDBs, "deployments", fixPolicies)
			})
		}
	})
}

func TestCompatOlderRunIsSparedWhileAliveAndUndoneOnceKilled(t *testing.T) {
	withEachRelease(t, func(t *testing.T, release lab.Release) {
		c := compatCluster(t, fixWithFences)
		before := fixStateOf(c)
		// The added replica never turns Ready, so the drain holds its changes until it is killed.
		(&drainRig{Cluster: c}).hold()
		line := "drain old-1 --fix --surge --yes --renew-every 2s"
		old := release.Command(t, strings.Fields(line)...).As(c.DrainguardIdentity()).Start()
		c.Until("the surge", func() bool { return len(c.Pods("shop/api")) == 2 || old.Exited() })

		fixWantSaid(t, fixRun(c, "restore --all --yes").Want(t, 0), "alive")
		fixWantSuspended(t, c, "shop/web-pdb")

		old.Kill()
		before.restored(t, c, old.Wait())
	})
}

func TestCompatSnapshotGivesTheSamePlan(t *testing.T) {
	withEachRelease(t, func(t *testing.T, release lab.Release) {
		c := lab.New(t)
		lab.DaprKyverno(c)
		saved := filepath.Join(t.TempDir(), "cluster.json.gz")
		release.Command(t, "snapshot", saved).As(c.DrainguardIdentity()).Run().Want(t, 0)

		for flag, code := range map[string]int{"--fix=false": 1, "--fix": 0} {
			args := []string{"plan", "--pool=old", flag, "-o=json"}
			live := c.Drainguard(args...).Want(t, code).Report(t)
			args = append(args, "--from", saved)
			read := lab.Offline(t, args...).Run().Want(t, code)

			if got := read.Report(t); len(got.Pods) == 0 || !reflect.DeepEqual(withoutSourceFlags(live), withoutSourceFlags(got)) {
				t.Errorf("with %s, live:\n%+v\nfrom the older snapshot:\n%+v", flag, live, got)
			}
			compatWantSameReport(t, release.Command(t, args...).Run(), read)
		}
	})
}

func TestCompatTerraformStateStillDrainsAtTheGate(t *testing.T) {
	withEachRelease(t, func(t *testing.T, release lab.Release) {
		f := newRecipeTofu(t)
		lab.DaprKyverno(f.Cluster)
		before := foundingState(f.Cluster)
		useModuleOf := func(source string) {
			f.Must(os.RemoveAll(f.path("the module")))
			f.Must(os.CopyFS(f.path("the module"), os.DirFS(filepath.Join(source, "examples/terraform/module"))))
		}
		useModuleOf(release.Source)
		// Every variable of the first release is set.
		f.gate(fmt.Sprintf(`kubeconfig = %q
		context = "prod"
		cluster_uid = %q
		pool = "old"
		selector = ""
		all_nodes = false
		mode = "drain"
		fix = true
		force = true
		delete_emptydir_data = true
		timeout = "5m"`, f.config, f.Get("namespaces", "kube-system").GetUID()))
		f.apply("")

		useModuleOf(recipeSource(t, "."))
		f.tofu("init").Run().Want(t, 0)

		// A replaced gate would drain the pool on the next apply.
		applied := f.tofu("apply -auto-approve").Run().Want(t, 0).Stdout
		recipeSays(t, applied, "module.gate.terraform_data.check[0] will be created", "1 added, 0 changed, 0 destroyed")
		f.destroy().Run().Want(t, 0)
		f.wantPoolDestroyedEmpty()
		f.wantState(before)
	})
}
