package relay

import (
	"errors"
	"io"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
)

var (
	errTooLarge = errors.New("the reply is larger than the limit")
	errNoRoom   = errors.New("the reply does not fit the budget")
)

// A gathering is a body put together from the pieces in which it arrives.
type gathering struct {
	body   []byte
	pooled *buffer.Buffer // nil if the body came in one piece and is still the connection's
}

func (g gathering) release() { g.pooled.Release() }

// gather reads on from a first result of next. On an error the body is what there was.
func gather(data []byte, err error, next func() ([]byte, error), limit, length int) (gathering, error) {
	g := gathering{body: data}
	if err == nil {
		b := buffer.Get(min(len(data)+max(length, 0), limit))
		b.B = append(b.B, data...)
		for err == nil && len(b.B) <= limit {
			data, err = next()
			b.B = append(b.B, data...)
		}
		g = gathering{b.B, b}
	}
	switch {
	case len(g.body) > limit:
		return g, errTooLarge
	case errors.Is(err, io.EOF):
		return g, nil
	}
	return g, err
}
