package choices

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate"
)

// A part is what one call adds to the reply.
type part struct {
	all   bool // it was asked for every choice
	index int  // otherwise, of the one that it was asked for

	head    relay.Head
	choices int             // how many it has given
	whole   *buffer.Message // its reply, unless that is a stream
}

// A merger makes one reply of its parts', which are in the client's format already.
// Its edits are at fixed paths of valid JSON, where sjson does not fail.
type merger struct {
	client  relay.Sink
	format  translate.Format
	stream  bool
	several bool // there is more to it than one call for all

	head    relay.Head // of the first part to be heard
	started bool
	wholes  []*part
	frames  frameMerger
}

// add takes over some frames of a part's stream, or its whole reply.
func (m *merger) add(p *part, body *buffer.Message) {
	if m.head.Status == 0 {
		m.head = p.head
		m.head.Headers = slices.Clone(p.head.Headers)
	}
	if !m.stream {
		p.whole, p.choices = body, int(gjson.Get(buffer.View(body.Body()), "choices.#").Int())
		m.wholes = append(m.wholes, p)
		return
	}
	out := buffer.NewMessage(len(body.Body()))
	out.B = m.frames.append(out.B, p, body.Body())
	body.Release()
	if len(out.Body()) == 0 {
		out.Release()
		return
	}
	m.send(out, false)
}

func (m *merger) send(out *buffer.Message, last bool) {
	if !m.started {
		head := m.head
		head.Losses, m.started = m.losses(), true
		m.client.SetHead(head)
	}
	m.client.Send(out, last)
}

// losses are those of the first part, and the splitting itself.
func (m *merger) losses() relay.Losses {
	l := m.head.Losses
	if m.several && m.head.Status != 0 {
		l.Changed = strings.TrimSuffix("n, "+l.Changed, ", ")
		l.ChangedCount++
	}
	return l
}

func (m *merger) finish(o *relay.Outcome) {
	defer func() {
		for _, p := range m.wholes {
			p.whole.Release()
		}
	}()
	if !o.Pending && !m.started {
		return
	}
	var usage []byte
	if m.several {
		usage = usageObject(o.Usage)
	}
	out := buffer.NewMessage(0)
	switch {
	case !o.Pending:
		out.B = sse.AppendFrame(out.B, "", o.Failure.Told().AppendBody(nil, m.format))
	case m.stream:
		out.B = m.frames.end(out.B, usage)
	case m.several:
		out.B = m.appendWhole(out.B, usage)
	default:
		out.B = append(out.B, m.wholes[0].whole.Body()...)
	}
	m.send(out, true)
}

// appendWhole appends the first part's reply, with every part's choices.
func (m *merger) appendWhole(dst, usage []byte) []byte {
	slices.SortFunc(m.wholes, func(a, b *part) int { return cmp.Compare(a.index, b.index) })
	var choices [][]byte
	for _, p := range m.wholes {
		for _, choice := range gjson.Get(buffer.View(p.whole.Body()), "choices").Array() {
			numbered, _ := sjson.SetBytes([]byte(choice.Raw), "index", len(choices))
			choices = append(choices, numbered)
			if !p.all {
				break
			}
		}
	}
	reply, _ := sjson.SetRawBytes(m.wholes[0].whole.Body(), "usage", usage)
	reply, _ = sjson.SetRawBytes(reply, "choices", fmt.Appendf(nil, "[%s]", bytes.Join(choices, []byte(","))))
	return append(dst, reply...)
}

func usageObject(u translate.Usage) []byte {
	return fmt.Appendf(nil, `{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},`+
		`"completion_tokens":%d,"completion_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`,
		u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning, u.Input+u.Output)
}
