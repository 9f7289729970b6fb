//go:build recipes || compat

package e2e

import (
	"cmp"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/drainguard/drainguard/test/lab"
)

// recipePoolResource stands in for a cloud's pool. It notes the pods that its deletion would kill.
const recipePoolResource = `
resource "terraform_data" "pool" {
  count = var.keep_pool ? 1 : 0
  input = "old"
  triggers_replace = var.size
  provisioner "local-exec" {
    when    = destroy
    command = "kubectl get pods -A --field-selector spec.nodeName=old-1 -o name > killed"
  }
}
variable "keep_pool" { default = true }
variable "size" { default = "small" }
`

type recipeTofu struct {
	*recipeRig
	config string
	// tool is terraform or tofu, and env has more variables for it.
	tool string
	env  []string
}

// recipeTool shares the tests out between Terraform and OpenTofu, unless LAB_TERRAFORM names one for all.
func recipeTool(t *testing.T) string {
	tools := []string{"terraform", "tofu"}
	return cmp.Or(os.Getenv("LAB_TERRAFORM"), tools[crc32.ChecksumIEEE([]byte(t.Name()))%2])
}

func newRecipeTofu(t *testing.T) *recipeTofu {
	t.Helper()
	f := &recipeTofu{recipeRig: newRecipeRig(t), tool: recipeTool(t)}
	t.Logf("with %s", f.tool)
	f.config = f.kubeconfig("prod")
	f.Must(os.Rename(f.path("examples/terraform/module"), f.path("the module")))
	return f
}

func (f *recipeTofu) tofu(args string) *lab.Command {
	words := slices.Insert(strings.Fields(args), 1, "-no-color")
	return f.withTool(f.program(lab.Tool(f.t, f.tool), words...))
}

func (f *recipeTofu) withTool(command *lab.Command) *lab.Command {
	return command.Env("CHECKPOINT_DISABLE=1", "TF_INPUT=0", "KUBECONFIG="+f.config, f.login()).Env(f.env...)
}

func (f *recipeTofu) configure(text string) {
	f.t.Helper()
	f.write("main.tf", recipePoolResource+text)
	f.tofu("init").Run().Want(f.t, 0)
}

func (f *recipeTofu) gate(arguments string) {
	f.t.Helper()
	f.configure("module \"gate\" {\nsource = \"./the module\"\ntriggers_replace = terraform_data.pool[0].id\n" + arguments + "\n}\n")
}

func (f *recipeTofu) apply(args string) {
	f.t.Helper()
	f.tofu("apply -auto-approve "+args).Run().Want(f.t, 0)
}

func (f *recipeTofu) destroy(env ...string) *lab.Command {
	return f.tofu("destroy -auto-approve").Env(env...)
}

func (f *recipeTofu) wantPoolDestroyedEmpty() {
	f.t.Helper()
	if killed := recipeRead(f.t, f.path("killed")); killed != "" {
		f.t.Errorf("the pool was destroyed under these pods:\n%s", killed)
	}
}
