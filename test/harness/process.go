// Package harness runs real servers as child processes, for tests and
// benchmarks: the reckon binary, Redis and Valkey, each on loopback ports of
// its own.
//
// Functions named Start* return errors. Reckon, Redis and Valkey wrap them for
// tests: they fail the test instead, and stop the server when it ends.
package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// patience bounds each wait for a process to come up or to shut down. It is
// long enough for a server that loads or saves millions of keys.
const patience = 3 * time.Minute

// A Process is a running child. On Linux it dies with its parent, and leads a
// process group that holds whatever it forks.
type Process struct {
	cmd    *exec.Cmd
	output transcript
	exited chan struct{}
	status error // set before exited is closed
}

// StartProcess starts cmd and collects its standard output and error.
func StartProcess(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	p.output.grew = make(chan struct{}, 1)
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	cmd.SysProcAttr = childAttributes(cmd.SysProcAttr)

	started := make(chan error)
	go func() {
		// To Linux the parent is the thread that forked, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.status = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns all that the process has printed so far.
func (p *Process) Log() string { return p.output.String() }

// Await waits until the log matches pattern and returns the submatches. If
// the process exits first, the error holds its log.
func (p *Process) Await(pattern *regexp.Regexp) ([]string, error) {
	timeout := time.After(patience)
	for exited := false; ; {
		if match := pattern.FindStringSubmatch(p.Log()); match != nil {
			return match, nil
		}
		if exited {
			return nil, p.failure(fmt.Errorf("ended early (%s)", p.cmd.ProcessState))
		}
		select {
		case <-p.output.grew:
		case <-p.exited:
			exited = true
		case <-timeout:
			return nil, p.failure(fmt.Errorf("did not print %q within %s", pattern, patience))
		}
	}
}

// Signal sends sig to the process and does not wait for its effect.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Kill is kill -9. It returns once the process is gone, and does nothing if it already is.
func (p *Process) Kill() {
	if p.Running() { // or else its id may be someone else's by now
		_ = p.kill() // fails only if the process has just exited
		<-p.exited
	}
}

// Terminate sends SIGTERM and waits. It is an error unless the process exits with status 0.
func (p *Process) Terminate() error {
	if err := p.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return p.failure(err)
	}
	return p.Wait()
}

// Wait waits for the process to exit. It is an error unless the status is 0.
func (p *Process) Wait() error {
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.Kill()
		return p.failure(fmt.Errorf("did not exit within %s", patience))
	}
	if p.status != nil {
		return p.failure(p.status)
	}
	return nil
}

func (p *Process) failure(err error) error {
	return fmt.Errorf("%s: %w; its log:\n%s", filepath.Base(p.cmd.Path), err, p.Log())
}

// A transcript is a child's output, readable while it is being written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
	grew chan struct{}
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case t.grew <- struct{}{}:
	default:
	}
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
