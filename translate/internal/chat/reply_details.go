package chat

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// detailMerger gathers OpenRouter's reasoning_details, which stream in
// fragments and have to go back whole.
type detailMerger struct {
	merged []detail
	size   int
}

type detail struct {
	kind     jsonbuf.Escaped
	index    int
	textName jsonbuf.Escaped
	text     jsonbuf.Buf
	others   []model.Param
}

// maxDetailMembers is several times what any detail has. It bounds the search among them.
const maxDetailMembers = 32

// add takes an array of fragments. Their text is shown if nothing else shows it.
func (m *detailMerger) add(out *event.Emitter, fragments outline.Value, show bool) {
	for fragment := range fragments.Elements() {
		text := fragment.Get("text").Or(fragment.Get("summary"))
		if show {
			out.Prose(model.Reasoning, text.Text())
		}
		m.detailFor(fragment).merge(fragment)
		m.size += len(text.Text()) + len(fragment.Get("data").Text())
	}
}

func (m *detailMerger) detailFor(fragment outline.Value) *detail {
	kind, index := fragment.Get("type").Text(), fragment.Get("index").Int()
	n := len(m.merged)
	if n == 0 || m.merged[n-1].kind != kind || m.merged[n-1].index != index || fragment.Get("data").Given() {
		m.merged = append(m.merged, detail{kind: kind.Clone(), index: index})
	}
	return &m.merged[len(m.merged)-1]
}

func (d *detail) merge(fragment outline.Value) {
	for name, v := range fragment.Members() {
		known := slices.IndexFunc(d.others, func(p model.Param) bool { return p.Name == v.Key().Text() })
		switch {
		case name == "text":
			d.textName, d.text = "text", d.text.Add(v.Text())
		case name == "summary":
			d.textName, d.text = "summary", d.text.Add(v.Text())
		case v.Empty(), known < 0 && len(d.others) == maxDetailMembers:
		case known < 0:
			member := model.Param{Name: v.Key().Text().Clone(), Raw: v.Raw().Clone()}
			d.others = append(d.others, member)
		case d.others[known].Raw != v.Raw():
			d.others[known].Raw = v.Raw().Clone()
		}
	}
}

// seal hands what has been gathered on, as the reasoning's state.
func (m *detailMerger) seal(out *event.Emitter) {
	if len(m.merged) == 0 {
		return
	}
	array := jsonbuf.Buf("[")
	for _, d := range m.merged {
		array = array.Comma().Add("{")
		for _, member := range d.others {
			array = array.RawMember(member.Name, member.Raw)
		}
		if d.textName != "" {
			array = array.Key(d.textName).Add(`"`, d.text.AsEscaped(), `"`)
		}
		array = array.Add("}")
	}
	m.merged = nil
	out.Seal(model.SealDetails, "", jsonbuf.Encoded(array.Add("]").AsRaw()))
}
