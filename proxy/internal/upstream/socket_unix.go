//go:build unix

package upstream

import (
	"net"
	"syscall"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/netio"
)

// A poller reads the descriptor itself, so that a silent stream holds no buffer.
type poller struct {
	raw     syscall.RawConn
	readErr error
	// Bound once: a method value made for each read would be an allocation.
	tryRead func(fd uintptr) bool
	probe   func(fd uintptr)
}

func newSocket(tcp *net.TCPConn) (*socket, error) {
	raw, err := tcp.SyscallConn()
	s := &socket{Conn: netio.Wrap(tcp)}
	s.poller = poller{raw: raw, tryRead: s.readReady, probe: func(fd uintptr) { s.readReady(fd) }}
	return s, err
}

// receive waits for bytes until the read deadline.
func (s *socket) receive() error {
	if err := s.raw.Read(s.tryRead); err != nil {
		return err
	}
	return s.readErr
}

// readReady reads without blocking, and reports whether there was news.
func (s *socket) readReady(fd uintptr) bool {
	if s.due.run() {
		return false
	}
	b := buffer.Get(readSize)
	n, err := netio.TryRead(fd, b.B[:readSize])
	if n > 0 {
		s.buffer, s.unread = b, b.B[:n]
		return true
	}
	b.Release()
	s.readErr = err
	return err != nil
}

// quiet reports whether the connection is open and has nothing to read.
func (s *socket) quiet() bool {
	return s.raw.Control(s.probe) == nil && len(s.unread) == 0 && s.readErr == nil
}
