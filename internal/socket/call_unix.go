//go:build unix && (!linux || race)

package socket

import "syscall"

// Only Linux allows system calls that the C library does not make, and the
// race detector learns from these that a read follows a write.

func receive(fd uintptr, space []byte) (int, error) { return syscall.Read(int(fd), space) }

func send(fd uintptr, data []byte) (int, error) { return syscall.Write(int(fd), data) }
