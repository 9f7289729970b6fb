package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Release is an earlier drainguard, built from this checkout's history.
type Release struct {
	// Source is the folder with its files.
	Source string
	Binary string
}

// Command prepares that drainguard, with no kubeconfig.
func (r Release) Command(t T, args ...string) *Command {
	t.Helper()
	return Program(t, r.Binary, args...)
}

// BuildRelease builds a commit. The result lasts until the tests end.
func BuildRelease(commit string) (Release, error) {
	root, err := Root()
	if err != nil {
		return Release{}, err
	}
	dir, err := scratchDir("release-")
	if err != nil {
		return Release{}, err
	}
	archive := filepath.Join(dir, "source.tar")
	if err := runToEnd(exec.Command("git", "-C", root, "archive", "--output", archive, commit)); err != nil {
		const advice = "this test needs a git clone with the whole history; in a shallow one, run 'git fetch --unshallow'"
		return Release{}, fmt.Errorf("commit %s is not in this checkout, and %s: %w", commit, advice, err)
	}

	release := Release{Source: dir, Binary: filepath.Join(dir, "drainguard")}
	for _, step := range []*exec.Cmd{
		exec.Command("tar", "-xf", archive),
		// Without the folder's name in it, the build is cached from one run to the next.
		exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", release.Binary, "./cmd/drainguard"),
	} {
		step.Dir = dir
		step.Env = append(os.Environ(), "CGO_ENABLED=0")
		if err := runToEnd(step); err != nil {
			return Release{}, fmt.Errorf("build commit %s: %w", commit, err)
		}
	}
	return release, nil
}
