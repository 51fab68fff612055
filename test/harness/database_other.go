//go:build !linux

package harness

import "syscall"

// Away from Linux, PostgreSQL has to be started by an ordinary user.
func handOver(string, ...string) (*syscall.SysProcAttr, error) { return &syscall.SysProcAttr{}, nil }

// PostgreSQL's forks end by themselves, soon after their parent.
func (d *Database) killForks() {}
