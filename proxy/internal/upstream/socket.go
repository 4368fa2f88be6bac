package upstream

import (
	"errors"
	"net"
	"os"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

const readSize = 64 << 10

// A Waiter is asked before each wait for the server, and again whenever a wait
// ends with nothing read. It says how long to wait, or fails the read. It may do
// its owner's timed work, such as sending a keep-alive.
type Waiter interface {
	Wait() (until clock.Instant, err error)
}

// Until is a Waiter with a fixed deadline.
type Until clock.Instant

func (u Until) Wait() (clock.Instant, error) {
	if clock.Now() >= clock.Instant(u) {
		return 0, os.ErrDeadlineExceeded
	}
	return clock.Instant(u), nil
}

// A socket is the TCP connection below any TLS. Once established, only fill
// reads from the network, and Read hands out what fill has brought.
type socket struct {
	net.Conn
	poller
	established bool
	deadline    clock.ReadDeadline
	due         dueWrite

	buffer *buffer.Buffer
	unread []byte // in buffer
	err    error  // what follows unread
}

// fill waits until there are unread bytes or the connection has ended. The
// error is the waiter's.
func (s *socket) fill(w Waiter) error {
	s.release()
	for s.err == nil && len(s.unread) == 0 {
		until, err := w.Wait()
		if err != nil {
			return err
		}
		s.deadline.NoLaterThan(s.Conn, until)
		if err := s.receive(); errors.Is(err, os.ErrDeadlineExceeded) {
			s.deadline.Forget()
		} else {
			s.err = err
		}
	}
	return nil
}

func (s *socket) release() {
	s.buffer.Release()
	s.buffer, s.unread = nil, nil
}

// Read serves crypto/tls.
func (s *socket) Read(p []byte) (int, error) {
	switch {
	case !s.established:
		return s.Conn.Read(p)
	case len(s.unread) > 0:
		n := copy(p, s.unread)
		s.unread = s.unread[n:]
		return n, nil
	case s.err != nil:
		return 0, s.err
	}
	// crypto/tls takes up a half-read record again after a timeout.
	return 0, os.ErrDeadlineExceeded
}
