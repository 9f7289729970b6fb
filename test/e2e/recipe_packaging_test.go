//go:build packaging

package e2e

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/test/lab"
)

// recipeBuild keeps the user's home, where Go's caches are, and has no limit on its time.
func recipeBuild(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return string(output)
}

// recipeClone has only what is committed, as a user's clone would.
func recipeClone(t *testing.T) string {
	t.Helper()
	clone := t.TempDir()
	recipeBuild(t, clone, nil, "git", "clone", "--quiet", "file://"+recipeSource(t, "."), ".")
	return clone
}

func recipeFoundingDrain(t *testing.T, drainguard func(r *recipeRig, args ...string) *lab.Command) {
	t.Helper()
	r := newRecipeRig(t)
	r.Must(os.Remove(r.path("bin/drainguard")))
	lab.DaprKyverno(r.Cluster)
	before := foundingState(r.Cluster)
	blocked := drainguard(r, "plan", "--pool", "old").As(r.DrainguardIdentity()).Run().Want(t, 1)
	recipeSays(t, blocked.Stdout, "pdb-overlap")
	drainguard(r, "drain", "--pool", "old", "--fix", "--yes").As(r.DrainguardIdentity()).Run().Want(t, 0)
	r.wantEmpty("old-1")
	r.wantState(before)
}

func TestPackagingGoInstallFromAGitURL(t *testing.T) {
	t.Parallel()
	const module = "github.com/drainguard/drainguard"
	clone, bin := recipeClone(t), t.TempDir()
	commit := strings.TrimSpace(recipeBuild(t, clone, nil, "git", "rev-parse", "HEAD"))
	recipeBuild(t, clone, nil, "git", "checkout", "--quiet", "-B", "main")
	recipeBuild(t, clone, nil, "go", "mod", "download")
	modules := strings.TrimSpace(recipeBuild(t, clone, nil, "go", "env", "GOMODCACHE"))
	// Git is sent to the clone, and the other modules come from the cache, so that nothing leaves the machine.
	env := []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GIT_ALLOW_PROTOCOL=file", "GONOPROXY=" + module, "GOPROXY=file://" + modules + "/cache/download", "GOSUMDB=off", "GOBIN=" + bin,
	}
	recipeBuild(t, bin, env, "go", "install", module+"/cmd/drainguard@"+commit)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	recipeFoundingDrain(t, func(r *recipeRig, args ...string) *lab.Command {
		return r.program(filepath.Join(bin, "drainguard"), args...)
	})
}

// recipeRelease releases v0.0.1 of a clone, for this platform only. It publishes only the image, to a registry on loopback.
func recipeRelease(t *testing.T, registry string) (dist string) {
	t.Helper()
	clone, goreleaser := recipeClone(t), lab.Tool(t, "goreleaser")
	recipeBuild(t, clone, nil, goreleaser, "check")
	var config map[string]any
	if err := yaml.Unmarshal([]byte(recipeRead(t, filepath.Join(clone, ".goreleaser.yaml"))), &config); err != nil {
		t.Fatal(err)
	}
	build := config["builds"].([]any)[0].(map[string]any)
	build["goos"], build["goarch"] = []string{runtime.GOOS}, []string{runtime.GOARCH}
	ko := config["kos"].([]any)[0].(map[string]any)
	ko["base_image"], ko["platforms"] = recipeEmptyBase(t, registry), []string{"linux/" + runtime.GOARCH}
	narrowed, err := yaml.Marshal(config)
	if err == nil {
		err = os.WriteFile(filepath.Join(clone, ".goreleaser.yaml"), narrowed, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	recipeBuild(t, clone, nil, "git", "tag", "v0.0.1")
	// The narrowed configuration is not committed.
	recipeBuild(t, clone, []string{"KO_DOCKER_REPO=" + registry + "/drainguard", "SKIP_RELEASE=1"}, goreleaser, "release",
		"--skip=validate")
	return filepath.Join(clone, "dist")
}

func TestPackagingRelease(t *testing.T) {
	t.Parallel()
	registry := recipeRegistry(t)
	dist, unpacked := recipeRelease(t, registry), t.TempDir()
	name := fmt.Sprintf("drainguard_0.0.1_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(recipeRead(t, filepath.Join(dist, name)))))
	recipeSays(t, recipeRead(t, filepath.Join(dist, "checksums.txt")), sum+" "+name)
	recipeSays(t, recipeRead(t, filepath.Join(dist, "krew", "drainguard.yaml")), "kind: Plugin", "bin: drainguard", name, "sha256: "+sum)
	recipeBuild(t, unpacked, nil, "tar", "-xzf", filepath.Join(dist, name))
	binary := filepath.Join(unpacked, "drainguard")
	recipeSays(t, lab.Program(t, binary, "--version").Run().Want(t, 0).Stdout, "v0.0.1")
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		t.Fatal(err)
	}
	recipeSays(t, info.String(), "CGO_ENABLED=0")

	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		recipeFoundingDrain(t, func(r *recipeRig, args ...string) *lab.Command { return r.program(binary, args...) })
	})
	t.Run("image", func(t *testing.T) {
		t.Parallel()
		recipeWatchFromImage(t, registry+"/drainguard:v0.0.1")
	})
	t.Run("kubectl plugin", func(t *testing.T) {
		t.Parallel()
		// krew installs a plugin as a link of this name.
		if err := os.Symlink(binary, filepath.Join(unpacked, "kubectl-drainguard")); err != nil {
			t.Fatal(err)
		}
		recipeFoundingDrain(t, func(r *recipeRig, args ...string) *lab.Command {
			plugin := func(args ...string) *lab.Command {
				return r.program(r.KubectlPath(), append([]string{"drainguard"}, args...)...).Env("PATH=" + unpacked)
			}
			recipeSays(t, plugin(args[0], "--help").Run().Want(t, 0).Stdout, "$ kubectl drainguard "+args[0])
			return plugin(args...)
		})
	})
}

func TestPackagingProviderHasTheRegistrysLayout(t *testing.T) {
	t.Parallel()
	const config = ".goreleaser.provider.yaml"
	clone, goreleaser := recipeClone(t), lab.Tool(t, "goreleaser")
	recipeBuild(t, clone, nil, goreleaser, "check", config)
	narrowed := strings.NewReplacer("linux, darwin, windows", runtime.GOOS, "amd64, arm64", runtime.GOARCH).
		Replace(recipeRead(t, filepath.Join(clone, config)))
	if err := os.WriteFile(filepath.Join(clone, config), []byte(narrowed), 0o600); err != nil {
		t.Fatal(err)
	}
	recipeBuild(t, clone, nil, "git", "tag", "v0.0.1")
	recipeBuild(t, clone, []string{"SKIP_RELEASE=1"}, goreleaser, "release", "--config", config, "--skip=validate,sign")

	const name = "terraform-provider-drainguard_0.0.1_"
	dist, archive := filepath.Join(clone, "dist", "provider"), name+runtime.GOOS+"_"+runtime.GOARCH+".zip"
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(recipeRead(t, filepath.Join(dist, archive)))))
	recipeSays(t, recipeRead(t, filepath.Join(dist, name+"SHA256SUMS")), sum+" "+archive, name+"manifest.json")

	// A mirror takes the registry's archives as they are.
	work := t.TempDir()
	mirror := filepath.Join(work, "mirror", "registry.terraform.io", "drainguard", "drainguard")
	const required = `terraform {
  required_providers { drainguard = { source = "drainguard/drainguard", version = "0.0.1" } }
}`
	err := errors.Join(os.MkdirAll(mirror, 0o755), os.Rename(filepath.Join(dist, archive), filepath.Join(mirror, archive)),
		os.WriteFile(filepath.Join(work, "main.tf"), []byte(required), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	terraform := func(args ...string) string {
		return lab.Program(t, lab.Tool(t, "terraform"), args...).In(work).Env("CHECKPOINT_DISABLE=1").Run().Want(t, 0).Stdout
	}
	terraform("init", "-plugin-dir=mirror")
	recipeSays(t, terraform("providers", "schema", "-json"), `"drainguard_gate":{"version":1`)
}
