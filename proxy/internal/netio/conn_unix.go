//go:build unix

package netio

import (
	"errors"
	"io"
	"net"
	"syscall"
)

// Wrap returns conn with a cheaper Read and Write, if it is a socket. One of
// each may be in progress at a time.
func Wrap(conn net.Conn) net.Conn {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return conn
	}
	c := &direct{Conn: conn, raw: raw}
	c.in.try, c.out.try = c.tryRead, c.tryWrite
	return c
}

type direct struct {
	net.Conn
	raw     syscall.RawConn
	in, out operation
}

// An operation holds what a closure would, which would be an allocation for each call.
type operation struct {
	try func(fd uintptr) (done bool)
	p   []byte
	n   int
	err error
}

func (o *operation) result(waitErr error) (int, error) {
	n, err := o.n, o.err
	*o = operation{try: o.try}
	if waitErr != nil {
		return n, waitErr
	}
	return n, err
}

func (c *direct) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.in.p = p
	return c.in.result(c.raw.Read(c.in.try))
}

func (c *direct) tryRead(fd uintptr) bool {
	c.in.n, c.in.err = TryRead(fd, c.in.p)
	return c.in.n > 0 || c.in.err != nil
}

// TryRead reads without waiting. With nothing to read, it returns neither bytes nor an error.
func TryRead(fd uintptr, p []byte) (int, error) {
	for {
		switch n, err := receive(fd, p); {
		case n > 0:
			return n, nil
		case err == nil:
			return 0, io.EOF
		case errors.Is(err, syscall.EAGAIN):
			return 0, nil
		case !errors.Is(err, syscall.EINTR):
			return 0, err
		}
	}
}

func (c *direct) Write(p []byte) (int, error) {
	c.out.p = p
	return c.out.result(c.raw.Write(c.out.try))
}

func (c *direct) tryWrite(fd uintptr) bool {
	for o := &c.out; o.n < len(o.p) && o.err == nil; {
		switch n, err := send(fd, o.p[o.n:]); {
		case err == nil:
			o.n += n
		case errors.Is(err, syscall.EAGAIN):
			return false
		case !errors.Is(err, syscall.EINTR):
			o.err = err
		}
	}
	return true
}
