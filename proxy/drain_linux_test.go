package proxy

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A connection that the system has queued is reset when its listener closes, and a balancer does not resend on that.
func TestAtShutdownAConnectionIsEitherServedOrRefused(t *testing.T) {
	r := before(t, newMock(t, answering(200, chatAnswer)), "")
	var clients sync.WaitGroup
	for range 32 {
		clients.Go(func() {
			for {
				conn, err := net.DialTimeout("tcp", r.address, testTimeout)
				if errors.Is(err, syscall.ECONNREFUSED) {
					return
				}
				var reply []byte
				if err == nil {
					_ = conn.SetDeadline(time.Now().Add(testTimeout))
					_, _ = io.WriteString(conn, rawHead("1.0", len(question), "")+question)
					reply, err = io.ReadAll(conn)
					conn.Close()
				}
				if !strings.Contains(string(reply), "hello") {
					t.Errorf("got %q and %v", reply, err)
					return
				}
			}
		})
	}
	eventually(t, "the proxy is busy", func() bool { return r.Totals().Requests > 100 })
	if err := r.Shutdown(t.Context()); err != nil {
		t.Error(err)
	}
	clients.Wait()
}
