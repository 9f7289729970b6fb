package e2e

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

func TestDrainWaitsOutAPodThatIsStillListedAsDisrupted(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(lab.StatefulSet("shop/db", 2).On("old-1", "new-1"), lab.PDB("shop/db").MaxUnavailable("1"))(c)
	// As if db-1 had been evicted most of two minutes ago, and had come back before the controller looked.
	evicted := metav1.NewTime(time.Now().Add(-110 * time.Second))
	c.Patch(fixPDBs, "shop/db", fmt.Sprintf("{status: {disruptedPods: {db-1: %q}}}", evicted.Format(time.RFC3339)), "status")
	c.Until("the PDB to count it out", func() bool { return fixBudget(c, "shop/db").Status.DisruptionsAllowed == 0 })
	mark := c.Mark()

	got := fixRun(c, "drain old-1 --yes --stall-timeout 1s --timeout 90s").Want(t, 0)

	fixWantSaid(t, got, `as\s+evicted\s+until\s+`+evicted.Add(2*time.Minute).UTC().Format(time.TimeOnly))
	if patches := fixWrites(c, mark).To("pods"); len(patches) > 0 {
		t.Errorf("it patched pods to no effect: %v", patches)
	}
}

func TestDrainNamesTheWayRoundAKubeSystemThatIsNotWritable(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(shopWeb("old-1", "new-1"))(c)
	c.Apply(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: managed}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
  validations: [{expression: "request.namespace != 'kube-system' || !object.metadata.name.startsWith('drainguard')"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: managed},
  spec: {policyName: managed, validationActions: [Deny]}}`)
	c.Until("the policy to be enforced", func() bool {
		return c.Kubectl("create", "configmap", "drainguard", "-n", "kube-system", "--dry-run=server").Code != 0
	})

	refused := fixRun(c, "drain old-1")

	fixWantSaid(t, refused, "--state-namespace")
	if refused.Code == 0 || len(c.PodsOn("old-1")) != 1 {
		t.Errorf("it went on without a record: %s", refused)
	}
	fixWantEmpty(t, c, fixRun(c, "drain old-1 --state-namespace shop").Want(t, 0), "old-1")
}
