package choices

import (
	"bytes"
	"math"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/sse"
)

// A frameMerger interleaves the parts' streams as one: with one id, each choice
// under its own index, and one usage and one [DONE] at the end.
type frameMerger struct {
	splitter sse.Splitter
	id       string // as JSON

	// A frame that ends a choice and has usage waits, since the last such is to have the sum.
	finish []byte
	usage  []byte // a frame that has only usage, which the client has then asked for
}

// append takes whole frames, as a relay sends them.
func (m *frameMerger) append(dst []byte, p *part, frames []byte) []byte {
	m.splitter.Limit = math.MaxInt
	onlyComments := true
	for m.splitter.Feed(frames); m.splitter.Next(); {
		onlyComments = false
		if data := m.splitter.Frame().Data; string(data) != "[DONE]" {
			dst = m.appendFrame(dst, p, data)
		}
	}
	if onlyComments {
		return append(dst, frames...)
	}
	return dst
}

func (m *frameMerger) appendFrame(dst []byte, p *part, data []byte) []byte {
	frame := gjson.Parse(buffer.View(data))
	switch id := frame.Get("id"); {
	case id.Str == "" || id.Raw == m.id:
	case m.id == "":
		m.id = strings.Clone(id.Raw)
	default:
		data, _ = sjson.SetRawBytes(data, "id", []byte(m.id))
	}
	hasChoice, finishes := false, false
	for _, choice := range frame.Get("choices").ForEach {
		hasChoice, finishes = true, finishes || choice.Get("finish_reason").Str != ""
		p.choices = max(p.choices, int(min(choice.Get("index").Int(), math.MaxInt16))+1)
	}
	if hasChoice && p.index > 0 {
		data, _ = sjson.SetBytes(data, "choices.0.index", p.index)
	}
	switch hasUsage := frame.Get("usage").IsObject(); {
	case hasUsage && !hasChoice:
		m.usage = bytes.Clone(data)
		return dst
	case hasUsage && finishes:
		dst = m.release(dst)
		m.finish = bytes.Clone(data)
		return dst
	}
	return sse.AppendFrame(m.release(dst), "", data)
}

// release appends the frame that waits, without its usage.
func (m *frameMerger) release(dst []byte) []byte {
	if m.finish != nil {
		data, _ := sjson.DeleteBytes(m.finish, "usage")
		dst, m.finish = sse.AppendFrame(dst, "", data), nil
	}
	return dst
}

// end appends the last frames. A nil usage leaves the upstream's own.
func (m *frameMerger) end(dst, usage []byte) []byte {
	last := m.finish
	if m.usage != nil {
		dst, last = m.release(dst), m.usage
	}
	if last != nil && usage != nil {
		last, _ = sjson.SetRawBytes(last, "usage", usage)
	}
	if last != nil {
		dst = sse.AppendFrame(dst, "", last)
	}
	return append(dst, "data: [DONE]\n\n"...)
}
