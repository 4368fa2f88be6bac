package traffic

import (
	"errors"
	"testing"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

func TestTheTrafficIsWhatVendorsTakeAndSend(t *testing.T) {
	for _, f := range Formats {
		varied := Small()
		varied.Tools, varied.Image, varied.Freeform = 2, Image(100), f != Messages
		varied.References, varied.Temperature, varied.Stamped = true, true, true
		if f != Responses {
			varied.Stop = Stops
		}
		for _, c := range []Conversation{Small(), Agent(3, Escapes), varied} {
			if err := wirecheck.Request(string(f), c.Body(f)); err != nil {
				t.Errorf("a %s request: %v", f, err)
			}
		}
		call := Reply{Tool: "read", Deltas: Arguments("path", "a\nb", 4)}
		for _, reply := range []Reply{{Deltas: Prose.Deltas(3)}, call} {
			_, wholeErr := wirecheck.Reply(string(f), []byte(reply.Whole(f)))
			_, streamErr := wirecheck.Stream(string(f), []byte(joined(reply.Stream(f))))
			if err := errors.Join(wholeErr, streamErr); err != nil {
				t.Errorf("a %s reply: %v", f, err)
			}
		}
	}
}
