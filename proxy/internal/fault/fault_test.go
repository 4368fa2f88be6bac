package fault

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestAbortedBlamesTheClientOnlyForItsOwnCauses(t *testing.T) {
	if f := Aborted(t.Context()); f != nil {
		t.Errorf("a live context gave %+v", f)
	}
	for cause, want := range map[error]Kind{ErrClientGone: Client, ErrClientStalled: Client, io.EOF: Shutdown} {
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(cause)
		if f := Aborted(ctx); !f.Is(want) || f.Headers.Has("Retry-After") != (want == Shutdown) {
			t.Errorf("%v gave %+v", cause, f)
		}
	}
}

func TestTheClientAndTheLogAreToldDifferentThings(t *testing.T) {
	if f := UnknownModel(400, "the client's word"); f.Cause != "" {
		t.Errorf("a refusal would log %q", f.Cause)
	}
	f := StoreDown(errors.New("db.internal is down"))
	if strings.Contains(f.Message, "db.") || f.Cause != f.Err.Error() {
		t.Errorf("the client is told %q, and the log %q", f.Message, f.Cause)
	}
}
