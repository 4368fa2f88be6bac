package intake

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

func newBody(budget *buffer.Budget) *Body {
	return &Body{Limits: &config.Limits{Body: 100_000, Buffered: 300_000}, Share: buffer.Share{Budget: budget}}
}

func zipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// An upload is a reader that fails the test if the body holds more than it has reserved.
type upload struct {
	t      *testing.T
	budget *buffer.Budget
	sent   int
}

func (u *upload) Read(p []byte) (int, error) {
	u.sent += len(p)
	if held := int(u.budget.Held()); u.sent > held+1 {
		u.t.Errorf("it reads %d bytes, and has reserved %d", u.sent, held)
	}
	return len(p), nil
}

func TestNoMoreIsReadThanIsReserved(t *testing.T) {
	var budget buffer.Budget
	b := newBody(&budget)
	defer b.Release()
	if f := b.Read(&upload{t: t, budget: &budget}, -1, ""); f == nil || f.Status != 413 {
		t.Errorf("an endless upload got %v", f)
	}
}

func TestRead(t *testing.T) {
	full := strings.Repeat("x", 100_000)
	for name, test := range map[string]struct {
		sent     string
		length   int
		encoding string
		status   int
		progress Progress
	}{
		"at the limit":            {full, len(full), "", 0, Complete},
		"chunked":                 {full, -1, "Identity", 0, Complete},
		"compressed":              {zipped(full), -1, "GZIP", 0, Complete},
		"announced as too large":  {"", len(full) + 1, "", 413, Unread},
		"chunked and too large":   {full + "x", -1, "", 413, Unread},
		"too large once expanded": {zipped(full + "x"), -1, "gzip", 413, Complete},
		"cut short":               {"x", 2, "", 400, Broken},
		"not what it says":        {"x", 1, "zstd", 400, Complete},
		"in an unknown coding":    {"x", 1, "br", 415, Unread},
	} {
		t.Run(name, func(t *testing.T) {
			var budget buffer.Budget
			b := newBody(&budget)
			status := 0
			if f := b.Read(strings.NewReader(test.sent), test.length, test.encoding); f != nil {
				status = f.Status
			} else if string(b.Bytes()) != full {
				t.Errorf("read %d bytes", len(b.Bytes()))
			}
			b.Release()
			if status != test.status || b.Progress() != test.progress || budget.Held() != 0 {
				t.Errorf("status %d and progress %d, with %d bytes held", status, b.Progress(), budget.Held())
			}
		})
	}
}

func TestAShedBodyGivesItsShareBackAtOnce(t *testing.T) {
	var budget buffer.Budget
	first, second := newBody(&budget), newBody(&budget)
	if first.Reserve(200_000) != nil || second.Reserve(50_000) != nil {
		t.Fatal("what fits was refused")
	}
	if f := second.Reserve(60_000); !f.Is(fault.Overload) || budget.Held() != 200_000 {
		t.Errorf("got %+v, with %d bytes held", f, budget.Held())
	}
}
