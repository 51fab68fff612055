package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const nobody = 65534

// handOver gives root's directory and files to nobody, and returns how to run
// a program as that user. For other users it does nothing.
func handOver(dir string, files ...string) (*syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return &syscall.SysProcAttr{}, nil
	}
	for _, path := range append(files, dir) {
		if err := os.Chown(path, nobody, nobody); err != nil {
			return nil, err
		}
	}
	// A test's directory lies in one that only its owner may pass through.
	for parent := filepath.Dir(dir); strings.HasPrefix(parent, filepath.Clean(os.TempDir())+"/"); parent = filepath.Dir(parent) {
		info, err := os.Stat(parent)
		if err != nil {
			return nil, err
		}
		if err := os.Chmod(parent, info.Mode()|0o001); err != nil {
			return nil, err
		}
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, nil
}

// Freeze stops the server and all that it has forked, until Resume.
func (d *Database) Freeze() error {
	defer d.signalForks(syscall.SIGSTOP)
	return d.Process.Freeze()
}

// Pause is Process.Pause, for the forks too.
func (d *Database) Pause() error {
	defer d.signalForks(syscall.SIGSTOP)
	return d.Process.Pause()
}

// Resume undoes Freeze and Pause.
func (d *Database) Resume() error {
	d.signalForks(syscall.SIGCONT)
	return d.Process.Resume()
}

func (d *Database) killForks() {
	// Once stopped, it forks no more, and the ids of its forks cannot pass to others.
	if d.Signal(syscall.SIGSTOP) == nil {
		d.signalForks(syscall.SIGKILL)
	}
}

// signalForks reaches PostgreSQL's forks, each of which leaves the process group.
func (d *Database) signalForks(signal syscall.Signal) {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", d.PID())) // none if it is gone
	for child := range strings.FieldsSeq(string(children)) {
		if pid, err := strconv.Atoi(child); err == nil {
			_ = syscall.Kill(pid, signal) // fails only if it has just exited
		}
	}
}
