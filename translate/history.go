package translate

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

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
	Settings []byte
}

// AppendResponse appends the whole response object, as the client saw it.
func (t *Turn) AppendResponse(dst []byte) []byte {
	end := max(0, bytes.LastIndexByte(t.Response, '}'))
	return append(append(append(dst, t.Response[:end]...), t.Settings...), t.Response[end:]...)
}

func stored(turns []Turn) []responses.Stored {
	views := make([]responses.Stored, len(turns))
	for i, turn := range turns {
		views[i] = responses.Stored{ID: turn.ID, Input: jsonbuf.Buf(turn.Input).AsRaw(), Response: jsonbuf.Buf(turn.Response).AsRaw()}
	}
	return views
}

// PreviousResponseID is the response that the request continues, or "". It borrows the body.
func (r *Request) PreviousResponseID() string { return r.read.PreviousID }

// ItemReferences are the ids of the stored items that the request names. They borrow the body.
func (r *Request) ItemReferences() []string { return r.read.References }

// Resume supplies the history that the request refers to: the chain of turns
// that ends in its previous response, oldest first, and the turns that hold the
// items it names. A request that refers to any has to be resumed before it is
// translated, unless the upstream stores responses itself.
func (r *Request) Resume(chain, referenced []Turn) error {
	if id := r.read.PreviousID; id != "" && len(chain) == 0 {
		return PreviousResponseNotFound(id)
	}
	var (
		history responses.History
		items   map[string]jsonbuf.Raw
	)
	if len(r.read.References) > 0 {
		items = history.ByID(stored(slices.Concat(chain, referenced)))
	}
	own, err := responses.AppendInput(nil, r.read.Root.Get("input"), items)
	if err != nil {
		return (*Error)(err)
	}
	body := history.AppendResumed(nil, r.read.Root, stored(chain), own.AsRaw())
	client, op := r.read.Source, r.read.Operation
	r.read.Reset()
	if err := r.parse(client, op, jsonbuf.View(body)); err != nil {
		return (*Error)(err)
	}
	r.read.OwnItems, r.resumed, r.ownInput, r.estimate = true, true, own, 0
	return nil
}

// checkResumed keeps a model from answering as if there had been no history.
func (r *Request) checkResumed(upstreamHolds bool) *model.Error {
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

// keepInput copies what a Turn needs of the request.
func (x *Exchange) keepInput(r *Request) {
	x.previousID, x.input = strings.Clone(r.read.PreviousID), append(x.input, r.ownInput...)
	if !r.resumed {
		x.input, _ = responses.AppendInput(x.input, r.read.Root.Get("input"), nil) // only a reference can fail
	}
}

// ResponseID is the id that a Responses client knows the reply by. It is known
// once the reply is Opened or Done.
func (x *Exchange) ResponseID() string {
	return strings.Clone(jsonbuf.Decoded(responses.ID(&x.hub.Reply)))
}

// Turn returns what to store once the reply is Done. It reports false if the
// reply failed, if the client asked that nothing be stored, or if the upstream
// stores it. The Turn's byte slices are valid until Release.
func (x *Exchange) Turn() (Turn, bool) {
	h := &x.hub
	if !h.Store || !h.Done || h.Err != nil || len(h.Stored) == 0 {
		return Turn{}, false
	}
	turn := Turn{PreviousID: x.previousID, Input: x.input, Response: h.Stored, Settings: h.StoredSettings}
	if h.Passing {
		turn.ID, turn.ItemIDs = x.ResponseID(), h.PassedItems
	} else {
		turn.ID, turn.ItemIDs = responses.MintedIDs(&h.Reply)
	}
	return turn, true
}

// Held lists the ids of the response and its items, as far as they are known,
// if it is the upstream that stores them.
func (x *Exchange) Held() []string {
	if h := &x.hub; h.Held && h.Reply.PassedID != "" {
		return append([]string{x.ResponseID()}, h.PassedItems...)
	}
	return nil
}

// AppendInputItems appends one page of the items that the last turn of a chain
// was given, as the input_items endpoint lists them.
func AppendInputItems(dst []byte, chain []Turn, after string, limit int, ascending bool) []byte {
	return new(responses.History).AppendInputItems(dst, stored(chain), after, limit, ascending)
}
