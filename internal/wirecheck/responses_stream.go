package wirecheck

import (
	"fmt"
	"reflect"
	"strings"
)

// A channel is a run of deltas inside an item, named by its events' common prefix.
type channel struct {
	item  string // the type of item that has it
	list  string // the item's list of parts; empty if the text is on the item itself
	part  string // the type of that part
	field string // where the text ends up, in the part or item and in the done event
}

var channels = map[string]channel{
	"output_text":             {"message", "content", "output_text", "text"},
	"refusal":                 {"message", "content", "refusal", "refusal"},
	"reasoning_text":          {"reasoning", "content", "reasoning_text", "text"},
	"reasoning_summary_text":  {"reasoning", "summary", "summary_text", "text"},
	"function_call_arguments": {"function_call", "", "", "arguments"},
	"custom_tool_call_input":  {"custom_tool_call", "", "", "input"},
}

var partLists = map[string]string{"content_part": "content", "reasoning_summary_part": "summary"}

// responsesAssembly follows a responses stream, whose events repeat what its deltas said.
type responsesAssembly struct {
	id       string
	sequence int
	done     []node
	text     strings.Builder // of the whole reply
	failure  node

	item     node
	parts    map[string]int    // finished parts of the item, by list
	streamed map[string]string // finished text, by its path in the item
	part     node
	deltas   strings.Builder
}

func responsesStream(frames []frame, f *Folded) string {
	a := responsesAssembly{sequence: -1}
	for i, frame := range frames {
		event := frame.typed()
		if number := event.get("sequence_number"); number.set() || frame.event != "keepalive" {
			number.must(number.count() > a.sequence, "does not rise")
			a.sequence = number.count()
		}
		event.must((i == 0) == (frame.event == "response.created"), "response.created must come first, and once")
		event.must(!a.failure.set() || frame.event == "response.failed", "only response.failed may follow an error")
		switch name := strings.TrimPrefix(frame.event, "response."); name {
		case "keepalive":
		case "created", "in_progress":
			a.response(event).must(len(event.get("response").get("output").list()) == 0, "must have no output yet")
		case "error":
			a.failure = event
		case "completed", "incomplete", "failed":
			rest := frames[i+1:]
			event.must(len(rest) == 0 || len(rest) == 1 && rest[0].data == "[DONE]", "must be last")
			return a.finish(event, name, f)
		default:
			a.itemEvent(event, name)
		}
	}
	failf("the stream ends with no terminal event")
	return ""
}

func (a *responsesAssembly) response(event node) node {
	response := event.get("response")
	responsesEnvelope(response)
	response.must(a.id == "" || a.id == response.get("id").Str, "the response id changed")
	a.id = response.get("id").Str
	return response
}

func (a *responsesAssembly) finish(event node, status string, f *Folded) string {
	response := a.response(event)
	response.get("status").oneOf(status)
	if status == "failed" {
		event.must(a.failure.set(), "SDKs do not throw unless an error event comes first")
		a.failure.must(a.failure.has("message") || a.failure.get("error").has("message"), "has no message")
		response.get("error").get("code").nonEmpty()
		f.Text = a.text.String()
		f.fail(response.get("error"))
		return ""
	}
	event.must(!a.item.set(), "comes while an item is open")
	output := response.get("output").list()
	event.must(len(output) == len(a.done), "has %d items, but %d were streamed", len(output), len(a.done))
	for i, item := range output {
		item.must(reflect.DeepEqual(item.Value(), a.done[i].Value()), "differs from its output_item.done")
	}
	return response.Raw
}

func (a *responsesAssembly) itemEvent(event node, name string) {
	event.must(event.get("output_index").count() == len(a.done), "output_index should be %d", len(a.done))
	event.must(a.item.set() == (name != "output_item.added"), "items must open and close one at a time")
	subject, step, _ := strings.Cut(name, ".")
	if subject == "output_item" {
		a.itemEdge(event.get("item"), step)
		return
	}
	event.must(event.get("item_id").str() == a.item.get("id").Str, "item_id is not the open item's")
	channel, isChannel := channels[subject]
	switch {
	case partLists[subject] != "":
		a.partEdge(event, partLists[subject], step)
	case name == "output_text.annotation.added":
		event.get("annotation_index").count()
		event.get("annotation").must(a.part.kind() == "output_text", "comes outside a text part")
	case isChannel:
		a.channelEvent(event, channel, step)
	default:
		event.must(strings.HasPrefix(subject, a.item.kind()), "unknown event for a %s item", a.item.kind())
	}
}

func (a *responsesAssembly) itemEdge(item node, step string) {
	item.must(among(step, "added done"), "unknown event")
	if step == "added" {
		a.item, a.parts, a.streamed = item, map[string]int{}, map[string]string{}
		item.get("id").nonEmpty()
		if among(item.kind(), "function_call custom_tool_call") {
			item.must(responsesCall(item).Arguments == "", "must open empty")
		}
		return
	}
	item.must(!a.part.set() && a.deltas.Len() == 0, "comes before its parts are done")
	for key := range strings.FieldsSeq("id type call_id name namespace") {
		item.must(item.get(key).Str == a.item.get(key).Str, "%s changed", key)
	}
	want := map[string]string{}
	for _, c := range channels {
		if c.item != item.kind() {
			continue
		}
		if c.list == "" {
			want[c.field] = item.get(c.field).str()
			continue
		}
		for i, part := range item.get(c.list).optionalList() {
			if part.kind() == c.part {
				want[fmt.Sprint(c.list, i)] = part.get(c.field).str()
			}
		}
	}
	if _, streamed := a.streamed["content0"]; !streamed && item.kind() == "reasoning" && want["content0"] == want["summary0"] {
		delete(want, "content0") // the same reasoning, for clients that read only the finished item
	}
	item.must(reflect.DeepEqual(want, a.streamed), "holds %.200q, but %.200q was streamed", want, a.streamed)
	a.done, a.item = append(a.done, item), node{}
}

func (a *responsesAssembly) partEdge(event node, list, step string) {
	event.must(event.get(list+"_index").count() == a.parts[list], "%s_index should be %d", list, a.parts[list])
	event.must(among(step, "added done") && a.part.set() == (step == "done"), "parts must open and close one at a time")
	part := event.get("part")
	text := part.get("text").Str + part.get("refusal").Str
	if step == "added" {
		part.must(part.get("type").nonEmpty() != "" && text == "", "must open empty")
		a.part = part
		return
	}
	part.must(a.deltas.Len() == 0 && text == a.streamed[fmt.Sprint(list, a.parts[list])], "is not what was streamed")
	a.parts[list]++
	a.part = node{}
}

func (a *responsesAssembly) channelEvent(event node, c channel, step string) {
	event.must(c.item == a.item.kind() && c.part == a.part.kind(), "comes outside its item or part")
	path := c.field
	if c.list != "" {
		event.must(event.get(c.list+"_index").count() == a.parts[c.list], "%s_index should be %d", c.list, a.parts[c.list])
		path = fmt.Sprint(c.list, a.parts[c.list])
	}
	_, finished := a.streamed[path]
	event.must(!finished && among(step, "delta done"), "is unknown, or comes after its done event")
	if step == "done" {
		event.must(event.get(c.field).str() == a.deltas.String(), "is not what the deltas join to: %.200q", a.deltas.String())
		a.streamed[path] = a.deltas.String()
		a.deltas.Reset()
		return
	}
	a.deltas.WriteString(event.get("delta").str())
	if c.item == "message" {
		a.text.WriteString(event.get("delta").Str)
	}
}
