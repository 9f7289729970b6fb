package e2e

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/test/lab"
)

// recipeJob is a job of either GitHub Actions or GitLab.
type recipeJob struct {
	Env, Variables map[string]string
	Script         []string
	Steps          []recipeStep
}

type recipeStep struct {
	Run, Uses string
	With, Env map[string]any
}

// actionScript stands in for GitHub's runner. It leaves out the steps that build drainguard.
func (r *recipeRig) actionScript(inputs map[string]any) (script string, env []string) {
	var action struct{ Runs struct{ Steps []recipeStep } }
	r.Must(yaml.Unmarshal([]byte(recipeRead(r.t, recipeSource(r.t, "action.yml"))), &action))
	last := action.Runs.Steps[len(action.Runs.Steps)-1]
	for name, expression := range last.Env {
		value, _ := inputs[strings.TrimSuffix(strings.TrimPrefix(expression.(string), "${{ inputs."), " }}")].(string)
		env = append(env, name+"="+value)
	}
	return last.Run, append(env, "GITHUB_ACTION_PATH="+r.dir, "RUNNER_TEMP="+r.bin)
}

func (r *recipeRig) runJob(job recipeJob, env ...string) lab.Result {
	lines := job.Script
	for _, step := range job.Steps {
		if strings.HasPrefix(step.Uses, "drainguard/drainguard@") {
			script, inputs := r.actionScript(step.With)
			step.Run = script
			env = append(env, inputs...)
		}
		lines = append(lines, step.Run)
	}
	for _, variables := range []map[string]string{job.Env, job.Variables} {
		for name, value := range variables {
			env = append(env, name+"="+value)
		}
	}
	return r.program("bash", "-eo", "pipefail", "-c", strings.Join(lines, "\n")).
		Env(env...).Env("GITHUB_STEP_SUMMARY=" + r.path("summary")).Run()
}

const recipeManifests = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
---
# Source: shop/templates/pdb.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  maxUnavailable: `

func TestRecipePipelinesFailOnlyOnABlocker(t *testing.T) {
	t.Parallel()
	r := newRecipeRig(t)
	var github struct {
		Defaults struct{ Run struct{ Shell string } }
		Jobs     map[string]recipeJob
	}
	var gitlab map[string]recipeJob
	r.Must(yaml.Unmarshal([]byte(recipeRead(t, r.path("examples/ci/github-actions.yml"))), &github))
	r.Must(yaml.Unmarshal([]byte(recipeRead(t, r.path("examples/ci/gitlab-ci.yml"))), &gitlab))
	if github.Defaults.Run.Shell != "bash" {
		t.Error("GitHub sets pipefail only for shell: bash")
	}
	r.Add(lab.Node("apps-1").Pool("apps"), lab.Node("apps-2").Pool("apps"),
		lab.Deployment("shop/web", 2), lab.PDB("shop/web").MaxUnavailable("1"))
	r.grant("planners", "plan.yaml")
	asPlanner := []string{
		"KUBECONFIG=" + r.kubeconfig("production"),
		r.login(),
		"DRAINGUARD_AS=pipeline",
		"DRAINGUARD_AS_GROUP=drainguard-planners",
	}

	want := func(got lab.Result, code int) {
		t.Helper()
		if got.Code != code || got.Stdout == "" || strings.Contains(got.Stdout, "pdb-zero-budget") != (code == 1) {
			t.Errorf("want exit %d and a report: %s", code, got)
		}
	}
	r.Settle()
	for _, jobs := range []map[string]recipeJob{github.Jobs, gitlab} {
		want(r.runJob(jobs["plan"], asPlanner...), 0)
		for code, budget := range []string{"1", "0"} {
			r.write("manifests/web.yaml", recipeManifests+budget)
			want(r.runJob(jobs["audit"]), code)
		}
	}
	recipeSays(t, r.runJob(github.Jobs["audit"]).Stdout,
		"::error title=pdb-zero-budget,file=shop/templates/pdb.yaml::Deployment shop/web:")
	recipeSays(t, recipeRead(t, r.path("summary")), "this change adds 1 blocker", "pdb-zero-budget")

	var hooks []struct{ Entry string }
	r.Must(yaml.Unmarshal([]byte(recipeRead(t, recipeSource(t, ".pre-commit-hooks.yaml"))), &hooks))
	want(r.runJob(recipeJob{Script: []string{hooks[0].Entry + " --change=manifests --context=production"}}, asPlanner...), 1)

	// Once the fault is in the cluster, it fails the night's plan, and no longer the pull request.
	r.Patch("poddisruptionbudgets", "shop/web", "{spec: {maxUnavailable: 0}}")
	r.Settle()
	for _, jobs := range []map[string]recipeJob{github.Jobs, gitlab} {
		want(r.runJob(jobs["plan"], asPlanner...), 1)
		want(r.runJob(jobs["audit"]), 0)
	}
}
