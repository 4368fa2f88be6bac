package proxy

import (
	"errors"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// everyone is the scope under which an id is marked as having some owner. No key hashes to it.
var everyone = store.Scope{0: 1}

// history is what a request names of earlier responses.
type history struct {
	size         int      // of the turns taken from our store
	held         []string // ids that are not in it, so an upstream must hold them; borrowed
	heldPrevious bool     // the first of them is previous_response_id
}

func (h *history) notFound() *translate.Error {
	if h.heldPrevious {
		return translate.PreviousResponseNotFound(clip(h.held[0]))
	}
	e := refusal(http.StatusNotFound, "Item with id '%s' not found.", clip(h.held[0]))
	e.Param = "input"
	return e
}

// recall puts the stored turns that the request names in front of its input.
func (c *call) recall() *translate.Error {
	previous, items := c.request.PreviousResponseID(), c.request.ItemReferences()
	var chain, referenced []translate.Turn
	var err error
	if previous != "" {
		if chain, err = c.door.state.Chain(c.caller.scope, previous); errors.Is(err, store.ErrNotFound) {
			c.history.held, c.history.heldPrevious, err = []string{previous}, true, nil
		}
	}
	if len(items) > 0 && err == nil {
		if referenced, err = c.door.state.WithItems(c.caller.scope, items); len(referenced) == 0 {
			c.history.held = append(c.history.held, items...)
		}
	}
	switch {
	case err != nil:
		return c.storeDown(err)
	case len(chain)+len(referenced) == 0:
		return nil
	case c.history.held != nil: // half here and half there cannot be sent
		return c.history.notFound()
	}
	for _, turn := range slices.Concat(chain, referenced) {
		c.history.size += len(turn.Input) + len(turn.Response)
	}
	if e := c.reserve(c.history.size); e != nil {
		return e
	}
	return asError(c.request.Resume(chain, referenced))
}

// storesResponses reports whether the upstream resolves ids itself.
func (r *route) storesResponses() bool {
	return r.backend.Format == translate.Responses && r.profile.Load().StoresResponses
}

// holdsHistory reports whether r's upstream may be asked for the ids that we do not hold.
func (c *call) holdsHistory(r *route) (bool, *translate.Error) {
	if !r.storesResponses() {
		return false, nil
	}
	for _, id := range c.history.held {
		if ok, e := c.mayAsk(r.backend, id); !ok {
			return false, e
		}
	}
	return true, nil
}

// mayAsk reports whether the caller may name an id to b. An upstream cannot tell
// apart the clients that share its key, so we do.
func (c *call) mayAsk(b *backend, id string) (bool, *translate.Error) {
	holder, err := c.door.state.Holder(c.caller.scope, id)
	if err == nil {
		return holder == b.Name, nil
	}
	if errors.Is(err, store.ErrNotFound) && !c.hasNeighbours() {
		// An id that is no one's dates from before a restart, or from before the proxy.
		if _, err = c.door.state.Holder(everyone, id); errors.Is(err, store.ErrNotFound) {
			return true, nil
		}
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, c.storeDown(err)
	}
	return false, nil
}

// hasNeighbours reports whether the caller's is one of several keys that we check.
func (c *call) hasNeighbours() bool {
	return c.caller.checked && (len(c.setup.Keys) > 1 || c.setup.Store != "")
}

// remember stores the response, or if the upstream does so, whose it is.
func (c *call) remember() *translate.Error {
	if c.client != translate.Responses || c.exchange == nil {
		return nil
	}
	var err error
	if held := c.exchange.Held(); len(held) > 0 {
		err = c.claim(held)
	} else if turn, ok := c.exchange.Turn(); ok {
		err = c.door.state.Put(c.caller.scope, turn)
	}
	if errors.Is(err, store.ErrTooLarge) {
		c.door.log.Warn("a response is too large to store; raise limits.stored_responses", zap.String("id", c.id))
	} else if err != nil {
		return c.storeDown(err)
	}
	return nil
}

// claimEarly records whose a stream's response is before the client learns its id,
// so that it can be cancelled or retrieved while it runs, and by no one else.
func (c *call) claimEarly() (claimed bool, _ *translate.Error) {
	held := c.exchange.Held()
	if len(held) == 0 {
		return false, nil
	}
	if err := c.claim(held); err != nil {
		return false, c.storeDown(err)
	}
	return true, nil
}

// claim records that the ids, which the upstream holds, are the caller's.
func (c *call) claim(ids []string) error {
	err := c.door.state.Claim(c.caller.scope, c.backend.Name, ids...)
	if err == nil && !c.hasNeighbours() {
		err = c.door.state.Claim(everyone, c.backend.Name, ids...)
	}
	return err
}
