package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/drainguard/drainguard/test/lab"
)

const (
	fixPDBs     = "poddisruptionbudgets"
	fixFences   = "validatingadmissionpolicies"
	fixPolicies = "clusterpolicies.kyverno.io"
)

// Fences need admission policies, which 1.29 does not serve.
var fixWithFences, fixWithoutFences = lab.Version("1.34"), lab.Version("1.29")

// fixRun runs a command line that needs no quoting.
func fixRun(c *lab.Cluster, line string) lab.Result { return c.Drainguard(strings.Fields(line)...) }

// fixGenerated is a budget with the labels of the ClusterPolicy generate-pdb.
func fixGenerated(key, app string) *lab.Budget {
	return lab.PDB(key).For(app).GeneratedBy("generate-pdb")
}

// fixIdlePolicy adds generate-pdb with no Kyverno behind it, so that whatever
// comes back is drainguard's work.
func fixIdlePolicy(c *lab.Cluster, synchronize bool) {
	c.AddKyvernoCRD()
	c.Apply(lab.GeneratePDBPolicy("generate-pdb", "-pdb", synchronize))
}

// fixOverlap has shop/web on old-1 and new-1, under its own budget and under web-pdb.
func fixOverlap(c *lab.Cluster, synchronize bool) {
	fixIdlePolicy(c, synchronize)
	inPools(lab.Deployment("shop/web", 2).On("old-1", "new-1"), lab.PDB("shop/web").MaxUnavailable("1"),
		fixGenerated("shop/web-pdb", "web").MinAvailable("1"))(c)
}

// fixOwned lists drainguard's own objects of a resource.
func fixOwned(c *lab.Cluster, resource string) []unstructured.Unstructured {
	return slices.DeleteFunc(c.List(resource), func(o unstructured.Unstructured) bool {
		return o.GetLabels()["app.kubernetes.io/managed-by"] != "drainguard"
	})
}

func fixRecords(c *lab.Cluster) []unstructured.Unstructured {
	return slices.DeleteFunc(fixOwned(c, "configmaps"), func(o unstructured.Unstructured) bool {
		return o.GetLabels()["drainguard.io/state"] != "record"
	})
}

// fixState is all that a run may change or leave behind. It omits UIDs, which
// a budget that was deleted and put back cannot keep.
type fixState map[string]string

func fixStateOf(c *lab.Cluster) fixState {
	state := fixState{}
	for _, resource := range []string{
		fixPDBs, "deployments", "horizontalpodautoscalers", fixPolicies, "policies.kyverno.io", "generatingpolicies.policies.kyverno.io",
	} {
		for _, o := range c.List(resource) {
			encoded, err := json.Marshal([]any{o.Object["spec"], o.GetLabels(), o.GetAnnotations(), o.GetOwnerReferences()})
			c.Must(err)
			state[resource+" "+lab.Key(&o)] = string(encoded)
		}
	}
	for _, node := range c.List("nodes") {
		if cordoned, _, _ := unstructured.NestedBool(node.Object, "spec", "unschedulable"); cordoned {
			state["node "+node.GetName()] = "cordoned"
		}
	}
	for _, resource := range []string{"configmaps", fixFences, "validatingadmissionpolicybindings"} {
		for _, o := range fixOwned(c, resource) {
			state[resource+" "+lab.Key(&o)] = fmt.Sprint("present ", o.Object["data"])
		}
	}
	return state
}

// cordoned is the state with these nodes drained.
func (s fixState) cordoned(nodes ...string) fixState {
	s = maps.Clone(s)
	for _, node := range nodes {
		s["node "+node] = "cordoned"
	}
	return s
}

// taking is the state with one budget as it is now, or absent.
func (s fixState) taking(c *lab.Cluster, budget string) fixState {
	s, key := maps.Clone(s), fixPDBs+" "+budget
	delete(s, key)
	if now, exists := fixStateOf(c)[key]; exists {
		s[key] = now
	}
	return s
}

// check ends the test unless the cluster is in this state after the runs.
func (s fixState) check(t *testing.T, c *lab.Cluster, runs ...any) {
	t.Helper()
	now, both := fixStateOf(c), maps.Clone(s)
	maps.Copy(both, now)
	var differences []string
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if s[key] != now[key] {
			differences = append(differences, fmt.Sprintf("%s\n  want %s\n  have %s", key, s[key], now[key]))
		}
	}
	if n := len(differences); n > 0 {
		t.Fatalf("%d objects differ:\n%s\nafter %v", n, strings.Join(differences[:min(n, 8)], "\n"), runs)
	}
}

// restored checks that restore succeeds and brings this state back.
func (s fixState) restored(t *testing.T, c *lab.Cluster, earlier ...any) lab.Result {
	t.Helper()
	got := fixRun(c, "restore --all --yes --timeout 90s")
	if got.Code != 0 {
		t.Fatalf("restore failed after %v\nwith %s", earlier, got)
	}
	s.check(t, c, append(earlier, got)...)
	return got
}

func fixBudget(c *lab.Cluster, key string) *policyv1.PodDisruptionBudget {
	namespace, name, _ := strings.Cut(key, "/")
	budget, err := c.Client.PolicyV1().PodDisruptionBudgets(namespace).Get(c.Ctx, name, metav1.GetOptions{})
	c.Must(err)
	return budget
}

// fixWantSuspended checks that exactly these budgets have no selector.
func fixWantSuspended(t *testing.T, c *lab.Cluster, want ...string) {
	t.Helper()
	var have []string
	for _, budget := range c.List(fixPDBs) {
		if _, selects, _ := unstructured.NestedMap(budget.Object, "spec", "selector"); !selects {
			have = append(have, lab.Key(&budget))
		}
	}
	slices.Sort(have)
	if !slices.Equal(have, slices.Sorted(slices.Values(want))) {
		t.Fatalf("suspended: %v, want %v", have, want)
	}
}

func fixWantEmpty(t *testing.T, c *lab.Cluster, got lab.Result, nodes ...string) {
	t.Helper()
	if left := c.PodsOn(nodes...); len(left) > 0 {
		t.Fatalf("%s is still on %s after %s", lab.Key(left[0]), left[0].Spec.NodeName, got)
	}
}

func fixWrites(c *lab.Cluster, since lab.Mark) lab.Requests {
	return c.Audit(since).By(lab.DrainguardUser).Writes()
}

// fixReadOnly runs a command that must exit with a code and write nothing.
func fixReadOnly(t *testing.T, c *lab.Cluster, code int, line string) lab.Result {
	t.Helper()
	mark := c.Mark()
	got := fixRun(c, line)
	if writes := fixWrites(c, mark); got.Code != code || len(writes) > 0 {
		t.Fatalf("%s: want exit %d and no write, got %v and %s", line, code, writes, got)
	}
	return got
}

// fixWantSaid looks for patterns on either stream, whatever the case and the wrapping.
func fixWantSaid(t *testing.T, got lab.Result, patterns ...string) {
	t.Helper()
	text := strings.Join(strings.Fields(got.Stdout+" "+got.Stderr), " ")
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?i)" + pattern).MatchString(text) {
			t.Errorf("nothing matches %q in %s", pattern, got)
		}
	}
}

// fixChanges gives a report's changes as sorted "action namespace/name".
func fixChanges(t *testing.T, got lab.Result) []string {
	t.Helper()
	var changes []string
	for _, change := range got.Report(t).Changes {
		changes = append(changes, change.Action+" "+strings.TrimPrefix(change.Object.Namespace+"/"+change.Object.Name, "/"))
	}
	slices.Sort(changes)
	return changes
}

// fixHolder is a run of fix whose command lasts until it is released.
type fixHolder struct {
	*lab.Running
	file string
}

// fixHold returns once the command runs. The command lasts as long as a
// temporary file, so it cannot outlive the test even if drainguard is killed.
func fixHold(t *testing.T, c *lab.Cluster, flags string, adjust ...func(*lab.Command)) fixHolder {
	t.Helper()
	const script = `trap 'exit 42' TERM; trap 'exit 43' INT; : >"$0"; while [ -e "$0" ]; do sleep 0.1; done`
	file := filepath.Join(t.TempDir(), "holding")
	command := c.Command(append(strings.Fields("fix --yes "+flags), "--", "sh", "-c", script, file)...)
	for _, edit := range adjust {
		edit(command)
	}
	h := fixHolder{command.Start(), file}
	h.until(t, c, "the command to start", func() bool { _, err := os.Stat(file); return err == nil })
	return h
}

// until waits for something that the run has to do before it ends.
func (h fixHolder) until(t *testing.T, c *lab.Cluster, what string, holds func() bool) {
	t.Helper()
	c.Await(what, func() error {
		if h.Exited() || holds() {
			return nil
		}
		return fmt.Errorf("so far it said:\n%s%s", h.Stdout(), h.Stderr())
	})
	if h.Exited() {
		t.Fatalf("waiting for %s: %s", what, h.Wait())
	}
}

func (h fixHolder) release(c *lab.Cluster) lab.Result {
	c.Must(os.Remove(h.file))
	return h.Wait()
}

// fixReverter stands in for a controller that keeps a budget's spec as it found it.
type fixReverter struct {
	reverted, refused atomic.Int64
	stop              func()
}

// fixRevert starts one. It leaves the budget alone while the optOut annotation is "disabled".
func fixRevert(c *lab.Cluster, key, optOut string) *fixReverter {
	want, r := fixBudget(c, key), &fixReverter{}
	budgets := c.Client.PolicyV1().PodDisruptionBudgets(want.Namespace)
	r.stop = c.Background(50*time.Millisecond, func(ctx context.Context) {
		have, err := budgets.Get(ctx, want.Name, metav1.GetOptions{})
		if err != nil || have.Annotations[optOut] == "disabled" || equality.Semantic.DeepEqual(have.Spec, want.Spec) {
			return
		}
		have.Spec = want.Spec
		if _, err := budgets.Update(ctx, have, metav1.UpdateOptions{}); err == nil {
			r.reverted.Add(1)
		} else if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
			r.refused.Add(1)
		}
	})
	return r
}
