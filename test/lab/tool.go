package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// pinnedTools has the conda-forge package of each program.
var pinnedTools = map[string]string{
	"actionlint": "actionlint=1.7.12",
	"fish":       "fish=4.6.0",
	"goreleaser": "goreleaser=2.11.2",
	"helm":       "kubernetes-helm=4.2.0",
	"prometheus": "prometheus=2.34.0",
	"shellcheck": "shellcheck=0.11.0",
	"terraform":  "terraform=1.15.5",
	"tofu":       "opentofu=1.11.5",
	"zsh":        "zsh=5.9",
}

// Tool is the path of a program in pinnedTools. One
// that is not on PATH is installed in the user's cache, from conda-forge.
func Tool(t T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = installTool(name)
	}
	if err != nil {
		t.Fatalf("lab: %s is not on PATH, and could not be installed: %v", name, err)
	}
	return path
}

func installTool(name string) (string, error) {
	pin, known := pinnedTools[name]
	if !known {
		return "", errors.New("no version of it is pinned")
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	installing.Lock()
	defer installing.Unlock()
	// The shells have their prefix compiled in, so they cannot be staged and
	// renamed. A marker tells a finished install from an interrupted one.
	prefix := filepath.Join(cache, "drainguard-lab", strings.ReplaceAll(pin, "=", "-"))
	path, marker := filepath.Join(prefix, "bin", name), filepath.Join(prefix, "installed")
	if _, err := os.Stat(marker); err == nil {
		return path, nil
	}
	conda := condaTool()
	if conda == "" {
		return "", errors.New("there is no micromamba, mamba or conda")
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "lab: installing %s in %s\n", pin, prefix)
	create := exec.Command(conda, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", pin)
	if err := runToEnd(create); err != nil {
		return "", err
	}
	return path, os.WriteFile(marker, nil, 0o644)
}
