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

// Freeze stops the process and its forks until Resume.
func (p *Process) Freeze() error { return syscall.Kill(-p.PID(), syscall.SIGSTOP) }

// Pause is Freeze, and then writes out the system's dirty pages, so that they use no disk either.
func (p *Process) Pause() error {
	defer syscall.Sync()
	return p.Freeze()
}

// Resume undoes Freeze and Pause.
func (p *Process) Resume() error { return syscall.Kill(-p.PID(), syscall.SIGCONT) }
