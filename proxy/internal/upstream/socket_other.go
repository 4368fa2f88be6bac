//go:build !unix

package upstream

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
)

// There is no polling a descriptor here, so a read holds its buffer while it waits.
type poller struct{}

func newSocket(tcp *net.TCPConn) (*socket, error) { return &socket{Conn: tcp}, nil }

// receive waits for bytes until the read deadline.
func (s *socket) receive() error {
	s.due.run()
	b := buffer.Get(readSize)
	n, err := s.Conn.Read(b.B[:readSize])
	if n == 0 {
		b.Release()
		return err
	}
	s.buffer, s.unread = b, b.B[:n]
	return nil
}

// quiet reports whether the connection is open and has nothing to read.
func (s *socket) quiet() bool {
	s.deadline.Forget()
	return s.SetReadDeadline(time.Now().Add(time.Millisecond)) == nil && errors.Is(s.receive(), os.ErrDeadlineExceeded)
}
