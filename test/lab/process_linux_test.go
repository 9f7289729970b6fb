package lab

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestChildDiesWithAKilledParent(t *testing.T) {
	if os.Getenv("LAB_TEST_PARENT") != "" {
		child, err := spawn(exec.Command("sleep", "60"))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(child.cmd.Process.Pid)
		<-child.done
		return
	}
	eventually := func(what string, holds func() bool) {
		for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
			if time.Since(start) > 30*time.Second {
				t.Fatalf("gave up waiting for %s", what)
			}
		}
	}
	parent := Program(t, os.Args[0], "-test.run=^"+t.Name()+"$").Env("LAB_TEST_PARENT=1").Start()
	eventually("the child to start", func() bool { return strings.HasSuffix(parent.Stdout(), "\n") })
	running := func() bool {
		stat, err := os.ReadFile("/proc/" + strings.TrimSpace(parent.Stdout()) + "/stat")
		return err == nil && !strings.Contains(string(stat), ") Z ")
	}
	if !running() {
		t.Fatalf("there is no child: %s", parent.Stdout())
	}
	parent.Kill()
	eventually("the child to die", func() bool { return !running() })
}
