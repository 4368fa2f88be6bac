// Package history finds the earlier responses that a request names, stores new
// ones, and keeps track of whose are the ones that an upstream stores.
package history

import (
	"errors"
	"net/http"
	"slices"

	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// everyone is the scope under which an id is marked as having some owner. No key hashes to it.
var everyone = store.Scope{0: 1}

// An Owner is one caller's view of the stored responses.
type Owner struct {
	State  store.State
	Caller *auth.Caller
}

// Recalled is what a request names of earlier responses. It borrows the request.
type Recalled struct {
	Size int // of the turns that came from our store

	chain, referenced []translate.Turn
	held              []string // ids that are not in our store, so an upstream must hold them
	heldPrevious      bool     // the first of them is previous_response_id
}

// Recall looks up what the request names.
func (o Owner) Recall(request *translate.Request) (Recalled, *fault.Failure) {
	var r Recalled
	var err error
	if previous := request.PreviousResponseID(); previous != "" {
		r.chain, err = o.State.Chain(o.Caller.Scope, previous)
		if errors.Is(err, store.ErrNotFound) {
			r.held, r.heldPrevious, err = []string{previous}, true, nil
		}
	}
	if items := request.ItemReferences(); len(items) > 0 && err == nil {
		r.referenced, err = o.State.WithItems(o.Caller.Scope, items)
		if len(r.referenced) == 0 {
			r.held = append(r.held, items...)
		}
	}
	switch {
	case err != nil:
		return Recalled{}, fault.StoreDown(err)
	case !r.Stored():
		return r, nil
	case r.held != nil: // half here and half there cannot be sent
		return Recalled{}, r.notFound()
	}
	for _, turn := range slices.Concat(r.chain, r.referenced) {
		r.Size += len(turn.Input) + len(turn.Response)
	}
	return r, nil
}

// Stored reports whether turns came from our store, with which the request must Resume.
func (r *Recalled) Stored() bool { return len(r.chain)+len(r.referenced) > 0 }

// Resume puts the stored turns in front of the request's input, and lets go of them.
func (r *Recalled) Resume(request *translate.Request) *fault.Failure {
	err := request.Resume(r.chain, r.referenced)
	r.chain, r.referenced = nil, nil
	return fault.Refusal(err)
}

func (r *Recalled) notFound() *fault.Failure {
	if r.heldPrevious {
		return fault.Refusal(translate.PreviousResponseNotFound(fault.Clip(r.held[0])))
	}
	f := fault.Refuse(http.StatusNotFound, "Item with id '%s' not found.", fault.Clip(r.held[0]))
	f.Param = "input"
	return f
}

// Holders keeps, in place, the routes that may be asked for the ids that we do not hold. It fails if there is none.
func (o Owner) Holders(r *Recalled, routes []*route.Route) ([]*route.Route, *fault.Failure) {
	if r.held == nil {
		return routes, nil
	}
	holders := routes[:0]
	for _, candidate := range routes {
		if !candidate.StoresResponses() {
			continue
		}
		allowed, f := o.MayAsk(candidate.Backend, r.held...)
		if f != nil {
			return nil, f
		}
		if allowed {
			holders = append(holders, candidate)
		}
	}
	if len(holders) == 0 {
		return nil, r.notFound()
	}
	return holders, nil
}

// MayAsk reports whether the caller may name all the ids to b. An upstream cannot
// tell apart the clients that share its key, so we do.
func (o Owner) MayAsk(b *backend.Backend, ids ...string) (bool, *fault.Failure) {
	for _, id := range ids {
		allowed, err := o.mayAsk(b, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return false, fault.StoreDown(err)
		}
		if !allowed {
			return false, nil
		}
	}
	return true, nil
}

func (o Owner) mayAsk(b *backend.Backend, id string) (bool, error) {
	holder, err := o.State.Holder(o.Caller.Scope, id)
	if !errors.Is(err, store.ErrNotFound) || o.Caller.Shared {
		return err == nil && holder == b.Name, err
	}
	// An id that is no one's dates from before a restart, or from before the proxy.
	_, err = o.State.Holder(everyone, id)
	return errors.Is(err, store.ErrNotFound), err
}

// Claim records that the ids, which b holds, are the caller's.
func (o Owner) Claim(b *backend.Backend, ids []string) error {
	err := o.State.Claim(o.Caller.Scope, b.Name, ids...)
	if err == nil && !o.Caller.Shared {
		err = o.State.Claim(everyone, b.Name, ids...)
	}
	return err
}

// Remember stores the outcome's response, or if the upstream does so, whose it is.
func (o Owner) Remember(outcome *relay.Outcome) error {
	switch {
	case len(outcome.HeldIDs) > 0:
		return o.Claim(outcome.Backend, outcome.HeldIDs)
	case outcome.Turn != nil:
		return o.State.Put(o.Caller.Scope, *outcome.Turn)
	}
	return nil
}
