package provider

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"time"
)

// Hosts are the registries that Terraform and OpenTofu take a source with no host to be in.
var Hosts = []string{"registry.terraform.io", "registry.opentofu.org"}

var release = regexp.MustCompile(`^v?(\d+\.\d+\.\d+)$`)

// Install copies a build of the provider into a mirror, for both tools. With no mirror, it takes the one that they search by default.
// It returns the folder and the version.
func Install(program, version, mirror string) (folder, installed string, err error) {
	info, err := os.Stat(program)
	if err != nil {
		return "", "", err
	}
	if mirror == "" {
		if mirror, err = defaultMirror(); err != nil {
			return "", "", err
		}
	}
	content, err := os.ReadFile(program)
	if err != nil {
		return "", "", err
	}
	installed = mirrorVersion(version, info.ModTime())
	name := "terraform-provider-drainguard_v" + installed
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	for _, host := range Hosts {
		if err := writeProgram(filepath.Join(mirror, host, Source, installed, runtime.GOOS+"_"+runtime.GOARCH), name, content); err != nil {
			return "", "", err
		}
	}
	return mirror, installed, nil
}

// mirrorVersion gives each build that is no release a version of its own, since a lock file refuses other bytes under the same one.
func mirrorVersion(version string, built time.Time) string {
	if match := release.FindStringSubmatch(version); match != nil {
		return match[1]
	}
	return "0.0." + strconv.FormatInt(built.Unix(), 10)
}

func defaultMirror() (string, error) {
	if runtime.GOOS == "windows" {
		roaming, err := os.UserConfigDir()
		return filepath.Join(roaming, "terraform.d", "plugins"), err
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".terraform.d", "plugins"), err
}

func writeProgram(folder, name string, content []byte) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, name), content, 0o755)
}
