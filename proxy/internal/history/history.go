// Package history finds the earlier responses that a request names, stores new
// ones, and keeps track of whose are the ones that an upstream stores.
package history

import (
	"errors"
	"net/http"
	"sync"

	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// An Owner is one caller's view of the stored responses.
type Owner struct {
	State  store.State
	Caller *auth.Caller
}

// Recalled is what a request names of earlier responses. It must be released.
type Recalled struct {
	Size       int // in bytes, of the turns that came from our store
	HeldTokens int // of the history that the upstream holds; translate.UnknownSize or more if not known

	chain, referenced []translate.Turn
	room              *[]translate.Turn // from chains
	unpin             func()

	// What is not in our store, so that an upstream must hold it.
	previous, thread, conversation string
	items                          []string
}

// chains are reused, since a long one would be most of a request's garbage.
var chains = sync.Pool{New: func() any { return new([]translate.Turn) }} // sync.Pool deals in any

// Recall looks up what the request names.
func (o Owner) Recall(r *Recalled, request *translate.Request) *fault.Failure {
	if f := o.recallHeld(r, request); f != nil {
		return f
	}
	if err := o.recallStored(r, request); err != nil {
		return Unloadable(err)
	}
	if r.Stored() && (r.previous != "" || r.items != nil) { // half here and half there cannot be sent
		return r.notFound()
	}
	r.Size += sizeOf(r.chain) + sizeOf(r.referenced)
	return nil
}

func sizeOf(turns []translate.Turn) (size int) {
	for i := range turns {
		size += len(turns[i].Input) + len(turns[i].Response)
	}
	return size
}

func (o Owner) recallStored(r *Recalled, request *translate.Request) (err error) {
	if previous := request.PreviousResponseID(); previous != "" {
		if request.Stores() { // the new response will need this history, even if it is deleted meanwhile
			r.unpin, err = o.State.Pin(o.Caller.Scope, previous)
		}
		if err == nil {
			r.room = chains.Get().(*[]translate.Turn)
			r.chain, err = o.State.Chain(*r.room, o.Caller.Scope, previous)
		}
		if errors.Is(err, store.ErrNotFound) {
			r.previous, err = previous, nil
		}
	}
	if items := request.ItemReferences(); len(items) > 0 && err == nil {
		r.referenced, err = o.State.WithItems(o.Caller.Scope, items)
		if len(r.referenced) == 0 {
			r.items = items
		}
	}
	return err
}

// Stored reports whether turns came from our store, with which the request must Resume.
func (r *Recalled) Stored() bool { return len(r.chain)+len(r.referenced) > 0 }

// Resume puts the stored turns in front of the request's input, and lets go of them.
func (r *Recalled) Resume(request *translate.Request) *fault.Failure {
	err := request.Resume(r.chain, r.referenced)
	if r.chain != nil {
		clear(r.chain)
		*r.room = r.chain
		chains.Put(r.room)
	}
	r.chain, r.referenced, r.room = nil, nil, nil
	return fault.Refusal(err)
}

func (r *Recalled) notFound() *fault.Failure {
	switch {
	case r.thread != "":
		return fault.Refusal(translate.ThreadNotFound())
	case r.previous != "":
		return fault.Refusal(translate.PreviousResponseNotFound(fault.Clip(r.previous)))
	}
	f := fault.Refuse(http.StatusNotFound, "Item with id '%s' not found.", fault.Clip(r.items[0]))
	f.Param = "input"
	return f
}

// Remember stores the outcome's response, or if the upstream does so, whose it is.
func (o Owner) Remember(r *Recalled, outcome *relay.Outcome) error {
	if outcome.Turn != nil {
		return o.State.Put(o.Caller.Scope, *outcome.Turn)
	}
	ids := outcome.HeldIDs
	if r.conversation != "" && (outcome.Failure == nil || outcome.Delivered) {
		ids = append(ids, r.conversation)
	}
	if len(ids) == 0 {
		return nil
	}
	usage := outcome.Usage
	if usage.Estimated { // which counts neither that history nor hidden reasoning
		usage.Input = min(usage.Input+r.HeldTokens, translate.UnknownSize)
	}
	holder := store.Holder{Upstream: HolderName(outcome.Backend), Input: usage.Input, Output: usage.Output}
	return o.Claim(holder, ids...)
}

// Release ends the request's claim on its history.
func (r *Recalled) Release() {
	if r.unpin != nil {
		r.unpin()
	}
	*r = Recalled{}
}

// Unloadable is the failure for turns that the store could not give.
func Unloadable(err error) *fault.Failure {
	if errors.Is(err, store.ErrTooLarge) {
		return fault.Refuse(http.StatusRequestEntityTooLarge,
			"the stored responses that the request names are larger than the proxy's limit of buffered bytes")
	}
	return fault.StoreDown(err)
}
