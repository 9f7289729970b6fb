//go:build packaging

package e2e

import (
	"io"
	"log"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/drainguard/drainguard/test/lab"
)

func recipeRegistry(t *testing.T) (address string) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func recipeReference(t *testing.T, image string) name.Reference {
	reference, err := name.ParseReference(image)
	if err != nil {
		t.Fatal(err)
	}
	return reference
}

// recipeEmptyBase stands in for ko's base image. It has no user, so the release has to set one.
func recipeEmptyBase(t *testing.T, registry string) (image string) {
	image = registry + "/base"
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH,
		RootFS: v1.RootFS{Type: "layers"}})
	if err == nil {
		err = remote.Write(recipeReference(t, image), base)
	}
	if err != nil {
		t.Fatal(err)
	}
	return image
}

// recipeWatchFromImage has the binary in the image's layers clear the Kyverno case for kubectl.
func recipeWatchFromImage(t *testing.T, reference string) {
	c := lab.New(t)
	image, err := remote.Image(recipeReference(t, reference))
	c.Must(err)
	config, err := image.ConfigFile()
	c.Must(err)
	if config.Config.User != "65532:65532" {
		t.Errorf("the image runs as %q", config.Config.User)
	}
	root := t.TempDir()
	layers := mutate.Extract(image)
	defer func() { _ = layers.Close() }()
	lab.Program(t, "tar", "-x", "--no-same-owner", "--delay-directory-restore", "-C", root).Stdin(layers).Run().Want(t, 0)
	lab.Program(t, "chmod", "-R", "u+w", root).Run().Want(t, 0)
	binary := filepath.Join(root, config.Config.Entrypoint[0])
	recipeSays(t, lab.Program(t, binary, "--version").Run().Want(t, 0).Stdout, "v0.0.1")

	lab.DaprKyverno(c)
	r := newWatchRig(t, c, "fix=true")
	w := watcher{lab.Program(t, binary, "watch", "--fix", "--yes").As(r.user).Start(), r}
	c.Cordon("old-1")
	w.awaitEvents("FixesHeld", 1)
	c.Kubectl("drain", "old-1", "--timeout=60s").Want(t, 0)
	w.awaitState(r.before.cordoned("old-1"))
}
