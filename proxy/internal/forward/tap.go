package forward

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/translate"
)

// longestError is how much of a reply is held back in case it turns out to be an error.
const longestError = 4 << 10

// A tap is a Sink in front of the client's. It shows one attempt's reply to a
// gauge, and holds back the end, which the client may have only once it is paid for.
type tap struct {
	client    relay.Sink
	committed func()
	gauge     *gauge // nil if the reply is not one of tokens

	head                relay.Head
	held                *buffer.Message
	heardAt             clock.Instant // when the first of the body came; zero until then
	size                int
	complete, delivered bool
}

func (t *tap) SetHead(head relay.Head) { t.head = head }

func (t *tap) Send(m *buffer.Message, last bool) {
	stream := header.HasMediaType(t.head.ContentType, header.Stream)
	t.heardAt = cmp.Or(t.heardAt, clock.Now())
	t.gauge.read(m.Body(), stream)
	t.size += len(m.Body())
	t.complete = t.complete || last || t.head.Length > 0 && t.size >= t.head.Length ||
		stream && bytes.HasSuffix(bytes.TrimSpace(m.Body()), []byte("data: [DONE]"))
	if t.held == nil {
		t.held = m
	} else {
		t.held.B = append(t.held.B, m.Body()...)
		m.Release()
	}
	if !t.complete && (stream || t.gauge == nil || t.size > longestError) {
		t.flush(false)
	}
}

func (t *tap) flush(last bool) {
	if !t.delivered {
		t.delivered = true
		t.client.SetHead(t.head)
		t.committed()
	}
	m := t.held
	t.held = nil
	t.client.Send(m, last)
}

func (t *tap) discard() {
	t.held.Release()
	t.held = nil
}

// disguisedError finds an error that came with a status of success, or a gateway's page in place of a reply.
func (t *tap) disguisedError(b *backend.Backend) *fault.Failure {
	if t.gauge == nil || t.delivered || t.size > longestError {
		return nil
	}
	body := bytes.TrimSpace(t.held.Body())
	reported := gjson.GetBytes(body, "error")
	isError := bytes.HasPrefix(body, []byte("{")) && (reported.IsObject() || reported.Str != "")
	if !isError && !header.HasMediaType(t.head.ContentType, "text/html") {
		return nil
	}
	f := fault.New(fault.Upstream, http.StatusBadGateway, "upstream %s sent an error as a success", b.Name)
	f.Error, f.UpstreamStatus = translate.ReadError(http.StatusOK, body, b.Hidden...), t.head.Status
	return f
}
