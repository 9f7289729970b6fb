package lab

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

var (
	pinned   = map[string]string{"1.34": "1.34.3", "1.29": "1.29.4"}
	programs = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}

	installing sync.Mutex
)

// DefaultVersion is the Kubernetes minor version of a test that asks for none.
func DefaultVersion() string { return cmp.Or(os.Getenv("LAB_KUBERNETES"), "1.34") }

// binaries returns the folder with a version's programs, installing them if need be.
func binaries(version string) (string, error) {
	if dir := os.Getenv("LAB_BIN"); dir != "" && version == DefaultVersion() {
		if err := complete(dir); err != nil {
			return "", fmt.Errorf("LAB_BIN: %w", err)
		}
		return filepath.Abs(dir)
	}
	release, ok := pinned[version]
	if !ok {
		return "", fmt.Errorf("no pinned release of Kubernetes %q: use 1.34 or 1.29, or set LAB_BIN", version)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return install(filepath.Join(cache, "drainguard-lab", release), release, officialReleases)
}

// install fills a staging folder and renames it, so that an interrupted or
// concurrent install never leaves half a release in the cache.
func install(prefix, release, downloads string) (string, error) {
	installing.Lock()
	defer installing.Unlock()
	bin := filepath.Join(prefix, "bin")
	if complete(bin) == nil {
		return bin, nil
	}
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(filepath.Dir(prefix), "partial-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(staging) }()

	fresh := filepath.Join(staging, "env")
	fmt.Fprintf(os.Stderr, "lab: installing Kubernetes %s in %s\n", release, prefix)
	if tool := condaTool(); tool != "" {
		err = runToEnd(exec.Command(tool, "create", "--yes", "--quiet", "--prefix", fresh,
			"--override-channels", "--channel", "conda-forge",
			"kubernetes-server="+release, "kubernetes-client="+release))
	} else {
		err = downloadRelease(downloads, release, filepath.Join(fresh, "bin"))
	}
	if err != nil {
		return "", fmt.Errorf("install Kubernetes %s (or set LAB_BIN): %w", release, err)
	}
	if err := os.Rename(fresh, prefix); err != nil && complete(bin) != nil {
		return "", fmt.Errorf("remove %s and try again: %w", prefix, err)
	}
	return bin, complete(bin)
}

func condaTool() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func complete(dir string) error {
	for _, name := range programs {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
