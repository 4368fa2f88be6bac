// Package hub is where a reply changes format. A format's Reader tells the Hub
// what the upstream said, whether it came whole or streamed; the Hub puts it in
// order, undoes what was done to the request, and hands it to a ReplyWriter.
package hub

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Reader reads one format's replies. It may keep state between events.
type Reader interface {
	Reset()
	// Whole reads a reply that was not streamed.
	Whole(h *Hub, root outline.Value)
	// Event reads one frame of a stream, and passes it on if the Hub is Passing.
	Event(h *Hub, name string, root outline.Value)
	// End is called at the end of a stream that has not finished. Marked says
	// that it ended in "[DONE]".
	End(h *Hub, marked bool)
}

// Setup is what stays the same through one reply.
type Setup struct {
	Writer model.ReplyWriter
	Client *model.ClientRules
	Stream bool // the client wants one

	// Passing: the client gets the upstream's own bytes, and the Hub only watches.
	Passing bool
	// AskedUsage: the client did not ask for a chunk of usage, but we did.
	AskedUsage bool
	// Store: the response is to be kept.
	Store bool
	// Held: the upstream keeps it.
	Held bool
	// Published: Reply.Model stands, whatever the upstream calls itself.
	Published bool

	UsageOmitsReasoning bool

	Origin        jsonbuf.Escaped
	Secrets       []string
	MaxBytes      int
	InputEstimate int
	Memos         model.Memos
}

// Hub carries one reply.
type Hub struct {
	Setup
	Reply  model.Reply
	Plan   model.Plan
	Report loss.Report

	// Out is the caller's buffer, for the length of one call.
	Out jsonbuf.Buf
	// Stored is the whole reply, if it is to be kept, but for its StoredSettings.
	Stored, StoredSettings jsonbuf.Buf
	// PassedItems are the ids of the items in a passed response that someone keeps.
	PassedItems []string
	// Withheld is the data of a passed frame that is being kept back.
	Withheld jsonbuf.Buf
	// Patch holds edits to the frame that is being passed.
	Patch outline.Patch
	// Streamed: the upstream's reply is a stream.
	Streamed bool

	Opened, Done, Cut bool
	Err               *model.Error

	states    []pieceState
	head      int // the first piece that is not yet written in full
	prose     int // the text or reasoning piece that is running, or none
	lastText  int
	length    int // of all text, in characters
	held      int
	begun     bool
	finishing bool

	usage         usage
	stopper       stopper
	callIDs       map[uint64]struct{}
	firstID       jsonbuf.Escaped
	withheldEvent string
	arena         jsonbuf.Arena
	scratch       jsonbuf.Buf // text on its way out
	spare         jsonbuf.Buf // arguments on their way in
}

const none = -1

// Reset readies h for another reply.
func (h *Hub) Reset() {
	r := &h.Reply
	if h.held > 256<<10 {
		r.Pieces, h.states = nil, nil
	}
	r.Scratch.Reset()
	h.Plan.Reset()
	h.Report.Reset()
	*h = Hub{
		Reply:    model.Reply{Pieces: r.Pieces[:0], Echo: r.Echo.Emptied(), Scratch: r.Scratch},
		Plan:     h.Plan,
		Report:   h.Report,
		Patch:    h.Patch,
		Stored:   h.Stored.Emptied(),
		Withheld: h.Withheld.Emptied(),
		states:   h.states[:0],
		prose:    none,
		lastText: none,
		stopper:  stopper{tail: h.stopper.tail.Emptied()},
		callIDs:  model.Emptied(h.callIDs),
		arena:    jsonbuf.Arena{Buf: h.arena.Buf.Emptied()},
		scratch:  h.scratch.Emptied(),
		spare:    h.spare.Emptied(),
	}
}

// Start begins a reply from the given model, whose name is escaped.
func (h *Hub) Start(setup Setup, modelName jsonbuf.Escaped) {
	h.Setup = setup
	h.Reply.ID = h.arena.Keep(h.arena.Buf.Hex(rand.Uint64()).Hex(rand.Uint64())) // ChaCha8, seeded by the system
	h.Reply.Created = int(time.Now().Unix())
	h.Reply.Model = h.Keep(modelName)
}

// Keep copies a borrowed string for the length of the reply.
func (h *Hub) Keep(text jsonbuf.Escaped) jsonbuf.Escaped {
	h.Hold(len(text))
	return h.arena.Join(text)
}

// Hold counts memory that the reply keeps, and fails it at the limit.
func (h *Hub) Hold(size int) {
	if h.held += size; h.MaxBytes > 0 && h.held > h.MaxBytes {
		h.Fail(model.BadGateway(fmt.Sprintf("the upstream's reply is larger than the limit of %d bytes", h.MaxBytes)))
	}
}

// writes reports whether events go to the client as they come.
func (h *Hub) writes() bool { return h.Stream && !h.Passing && !h.Done }

// SetModel takes the upstream's name for the model, if the reply has not begun.
func (h *Hub) SetModel(name outline.Value) {
	if !h.begun && !h.Published && name.Text() != "" {
		h.Reply.Model = h.Keep(name.Text())
	}
}

// Begin opens the reply. Any content does so too.
func (h *Hub) Begin() {
	if h.begun || h.Done {
		return
	}
	h.begun, h.Opened = true, h.Stream
	if h.writes() {
		h.Reply.Usage = h.Usage()
		h.Out = h.Writer.Begin(h.Out, &h.Reply)
	}
}

// KeepAlive writes something that shows the client that its stream lives.
func (h *Hub) KeepAlive() {
	if !h.Stream || h.Done {
		return
	}
	if !h.Passing {
		h.Begin()
	}
	h.Opened = true
	h.Out = h.Writer.KeepAlive(h.Out, &h.Reply, h.begun)
}

// Lost reports something in the reply that the client's format cannot hold.
func (h *Hub) Lost(name string) {
	if !h.Passing {
		h.Report.Dropped.Add(loss.Label("reply", name))
	}
}
