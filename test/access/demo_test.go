package access

import (
	"os"
	"regexp"
	"syscall"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestADemoWhoseTerminalClosesLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd, err := harness.Command("demo", "--http", "127.0.0.1:0", "--resp", "127.0.0.1:0")
	check(t, err)
	cmd.Env = append(cmd.Environ(), "TMPDIR="+dir)
	demo, err := harness.StartProcess(cmd)
	check(t, err)
	defer demo.Kill()
	_, err = demo.Await(regexp.MustCompile("dashboard"))
	check(t, err)
	check(t, demo.Signal(syscall.SIGHUP))
	check(t, demo.Wait())
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v, %v", left, err)
	}
}
