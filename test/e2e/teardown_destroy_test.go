package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

func TestTeardownKeepsKarpenterFromLaunchingMachines(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, fixWithFences)
	r.Add(nodePoolYAML)
	r.awaitLedger(1)
	r.Settle()
	launch := func(c *lab.Cluster) {
		c.Add("{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: for-pending-pods}}")
	}

	got := r.run("", 0)

	if err := r.Try(launch); err == nil || !strings.Contains(err.Error(), "drainguard is tearing this cluster down") {
		t.Fatalf("want the launch refused, got %v", err)
	}
	r.wantLedger(got, "NodeClaim spot-1")
	r.Apply(strings.Replace(nodePoolYAML, "spot", "other", 1))
	r.Delete("nodepools.karpenter.sh", "other")
	fixRun(r.Cluster, "restore --all --yes").Want(t, 0)
	launch(r.Cluster)
}

const preDeleteHook = `{apiVersion: batch/v1, kind: Job, metadata: {name: backup, annotations: {helm.sh/hook: pre-delete}},
  spec: {template: {metadata: {annotations: {lab.example.com/health: completed}},
    spec: {restartPolicy: Never, containers: [{name: backup, image: app}]}}}}`

func TestUninstallHooksRunAfterATeardown(t *testing.T) {
	t.Parallel()
	recommended := regexp.MustCompile(`drainguard (teardown .*) && terraform destroy`)
	for name, line := range map[string]func(*releaseRig) string{
		"as the manual has it": func(r *releaseRig) string {
			line := recommended.FindStringSubmatch(recipeRead(r.t, recipeSource(r.t, "docs/teardown.md")))[1]
			return strings.Replace(line, "--context staging", "--context lab", 1)
		},
		"by default, for a plan that destroys a release": func(r *releaseRig) string {
			plan := terraformPlan(r.Config.Host, "aws_eks_cluster", "aws_eks_node_group", "helm_release")
			return teardownLab + "--terraform-plan=" + r.writeFile(plan)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &releaseRig{Cluster: lab.New(t), t: t}
			r.Add(lab.Node("old-1").Label("eks.amazonaws.com/nodegroup", "old"),
				"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
			helmDeploy(t, r.Cluster, lab.Deployment("shop/web", 1), lab.PDB("shop/web").MinAvailable("1"), preDeleteHook).Want(t, 0)
			r.Settle()

			fixRun(r.Cluster, line(r)).Want(t, 0)

			fixWantSuspended(t, r.Cluster, "shop/web")
			helm(t, "uninstall", "shop", "-n", "shop", "--timeout=20s").As(r.KubectlIdentity()).Run().Want(t, 0)
		})
	}
}

func TestTeardownGoesOnWhereAnExcludedNamespaceHasGone(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t)
	r.Add(claimYAML("payments/data", "disk"))
	r.awaitLedger(1)
	r.Settle()
	line := r.teardown + " --delete-volumes --exclude-namespace="

	fixWantSaid(t, fixReadOnly(t, r.Cluster, 2, line+"archive"), `no namespace "archive"`)
	fixWantSaid(t, fixReadOnly(t, r.Cluster, 2, line+"paymnets --missing-ok"), "the claims in payments would be deleted")
	fixWantSaid(t, fixRun(r.Cluster, line+"archive --missing-ok").Want(t, 0), `no namespace "archive", which --missing-ok accepts`)
	r.wantClaims()
}

func TestTeardownReleasesServicesOfAnyTypeThatHaveSomethingInTheCloud(t *testing.T) {
	t.Parallel()
	r := newReleaseRig(t, fixWithFences)
	const groups = "servicenetworkendpointgroups.networking.gke.io"
	service := func(name, metadata string) string {
		return "{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: " + name + ", " + metadata + "}, " +
			"spec: {ports: [{port: 80}]}}"
	}
	standalone := service("neg", `annotations: {cloud.google.com/neg: '{"exposed_ports": {"80": {}}}'}`)
	r.Add(lab.CRD("networking.gke.io", "ServiceNetworkEndpointGroup", "servicenetworkendpointgroups", "Namespaced"),
		service("nlb", "finalizers: [service.k8s.aws/resources]"), standalone,
		service("ingress-backend", `annotations: {cloud.google.com/neg: '{"ingress": true}'}`),
		`{apiVersion: networking.gke.io/v1, kind: ServiceNetworkEndpointGroup,
  metadata: {namespace: shop, name: k8s1-neg, labels: {networking.gke.io/service-name: neg}}}`)
	r.Settle()
	if left := strings.Join(r.run(" --skip-drain", 0).left(), ", "); left != "Service shop/neg, Service shop/nlb" {
		t.Errorf("left behind: %s", left)
	}

	run := fixHolder{Running: r.Command(strings.Fields(r.teardown + " --skip-drain --delete-load-balancers")...).Start()}

	run.until(t, r.Cluster, "it to wait for the endpoint group alone", func() bool {
		services := r.Kubectl("get", "services", "-n", "shop").Stdout
		return strings.Contains(run.Stderr(), "1 load balancer still to go") && !strings.Contains(services, "nlb")
	})
	if err := r.Try(func(c *lab.Cluster) { c.Add(standalone) }); err == nil {
		t.Error("the Service could be made again")
	}
	r.Delete(groups, "shop/k8s1-neg")
	recipeSays(t, run.Wait().Want(t, 0).Stdout, "Deleted, with no undo: Service shop/neg, Service shop/nlb")
	r.Get("services", "shop/ingress-backend")
}
