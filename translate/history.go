package translate

import (
	"bytes"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/internal/bytepool"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/responses"
)

// Turn is one stored response and the input that led to it. It holds only its
// own input: the history before it is the turn named by PreviousID.
type Turn struct {
	ID         string
	PreviousID string
	ItemIDs    []string // of the output items, which an item_reference may name
	Input      []byte   // a JSON array of items
	Response   []byte   // the response object, but for Settings
	// Settings are the members that repeat the request's instructions and tools,
	// each after a comma. They are bulky and alike on every turn, and Resume does not need them.
	// Unlike the other bytes they are never reused, so a store need not copy them.
	Settings []byte

	shared   jsonbuf.Shared // Settings, which later turns find for as long as this is held
	outlines *responses.Outlines
}

// maxPrepared bounds the work and the memory of Prepare, which no request's allowance covers.
const maxPrepared = 256 << 10

// Prepare reads the turn now, so that Resume need not do so for every request that continues it. It returns
// the memory that the turn has gained. Input and Response may then be replaced by copies, but not changed.
func (t *Turn) Prepare() (size int) {
	if len(t.Input)+len(t.Response) > maxPrepared {
		return 0
	}
	t.outlines = responses.Outline(jsonbuf.Buf(t.Input).AsRaw(), jsonbuf.Buf(t.Response).AsRaw())
	return t.outlines.Size()
}

// AppendResponse appends the whole response object, as the client saw it.
func (t *Turn) AppendResponse(dst []byte) []byte {
	end := max(0, bytes.LastIndexByte(t.Response, '}'))
	return append(append(append(dst, t.Response[:end]...), t.Settings...), t.Response[end:]...)
}

func stored(turns []Turn) iter.Seq[responses.Stored] {
	return func(yield func(responses.Stored) bool) {
		for i := range turns {
			t := &turns[i]
			input, response := jsonbuf.Buf(t.Input).AsRaw(), jsonbuf.Buf(t.Response).AsRaw()
			if !yield(responses.NewStored(t.ID, input, response, t.outlines)) {
				return
			}
		}
	}
}

// PreviousResponseID is the response that the request continues, or "".
func (r *Request) PreviousResponseID() string { return strings.Clone(r.state.read.PreviousID) }

// Stores reports whether the client wants the response stored.
func (r *Request) Stores() bool { return r.state.read.Store }

// ItemReferences are the ids of the stored items that the request names.
func (r *Request) ItemReferences() (ids []string) {
	for _, id := range r.state.read.References {
		ids = append(ids, strings.Clone(id))
	}
	return ids
}

// Resume supplies the history that the request refers to: the chain of turns
// that ends in its previous response, oldest first, and the turns that hold the
// items it names. A request that refers to any has to be resumed before it is
// translated, unless the upstream stores responses itself.
func (r *Request) Resume(chain, referenced []Turn) error {
	return (*Error)(r.state.resume(chain, referenced)).orNil()
}

func (r *request) resume(chain, referenced []Turn) (err *model.Error) {
	defer refuseOverrun(&err)
	if id := r.read.PreviousID; id != "" && len(chain) == 0 {
		return (*model.Error)(PreviousResponseNotFound(id))
	}
	mark, history := r.allowance.Mark(), responses.NewHistory(&r.allowance)
	var items map[string]jsonbuf.Raw
	if len(r.read.References) > 0 {
		r.allowance.AddInput(sizeOf(chain) + sizeOf(referenced))
		items = history.ByID(stored(slices.Concat(chain, referenced)), r.read.References)
		r.allowance.Rewind(mark, 0)
	}
	ownSize, resumedSize := r.allowForHistory(sizeOf(chain), items)
	own, err := responses.AppendInput(make(jsonbuf.Buf, 0, ownSize), r.read.Root.Get("input"), items)
	if err != nil {
		return err
	}
	r.resumedBody = bytepool.Get(resumedSize)
	root, body := history.Resume(r.resumedBody.B, &r.doc, r.read.Root, stored(chain), own.AsRaw())
	client, op := r.format(), r.read.Operation
	r.read.Reset()
	if root.Given() {
		err = r.readRoot(client, op, root)
	} else {
		err = r.parse(client, op, jsonbuf.View(body))
	}
	if err != nil {
		return err
	}
	r.read.OwnItems, r.resumed, r.ownInput, r.estimate = true, true, own, 0
	return nil
}

// allowForHistory spends what resuming will take, and returns the size of the input with its references resolved,
// and that of the whole request. An item counts towards the request's size only once, however often it is named.
func (r *request) allowForHistory(chainSize int, items map[string]jsonbuf.Raw) (ownSize, resumedSize int) {
	r.allowance.AddInput(chainSize)
	for _, item := range items {
		r.allowance.AddInput(len(item))
	}
	resolved := 0
	for _, id := range r.read.References {
		resolved += len(items[id])
	}
	ownSize = len(r.read.Root.Get("input").Raw()) + resolved
	resumedSize = r.size + resolved + chainSize
	r.allowance.Write(resumedSize)
	r.allowance.Spend(ownSize + resumedSize)
	return ownSize, resumedSize
}

func sizeOf(turns []Turn) (size int) {
	for i := range turns {
		size += len(turns[i].Input) + len(turns[i].Response)
	}
	return size
}

// checkResumed keeps a model from answering as if there had been no history.
func (r *request) checkResumed(upstreamHolds bool) *model.Error {
	switch {
	case upstreamHolds:
		return nil
	case r.read.PreviousID != "" && !r.resumed:
		return (*model.Error)(PreviousResponseNotFound(r.read.PreviousID))
	case len(r.read.References) > 0:
		return responses.ItemNotFound(r.read.References[0])
	}
	return nil
}

// PreviousResponseNotFound is the error for a previous_response_id that is not stored.
func PreviousResponseNotFound(id string) *Error {
	return &Error{
		Status: http.StatusBadRequest, Code: "previous_response_not_found", Param: "previous_response_id",
		Message: "Previous response with id '" + responses.Quotable(id) + "' not found.",
	}
}

// storage is what a reply needs in order to be stored.
type storage struct {
	held       bool // by the upstream
	previousID string
	input      jsonbuf.Buf      // empty unless we store the reply
	long       *bytepool.Buffer // holds input, if that is long
}

// recorder is the writer of a format whose replies are stored.
type recorder interface {
	Record() *responses.Record
	EchoSize() int
}

// echoSize is how much a writer holds of the request, to repeat it.
func echoSize(writer model.ReplyWriter) int {
	if w, records := writer.(recorder); records {
		return w.EchoSize()
	}
	return 0
}

// A long input is kept apart from the replies' pool, so that a small request never pins one.
const longInput = 128 << 10

func (s *storage) reset() {
	if s.long != nil {
		s.long.Release()
		s.input = nil
	}
	*s = storage{input: s.input.Emptied()}
}

// keepInput copies what a Turn needs of the request.
func (s *storage) keepInput(r *request) {
	if len(s.input) > 0 {
		return
	}
	input := r.read.Root.Get("input")
	if size := len(input.Raw()); size >= longInput && !r.resumed {
		s.long = bytepool.Get(size) // fresh pages cost three times what the copy does
		s.input = s.long.B
	}
	s.previousID, s.input = strings.Clone(r.read.PreviousID), append(s.input, r.ownInput...)
	if !r.resumed {
		s.input, _ = responses.AppendInput(s.input, input, nil) // only a reference can fail
	}
}

func (s *storage) turn(writer model.ReplyWriter) (Turn, bool) {
	w, records := writer.(recorder)
	if !records || s.held || len(s.input) == 0 {
		return Turn{}, false
	}
	r := w.Record()
	turn := Turn{
		ID: r.ID, PreviousID: s.previousID, ItemIDs: r.ItemIDs,
		Input: s.input, Response: r.Response, Settings: jsonbuf.Bytes(r.Settings.Raw()), shared: r.Settings,
	}
	return turn, len(r.Response) > 0
}

func (s *storage) heldIDs(writer model.ReplyWriter) []string {
	if !s.held {
		return nil
	}
	if w, records := writer.(recorder); records && w.Record().ID != "" {
		return append([]string{w.Record().ID}, w.Record().ItemIDs...)
	}
	return nil
}

// AppendInputItems appends one page of the items that the last turn of a chain
// was given, as the input_items endpoint lists them.
func AppendInputItems(dst []byte, chain []Turn, after string, limit int, ascending bool) []byte {
	return new(responses.History).AppendInputItems(dst, slices.Collect(stored(chain)), after, limit, ascending)
}
