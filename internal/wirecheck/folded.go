package wirecheck

import (
	"encoding/json"
	"strings"
)

// Folded is what a reply says, in no format's terms. Compare with reflect.DeepEqual.
type Folded struct {
	Text      string // all text and refusals, joined with nothing between
	Reasoning string // all readable reasoning, likewise
	Calls     []Call
	Stop      Stop
	Usage     Usage
	Error     string // the message, when Stop is Failed
}

// A Call is a call for the client to run. Arguments that are JSON are compacted.
type Call struct{ ID, Name, Arguments string }

// Stop is why a reply ended, to the precision that all formats share.
type Stop string

// The reasons to stop. A stop sequence is End, and a paused turn is Limit.
const (
	End     Stop = "end"
	ToolUse Stop = "tool_use"
	Limit   Stop = "limit"
	Refusal Stop = "refusal"
	Failed  Stop = "failed"
)

// Usage counts tokens. Input includes the cache's, and Output includes Reasoning.
type Usage struct{ Input, CacheRead, CacheWrite, Output, Reasoning int }

// fail keeps only the text: what else a broken reply holds must not be acted on.
func (f *Folded) fail(failure node) {
	*f = Folded{Text: f.Text, Stop: Failed, Error: failure.get("message").nonEmpty()}
}

// addCall needs f.Stop, since only a reply that was cut short may hold broken arguments.
func (f *Folded) addCall(at node, call Call, isJSON bool) {
	for _, other := range f.Calls {
		at.must(other.ID != call.ID, "duplicate call id %q", call.ID)
	}
	if isJSON {
		at.must(f.Stop == Limit || f.Stop == Refusal || json.Valid([]byte(call.Arguments)), "the arguments are not JSON: %.200q", call.Arguments)
		call.Arguments = compact(call.Arguments)
	}
	f.Calls = append(f.Calls, call)
}

// A frame is one event of a stream.
type frame struct{ event, data string }

// split is a deliberately narrow reader: it takes only the framing that every client can.
func split(stream string) []frame {
	if !strings.HasSuffix(stream, "\n\n") {
		failf("the stream does not end with a blank line: %.200q", stream[max(0, len(stream)-200):])
	}
	var frames []frame
	var next frame
	for line := range strings.Lines(stream) {
		line = strings.TrimSuffix(line, "\n")
		switch field, value, _ := strings.Cut(line, ": "); {
		case line == "":
			if next != (frame{}) {
				frames = append(frames, next)
			}
			next = frame{}
		case strings.Contains(line, "\r"):
			failf("carriage return in the line %.200q", line)
		case line[0] == ':':
		case field == "event" && next.event == "":
			next.event = value
		case field == "data" && next.data == "":
			next.data = value
		default:
			failf("unexpected line %.200q", line)
		}
	}
	return frames
}

// typed parses a frame whose event name must repeat its JSON type.
func (f frame) typed() node {
	event := parse(f.event, f.data)
	event.must(f.event != "" && event.kind() == f.event, "the event line %q does not match the type %q", f.event, event.kind())
	return event
}
