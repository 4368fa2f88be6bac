package choices

import (
	"bytes"
	"fmt"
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
	opened   int    // the client has heard of each choice with a lower index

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
	if hasChoice && p.all {
		m.opened = p.choices
	} else if hasChoice {
		dst = m.openBefore(dst, p.index, data)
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

// openBefore appends an empty frame, in the shape of another, for each new choice below an index.
// Python's SDK keeps choices in a list, and fails on one that comes before its turn.
func (m *frameMerger) openBefore(dst []byte, index int, frame []byte) []byte {
	for ; m.opened < index; m.opened++ {
		content := `"text":""`
		if gjson.GetBytes(frame, "choices.0.delta").Exists() {
			content = `"delta":{}`
		}
		choices := fmt.Appendf(nil, `[{"index":%d,%s,"logprobs":null,"finish_reason":null}]`, m.opened, content)
		empty, _ := sjson.DeleteBytes(frame, "usage")
		empty, _ = sjson.SetRawBytes(empty, "choices", choices)
		dst = sse.AppendFrame(dst, "", empty)
	}
	m.opened = max(m.opened, index+1)
	return dst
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
