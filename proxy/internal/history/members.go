package history

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	// memberMark comes between a pool's name and a member's id in a holder's name. Databases store it.
	memberMark = " member "
	// movePrefix starts the id under which a conversation's member is kept, if that is not the one of its hash.
	movePrefix = "moved "
)

// HolderName is the name under which b is stored as a holder.
func HolderName(b *backend.Backend) string {
	if b.Pool == nil {
		return b.Name
	}
	return b.Pool.Name + memberMark + b.MemberID
}

// mayHold reports whether the holder is b's upstream as written. A holder with no name is any upstream.
func mayHold(b *backend.Backend, holder store.Holder) bool {
	upstream, _, _ := strings.Cut(holder.Upstream, memberMark)
	return holder.Upstream == "" || holder.Upstream == b.Name || upstream == b.WrittenName()
}

func memberOf(holder store.Holder) string {
	_, id, _ := strings.Cut(holder.Upstream, memberMark)
	return id
}

// keepMember takes the holder's peers out of the candidates, in place. If the holder is
// not among them they all stay, and are asked in turn: the id may be older than the pool, or than a key.
func keepMember[T any](candidates []T, holder store.Holder, backendOf func(T) *backend.Backend) []T {
	id := memberOf(holder)
	at := slices.IndexFunc(candidates, func(c T) bool {
		return id != "" && backendOf(c).MemberID == id && mayHold(backendOf(c), holder)
	})
	if at < 0 {
		return candidates
	}
	pool := backendOf(candidates[at]).Pool
	return slices.DeleteFunc(candidates, func(c T) bool {
		return backendOf(c).Pool == pool && backendOf(c).MemberID != id
	})
}

func backendOfRoute(r *route.Route) *backend.Backend { return r.Backend }

// ConversationHolders keeps, of a pool's members, the one that holds the conversation that the request names.
func (o Owner) ConversationHolders(
	r *Recalled, request *translate.Request, routes []*route.Route,
) ([]*route.Route, *fault.Failure) {
	named, err := request.Conversation()
	if err != nil || named == "" {
		return routes, fault.Refusal(err)
	}
	r.conversation = conversationPrefix + named
	holder, err := o.State.Holder(o.Caller.Scope, r.conversation)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, fault.StoreDown(err)
	}
	return keepMember(routes, holder, backendOfRoute), nil
}

// A Whereabouts follows a conversation that has left the member of its hash,
// so that the reasoning that it gains there goes back there.
type Whereabouts struct {
	affinity route.Affinity
	id       string // "" if the request is not followed
	last     string // the MemberID that is on record, if any
}

// Locate returns what ties the request to a member. Without the store it goes by the hash alone.
func (o Owner) Locate(w *Whereabouts, request *translate.Request, upstream translate.Format) route.Affinity {
	w.affinity = route.Affinity{
		Conversation: request.ConversationHash(), Signed: request.CarriesSignedReasoning(upstream),
	}
	w.id = movePrefix + request.Model() + " " + strconv.FormatUint(w.affinity.Conversation, 16)
	if holder, err := o.State.Holder(o.Caller.Scope, w.id); err == nil {
		w.last = memberOf(holder)
	}
	if w.affinity.Signed {
		w.affinity.Member = w.last
	}
	return w.affinity
}

// Follow records that b has answered the conversation, unless Locate would lead there anyway.
func (o Owner) Follow(w *Whereabouts, b *backend.Backend) error {
	if w.id == "" || b.Pool == nil || b.MemberID == w.last || w.last == "" && w.affinity.Prefers(b) {
		return nil
	}
	return o.State.Claim(o.Caller.Scope, store.Holder{Upstream: HolderName(b)}, w.id)
}
