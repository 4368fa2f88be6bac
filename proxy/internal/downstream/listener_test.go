package downstream

import (
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAnOpenListenerIsGivenTimeForHandshakes(t *testing.T) {
	for closed, want := range map[bool]time.Duration{false: handshakeTime, true: 0} {
		inner, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		if closed {
			_ = inner.Close()
		}
		synctest.Test(t, func(t *testing.T) {
			var g Group
			g.Listen(inner, nil, nil)
			start := time.Now()
			g.StopAccepting(t.Context())
			if waited := time.Since(start); waited != want {
				t.Errorf("with a listener that is closed (%v) it waits %v, want %v", closed, waited, want)
			}
		})
	}
}
