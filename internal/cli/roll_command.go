package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/plaintext"
)

// runForNode runs the command after "--" for one node. Nothing from the cluster goes into its arguments.
func (v *invocation) runForNode(ctx context.Context, node engine.RolledNode) error {
	variables := []string{"NODE_NAME=" + node.Name, "NODE_IP=" + node.IP, "NODE_ZONE=" + node.Zone, "NODE_PROVIDER_ID=" + node.ProviderID}
	return runUnattended(ctx, v.line.wrapped, variables, func(line string) {
		if v.output.logFormat == formatJSON {
			v.log.Info().Str("node", node.Name).Str("output", line).Msg("the command wrote a line")
		} else {
			_, _ = fmt.Fprintln(v.screen, plaintext.Escape(node.Name+" | "+line))
		}
	})
}

// runCheck shows only the last line of a check that fails, since it is tried again and again.
func runCheck(ctx context.Context, check string) error {
	var last atomic.Pointer[string]
	err := runUnattended(ctx, inShell(check), nil, func(line string) {
		if strings.TrimSpace(line) != "" {
			last.Store(&line)
		}
	})
	if line := last.Load(); err != nil && line != nil {
		return fmt.Errorf("%w, after it wrote: %s", err, plaintext.Clip(*line, 300))
	}
	return err
}

// runUnattended runs a program with no input and no terminal, as several run at once. It passes on each line of its output.
func runUnattended(ctx context.Context, words, variables []string, show func(line string)) error {
	const (
		timeToStop = 10 * time.Second
		// A process that the program leaves running keeps the pipe open, and may go on writing.
		timeForOutput = 200 * time.Millisecond
	)
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	shown := make(chan struct{})
	go func() {
		defer close(shown)
		showLines(output, show)
	}()
	child := exec.CommandContext(ctx, words[0], words[1:]...)
	child.Env = append(os.Environ(), variables...)
	child.Stdout = input
	child.Stderr = input
	child.WaitDelay = timeToStop
	err = runDetached(child)
	_ = input.Close()
	select {
	case <-shown:
	case <-time.After(timeForOutput):
	}
	return asCommandError(words[0], err)
}

// showLines breaks a line that is longer than its buffer.
func showLines(output *os.File, show func(string)) {
	defer func() { _ = output.Close() }()
	lines := bufio.NewReader(output)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		show(string(line))
	}
}
