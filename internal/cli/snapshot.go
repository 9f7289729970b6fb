package cli

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/plan"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/source"
)

func (v *invocation) snapshot(ctx context.Context) error {
	// Standard output is the snapshot's, even after an error.
	v.printed = true
	if err := v.connect(ctx); err != nil {
		return err
	}
	var saver source.Saver
	header, err := v.cluster().Read(ctx, saver.Add)
	if err != nil {
		return err
	}
	write := func(to io.Writer) error { return saver.Write(to, header) }
	if len(v.line.positional) == 0 || v.line.positional[0] == "-" {
		err = write(v.Stdout)
	} else if err = replaceFile(v.line.positional[0], write); err == nil {
		v.log.Info().Msgf("saved %d objects to %s", saver.Len(), v.line.positional[0])
	}
	if err != nil {
		return fmt.Errorf("write the snapshot: %w; check the path and the free space", err)
	}
	var essential []string
	for _, unread := range header.Unread {
		message := plan.Unreadable(unread, false).Message
		v.log.Warn().Msgf("%s The snapshot records that.", message)
		if slices.Contains([]string{snapshot.KindNode, snapshot.KindPod, snapshot.KindBudget}, unread.Kind) {
			essential = append(essential, message)
		}
	}
	if len(essential) > 0 {
		return exit(exitUndecided, append([]string{"no plan can be made from this snapshot"}, essential...)...)
	}
	return nil
}

// replaceFile writes beside the path and renames, so that a failure leaves an earlier file whole.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".drainguard-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if strings.HasSuffix(path, ".gz") {
		compressed := gzip.NewWriter(file)
		err = errors.Join(write(compressed), compressed.Close())
	} else {
		err = write(file)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
