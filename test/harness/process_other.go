//go:build !linux

package harness

import (
	"errors"
	"syscall"
)

// Only Linux can tie a child's life to its parent's.
func childAttributes(given *syscall.SysProcAttr) *syscall.SysProcAttr { return given }

func (p *Process) kill() error { return p.cmd.Process.Kill() }

// Freeze needs Linux.
func (p *Process) Freeze() error { return errors.ErrUnsupported }

// Pause needs Linux.
func (p *Process) Pause() error { return errors.ErrUnsupported }

// Resume needs Linux.
func (p *Process) Resume() error { return errors.ErrUnsupported }
