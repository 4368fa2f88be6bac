// Package event is a reply in no format's terms: blocks, one after another,
// each of which starts, grows by deltas and stops. A whole reply is the same
// events as a stream.
//
// A format's Reader tells an Emitter what the upstream said, and the Emitter
// turns that into events for a Sink. What is not content goes to a Status.
package event

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Sink takes the events of one upstream call. Blocks never overlap, and Finish
// comes last, unless the call fails. Every argument is borrowed.
type Sink interface {
	Start(Block)
	Delta(text jsonbuf.Escaped)
	Stop(End)
	Annotate(Annotation)
	Finish(Ending)
}

// Block is what is known of a block as it starts.
type Block struct {
	Kind model.Kind

	Tool                model.ToolKind  // of a Call
	ID, Name, Namespace jsonbuf.Escaped // of a Call; a Search's Name is its query

	FromText bool // of a Call: the model wrote it as text

	Offset int  // of Text: its place in all of the reply's text, in characters
	Aside  bool // of Text: it is the model's reasoning, left in its tags

	Found []model.Citation // of a Search
	State jsonbuf.Escaped  // of a Compaction
}

// End is what is known of a block only as it stops.
type End struct {
	Seal      model.Envelope // of Reasoning; it has no Origin yet
	Malformed bool           // of a Call: its arguments are cut off, or are not a JSON object
}

// Annotation adds to the latest Text block, even one that has stopped. It has one of its fields.
type Annotation struct {
	Citation model.Citation // which counts characters from the start of all the reply's text
	Logprobs jsonbuf.Raw    // an array, for the delta that comes next
}

// Ending is why the model stopped.
type Ending struct {
	Stop     model.Stop
	Sequence jsonbuf.Escaped // the stop sequence that it met
}

// Reader reads one format's replies, one at a time.
type Reader interface {
	// Start forgets the last reply, and says where the next one goes.
	Start(out *Emitter, status *Status)
	// Whole reads a reply that was not streamed.
	Whole(root outline.Value)
	// Frame reads one frame of a stream.
	Frame(name string, root outline.Value)
	// End is called at the end of a stream that has not finished. Marked says
	// that it ended in "[DONE]".
	End(marked bool)
}
