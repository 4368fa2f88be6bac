package fakeupstream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// An Answer is a well-formed reply, which can be written in any format.
type Answer struct {
	Blocks []Block
	Stop   wirecheck.Stop // if empty, ToolUse when there are calls and otherwise End
	Usage  wirecheck.Usage
	// DeltaSize is how many characters a stream has in each delta. Zero makes three deltas of a block.
	DeltaSize int
}

// A Block is text, reasoning or a call.
type Block struct {
	Kind wirecheck.Kind
	Text string // for a call, its arguments
	Name string
	// ID is a call's or a reasoning item's. A [Server] fills in the ID and the
	// Signature where they are empty.
	ID, Signature string
}

// Text is a block of text.
func Text(text string) Block { return Block{Kind: wirecheck.TextPart, Text: text} }

// Reasoning is a block of reasoning.
func Reasoning(text string) Block { return Block{Kind: wirecheck.ReasoningPart, Text: text} }

// Call is a call of a function.
func Call(id, name, arguments string) Block {
	return Block{Kind: wirecheck.CallPart, ID: id, Name: name, Text: arguments}
}

// Say is an answer made of the blocks, with some usage.
func Say(blocks ...Block) Answer {
	return Answer{Blocks: blocks, Usage: wirecheck.Usage{Input: 11, Output: 7}}
}

// Folded is what a client must read from the answer, on any route.
func (a Answer) Folded() wirecheck.Folded {
	f := wirecheck.Folded{Stop: a.Stop, Usage: a.Usage}
	for _, b := range a.Blocks {
		switch b.Kind {
		case wirecheck.CallPart:
			f.Calls = append(f.Calls, wirecheck.Call{ID: b.ID, Name: b.Name, Arguments: b.Text})
		case wirecheck.ReasoningPart:
			f.Reasoning += b.Text
		default:
			f.Text += b.Text
		}
	}
	if f.Stop == "" {
		f.Stop = wirecheck.End
		if len(f.Calls) > 0 {
			f.Stop = wirecheck.ToolUse
		}
	}
	return f
}

// A rendering is an answer and what a server adds to it.
type rendering struct {
	Answer
	model        string
	serial       int64
	withoutUsage bool // a chat stream has usage only on request
}

var writers = map[string]struct {
	whole  func(rendering) object
	frames func(rendering) []string
}{
	wirecheck.Chat:      {chatWhole, chatFrames},
	wirecheck.Messages:  {messagesWhole, messagesFrames},
	wirecheck.Responses: {responsesWhole, responsesFrames},
}

// Whole is the answer as a whole reply.
func (a Answer) Whole(format string) []byte {
	return []byte(encode(writers[format].whole(rendering{Answer: a, model: "fake"})))
}

// Frames is the answer as the frames of a stream, with text in several deltas.
func (a Answer) Frames(format string) []string {
	return writers[format].frames(rendering{Answer: a, model: "fake"})
}

// Stream is the answer's frames, joined.
func (a Answer) Stream(format string) []byte { return []byte(strings.Join(a.Frames(format), "")) }

// Respond writes the answer whole or streamed, as the request asks.
func (a Answer) Respond(w http.ResponseWriter, r *Request) {
	out := rendering{Answer: a, model: r.Model, serial: r.server.serial.Add(1)}
	out.withoutUsage = !r.Get("stream_options.include_usage").Bool()
	out.Blocks = slices.Clone(a.Blocks)
	for i := range out.Blocks {
		b := &out.Blocks[i]
		switch {
		case b.Kind == wirecheck.CallPart && b.ID == "":
			b.ID = fmt.Sprintf("call_%d_%d", out.serial, i)
		case b.Kind == wirecheck.ReasoningPart && b.Signature == "":
			b.ID = out.itemID("rs", i)
			b.Signature = r.sign(*b)
		}
	}
	if r.Stream {
		Events(writers[r.Format].frames(out)...).Respond(w, r)
	} else {
		JSON(http.StatusOK, encode(writers[r.Format].whole(out))).Respond(w, r)
	}
}

func (r rendering) itemID(prefix string, index int) string {
	return fmt.Sprintf("%s_%d_%d", prefix, r.serial, index)
}

// pieces cuts text into deltas.
func (r rendering) pieces(text string) []string {
	runes := []rune(text)
	var out []string
	for piece := range slices.Chunk(runes, cmp.Or(r.DeltaSize, len(runes)/3+1)) {
		out = append(out, string(piece))
	}
	return out
}

// object is JSON on its way to being encoded.
type object = map[string]any

func encode(value object) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func event(name string, fields object) string {
	fields["type"] = name
	return Event(encode(fields))
}
