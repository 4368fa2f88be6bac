package recorder

import (
	"testing"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/observe"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
)

func TestADiskThatHangsHoldsNothingUpAndTakesBoundedMemory(t *testing.T) {
	r, err := Open(t.TempDir(), 1<<30, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	r.writing = make(chan struct{}) // as if a write never returned
	body, taken := make([]byte, 1<<20), 0
	for range 2 * maxHeld / len(body) {
		if c := r.Begin(&config.Config{}, "POST", "/messages", nil); c != nil {
			c.Asked(body)
			c.End(&observe.Request{}, &relay.Outcome{}, Rules{})
		}
	}
	for _, c := range r.waiting {
		taken += len(c.client.sent)
	}
	if taken > maxHeld || taken < maxHeld*9/10 {
		t.Errorf("%d bytes wait", taken)
	}

	for _, c := range r.waiting {
		c.client.sent = nil // so that the test writes little
	}
	r.writeAll()
	if held := r.held.Load(); held != 0 {
		t.Errorf("%d bytes are still charged", held)
	}
}
