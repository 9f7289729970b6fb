//go:build recipes

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

func TestRecipeGuideDestroysWithTerraform(t *testing.T) {
	t.Parallel()
	r := newProviderRig(t)
	installed, err := lab.ProviderHome()
	r.Must(err)
	r.Must(os.Symlink(filepath.Join(installed, "terraform-provider-drainguard"), r.path("bin/terraform-provider-drainguard")))
	r.Add(lab.Node("new-1").Pool("new"), lab.Node("new-2").Pool("new"))
	r.declare("", aksPool("old", "old", 1, ""), r.gateOn("old", ""))

	// The reader has a home with no provider yet, and a PATH.
	env := []string{"CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "KUBECONFIG=" + r.config, r.login()}
	env = append(env, r.env...)
	env = append(env, "TF_VAR_token="+r.user.Token, "HOME="+t.TempDir(), "PATH="+r.bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	deploy := func() {
		r.Cordon("system-1")
		lab.DaprKyvernoOnPools(r.Cluster)
	}
	dropAPool := func() {
		r.wantNodes("new-1 new-2")
		r.declare("", aksPool("spare", "spare", 1, ""))
		r.run("apply -auto-approve", 0)
		r.Add(lab.Deployment("shop/cart", 1).On("spare-1"))
		r.Until("its budget", func() bool { return len(r.List(fixPDBs)) == 12 })
		r.declare("")
	}

	r.follow("docs/guides/destroy-with-terraform.md", guideReader{
		env:    env,
		before: map[string]func(){"terraform plan -destroy": deploy, "terraform plan -out": dropAPool},
	})

	r.wantNodes("new-1 new-2")
}
