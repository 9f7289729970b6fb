package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

// fixMarked adds a lone replica on old-1 under a zero budget with labels given as "key=value ...".
func fixMarked(c *lab.Cluster, name, labels string, edits ...func(*lab.Budget) *lab.Budget) {
	budget := lab.PDB("shop/" + name).MinAvailable("1")
	for label := range strings.FieldsSeq(labels) {
		key, value, _ := strings.Cut(label, "=")
		budget.Label(key, value)
	}
	for _, edit := range edits {
		edit(budget)
	}
	c.Add(lab.Deployment("shop/"+name, 1).On("old-1"), budget)
}

func TestFixKnowsKyvernosLabelsOfEveryRelease(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	const managed, generate = "app.kubernetes.io/managed-by=kyverno ", " generate.kyverno.io/"
	schemes := map[string]string{
		"early":      managed + "policy.kyverno.io/policy-name=early-policy policy.kyverno.io/synchronize=disable",
		"cluster":    managed + generate + "policy-name=cluster-policy" + generate + "policy-namespace=" + generate + "rule-name=r",
		"namespaced": managed + generate + "policy-name=namespaced-policy" + generate + "policy-namespace=shop" + generate + "rule-name=r",
		"generating": managed + generate + "policy-name=generating-policy",
		// Up to 1.12.6 Kyverno kept another manager's label.
		"inherited": "app.kubernetes.io/managed-by=Helm" + generate + "policy-name=inherited-policy" + generate + "rule-name=r",
	}
	for name, labels := range schemes {
		fixMarked(c, name, labels)
	}
	c.Settle()

	blocked := fixReadOnly(t, c, 1, "plan old-1")
	changes := fixChanges(t, fixReadOnly(t, c, 0, "plan old-1 --fix -o json"))

	for name := range schemes {
		fixWantSaid(t, blocked, name+"-policy")
		if !slices.Contains(changes, "relax shop/"+name) {
			t.Errorf("%s is not relaxed: %v", name, changes)
		}
	}
}

func TestFixNamesOtherMakersAndLeavesTheirBudgets(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	c.Apply(`{apiVersion: lab.example.com/v1, kind: Gadget, metadata: {name: queue, namespace: shop}}`)
	fixMarked(c, "a", "", func(b *lab.Budget) *lab.Budget { return b.Helm("webshop") })
	fixMarked(c, "b", "", func(b *lab.Budget) *lab.Budget { return b.With(fixTrackedByArgo("storefront")) })
	fixMarked(c, "c", "kustomize.toolkit.fluxcd.io/name=tenants kustomize.toolkit.fluxcd.io/namespace=flux-system")
	fixMarked(c, "d", "addonmanager.kubernetes.io/mode=Reconcile")
	fixMarked(c, "e", "", func(b *lab.Budget) *lab.Budget { return b.OwnedBy(c.Get("gadgets.lab.example.com", "shop/queue")) })
	c.Settle()

	fixWantSaid(t, fixReadOnly(t, c, 1, "plan old-1 --details"),
		"Helm.{1,30}webshop", "Argo CD.{1,30}storefront", "Flux.{1,40}tenants", "add-on manager", "Gadget.{1,10}queue")
	if changes := fixChanges(t, fixReadOnly(t, c, 1, "plan old-1 --fix -o json")); len(changes) > 0 {
		t.Errorf("changes: %v", changes)
	}
}

func TestFixForGoodGivesAnOptOutCommandThatWorks(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.AddPools()
	c.Add(fixLone())
	c.StartKyverno()
	c.Apply(strings.Replace(lab.GeneratePDBPolicy("generate-pdb", "-pdb", true), "exclude: {any: [",
		`exclude: {any: [{resources: {selector: {matchLabels: {example.com/no-pdb: "true"}}}}, `, 1))
	c.Until("the generated budget", func() bool { return len(c.List(fixPDBs)) == 1 })
	c.Settle()

	plan := fixReadOnly(t, c, 1, "plan old-1 --details")
	command := regexp.MustCompile(`kubectl (.*label .*no-pdb.*)`).FindStringSubmatch(strings.ReplaceAll(plan.Stdout, "\\\n", ""))
	if command == nil {
		t.Fatalf("no command sets the opt-out label: %s", plan)
	}
	fixWantSaid(t, fixRun(c, "policy"),
		"kind: ClusterPolicy", "maxUnavailable: 1", "AlwaysAllow", "kubectl delete clusterpolicy generate-pdb")

	c.Kubectl(strings.Fields(command[1])...).Want(t, 0)
	c.Until("Kyverno to remove its budget", func() bool { return len(c.List(fixPDBs)) == 0 })
	fixReadOnly(t, c, 0, "plan old-1")
}
