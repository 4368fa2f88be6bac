package downstream

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// hangups has the kernel watch any number of connections, where reading would take a goroutine for each.
type hangups struct {
	mu     sync.Mutex
	epoll  *os.File // nil until a connection is added
	conns  map[int32]*Conn
	lastID int32 // a descriptor would not do, since a new connection can have it before its last event is read
	closed bool
}

// add has c aborted whenever its client hangs up. It returns an id for remove, or false if it cannot watch c.
func (h *hangups) add(c *Conn) (id int32, ok bool) {
	socket, ok := c.socket.accepted.(syscall.Conn)
	h.mu.Lock()
	defer h.mu.Unlock()
	if !ok || h.closed || h.epoll == nil && h.open() != nil {
		return 0, false
	}
	h.lastID++
	event := unix.EpollEvent{Events: unix.EPOLLRDHUP | unix.EPOLLONESHOT, Fd: h.lastID}
	err := control(h.epoll, func(epoll int) error {
		return control(socket, func(fd int) error { return unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &event) })
	})
	if err == nil {
		h.conns[h.lastID] = c
	}
	return h.lastID, err == nil
}

// remove is for a connection that is closed, which the kernel forgets by itself.
func (h *hangups) remove(id int32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.conns, id)
}

func (h *hangups) close() {
	h.mu.Lock()
	epoll := h.epoll
	h.closed = true
	h.mu.Unlock()
	_ = epoll.Close() // which waits for abortReady, and only fails on nil
}

// open makes an epoll instance for which the runtime waits, as it does for a socket.
func (h *hangups) open() error {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	err = unix.SetNonblock(fd, true)
	epoll := os.NewFile(uintptr(fd), "epoll")
	raw, rawErr := epoll.SyscallConn()
	// Only a file for which the runtime can wait takes a deadline.
	if err := errors.Join(err, rawErr, epoll.SetDeadline(time.Time{})); err != nil {
		return errors.Join(err, epoll.Close())
	}
	h.epoll, h.conns = epoll, map[int32]*Conn{}
	go func() { _ = raw.Read(h.abortReady) }() // until it is closed
	return nil
}

func (h *hangups) abortReady(epoll uintptr) (done bool) {
	var events [64]unix.EpollEvent
	for {
		n, _ := unix.EpollWait(int(epoll), events[:], 0) // it does not wait, so no signal interrupts it
		if n <= 0 {
			return false
		}
		for _, event := range events[:n] {
			h.mu.Lock()
			c := h.conns[event.Fd]
			h.mu.Unlock()
			if c != nil {
				c.Abort(fault.ErrClientGone)
			}
		}
	}
}

// control calls use with the descriptor of a file or a socket, which stays open meanwhile.
func control(file syscall.Conn, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}
