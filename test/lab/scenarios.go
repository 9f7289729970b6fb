package lab

import (
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
)

// Scenarios builds the clusters that examples/ holds dumps of, by folder name.
// In each, pool "old" is the one to drain and pool "new" has room for its pods.
var Scenarios = map[string]func(*Cluster){
	"dapr-kyverno":           func(c *Cluster) { DaprKyverno(c) },
	"kyverno-colocated":      KyvernoColocated,
	"one-zone-anti-affinity": OneZoneAntiAffinity,
	"kyverno-oomkilled":      KyvernoOOMKilled,
	"kyverno-zero-replicas":  KyvernoZeroReplicas,
}

// AddPools adds old-1 in pool "old", and new-1 and new-2 in pool "new", all in one zone.
func (c *Cluster) AddPools() {
	c.t.Helper()
	c.Add(
		Node("old-1").Pool("old").Zone("zone-a"),
		Node("new-1").Pool("new").Zone("zone-a"),
		Node("new-2").Pool("new").Zone("zone-a"))
}

// DoublyCovered lists the Deployments of [DaprKyverno] that have both their
// chart's budget and a generated one, each with the chart's budget.
var DoublyCovered = map[string]string{
	"dapr-system/dapr-operator":         "dapr-system/dapr-operator-disruption-budget",
	"dapr-system/dapr-sentry":           "dapr-system/dapr-sentry-budget",
	"dapr-system/dapr-sidecar-injector": "dapr-system/dapr-sidecar-injector-disruption-budget",
	"kong/kong-kong":                    "kong/kong-kong",
}

// DaprKyverno is the case that drainguard was made for. The synchronized
// ClusterPolicy generate-pdb gives each Deployment a budget NAME-pdb, which
// overlaps with the Dapr and Kong charts' own, and which allows nothing for the
// lone replica of shop/checkout. Every workload has one pod on old-1.
func DaprKyverno(c *Cluster) *Kyverno {
	c.t.Helper()
	c.AddPools()
	return DaprKyvernoOnPools(c)
}

// DaprKyvernoOnPools is [DaprKyverno] for a cluster that has old-1, new-1 and new-2 already.
func DaprKyvernoOnPools(c *Cluster) *Kyverno {
	c.t.Helper()
	everywhere := []string{"old-1", "new-1", "new-2"}
	sized := func(w *Workload) *Workload { return w.Needs("cpu", "350m").Needs("memory", "1Gi") }
	for _, name := range []string{"dapr-operator", "dapr-sentry", "dapr-sidecar-injector"} {
		key := "dapr-system/" + name
		c.Add(sized(Deployment(key, 3)).Helm("dapr").On(everywhere...),
			PDB(DoublyCovered[key]).For(name).MaxUnavailable("25%").Helm("dapr"))
	}
	for _, name := range []string{"dapr-placement-server", "dapr-scheduler-server"} {
		key := "dapr-system/" + name
		c.Add(sized(StatefulSet(key, 3)).Parallel().Helm("dapr").On(everywhere...),
			PDB(key+"-disruption-budget").For(name).MaxUnavailable("25%").Helm("dapr"))
	}
	c.Add(
		sized(Deployment("kong/kong-kong", 2)).Helm("kong").On("old-1", "new-1"),
		PDB("kong/kong-kong").MaxUnavailable("50%").Helm("kong"),
		sized(Deployment("shop/checkout", 1)).On("old-1"))
	kyverno := c.StartKyverno()
	c.Apply(GeneratePDBPolicy("generate-pdb", "-pdb", true))
	c.Until("Kyverno to generate its budgets", func() bool { return len(c.List("poddisruptionbudgets")) == 11 && kyverno.Idle() })
	c.Settle()
	return kyverno
}

// KyvernoAdmission is the key of the Deployment behind Kyverno's webhook.
const KyvernoAdmission = "kyverno/kyverno-admission-controller"

// AddKyvernoWebhook adds Kyverno's fail-closed webhook, served by [KyvernoAdmission].
func (c *Cluster) AddKyvernoWebhook() *Webhook {
	c.t.Helper()
	return c.AddWebhook(WebhookSpec{
		Name: "kyverno-resource-validating-webhook-cfg", Hook: "validate.kyverno.svc-fail",
		Backend: KyvernoAdmission, Except: []string{"kube-system", "kyverno"},
		Rules: []registrationv1.RuleWithOperations{
			Intercept("", "pods", "CREATE", "UPDATE"),
			Intercept("apps", "deployments", "CREATE", "UPDATE", "DELETE"),
			Intercept("policy", "poddisruptionbudgets", "CREATE", "UPDATE", "DELETE"),
		},
		Edit: func(config *registrationv1.ValidatingWebhookConfiguration) {
			config.Labels["webhook.kyverno.io/managed-by"] = "kyverno"
		},
	})
}

// KyvernoColocated has all three replicas of each Kyverno controller on old-1.
// The drain finishes, but losing that node would stop every pod from being created.
func KyvernoColocated(c *Cluster) {
	c.t.Helper()
	for _, key := range []string{KyvernoAdmission, "kyverno/kyverno-background-controller"} {
		c.Add(Deployment(key, 3).Helm("kyverno").On("old-1", "old-1", "old-1"), PDB(key).MinAvailable("1").Helm("kyverno"))
	}
	behindKyverno(c)
}

// OneZoneAntiAffinity wants three replicas in three zones of a cluster that has
// one. Two are Pending for good, so the budget never lets the third go.
func OneZoneAntiAffinity(c *Cluster) {
	c.t.Helper()
	c.AddPools()
	c.Add(
		Deployment(KyvernoAdmission, 3).Helm("kyverno").Apart(corev1.LabelTopologyZone).On("old-1"),
		PDB(KyvernoAdmission).MinAvailable("1").Helm("kyverno"))
	c.Quiet()
}

// KyvernoOOMKilled has an admission controller that dies at its 384Mi limit
// behind a fail-closed webhook, so no evicted pod can be replaced.
func KyvernoOOMKilled(c *Cluster) {
	c.t.Helper()
	c.Add(Deployment(KyvernoAdmission, 1).Helm("kyverno").Needs("memory", "384Mi").Health(OOMKilled).On("new-1"))
	behindKyverno(c)
}

// KyvernoZeroReplicas has a webhook and a policy that look installed, and an
// admission controller that was rendered with no replicas.
func KyvernoZeroReplicas(c *Cluster) {
	c.t.Helper()
	c.Add(Deployment(KyvernoAdmission, 0).Helm("kyverno"))
	behindKyverno(c)
}

// behindKyverno adds an application that needs one replacement to leave old-1.
func behindKyverno(c *Cluster) {
	c.t.Helper()
	c.AddPools()
	c.Add(Deployment("shop/web", 3).On("old-1", "old-1", "new-1"), PDB("shop/web").MaxUnavailable("1"))
	c.AddKyvernoCRD()
	c.Apply(`
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: require-app-label}
spec:
  failurePolicy: Fail
  rules:
  - name: require-app-label
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {failureAction: Enforce, pattern: {metadata: {labels: {app: "?*"}}}}
`)
	c.Settle()
	c.AddKyvernoWebhook()
}
