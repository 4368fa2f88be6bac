package responses

import (
	"strings"

	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/pass"
)

// editor passes a reply on, and notes what it takes to store it or to go on with it.
type editor struct {
	writer  *Writer
	options pass.Options
	edits   pass.Edits

	isOpen    bool // the item that was last announced has not ended
	openIndex int  // of that item
	openClass itemClass
	streamed  digest
}

func (e *editor) Start(o pass.Options) {
	e.options, e.streamed, e.isOpen = o, digest{}, false
	e.edits.Reset()
	e.writer.object.forget()
}

// Waits keeps back the start of a message, whose text may turn out to be something else,
// and the events that lead up to an item's end, which may turn out to disagree with them.
func (e *editor) Waits(name string, root outline.Value) bool {
	switch eventName(name, root) {
	case "response.output_item.added":
		return classOf(root.Get("item")) == messageItem
	case "response.content_part.added", "response.content_part.done", "response.output_text.done",
		"response.function_call_arguments.done":
		return true
	}
	return false
}

func (e *editor) Frame(dst jsonbuf.Buf, name string, root outline.Value) jsonbuf.Buf {
	name = eventName(name, root)
	if name == "ping" || name == "" { // a gateway's, on which the SDKs throw
		return dst
	}
	e.renumber(root.Get("sequence_number"))
	if strings.HasPrefix(name, "response.output_item.") {
		return e.itemFrame(dst, name, root)
	}
	if id := root.Get("item_id"); id.Kind() != 0 {
		e.keepID(root, root, "item_id", id)
	}
	if strings.HasSuffix(name, ".delta") {
		return sse.AppendFrame(dst, name, jsonbuf.Bytes(e.edits.Result(root)))
	}
	response := root.Get("response")
	e.edits.Rename(response, e.options.Model)
	if isLast(name) {
		e.editLast(response)
	}
	dst = sse.AppendFrame(dst, name, jsonbuf.Bytes(e.edits.Result(root)))
	e.noteID(response)

	if name == "response.content_part.added" || name == "response.reasoning_summary_part.added" {
		e.writer.partOpen = true
	}
	if isLast(name) {
		e.record(response)
	}
	return dst
}

// itemFrame passes on the event that announces an item, or the one that ends it.
func (e *editor) itemFrame(dst jsonbuf.Buf, name string, root outline.Value) jsonbuf.Buf {
	o, item, ends := &e.writer.object, root.Get("item"), name == "response.output_item.done"
	for _, member := range requiredMembers[item.Get("type").Text()] {
		e.edits.Supply(&e.options, item, member.name, member.blank)
	}
	// Encrypted reasoning is bound to the id that it came with.
	sealed := !item.Get("encrypted_content").Empty() && !item.Get("id").Empty()
	if ends && !sealed && !item.Empty() && e.openClass != otherItem && classOf(item) == e.openClass {
		e.keepID(root, item, "id", item.Get("id"))
	}
	if !e.edits.Empty() {
		root, _ = o.scratch.Parse(string(e.edits.Result(root))) // edits leave it valid
		item = root.Get("item")
	}
	switch {
	case ends:
		e.noteItem(item)
	case name == "response.output_item.added":
		o.passed.openID, e.writer.partOpen = o.passed.openID[:0].Add(item.Get("id").Text()), false
		e.isOpen, e.openIndex, e.openClass = true, root.Get("output_index").Int(), classOf(item)
	}
	return sse.AppendFrame(dst, name, jsonbuf.Bytes(root.Raw()))
}

// requiredMembers are those without which Codex ignores an item, and then all of its deltas.
var requiredMembers = map[jsonbuf.Escaped][]struct {
	name  string
	blank jsonbuf.Raw
}{
	"message":       {{"role", `"assistant"`}, {"content", "[]"}},
	"reasoning":     {{"summary", "[]"}},
	"function_call": {{"arguments", `""`}},
}

// keepID holds an event to the id that its item was announced with, by which clients look the item up.
func (e *editor) keepID(event, holder outline.Value, name string, id outline.Value) {
	announced := e.writer.object.passed.openID.AsEscaped()
	if announced == "" || id.Text() == announced {
		return
	}
	if index := event.Get("output_index"); index.Given() && index.Int() == e.openIndex {
		e.edits.SetText(holder, name, announced)
		e.options.Report.Changed.Add("reply.item_id")
	}
}

func isLast(name string) bool {
	return name == "response.completed" || name == "response.incomplete" || name == "response.done"
}

// editLast supplies what clients need of a finished response. Codex asks again if its usage lacks a count.
func (e *editor) editLast(response outline.Value) {
	if e.fillOutput(response) {
		e.options.Report.Changed.Add("reply.output")
	}
	if id := e.writer.object.passed.id; len(id) > 0 && !response.Get("id").Given() {
		e.edits.Supply(&e.options, response, "id", `"`+id.AsRaw()+`"`)
	}
	usage := response.Get("usage")
	e.edits.Counts(&e.options, usage)
	e.edits.Supply(&e.options, usage.Get("input_tokens_details"), "cached_tokens", "0")
	e.edits.Supply(&e.options, usage.Get("output_tokens_details"), "reasoning_tokens", "0")
	if !usage.Empty() && !usage.Get("total_tokens").Given() {
		total := usage.Get("input_tokens").Count() + usage.Get("output_tokens").Count()
		e.edits.Supply(&e.options, usage, "total_tokens", jsonbuf.Buf(nil).Int(total).AsRaw())
	}
}

// fillOutput gives a finished response the items that were streamed, if it has
// none or its own fall short of them. The SDKs take the reply from there.
func (e *editor) fillOutput(response outline.Value) (filled bool) {
	passed := &e.writer.object.passed
	if passed.count == 0 || response.Kind() != outline.Object || response.Empty() {
		return false
	}
	if output := response.Get("output"); !output.Empty() && !e.streamed.contradicts(output) {
		return false
	}
	e.edits.Set(response, "output", "["+passed.items.AsRaw()+"]")
	return true
}

// renumber makes room for the keep-alives that have been sent.
func (e *editor) renumber(sequence outline.Value) {
	if !sequence.Given() {
		return
	}
	number := sequence.Int() + e.writer.keepAlives
	e.writer.sequence = number + 1
	if e.writer.keepAlives > 0 {
		var digits [20]byte
		e.edits.Replace(sequence, jsonbuf.Buf(digits[:0]).Int(number).AsRaw())
	}
}

func (e *editor) End(dst jsonbuf.Buf, _ *model.Reply) jsonbuf.Buf { return dst }

func (e *editor) Whole(dst jsonbuf.Buf, root outline.Value) jsonbuf.Buf {
	e.edits.Rename(root, e.options.Model)
	dst = dst.Raw(e.edits.Result(root))
	e.noteID(root)
	e.record(root)
	return dst
}

func (e *editor) HandOver(dst jsonbuf.Buf, pieces int) (_ jsonbuf.Buf, open bool) {
	w, passed := e.writer, &e.writer.object.passed
	open = e.isOpen && pieces > 0
	w.number, passed.pieces = passed.count, pieces
	if open {
		passed.pieces--
	}
	return dst, open
}

func (e *editor) noteID(response outline.Value) {
	o := &e.writer.object
	if id := response.Get("id"); len(o.passed.id) == 0 && id.Text() != "" {
		o.passed.id = o.passed.id.Add(id.Text())
		if o.stores {
			o.record.ID = strings.Clone(id.Name())
		}
	}
}

func (e *editor) noteItem(item outline.Value) {
	passed := &e.writer.object.passed
	if !item.Given() {
		return
	}
	if passed.count > 0 {
		passed.items = passed.items.Add(",")
	}
	passed.items, passed.count = passed.items.Raw(item.Raw()), passed.count+1
	passed.openID, e.writer.partOpen, e.isOpen = passed.openID[:0], false, false
	e.options.Status.Bound(len(passed.items))
	e.streamed.add(item)
	e.noteItemID(item)
}

func (e *editor) noteItemID(item outline.Value) {
	if o, id := &e.writer.object, item.Get("id").Name(); o.stores && id != "" {
		o.record.ItemIDs = append(o.record.ItemIDs, strings.Clone(id))
	}
}

// record keeps a finished response, with the items that were streamed if it has none.
func (e *editor) record(response outline.Value) {
	o, output := &e.writer.object, response.Get("output")
	if len(o.record.ItemIDs) == 0 {
		for item := range output.Elements() {
			e.noteItemID(item)
		}
	}
	if !e.options.Store || response.Kind() != outline.Object || response.Empty() {
		return
	}
	e.fillOutput(response)
	settings := jsonbuf.Share(len(response.Raw()), func(dst jsonbuf.Buf) jsonbuf.Buf {
		for _, field := range bulkyEchoes.fields {
			if v := response.Get(string(field.name)); !v.Empty() && response.Get("id").Given() {
				dst = dst.Add(`,"`, field.name, `":`).Raw(v.Raw())
				e.edits.RemoveMember(v)
			}
		}
		return dst
	})
	e.edits.Rename(response, e.options.Model)
	o.record.Response = o.record.Response[:0].Raw(e.edits.Result(response))
	o.record.Settings = settings
}
