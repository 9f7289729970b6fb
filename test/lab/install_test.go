package lab

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// releaseServer serves programs whose content is their name. It spoils one, and lacks one.
func releaseServer(t *testing.T, spoilt, missing string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder, file := path.Split(r.URL.Path)
		name, checksum := strings.CutSuffix(file, ".sha256")
		switch {
		case folder != "/v1.34.3/bin/"+runtime.GOOS+"/"+runtime.GOARCH+"/" || name == missing:
			http.NotFound(w, r)
		case checksum:
			_, _ = fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(name)))
		case name == spoilt:
			_, _ = fmt.Fprint(w, "something else")
		default:
			_, _ = fmt.Fprint(w, name)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("PATH", t.TempDir()) // hides conda
	return server
}

func TestInstallDownloadsOnceWithoutConda(t *testing.T) {
	server, prefix := releaseServer(t, "", ""), filepath.Join(t.TempDir(), "1.34.3")
	for range 2 {
		bin, err := install(prefix, "1.34.3", server.URL)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range programs {
			content, _ := os.ReadFile(filepath.Join(bin, name))
			if info, err := os.Stat(filepath.Join(bin, name)); err != nil || info.Mode()&0o100 == 0 || string(content) != name {
				t.Errorf("%s is not installed as a program: %v, %q", name, err, content)
			}
		}
		server.Close()
	}
}

func TestInstallKeepsNothingFromABadRelease(t *testing.T) {
	for want, server := range map[string]*httptest.Server{
		"checksum": releaseServer(t, "kubectl", ""),
		"404":      releaseServer(t, "", "kube-scheduler"),
	} {
		cache := t.TempDir()
		if _, err := install(filepath.Join(cache, "1.34.3"), "1.34.3", server.URL); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about %s, got %v", want, err)
		}
		if left, _ := os.ReadDir(cache); len(left) > 0 {
			t.Errorf("left in the cache: %v", left)
		}
	}
}

func TestIncompleteBinFolderIsAnError(t *testing.T) {
	t.Setenv("LAB_BIN", t.TempDir())
	if _, err := binaries(DefaultVersion()); err == nil || !strings.Contains(err.Error(), "kube-apiserver") {
		t.Errorf("want an error that names the missing program, got %v", err)
	}
}
