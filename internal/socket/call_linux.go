//go:build !race

package socket

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func receive(fd uintptr, space []byte) (int, error) { return transfer(unix.SYS_RECVFROM, fd, space, 0) }

func send(fd uintptr, data []byte) (int, error) {
	return transfer(unix.SYS_SENDTO, fd, data, unix.MSG_NOSIGNAL)
}

// transfer makes a call without telling the scheduler.
func transfer(call, fd uintptr, data []byte, flags uintptr) (int, error) {
	done, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(done), nil
}
