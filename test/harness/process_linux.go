package harness

import "syscall"

func childAttributes(given *syscall.SysProcAttr) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if given != nil {
		attributes.Credential = given.Credential
	}
	return attributes
}

func (p *Process) kill() error { return syscall.Kill(-p.PID(), syscall.SIGKILL) }

// Pause stops the process and its forks, then writes out the system's dirty
// pages, so that they use neither CPU nor disk until Resume.
func (p *Process) Pause() error {
	defer syscall.Sync()
	return syscall.Kill(-p.PID(), syscall.SIGSTOP)
}

// Resume undoes Pause.
func (p *Process) Resume() error { return syscall.Kill(-p.PID(), syscall.SIGCONT) }
