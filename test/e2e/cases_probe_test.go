package e2e

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// admitOnly adds a policy over new pods in shop, and waits until it refuses a bare pod from the lab's own user.
func admitOnly(c *lab.Cluster, expression string) {
	c.Apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: house-rules},
  spec: {validations: [{expression: %q, message: against the house rules}],
    matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: house-rules},
  spec: {policyName: house-rules, validationActions: [Deny]}}`, expression))
	c.Until("the policy", func() bool {
		options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		_, err := c.Client.CoreV1().Pods("shop").Create(c.Ctx, lab.Pod("shop/bare").Object().(*corev1.Pod), options)
		return err != nil && strings.Contains(err.Error(), "house rules")
	})
}

func TestAdmissionPoliciesThatCameAfterThePods(t *testing.T) {
	under := func(web *lab.Workload, expression string) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			inPools(web, shopWebBudget().MaxUnavailable("1"))(c)
			admitOnly(c, expression)
		}
	}
	const signed = "object.spec.containers.all(c, c.image.contains('@sha256:'))"
	refused := []wanted{neverRefills, warning("replacement-refused").saying("house rules")}
	cases := []drainCase{{
		name:  "it denies the image",
		build: under(shopWeb("old-1", "old-1"), signed),
		want:  refused, stuck: onBudget, evicts: 1,
	}, {
		name:  "it denies a StatefulSet's image",
		build: under(lab.StatefulSet("shop/web", 2).Parallel().On("old-1", "old-1"), signed),
		want:  refused, stuck: onBudget, evicts: 1,
	}, {
		name:  "it denies bare pods",
		build: under(lab.StatefulSet("shop/web", 2).On("old-1", "old-1"), "has(object.metadata.ownerReferences)"),
		never: []string{"replacement-refused"},
	}, {
		name: "it denies drainguard's user, and not the controller",
		build: under(shopWeb("old-1", "old-1"),
			"has(object.metadata.ownerReferences) && request.userInfo.username != '"+lab.DrainguardUser+"'"),
		want: []wanted{warning("replacement-refused").saying("who asks")},
	}}
	runCases(t, cases, fixWithFences)
}

func TestAWebhookWithReadyPodsThatCannotBeCalled(t *testing.T) {
	guarded := func(untrusted bool) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			inPools(shopWeb("old-1", "old-1"), shopWebBudget().MaxUnavailable("1"), lab.Deployment("policy/engine", 1).On("new-1"))(c)
			c.AddWebhook(lab.WebhookSpec{Name: "gatekeeper", Backend: "policy/engine"})
			c.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: full}, spec: {hard: {pods: 2}}}")
			if !untrusted {
				return
			}
			configs := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
			config, err := configs.Get(c.Ctx, "gatekeeper", metav1.GetOptions{})
			c.Must(err)
			config.Webhooks[0].ClientConfig.CABundle = nil
			_, err = configs.Update(c.Ctx, config, metav1.UpdateOptions{})
			c.Must(err)
			c.Until("the calls to fail", func() bool {
				options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
				_, err := c.Client.CoreV1().Pods("shop").Create(c.Ctx, lab.Pod("shop/bare").Object().(*corev1.Pod), options)
				return err != nil && strings.Contains(err.Error(), "x509")
			})
		}
	}
	runCases(t, []drainCase{{
		name:  "its certificate is not trusted",
		build: guarded(true),
		want:  []wanted{neverRefills, warning("replacement-refused").saying("x509")},
		stuck: onBudget, evicts: 1,
	}, {
		name:  "it answers, and the old pods fill the quota",
		build: guarded(false),
		never: []string{"replacement-refused"},
	}})
}

func TestPlanSendsOneDryRunForEachTemplateIfItMay(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(shopWeb("old-1", "old-1", "old-1"), lab.Deployment("policy/engine", 1).On("new-1"))(c)
	hook := c.AddWebhook(lab.WebhookSpec{Name: "gatekeeper", Backend: "policy/engine"})
	hook.Handle(func(*admissionv1.AdmissionRequest) *metav1.Status { return &metav1.Status{Message: "not today"} })
	plan := func(user lab.User, flags ...string) (lab.Report, int) {
		mark := c.Mark()
		report := c.Command(append([]string{"plan", "old-1", "-o=json"}, flags...)...).As(user).Run().Want(t, 0).Report(t)
		return report, len(c.Audit(mark).By(user.Name).DryRuns())
	}

	report, sent := plan(c.DrainguardIdentity())
	warning("replacement-refused").saying("not today", "who asks").check(t, report)
	_, sentWithFlag := plan(c.DrainguardIdentity(), "--no-probe")
	report, sentByReader := plan(c.User("reader", drainerRulesWithout("")...))
	mention("replacement-refused").saying("not checked", "create pods").check(t, report)

	if sent != 1 || sentWithFlag+sentByReader != 0 {
		t.Errorf("sent %d dry runs, %d with --no-probe and %d without the permission", sent, sentWithFlag, sentByReader)
	}
}

func TestPlanSendsNoMoreRequestsForMorePods(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	inPools(shopWeb("old-1", "old-1").OnlyOn(corev1.LabelHostname, "old-1"), shopWebBudget().MaxUnavailable("1"))(c)
	count := func() int {
		mark := c.Mark()
		c.Drainguard("plan", "old-1", "--assume-replacements")
		requests := c.Audit(mark).By(lab.DrainguardUser)
		if len(requests.Writes()) > 0 || len(requests.DryRuns()) != 1 {
			t.Errorf("want no write and one dry run, got %v", requests)
		}
		return len(requests)
	}

	few := count()
	c.Patch("deployments", "shop/web", "{spec: {replicas: 60}}")
	c.Settle()

	if many := count(); many != few {
		t.Errorf("%d requests for 2 pods, and %d for 60", few, many)
	}
}

// The kubelet stand-in starts a pod whatever it mounts, so no real drain can judge these.
func TestObjectsThatANewPodNeeds(t *testing.T) {
	t.Parallel()
	c := lab.New(t)
	c.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: other}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: login}, stringData: {password: hunter2}}`)
	inPools(shopWeb("old-1").With(func(spec *corev1.PodSpec) {
		named := func(name string) corev1.LocalObjectReference { return corev1.LocalObjectReference{Name: name} }
		spec.Volumes = []corev1.Volume{{Name: "never-mounted"}}
		spec.Volumes[0].Secret = &corev1.SecretVolumeSource{SecretName: "tls"}
		spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
			{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: named("settings")}},
			{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: named("extras"), Optional: new(true)}},
			{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: named("login")}},
		}
	}))(c)
	c.Drainguard("plan", "old-1", "--fail-on=warning").Want(t, 0)

	c.Delete("secrets", "shop/login")
	report := c.Drainguard("plan", "old-1", "-o=json").Want(t, 1).Report(t)
	blocker("workload-outage").naming("Secret shop/login").check(t, report)
	report = c.Command("plan", "old-1", "-o=json").As(c.User("reader", drainerRulesWithout("")...)).Run().Want(t, 0).Report(t)
	mention("replacement-cannot-start").saying("not checked", "list secrets").check(t, report)

	c.Delete("configmaps", "shop/settings")
	dump := func(kinds string) lab.Result {
		objects := lab.Program(t, c.KubectlPath(), "get", kinds, "-A", "-o=json").As(c.KubectlIdentity()).Run().Want(t, 0)
		return lab.Offline(t, "plan", "old-1", "--from=-", "--assume-no-pdbs", "-o=json").Stdin(strings.NewReader(objects.Stdout)).Run()
	}
	report = dump("nodes,pods,deploy,rs,configmaps").Want(t, 1).Report(t)
	warning("replacement-cannot-start").naming("ConfigMap shop/settings").check(t, report)
	dump("nodes,pods,deploy,rs").Want(t, 0)
}

func TestClassesThatAreDeletedUnderRunningPods(t *testing.T) {
	using := func(deleted string) func(*lab.Cluster) {
		return func(c *lab.Cluster) {
			c.Apply(`{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: sandbox}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: shop}, value: 10}`)
			classes := func(spec *corev1.PodSpec) { spec.RuntimeClassName, spec.PriorityClassName = new("sandbox"), "shop" }
			inPools(shopWeb("old-1", "old-1").With(classes), shopWebBudget().MaxUnavailable("1"))(c)
			resource, name, found := strings.Cut(deleted, "/")
			if !found {
				return
			}
			c.Delete(resource, name)
			c.Until("admission to miss it", func() bool {
				pod := lab.Pod("shop/bare").With(classes).Object().(*corev1.Pod)
				_, err := c.Client.CoreV1().Pods("shop").Create(c.Ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				return err != nil
			})
		}
	}
	runCases(t, []drainCase{
		{name: "RuntimeClass", build: using("runtimeclasses/sandbox"), want: []wanted{neverRefills}, stuck: onBudget, evicts: 1},
		{name: "PriorityClass", build: using("priorityclasses/shop"), want: []wanted{neverRefills}, stuck: onBudget, evicts: 1},
		{name: "neither", build: using("")},
	})
}
