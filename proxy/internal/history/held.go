package history

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// everyone is the scope under which an id is marked as having some owner. No key hashes to it.
var everyone = store.Scope{0: 1}

// conversationPrefix keeps a client from claiming another's response by naming it as a conversation.
const conversationPrefix = "conversation "

// recallHeld reads what only an upstream can hold.
func (o Owner) recallHeld(r *Recalled, request *translate.Request) *fault.Failure {
	thread, err := request.Thread()
	if err != nil {
		return fault.Refusal(err)
	}
	r.thread = thread
	if !o.Caller.Shared {
		return nil
	}
	conversation, err := request.Conversation()
	if err != nil || conversation == "" {
		return fault.Refusal(err)
	}
	return o.enterConversation(r, conversation)
}

// enterConversation gives a conversation to the first key that names it. It is made at the vendor, so
// we cannot know who did that.
func (o Owner) enterConversation(r *Recalled, named string) *fault.Failure {
	id := conversationPrefix + named
	holder, err := o.State.Holder(o.Caller.Scope, id)
	if errors.Is(err, store.ErrNotFound) {
		_, err = o.State.Holder(everyone, id)
		if err == nil {
			f := fault.Refuse(http.StatusNotFound, "Conversation with id '%s' not found.", fault.Clip(named))
			f.Param = "conversation"
			return f
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		err = o.State.Claim(o.Caller.Scope, holder, id)
	}
	if err == nil { // on every use, so that the mark lasts as long as the claim
		err = o.State.Claim(everyone, store.Holder{}, id)
	}
	if err != nil {
		return fault.StoreDown(err)
	}
	r.conversation = id
	r.HeldTokens += cmp.Or(holder.Input+holder.Output, translate.UnknownSize)
	return nil
}

// Holders keeps, in place, the routes that may be asked for the ids that we do not hold. It fails if there is none.
func (o Owner) Holders(r *Recalled, routes []*route.Route) ([]*route.Route, *fault.Failure) {
	canHold := (*route.Route).StoresResponses
	switch {
	case r.thread != "" && slices.ContainsFunc(routes, (*route.Route).HoldsThreads):
		canHold = (*route.Route).HoldsThreads
	case r.previous == "" && r.items == nil:
		return routes, nil // translation refuses a thread in the words that its client recovers from
	}
	routes = slices.DeleteFunc(routes, func(candidate *route.Route) bool { return !canHold(candidate) })

	for i, id := range slices.Concat([]string{cmp.Or(r.thread, r.previous)}, r.items) {
		if id == "" || len(routes) == 0 {
			continue
		}
		holder, allowed, f := o.lookUp(id)
		if f != nil {
			return nil, f
		}
		routes = slices.DeleteFunc(routes, func(candidate *route.Route) bool {
			return !allowed || !mayHold(candidate.Backend, holder)
		})
		routes = keepMember(routes, holder, backendOfRoute)
		tokens := holder.Output // an item is a part of that
		if i == 0 {
			tokens += holder.Input
		}
		r.HeldTokens = min(r.HeldTokens+cmp.Or(tokens, translate.UnknownSize), translate.UnknownSize)
	}
	if len(routes) == 0 {
		return nil, r.notFound()
	}
	return routes, nil
}

// MayAsk keeps, in place, the backends to which the caller may name the id.
func (o Owner) MayAsk(backends []*backend.Backend, id string) ([]*backend.Backend, *fault.Failure) {
	if len(backends) == 0 {
		return nil, nil
	}
	holder, allowed, f := o.lookUp(id)
	backends = slices.DeleteFunc(backends, func(b *backend.Backend) bool { return !allowed || !mayHold(b, holder) })
	return keepMember(backends, holder, func(b *backend.Backend) *backend.Backend { return b }), f
}

// lookUp reports whether the caller may name the id. An upstream cannot tell apart the clients that
// share its key, so we do.
func (o Owner) lookUp(id string) (_ store.Holder, allowed bool, _ *fault.Failure) {
	holder, err := o.State.Holder(o.Caller.Scope, id)
	allowed = err == nil
	if errors.Is(err, store.ErrNotFound) && !o.Caller.Shared {
		// An id that is no one's dates from before a restart, or from before the proxy.
		_, err = o.State.Holder(everyone, id)
		allowed = errors.Is(err, store.ErrNotFound)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return holder, false, fault.StoreDown(err)
	}
	return holder, allowed, nil
}

// Claim records that the ids, which an upstream holds, are the caller's.
func (o Owner) Claim(holder store.Holder, ids ...string) error {
	err := o.State.Claim(o.Caller.Scope, holder, ids...)
	if err == nil && !o.Caller.Shared {
		err = o.State.Claim(everyone, holder, ids...)
	}
	return err
}
