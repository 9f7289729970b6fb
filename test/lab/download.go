package lab

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const officialReleases = "https://dl.k8s.io/release"

func downloadRelease(base, release, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range programs {
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", base, release, runtime.GOOS, runtime.GOARCH, name)
		if err := downloadChecked(url, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func downloadChecked(url, path string) error {
	var published bytes.Buffer
	if err := download(url+".sha256", &published); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(download(url, io.MultiWriter(file, hash)), file.Close()); err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " ")
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s has checksum %s, but the release says %q", url, got, want)
	}
	return os.Chmod(path, 0o755)
}

func download(url string, to io.Writer) error {
	client := http.Client{Timeout: 10 * time.Minute}
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("get %s: %s", url, response.Status)
	}
	_, err = io.Copy(to, response.Body)
	return err
}
