package lab

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Root is the checkout that holds the working directory.
var Root = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "lab", "doc.go")); err == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("run this inside a drainguard checkout"), err)
})

// Binary is the path of the drainguard under test, built on first use.
var Binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("LAB_DRAINGUARD"); path != "" {
		return exec.LookPath(path)
	}
	return buildCommand("drainguard")
})

// ProviderHome is a home folder in which the Terraform provider under test has installed itself, on first use.
var ProviderHome = sync.OnceValues(func() (string, error) {
	path, err := buildCommand("terraform-provider-drainguard")
	if err != nil {
		return "", err
	}
	install := exec.Command(path, "install")
	install.Env = []string{"HOME=" + filepath.Dir(path)}
	return filepath.Dir(path), runToEnd(install)
})

func buildCommand(name string) (string, error) {
	root, err1 := Root()
	dir, err2 := scratchDir("bin-")
	if err := errors.Join(err1, err2); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", os.Getenv("LAB_RACE") == "1"), "-o", path, "./cmd/"+name)
	build.Dir = root
	return path, runToEnd(build)
}

// cleanEnv drops whatever could lead a child to a real cluster or change its flags.
func cleanEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasPrefix(name, "DRAINGUARD_") || strings.HasPrefix(name, "KUBE") || strings.HasSuffix(name, "_PROXY")
	})
}

// Command is a program about to be run, with an empty home folder and no terminal.
type Command struct {
	t   T
	cmd *exec.Cmd
}

// Program prepares any program, with no kubeconfig.
func Program(t T, path string, args ...string) *Command {
	t.Helper()
	home, err := scratchDir("home-")
	if err != nil {
		t.Fatalf("lab: %v", err)
	}
	cmd := exec.Command(path, args...)
	cmd.Env = append(cleanEnv(), "HOME="+home)
	return &Command{t: t, cmd: cmd}
}

// Offline prepares drainguard with no kubeconfig.
func Offline(t T, args ...string) *Command {
	t.Helper()
	path, err := Binary()
	if err != nil {
		t.Fatalf("lab: build drainguard: %v", err)
	}
	return Program(t, path, args...)
}

// Command prepares drainguard for this cluster, with kubectl on its PATH.
func (c *Cluster) Command(args ...string) *Command {
	c.t.Helper()
	return Offline(c.t, args...).As(c.DrainguardIdentity()).
		Env("PATH=" + c.plane.bin + string(os.PathListSeparator) + os.Getenv("PATH"))
}

// Drainguard runs drainguard to its end as [DrainguardUser].
func (c *Cluster) Drainguard(args ...string) Result {
	c.t.Helper()
	return c.Command(args...).Run()
}

// KubectlPath is the kubectl that matches the server.
func (c *Cluster) KubectlPath() string { return filepath.Join(c.plane.bin, "kubectl") }

// Kubectl runs kubectl to its end as [KubectlUser].
func (c *Cluster) Kubectl(args ...string) Result {
	c.t.Helper()
	return Program(c.t, c.KubectlPath(), args...).As(c.KubectlIdentity()).Run()
}

// As points KUBECONFIG at a user's file.
func (c *Command) As(user User) *Command { return c.Env("KUBECONFIG=" + user.Kubeconfig) }

// Env sets variables, each given as NAME=VALUE.
func (c *Command) Env(entries ...string) *Command {
	c.cmd.Env = append(c.cmd.Env, entries...)
	return c
}

// Stdin supplies standard input.
func (c *Command) Stdin(input io.Reader) *Command { c.cmd.Stdin = input; return c }

// OnTerminal gives the program a terminal as its standard input and its standard error.
func (c *Command) OnTerminal(terminal *os.File) *Command {
	c.cmd.Stdin = terminal
	c.cmd.Stderr = terminal
	return c
}

// In sets the working directory.
func (c *Command) In(dir string) *Command { c.cmd.Dir = dir; return c }

// Run starts the program and waits for it.
func (c *Command) Run() Result {
	c.t.Helper()
	return c.Start().Wait()
}

// Start starts the program. It is killed when the test ends.
func (c *Command) Start() *Running {
	c.t.Helper()
	r := &Running{t: c.t}
	c.cmd.Stdout = &r.stdout
	if c.cmd.Stderr == nil {
		c.cmd.Stderr = &r.stderr
	}
	var err error
	if r.process, err = spawn(c.cmd); err != nil {
		c.t.Fatalf("lab: %v", err)
	}
	c.t.Cleanup(r.process.kill)
	return r
}

// Running is a program that has been started.
type Running struct {
	t              T
	process        *process
	stdout, stderr sharedBuffer
}

// Signal sends a signal, unless the program has ended. Any goroutine may call it.
func (r *Running) Signal(signal os.Signal) { _ = r.process.cmd.Process.Signal(signal) }

// Kill ends the program outright, and waits until it has gone. Any goroutine may call it.
func (r *Running) Kill() { r.process.kill() }

// Exited reports whether the program has ended.
func (r *Running) Exited() bool { return r.process.exited() }

// PeakMiB follows the program to its end, and returns the most memory that it had. The exit status would count ours in.
func (r *Running) PeakMiB() (peak int) {
	for !r.Exited() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.process.cmd.Process.Pid))
		if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
			kibibytes, _ := strconv.Atoi(strings.Fields(rest)[0])
			peak = kibibytes >> 10
		}
		time.Sleep(50 * time.Millisecond)
	}
	return peak
}

// Stdout is the standard output so far.
func (r *Running) Stdout() string { return r.stdout.String() }

// Stderr is the standard error so far.
func (r *Running) Stderr() string { return r.stderr.String() }

// Wait waits for the end. A program that hangs or reports a data race fails the test.
func (r *Running) Wait() Result {
	r.t.Helper()
	select {
	case <-r.process.done:
	case <-time.After(2 * patience):
		r.t.Fatalf("lab: %s is still running:\n%s", r.process.cmd.Path, lastLines(r.Stderr(), 30))
	}
	result := Result{Code: r.process.cmd.ProcessState.ExitCode(), Stdout: r.Stdout(), Stderr: r.Stderr()}
	if strings.Contains(result.Stderr, "WARNING: DATA RACE") {
		r.t.Fatalf("data race: %s", result)
	}
	return result
}

// Result is how a program ended. Code is -1 if a signal killed it.
type Result struct {
	Code           int
	Stdout, Stderr string
}

func (r Result) String() string {
	return fmt.Sprintf("exit %d\n--- stdout\n%s\n--- stderr\n%s", r.Code, r.Stdout, r.Stderr)
}

// Want fails the test unless the program exited with this code.
func (r Result) Want(t T, code int) Result {
	t.Helper()
	if r.Code != code {
		t.Fatalf("want exit %d, got %s", code, r)
	}
	return r
}
