package netio

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Unlike read and write, these two skip the kernel's file layer.
func receive(fd uintptr, p []byte) (int, error) { return transfer(unix.SYS_RECVFROM, fd, p, 0) }
func send(fd uintptr, p []byte) (int, error) {
	return transfer(unix.SYS_SENDTO, fd, p, unix.MSG_NOSIGNAL)
}

func transfer(call, fd uintptr, p []byte, flags uintptr) (int, error) {
	data := unsafe.SliceData(p)
	n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(data)), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
