package downstream

import (
	"net"

	"golang.org/x/sys/unix"
)

// dropSYN is a socket filter. On a TCP socket it sees each segment from its TCP header on.
var dropSYN = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: 13},         // the flags
	{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: 2, Jf: 1}, // SYN
	{Code: unix.BPF_RET | unix.BPF_K, K: 0},
	{Code: unix.BPF_RET | unix.BPF_K, K: 1<<32 - 1},
}

// stopHandshakes makes l ignore new connections, but finish the handshakes that
// have begun. A client that is ignored tries again, and is then refused.
func stopHandshakes(l net.Listener) {
	tcp, ok := l.(*net.TCPListener)
	if !ok {
		return
	}
	program := unix.SockFprog{Len: uint16(len(dropSYN)), Filter: &dropSYN[0]}
	// Without the filter, closing only has a slight chance of resetting a connection.
	_ = control(tcp, func(fd int) error {
		return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program)
	})
}
